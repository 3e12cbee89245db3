"""Leaderboard: accuracy, calibration, time and memory, from 10 to 1,000 haplotypes.

Every method gets the same data and pairs, and as much as it takes of the true rates, map, history and
ancestral alleles. Gamma-SMC, the authors' xsmc, tsinfer and tsdate use no map or history, and SINGER only
their means. So "Constant", with one size and a flat map, tells them all the same.

Errors in ln T score the posterior mean of ln T. Square brackets hold 95% t intervals of the percentage by
which an error exceeds that of our `asmc` on the same replicate. Slow peers run on the first few replicates,
so compare them by the differences and not by the means. Time is CPU time of inference alone. The genealogy
methods infer every pair at once, so theirs would not grow with more pairs.

`relate` samples its branch lengths 20 times, whose range can cover only 90%, and `relate-point` keeps its
first estimates. SINGER makes its default 2,000 sweeps, and keeps 50 samples from the last half.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from coalhmm.bench import (
    AGE_BANDS,
    known_methods,
    marked,
    with_interval,
)
from evaluation.framework import Size, mean_and_error, means_table, scored, shared_legend
from simulations.species import ARRAY, SPECIES, simulated

BASELINE = "asmc"
OURS = (BASELINE, "joint", "joint-trees", "xsmc")
MAIN = "Constant", "Human"
HAPLOTYPES, SWEEP = 32, (10, 32, 100, 300, 1000)
CASE = ["scenario", "haplotypes", "method"]
METRICS = {
    "rmse": "RMSE (generations)",
    "log_rmse": "RMSE of ln T",
    "pointwise_r2": "Pointwise r²",
    "bias": "Bias",
    "coverage": "95% coverage",
    "seconds": "CPU (s)",
    "peak_mb": "Memory (MB)",
}
SCORED = [*METRICS, "kinship_r2", "err_b", "preparation_seconds", *(f"log_rmse_{band}" for band in AGE_BANDS)]
CUT = (
    "Up to 200 pairs, over 1 Mb of human sequence or its like and 5 Mb of an array, with 10 replicates or as "
    "many as the table says. `--full`: four times as long, and 10 replicates wherever a method runs."
)


@dataclass(frozen=True)
class Entrant:
    """A method, and on how many replicates it runs.

    Attributes:
        main: Of the constant and the human scenarios, and of the array if it takes one.
        species, sweep: Of the other species, and of the other sample sizes among `sizes`.
    """

    method: str
    main: int
    species: int = 0
    sweep: int = 0
    sizes: tuple[int, ...] = SWEEP
    parameters: Mapping[str, Any] = field(default_factory=dict)

    def replicates(self, scenario: str, haplotypes: int) -> int:
        if scenario == "Human" and haplotypes != HAPLOTYPES:
            return self.sweep * (haplotypes in self.sizes)
        return self.main if scenario in (*MAIN, ARRAY) else self.species


ENTRANTS = {
    "asmc": Entrant("asmc", 10, 10, 10),
    "joint": Entrant("joint", 10, 10, 10),
    "joint-trees": Entrant("joint-trees", 10),
    "xsmc": Entrant("xsmc", 10, 10, 10),
    "asmc-asmc-best": Entrant("asmc-asmc-best", 10, 3, 3),
    "gamma-smc": Entrant("gamma-smc", 3, 3),
    "xsmc-authors": Entrant("xsmc-authors", 3),
    "singer": Entrant("singer", 3),
    "relate": Entrant("relate", 3),
    "relate-point": Entrant("relate", 10, 3, 3, parameters={"samples": 0}),
    "threads": Entrant("threads", 10, 3, 3),
    "tsinfer-tsdate": Entrant("tsinfer-tsdate", 3, sweep=3, sizes=(1000,)),
}


def _takes_part(name: str, scenario: str, haplotypes: int, seed: int, size: Size) -> bool:
    entrant = ENTRANTS[name]
    if ("array" if scenario == ARRAY else "sequence") not in known_methods()[entrant.method].data:
        return False
    replicates = entrant.replicates(scenario, haplotypes)
    once = seed == 1 and (scenario, haplotypes) == ("Human", SWEEP[0]) and name != "tsinfer-tsdate"
    return size(name in OURS or once, seed <= replicates, replicates > 0)


def measure(size: Size) -> pd.DataFrame:
    cases = [*((name, HAPLOTYPES) for name in ("Constant", *SPECIES)), (ARRAY, 100)]
    cases += [("Human", count) for count in SWEEP if count != HAPLOTYPES]
    toys = [("Human", HAPLOTYPES), ("Human", SWEEP[0]), (ARRAY, SWEEP[0])]
    rows, pairs = [], size(8, 200)
    for (scenario, haplotypes), seed in product(size(toys, cases), size.seeds(2, 10)):
        dataset = simulated(scenario, haplotypes, seed, size(0.1, 1, 4))
        for name, entrant in ENTRANTS.items():
            if _takes_part(name, scenario, haplotypes, seed, size):
                alone = seed == 1 or name not in OURS  # a process of its own takes longer than our decoding
                row = scored(
                    dataset, entrant.method, entrant.parameters, pairs=pairs, metrics=SCORED, isolate=alone
                )
                rows.append({"scenario": scenario, "haplotypes": haplotypes, **row, "method": name})
    return pd.DataFrame(rows)


def _paired(table: pd.DataFrame, metric: str, *, percent: bool = False) -> pd.DataFrame:
    """Each method minus the baseline on the same replicate, in `percent` of the baseline if asked."""
    keys = ["scenario", "haplotypes", "replicate"]
    baseline = table[table["method"] == BASELINE].set_index(keys)[metric].rename("baseline")
    both = table[table["method"] != BASELINE].join(baseline, on=keys)
    difference = (both[metric] - both["baseline"]) * (100 / both["baseline"] if percent else 1)
    return mean_and_error(both.assign(value=difference), CASE)


def _in_sweep_only(table: pd.DataFrame) -> pd.Series:
    return (table["scenario"] == "Human") & (table["haplotypes"] != HAPLOTYPES)


def summary(table: pd.DataFrame) -> pd.DataFrame:
    means = means_table(table, CASE, METRICS)
    means.insert(3, "replicates", table.groupby(CASE, sort=False)["rmse"].count().to_numpy())
    for metric, title in {"rmse": "RMSE", "log_rmse": "ln T"}.items():
        paired = means[CASE].merge(_paired(table, metric, percent=True), how="left")
        cells = [with_interval(row.mean, row.lower, row.upper) for row in paired.itertuples()]
        means.insert(means.columns.tolist().index(METRICS[metric]) + 1, f"{title}, % above {BASELINE}", cells)
    return means.assign(method=[marked(name, name in OURS) for name in means["method"]])


def _style(method: str) -> dict[str, Any]:
    number, ours = list(ENTRANTS).index(method), method in OURS
    colour = colormaps["tab10"](number) if number < 10 else colormaps["tab20b"](4 * (number - 10))
    shape = {"marker": "D", "mfc": colour} if ours else {"marker": "os^v"[number % 4], "mfc": "white"}
    return {"color": colour, "label": marked(method, ours), "ms": 4.5, "lw": 1, **shape}


def _limits(means: pd.Series) -> tuple[float, float]:
    """Around the means and zero, since an interval from three replicates can be very wide."""
    low, high = np.nanmin([0, *means]), np.nanmax([0.1, *means])
    return low - 0.15 * (high - low), high + 0.1 * (high - low)


def _by_scenario(ax: Any, paired: pd.DataFrame) -> None:
    paired, row = paired[~_in_sweep_only(paired)].dropna(subset="mean"), 0
    middles = {}
    for scenario, own in paired.groupby("scenario", sort=False):
        middles[scenario] = row + (len(own) - 1) / 2
        for each in own.itertuples():
            ax.errorbar(each.mean, row, xerr=each.upper - each.mean, ls="", **_style(each.method))
            row += 1
        ax.axhline(row, color="0.9", linewidth=0.6)
        row += 1
    ax.axvline(0, color=_style(BASELINE)["color"], linewidth=1)
    ax.set_yticks(list(middles.values()), list(middles))
    ax.set(xlim=_limits(paired["mean"]), ylim=(row - 1, -1))


def _curves(ax: Any, table: pd.DataFrame, column: str, ticks: Mapping[Any, str]) -> None:
    """Means with their intervals against `column`, the methods set a little apart."""
    table = table.dropna(subset="mean")
    for number, (method, own) in enumerate(groups := table.groupby("method", sort=False)):
        x = own[column].map(list(ticks).index).sort_values() + 0.04 * (number - len(groups) / 2)
        mean, upper = own.loc[x.index, "mean"], own.loc[x.index, "upper"]
        ax.errorbar(x, mean, upper - mean, elinewidth=0.5, **_style(method))
    ax.set_xticks(range(len(ticks)), list(ticks.values()))
    ax.set_xlim(-0.4, len(ticks) - 0.6)


def draw(table: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(12, 7.5), layout="constrained")
    axes = figure.subplot_mosaic("ABCD;ABEF", width_ratios=[1, 1, 1.3, 1.3])
    above, sizes = f"% above {BASELINE}\nlower is better", {count: f"{count:,}" for count in SWEEP}
    for key, metric in {"A": "rmse", "B": "log_rmse"}.items():
        _by_scenario(axes[key], _paired(table, metric, percent=True))
        axes[key].set(title="RMSE" if metric == "rmse" else METRICS[metric], xlabel=above)
    axes["B"].set_yticklabels([])

    bands = {f"log_rmse_{band}": band.replace("_to_", " to\n").replace("_", "\n") for band in AGE_BANDS}
    by_age = pd.concat(_paired(table, metric).assign(band=metric) for metric in bands)
    by_age = by_age[~_in_sweep_only(by_age) & (by_age["replicates"] > 2)].reset_index(drop=True)
    sweep = _paired(table[table["scenario"] == "Human"], "log_rmse", percent=True)
    for key, title, own, column, ticks in (
        ("C", "Human, by true age", by_age[by_age["scenario"] == "Human"], "band", bands),
        ("D", "Constant, by true age", by_age[by_age["scenario"] == "Constant"], "band", bands),
        ("E", "Human, by sample size", sweep, "haplotypes", sizes),
    ):
        _curves(axes[key], own, column, ticks)
        axes[key].axhline(0, color=_style(BASELINE)["color"], linewidth=1)
        x, y = ("True TMRCA (generations)", "minus") if column == "band" else ("Haplotypes", "% above")
        axes[key].set(
            title=title, xlabel=x, ylabel=f"RMSE of ln T, {y} {BASELINE}", ylim=_limits(own["mean"])
        )

    times = mean_and_error(table[table["scenario"] == "Human"], CASE, "seconds")
    _curves(axes["F"], times.assign(upper=times["mean"]), "haplotypes", sizes)
    axes["F"].set(title="Human, mean time", xlabel="Haplotypes", ylabel="CPU seconds", yscale="log")
    for method in table.dropna(subset="rmse")["method"].unique():  # puts the legend in the table's order
        axes["A"].plot([], [], **_style(method))
    shared_legend(figure, columns=5)
    figure.supxlabel(
        f"Filled diamonds are coalhmm's methods, and the line at 0 is its {BASELINE}. Bars are 95% t "
        "intervals of differences paired by replicate.",
        size="medium",
    )
    return figure
