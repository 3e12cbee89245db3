"""What the decoders can report, and what a user asks of them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from coalhmm.data.arrays import Array
from coalhmm.data.decoder import Field
from coalhmm.errors import InputError, listing

DEFAULT_QUANTILES = (0.025, 0.5, 0.975)
MOST_LEVELS = 1000
_TIME = "generations"
_TIMES = Field(("pair", "position"), _TIME)

_OF_BOTH = {
    "mean": _TIMES,
    "map": _TIMES,
    "median": _TIMES,
    "quantiles": Field(("pair", "position", "level"), _TIME),
    "below": Field(("pair", "position", "threshold"), "probability"),
    "posterior": Field(("pair", "position", "interval"), "probability"),
    "viterbi": _TIMES,
    "loglik": Field(("pair",), "nats", "float64"),
    "sums": Field(("position", "interval"), "pairs", "float64"),
}
ASMC_FIELDS = _OF_BOTH | {
    "mean_sums": Field(("position",), _TIME, "float64"),
    "below_sums": Field(("position", "threshold"), "pairs", "float64"),
    "genotype_sums": Field(("position", "genotype", "interval"), "pairs", "float64"),
    "genotype_mean_sums": Field(("position", "genotype"), _TIME, "float64"),
    "genotype_pairs": Field(("position", "genotype"), "pairs", "float64"),
}
XSMC_FIELDS = _OF_BOTH | {
    "neighbour": Field(("pair", "position"), "index of haplotype", "int32"),
    "neighbours": Field(("pair", "position", "haplotype"), "probability"),
}


def _levels(values: Any, limit: float, what: str) -> tuple[float, ...]:
    found = np.unique(values).astype(np.float64)
    if not (0 < len(found) <= MOST_LEVELS and ((found > 0) & (found < limit)).all()):
        raise InputError(f"Need 1 to {MOST_LEVELS:,} {what}, got {listing(found) or 'none'}.")
    return tuple(found.tolist())


@dataclass(frozen=True)
class Request:
    """The outputs that a user wants, with the levels of `quantiles` and the thresholds of `below`."""

    names: Sequence[str]
    quantiles: Sequence[float] = ()
    thresholds: Sequence[float] = ()

    @classmethod
    def of(
        cls,
        offered: Collection[str],
        output: str | Sequence[str],
        quantiles: Any = None,
        thresholds: Any = (),
    ) -> Self:
        """Levels or thresholds that no output would use add the one that does."""
        names = [name.lower() for name in (output.split(",") if isinstance(output, str) else output)]
        if unknown := [repr(name) for name in names if name not in offered]:
            raise InputError(
                f"There is no output {listing(unknown)}. Outputs are any of {', '.join(offered)}."
            )
        levels: Sequence[float] = ()
        times: Sequence[float] = ()
        if "quantiles" in names or (quantiles is not None and np.size(quantiles)):
            given = DEFAULT_QUANTILES if quantiles is None else quantiles
            levels, names = _levels(given, 1, "--quantiles between 0 and 1"), [*names, "quantiles"]
        if {"below", "below_sums"} & set(names) or (thresholds is not None and np.size(thresholds)):
            times = _levels(thresholds, np.inf, "--thresholds above zero, in generations, for P(T < t)")
            names += ["below"] * ("below_sums" not in names)
        return cls(tuple(dict.fromkeys(names)), levels, times)

    @property
    def fields(self) -> dict[str, Field]:
        return {name: (ASMC_FIELDS | XSMC_FIELDS)[name] for name in self.names}

    def uses(self, dim: str) -> bool:
        return any(dim in field.dims for field in self.fields.values())

    def wants(self, *names: str) -> bool:
        return any(name in self.names for name in names)

    def coordinates(self, starts: Array, **by_interval: Array) -> dict[str, tuple[str, Array]]:
        """Those of the outputs' own dimensions, for the intervals that begin at `starts`."""
        by_interval = {"start": starts, "end": np.append(starts[1:], np.inf), **by_interval}
        every = {f"interval_{name}": ("interval", values) for name, values in by_interval.items()} | {
            "level": ("level", np.array(self.quantiles, np.float64)),
            "threshold": ("threshold", np.array(self.thresholds, np.float64)),
            "genotype": ("genotype", np.array(["00", "01", "11"])),
        }
        return {name: found for name, found in every.items() if self.uses(found[0])}

    def sizes(self) -> dict[str, int]:
        return {"level": len(self.quantiles), "threshold": len(self.thresholds)}
