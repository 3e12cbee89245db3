"""The scales that a fit takes from the data: rough ages, and windows to suit them."""

from dataclasses import dataclass

import numpy as np

from coalhmm.data import bits
from coalhmm.data.arrays import Floats, Ints
from coalhmm.data.cohort import Contig
from coalhmm.data.joined import Joined
from coalhmm.data.mask import Mask
from coalhmm.data.pairs import Pairs
from coalhmm.data.rates import RateMap
from coalhmm.data.windows import event_clock, window_starts
from coalhmm.sizes.genome import Genome

EVENTS = 0.4  # mutations and recombinations that a pair of typical age expects in a window
_MOST_RECOMBINATION = 10.0  # times the mutation rate; more than this makes the windows no narrower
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


def rough_ages(genome: Genome, pairs: Pairs) -> Ages:
    work = sum(contig.haplotypes.num_sites + 10_000 for contig in genome.contigs)
    gaps, exposure, false = [], 0.0, 0.0
    chosen = spread(pairs, int(np.clip(1e7 / work, 2, 32)))
    for first, second, seen, false_time in zip(*chosen, *genome.call_errors(*chosen), strict=True):
        for contig in genome.contigs:
            at = seen * _exposures(contig, first, second)
            gaps.append(np.diff(at[:-1]))
            exposure += float(at[-1] - at[0])
            false += 2 * false_time * float(at[-1] - at[0])
    if not exposure:
        return Ages(0.0, 0.0, 0)
    spacing = np.concatenate(gaps)
    mean = max(len(spacing) - false, 0.05 * len(spacing), 0.5) / (2 * exposure)
    if genome.bin_size > 1:  # a bin hides all of its differences but one
        filled = min(2 * mean * genome.mutation_rate * genome.bin_size, 0.99)
        mean *= -np.log1p(-filled) / filled
    gap = max(float(np.median(spacing)), 0.01 / mean) if len(spacing) >= FEWEST_DIFFERENCES else np.inf
    return Ages(mean, max(mean, float(np.log(2)) / (2 * gap)), len(spacing))


def window_clock(contig: Contig, age: float, scale: float) -> RateMap:
    """It counts windows from the contig's start. They are narrow where either rate is high."""
    span = contig.haplotypes.start, contig.haplotypes.end
    mutations, morgans = np.ptp(contig.mutation_map.at(span)), contig.morgans
    scale = min(scale, _MOST_RECOMBINATION * mutations / morgans) if morgans else 0.0
    clock = event_clock(contig, 2 * age / EVENTS, 2 * age * scale / EVENTS, Mask.of(*span))
    return RateMap(clock.positions, clock.cumulative - clock.cumulative[0])


def window_edges(part: Joined, clock: RateMap, share: float) -> Floats:
    """Edges of `share` of the part's windows, around its middle called base. Each contig starts a window."""
    data, whole = part.contig.haplotypes, clock.cumulative[-1]
    called, length = np.cumsum(data.called.ends - data.called.starts), share * whole
    piece = np.searchsorted(called, called[-1] / 2)
    middle = clock.at(data.called.ends[piece] - (called[piece] - called[-1] / 2))
    start, end = clock.reaching(np.clip(middle - length / 2, 0, whole - length) + np.array([[0], [length]]))
    starts, ends = np.maximum(part.starts, start), np.minimum(part.ends, end)
    starts, ends = starts[starts < ends], ends[starts < ends]
    edges = np.append(window_starts(clock, starts, ends, length / int(length + 1) or 1), ends[-1:])
    if data.bin_size > 1:
        origin = part.starts[part.owner(edges)]
        edges = np.round((edges - origin) / data.bin_size) * data.bin_size + origin
        edges = np.union1d(edges[~np.isin(edges, part.ends)], edges[-1:])
    return edges
