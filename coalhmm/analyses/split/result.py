"""The splits between populations, and the tables that hold them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from coalhmm.analyses.size_history.result import SizeEstimate
from coalhmm.data.arrays import Floats

if TYPE_CHECKING:
    import pandas


class Interval(NamedTuple):
    estimate: float
    lower: float
    upper: float


class Band(NamedTuple):
    estimate: Floats
    lower: Floats
    upper: Floats


def half_time(times: Floats, rccr: Floats) -> float:
    """When the relative rate first reaches 0.5, going back in time. It is 0 if it starts there.

    >>> half_time(np.array([100.0, 200.0, 300.0]), np.array([0.0, 0.25, 0.75]))
    250.0
    """
    first = int(np.argmax(rccr >= 0.5))
    if not first:
        return 0.0 if rccr[0] >= 0.5 else np.nan
    return float(np.interp(0.5, rccr[first - 1 : first + 1], times[first - 1 : first + 1]))


@dataclass(frozen=True, eq=False, kw_only=True)
class Split:
    """Two populations. Times are in generations, and rates are per generation.

    Attributes:
        rccr: At each `generation`, the rate of pairs across the populations over the mean rate within them.
        cross_rate: The coalescence rate of pairs across the populations.
        first_rate, second_rate: The rates within them, under the same model.
        model: The simplest that the data allow.
        time: Of the split, under that model.
        half_time: When `rccr` reaches 0.5. After gene flow, that can be long after the split.
        clean_time, flow_time: The split time under either model, whichever was chosen.
        evidence: For gene flow: twice the log likelihood that it gains. Over 10 counts as sure.
        migrated: The chance that a lineage has migrated since the split.
    """

    generation: Floats
    rccr: Band
    cross_rate: Band
    first_rate: Floats
    second_rate: Floats
    model: Literal["no split", "clean split", "gene flow"]
    time: Interval
    half_time: Interval
    clean_time: Interval
    flow_time: Interval
    evidence: float
    migrated: float

    def summary(self, generation_time: float | None = None) -> str:
        """In words; in years, if there is a generation time."""
        scale, unit = (generation_time, "years") if generation_time else (1.0, "generations")
        time, lower, upper = (f"{float(f'{own * scale:.3g}'):,.0f}" for own in self.time)
        if self.model == "no split":
            return f"no split shows; any was under {upper} {unit} ago"
        when = f"{time} {unit} ago ({lower} to {upper})"
        return f"a clean split {when}" if self.model == "clean split" else f"a split {when}, then gene flow"


def _named(name: str, values: tuple[Any, Any, Any], scale: float = 1.0) -> dict[str, Any]:
    return {name + ending: own * scale for ending, own in zip(("", "_lower", "_upper"), values, strict=True)}


@dataclass(frozen=True, eq=False, kw_only=True)
class SplitEstimates:
    """Each population's size history by its name, and the `Split` of each two by theirs."""

    sizes: Mapping[str, SizeEstimate]
    splits: Mapping[tuple[str, str], Split]
    generation_time: float | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)

    def _curves(self, columns: Callable[[Split], dict[str, Floats]]) -> "pandas.DataFrame":
        import pandas as pd

        each = (
            pd.DataFrame({"first": first, "second": second, "generation": own.generation, **columns(own)})
            for (first, second), own in self.splits.items()
        )
        table = pd.concat(each, ignore_index=True)
        return (
            table.assign(years=table["generation"] * self.generation_time) if self.generation_time else table
        )

    def to_frame(self) -> "pandas.DataFrame":
        """The relative cross-coalescence rate, with its band."""
        return self._curves(lambda own: dict(zip(("rccr", "lower", "upper"), own.rccr, strict=True)))

    def rates_frame(self) -> "pandas.DataFrame":
        return self._curves(
            lambda own: (
                {"first_rate": own.first_rate, "second_rate": own.second_rate}
                | _named("cross_rate", own.cross_rate)
            )
        )

    def sizes_frame(self) -> "pandas.DataFrame":
        import pandas as pd

        table = pd.concat({name: own.to_frame() for name, own in self.sizes.items()}, names=["population"])
        return table.reset_index("population").reset_index(drop=True)

    def times_frame(self) -> "pandas.DataFrame":
        """A row for each two populations."""
        import pandas as pd

        rows = []
        for (first, second), own in self.splits.items():
            row: dict[str, Any] = {"first": first, "second": second, "model": own.model}
            row |= _named("split", own.time) | _named("half", own.half_time)
            if years := self.generation_time:
                row |= _named("split_years", own.time, years) | _named("half_years", own.half_time, years)
            others = {"clean_split": own.clean_time.estimate, "flow_split": own.flow_time.estimate}
            rows.append({**row, "evidence": own.evidence, "migrated": own.migrated, **others})
        return pd.DataFrame(rows)
