"""A cohort as the fit reads it: a few long parts, however many scaffolds the assembly has."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Self

import numpy as np

from coalhmm.data.arrays import Floats, Ints
from coalhmm.data.cohort import Cohort, Contig
from coalhmm.data.joined import Joined, join
from coalhmm.data.noise import Noise
from coalhmm.data.rates import RateMap
from coalhmm.errors import InputError

_PART = 2e7  # bases of short contigs that are joined into one part
_LEAST_SEEN = 0.01
_flat = lru_cache(1)(RateMap.flat)


def _mapped(contig: Contig) -> Contig:
    """Without a map, the mutation rate is the first guess at the recombination rate."""
    if contig.recombination:
        return contig
    return replace(contig, recombination=_flat(contig.mutation_map.mean_rate))


def _joined(contigs: list[Contig]) -> Joined:
    """Without the text of its sites, which is slow to fingerprint."""
    part = join(contigs, [np.zeros(0)] * len(contigs), with_mutation=True)
    bare = replace(part.contig.haplotypes, labels={}, records=None)
    return replace(part, contig=replace(part.contig, haplotypes=bare))


@dataclass(frozen=True, eq=False)
class Genome:
    """`has_map` is false where the parts' recombination rate is only a guess."""

    parts: tuple[Joined, ...]
    noise: Noise | None
    has_map: bool

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        contigs = [_mapped(contig) for contig in cohort.contigs if contig.haplotypes.called.length]
        spans = np.array([contig.haplotypes.end - contig.haplotypes.start for contig in contigs])
        # A long contig starts and ends in different parts' stretches, and so stands alone.
        is_first = np.diff([np.cumsum(spans) // _PART, (np.cumsum(spans) - spans) // _PART], prepend=-1).any(
            axis=0
        )
        cuts = np.append(np.flatnonzero(is_first), len(spans))
        parts = (_joined(contigs[a:b]) for a, b in pairwise(cuts))
        genome = cls(tuple(parts), cohort.noise, cohort.contigs[0].recombination is not None)
        if not (contigs and genome.exposures.sum() > 0):
            raise InputError(f"{cohort.source}: no called base can mutate, so its size history is unknown.")
        return genome

    @property
    def contigs(self) -> list[Contig]:
        return [part.contig for part in self.parts]

    @property
    def bin_size(self) -> int:
        return self.parts[0].contig.haplotypes.bin_size

    @cached_property
    def called_bases(self) -> float:
        return sum(contig.haplotypes.called.length for contig in self.contigs)

    @cached_property
    def exposures(self) -> Floats:
        """The mutation rate summed over the called bases of each of the cohort's contigs."""
        ends = (
            part.contig.mutation_map.within(part.contig.haplotypes.called, [part.starts, part.ends])
            for part in self.parts
        )
        return np.concatenate([last - first for first, last in ends])

    @cached_property
    def mutation_rate(self) -> float:
        return float(self.exposures.sum()) / self.called_bases

    @cached_property
    def recombination_rate(self) -> float:
        bases = sum(float((part.ends - part.starts).sum()) for part in self.parts)
        return sum(contig.morgans for contig in self.contigs) / bases

    def call_errors(self, first: Ints, second: Ints) -> tuple[Floats, Floats]:
        """The share of each pair's differences that is seen, and the generations that false ones add."""
        if self.noise is None:
            return np.ones(len(first)), np.zeros(len(first))
        owner = self.parts[0].contig.haplotypes.samples.owner
        seen, false = self.noise.of_pairs(owner[first], owner[second])
        seen = np.clip(seen, _LEAST_SEEN, 1.0)
        return seen, false / (2 * seen * self.mutation_rate)
