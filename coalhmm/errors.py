"""The one exception that stands for a user's mistake rather than a bug."""


class InputError(ValueError):
    """Bad input. The message says where, what was found and what to do."""


def require_positive(name: str, value: float, *, or_zero: bool = False) -> float:
    """Return `value` as a float if it is finite and positive."""
    if not (0 <= value < float("inf")) or (value == 0 and not or_zero):  # also rejects NaN
        bound = "zero or more" if or_zero else "above zero"
        raise InputError(f"{name} must be a finite number {bound}, got {value}.")
    return float(value)
