"""Figure 2, Supplementary Figure 4 and Table 12: time and memory against the number of intervals.

Sequence data of 100 Europeans, on intervals of equal prior mass. Time is processor time on one core for one
pair, scaled to a genome of 3,235 Mb; memory is the peak of a whole process. "By site" is the paper's model
and "by window" our default. SMC++ is not run. In its place is a dense-matrix baseline: plain
forward-backward in NumPy, with a step for each site. It costs intervals², where SMC++ costs intervals³.
Published points come from the authors' machine and from 5 Mb, so only their slopes can be compared with ours.
"""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from coalhmm.bench import run_method, simulate, standard
from evaluation.framework import Claim, Size, mean_se, panels
from evaluation.papers.curves import log_ticks, published_points
from evaluation.papers.looks import BARS, GREYS, LINES, legend, method_colours
from evaluation.papers.rows import SLOPE
from simulations.dense_hmm import dense_matrix

ALONE = True
CUT = (
    "Every method decodes 1 Mb. There are 3 replicates, but one of asmc-asmc, whose tables take a minute, "
    "and one of memory. `--full` has the paper's 5 Mb and 10 replicates of everything."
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
BY_WINDOW, BY_SITE = "coalhmm, by window", "coalhmm, by site"
REFERENCE, DENSE = "asmc-asmc", "Dense-matrix baseline"


def measure(size: Size) -> pd.DataFrame:
    rows = []
    for seed in size.seeds(1, 3, 10):
        dataset = simulate(standard(haplotypes=size(20, 100), length=size(1e5, 1e6, 5e6)), seed)
        length, isolate = dataset.haplotypes.end, size(False, seed == 1, True)
        runs = {
            BY_WINDOW: ("asmc", {}, size(16, 2048)),
            BY_SITE: ("asmc", {"emission": "csfs"}, size(16, 1024)),
            DENSE: (dense_matrix, {"window": length // dataset.haplotypes.num_sites}, size(16, 64)),
        } | ({REFERENCE: ("asmc-asmc", {}, 64)} if isolate else {})
        for name, (method, parameters, pairs) in runs.items():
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
    what = "Slope of log time on log intervals, 40 to 640"
    return [
        Claim.near(f"{what}, {BY_SITE}", published, slopes(BY_SITE), tolerance=SLOPE).testing("linear"),
        Claim.near(f"{what}, {REFERENCE}", published, slopes(REFERENCE), tolerance=SLOPE),
        Claim.untested("Speed over SMC++'s", "100 to 10,000", "SMC++ is not run.").testing("smcpp"),
    ]


def draw(table: pd.DataFrame) -> Figure:
    figure, (seconds, memory, published_memory) = panels(3, size=(3.5, 3.9))
    palette, mb = method_colours([BY_WINDOW, BY_SITE], [REFERENCE, DENSE]), table["mb"].iloc[0]
    for cost, ax, published_ax in (("seconds", seconds, seconds), ("gb", memory, published_memory)):
        own = table[table[cost].notna()]
        if len(own):
            sns.lineplot(own, x="intervals", y=cost, hue="method", palette=palette, ax=ax, **LINES)
        for name, grey in zip(("ASMC-seq", "SMC++"), GREYS, strict=True):
            published_points(published_ax, INTERVALS, TABLE_12[cost, name], grey, f"{name}, published")
        for each in (ax, published_ax):
            each.set(yscale="log", xlabel="Time intervals", ylabel=COSTS[cost])
            log_ticks(each, INTERVALS)
    seconds.set_title("Time, scaled to a whole genome")
    memory.set_title(f"Memory for {mb:g} Mb, measured")
    published_memory.set_title("Memory for 5 Mb, published")
    memory.sharey(published_memory)
    memory.autoscale(axis="y")
    legend(figure, f"{BARS}, where there are replicates", [BY_WINDOW, BY_SITE], columns=3)
    return figure
