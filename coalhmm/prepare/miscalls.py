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
from coalhmm.data.mask import Mask
from coalhmm.data.windows import BASES, window_starts

# Lengths are in the heterozygotes that they would hold outside a run; 500 are 0.5 to 1 Mb in humans.
_WINDOW, _SHORTEST_RUN, _ALL_RUNS = 25, 500, 1000.0
_LONE_RUNS, _LONE_PER_HARM = 1750, 7000
_QUIET = 0.45  # of the usual heterozygosity: the most in a window of a run
_MEDIAN_SPACING = 0.45  # between heterozygotes, over the mean, in an outbred genome
_CROWDING = 1.25  # the density around the median heterozygote, over the mean

# Spacings are in the floor's mean spacing. Evidence is a count of wide ones.
_WIDE = 0.5  # closer heterozygotes may be one cluster
_FAR, _EMPTY = 15, 10
_EVIDENCE_OF_A_TRACT, _LEAST_EVIDENCE = 5, 8
_EVIDENCE_PER_HARM = 300  # a floor that takes more of the usual heterozygosity needs more
_TIMES_THE_USUAL = 6  # a run's evidence, over that of the median short stretch
_LEAST_OUTBRED = 0.15  # the share of a genome that may lie far from young tracts by chance
_MOST_EMPTY = 0.1  # of the runs' length

_MOST_WITNESSES = 6
_USUAL_LIKENESS = 0.18  # of neighbouring windows, where recombination is about as common as mutation
_LEAST_ROUGHNESS = 0.6  # of the genome's; less marks a cold region


def _differing(data: Haplotypes, first: int, second: int) -> Ints:
    differ = data.alleles[first] ^ data.alleles[second]
    if data.unobserved is not None:
        differ &= ~(data.unobserved[first] | data.unobserved[second])
    return bits.ones(differ)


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
        sites = _differing(self.data, first, second)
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


def _usual_density(density: Floats, counts: Floats) -> float:
    """Heterozygosity outside runs. It is taken around the median heterozygote, which few runs hold."""
    order = np.argsort(density)
    below = np.cumsum(counts[order])
    return float(density[order[np.searchsorted(below, below[-1] / 2)]]) / _CROWDING


def _turnover(density: Floats, chosen: Bools) -> float:
    """1, or less if neighbours among the `chosen` windows are so alike that tracts hold many mutations."""
    high, both = density > np.median(density[chosen]), chosen[1:] & chosen[:-1]
    likeness = 2 * np.count_nonzero(both & (high[1:] == high[:-1])) / max(both.sum(), 1) - 1
    return _USUAL_LIKENESS / max(likeness, _USUAL_LIKENESS)


def _spacings(places: Floats, left: Floats, right: Floats) -> tuple[Floats, Ints]:
    """The pieces into which `places` cut these stretches, and the stretch of each."""
    marks = np.sort(np.concatenate([places, left, right]))
    spacings, middles = np.diff(marks), (marks[1:] + marks[:-1]) / 2
    stretch = np.searchsorted(left, middles, "right") - 1
    inside = (middles < right[stretch]) & (spacings > 0)
    return spacings[inside], stretch[inside]


def _outbred_share(left: Floats, right: Floats, total: float, far: float) -> float:
    """The share of the bases that lie far from these young tracts, beyond chance.

    After a bottleneck it is small: a recombination then often leads to another young tract.
    """
    between = np.append(left, total) - np.append(0, right)
    return max(between[between > far].sum() / total - _LEAST_OUTBRED, 0) / (1 - _LEAST_OUTBRED)


def _false_rate(genome: _Genome, first: int, second: int) -> float:
    counts, bases = genome.compare(first, second)
    is_full, density = bases >= bases.max() / 4, counts / np.maximum(bases, 1)
    if not counts[is_full].any():
        return 0.0
    usual = _usual_density(density[is_full], counts[is_full])
    quiet = counts <= _QUIET * usual * np.where(is_full, bases, bases.max() / 4)
    goes_on = quiet[:-1] & quiet[1:] & ~genome.opens[1:]
    starts = np.flatnonzero(quiet & ~np.append(False, goes_on))
    stops = np.flatnonzero(quiet & ~np.append(goes_on, False)) + 1
    left, right = np.append(0, np.cumsum(bases))[[starts, stops]]
    is_long = usual * (right - left) >= _SHORTEST_RUN
    in_run = Mask(starts[is_long], stops[is_long]).contains(np.arange(len(quiet)))
    if counts[in_run].sum() < _LEAST_EVIDENCE or not (is_full & ~in_run).any():
        return 0.0

    spacings, stretch = _spacings(genome.places(first, second, quiet, bases), left, right)
    floor = _floor(spacings[is_long[stretch]])
    wide = np.bincount(stretch[spacings > _WIDE / floor], minlength=len(starts))
    is_young = wide >= _EVIDENCE_OF_A_TRACT
    evidence = wide * genome.recombination(starts, stops) * _turnover(density, is_full & ~in_run)
    evidence *= _outbred_share(left[is_young], right[is_young], bases.sum(), _FAR / floor)
    needed = _LEAST_EVIDENCE + _EVIDENCE_PER_HARM * floor / usual
    by_chance = np.median(np.append(wide[(wide > 0) & ~is_long], 1))
    too_long = is_long & (evidence >= needed / 3) & (wide >= _TIMES_THE_USUAL * by_chance)

    length, shortest = (right - left)[too_long].sum(), _ALL_RUNS
    if genome.morgans is None and genome.roughness is None:
        # Only length now tells a run from a cold region, which is this young with the chance floor / usual.
        shortest = _LONE_RUNS + _LONE_PER_HARM * floor / usual
    if evidence[too_long].sum() < needed or usual * length < shortest:
        return 0.0
    if spacings[spacings > _EMPTY / floor].sum() > _MOST_EMPTY * length:
        return 0.0  # errors would not spare these stretches
    return min(floor, _floor(spacings[too_long[stretch]]))


def _heterozygosity(cohort: Cohort) -> float:
    """About how many bases are heterozygous outside runs, from some individuals and the longest contigs."""
    samples, spacings = cohort.samples, [np.zeros(0)]
    diploids = np.flatnonzero(samples.ploidy == 2)
    for data in sorted(cohort.haplotypes, key=lambda data: data.start - data.end)[:_MOST_WITNESSES]:
        for own in diploids[:: len(diploids) // _MOST_WITNESSES + 1]:
            spacings.append(np.diff(data.positions[_differing(data, samples.first[own], samples.last[own])]))
    every = np.concatenate(spacings)
    return _MEDIAN_SPACING / max(float(np.median(every)), 1) if every.size else 0.0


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
