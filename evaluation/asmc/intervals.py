"""Supplementary Table 5: the number of time intervals.

European arrays, on intervals of equal prior mass. The caption says that RMSE is relative to sequence data,
but its +0.04% for the posterior mean at 100 intervals cannot be: Supplementary Table 10 gives +48% for the
same setting. So RMSE is given both ways: relative to sequence data at 100 intervals (plotted), and relative
to the array's own posterior mean at 100 intervals. The published table has no standard errors.

Our MAP is the mode of the density, which does not depend on the grid. The published one worsens as
intervals are added, as the interval of most mass does.
"""

import pandas as pd
from matplotlib.figure import Figure

from evaluation.framework import Claim, Size
from evaluation.papers.accuracy import (
    ESTIMATES,
    WORKLOAD,
    accuracy,
    against,
    asmc_seq,
    by_level,
    seeds,
    workload,
)
from evaluation.papers.accuracy import inputs as inputs
from evaluation.papers.curves import REASONS, AccuracyTable
from evaluation.papers.rows import POINTS, row_claim

CUT = WORKLOAD
TABLE_5 = AccuracyTable(
    "intervals",
    "Time intervals",
    (25, 50, 100, 200, 400),
    {
        ("kinship_r2", "mean"): (0.89, 0.90, 0.90, 0.89, 0.88),
        ("kinship_r2", "map"): (0.85, 0.85, 0.85, 0.83, 0.81),
        ("rmse_percent", "mean"): (0.40, -1.42, 0.04, 0.79, 1.63),
        ("rmse_percent", "map"): (11.47, 19.80, 33.63, 46.86, 58.29),
    },
)


def measure(size: Size) -> pd.DataFrame:
    parts = []
    for seed in seeds(size):
        array, baseline = workload("array", seed, size), asmc_seq(seed, size, 100)
        scores = {count: accuracy(array, size, times=count) for count in TABLE_5.levels}
        of_mean = scores[100].set_index("estimate")["rmse"][ESTIMATES["mean"]]
        for count, own in scores.items():
            above = 100 * (own["rmse"] / of_mean - 1)
            parts.append(against(own, baseline).assign(intervals=count, rmse_percent_of_array=above))
    return pd.concat(parts)


def compare(table: pd.DataFrame) -> list[Claim]:
    baseline = "The published baseline cannot be sequence data; see the last two rows."
    return [
        *TABLE_5.claims(table, REASONS | {"rmse_percent": baseline}),
        *(
            row_claim(
                f"RMSE above that of the array's posterior mean (%), {label}",
                TABLE_5.cells["rmse_percent", estimate],
                by_level(table, "intervals", estimate, "rmse_percent_of_array"),
                tolerance=POINTS,
            )
            for estimate, label in ESTIMATES.items()
        ),
    ]


def draw(table: pd.DataFrame) -> Figure:
    return TABLE_5.draw(table, log=True)
