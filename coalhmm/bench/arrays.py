"""Choosing the sites of a genotyping array."""

import numpy as np
from numpy.typing import ArrayLike

from coalhmm.data.arrays import Floats, Ints
from coalhmm.data.haplotypes import Haplotypes

# The minor allele frequencies of the example array that comes with ASMC.
MAF_EDGES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4)
MAF_SHARES = (0.104, 0.113, 0.264, 0.147, 0.137, 0.087, 0.077, 0.071)


def ascertain(
    haplotypes: Haplotypes,
    count: int,
    rng: np.random.Generator,
    *,
    shares: ArrayLike = MAF_SHARES,
    weights: Floats | None = None,
) -> Ints:
    """Indices of `count` sites (all, if there are fewer) with `shares` in the bins of `MAF_EDGES`.

    A bin with too few sites passes its shortfall on to the others. Inside a bin, sites are drawn in
    proportion to `weights`.
    """
    copies, observed = haplotypes.allele_counts
    bins = np.searchsorted(MAF_EDGES, np.minimum(copies, observed - copies) / observed, "right")
    draw = rng.exponential(size=len(bins)) / (1.0 if weights is None else weights)
    order = np.lexsort((draw, bins))
    place_in_bin = np.arange(len(bins)) - np.searchsorted(bins[order], bins[order])
    turn = (place_in_bin + 0.5) / np.maximum(np.asarray(shares)[bins[order]], 1e-12)
    return np.sort(order[np.argsort(turn, kind="stable")[:count]])
