"""Published values beside ours, and what follows for a paper's claims."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from coalhmm.bench import with_error

Verdict = Literal["agrees", "disagrees", "inconclusive", "not tested"]
Kind = Literal["reproduction", "self-check"]
VERDICTS: tuple[Verdict, ...] = ("agrees", "disagrees", "inconclusive", "not tested")
RULES = (
    "A **reproduction** tests a published number. A **self-check** tests only a direction, or a target of "
    "our own. Each row states the range that counts as agreeing. It **agrees** if our whole 90% interval, "
    "widened by the published error, is inside that range, **disagrees** if the interval is wholly outside, "
    "and is otherwise **inconclusive**. So noise never earns agreement. A value printed without an error is "
    "taken as exact."
)
_NOTES = {"disagrees": "The cause is not established.", "inconclusive": "The interval is too wide to tell."}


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


def overall(verdicts: Iterable[Verdict]) -> Verdict:
    """One disagreement is enough to disagree, and agreeing takes them all.

    >>> [overall(["agrees", other]) for other in VERDICTS], overall([])
    (['agrees', 'disagrees', 'inconclusive', 'inconclusive'], 'not tested')
    """
    found = set(verdicts) or {"not tested"}
    return "disagrees" if "disagrees" in found else found.pop() if len(found) == 1 else "inconclusive"


def tally(verdicts: Sequence[Verdict]) -> str:
    """
    >>> tally(["agrees", "inconclusive", "agrees", "disagrees"])
    '2 agree, 1 disagrees, 1 inconclusive'
    """
    counts = {own: verdicts.count(own) for own in VERDICTS if own in verdicts}
    return ", ".join(f"{n} {own.removesuffix('s') if n > 1 else own}" for own, n in counts.items())


def _place(lower: float, upper: float, low: float, high: float) -> Verdict:
    """Of the interval from `lower` to `upper`, against the range from `low` to `high`."""
    if low <= lower and upper <= high:
        return "agrees"
    return "disagrees" if upper < low or lower > high else "inconclusive"


def _limits(low: float, high: float) -> str:
    sides = (("above", low), ("below", high))
    return " and ".join(f"{side} {at:.3g}" for side, at in sides if np.isfinite(at))


@dataclass(frozen=True)
class Measured:
    """A mean, its standard error (NaN if unknown) and that error's degrees of freedom."""

    mean: float
    se: float
    freedom: float = np.inf

    @classmethod
    def of(cls, values: "ArrayLike | Measured") -> "Measured":
        if isinstance(values, Measured):
            return values
        own = _replicates(values)
        return cls(own.mean(), own.sem(), len(own) - 1)

    def verdict(self, low: float, high: float, published_se: float = 0.0) -> Verdict:
        """Whether the mean is from `low` to `high`, by two one-sided Welch tests at the 5% level."""
        if np.isnan(self.mean):
            return "not tested"
        if np.isnan(self.se):
            return "inconclusive"
        joint = np.hypot(self.se, published_se)
        freedom = self.freedom * (joint / self.se) ** 4 if self.se else np.inf
        noise = joint * stats.t.ppf(0.95, freedom)
        return _place(self.mean - noise, self.mean + noise, low, high)


