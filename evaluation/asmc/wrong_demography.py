"""Supplementary Table 2: a wrong demographic model.

European arrays, decoded on 160 intervals as if from a constant size. Changes are relative to the true
history. The paper says 10,000 diploids, but its program counts haploids, so the table is also compared with
10,000 haploids, which are 5,000 diploids. A size of 20,000 shows the other direction.
"""

import pandas as pd

from coalhmm import SizeHistory
from evaluation.framework import Claim, Size, means_table
from evaluation.papers.accuracy import ESTIMATES, WORKLOAD, accuracy, against, by_level, seeds, workload
from evaluation.papers.accuracy import inputs as inputs
from evaluation.papers.rows import POINTS, SHARE

CUT = WORKLOAD
METRICS = {"rmse_percent": "Change in RMSE (%)", "kinship_r2_percent": "Change in kinship r² (%)"}
TABLE_2 = {
    ("rmse_percent", "mean"): (29.18, 1.21),
    ("rmse_percent", "map"): (82.29, 0.99),
    ("kinship_r2_percent", "mean"): (-0.43, 0.49),
    ("kinship_r2_percent", "map"): (1.28, 1.29),
}
TOLERANCES = {"rmse_percent": POINTS, "kinship_r2_percent": 100 * SHARE}
READINGS = {10_000: "10,000 diploids, as printed", 5_000: "read as 10,000 haploids"}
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
    return [
        Claim.near(
            f"{METRICS[metric]}, {ESTIMATES[estimate]}, {reading}",
            value,
            by_level(table[table["diploids"] == diploids], "diploids", estimate, metric)[0],
            published_se=error,
            tolerance=TOLERANCES[metric],
        ).testing("history" if (diploids, estimate) == (10_000, "mean") else "")
        for diploids, reading in READINGS.items()
        for (metric, estimate), (value, error) in TABLE_2.items()
    ]
