"""Everything that an analysis is told about a sample."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from coalhmm.data.haplotypes import Haplotypes, Samples
from coalhmm.data.history import Prior, SizeHistory
from coalhmm.data.noise import Noise
from coalhmm.data.rates import RateMap
from coalhmm.errors import InputError


def missing_rate(kind: str) -> InputError:
    mapped = kind == "recombination"
    return InputError(
        f"No {kind} rate was given. Give {'--map FILE, ' * mapped}--{kind}-rate X or --species ID (in "
        f"Python, call coalhmm.load with {'genetic_map, ' * mapped}{kind}_rate or species)."
    )


@dataclass(frozen=True, eq=False)
class Contig:
    """Haplotypes with their rates. An analysis asks only for the rates that it needs."""

    haplotypes: Haplotypes
    recombination: RateMap | None = None
    mutation: RateMap | None = None

    @property
    def genetic_map(self) -> RateMap:
        if self.recombination is None:
            raise missing_rate("recombination")
        return self.recombination

    @property
    def morgans(self) -> float:
        start, end = self.genetic_map.at([self.haplotypes.start, self.haplotypes.end])
        return float(end - start)

    def seeing(self, share: float) -> "Contig":
        """To lose mutations at random is the same as to have a lower rate."""
        return replace(self, mutation=self.mutation and self.mutation.scaled(share))

    @property
    def mutation_map(self) -> RateMap:
        if self.mutation is None:
            raise missing_rate("mutation")
        return self.mutation


@dataclass(frozen=True, kw_only=True)
class Guidance:
    """`listed_samples` counts those of the input, chosen or not. The others are options of `load`.

    `learn_map` is true while local recombination rates are still to be learnt for contigs without a map.
    """

    listed_samples: int = 0
    find_gaps: bool = True
    assume_sequence: bool = False
    trust_calls: bool = False
    has_keep_mask: bool = False
    has_region: bool = False
    learn_map: bool = False


@dataclass(frozen=True, eq=False)
class Cohort:
    """Contigs that share their samples, with the prior. `coalhmm.load` makes one.

    Attributes:
        prior: Size histories, the name of a way to estimate one, or None if nothing was said.
        source: What to call the input in messages.
        parameters: What `load` was given and resolved, as JSON values; copied into every result.
        guidance: What the input and the user said about how to take the calls.
        noise: The errors of sequence data, once they are estimated; None if the calls are taken as true.
    """

    contigs: tuple[Contig, ...]
    prior: Prior | Literal["auto", "watterson"] | None = None
    source: str = "the input"
    parameters: Mapping[str, Any] = field(default_factory=dict)
    guidance: Guidance = Guidance()
    noise: Noise | None = None

    @property
    def samples(self) -> Samples:
        return self.contigs[0].haplotypes.samples

    @property
    def haplotypes(self) -> list[Haplotypes]:
        return [contig.haplotypes for contig in self.contigs]

    @property
    def num_sites(self) -> int:
        return sum(data.num_sites for data in self.haplotypes)

    @cached_property
    def exposure(self) -> float:
        """The mutation rate, summed over the called bases."""
        each = ((contig.mutation_map, contig.haplotypes.called) for contig in self.contigs)
        total = sum((rates.at(called.ends) - rates.at(called.starts)).sum() for rates, called in each)
        if not total > 0:
            raise InputError(f"{self.source}: the mutation rate is zero at every called base.")
        return float(total)

    def with_haplotypes(self, each: Iterable[Haplotypes]) -> "Cohort":
        contigs = (replace(contig, haplotypes=data) for contig, data in zip(self.contigs, each, strict=True))
        return replace(self, contigs=tuple(contigs))

    def with_history(self, history: SizeHistory) -> "Cohort":
        return replace(self, prior=Prior((history,)))