@dataclass(frozen=True)
class Claim:
    """One row of the gallery. Every field is text, so `dataclasses.asdict` gives JSON.

    Attributes:
        reason: What is known of the cause. It is shown where the row does not agree.
        rule: What counts as agreeing.
        headline: The `key` of the `Headline` that the row tests, if any.
    """

    what: str
    published: str
    ours: str
    verdict: Verdict
    reason: str = ""
    rule: str = ""
    kind: Kind = "reproduction"
    headline: str = ""

    @classmethod
    def near(
        cls,
        what: str,
        published: float,
        values: ArrayLike | Measured,
        *,
        published_se: float = 0.0,
        tolerance: float | None = None,
        reason: str = "",
    ) -> Self:
        """Reproduce a value. `tolerance` is the largest difference that does not matter: by default a tenth.

        >>> [Claim.near("r2", 0.8, own).verdict for own in ([0.8, 0.81], [0.5, 0.51], [0.6, 1.0], [])]
        ['agrees', 'disagrees', 'inconclusive', 'not tested']
        """
        own, margin = Measured.of(values), abs(published) / 10 if tolerance is None else tolerance
        verdict = own.verdict(published - margin, published + margin, published_se)
        text = f"{published:,.10g}" + (f" ({published_se:,.10g})" if published_se else "")
        rule = f"within {'10%' if tolerance is None else f'{tolerance:g}'}"
        return cls(what, text, with_error(own.mean, own.se), verdict, reason, rule)

    @classmethod
    def bounded(
        cls,
        what: str,
        published: str,
        values: ArrayLike | Measured,
        *,
        low: float = -np.inf,
        high: float = np.inf,
        kind: Kind = "self-check",
        reason: str = "",
    ) -> Self:
        """Test a range. It is a reproduction only if the paper itself prints the limits.

        >>> claim = Claim.bounded("Gain", "better", [0.2, 0.3, 0.25], low=0)
        >>> claim.verdict, claim.rule, claim.kind
        ('agrees', 'above 0', 'self-check')
        """
        own = Measured.of(values)
        ours = with_error(own.mean, own.se)
        return cls(what, published, ours, own.verdict(low, high), reason, _limits(low, high), kind)

    @classmethod
    def share(
        cls,
        what: str,
        published: str,
        hits: ArrayLike,
        *,
        low: float = -np.inf,
        high: float = np.inf,
        reason: str = "",
    ) -> Self:
        """A self-check of the share of ones, by its exact interval: a few like outcomes prove little.

        >>> [Claim.share("Power", "high", [1] * trials, low=0.8).verdict for trials in (3, 30)]
        ['inconclusive', 'agrees']
        """
        own = _replicates(hits)
        if own.empty:
            return cls(what, published, "", "not tested", kind="self-check")
        lower, upper = stats.binomtest(int(own.sum()), len(own)).proportion_ci(0.9)
        verdict, ours = _place(lower, upper, low, high), f"{own.sum():.0f} of {len(own)}"
        return cls(what, published, ours, verdict, reason, _limits(low, high), "self-check")

    @classmethod
    def untested(cls, what: str, published: str, reason: str) -> Self:
        return cls(what, published, "", "not tested", reason)

    def testing(self, headline: str) -> Self:
        return replace(self, headline=headline)

    @property
    def note(self) -> str:
        """What to print beside the verdict."""
        if self.verdict == "agrees":
            return ""
        return self.reason or _NOTES.get(self.verdict, "")


@dataclass(frozen=True)
class Finding:
    """A headline's verdict, with a few words of evidence and the names of the results that hold it."""

    verdict: Verdict
    kind: Kind
    evidence: str
    results: tuple[str, ...]


@dataclass(frozen=True)
class Headline:
    """One of a paper's main claims. The rows that test it carry its `key`."""

    key: str
    text: str

    def judge(self, claims: Mapping[str, Sequence[Claim]]) -> Finding:
        """From each result's rows. Self-checks decide only a claim that has no reproduction."""
        tied = [(name, row) for name, rows in claims.items() for row in rows if row.headline == self.key]
        deciding = [row for _, row in tied if row.kind == "reproduction"] or [row for _, row in tied]
        verdicts = [row.verdict for row in deciding]
        if len(deciding) == 1:
            evidence = f"Ours: {deciding[0].ours}" if deciding[0].ours else deciding[0].reason
        else:
            evidence = f"Rows: {tally(verdicts)}" if verdicts else ""
        kind = deciding[0].kind if deciding else "reproduction"
        return Finding(overall(verdicts), kind, evidence, tuple(dict.fromkeys(name for name, _ in tied)))


@dataclass(frozen=True)
class Paper:
    """`absent` maps each item of the paper that no result covers to the reason."""

    title: str
    headlines: Sequence[Headline]
    absent: Mapping[str, str]
