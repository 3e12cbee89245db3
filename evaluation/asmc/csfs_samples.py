"""Supplementary Table 10: the number of haplotypes in the emission model.

European arrays on 100 intervals of equal prior mass. RMSE is relative to the paper's model for sequence
data with all 300 haplotypes.
"""

import pandas as pd
from matplotlib.figure import Figure

from evaluation.framework import Claim, Size
from evaluation.papers.accuracy import WORKLOAD, accuracy, against, asmc_seq, seeds, workload
from evaluation.papers.accuracy import inputs as inputs
from evaluation.papers.curves import AccuracyTable

CUT = WORKLOAD
TABLE_10 = AccuracyTable(
    "samples",
    "Haplotypes in the CSFS",
    (50, 100, 150, 200, 250, 300),
    {
        ("kinship_r2", "mean"): (
            (0.818, 0.013),
            (0.888, 0.005),
            (0.879, 0.007),
            (0.874, 0.005),
            (0.885, 0.005),
            (0.887, 0.008),
        ),
        ("kinship_r2", "map"): (
            (0.750, 0.013),
            (0.829, 0.012),
            (0.824, 0.011),
            (0.814, 0.010),
            (0.834, 0.005),
            (0.830, 0.009),
        ),
        ("rmse_percent", "mean"): (
            (52.24, 2.14),
            (45.74, 0.86),
            (49.61, 1.33),
            (43.45, 0.61),
            (47.46, 1.25),
            (48.17, 0.92),
        ),
        ("rmse_percent", "map"): (
            (62.92, 2.91),
            (51.54, 2.02),
            (54.75, 0.77),
            (51.59, 0.52),
            (55.21, 0.57),
            (55.92, 1.64),
        ),
    },
)


def measure(size: Size) -> pd.DataFrame:
    parts = []
    for seed in seeds(size):
        array, baseline = workload("array", seed, size), asmc_seq(seed, size, 100)
        for samples in TABLE_10.levels:
            scores = accuracy(array, size, times=100, csfs_samples=samples)
            parts.append(against(scores, baseline).assign(samples=samples))
    return pd.concat(parts)


def compare(table: pd.DataFrame) -> list[Claim]:
    return [*TABLE_10.claims(table), TABLE_10.change(table, "Gain in kinship r² from 50 haplotypes to 300")]


def draw(table: pd.DataFrame) -> Figure:
    return TABLE_10.draw(table)
