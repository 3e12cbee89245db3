"""Sets of pairs of haplotypes. Each gives any block of its pairs without listing the others."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from coalhmm.data.arrays import Ints
from coalhmm.data.haplotypes import Samples


class Pairs(Protocol):
    def __len__(self) -> int: ...

    def take(self, indices: Ints) -> tuple[Ints, Ints]:
        """The first and second haplotypes of the pairs with these numbers."""
        ...


@dataclass(frozen=True, eq=False)
class ListedPairs:
    first: Ints
    second: Ints

    def __len__(self) -> int:
        return len(self.first)

    def take(self, indices: Ints) -> tuple[Ints, Ints]:
        return self.first[indices], self.second[indices]


@dataclass(frozen=True, eq=False)
class PairsWithin:
    """Every pair inside each run of `sizes` consecutive haplotypes: (0, 1), (0, 2), ..., (1, 2), ...

    >>> [pair.tolist() for pair in PairsWithin(np.array([3, 2])).take(np.arange(4))]
    [[0, 0, 1, 3], [1, 2, 2, 4]]
    """

    sizes: Ints

    @cached_property
    def _pairs_before(self) -> Ints:
        group_end = np.repeat(np.cumsum(self.sizes), self.sizes)
        return np.append(0, np.cumsum(group_end - np.arange(len(group_end)) - 1))

    def __len__(self) -> int:
        return int(self._pairs_before[-1])

    def take(self, indices: Ints) -> tuple[Ints, Ints]:
        first = np.searchsorted(self._pairs_before, indices, "right") - 1
        return first, first + 1 + indices - self._pairs_before[first]


@dataclass(frozen=True, eq=False)
class PairsBetween:
    """Each haplotype of one group with each of another."""

    one: Ints
    other: Ints

    def __len__(self) -> int:
        return len(self.one) * len(self.other)

    def take(self, indices: Ints) -> tuple[Ints, Ints]:
        return self.one[indices // len(self.other)], self.other[indices % len(self.other)]


@dataclass(frozen=True, eq=False)
class RandomPairs:
    """`count` distinct pairs of `source`: the start of a seeded permutation (a Feistel network)."""

    source: Pairs
    count: int
    seed: int

    def __len__(self) -> int:
        return self.count

    def take(self, indices: Ints) -> tuple[Ints, Ints]:
        half = max(2, (len(self.source).bit_length() + 1) // 2)
        keys = np.random.SeedSequence(self.seed).generate_state(8, np.uint64)
        chosen = indices.astype(np.uint64)
        outside = np.arange(len(chosen))
        while outside.size:  # walk each cycle until it is back among the source's pairs
            left, right = chosen[outside] >> half, chosen[outside] & (2**half - 1)
            for key in keys:
                mixed = (right + key) * 0x9E3779B97F4A7C15
                mixed = (mixed ^ (mixed >> 31)) * 0xBF58476D1CE4E5B9
                left, right = right, left ^ (mixed >> (64 - half))
            chosen[outside] = (left << half) | right
            outside = outside[chosen[outside] >= len(self.source)]
        return self.source.take(chosen.astype(np.int64))


def all_pairs(samples: Samples) -> PairsWithin:
    return PairsWithin(np.array([samples.ploidy.sum()]))


def pairs_within_batches(samples: Samples, individuals: int) -> PairsWithin:
    """All pairs inside each batch of so many consecutive individuals; 1 pairs each with itself."""
    return PairsWithin(np.add.reduceat(samples.ploidy, np.arange(0, len(samples.names), individuals)))
