"""What a pair's sites say once each is placed on a branch of the witnesses' tree.

A mutation lies above the ancestor of its carriers, and below their ancestor with anyone else. Where those
two times cross, the tree has changed, and the site says less about the window.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from coalhmm import simd
from coalhmm.data import bits
from coalhmm.data.arrays import Array, Ints, Words
from coalhmm.jit import bare_kernel, helper, kernel
from coalhmm.joint.alleles import Alleles
from coalhmm.joint.layout import Layout
from coalhmm.joint.tilt import CODE_OF_THE_MEAN
from coalhmm.joint.tracks import blank, row
from coalhmm.simd import LANES, load, pointer, store

FITTING, MISFITTING, FOOT, HEAD, SHARED = range(5)  # all but the last count mismatches
CLUES = 5
REACH = 8  # windows on either side of a site
_SPAN = 2 * REACH
_PSEUDOCOUNT = 0.2
_SHARPNESS = 12  # of a site's fit, in the fourth root of time


class Branches(NamedTuple):
    derived: Words  # as the tree has it, where the ancestral allele is not known
    weights: Array  # (sites, CLUES, 2 * REACH) float32: what each site adds to the windows around it

    @classmethod
    def of(cls, alleles: Alleles, layout: Layout, witnesses: Ints, codes: Array) -> Self:
        """`codes` is (witnesses, witnesses, width)."""
        sites = len(alleles.window)
        carried = bits.unpack(alleles.derived[witnesses], sites).astype(np.int8)
        if len(alleles.unobserved):
            carried[bits.unpack(alleles.unobserved[witnesses], sites)] = -1
        weights, flipped = np.zeros((sites, CLUES, 2 * REACH), np.float32), np.zeros(sites, np.bool_)
        padded = np.pad(codes, [(0, 0), (0, 0), (REACH, REACH)])
        _place(
            alleles, np.ascontiguousarray(carried.T), padded, np.pad(layout.links, REACH), weights, flipped
        )
        return cls(alleles.derived ^ bits.pack(flipped), weights)


@kernel
def _place(
    alleles: Alleles, carried: Array, codes: Array, links: Array, weights: Array, flipped: Array
) -> None:
    oldest, head = np.empty((2, 2 * REACH), np.uint8), np.empty(2 * REACH, np.uint8)
    near = np.ones(2 * REACH, np.float32)
    for site in range(len(carried)):
        if not bits.bit(alleles.pooled, site):
            continue
        first, own = alleles.window[site], carried[site]  # the padding shifts windows by REACH
        oldest[:], head[:] = 0, 255
        for one in range(len(own)):
            for other in range(one if own[one] >= 0 else 0):
                times, within = codes[one, other, first:], oldest[own[one]]
                if own[other] == own[one]:
                    for step in range(2 * REACH):
                        within[step] = max(within[step], times[step])
                elif own[other] >= 0:
                    for step in range(2 * REACH):
                        head[step] = min(head[step], times[step])
        varies = head[REACH] < 255
        flipped[site] = varies and not alleles.known[site] and oldest[0, REACH] < oldest[1, REACH]
        for step in range(1, REACH + 1):
            near[REACH - step] = near[REACH - step + 1] * links[first + REACH - step]
            if step < REACH:
                near[REACH + step] = near[REACH + step - 1] * links[first + REACH + step - 1]
        for step in range(2 * REACH):
            foot = oldest[0 if flipped[site] else 1, step] / CODE_OF_THE_MEAN
            top = max(head[step] / CODE_OF_THE_MEAN, 0.1) if varies else 0.4
            fit = near[step] / (1 + (foot / top) ** _SHARPNESS) if varies else near[step]
            found = weights[site, :, step]
            found[FITTING], found[MISFITTING] = fit, near[step] - fit
            found[FOOT], found[HEAD], found[SHARED] = fit * foot**4, fit * top**4, fit / (0.02 + top**4)


@helper
def _add(weights: Any, window: Any, counts: Any, word: int, sites: Any, first: int, stop: int) -> None:
    while sites:
        site = word * bits.WORD + bits.lowest_one(sites)
        for kind in range(first, stop):
            source = pointer(weights, (site * CLUES + kind) * _SPAN)
            target = pointer(row(counts, kind), window[site])
            simd.add_run(target, source, _SPAN)
        sites = bits.without_lowest_one(sites)


def counting_space(width: int) -> Array:
    return blank(CLUES, width + 2 * LANES)


@bare_kernel
def read_branches(
    alleles: Alleles, branches: Branches, first: int, second: int, counts: Array, clues: Array
) -> None:
    for tile in range(counts.size // LANES):
        store(counts, tile, simd.splat(0))
    for word in range(len(alleles.pooled)):
        one, other, seen = branches.derived[first, word], branches.derived[second, word], alleles.pooled[word]
        if len(alleles.unobserved):
            seen &= ~(alleles.unobserved[first, word] | alleles.unobserved[second, word])
        _add(branches.weights, alleles.window, counts, word, seen & (one ^ other), FITTING, SHARED)
        _add(branches.weights, alleles.window, counts, word, seen & one & other, SHARED, CLUES)
    for kind in range(CLUES):
        for tile in range(clues.shape[1] // LANES):
            store(
                row(clues, kind), tile, simd.log(load(pointer(row(counts, kind), REACH), tile) + _PSEUDOCOUNT)
            )
