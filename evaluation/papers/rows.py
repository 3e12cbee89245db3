"""A row of a published table as one claim."""

from collections.abc import Iterable, Sequence

from numpy.typing import ArrayLike

from evaluation.framework import Claim

Cell = float | tuple[float, float]  # a published value, perhaps with its standard error


def row_claim(
    what: str,
    cells: Sequence[Cell],
    replicates: Iterable[ArrayLike],
    *,
    rounding: float = 0.0,
    reason: str = "",
) -> Claim:
    """Agrees only if every cell does. `rounding` is half the last printed digit, where that matters.

    >>> claim = row_claim("r2", [(0.8, 0.01), 0.5], [[0.79, 0.81], [0.6, 0.61]], reason="Why.")
    >>> claim.published, claim.agrees, claim.reason
    ('0.8 (0.01); 0.5', False, '1 of 2 agree. Why.')
    """
    pairs = [cell if isinstance(cell, tuple) else (cell, 0.0) for cell in cells]
    claims = [
        Claim.near(what, value, own, published_se=error, tolerance=rounding)
        for (value, error), own in zip(pairs, replicates, strict=True)
    ]
    verdicts = [claim.agrees for claim in claims]
    return Claim(
        what,
        "; ".join(claim.published for claim in claims),
        "; ".join(claim.ours for claim in claims),
        None if None in verdicts else all(verdicts),
        f"{verdicts.count(True)} of {len(claims)} agree. {reason or 'The cause is not established.'}",
        f"all {len(claims)}",
    )
