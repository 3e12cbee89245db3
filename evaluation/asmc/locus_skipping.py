"""Supplementary Figure 3: the error of skipping monomorphic bases.

Sequence data of 100 Europeans at 2.18 cM per Mb, on 30 intervals of equal prior mass. Monomorphic sites are
added at random until the model steps every n bases on average, and RMSE is set against that at n = 10.
asmc-asmc puts a gap's whole emission on one side of its transition; coalhmm puts half on each side. The
third curve is our default emission, which counts a pair's mismatches in windows, here of exactly n bases.
Our MAP is the mode of the density, and asmc-asmc's is the interval of most mass.
"""

from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from coalhmm.bench import simulate, standard
from evaluation.framework import Claim, Size, means_table, panels, scored
from evaluation.papers.curves import log_ticks
from evaluation.papers.looks import BARS, LINES, legend, method_colours
from simulations.uneven_sites import with_monomorphic_sites

CUT = "256 pairs over 1 Mb, 3 replicates; `--full` has the paper's 10 Mb, where asmc-asmc needs about 18 GB."
METRICS = {"rmse": "Posterior mean", "map_rmse": "MAP"}
BOUNDS = {"rmse": 0.5, "map_rmse": 2.0}
BY_WINDOW = "coalhmm, by window"
BY_SITE = {"coalhmm, by site": ("asmc", {"emission": "csfs"}), "asmc-asmc": ("asmc-asmc", {})}


def measure(size: Size) -> pd.DataFrame:
    scenario = standard(haplotypes=size(20, 100), length=size(1e5, 1e6, 1e7), recombination_rate=2.18e-8)
    options: dict[str, Any] = {"metrics": list(METRICS), "pairs": size(16, 256)}
    rows = []
    for seed in size.seeds(1, 3, 10):
        dataset = simulate(scenario, seed)
        for n in size((10, 136), (10, 50, 136, 250)):
            denser = with_monomorphic_sites(dataset, n)
            for decoder, (method, parameters) in list(BY_SITE.items())[: size(1, 2)]:
                scores = scored(denser, method, parameters | {"times": 30}, **options)
                rows.append({"decoder": decoder, "n": n, **scores})
        for n in (10, 50, 136, 250, 1000):
            scores = scored(dataset, "asmc", {"times": 30, "window": n}, **options)
            rows.append({"decoder": BY_WINDOW, "n": n, **scores})
    table = pd.DataFrame(rows)
    finest = table.groupby(["decoder", "replicate"])[list(METRICS)].transform("first")
    return table.join((100 * (table[list(METRICS)] / finest - 1)).add_suffix("_percent"))


def summary(table: pd.DataFrame) -> pd.DataFrame:
    names = {metric: f"RMSE, {label}" for metric, label in METRICS.items()}
    return means_table(table[table["n"] == 136], ["decoder", "n"], names)


def compare(table: pd.DataFrame) -> list[Claim]:
    return [
        Claim.bounded(
            f"Rise in RMSE at n = 136 (%), {METRICS[metric]}, {decoder}",
            f"below {bound:g}",
            own[f"{metric}_percent"],
            high=bound,
            kind="self-check" if decoder == BY_WINDOW else "reproduction",
        )
        for decoder, own in table[table["n"] == 136].groupby("decoder", sort=False)
        for metric, bound in BOUNDS.items()
    ]


def draw(table: pd.DataFrame) -> Figure:
    figure, axes = panels(2, size=(3.8, 3), sharey=True)
    own, ours = table[table["status"] == "ok"], [BY_WINDOW, "coalhmm, by site"]
    palette = method_colours(ours, ["asmc-asmc"])
    for ax, (metric, label) in zip(axes, METRICS.items(), strict=True):
        sns.lineplot(own, x="n", y=f"{metric}_percent", hue="decoder", palette=palette, ax=ax, **LINES)
        ax.axvline(136, color="0.6", linewidth=0.8, zorder=0, label="Density of the GoNL data")
        ax.plot(136, BOUNDS[metric], "v", color="black", label="Published bound")
        ax.set(title=label, xlabel="Bases per step, n", ylabel="RMSE above that at n = 10 (%)")
        log_ticks(ax, sorted(own["n"].unique()))
    legend(figure, BARS, ours, columns=3)
    return figure
