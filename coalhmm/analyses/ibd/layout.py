"""The steps of the hidden Markov model along some contigs, cut wherever markers are absent."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coalhmm.asmc import steps
from coalhmm.asmc.observe import Observer
from coalhmm.data import mismatches
from coalhmm.data.arrays import Floats, Ints
from coalhmm.data.cohort import Contig
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.joined import Joined, join
from coalhmm.data.windows import event_clock

GAP_SPACINGS = 15  # a gap is this many times the usual distance between markers, and also...
GAP_MORGANS, GAP_BASES = 0.005, 1e6  # ...one of these
_WINDOW_MISMATCHES, _WINDOW_RECOMBINATIONS = 2.0, 2.0  # expected of an unrelated pair


@dataclass(frozen=True)
class Layout:
    """Steps lie in *runs*, which end at gaps and contigs' ends. No segment leaves its run.

    Attributes:
        data: The contigs, end to end.
        run: Each step's run; -1 inside a gap.
        contig: Each step's contig.
        bases: (2, steps), each step's first and last position on its own contig.
        morgans: (2, steps), their places on the joined map.
        distances: Morgans from each step to the next; infinite between runs.
    """

    data: Haplotypes
    site_morgans: Floats
    observer: Observer
    run: Ints
    contig: Ints
    bases: Floats
    morgans: Floats
    distances: Floats
    exposures: Floats

    @cached_property
    def mean_distance(self) -> float:
        return float(self.distances[np.isfinite(self.distances)].sum()) / max(1, len(self.run))

    @cached_property
    def reach(self) -> Floats:
        """(2, steps + 1): the cM and the bases before each step. A step reaches halfway to the next."""
        low, high = (np.array([100 * self.morgans[side], self.bases[side]]) for side in (0, 1))
        halves = np.pad((low[:, 1:] - high[:, :-1]) * (np.diff(self.run) == 0) / 2, ((0, 0), (1, 1)))
        widths = (high - low + halves[:, 1:] + halves[:, :-1]) * (self.run >= 0)
        return np.pad(widths.cumsum(axis=1), ((0, 0), (1, 0)))

    @cached_property
    def heterozygous(self) -> float:
        return max(1.0, heterozygous_sites(self.data))


def heterozygous_sites(data: Haplotypes) -> float:
    """The number of sites at which two haplotypes are expected to differ."""
    copies, observed = data.allele_counts
    return float(np.sum(2 * copies * (observed - copies) / np.maximum(observed, 1) ** 2))


def _gaps(joined: Joined, left: Floats, right: Floats, max_gap: float | None) -> tuple[Floats, Floats]:
    """Those of the unseen stretches from `left` to `right` that are too long to bridge."""
    width, genetic_map = right - left, joined.contig.genetic_map
    if max_gap is not None:
        return left[width > max_gap], right[width > max_gap]
    wide = (width >= GAP_BASES) | (genetic_map.at(right) - genetic_map.at(left) >= GAP_MORGANS)
    sites = joined.contig.haplotypes.positions
    spacings = np.diff(sites)[np.diff(joined.owner(sites)) == 0]
    if spacings.size:  # a hotspot or a sparse array is no gap; an exponential's median is log 2 of its mean
        wide &= width >= min(GAP_SPACINGS * np.median(spacings) / np.log(2), 10 * GAP_BASES)
    return left[wide], right[wide]


def _per_event(mean_time: float) -> tuple[float, float]:
    return 2 * mean_time / _WINDOW_MISMATCHES, 2 * mean_time / _WINDOW_RECOMBINATIONS


def count_steps(contig: Contig, data: str, mean_time: float) -> float:
    """About how many steps `lay_out` will make."""
    if data != "sequence":
        return contig.haplotypes.num_sites
    return float(np.ptp(event_clock(contig, *_per_event(mean_time)).cumulative))


def lay_out(contigs: Sequence[Contig], *, data: str, mean_time: float, max_gap: float | None) -> Layout:
    """A step for each site of an array, or for each window of sequence."""
    sequence = data == "sequence"
    joined = join(contigs, [np.zeros(0)] * len(contigs), with_mutation=sequence)
    own, genetic_map = joined.contig.haplotypes, joined.contig.genetic_map
    unobserved = own.alleles[:0] if own.unobserved is None else own.unobserved
    if sequence:
        left, right = _gaps(joined, own.called.ends[:-1], own.called.starts[1:], max_gap)
        starts = steps.scaled_starts(joined, *_per_event(mean_time))
        found = steps.window_steps(joined, np.unique(np.concatenate([np.floor(starts), left, right])))
        low, high, cut = found.edges[:-1], found.edges[1:] - 1, mismatches.cut(joined.contig, found.edges)
        exposures = np.maximum(np.diff(cut.window_edges), 0)
        observer = Observer(own.alleles, unobserved, found.first_site, None, None if cut.is_complete else cut)
        distances, seen = found.morgans, np.flatnonzero(exposures > 0)
        unseen = np.searchsorted(left, low, "right") > np.searchsorted(right, low, "right")
    else:
        low = high = own.positions.astype(np.float64)
        left, right = _gaps(joined, low[:-1], low[1:], max_gap)
        sites = seen = np.arange(own.num_sites)
        observer = Observer(own.alleles, unobserved, np.arange(own.num_sites + 1), sites, None)
        exposures, distances = np.zeros(len(low)), np.diff(genetic_map.at(low))
        unseen = np.zeros(len(low), bool)

    contig = joined.owner(low)
    high = np.maximum(low, np.minimum(high, joined.ends[contig] - 1))
    run = contig + np.searchsorted(right, low, "right")
    # Uncalled bases at either end of a run belong to the gap.
    steps_of = np.arange(len(run))
    first_seen, last_seen = np.searchsorted(run[seen], run), np.searchsorted(run[seen], run, "right") - 1
    unseen |= (steps_of < np.append(seen, len(run))[first_seen]) | (steps_of > np.append(seen, -1)[last_seen])
    run[unseen] = -1
    shifts = joined.starts - [each.haplotypes.start for each in contigs]
    return Layout(
        data=own,
        site_morgans=genetic_map.at(own.positions),
        observer=observer,
        run=run,
        contig=contig,
        bases=np.array([low, high]) - shifts[contig],
        morgans=genetic_map.at([low, high]),
        distances=np.where(np.diff(run) != 0, np.inf, distances),
        exposures=exposures,
    )
