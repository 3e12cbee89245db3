"""Power and time specificity of DRC beside iHS and SDS (Supplementary Figures 5 and 10).

An allele reaches frequency 0.7 in Europeans, with fitnesses 1, 1 + s/2 and 1 + s. Left: selection began
200 generations ago, on a standing variant unless s is 0.1. Right: selection with s = 0.05 on a new allele
stopped some time ago. Scores are standardised against neutral replicates, and power is the share above the
95th percentile of those. DRC and array iHS see only the array, in the allele's window of 0.05 cM; the
other two are told the allele. iHS is scikit-allel's; SDS is our implementation of its likelihood.

msprime's sweeps differ from the paper's (COSI2 on simuPOP trajectories): they need a constant size, cannot
start from standing variation, and do not report the carriers. So a structured Wright-Fisher genealogy covers
the sweep here, and msprime only the time before it. Our trajectories have no drift, and carriers of a
standing variant are unrelated beyond 400 generations.
"""

import logging
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

import coalhmm
from evaluation.framework import Claim, Size, mean_se, panels, shared
from evaluation.papers.looks import BARS, LINES, legend, method_colours
from simulations import sweep_statistics as statistics
from simulations.sweeps import RECOMBINATION_RATE, chromosome, europeans, on_array, trajectory

CUT = (
    "400 haplotypes over 3 Mb, with 50 neutral replicates, 12 for each s and 6 for each of 7 stopping times; "
    "`--full` has the paper's 6,000 haplotypes, 10 Mb, 50 replicates and 10 times."
)
DRC_150, DRC_20 = "DRC 150, array", "DRC 20, array"
IHS_ARRAY, IHS_SEQUENCE, SDS = "iHS, array", "iHS, sequence", "SDS, sequence"


def inputs() -> bool:
    return find_spec("allel") is not None


@shared
def neutral_tip_shape(haplotypes: int) -> float:
    neutral = chromosome([0], haplotypes=haplotypes, length=1_000_000, frequency=trajectory(europeans(), 0))
    return statistics.tip_shape(neutral)


@shared
def replicate(panel: str, value: float, seed: int, haplotypes: int, length: int, ihs: bool) -> dict[str, Any]:
    selection = {"s": 0.05, "stopped": int(value)} if panel == "stopped" else {"s": value, "began": 200}
    key, site = [seed, round(1000 * value), panel == "stopped"], length // 2
    simulated = chromosome(
        key, haplotypes=haplotypes, length=length, frequency=trajectory(europeans(), **selection)
    )
    array = on_array(simulated.haplotypes, key)
    cohort = coalhmm.load(
        array, recombination_rate=RECOMBINATION_RATE, learn_map=False, demography=europeans()
    )
    scan = coalhmm.scan_selection(
        cohort, data="array", max_time=(20, 150), execution=coalhmm.Execution(threads=1)
    )
    windows = scan.windows[scan.windows.start == scan.windows.start[scan.windows.start <= site].max()]
    found = dict(zip((DRC_20, DRC_150), windows.drc, strict=True))
    found[SDS] = statistics.causal_sds(simulated, site, neutral_tip_shape(haplotypes))
    if ihs:
        sites = statistics.raw_ihs(array)
        found["middle"] = sites[abs(sites[:, 0] - site) < length / 4]
        found["window"] = sites[(windows.start.min() <= sites[:, 0]) & (sites[:, 0] < windows.end.max())]
        found[IHS_SEQUENCE] = statistics.causal_ihs(simulated, site)
    return found


def conditions(size: Size) -> Iterator[tuple[str, float, int]]:
    stops = size(
        (0, 400), (0, 100, 200, 400, 600, 1000, 2000), (0, 50, 100, 200, 400, 600, 800, 1000, 1500, 2000)
    )
    yield from (("s", 0.0, seed) for seed in size.seeds(4, 50, 200))
    yield from (
        ("s", s, seed) for s in size((0.03,), (0.01, 0.03, 0.05, 0.1)) for seed in size.seeds(2, 12, 50)
    )
    yield from (("stopped", stop, seed) for stop in stops for seed in size.seeds(1, 6, 50))


