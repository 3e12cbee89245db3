"""An input in windows along the genome, with what was left out of each."""

from dataclasses import dataclass

import numpy as np

from coalhmm.data import bits
from coalhmm.data.arrays import Array, Floats
from coalhmm.data.cohort import Cohort
from coalhmm.data.mask import Mask
from coalhmm.data.windows import BASES, window_of, window_starts
from coalhmm.prepare.callset import REASONS, CallSet
from coalhmm.prepare.stretches import Lineup

_WINDOWS, _SAMPLES = 400, 40


@dataclass(frozen=True)
class Tracks:
    """A value for each window, of the input as it came. NaN where nothing was called.

    Attributes:
        density: SNPs for each called kb.
        depth: The mean depth at the SNPs; None if the input has none.
        uncalled: The share of the window that is not used, for each reason.
        heterozygosity: For each called kb, of up to 40 diploids.
    """

    contig: Array
    start: Floats
    end: Floats
    density: Floats
    depth: Floats | None
    uncalled: dict[str, Floats]
    heterozygosity: dict[str, Floats]


def tracks_of(given: Cohort, calls: CallSet) -> Tracks:
    genome = Lineup.of(given.haplotypes)
    data, width = genome.data, max((genome.ends - genome.starts).sum() / _WINDOWS, 1)
    starts = window_starts(BASES, genome.starts, genome.ends, width)
    owner, edges = genome.owner(starts), np.append(starts, genome.ends[-1])
    ends = np.minimum(edges[1:], genome.ends[owner])

    def bases(mask: Mask) -> Floats:
        return np.diff(BASES.within(mask, edges))

    def total(at: Array, weights: Array | None = None) -> Floats:
        return np.bincount(window_of(edges, at), weights, len(starts)).astype(np.float64)

    def ratio(values: Floats, of: Floats) -> Floats:
        return values / np.where(of > 0, of, np.nan)

    uncalled = {"not called, or masked": 1 - bases(data.called) / (ends - starts)}
    for reason, masks in calls.left_out.items():
        lined_up = np.hstack(
            [np.array([own.starts, own.ends]) + genome.shifts[n] for n, own in masks.items()]
        )
        uncalled[REASONS[reason]] = bases(Mask.of(*lined_up)) / (ends - starts)
    diploids, depth = np.flatnonzero(data.samples.ploidy == 2), data.evidence.depth
    heterozygosity = {
        data.samples.names[own]: ratio(
            1e3 * total(data.positions[bits.ones(data.heterozygous[own])]),
            bases(data.called_for(data.samples.first[own])),
        )
        for own in diploids[:: 1 + (len(diploids) - 1) // _SAMPLES or 1]
    }
    return Tracks(
        contig=np.array([own.contig for own in given.haplotypes], object)[owner],
        start=starts - genome.shifts[owner],
        end=ends - genome.shifts[owner],
        density=ratio(1e3 * total(data.positions), bases(data.called)),
        depth=depth and ratio(total(*depth), total(depth.at)),
        uncalled=uncalled,
        heterozygosity=heterozygosity,
    )
