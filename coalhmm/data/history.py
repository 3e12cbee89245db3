"""Population size through time, and the distribution of pairwise coalescence times that it implies."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from coalhmm.data.arrays import Floats, Ints
from coalhmm.errors import InputError

LARGEST_SIZE = 1e12  # stands for "cannot coalesce yet", as between two isolated populations


@dataclass(frozen=True, eq=False)
class SizeHistory:
    """Piecewise-constant diploid Ne: `sizes[i]` holds from generation `times[i]` to the next.

    >>> SizeHistory.constant(10_000).mean_time
    20000.0
    """

    times: Floats
    sizes: Floats

    def __post_init__(self) -> None:
        times, sizes = np.asarray(self.times, np.float64), np.asarray(self.sizes, np.float64)
        if times.ndim != 1 or times.shape != sizes.shape or not times.size:
            raise InputError(f"A size history needs one size per time, got {sizes.size} and {times.size}.")
        if times[0] != 0 or not (np.diff(times) > 0).all() or not np.isfinite(times[-1]):
            raise InputError(f"A size history's times must start at 0 and increase, got {times}.")
        if not ((sizes > 0).all() and np.isfinite(sizes[-1])):
            raise InputError(f"Population sizes must be above zero, and the oldest finite, got {sizes}.")
        object.__setattr__(self, "times", times)
        object.__setattr__(self, "sizes", np.minimum(sizes, LARGEST_SIZE))

    @classmethod
    def constant(cls, size: float) -> Self:
        return cls(np.zeros(1), np.array([size]))

    @cached_property
    def rates(self) -> Floats:
        """Coalescence rate of a pair in each epoch, per generation."""
        return 0.5 / self.sizes

    @cached_property
    def _hazard_at_times(self) -> Floats:
        return np.append(0.0, np.cumsum(np.diff(self.times) * self.rates[:-1]))

    def epoch(self, times: ArrayLike) -> Ints:
        return np.searchsorted(self.times, np.asarray(times), "right") - 1

    def size_at(self, times: ArrayLike) -> Floats:
        return self.sizes[self.epoch(times)]

    def hazard(self, times: ArrayLike) -> Floats:
        """The coalescence rate integrated from the present to each time."""
        epoch = self.epoch(times)
        return self._hazard_at_times[epoch] + (np.asarray(times) - self.times[epoch]) * self.rates[epoch]

    def survival(self, times: ArrayLike) -> Floats:
        """Probability that a pair has not coalesced by each time."""
        return np.exp(-self.hazard(times))

    def time_of_hazard(self, hazards: ArrayLike) -> Floats:
        epoch = np.searchsorted(self._hazard_at_times, np.asarray(hazards), "right") - 1
        return self.times[epoch] + (np.asarray(hazards) - self._hazard_at_times[epoch]) / self.rates[epoch]

    def quantile(self, probabilities: ArrayLike) -> Floats:
        return self.time_of_hazard(-np.log1p(-np.asarray(probabilities, np.float64)))

    @cached_property
    def mean_time(self) -> float:
        return float(self.interval_means(np.zeros(1))[0])

    def interval_masses(self, starts: Floats) -> Floats:
        """Probability of coalescing in each interval; the last runs from `starts[-1]` for ever."""
        hazard = self.hazard(starts)
        return np.exp(-hazard) * -np.expm1(-np.diff(hazard, append=np.inf))

    def interval_means(self, starts: Floats) -> Floats:
        """Mean coalescence time, given that it falls in each interval. `starts[0]` is 0."""
        cuts = np.union1d(starts, self.times)
        interval = np.searchsorted(starts, cuts, "right") - 1
        scale = 2 * self.size_at(cuts)
        width = np.diff(cuts, append=np.inf) / scale
        x = np.minimum(width, 700.0)
        offset = np.where(x < 1e-4, x / 2 - x**2 / 12, 1 - x / np.expm1(x))
        weight = np.exp(self.hazard(starts)[interval] - self.hazard(cuts)) * -np.expm1(-width)
        return np.bincount(interval, weight * (cuts + scale * offset)) / np.bincount(interval, weight)


@dataclass(frozen=True, eq=False)
class Prior:
    """The size history of every pair of haplotypes.

    Haplotypes `a` and `b` follow `histories[table[population[a], population[b]]]`. Without
    `population`, all pairs follow the only history.
    """

    histories: tuple[SizeHistory, ...]
    population: Ints | None = None
    table: Ints | None = None

    def history_of(self, first: Ints, second: Ints) -> Ints:
        if self.population is None or self.table is None:
            return np.zeros(len(first), np.int64)
        return self.table[self.population[first], self.population[second]]
