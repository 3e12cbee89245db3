"""Sets of bases."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from coalhmm.data.arrays import Bools, Floats


@dataclass(frozen=True, eq=False)
class Mask:
    """Sorted, disjoint, half-open intervals. A site at position `p` covers `[p, p + 1)`.

    >>> (Mask.of([0, 5], [10, 20]) - Mask.of([8], [12])).length
    16.0
    """

    starts: Floats
    ends: Floats

    @classmethod
    def of(cls, starts: ArrayLike, ends: ArrayLike) -> Self:
        """The union of intervals given in any order."""
        left, right = np.asarray(starts, np.float64).ravel(), np.asarray(ends, np.float64).ravel()
        left, right = left[right > left], right[right > left]
        if not left.size:
            return cls(left, right)
        order = np.argsort(left, kind="stable")
        left, reach = left[order], np.maximum.accumulate(right[order])
        apart = left[1:] > reach[:-1]
        return cls(left[np.append(True, apart)], reach[np.append(apart, True)])

    @cached_property
    def length(self) -> float:
        return float((self.ends - self.starts).sum())

    def contains(self, positions: ArrayLike) -> Bools:
        at = np.asarray(positions)
        return np.searchsorted(self.starts, at, "right") > np.searchsorted(self.ends, at, "right")

    def shifted(self, bases: float) -> "Mask":
        return Mask(self.starts + bases, self.ends + bases)

    def __invert__(self) -> "Mask":
        return Mask.of(np.append(-np.inf, self.ends), np.append(self.starts, np.inf))

    def __or__(self, other: "Mask") -> "Mask":
        return Mask.of(np.append(self.starts, other.starts), np.append(self.ends, other.ends))

    def __and__(self, other: "Mask") -> "Mask":
        first = other.ends.searchsorted(self.starts, "right")
        overlaps = other.starts.searchsorted(self.ends) - first
        own = np.arange(len(first)).repeat(overlaps)
        theirs = np.arange(len(own)) + (first + overlaps - overlaps.cumsum())[own]
        return Mask(
            np.maximum(self.starts[own], other.starts[theirs]), np.minimum(self.ends[own], other.ends[theirs])
        )

    def __sub__(self, other: "Mask") -> "Mask":
        return self & ~other


NOTHING = Mask.of([], [])
