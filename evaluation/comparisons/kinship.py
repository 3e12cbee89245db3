"""Kinship and F_ROH in a simulated family, against what its members really share.

Nine descendants of 12 founders from a population of 10,000, with recombination hotspots. Each replicate
draws the family's crossovers and its noise anew, on the same founders. `coalhmm ibd` runs with a limit of 50
generations and measures the noise itself. On the array it also learns its prior; on sequence it is told the
true one. The truth is the share of the genome with a TMRCA under that limit, so it includes a little IBD
among the founders; the table also sets the estimates against the pedigree's share alone. Degrees go by
expected kinship. A point is one degree in one replicate, or the largest error of F_ROH among its
descendants, and dotted lines mark errors of 10% and of 0.01. On so short a genome, one run of 3 Mb whose age
is near the limit moves F_ROH by 0.02.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from numpy.typing import NDArray

from coalhmm.bench import Data
from evaluation.framework import Size, panels, shared_legend
from simulations import pedigrees

MAX_TIME = 50
DATA: tuple[Data, ...] = ("array", "sequence")
NOISE = {  # miscalls an allele, and switches a cM
    "Clean": (0.0, 0.0),
    "0.1% miscalls, 1 switch in 8 Mb": (0.001, 0.1),
    "0.5% miscalls, 5 switches a Mb": (0.005, 4.0),
}
DEGREES = {"First": 1, "Second": 2, "Third": 3}
CUT = "10 replicates of 4 chromosomes of 50 cM; `--full` has 20 chromosomes, where single pairs vary less."


def _scores(found: NDArray, truth: NDArray, pedigree: NDArray) -> Iterator[dict[str, Any]]:
    expected = np.triu(pedigrees.expected_kinship(), 1)
    degree = np.where(expected > 0, np.maximum(np.rint(-np.log2(expected.clip(1e-9))) - 1, 1), 0)
    errors = (found - truth).diagonal()
    for name, number in DEGREES.items():
        ours, true = found[degree == number], truth[degree == number]
        yield {
            "degree": name,
            "ratio": ours.sum() / true.sum(),
            "pedigree_ratio": ours.sum() / max(pedigree[degree == number].sum(), 1e-9),
            "pairs": len(true),
            "pairs_within": np.count_nonzero(abs(ours - true) <= 0.1 * true),
            "froh_error": max(errors[pedigrees.FOUNDERS :], key=abs),
            "founders_froh_error": max(errors[: pedigrees.FOUNDERS], key=abs),
        }


def measure(size: Size) -> pd.DataFrame:
    rows = []
    for data in DATA:
        chromosomes = [pedigrees.founders(data, size(10e6, 40e6), seed) for seed in size.seeds(1, 4, 20)]
        times = np.concatenate([pedigrees.founder_times(own) for own in chromosomes])
        for seed in size.seeds(1, 10):
            family = pedigrees.breed(chromosomes, times, 100 + seed)
            truths = family.truth(MAX_TIME), family.truth(0)
            for noise, rates in list(NOISE.items())[: size(2, 3)]:
                cohort = family.cohort(*rates)
                if data == "array" and not size.quick:
                    cohort = replace(cohort, prior=None)
                row = {"data": data, "noise": noise, "replicate": seed}
                found = pedigrees.estimates(cohort, data, MAX_TIME)
                rows += [row | scores for scores in _scores(found, *truths)]
    return pd.DataFrame(rows)


def summary(table: pd.DataFrame) -> pd.DataFrame:
    def described(own: pd.DataFrame) -> pd.Series:
        degrees = own.groupby("degree", sort=False)
        cells = {
            f"{name} degree: mean ratio (range); to the pedigree alone": (
                "{:.2f} ({:.2f} to {:.2f}); ".format(*each["ratio"].agg(["mean", "min", "max"]))
                + f"{each['pedigree_ratio'].median():.2f}"
            )
            for name, each in degrees
        }
        cells["Single pairs within 10%"] = f"{own['pairs_within'].sum() / own['pairs'].sum():.1%}"
        errors = own[["froh_error", "founders_froh_error"]].abs().max()
        return pd.Series(
            cells | {"Largest error of F_ROH: descendants; founders": "{:.4f}; {:.4f}".format(*errors)}
        )

    return table.groupby(["data", "noise"], sort=False).apply(described).reset_index()


def draw(table: pd.DataFrame) -> Figure:
    figure, axes = panels(4, columns=2, size=(4.2, 2.4), sharex="row")
    for column, (data, own) in enumerate(table.groupby("data", sort=False)):
        kinship, froh, style = axes[column], axes[2 + column], {"hue": "noise", "size": 4, "jitter": False}
        sns.stripplot(own, x="ratio", y="degree", dodge=True, ax=kinship, **style)
        sns.stripplot(
            own[own["degree"] == "First"], x="froh_error", y="noise", ax=froh, legend=False, **style
        )
        kinship.set(title=str(data).capitalize(), xlabel="Kinship over the truth", ylabel="Degree")
        froh.set(xlabel="Largest error of F_ROH", ylabel="", yticks=[])
        froh.locator_params(axis="x", nbins=5)
        for ax, marks in ((kinship, (0.9, 1.1)), (froh, (-0.01, 0.01))):
            for mark in marks:
                ax.axvline(mark, color="0.6", linewidth=0.7, linestyle=":")
    shared_legend(figure)
    return figure
