"""A cohort's genotypes in cells of equal genetic length, without their phase.

Two individuals' *similarity* in a cell is a weighted sum, over its sites, of the product of their genotypes'
departures from the mean. It is 0 on average, and each haplotype that they share adds the cell's *scale*.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from coalhmm.data import bits
from coalhmm.data.arrays import Array, Floats, Ints, Words
from coalhmm.data.cohort import Cohort, Contig
from coalhmm.jit import kernel
from coalhmm.simd import LANES

CELL = 0.002  # Morgans
CLASSES = (0.02, 0.07, 0.2)  # the least minor allele frequency of each; rarer alleles are too often miscalls
HOMOZYGOUS, ALLELE, CALLED = range(3)
_SLOTS = 32  # sites of one class in a cell
_FEWEST_COPIES = 4
_LEAST_CALLED = 0.8  # of a site's alleles
_MOST_MISSING = 0.3  # of an individual's sites
_RARITY = 0.4  # a class weighs its sites' variance to the minus this power
_DRAWS = 1 << 16


class Cells(NamedTuple):
    """All contigs end to end, in blocks of individuals. A missing genotype is drawn at random."""

    planes: Array  # (blocks, cells, classes, 3, LANES) uint32: a bit for each site
    offsets: Array  # (blocks, cells, LANES) float32: what each individual adds to the similarity of its pairs
    weights: Array  # (cells, classes) float32
    scale: Floats
    ends: Ints  # for each cell, the end of its contig
    inbreeding: float  # the share of the expected heterozygotes that is lacking


def diploids(cohort: Cohort) -> Ints:
    """(individuals, 2) haplotypes that were mostly called, in a random order. Haploids go two by two."""
    samples, rng = cohort.samples, np.random.default_rng(0)
    missing = sum(
        bits.row_sums(own.uncalled_sites) for own in cohort.haplotypes if own.uncalled_sites is not None
    )
    ploidy = samples.ploidy * (missing <= _MOST_MISSING * cohort.num_sites)
    haploid = rng.permutation(samples.first[ploidy == 1])
    whole = np.column_stack([samples.first, samples.last])[ploidy == 2]
    return rng.permutation(np.vstack([whole, haploid[: len(haploid) // 2 * 2].reshape(-1, 2)]))


def _slots(contig: Contig) -> tuple[Ints, Ints]:
    """The sites to use, and the slot of each, counted through the cells and their classes."""
    data = contig.haplotypes
    copies, observed = data.allele_counts
    minor = np.minimum(copies, observed - copies)
    kind = np.searchsorted(CLASSES, minor / np.maximum(observed, 1), "right") - 1
    is_usable = (kind >= 0) & (minor >= _FEWEST_COPIES) & (observed >= _LEAST_CALLED * data.num_haplotypes)
    sites = np.random.default_rng(0).permutation(np.flatnonzero(is_usable))
    morgans = contig.genetic_map.at(data.positions[sites])
    word = ((morgans - morgans.min(initial=np.inf)) / CELL).astype(np.int64) * len(CLASSES) + kind[sites]
    order = np.argsort(word, kind="stable")
    sites, word = sites[order], word[order]
    rank = np.arange(len(word)) - np.searchsorted(word, word)
    return sites[rank < _SLOTS], (word * _SLOTS + rank)[rank < _SLOTS]


@kernel
def _fill(
    alleles: Words,
    unobserved: Words,
    rows: Ints,
    sites: Ints,
    slots: Ints,
    frequency: Floats,
    draws: Floats,
    cells: Cells,
) -> None:
    """Set the `planes` and add to the `offsets`, at these slots."""
    drawn = 0
    for individual in range(len(rows)):
        one, other = rows[individual, 0], rows[individual, 1]
        block, lane = individual // LANES, individual % LANES
        for index in range(len(sites)):
            site, word = sites[index], slots[index] // _SLOTS
            cell, kind, place = word // len(CLASSES), word % len(CLASSES), slots[index] % _SLOTS
            a, b, called = bits.bit(alleles[one], site), bits.bit(alleles[other], site), True
            if len(unobserved) and (bits.bit(unobserved[one], site) or bits.bit(unobserved[other], site)):
                a, b = draws[drawn] < frequency[index], draws[drawn + 1] < frequency[index]
                drawn, called = (drawn + 2) % len(draws), False
            cells.planes[block, cell, kind, HOMOZYGOUS, lane] |= np.uint32(a == b) << place
            cells.planes[block, cell, kind, ALLELE, lane] |= np.uint32(a) << place
            cells.planes[block, cell, kind, CALLED, lane] |= np.uint32(called) << place
            mean = 2 * frequency[index] - 1
            cells.offsets[block, cell, lane] += cells.weights[cell, kind] * mean * (mean / 2 - (a + b - 1))


def lay_out(contigs: Sequence[Contig], rows: Ints, genotype_error: float) -> Cells | None:
    """For the individuals with these `diploids`. None if no contig has common sites in two cells."""
    size = _SLOTS * len(CLASSES)
    chosen = [(own.haplotypes, *_slots(own)) for own in contigs]
    chosen = [(data, sites, slots) for data, sites, slots in chosen if slots.max(initial=0) >= size]
    if not chosen:
        return None
    counts = np.array([slots[-1] // size + 1 for _, _, slots in chosen])
    each_slots = [
        slots + size * start for (_, _, slots), start in zip(chosen, np.cumsum(counts) - counts, strict=True)
    ]
    copies, observed = np.hstack([np.array(data.allele_counts)[:, sites] for data, sites, _ in chosen])
    word, total, shape = np.concatenate(each_slots) // _SLOTS, chosen[0][0].num_haplotypes, (counts.sum(), -1)

    def summed(values: Floats) -> Floats:
        return np.bincount(word, values, counts.sum() * len(CLASSES)).reshape(shape)

    variance = copies * (observed - copies) / (observed * (observed - 1))
    sites_in = summed(np.ones(len(word)))
    weights = (np.maximum(summed(variance), 1e-9) / np.maximum(sites_in, 1)) ** -_RARITY * (sites_in > 0)
    # Neighbouring sites repeat one another, so a full cell counts for less than its sites.
    weights /= np.sqrt(np.maximum(sites_in.sum(axis=1, keepdims=True), 1))
    blocks = -(-len(rows) // LANES)
    cells = Cells(
        np.zeros((blocks, *weights.shape, 3, LANES), np.uint32),
        np.zeros((blocks, len(weights), LANES), np.float32),
        weights.astype(np.float32),
        np.zeros(len(weights)),
        np.repeat(np.cumsum(counts), counts),
        0.0,
    )
    draws = np.random.default_rng(0).random(_DRAWS)
    for (data, sites, _), slots in zip(chosen, each_slots, strict=True):
        unobserved = data.alleles[:0] if data.unobserved is None else data.unobserved
        frequency = np.divide(*(own[sites] for own in data.allele_counts))
        _fill(data.alleles, unobserved, rows, sites, slots, frequency, draws, cells)
    called = sum(np.bitwise_count(block[:, :, CALLED]).sum(axis=2) for block in cells.planes)
    both_called = (called / np.maximum(len(rows) * sites_in, 1)) ** 2
    cells.scale[:] = (weights * both_called * summed(np.maximum(variance - genotype_error, 0))).sum(axis=1)
    homozygous = sum(np.bitwise_count(block[:, :, HOMOZYGOUS]).sum(dtype=np.int64) for block in cells.planes)
    inbreeding = float(1 - (len(word) - homozygous / len(rows)) / (2 * variance.sum()))
    # The mean genotype includes the pair's own, which lowers its similarity by this much.
    cells.offsets[...] += (2 * (1 + inbreeding) / total * (weights * summed(variance)).sum(axis=1))[:, None]
    return cells._replace(inbreeding=inbreeding)
