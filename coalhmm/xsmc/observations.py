"""What a focal haplotype and its panel show along one contig. A pair is a panel of one."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from coalhmm.data import bits
from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.data.cohort import Contig
from coalhmm.data.mismatches import Windows, cut, mismatch_word, pair_exposure
from coalhmm.data.windows import distances, even_edges
from coalhmm.jit import kernel

LEAST_RHO = 1e-100  # stands for zero, so that no data are impossible
_SAME_RATE = 1e-6  # differences of cumulative maps carry rounding error


class Observations(NamedTuple):
    """Rates per window, scaled by the unit of time, and the *marks*: where a haplotype is not plain.

    A panel haplotype is plain in a window if it matches the focal one, with exposure `theta`.
    The marks of window `n` are `first_mark[n]:first_mark[n + 1]`, in the order of the panel.
    """

    theta: Floats
    rho: Floats  # from each window to the next
    haplotypes: int
    first_mark: Ints
    haplotype: Array
    mismatches: Array
    exposure: Floats  # each mark's own theta; empty if none has its own


@kernel
def _steady(rates: Floats, scale: float, least: float) -> None:
    """Scale the rates, and make equal those that only rounding separates: kernels reuse work on them."""
    last = least
    for window in range(len(rates)):
        rate = max(rates[window] * scale, least)
        if abs(rate - last) > _SAME_RATE * last:
            last = rate
        rates[window] = last


@kernel
def _mark(windows: Windows, focal: int, panel: Ints, scale: float, own: Floats, out: Observations) -> None:
    """Count each window's marks if `out` has no room for any; otherwise write them, last first.

    `own` is room for a haplotype's exposures, or empty if all share `out.theta`.
    """
    theta, next_mark, site_window = out.theta, out.first_mark, windows.site_window
    haplotype, mismatches, exposure = out.haplotype, out.mismatches, out.exposure
    fill = len(haplotype) > 0
    marked = np.full(len(theta), -1, np.int32)
    for index in range(len(panel) - 1, -1, -1):
        other = panel[index]
        if len(own):
            pair_exposure(windows, focal, other, own)
            for window in range(len(own)):
                own[window] *= scale
                if own[window] < theta[window] * (1 - 2 * _SAME_RATE):
                    marked[window] = index
                    next_mark[window] += -1 if fill else 1
                    if fill:
                        haplotype[next_mark[window]], exposure[next_mark[window]] = index, own[window]
        seen = own if len(own) else theta
        for word in range(windows.alleles.shape[1]):
            differ = mismatch_word(windows, focal, other, word)
            while differ:
                window = site_window[word * bits.WORD + bits.lowest_one(differ)]
                differ = bits.without_lowest_one(differ)
                if seen[window] == 0:  # a site where the mutation map is zero says nothing about time
                    continue
                if marked[window] != index:
                    marked[window] = index
                    next_mark[window] += -1 if fill else 1
                    if fill:
                        haplotype[next_mark[window]] = index
                        if len(own):
                            exposure[next_mark[window]] = theta[window]
                if fill:
                    mismatches[next_mark[window]] += 1


def observe(
    windows: Windows, theta: Floats, rho: Floats, scale: float, focal: int, panel: Ints
) -> Observations:
    """`theta` is `scale` times the exposure of haplotypes that miss nothing."""
    own = np.zeros(0)
    if not windows.is_complete:
        theta = np.empty_like(theta)
        pair_exposure(windows, focal, panel[0] if len(panel) == 1 else focal, theta)
        _steady(theta, scale, 0.0)
        if len(panel) > 1 and windows.unobserved[panel].any() | np.diff(windows.mask_rows[panel]).any():
            own = np.empty_like(theta)

    def with_room(marks: int, first_mark: Ints) -> Observations:
        haplotype, mismatches = np.zeros(marks, np.int32), np.zeros(marks, np.int32)
        exposure = np.zeros(marks if len(own) else 0)
        found = Observations(theta, rho, len(panel), first_mark, haplotype, mismatches, exposure)
        _mark(windows, focal, panel, scale, own, found)
        return found

    ends = with_room(0, np.zeros(len(theta) + 1, np.int64)).first_mark
    return with_room(int(np.cumsum(ends, out=ends)[-1]), ends)


@dataclass(frozen=True, eq=False)
class Track:
    """A contig cut into windows, with the rates of haplotypes that miss nothing."""

    contig: Contig
    edges: Floats
    windows: Windows
    unit: float
    theta: Floats
    rho: Floats

    @classmethod
    def of(cls, contig: Contig, window: float, unit: float) -> Self:
        edges = even_edges(contig, window)
        windows = cut(contig, edges)
        theta, rho = np.diff(windows.window_edges), np.append(distances(contig, edges), 0.0)
        _steady(theta, 2 * unit, 0.0)
        _steady(rho, 2 * unit, LEAST_RHO)
        return cls(contig, edges, windows, unit, theta, rho)

    def observe(self, focal: int, panel: Ints) -> Observations:
        found = observe(self.windows, self.theta, self.rho, 2 * self.unit, focal, panel)
        return found if self.contig.haplotypes.bin_size == 1 else self._unbinned(found)

    def _unbinned(self, found: Observations) -> Observations:
        """For a pair whose sites are bins with "one or more" differences: 1 - exp(-z) ~ z exp(-z / 2)."""
        window = np.flatnonzero(np.diff(found.first_mark))
        share = found.mismatches * self.contig.haplotypes.bin_size / np.diff(self.edges)[window]
        theta = found.theta.copy()
        theta[window] *= 1 - np.minimum(share, 1) / 2
        return found._replace(theta=theta)
