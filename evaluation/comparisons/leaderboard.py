"""Leaderboard: accuracy, calibration, time and memory on five species.

Every method gets the same sequences and pairs, with the true rates and, if it takes one, the true
history. Each runs with its defaults in a process of its own. Time is CPU time of decoding alone;
start-up, tables and files are under "Preparation". tsinfer and tsdate infer the whole sample's
genealogy, so their time would not grow with more pairs, and they are told the ancestral alleles.
Gamma-SMC and the authors' xsmc take no map or history. With so few pairs, kinship r² is noisy.
"""

import pandas as pd
from matplotlib.figure import Figure

from coalhmm.bench import summarise
from coalhmm.plot import accuracy_against_time
from evaluation.framework import Size, means_table, scored
from simulations.species import SPECIES, sequences

METHODS = ("asmc", "xsmc", "asmc-asmc", "gamma-smc", "xsmc-authors", "tsinfer-tsdate")
METRICS = {
    "pointwise_r2": "Pointwise r²",
    "kinship_r2": "Kinship r²",
    "rmse": "RMSE",
    "err_b": "Err_B",
    "bias": "Bias",
    "coverage": "95% coverage",
    "seconds": "Decoding (s)",
    "preparation_seconds": "Preparation (s)",
    "peak_mb": "Memory (MB)",
}
CUT = "64 pairs of 32 haplotypes, 0.1 to 8 Mb, 2 replicates. `--full`: 256 of 100, 5 times as long, 10."


def measure(size: Size) -> pd.DataFrame:
    rows = []
    for species in list(SPECIES)[: size(1, len(SPECIES))]:
        for seed in size.seeds(1, 2, 10):
            dataset = sequences(species, seed, size(8, 32, 100), size(0.1, 1, 5))
            for method in METHODS:
                row = scored(dataset, method, pairs=size(8, 64, 256), metrics=list(METRICS), isolate=True)
                rows.append({"species": species, **row})
    return pd.DataFrame(rows)


def summary(table: pd.DataFrame) -> pd.DataFrame:
    return means_table(table, ["species", "method"], METRICS)


def draw(table: pd.DataFrame) -> Figure:
    long = table.rename(columns={"species": "scenario"}).melt(
        ["scenario", "replicate", "method", "status"], var_name="metric"
    )
    return accuracy_against_time(summarise(long))
