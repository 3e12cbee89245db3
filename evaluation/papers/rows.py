"""A row of a published table as one claim, and the differences too small to matter."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandas as pd
from numpy.typing import ArrayLike

from evaluation.framework.claims import Claim, overall, tally

Cell = float | tuple[float, float]  # a published value, perhaps with its standard error

SHARE = 0.03  # for an r², an area or a share
POINTS = 5.0  # for a change in percent
SLOPE = 0.1  # for a slope on log axes


def with_se(cell: Cell) -> tuple[float, float]:
    return cell if isinstance(cell, tuple) else (cell, 0.0)


def together(what: str, cells: Sequence[Claim], reason: str = "") -> Claim:
    """Claims of one kind and rule as one row, which agrees only if every cell does."""
    verdicts, published = [cell.verdict for cell in cells], [cell.published for cell in cells]
    return replace(
        cells[0],
        what=what,
        published="; ".join(dict.fromkeys(published) if cells[0].kind == "self-check" else published),
        ours="; ".join(cell.ours for cell in cells if cell.ours),
        verdict=overall(verdicts),
        reason=reason,
        rule=f"{cells[0].rule}: {tally(verdicts)}",
    )


def row_claim(
    what: str,
    cells: Sequence[Cell],
    replicates: Iterable[ArrayLike],
    *,
    tolerance: float | None = None,
    reason: str = "",
) -> Claim:
    """`Claim.near` for each cell, `together`.

    >>> claim = row_claim("r2", [(0.8, 0.01), 0.5], [[0.795, 0.805], [0.6, 0.61]])
    >>> claim.published, claim.verdict, claim.rule
    ('0.8 (0.01); 0.5', 'disagrees', 'within 10%: 1 agrees, 1 disagrees')
    """
    claims = [
        Claim.near(what, value, own, published_se=error, tolerance=tolerance)
        for (value, error), own in zip(map(with_se, cells), replicates, strict=True)
    ]
    return together(what, claims, reason)


def percent_above(value: float, baseline: float) -> float:
    return round(100 * (value / baseline - 1), 1)


def paired_percent(table: pd.DataFrame, column: str, name: str, baseline: str, metric: str) -> pd.Series:
    """For each replicate, the percent by which `metric` is higher for `name` than for `baseline`."""
    wide = table.pivot(index="replicate", columns=column, values=metric)
    return 100 * (wide[name] / wide[baseline] - 1)
