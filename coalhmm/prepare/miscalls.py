"""False heterozygotes, from the floor of heterozygosity in runs of homozygosity.

Whatever its age, a tract gathers only a few mutations before a recombination ends it. A run that holds
dozens of evenly spread heterozygotes is therefore too long for the age that they suggest, and they are
errors. Bottlenecks and cold regions also give long, even runs; the checks here tell them apart.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from coalhmm.data import bits, mismatches
from coalhmm.data.arrays import Bools, Floats, Ints
from coalhmm.data.cohort import Cohort, Contig
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.joined import join
from coalhmm.data.windows import BASES, window_starts

# Lengths are in the heterozygotes that they would hold outside a run; 500 are 0.5 to 1 Mb in humans.
_WINDOW, _SHORTEST_RUN, _ALL_RUNS, _LONE_RUN = 25, 500, 1000, 2000
_QUIET = 0.3  # of the usual heterozygosity: the most in a window of a run
_WIDE = 0.5  # of the floor's mean spacing; closer heterozygotes may be one cluster
_SPACINGS_IN_A_RUN, _SPACINGS_IN_ALL = 8, 20  # wide ones, after the discount for chance
_TIMES_THE_USUAL = 8  # a run's wide spacings, over those of the median quiet stretch
_MOST_WITNESSES, _MOST_FOR_DIVERSITY = 6, 32
_LEAST_ROUGHNESS = 0.6  # of the genome's; less marks a cold region


@dataclass(frozen=True)
class _Genome:
    """Contigs end to end, in even windows. Exposure is in called bases.

    Attributes:
        opens: Whether each window is the first of its contig.
        morgans: The place of each window's edge on the genetic map; None if no map shows the cold regions.
    """

    data: Haplotypes
    windows: mismatches.Windows
    opens: Bools
    morgans: Floats | None

    @classmethod
    def of(cls, contigs: list[Contig], width: float) -> "_Genome":
        is_mapped = all(own.recombination and not own.recombination.is_flat for own in contigs)
        contigs = contigs if is_mapped else [replace(own, recombination=BASES) for own in contigs]
        joined = join(contigs, [np.zeros(0)] * len(contigs), with_mutation=False)
        starts = window_starts(BASES, joined.starts, joined.ends, width)
        edges = np.append(starts, joined.ends[-1])
        return cls(
            joined.contig.haplotypes,
            mismatches.cut(replace(joined.contig, mutation=BASES), edges),
            np.diff(joined.owner(starts), prepend=-1) > 0,
            joined.contig.genetic_map.at(edges) if is_mapped else None,
        )

    def compare(self, first: int, second: int) -> tuple[Floats, Floats]:
        """The mismatches and the called bases of two haplotypes, in each window."""
        counts, bases = np.empty((2, len(self.opens)))
        mismatches.count_mismatches(self.windows, first, second, counts)
        mismatches.pair_exposure(self.windows, first, second, bases)
        return counts, bases

    @cached_property
    def _site_shares(self) -> Floats:
        """How far through its window's called bases each site is."""
        edges, window = self.windows.window_edges, self.windows.site_window
        return (BASES.within(self.data.called, self.data.positions) - edges[window]) / np.diff(edges)[window]

    def places(self, first: int, second: int, chosen: Bools, bases: Floats) -> Floats:
        """The pair's called bases before each of its mismatches in the `chosen` windows."""
        differ, unobserved = self.data.alleles[first] ^ self.data.alleles[second], self.data.unobserved
        if unobserved is not None:
            differ &= ~(unobserved[first] | unobserved[second])
        sites = np.flatnonzero(bits.unpack(differ, self.data.num_sites))
        sites = sites[chosen[self.windows.site_window[sites]]]
        window = self.windows.site_window[sites]
        return np.cumsum(bases)[window] - (1 - self._site_shares[sites]) * bases[window]

    @cached_property
    def roughness(self) -> Floats | None:
        """Cumulative jumps in the divergence of individuals between windows, and the windows compared.

        Recombination makes the jumps, so they show where it is rare. None for one individual.
        """
        witnesses = self.data.samples.first[: _MOST_WITNESSES + 1].tolist()
        if len(witnesses) < 2:
            return None
        total = np.zeros((2, len(self.opens)))
        for pair in zip(witnesses, self.data.samples.last[1:].tolist(), strict=False):
            counts, bases = self.compare(*pair)
            both, is_seen = counts[1:] + counts[:-1], (bases[1:] > 0) & (bases[:-1] > 0)
            share = bases[1:] / np.maximum(bases[1:] + bases[:-1], 1)
            jumps = (counts[1:] - share * both) ** 2 > 4 * both * share * (1 - share)
            total[:, 1:] += [jumps & is_seen, is_seen]
        return np.cumsum(total, axis=1)

    def recombination(self, starts: Ints, stops: Ints) -> Floats:
        """How much these stretches of windows recombine, as a share of the usual rate, up to 1."""
        if self.morgans is not None:
            usual = (stops - starts) * np.ptp(self.morgans) / len(self.opens)
            return np.minimum((self.morgans[stops] - self.morgans[starts]) / np.maximum(usual, 1e-300), 1)
        if self.roughness is None:
            return np.ones(len(starts))
        jumps, compared = self.roughness[:, stops - 1] - self.roughness[:, starts]
        all_jumps, all_compared = self.roughness[:, -1]
        return (jumps * all_compared >= _LEAST_ROUGHNESS * all_jumps * compared).astype(np.float64)


