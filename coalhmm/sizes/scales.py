"""The scales that a fit takes from the data: rough ages, and windows to suit them."""

from dataclasses import dataclass, replace

import numpy as np

from coalhmm.data import bits
from coalhmm.data.arrays import Floats, Ints
from coalhmm.data.cohort import Cohort, Contig
from coalhmm.data.mask import Mask
from coalhmm.data.pairs import Pairs
from coalhmm.data.rates import RateMap
from coalhmm.data.windows import event_clock, window_starts
from coalhmm.errors import InputError

EVENTS = 0.4  # mutations and recombinations that a pair of typical age expects in a window
_MOST_RECOMBINATION = 10.0  # times the mutation rate; more than this makes the windows no narrower
_LEAST_SEEN = 0.01
FEWEST_DIFFERENCES = 20


@dataclass(frozen=True)
class Ages:
    """Rough times in generations: the `mean` over bases, and what is `typical` where a pair differs.

    The two are far apart where much of the genome is identical by descent.
    """

    mean: float
    typical: float
    differences: int


def spread(pairs: Pairs, count: int) -> tuple[Ints, Ints]:
    """At most `count` of the pairs, evenly spaced."""
    count = min(len(pairs), count)
    return pairs.take(np.arange(count) * len(pairs) // count)


def call_errors(cohort: Cohort, first: Ints, second: Ints) -> tuple[Floats, Floats]:
    """The share of each pair's differences that is seen, and the generations that false ones seem to add."""
    if cohort.noise is None:
        return np.ones(len(first)), np.zeros(len(first))
    owner = cohort.samples.owner
    seen, false = cohort.noise.of_pairs(owner[first], owner[second])
    seen = np.clip(seen, _LEAST_SEEN, 1.0)
    bases = sum(data.called.length for data in cohort.haplotypes)
    return seen, false * bases / (2 * seen * cohort.exposure)


def longest(cohort: Cohort, count: int) -> Cohort:
    """The cohort on at most `count` contigs."""
    order = np.argsort([-contig.haplotypes.called.length for contig in cohort.contigs], kind="stable")
    return replace(cohort, contigs=tuple(cohort.contigs[index] for index in np.sort(order[:count])))


def _exposures(contig: Contig, first: int, second: int) -> Floats:
    """What the pair was seen for, up to the contig's start, to each of its differences, and to the end."""
    data, share = contig.haplotypes, 1.0
    called, differ = data.called_for(first, second), data.alleles[first] ^ data.alleles[second]
    if data.unobserved is not None:
        hidden = data.unobserved[first] | data.unobserved[second]
        differ &= ~hidden
        share = (data.num_sites - np.bitwise_count(hidden).sum() + 1) / (
            called.contains(data.positions).sum() + 1
        )
    at = np.concatenate([[data.start], data.positions[bits.unpack(differ, data.num_sites)], [data.end]])
    return share * contig.mutation_map.within(called, at)


def rough_ages(cohort: Cohort, pairs: Pairs) -> Ages:
    work = sum(contig.haplotypes.num_sites + 10_000 for contig in cohort.contigs)
    gaps, exposure, false = [], 0.0, 0.0
    chosen = spread(pairs, int(np.clip(1e7 / work, 2, 32)))
    for first, second, seen, false_time in zip(*chosen, *call_errors(cohort, *chosen), strict=True):
        for contig in cohort.contigs:
            at = seen * _exposures(contig, first, second)
            false += 2 * false_time * float(at[-1] - at[0])
            gaps.append(np.diff(at[:-1]))
            exposure += float(at[-1] - at[0])
    if not exposure:
        raise InputError(f"{cohort.source}: no called base can mutate, so its size history is unknown.")
    spacing = np.concatenate(gaps)
    mean = max(len(spacing) - false, 0.05 * len(spacing), 0.5) / (2 * exposure)
    gap = max(float(np.median(spacing)), 0.01 / mean) if len(spacing) >= FEWEST_DIFFERENCES else np.inf
    return Ages(mean, max(mean, float(np.log(2)) / (2 * gap)), len(spacing))


def genetic_map(contig: Contig) -> RateMap:
    """Without a map, the mutation rate is the first guess at the recombination rate."""
    return contig.recombination or RateMap.flat(contig.mutation_map.mean_rate)


def window_clock(contig: Contig, age: float, scale: float) -> RateMap:
    """It counts windows from the contig's start. They are narrow where either rate is high."""
    contig = replace(contig, recombination=genetic_map(contig))
    span = contig.haplotypes.start, contig.haplotypes.end
    mutations, morgans = np.ptp(contig.mutation_map.at(span)), contig.morgans
    scale = min(scale, _MOST_RECOMBINATION * mutations / morgans) if morgans else 0.0
    clock = event_clock(contig, 2 * age / EVENTS, 2 * age * scale / EVENTS, Mask.of(*span))
    return RateMap(clock.positions, clock.cumulative - clock.cumulative[0])


def window_edges(contig: Contig, clock: RateMap, share: float) -> Floats:
    """Edges of `share` of the contig's windows, around its middle called base."""
    data, whole = contig.haplotypes, clock.cumulative[-1]
    called, length = np.cumsum(data.called.ends - data.called.starts), share * whole
    piece = np.searchsorted(called, called[-1] / 2)
    middle = clock.at(data.called.ends[piece] - (called[piece] - called[-1] / 2))
    start, end = clock.reaching(np.clip(middle - length / 2, 0, whole - length) + np.array([[0], [length]]))
    edges = np.append(window_starts(clock, start, end, length / int(length + 1) or 1), end)
    if data.bin_size > 1:
        edges = np.unique(np.round((edges - data.start) / data.bin_size)) * data.bin_size + data.start
    return edges
