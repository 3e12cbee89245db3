"""Quantile normalisation within bins of minor allele frequency."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from coalhmm.data.arrays import Floats, Ints

MAF_BINS = 10
COMMON = 0.05  # S-LDSC reports heritability for SNPs above this minor allele frequency


def maf_bins(maf: Floats) -> Ints:
    """1 to 10: the deciles of the common sites. -10 to -1: those of the rest. Equal frequencies share a bin.

    >>> maf_bins(np.array([0.01, 0.01, 0.1, 0.5])).tolist()
    [-10, -10, 1, 10]
    """
    bins = np.zeros(len(maf), np.int64)
    for members, first in ((maf > COMMON, 1), (~(maf > COMMON), -MAF_BINS)):
        if members.any():
            edges = np.quantile(maf[members], np.arange(1, MAF_BINS) / MAF_BINS)
            bins[members] = first + np.searchsorted(edges, maf[members])
    return bins


def quantile_normalise(values: Floats, bins: Ints) -> Floats:
    """The standard Normal quantile of each value's rank in its bin. Ties share a rank; NaN stays NaN.

    >>> quantile_normalise(np.array([5, np.nan, 1, 7]), np.array([1, 1, 1, 2])).round(2).tolist()
    [0.67, nan, -0.67, 0.0]
    """
    groups = pd.Series(values).groupby(bins)
    return ndtri(((groups.rank() - 0.5) / groups.transform("count")).to_numpy())
