"""Supplementary Table 2: a wrong demographic model.

European arrays, decoded on 160 intervals as if from a constant 10,000 diploids. Changes are relative to
the true history. Half and twice that size are added, to show how much the size matters.
"""

import pandas as pd

from coalhmm import SizeHistory
from evaluation.framework import Claim, Size, means_table
from evaluation.papers.accuracy import ESTIMATES, WORKLOAD, accuracy, against, by_level, seeds, workload
from evaluation.papers.accuracy import inputs as inputs

CUT = WORKLOAD
METRICS = {"rmse_percent": "Change in RMSE (%)", "kinship_r2_percent": "Change in kinship r² (%)"}
TABLE_2 = {
    ("rmse_percent", "mean"): (29.18, 1.21),
    ("rmse_percent", "map"): (82.29, 0.99),
    ("kinship_r2_percent", "mean"): (-0.43, 0.49),
    ("kinship_r2_percent", "map"): (1.28, 1.29),
}
SIZES = (10_000, 5_000, 20_000)


def measure(size: Size) -> pd.DataFrame:
    parts = []
    for seed in seeds(size):
        array = workload("array", seed, size)
        right = accuracy(array, size, times="recent")
        for diploids in SIZES:
            wrong = accuracy(array.with_history(SizeHistory.constant(diploids)), size, times="recent")
            parts.append(against(wrong, right).assign(diploids=diploids))
    return pd.concat(parts)


def summary(table: pd.DataFrame) -> pd.DataFrame:
    return means_table(table, ["diploids", "estimate"], METRICS | {"bias": "Bias"})


def compare(table: pd.DataFrame) -> list[Claim]:
    own = table[table["diploids"] == SIZES[0]]
    reason = "Not established. The gap is there with or without the paper's history and map."
    return [
        Claim.near(
            f"{METRICS[metric]}, {ESTIMATES[estimate]}",
            value,
            by_level(own, "diploids", estimate, metric)[0],
            published_se=error,
            reason=reason,
        )
        for (metric, estimate), (value, error) in TABLE_2.items()
    ]
