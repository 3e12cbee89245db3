"""Figure 1B, Supplementary Figure 1 and Table 11: accuracy against marker density.

Europeans, 300 haplotypes over 30 Mb, on the paper's 160 intervals. Its r² is kinship r²: each pair's times
are averaged over the array's own sites, then correlated across pairs. The other measures use the same 6,750
positions at every density. Pointwise r², over every pair and position, is far lower. Dashed lines are the
paper's model for sequence data, and the vertical line is the UK Biobank array.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from coalhmm.bench import r2
from evaluation.framework import Claim, Size, means_table, panels
from evaluation.papers.accuracy import (
    ESTIMATES,
    WORKLOAD,
    accuracy,
    against,
    asmc_seq,
    decode,
    scores_of,
    seeds,
    some_pairs,
    standard_sites,
    workload,
)
from evaluation.papers.accuracy import inputs as inputs
from evaluation.papers.curves import LABELS, PALETTE, log_ticks, published_points
from evaluation.papers.looks import BARS, LINES, legend
from evaluation.papers.rows import SHARE

CUT = WORKLOAD
TABLE_11 = {
    21.7: (0.619, 0.017),
    44.4: (0.739, 0.007),
    89.6: (0.817, 0.006),
    180.1: (0.868, 0.008),
    361.0: (0.892, 0.008),
    722.9: (0.913, 0.007),
    1288.2: (0.925, 0.004),
    1637.7: (0.935, 0.005),
    1812.6: (0.938, 0.005),
}
METRICS = {
    "own_kinship_r2": "Kinship r², array's own sites",
    "kinship_r2": "Kinship r², common positions",
    "pointwise_r2": "Pointwise r²",
    "rmse_percent": LABELS["rmse_percent"],
}
BIOBANK = 225  # array sites per Mb
SEQUENCE, DEFAULTS = "sequence, the paper's model", "sequence, our defaults"


def array_scores(seed: int, size: Size) -> Iterator[pd.DataFrame]:
    densest = workload("array", seed, size, density=max(TABLE_11))  # it holds the sites of all the others
    truth = densest.true_tmrca(*some_pairs(densest, size))
    for density in sorted([*TABLE_11, BIOBANK]):
        array = workload("array", seed, size, density=density)
        at = np.union1d(array.positions, standard_sites(seed, size))
        result = decode(array, size, at, times="recent")
        true_means = truth.mean(axis=1, where=np.isin(densest.positions, array.positions), dtype=float)
        typed = np.isin(at, array.positions)
        own = [
            r2(result[name].values.mean(axis=1, where=typed, dtype=float), true_means) for name in ESTIMATES
        ]
        yield scores_of(result, seed, size).assign(data="array", density=density, own_kinship_r2=own)


def measure(size: Size) -> pd.DataFrame:
    parts = []
    for seed in seeds(size):
        baseline = asmc_seq(seed, size, "recent").assign(data=SEQUENCE)
        ours = accuracy(workload("sequence", seed, size), size).assign(data=DEFAULTS)
        parts += [against(scores, baseline) for scores in (*array_scores(seed, size), baseline, ours)]
    return pd.concat(parts)


def summary(table: pd.DataFrame) -> pd.DataFrame:
    own = table[table["estimate"] == "Posterior mean"]
    own = own.assign(data=own["density"].map("array, {:,g} per Mb".format, "ignore").fillna(own["data"]))
    return means_table(own, ["data"], METRICS | {"site_r2": "Per-site r²", "rmse": "RMSE", "bias": "Bias"})


def compare(table: pd.DataFrame) -> list[Claim]:
    means = table[table["estimate"] == ESTIMATES["mean"]]

    def claim(where: str, value: float, error: float, values: pd.Series) -> Claim:
        return Claim.near(f"Kinship r², {where}", value, values, published_se=error, tolerance=SHARE)

    def at(density: float) -> pd.Series:
        return means.loc[means["density"] == density, "own_kinship_r2"]

    sequence = means.loc[means["data"] == SEQUENCE, "kinship_r2"]
    return [
        claim("at the UK Biobank's density", 0.87, 0, at(BIOBANK)).testing("array"),
        claim("sequence, as the text rounds it", 0.95, 0, sequence).testing("sequence"),
        claim("sequence, as in Table 11", 0.946, 0.017, sequence),
        *(claim(f"{density:,g} sites per Mb", *cell, at(density)) for density, cell in TABLE_11.items()),
    ]


def draw(table: pd.DataFrame) -> Figure:
    figure, axes = panels(4, columns=2, size=(3.9, 3))
    arrays, sequence = table[table["data"] == "array"], table[table["data"] == SEQUENCE]
    sequence = sequence.assign(own_kinship_r2=sequence["kinship_r2"])
    for ax, (metric, label) in zip(axes, METRICS.items(), strict=True):
        sns.lineplot(arrays, x="density", y=metric, hue="estimate", palette=PALETTE, ax=ax, **LINES)
        for estimate, level in sequence.groupby("estimate")[metric].mean().items():
            ax.axhline(level, color=PALETTE[estimate], lw=0.8, ls="--", label=f"{estimate}, from sequence")
        ax.axvline(BIOBANK, color="0.6", linewidth=0.8, label="UK Biobank array")
        ax.set(xlabel="Array sites per Mb", ylabel=label)
        log_ticks(ax, (20, 50, 225, 700, 2000))
    published_points(axes[0], list(TABLE_11), list(TABLE_11.values()), "black", "Posterior mean, published")
    legend(figure, BARS, [*PALETTE, *(f"{name}, from sequence" for name in PALETTE)], columns=3)
    return figure
