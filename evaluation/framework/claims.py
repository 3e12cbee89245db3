"""Published values beside ours."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from coalhmm.bench import number, with_error


def _replicates(values: ArrayLike) -> pd.Series:
    return pd.Series(np.ravel(np.asarray(values, np.float64))).dropna()


def mean_se(values: ArrayLike) -> str:
    """The mean of replicates, with its standard error.

    >>> mean_se([0.8, 0.9]), mean_se([0.8]), mean_se([float("nan")])
    ('0.850 (0.050)', '0.800', '')
    """
    own = _replicates(values)
    return with_error(own.mean(), own.sem())


def means_table(
    table: pd.DataFrame, by: Sequence[str], columns: Sequence[str] | Mapping[str, str]
) -> pd.DataFrame:
    """`mean_se` of each column (renamed, if a mapping) by group. A group that did not run says why."""
    groups = table.groupby(list(by), sort=False, dropna=False)
    means = groups[list(columns)].agg(mean_se)
    if "status" in table and (table["status"] != "ok").any():
        means["note"] = groups["status"].agg(lambda own: "; ".join(own[own != "ok"].unique()))
    return means.rename(columns=columns if isinstance(columns, Mapping) else {}).reset_index()


@dataclass(frozen=True)
class Claim:
    """One line of the gallery.

    Attributes:
        agrees: Computed from the table; None if it could not be measured.
        reason: Why the two differ. It is shown only where they do.
        rule: What counts as agreeing.
    """

    what: str
    published: str
    ours: str
    agrees: bool | None
    reason: str = ""
    rule: str = ""

    @classmethod
    def near(
        cls,
        what: str,
        published: float,
        values: ArrayLike,
        *,
        published_se: float = 0.0,
        tolerance: float = 0.0,
        reason: str = "",
    ) -> Self:
        """Agrees if the mean of the replicates' `values` is within `tolerance` and two joint standard errors.

        >>> [Claim.near("r2", x, [0.86, 0.88]).agrees for x in (0.88, 0.95)]
        [True, False]
        """
        own = _replicates(values)
        margin = tolerance + 2 * np.hypot(published_se, own.sem() if len(own) > 1 else 0.0)
        agrees = bool(abs(own.mean() - published) <= margin) if len(own) else None
        text = f"{published:,.10g}" + (f" ({published_se:,.10g})" if published_se else "")
        return cls(what, text, mean_se(own), agrees, reason, f"within {number(margin)}")

    @classmethod
    def at_least(cls, what: str, published: float, values: ArrayLike, *, reason: str = "") -> Self:
        """Agrees if the mean of the replicates' `values` reaches the published one."""
        own = _replicates(values)
        agrees = bool(own.mean() >= published) if len(own) else None
        return cls(what, f"{published:,.10g}", mean_se(own), agrees, reason, "at least as high")
