"""Simulated data with the truth that made them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from coalhmm.bench.truth import Truth
from coalhmm.data.arrays import Array, Bools, Ints
from coalhmm.data.cohort import Cohort, Contig, Guidance
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.history import Prior, SizeHistory
from coalhmm.data.pairs import Pairs, RandomPairs, all_pairs, pairs_within_batches
from coalhmm.data.rates import RateMap
from coalhmm.errors import InputError

Data = Literal["array", "sequence"]
_VALUES_IN_BLOCK = 1 << 24


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    """One replicate of a scenario. Coordinates start at 0, as in `trees`.

    The rates and the prior are what methods are told, so `dataclasses.replace` can mislead them.

    Attributes:
        trees: The true tree sequence, with every mutation.
        haplotypes: What methods see: every variant, or the array's.
        positions: Where methods are scored: the array's sites, for either kind of data.
        prior: Unless replaced, the true pairwise history of each pair of populations.
        true_history: That of pairs within the first sampled population.
        switches: For each individual, where its two haplotypes swap (see `perturb`).
    """

    name: str
    seed: int
    data: Data
    trees: Any
    haplotypes: Haplotypes
    positions: Array
    genetic_map: RateMap
    mutation_rate: float
    prior: Prior | Literal["auto", "watterson"] | None
    true_history: SizeHistory
    switches: tuple[Array, ...] = ()

    @property
    def cohort(self) -> Cohort:
        """The input of `coalhmm.decode_asmc` and the other analyses. It holds no truth."""
        contig = Contig(self.haplotypes, self.genetic_map, RateMap.flat(self.mutation_rate))
        # A scenario's true map is used as given, even if it is flat. A bare rate is only the mean.
        guidance = Guidance(learn_map=self.genetic_map.is_only_a_rate)
        return Cohort((contig,), self.prior, source=f"scenario {self.name}", guidance=guidance)

    def with_history(self, history: SizeHistory) -> "Dataset":
        return replace(self, prior=Prior((history,)))

    def pairs(self, which: int | str | Pairs = "all") -> tuple[Ints, Ints]:
        """Haplotypes of "all" pairs, those "within" individuals, or so many at random (at most all)."""
        samples = self.haplotypes.samples
        chosen: Pairs = all_pairs(samples)
        which = int(which) if isinstance(which, np.integer) else which
        if which == "within":
            chosen = pairs_within_batches(samples, 1)
        elif isinstance(which, int) and not isinstance(which, bool) and which > 0:
            chosen = RandomPairs(chosen, which, self.seed) if which < len(chosen) else chosen
        elif not isinstance(which, str | int) and hasattr(which, "take"):
            chosen = which
        elif which != "all":
            raise InputError(f'Pairs must be "all", "within" or a whole number above zero, got {which!r}.')
        return chosen.take(np.arange(len(chosen)))

    def swapped(self, positions: Array) -> Bools:
        """(positions, individuals): whether the two haplotypes have changed places."""
        return np.transpose([np.searchsorted(own, positions, "right") % 2 == 1 for own in self.switches])

    def truth_at(self, positions: Array) -> Truth:
        truth = Truth(self.trees, positions)
        if self.switches:  # a haplotype's truth is that of the genome it copies at each position
            copies = truth.rank.reshape(len(positions), -1, 2)
            swapped = self.swapped(positions)
            copies[swapped] = copies[swapped][:, ::-1]
        return truth

    @cached_property
    def truth(self) -> Truth:
        return self.truth_at(self.positions)

    def true_tmrca(self, first: Ints, second: Ints, positions: Array | None = None) -> Array:
        """(pairs, positions) float32 generations, by default at `self.positions`."""
        return (self.truth if positions is None else self.truth_at(positions)).tmrca(first, second)

    def true_blocks(
        self, first: Ints, second: Ints, positions: Array | None = None
    ) -> Iterator[tuple[slice, Array]]:
        """`true_tmrca` in blocks of about 64 MB, each with its slice of the pairs."""
        truth = self.truth if positions is None else self.truth_at(positions)
        step = max(1, _VALUES_IN_BLOCK // max(1, len(truth.rank)))
        for start in range(0, len(first), step):
            block = slice(start, start + step)
            yield block, truth.tmrca(first[block], second[block])
