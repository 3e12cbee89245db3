"""How often a haplotype that two individuals share is still unbroken so many cM further on.

A shared haplotype raises their similarity (see `cells`) wherever it reaches. So the mean product of the
similarities at two places is the chance that one spans both, times the two scales. That needs neither phase
nor the ends of any segment. At long distances most products are only noise, and those are left out that have
opposite homozygotes between them, which a shared haplotype rules out.
"""

from dataclasses import dataclass

import numpy as np

from coalhmm.data import bits
from coalhmm.data.arrays import Array, Bools, Floats, Ints
from coalhmm.jit import bare_kernel, helper
from coalhmm.simd import LANES, aligned, if_less, load, pointer, splat, store
from coalhmm.sizes.cells import ALLELE, CALLED, CELL, CLASSES, HOMOZYGOUS, Cells

# Each *band* holds the distances, in cells, from one of these up to the next.
EDGES = np.array([2, 3, 4, 5, 6, 8, 10, 13, 17, 22, 28, 36, 48, 64, 90, 130])
BANDS = len(EDGES) - 1
ALL, UNBROKEN, CLEAR = range(3)  # the products; those without a break between; the number of those
MARGIN = 2  # cells after the first place, and before the second, in which a break does not count
_REGIONS, _SHORTEST_REGION = 60, 10
_RELATIVES_FROM = 28  # cells; close relatives are told by the bands from here on
_RELATED, _RELATED_MORGANS = 0.08, 0.3  # third-degree relatives share 0.14; short genomes need more
_TELLING_MORGANS = 1.5  # on less, strangers may share as much by chance
# A small population has close relatives by chance. They are left out if few of them outweigh the rest.
_MOST_RELATED, _USUAL_SHARE = 0.05, 0.5  # of the pairs; of the far sharing, without them


