"""Supplementary Figure 2: extra markers in genes.

A quarter of the array's markers come from genes of 10 kb, placed every 200 kb, whatever their frequency.
The posterior is averaged over pairs and over evenly spaced positions inside and outside genes, on 30
intervals of equal prior mass, and divided by the prior. The true times, binned alike, show how much of the
difference is chance. The paper reports a "minimal
deviation" and gives no number.
"""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

import coalhmm
from evaluation.framework import Claim, Size, means_table, panels
from evaluation.papers.accuracy import ONE_CORE, WORKLOAD, seeds, some_pairs, workload
from evaluation.papers.accuracy import inputs as inputs
from evaluation.papers.looks import legend
from simulations.uneven_sites import genic_array, in_gene

CUT = WORKLOAD
INTERVALS, STEP = 30, 5000


def measure(size: Size) -> pd.DataFrame:
    parts = []
    for seed in seeds(size):
        array = genic_array(workload("sequence", seed, size))
        pairs, at = some_pairs(array, size), np.arange(STEP // 2, array.haplotypes.end, STEP)
        options = {"pairs": np.transpose(pairs).tolist(), "at": at, "times": INTERVALS, "execution": ONE_CORE}
        result = coalhmm.decode_asmc(array.cohort, data="array", output="sums", **options)
        states = np.searchsorted(result["interval_start"].values, array.true_tmrca(*pairs, at), "right") - 1
        for region, inside in (("Genes", in_gene(at)), ("Elsewhere", ~in_gene(at))):
            inferred = result["sums"].values[inside].sum(axis=0, dtype=float)
            true = np.bincount(states[:, inside].ravel(), minlength=INTERVALS)
            for source, mass in (("Inferred", inferred), ("True", true)):
                labels = {"replicate": seed, "source": source, "region": region}
                columns = {"generations": result["interval_mean"].values, "share": mass / mass.sum()}
                parts.append(pd.DataFrame(labels | columns))
    return pd.concat(parts)


def differences(table: pd.DataFrame) -> pd.DataFrame:
    shares = table.pivot_table("share", ["source", "replicate", "generations"], "region")
    times = shares.mul(shares.index.get_level_values("generations"), axis=0).groupby(level=[0, 1]).sum()
    distance = (shares["Genes"] - shares["Elsewhere"]).abs().groupby(level=[0, 1]).sum() / 2
    percent = 100 * (times["Genes"] / times["Elsewhere"] - 1)
    return times.assign(distance=distance, percent=percent).reset_index()


def summary(table: pd.DataFrame) -> pd.DataFrame:
    names = {"distance": "Total variation distance", "percent": "Mean time in genes above elsewhere (%)"}
    return means_table(differences(table), ["source"], names)


def compare(table: pd.DataFrame) -> list[Claim]:
    inferred = differences(table).query("source == 'Inferred'")
    what = "Total variation distance between genes and elsewhere"
    return [Claim.bounded(what, "a minimal deviation", inferred["distance"], high=0.05)]


def draw(table: pd.DataFrame) -> Figure:
    figure, axes = panels(2, size=(3.8, 3), sharey=True)
    table["density"] = table["share"] * INTERVALS
    for ax, (source, own) in zip(axes, table.groupby("source"), strict=True):
        sns.lineplot(own, x="generations", y="density", hue="region", errorbar="se", ax=ax)
        title = {"Inferred": "Inferred (ours)", "True": "True"}[str(source)]
        ax.set(title=title, xscale="log", xlabel="TMRCA (generations)", ylabel="Density over prior density")
    legend(figure, "Bands: ± 1 standard error")
    return figure
