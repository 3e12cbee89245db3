"""The windows in which pairs are pooled, and the stretches of a genome that are decoded together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from coalhmm.asmc import steps
from coalhmm.asmc.model import default_window_starts
from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.data.cohort import Contig
from coalhmm.data.joined import Joined, join
from coalhmm.data.windows import window_of, window_starts
from coalhmm.simd import LANES

WINDOWS_IN_A_PIECE = 4000
STRIDES = 1, 1, 2, 4, 8  # of the filters that blur a track, one after another
_MARGIN = 40  # windows: as far as two rounds of blurring reach
_FLANK_MORGANS, _MOST_FLANK = 0.03, 2000  # decoded beside a piece, so that long tracts stay whole; windows
_EMPTY_MORGANS = 2e-4  # between the windows of an array where it has no site
_TAP, _TAP_DECAY = 0.33, 0.3  # a neighbour's weight, and its fall with each usual genetic distance


def window_edges(contig: Contig, at: Array, data: str, time: float) -> Floats:
    """ASMC's own steps: one around each site of an array, or even in the events of a pair of this `time`."""
    joined = join([contig], [at[[0, -1]]], with_mutation=data == "sequence")
    if data == "sequence":
        return np.append(default_window_starts(joined, time), joined.ends)
    even = window_starts(contig.genetic_map, joined.starts, joined.ends, _EMPTY_MORGANS, steps.MOST_STEPS)
    sites = replace(joined, positions=np.zeros(0))
    return np.unique(steps.site_steps(sites, steps.empty_starts(sites, np.unique(even))).edges)


def pieces(edges: Floats, at: Array) -> list[tuple[Array, int]]:
    """The positions in each run of windows that is decoded at once, and the number of those windows."""
    window = window_of(edges, at)
    cuts = np.flatnonzero(np.diff(window // WINDOWS_IN_A_PIECE)) + 1
    spans = (min(int(np.ptp(own)) + 2 * _MARGIN, len(edges) - 1) for own in np.split(window, cuts))
    return list(zip(np.split(at, cuts), spans, strict=True))


def _around(contig: Contig, at: Array, edges: Floats) -> tuple[Contig, Floats]:
    """The stretch to decode for these positions, and the edges of the windows to pool."""
    first, last = window_of(edges, at[[0, -1]])
    first, stop = max(first - _MARGIN, 0), min(last + 1 + _MARGIN, len(edges) - 1)
    morgans = contig.genetic_map.at(edges)
    low, high = np.searchsorted(morgans, [morgans[first] - _FLANK_MORGANS, morgans[stop] + _FLANK_MORGANS])
    low, high = max(low, first - _MOST_FLANK), min(high, stop + _MOST_FLANK, len(edges) - 1)
    if (low, high) != (0, len(edges) - 1):
        contig = replace(contig, haplotypes=contig.haplotypes.between(edges[low], edges[high]))
    return contig, edges[first : stop + 1]


@dataclass(frozen=True)
class Layout:
    """Windows of several contigs, end to end. A *track* has a value for each, and is `width` long.

    Attributes:
        anchors: For each of `contigs`, a position in each of its windows.
        site_window: Of each site of `joined`; `width` for one that lies in a flank.
        position_place: Of each position to report, in windows: fractional between two anchors.
        morgans, exposure: The genetic length of each window, and its mutation rate over the called bases.
        taps: (filters, 2, width): the weights of the windows a stride before and after.
    """

    contigs: Sequence[Contig]
    joined: Joined
    anchors: Sequence[Floats]
    width: int
    site_window: Ints
    position_place: Floats
    morgans: Floats
    exposure: Floats
    taps: Array

    @classmethod
    def of(cls, contigs: Sequence[Contig], positions: Sequence[Array], data: str, time: float) -> Self:
        contigs, each = zip(
            *(
                _around(own, at, window_edges(own, at, data, time))
                for own, at in zip(contigs, positions, strict=True)
            ),
            strict=True,
        )
        firsts = np.cumsum([0, *(len(edges) - 1 for edges in each)])
        width = (-(-int(firsts[-1]) // LANES) | 1) * LANES  # odd, so that rows do not collide in the cache
        anchors, site_window, places, centres = [], [], [], []
        morgans, exposure = np.zeros((2, width))
        for contig, edges, at, first in zip(contigs, each, positions, firsts, strict=False):
            sites, own = contig.haplotypes.positions, slice(first, first + len(edges) - 1)
            inside = (sites >= edges[0]) & (sites < edges[-1])
            site_window.append(np.where(inside, first + window_of(edges, sites), width))
            anchors.append((edges[1:] + edges[:-1]) / 2)
            if data == "array":
                anchors[-1][site_window[-1][inside] - first] = sites[inside]
            else:
                exposure[own] = np.diff(contig.mutation_map.within(contig.haplotypes.called, edges))
            places.append(np.interp(at, anchors[-1], np.arange(own.start, own.stop)))
            morgans[own] = np.diff(contig.genetic_map.at(edges))
            centres.append(contig.genetic_map.at(anchors[-1]))
        return cls(
            contigs,
            join(contigs, anchors, with_mutation=False),
            anchors,
            width,
            np.concatenate(site_window),
            np.concatenate(places),
            morgans.clip(0),
            exposure.clip(0),
            _taps(centres, float(morgans.sum() / firsts[-1]), width),
        )

    @property
    def links(self) -> Array:
        """How much of a site's evidence passes from each window to the next."""
        return self.taps[0, 1] / np.float32(_TAP)

    @property
    def windows(self) -> int:
        return sum(map(len, self.anchors))


def _taps(centres: Sequence[Floats], usual_morgans: float, width: int) -> Array:
    """Nothing is blurred across the end of a contig, and little across a hotspot."""
    at, owner = np.concatenate(centres), np.repeat(np.arange(len(centres)), [len(own) for own in centres])
    taps = np.zeros((len(STRIDES), 2, width), np.float32)
    for own, stride in zip(taps, STRIDES, strict=True):
        apart = abs(at[stride:] - at[:-stride]) / max(stride * usual_morgans, 1e-30)
        weights = _TAP * np.exp(-_TAP_DECAY * apart) * (owner[stride:] == owner[:-stride])
        own[0, stride : stride + len(weights)], own[1, : len(weights)] = weights, weights
    return taps
