"""Without a genetic map: what learning one from the sample wins back.

Sequence of 20 diploids from a constant population of 10,000, with mean rates of 1.25e-8, on a map with
hotspots or on a flat one. ASMC decodes 256 pairs under the true history, and its RMSE is divided by that with
the true map. Ne is the geometric mean of the estimate from 1,000 to 50,000 generations, over the truth. The
scans are of 640 pairs of 30 Europeans, for T = 150. One has hotspots and a sweep with s = 0.05 that began 200
generations ago. The other is neutral, with 2 Mb that recombine at a twentieth of the usual rate. Each point
is a replicate. The table has means with their standard errors, and for the scans medians.
"""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

import coalhmm
from coalhmm import RateMap
from coalhmm.bench import Scenario, hotspot_map, simulate
from evaluation.framework import Size, colours, panels
from simulations import sweeps

SIZE, RATE, PAIRS, SCANNED, COLD = 10_000, 1.25e-8, 256, 640, 2e6
TRUE, FLAT, LEARNT, NO_RATE = "True map", "Flat rate", "Learnt, given the mean", "Learnt, given no rate"
RMSE, NE, LENGTH = "RMSE ratio, hotspots", "Ne over the truth, hotspots", "Map length ratio, hotspots"
RMSE_FLAT, SWEEP, FALSE = "RMSE ratio, flat map", "Sweep, -log10 p", "Cold region, -log10 p"
SIGNIFICANT = 4.0  # about the scans' Bonferroni level
CUT = "10 replicates of 10 Mb, and of 20 Mb for the scans; `--full` has 20 of 30 Mb."
ONE_THREAD = coalhmm.Execution(threads=1)


def _told(genetic_map: RateMap, *names: str) -> dict[str, dict[str, Any]]:
    mean = {"recombination_rate": genetic_map.mean_rate}
    every = {TRUE: {"genetic_map": genetic_map}, FLAT: mean | {"learn_map": False}, LEARNT: mean, NO_RATE: {}}
    return {name: every[name] for name in names}


def _accuracy(seed: int, length: float, has_hotspots: bool) -> Iterator[tuple[str, str, float]]:
    import msprime

    shape = {"haplotypes": 40, "length": length, "genetic_map": "hotspots" if has_hotspots else None}
    rates = {"mutation_rate": RATE, "recombination_rate": RATE}
    dataset = simulate(Scenario(demography=SIZE, ancestry_model=msprime.SMCK(1), **shape, **rates), seed)
    pairs, at, errors = dataset.pairs(PAIRS), np.arange(0, length, 5000), {}
    truth = dataset.true_tmrca(*pairs, at)
    names = (TRUE, FLAT, LEARNT, NO_RATE) if has_hotspots else (TRUE, LEARNT)
    for name, told in _told(dataset.genetic_map, *names).items():
        cohort = coalhmm.load(dataset.haplotypes, mutation_rate=RATE, population_size=SIZE, **told)
        listed = list(zip(*pairs, strict=True))
        result = coalhmm.decode_asmc(cohort, data="sequence", pairs=listed, at=at, execution=ONE_THREAD)
        errors[name] = np.sqrt(np.mean((result["mean"].values - truth) ** 2))
        yield RMSE if has_hotspots else RMSE_FLAT, name, errors[name] / errors[TRUE]
        if has_hotspots:
            history = coalhmm.estimate_size_history(cohort, execution=ONE_THREAD).history
            yield NE, name, np.exp(np.log(history.size_at(np.geomspace(1e3, 5e4, 50))).mean()) / SIZE
        if name == NO_RATE:
            yield LENGTH, name, result.attrs["mean_recombination_rate"] / RATE


def _scan(seed: int, length: int, has_sweep: bool) -> Iterator[tuple[str, str, float]]:
    history, edges = sweeps.europeans(), np.array([0, (length - COLD) / 2, (length + COLD) / 2, length])
    if has_sweep:
        genetic_map = hotspot_map(length, sweeps.RECOMBINATION_RATE, seed)
    else:
        rates = sweeps.RECOMBINATION_RATE * np.array([1, 0.05, 1])
        genetic_map = RateMap(edges, np.append(0, np.cumsum(np.diff(edges) * rates)))
    frequency = sweeps.trajectory(history, 0.05 * has_sweep, began=200)
    shape = {"haplotypes": 60, "length": length, "genetic_map": genetic_map}
    data = sweeps.chromosome([seed, has_sweep], frequency=frequency, **shape).haplotypes
    for name, told in _told(genetic_map, TRUE, FLAT, LEARNT).items():
        cohort = coalhmm.load(data, mutation_rate=sweeps.MUTATION_RATE, demography=history, **told)
        scan = coalhmm.scan_selection(
            cohort, data="sequence", max_time=150, pairs=SCANNED, execution=ONE_THREAD
        )
        inside = (scan.windows["end"] > edges[1]) & (scan.windows["start"] < edges[2])
        yield SWEEP if has_sweep else FALSE, name, -np.log10(scan.windows["p"][inside].min())


def measure(size: Size) -> pd.DataFrame:
    logging.getLogger("coalhmm").setLevel(logging.ERROR)
    rows = [
        (measured, told, seed, value)
        for seed in size.seeds(1, 10, 20)
        for study, length in ((_accuracy, size(1, 10, 30)), (_scan, size(5, 20, 30)))
        for variant in (True, False)
        for measured, told, value in study(200 + seed, length * 10**6, variant)
    ]
    return pd.DataFrame(rows, columns=["measure", "told", "replicate", "value"])


def summary(table: pd.DataFrame) -> pd.DataFrame:
    def cell(own: pd.DataFrame) -> str:
        if own.name[0] in (SWEEP, FALSE):
            return f"{own['value'].median():.1f}; {(own['value'] > SIGNIFICANT).sum()} of {len(own)} over 4"
        return f"{own['value'].mean():.3f} ({own['value'].sem():.3f})"

    cells = table.groupby(["measure", "told"]).apply(cell).unstack(fill_value="")
    return cells.loc[table["measure"].unique(), table["told"].unique()].reset_index()


def draw(table: pd.DataFrame) -> Figure:
    marks = {RMSE: 1, RMSE_FLAT: 1, NE: 1, LENGTH: 1, SWEEP: SIGNIFICANT, FALSE: SIGNIFICANT}
    figure, axes = panels(len(marks), size=(3.2, 2), sharey=True)
    style = {
        "palette": colours(table["told"]),
        "order": table["told"].unique(),
        "jitter": False,
        "alpha": 0.6,
    }
    for ax, (measured, mark) in zip(axes, marks.items(), strict=True):
        own = table[table["measure"] == measured]
        sns.stripplot(own, x="value", y="told", hue="told", legend=False, ax=ax, **style)
        ax.axvline(mark, color="0.6", linewidth=0.7, linestyle=":")
        ax.set(xlabel=measured, ylabel="")
    axes[1].sharex(axes[0])
    return figure
