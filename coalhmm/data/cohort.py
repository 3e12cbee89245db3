"""Everything that an analysis is told about a sample."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from coalhmm.data.haplotypes import Haplotypes, Samples
from coalhmm.data.history import Prior, SizeHistory
from coalhmm.data.rates import RateMap
from coalhmm.errors import InputError


@dataclass(frozen=True, eq=False)
class Contig:
    """Haplotypes with their rates. An analysis asks only for the rates that it needs."""

    haplotypes: Haplotypes
    recombination: RateMap | None = None
    mutation: RateMap | None = None

    @property
    def genetic_map(self) -> RateMap:
        if self.recombination is None:
            raise InputError(
                "No recombination rate was given. Give --map FILE, --recombination-rate X or --species ID "
                "(in Python: genetic_map, recombination_rate or species)."
            )
        return self.recombination

    @property
    def morgans(self) -> float:
        start, end = self.genetic_map.at([self.haplotypes.start, self.haplotypes.end])
        return float(end - start)

    @property
    def mutation_map(self) -> RateMap:
        if self.mutation is None:
            raise InputError(
                "No mutation rate was given. Give --mutation-rate X or --species ID "
                "(in Python: mutation_rate or species)."
            )
        return self.mutation


@dataclass(frozen=True, eq=False)
class Cohort:
    """Contigs that share their samples, with the prior. `coalhmm.load` makes one.

    Attributes:
        prior: Size histories, the name of a way to estimate one, or None if nothing was said.
        source: What to call the input in messages.
        parameters: What `load` was given and resolved, as JSON values; copied into every result.
    """

    contigs: tuple[Contig, ...]
    prior: Prior | Literal["auto", "watterson"] | None = None
    source: str = "the input"
    parameters: Mapping[str, Any] = field(default_factory=dict)

    @property
    def samples(self) -> Samples:
        return self.contigs[0].haplotypes.samples

    def with_history(self, history: SizeHistory) -> "Cohort":
        return replace(self, prior=Prior((history,)))
