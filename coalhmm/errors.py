"""The one exception that stands for a user's mistake rather than a bug, and the words for it."""

from collections.abc import Collection, Iterable


class InputError(ValueError):
    """Bad input. The message says where, what was found and what to do."""


def require_positive(name: str, value: float, *, or_zero: bool = False) -> float:
    """Return `value` as a float if it is finite and positive."""
    if not (0 <= value < float("inf")) or (value == 0 and not or_zero):  # also rejects NaN
        bound = "zero or more" if or_zero else "above zero"
        raise InputError(f"{name} must be a finite number {bound}, got {value}.")
    return float(value)


def listing(names: Iterable[object], most: int = 5) -> str:
    """The first few names, for a message."""
    every = [str(name) for name in names]
    return ", ".join(every[:most]) + (f" and {len(every) - most:,} more" if len(every) > most else "")


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}; got {value!r}.")


def readable_bytes(count: float) -> str:
    """
    >>> readable_bytes(1_230_000)
    '1.2 MB'
    """
    power = min((len(str(int(count))) - 1) // 3, 5)
    return f"{count / 1000**power:.{min(power, 1)}f} {['bytes', 'kB', 'MB', 'GB', 'TB', 'PB'][power]}"
