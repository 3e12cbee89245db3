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
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

import coalhmm
from evaluation.framework import Claim, Size, colours, mean_se, panels, shared, shared_legend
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
    cohort = coalhmm.load(array, recombination_rate=RECOMBINATION_RATE, demography=europeans())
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

    def claim(what: str, published: str, own: pd.Series, agrees: Any, rule: str, reason: str) -> Claim:
        return Claim(what, published, mean_se(own), bool(agrees) if own.notna().any() else None, reason, rule)

    few = "Our sample is a fifteenth of the paper's."
    power, old = at(DRC_150, "s", 0.03).detected, at(DRC_150, "stopped", 2000).detected
    recent, sds = at(DRC_150, "stopped", 400).detected, at(SDS, "stopped", 400).detected
    claims = [
        claim("Power of DRC 150 at s = 0.03", "high", power, power.mean() >= 0.8, "0.8 or more", few),
        claim(
            "Its power 400 generations after a sweep",
            "high",
            recent,
            recent.mean() >= 0.8,
            "0.8 or more",
            few,
        ),
        claim(
            "Its power after 2,000",
            "low",
            old,
            old.mean() <= 0.5,
            "0.5 or less",
            "An array dates old sharing loosely.",
        ),
        claim(
            "Power of SDS after 400",
            "low",
            sds,
            sds.mean() <= 0.5,
            "0.5 or less",
            f"{few} Its tips are longer.",
        ),
    ]
    for method in (IHS_ARRAY, IHS_SEQUENCE, SDS):
        lead = pd.Series(at(DRC_150, "s", 0.03).z.to_numpy() - at(method, "s", 0.03).z.to_numpy())
        claims.append(
            claim(
                f"z of DRC 150 less z of {method}, s = 0.03", "above 0", lead, lead.mean() > 0, "above 0", few
            )
        )
    return claims


def draw(table: pd.DataFrame) -> Figure:
    table = table.dropna(subset="detected")
    figure, axes = panels(4, columns=2, size=(4.2, 2.9), sharex="col")
    style: dict[str, Any] = {
        "hue": "method",
        "palette": colours(table.method),
        "errorbar": "se",
        "marker": "o",
    }
    labels = {"s": "Selection coefficient", "stopped": "Generations since selection stopped"}
    for column, (panel, label) in enumerate(labels.items()):
        for ax, y in zip(axes[column::2], ("z", "detected"), strict=True):
            sns.lineplot(table[table.panel == panel], x="value", y=y, err_style="bars", ax=ax, **style)
            ax.set(xlabel=label, ylabel="Standardised score" if y == "z" else "Power at a 5% level")
        axes[column].set_yscale("symlog", linthresh=1, linscale=0.5)
        axes[column].set_ylim(bottom=-1.2)
        axes[column].yaxis.set_major_formatter("{x:g}")
    shared_legend(figure)
    return figure
