"""What ASMC can report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from coalhmm.data.decoder import Field
from coalhmm.errors import InputError

DEFAULT_QUANTILES = (0.025, 0.5, 0.975)
_TIME = "generations"
FIELDS = {
    "mean": Field(("pair", "position"), _TIME),
    "map": Field(("pair", "position"), _TIME),
    "median": Field(("pair", "position"), _TIME),
    "quantiles": Field(("pair", "position", "level"), _TIME),
    "below": Field(("pair", "position", "threshold"), "probability"),
    "posterior": Field(("pair", "position", "interval"), "probability"),
    "viterbi": Field(("pair", "position"), _TIME),
    "loglik": Field(("pair",), "nats", "float64"),
    "sums": Field(("position", "interval"), "pairs", "float64"),
    "mean_sums": Field(("position",), _TIME, "float64"),
    "below_sums": Field(("position", "threshold"), "pairs", "float64"),
    "genotype_sums": Field(("position", "genotype", "interval"), "pairs", "float64"),
    "genotype_mean_sums": Field(("position", "genotype"), _TIME, "float64"),
    "genotype_pairs": Field(("position", "genotype"), "pairs", "float64"),
}


@dataclass(frozen=True)
class Request:
    """The outputs that a user wants, with the levels of `quantiles` and the thresholds of `below`."""

    names: Sequence[str]
    quantiles: Sequence[float] = ()
    thresholds: Sequence[float] = ()

    def __post_init__(self) -> None:
        if not self.names or set(self.names) - set(FIELDS):
            raise InputError(
                f"Outputs are any of {', '.join(FIELDS)}; got {', '.join(self.names) or 'none'}."
            )
        if not all(0 < level < 1 for level in self.quantiles):
            raise InputError(f"--quantiles must lie between 0 and 1, got {list(self.quantiles)}.")
        if not all(0 < time < np.inf for time in self.thresholds):
            raise InputError(f"--thresholds must be generations above 0, got {list(self.thresholds)}.")
        if self.uses("threshold") and not self.thresholds:
            raise InputError("P(T < t) needs the times t. Give them in generations with --thresholds.")

    @classmethod
    def of(
        cls, output: str | Sequence[str], quantiles: Sequence[float] | None, thresholds: Sequence[float]
    ) -> Self:
        """Levels or thresholds that no output would use add the one that does."""
        names = dict.fromkeys(output.split(",") if isinstance(output, str) else output)
        levels, times = (
            tuple(np.unique(() if own is None else own).tolist()) for own in (quantiles, thresholds)
        )
        if levels:
            names["quantiles"] = None
        if times and "below_sums" not in names:
            names["below"] = None
        return cls(tuple(names), levels or DEFAULT_QUANTILES * ("quantiles" in names), times)

    @property
    def fields(self) -> dict[str, Field]:
        return {name: FIELDS[name] for name in self.names}

    def uses(self, dim: str) -> bool:
        return any(dim in field.dims for field in self.fields.values())

    def wants(self, *names: str) -> bool:
        return any(name in self.names for name in names)
