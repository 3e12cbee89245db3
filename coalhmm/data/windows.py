"""Windows along a contig. A *clock* is a `RateMap` that advances by the same step across each window."""

import numpy as np

from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.data.cohort import Contig
from coalhmm.data.mask import Mask
from coalhmm.data.rates import RateMap
from coalhmm.errors import InputError

BASES = RateMap.flat(1.0)  # the clock of even windows


def event_clock(
    contig: Contig, per_exposure: float, per_morgan: float, called: Mask | None = None
) -> RateMap:
    """A clock that runs fast where much can mutate (by default, among the called bases) or recombine."""
    data, mutation, recombination = contig.haplotypes, contig.mutation_map, contig.genetic_map
    called = called or data.called
    changes = [data.start, data.end], recombination.positions, mutation.positions, called.starts, called.ends
    knots = np.unique(np.clip(np.concatenate(changes), data.start, data.end))
    ticks = per_exposure * mutation.within(called, knots) + per_morgan * recombination.at(knots)
    return RateMap(knots, np.maximum.accumulate(ticks))


def ranks(counts: Ints) -> Ints:
    """0 up to each count, one after another.

    >>> ranks(np.array([2, 0, 3])).tolist()
    [0, 1, 0, 1, 2]
    """
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


def window_starts(
    clock: RateMap, starts: Array, ends: Array, step: float = 1.0, most: float = np.inf
) -> Floats:
    """The start of each stretch, and of every further `step` of the clock within it.

    >>> window_starts(BASES, np.array([5, 40]), np.array([30, 41]), 10).tolist()
    [5.0, 15.0, 25.0, 40.0]
    """
    low = clock.at(starts)
    counts = np.maximum(1, np.ceil((clock.at(ends) - low) / step - 1e-6))
    if counts.sum() > most:
        raise InputError(
            f"This would take {counts.sum():.2g} windows on one contig; the limit is {most:,}. Check the "
            "rates (per base per generation) and the population size, or give a wider --window or a --region."
        )
    counts = counts.astype(np.int64)
    found = clock.reaching(np.repeat(low, counts) + step * ranks(counts))
    found[np.cumsum(counts) - counts] = starts
    return found


def even_edges(contig: Contig, width: float) -> Floats:
    """Edges of windows of `width` bases; the last may be shorter."""
    start, end = np.array([[contig.haplotypes.start], [contig.haplotypes.end]])
    return np.append(window_starts(BASES, start, end, width), end)


def distances(contig: Contig, edges: Floats) -> Floats:
    """Morgans from each window to the next: half of each one's genetic length."""
    morgans = contig.genetic_map.at(edges)
    return (morgans[2:] - morgans[:-2]) / 2


def window_of(edges: Floats, positions: Array) -> Ints:
    return np.searchsorted(edges[1:-1], positions, "right")