def measure(size: Size) -> pd.DataFrame:
    logging.getLogger("coalhmm").setLevel(logging.ERROR)  # no p-value is needed from these short regions
    shape = size(60, 400, 6000), size(1_000_000, 3_000_000, 10_000_000)
    rows = pd.DataFrame(
        {"panel": panel, "value": value, "replicate": seed, **replicate(panel, value, seed, *shape, inputs())}
        for panel, value, seed in conditions(size)
    )
    neutral = (rows.panel == "s") & (rows.value == 0)
    if inputs():
        background = np.concatenate(list(rows.middle[neutral]))
        rows[IHS_ARRAY] = [
            abs(statistics.standardised_ihs(own, background)).mean() if len(own) else np.nan
            for own in rows.window
        ]
    scores = rows.reindex(columns=[DRC_150, DRC_20, IHS_ARRAY, IHS_SEQUENCE, SDS])
    return pd.concat(
        rows[["panel", "value", "replicate"]].assign(
            method=method,
            score=own,
            z=(own - own[neutral].mean()) / own[neutral].std(),
            detected=(own > own[neutral].quantile(0.95)).astype(float) if own.notna().any() else np.nan,
            status="ok" if own.notna().any() else "not installed: scikit-allel",
        )
        for method, own in scores.items()
    )


def summary(table: pd.DataFrame) -> pd.DataFrame:
    def cell(own: pd.DataFrame) -> str:
        return (
            f"z {mean_se(own.z)}, power {own.detected.mean():.2f}"
            if own.z.notna().any()
            else own.status.iloc[0]
        )

    table = table[(table.panel != "s") | (table.value > 0)]
    condition = [f"{'s =' if row.panel == 's' else 'stopped at'} {row.value:g}" for row in table.itertuples()]
    groups = table.assign(condition=condition).groupby(["condition", "method"], sort=False)
    return groups.apply(cell).unstack(sort=False).reset_index()


def compare(table: pd.DataFrame) -> list[Claim]:
    def at(method: str, panel: str, value: float) -> pd.DataFrame:
        return table[(table.method == method) & (table.panel == panel) & (table.value == value)]

    few = "Our sample and our replicates are far fewer than the paper's."
    powers: list[tuple[str, pd.DataFrame, str]] = [
        ("DRC 150 at s = 0.03", at(DRC_150, "s", 0.03), "high"),
        ("DRC 150, 400 generations after a sweep", at(DRC_150, "stopped", 400), "high"),
        ("DRC 150, 2,000 generations after", at(DRC_150, "stopped", 2000), "low"),
        ("SDS, 400 generations after", at(SDS, "stopped", 400), "low"),
    ]
    claims = []
    for what, own, published in powers:
        low, high = (0.8, np.inf) if published == "high" else (-np.inf, 0.5)
        claim = Claim.share(f"Power of {what}", published, own.detected, low=low, high=high, reason=few)
        claims.append(claim.testing("power" if what.startswith("DRC") else ""))
    for method in (IHS_ARRAY, IHS_SEQUENCE, SDS):
        lead = at(DRC_150, "s", 0.03).z.to_numpy() - at(method, "s", 0.03).z.to_numpy()
        claims.append(Claim.bounded(f"z of DRC 150 less z of {method}, s = 0.03", "higher", lead, low=0))
    return claims


def draw(table: pd.DataFrame) -> Figure:
    table = table.dropna(subset="detected")
    figure, axes = panels(4, columns=2, size=(4.2, 3.1), sharey="row")
    palette = method_colours([DRC_150, DRC_20], [IHS_ARRAY, IHS_SEQUENCE, SDS])
    across = {"s": "Selection coefficient", "stopped": "Generations since selection stopped"}
    upward = {"z": "Standardised score\n(log scale above 1)", "detected": "Power at a 5% level"}
    for ax, (y, panel) in zip(axes, product(upward, across), strict=True):
        own = table[table.panel == panel]
        sns.lineplot(own, x="value", y=y, hue="method", palette=palette, ax=ax, **LINES)
        ax.set_xlabel(across[panel])
        ax.set_ylabel(upward[y], visible=True)
        ax.tick_params(labelleft=True)
    axes[0].set_yscale("symlog", linthresh=1, linscale=0.5)
    axes[0].set_yticks(ticks := [-1, 0, 1, 3, 10, 30, 100], map(str, ticks))
    axes[0].set_ylim(-1.2, max(110, 1.2 * table.groupby(["panel", "value", "method"]).z.mean().max()))
    legend(figure, BARS, [DRC_150, DRC_20], columns=5)
    return figure
