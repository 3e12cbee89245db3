"""Figure S6: running time against chromosome length.

Processor seconds of a whole `decode_xsmc` call on one pair, the best of three, with 100 bp windows and the
authors' rates (mutation 1e-8, recombination 2.5e-9, Ne = 10,000). The shorter chromosomes are the start of
the longest. A call's fixed cost bends the curves, so slopes are of the time and length added to the shortest
chromosome's, from 10 Mb on. The speed section has the authors' program beside ours.
"""

import time
from dataclasses import replace
from functools import partial
from timeit import repeat
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

import coalhmm
from evaluation.framework import Claim, Size, panels
from evaluation.papers.looks import BARS, LINES, legend, method_colours
from evaluation.papers.rows import SLOPE
from simulations.single_pairs import WINDOW, SinglePairs
from simulations.size_histories import HISTORIES, genome

ALONE = True
CUT = "5 lengths and 5 replicates; `--full` has the paper's 30 and 10."
JOBS: dict[str, dict[str, Any]] = {
    "MAP path": {"output": "map"},
    "One sampled path": {"output": (), "paths": 1},
    "Posterior mean": {"output": "mean"},
}


def measure(size: Size) -> pd.DataFrame:
    model = replace(HISTORIES["constant"](), mutation_rate=1e-8, recombination_rate=2.5e-9)
    lengths, rows = np.geomspace(*size((1e4, 1e6, 5), (1e6, 1e8, 5), (1e6, 1e8, 30))).round(-2), []
    decode = partial(coalhmm.decode_xsmc, window=WINDOW, execution=coalhmm.Execution(threads=1))
    for seed in size.seeds(1, 5, 10):
        whole = genome(model, lengths[-1], seed)
        for length in lengths:
            trees = whole.keep_intervals([[0, length]], simplify=False).rtrim()
            cohort = SinglePairs([trees], model.mutation_rate, model.recombination_rate, model.truth).cohort()
            for job, options in JOBS.items():
                seconds = repeat(
                    partial(decode, cohort, **options), timer=time.process_time, repeat=3, number=1
                )
                rows.append({"job": job, "mb": length / 1e6, "replicate": seed, "seconds": min(seconds)})
    return pd.DataFrame(rows)


def compare(table: pd.DataFrame) -> list[Claim]:
    def slope(run: pd.DataFrame) -> float:
        added = (run[["mb", "seconds"]] - run[["mb", "seconds"]].min())[run["mb"] >= run["mb"].max() / 10]
        return np.polyfit(*np.log(added.to_numpy()).T, 1)[0] if added["seconds"].min() > 0 else np.nan

    return [
        Claim.near(
            f"Slope of log added time on log added length, {job}",
            1,
            [slope(run) for _, run in own.groupby("replicate")],
            tolerance=SLOPE,
        ).testing("length")
        for job, own in table.groupby("job", sort=False)
    ]


def draw(table: pd.DataFrame) -> Figure:
    figure, (ax,) = panels(1, size=(6.4, 3.6))
    sns.lineplot(table, x="mb", y="seconds", hue="job", palette=method_colours(JOBS), ax=ax, **LINES)
    ends = table["mb"].agg(["min", "max"])
    ax.plot(ends, ends * (table["seconds"] / table["mb"]).min() / 1.5, ":", color="0.4", label="Slope 1")
    ax.set(xscale="log", yscale="log", xlabel="Chromosome length (Mb)", ylabel="Processor seconds")
    legend(figure, BARS, JOBS, columns=2)
    return figure