def _floor(spacings: Floats) -> float:
    """The rate of the sparsest heterozygotes. Unlike the mean, it is not raised by clusters."""
    rate = len(spacings) / spacings.sum()
    for _ in range(20):
        excess = spacings[spacings > _WIDE / rate] - _WIDE / rate
        rate, before = min(rate, len(excess) / excess.sum()), rate
        if rate == before:
            break
    return float(rate)


def _false_rate(genome: _Genome, first: int, second: int) -> float:
    counts, bases = genome.compare(first, second)
    if not counts.any():
        return 0.0
    # The runs themselves lower the mean, but not the upper quantiles.
    is_full = bases >= bases.max() / 4
    usual = max(counts.sum() / bases.sum(), np.quantile(counts[is_full] / bases[is_full], 0.9) / 2)
    quiet = counts <= _QUIET * usual * np.where(is_full, bases, bases.max() / 4)
    goes_on = quiet[:-1] & quiet[1:] & ~genome.opens[1:]
    starts = np.flatnonzero(quiet & ~np.append(False, goes_on))
    stops = np.flatnonzero(quiet & ~np.append(goes_on, False)) + 1
    reach, seen = np.append(0, np.cumsum(bases)), np.append(0, np.cumsum(counts))
    lengths = usual * (reach[stops] - reach[starts])
    is_long = lengths >= _SHORTEST_RUN
    if (seen[stops] - seen[starts])[is_long].sum() < _SPACINGS_IN_ALL:
        return 0.0

    places = genome.places(first, second, quiet, bases)
    marks = np.sort(np.concatenate([places, reach[starts], reach[stops]]))
    spacings, middles = np.diff(marks), (marks[1:] + marks[:-1]) / 2
    run = np.searchsorted(reach[starts], middles, "right") - 1
    inside = (middles < reach[stops][run]) & (spacings > 0)
    spacings, run = spacings[inside], run[inside]
    floor = _floor(spacings[is_long[run]])
    wide = np.bincount(run[spacings > _WIDE / floor], minlength=len(starts))

    # After a bottleneck a recombination often leads to another young tract, and all quiet stretches are long.
    evidence = wide * (1 - bases[quiet].sum() / bases.sum()) * genome.recombination(starts, stops)
    too_long = is_long & (evidence >= _SPACINGS_IN_A_RUN)
    too_long &= wide >= _TIMES_THE_USUAL * np.median(wide[wide > 0])
    may_be_cold = genome.morgans is None and genome.roughness is None and too_long.sum() == 1
    needed = _LONE_RUN if may_be_cold else _ALL_RUNS
    if evidence[too_long].sum() < _SPACINGS_IN_ALL or lengths[too_long].sum() < needed:
        return 0.0
    return min(floor, _floor(spacings[too_long[run]]))


def _heterozygosity(cohort: Cohort) -> float:
    """For each called base, in some individuals and the longest contigs. It only sets the windows' width."""
    samples, count = cohort.samples, _MOST_FOR_DIVERSITY
    some = np.flatnonzero(samples.ploidy == 2)
    some, found, bases = some[:: len(some) // count + 1], 0, 0.0
    for data in sorted(cohort.haplotypes, key=lambda data: data.start - data.end)[:count]:
        differ = data.alleles[samples.first[some]] ^ data.alleles[samples.last[some]]
        found += sum(np.count_nonzero(bits.unpack(row, data.num_sites)) for row in differ)
        bases += len(some) * data.called.length
    return found / max(bases, 1)


def false_heterozygotes(cohort: Cohort) -> Floats:
    """Each individual's false heterozygotes for each called base of sequence; 0 where no run shows any."""
    samples, rates = cohort.samples, np.zeros(len(cohort.samples.names))
    heterozygosity = _heterozygosity(cohort)
    contigs = [
        contig
        for contig in cohort.contigs
        if heterozygosity * (contig.haplotypes.end - contig.haplotypes.start) >= _SHORTEST_RUN
    ]
    if contigs:
        genome = _Genome.of(contigs, _WINDOW / heterozygosity)
        for individual in np.flatnonzero(samples.ploidy == 2):
            rates[individual] = _false_rate(genome, samples.first[individual], samples.last[individual])
    return rates
