"""Figure 2, Supplementary Figure 4 and Table 12: time and memory against the number of intervals.

Sequence data of 100 Europeans, on intervals of equal prior mass. Time is processor time on one core for one
pair, scaled to a genome of 3,235 Mb; memory is the peak of a whole process. "By site" is the paper's model
and "by window" our default. SMC++ is not run. In its place is a dense-matrix baseline: plain
forward-backward in NumPy, with a step for each site. It costs intervals², where SMC++ costs intervals³.
Published points come from the authors' machine, so only their slopes can be compared with ours.
"""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from coalhmm.bench import run_method, simulate, standard
from evaluation.framework import Claim, Size, colours, mean_se, panels, shared_legend
from evaluation.papers.curves import LINES, log_ticks, published_points
from simulations.dense_hmm import dense_matrix

ALONE = True
CUT = (
    "asmc-asmc and the dense matrix decode 1 Mb, which lowers their memory, and coalhmm the paper's 5 Mb. "
    "There are 3 replicates, but one of asmc-asmc, whose tables take a minute, and one of memory. "
    "`--full` has 5 Mb and 10 replicates of everything."
)
GENOME = 3235e6
INTERVALS = (20, 40, 80, 160, 320, 640)
TABLE_12 = {
    ("seconds", "ASMC-seq"): (
        (2.03, 0.05),
        (3.12, 0.06),
        (6.09, 0.21),
        (12.18, 0.41),
        (22.94, 0.97),
        (46.77, 0.77),
    ),
    ("seconds", "SMC++"): (
        (211, 30),
        (1150, 68),
        (6310, 115),
        (43879, 869),
        (347385, 13505),
        (2649817, 62670),
    ),
    ("gb", "ASMC-seq"): ((0.13, 0.0), (0.24, 0.0), (0.46, 0.01), (0.9, 0.01), (1.79, 0.03), (3.55, 0.06)),
    ("gb", "SMC++"): ((0.37, 0.03), (0.83, 0.02), (1.63, 0.02), (3.67, 0.12), (9.88, 0.31), (21.67, 1.25)),
}
COSTS = {"seconds": "Seconds for a pair of genomes", "gb": "Peak memory (GB)"}
BY_SITE, REFERENCE, DENSE = "coalhmm, by site", "asmc-asmc", "Dense-matrix baseline"


def measure(size: Size) -> pd.DataFrame:
    rows = []
    for seed in size.seeds(1, 3, 10):
        long, short = (
            simulate(standard(haplotypes=size(20, 100), length=length), seed)
            for length in size((1e5, 1e5), (5e6, 1e6), (5e6, 5e6))
        )
        spacing, isolate = short.haplotypes.end // short.haplotypes.num_sites, size(False, seed == 1, True)
        runs = {
            "coalhmm, by window": (long, "asmc", {}, size(16, 512)),
            BY_SITE: (long, "asmc", {"emission": "csfs"}, size(16, 256)),
            DENSE: (short, dense_matrix, {"window": spacing}, size(16, 64)),
        } | ({REFERENCE: (short, "asmc-asmc", {}, 64)} if isolate else {})
        for name, (dataset, method, parameters, pairs) in runs.items():
            length = dataset.haplotypes.end
            for count in size(INTERVALS[:3], INTERVALS):
                run = run_method(dataset, method, parameters | {"times": count}, pairs=pairs, isolate=isolate)
                labels = {"method": name, "intervals": count, "replicate": seed, "mb": length / 1e6}
                costs = {"seconds": run.seconds / pairs * GENOME / length, "gb": run.peak_mb / 1e3}
                rows.append(labels | costs | {"status": run.status})
    return pd.DataFrame(rows)


def summary(table: pd.DataFrame) -> pd.DataFrame:
    parts = []
    for cost, label in COSTS.items():
        own = table.pivot_table(cost, "method", "intervals", aggfunc=mean_se, sort=False)
        for name in ("ASMC-seq", "SMC++"):
            cells = TABLE_12[cost, name][: own.shape[1]]
            own.loc[f"{name}, published"] = [f"{value:,} ({error:,})" for value, error in cells]
        parts.append(own.reset_index().assign(cost=label).set_index("cost"))
    return pd.concat(parts).reset_index()


def compare(table: pd.DataFrame) -> list[Claim]:
    def slope(intervals: pd.Series, seconds: pd.Series) -> float:
        return np.polyfit(np.log(intervals), np.log(seconds), 1)[0]

    def slopes(method: str) -> list[float]:
        own = table[(table["method"] == method) & (table["intervals"] >= 40) & table["seconds"].notna()]
        return [slope(run["intervals"], run["seconds"]) for _, run in own.groupby("replicate")]

    published = slope(INTERVALS[1:], [value for value, _ in TABLE_12["seconds", "ASMC-seq"][1:]]).round(2)
    return [
        Claim.near(
            f"Slope of log time on log intervals, 40 to 640, {name}", published, slopes(name), tolerance=0.1
        )
        for name in (BY_SITE, REFERENCE)
    ]


def draw(table: pd.DataFrame) -> Figure:
    figure, axes = panels(2, size=(4.2, 3.8))
    palette = colours(table["method"])
    for ax, (cost, label) in zip(axes, COSTS.items(), strict=True):
        own = table[table[cost].notna()]
        if len(own):
            sns.lineplot(own, x="intervals", y=cost, hue="method", palette=palette, ax=ax, **LINES)
        for name, colour in (("ASMC-seq", "black"), ("SMC++", "0.6")):
            published_points(ax, INTERVALS, TABLE_12[cost, name], colour, f"{name}, published")
        ax.set(yscale="log", xlabel="Time intervals", ylabel=label)
        log_ticks(ax, INTERVALS)
    lengths = table.groupby("method")["mb"].first()
    axes[1].set_title(f"coalhmm: {lengths[BY_SITE]:g} Mb; dense and asmc-asmc: {lengths[DENSE]:g}")
    shared_legend(figure, columns=3)
    return figure
