"""What the alleles near a window say of a pair, beyond the mismatches that ASMC counts.

A shared derived allele is older than the pair's ancestor, and a rare one is young. A mismatch at a common
derived allele is younger than the ancestor, yet old.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from coalhmm import simd
from coalhmm.data import bits
from coalhmm.data.arrays import Array, Bools, Words
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.jit import bare_kernel, helper
from coalhmm.joint.layout import Layout
from coalhmm.joint.tracks import MIDDLE, NARROW, WIDE, blank, blur, blurring_space, row
from coalhmm.simd import LANES, load, store

MISMATCH, RARE_MISMATCH, COMMON_MISMATCH, SHARED, RARE_SHARED, BOTH_LACK = range(6)
COUNTS, SURROUNDINGS = 6, 4
# Each is the logarithm of a count, blurred so far.
CLUES = (
    (MISMATCH, NARROW),
    (MISMATCH, MIDDLE),
    (MISMATCH, WIDE),
    (RARE_MISMATCH, MIDDLE),
    (COMMON_MISMATCH, NARROW),
    (COMMON_MISMATCH, MIDDLE),
    (SHARED, MIDDLE),
    (RARE_SHARED, NARROW),
    (RARE_SHARED, MIDDLE),
    (RARE_SHARED, WIDE),
    (BOTH_LACK, MIDDLE),
)
_PSEUDOCOUNT = 0.1  # in a narrow blur; wider ones take less


def polarity(data: Haplotypes) -> tuple[Bools, Bools]:
    """Whether each site's ancestral allele is known, and whether allele 0 is derived, or else the rarer."""
    copies, observed = data.allele_counts
    if data.ancestral or "ancestral" not in data.labels:
        known = np.full(data.num_sites, data.ancestral)
        return known, ~known & (2 * copies > observed)
    is_ref, is_alt = (
        data.labels["ancestral"] == np.strings.upper(data.labels[name]) for name in ("ref", "alt")
    )
    return is_ref | is_alt, is_alt | (~is_ref & (2 * copies > observed))


class Alleles(NamedTuple):
    """The sites of a layout's windows."""

    derived: Words
    unobserved: Words  # no rows if every call is there
    pooled: Words  # the sites that vary and lie in a window
    frequent: Words  # those of them whose derived allele is the commoner
    window: Array
    weights: Array  # (sites, COUNTS) float32: what each adds to a count
    heterozygosity: Array
    known: Bools

    @classmethod
    def of(cls, layout: Layout) -> Self:
        data = layout.joined.contig.haplotypes
        known, flipped = np.hstack([polarity(contig.haplotypes) for contig in layout.contigs])
        copies, observed = data.allele_counts
        copies = np.where(flipped, observed - copies, copies)
        pooled = (copies > 0) & (copies < observed) & (layout.site_window < layout.width)
        frequency, rarity = copies / np.maximum(observed, 1), 1 / np.maximum(copies, 1)
        weights = [np.ones(len(copies)), rarity, frequency, np.ones(len(copies)), 2 * rarity, frequency**4]
        return cls(
            data.alleles ^ bits.pack(flipped),
            np.ascontiguousarray(data.alleles[:0] if data.unobserved is None else data.unobserved),
            bits.pack(pooled),
            bits.pack(pooled & (frequency > 0.5)),
            layout.site_window.astype(np.int32),
            np.column_stack(weights).astype(np.float32),
            (data.differences * pooled).astype(np.float32),
            known,
        )


@helper
def _add(alleles: Any, counts: Any, word: int, sites: Any, first: int, stop: int, is_missing: bool) -> None:
    while sites:
        site = word * bits.WORD + bits.lowest_one(sites)
        chance = alleles.heterozygosity[site] if is_missing else np.float32(1)
        for kind in range(first, stop):
            counts[kind, alleles.window[site]] += chance * alleles.weights[site, kind]
        sites = bits.without_lowest_one(sites)


@bare_kernel
def read_alleles(
    alleles: Alleles, first: int, second: int, taps: Array, counts: Array, space: Array, clues: Array
) -> None:
    """Fill a row of `clues` for each of `CLUES`. A missing call counts as the chance of a mismatch."""
    tiles = counts.shape[1] // LANES
    for tile in range(COUNTS * tiles):
        store(counts, tile, simd.splat(0))
    for word in range(len(alleles.pooled)):
        one, other, seen = alleles.derived[first, word], alleles.derived[second, word], alleles.pooled[word]
        if len(alleles.unobserved):
            unseen = seen & (alleles.unobserved[first, word] | alleles.unobserved[second, word])
            _add(alleles, counts, word, unseen, MISMATCH, SHARED, True)
            seen &= ~unseen
        _add(alleles, counts, word, seen & (one ^ other), MISMATCH, SHARED, False)
        _add(alleles, counts, word, seen & one & other, SHARED, BOTH_LACK, False)
        _add(alleles, counts, word, seen & alleles.frequent[word] & ~(one | other), BOTH_LACK, COUNTS, False)
    for number in range(len(CLUES)):
        kind, filters = CLUES[number]
        if not number or kind != CLUES[number - 1][0]:
            for tile in range(tiles):
                store(row(space, 1), tile, load(row(counts, kind), tile))
            blur(space, taps, WIDE)
        for tile in range(tiles):
            count = load(row(space, 1 + filters), tile)
            store(row(clues, number), tile, simd.log(count + _PSEUDOCOUNT / filters))


@bare_kernel
def _blurred(space: Array, taps: Array) -> None:
    blur(space, taps, MIDDLE)


def surroundings(layout: Layout, alleles: Alleles, mean_time: float) -> Array:
    """The clues that all pairs share: how much can be seen and can recombine here, and in what sample."""
    varied = np.bincount(alleles.window, alleles.heterozygosity, layout.width + 1)[:-1]
    expected = 2 * mean_time * layout.exposure if layout.exposure.any() else varied
    clues, space = blank(SURROUNDINGS, layout.width), blurring_space(layout.width)
    for clue, track in zip(clues, (expected, 2 * mean_time * layout.morgans), strict=False):
        space[1] = track
        _blurred(space, layout.taps)
        clue[:] = np.log(np.clip(space[1 + MIDDLE], 0.05, 20))
    clues[2], clues[3] = (
        min(len(alleles.derived), 500) ** -0.5,
        alleles.known.sum() / max(len(alleles.known), 1),
    )
    return clues
