"""Supplementary Table 4: noise in the genetic map.

European arrays on 160 intervals. Each distance between neighbouring markers is raised or lowered, at random,
by the given share. RMSE is relative to the paper's model for sequence data with the true map. The published
table has no standard errors, so only ours are counted.
"""

import pandas as pd
from matplotlib.figure import Figure

from coalhmm.bench.perturb import map_noise
from evaluation.framework import Claim, Size
from evaluation.papers.accuracy import WORKLOAD, accuracy, against, asmc_seq, seeds, workload
from evaluation.papers.accuracy import inputs as inputs
from evaluation.papers.curves import AccuracyTable

CUT = WORKLOAD
TABLE_4 = AccuracyTable(
    "noise",
    "Noise in the map (%)",
    range(0, 101, 10),
    {
        ("kinship_r2", "mean"): (0.90, 0.88, 0.89, 0.90, 0.89, 0.89, 0.88, 0.89, 0.87, 0.87, 0.88),
        ("kinship_r2", "map"): (0.85, 0.85, 0.86, 0.84, 0.85, 0.85, 0.85, 0.84, 0.84, 0.83, 0.83),
        ("rmse_percent", "mean"): (
            45.15,
            48.95,
            48.08,
            46.94,
            45.55,
            50.61,
            50.55,
            49.36,
            52.18,
            57.21,
            52.76,
        ),
        ("rmse_percent", "map"): (
            49.46,
            51.74,
            50.62,
            51.16,
            51.74,
            53.89,
            53.95,
            50.09,
            53.70,
            55.72,
            53.25,
        ),
    },
)


def measure(size: Size) -> pd.DataFrame:
    parts = []
    for seed in seeds(size):
        array, baseline = workload("array", seed, size), asmc_seq(seed, size, "recent")
        for noise in TABLE_4.levels:
            scores = accuracy(map_noise(array, noise / 100), size, times="recent")
            parts.append(against(scores, baseline).assign(noise=noise))
    return pd.concat(parts)


def compare(table: pd.DataFrame) -> list[Claim]:
    change = TABLE_4.change(table, "Change in kinship r² from the true map to 100% noise")
    return [change.testing("map"), *TABLE_4.claims(table)]


def draw(table: pd.DataFrame) -> Figure:
    return TABLE_4.draw(table)