@helper
def _compare(cells: Cells, one: int, block: int, cell: int, counts: Array) -> None:
    """Count for each class the sites where both are homozygous, the opposite ones, and those called."""
    own, others = cells.planes[one // LANES, cell], cells.planes[block, cell]
    for kind in range(len(CLASSES)):
        homozygous, allele = own[kind, HOMOZYGOUS, one % LANES], own[kind, ALLELE, one % LANES]
        called = own[kind, CALLED, one % LANES]
        source, target = pointer(others, 3 * kind * LANES), pointer(counts, 3 * kind * LANES)
        for lane in range(counts.shape[-1]):  # not a constant, or it is unrolled instead of vectorised
            both = np.uint32(homozygous & source[HOMOZYGOUS * LANES + lane])
            opposite = np.uint32(both & (allele ^ source[ALLELE * LANES + lane]))
            seen = np.uint32(opposite & called & source[CALLED * LANES + lane])
            target[lane] = bits.count_ones(both)
            target[LANES + lane] = bits.count_ones(opposite)
            target[2 * LANES + lane] = bits.count_ones(seen)


@bare_kernel
def products(
    cells: Cells, one: int, block: int, region: Ints, counts: Array, room: Array, out: Array
) -> None:
    """Sum the products of individual `one` with each of a block into `out`: (regions, bands, 3, LANES).

    A *break* is two opposite homozygotes within two neighbouring cells; one alone may be a miscall.

    Args:
        counts: (classes, 3, LANES) float32 to work in.
        room: (2, cells + MARGIN + 1, LANES) float32 zeros, for the sum of the similarities from each cell on,
            and the cells from there to the next break.
    """
    later, clear, offsets = room[0], room[1], cells.offsets[block]
    out[:] = 0
    following = splat(0.0)
    for cell in range(len(region) - 1, -1, -1):
        _compare(cells, one, block, cell, counts)
        own, opposite = load(offsets, cell) + cells.offsets[one // LANES, cell, one % LANES], splat(0.0)
        for kind in range(len(CLASSES)):
            own += (load(counts, 3 * kind) - 2.0 * load(counts, 3 * kind + 1)) * cells.weights[cell, kind]
            opposite += load(counts, 3 * kind + 2)
        store(later, cell, load(later, cell + 1) + own)
        store(clear, cell, if_less(opposite + following, 2.0, load(clear, cell + 1) + 1.0, 0.0))
        following, end, run = opposite, cells.ends[cell], load(clear, cell + MARGIN + 1)
        near = load(later, min(cell + EDGES[0], end))
        for band in range(BANDS):
            far, sums = load(later, min(cell + EDGES[band + 1], end)), 3 * (region[cell] * BANDS + band)
            product, is_clear = own * (near - far), if_less(run, EDGES[band] - 2 * MARGIN - 2, 0.0, 1.0)
            store(out, sums + ALL, load(out, sums + ALL) + product)
            store(out, sums + UNBROKEN, load(out, sums + UNBROKEN) + product * is_clear)
            store(out, sums + CLEAR, load(out, sums + CLEAR) + is_clear)
            near = far


@dataclass(frozen=True, eq=False)
class Sharing:
    """Estimates of the chance that one unbroken haplotype spans the distances of each band.

    There are two of each, from all products and then from those without a break between.

    Attributes:
        regions: (regions, 2 * bands): what each stretch of genome adds to the estimates.
        expected: (regions, 2 * bands): its share of the genome.
        covariance: Of the estimates, if pairs were independent.
        clear: (bands,): the share of the products that have no break between.
        distances: (bands, cells): the weight of each distance in a band.
        related: The pairs of close relatives that were left out.
        of_relatives: What pairs that look so related add to the estimates, or would add.
    """

    regions: Floats
    expected: Floats
    covariance: Floats
    clear: Floats
    distances: Floats
    pairs: int
    morgans: float
    related: int
    of_relatives: Floats

    @property
    def chances(self) -> Floats:
        return self.regions.sum(axis=0)


class _Totals:
    def __init__(self, regions: int) -> None:
        self.pairs, self.sums, self.squares = 0, np.zeros((regions, BANDS, 3)), np.zeros((2 * BANDS,) * 2)

    def add(self, out: Array, by_pair: Array, lanes: Bools) -> None:
        if lanes.any():
            self.pairs += int(lanes.sum())
            self.sums += out @ lanes.astype(np.float32)
            self.squares += by_pair[:, lanes] @ by_pair[:, lanes].T


def _scale_products(cells: Cells, region: Ints) -> Floats:
    """(regions, distances): what a haplotype that spanned everything would add."""
    at, scale = np.arange(len(region)), np.append(cells.scale, 0)
    partners = (scale[np.where(at + lag < cells.ends, at + lag, -1)] for lag in range(EDGES[-1]))
    return np.column_stack([np.bincount(region, cells.scale * own) for own in partners])


def measure(cells: Cells, individuals: int) -> Sharing:
    """Compare all pairs of the first `individuals`."""
    count = len(cells.ends)
    region = np.arange(count) * np.clip(count // _SHORTEST_REGION, 1, _REGIONS) // count
    in_band = np.searchsorted(EDGES, np.arange(EDGES[-1]), "right") - 1 == np.arange(BANDS)[:, None]
    by_distance = _scale_products(cells, region)
    whole = by_distance @ in_band.T
    is_far = EDGES[:-1] >= _RELATIVES_FROM
    most = (_RELATED + _RELATED_MORGANS / (count * CELL)) * whole[:, is_far].sum()
    counts = aligned(3 * len(CLASSES)).reshape(-1, 3, LANES)
    room = aligned(2 * (count + MARGIN + 1)).reshape(2, -1, LANES)
    out, room[:] = aligned(len(whole) * BANDS * 3).reshape(-1, BANDS, 3, LANES), 0
    others, everyone = _Totals(len(whole)), _Totals(len(whole))
    for block in range(len(cells.planes)):
        partner = block * LANES + np.arange(LANES)
        for one in range(min(partner[-1], individuals - 1)):
            products(cells, one, block, region, counts, room, out)
            by_pair = out.sum(axis=0, dtype=np.float64)
            is_pair = (one < partner) & (partner < individuals)
            is_related = by_pair[is_far, UNBROKEN].sum(axis=0) > most
            by_pair = np.vstack([by_pair[:, ALL], by_pair[:, UNBROKEN]])
            everyone.add(out, by_pair, is_pair)
            others.add(out, by_pair, is_pair & ~is_related)
    far, with_relatives = (own.sums[:, is_far, UNBROKEN].sum() for own in (others, everyone))
    stand_out = others.pairs >= (1 - _MOST_RELATED) * everyone.pairs and far < _USUAL_SHARE * with_relatives
    kept = others if stand_out and count * CELL >= _TELLING_MORGANS else everyone

    # Four pairings can share, and an inbred individual may have the haplotype twice.
    whole = np.tile(whole, 2)
    total = np.maximum(whole.sum(axis=0), 1e-300)
    unit = 4 * (1 + max(cells.inbreeding, 0)) ** 2 * np.where(whole.any(axis=0), total, np.inf)

    def estimates(totals: _Totals) -> Floats:
        return np.hstack([totals.sums[..., ALL], totals.sums[..., UNBROKEN]]) / (max(totals.pairs, 1) * unit)

    chances, mean_squares = estimates(kept).sum(axis=0), kept.squares / kept.pairs / unit / unit[:, None]
    return Sharing(
        regions=estimates(kept),
        expected=whole / total,
        covariance=(mean_squares - np.outer(chances, chances)) / kept.pairs,
        clear=kept.sums[..., CLEAR].sum(axis=0) / (kept.pairs * count),
        distances=in_band * by_distance.sum(axis=0) / total[:BANDS, None],
        pairs=kept.pairs,
        morgans=count * CELL,
        related=everyone.pairs - kept.pairs,
        of_relatives=(estimates(everyone) - estimates(others) * others.pairs / everyone.pairs).sum(axis=0),
    )
