"""ASMC Supplementary Tables 1 and 3 and Supplementary Figure 9: IBD from the MAP time.

A site is IBD if its pair's true TMRCA is under the threshold. As in the paper, ASMC ranks sites by their
MAP time on 160 intervals, with the true history (Table 1) or a constant 10,000 diploids (Table 3), and
the area under the precision-recall curve is taken over the recalls that both methods reach. The paper's
Beagle 4.1 is replaced by its successor hap-ibd, ranked by length. Since the areas depend on where the
rival's recall ends, ASMC's are also given over the paper's own recall ranges. The figure shows the first
replicate, with the common range between the dotted lines.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import coalhmm
from coalhmm.bench import common_recall, run_method
from coalhmm.bench.perturb import prior
from evaluation.framework import Claim, Size, means_table, panels, shared_legend
from simulations.ibd import THRESHOLDS, IbdTruth, ibd_sample

# The lowest and highest recall, ASMC's auPRC, and its percent gain over Beagle, at each threshold.
PUBLISHED = {
    "true": [
        (0.26, 0.98, 0.44, 17.79),
        (0.12, 0.95, 0.54, 21.71),
        (0.07, 0.90, 0.54, 22.66),
        (0.04, 0.86, 0.52, 21.47),
        (0.02, 0.77, 0.49, 19.04),
        (0.01, 0.70, 0.46, 17.58),
        (0.00, 0.49, 0.37, 17.78),
        (0.00, 0.36, 0.29, 19.99),
    ],
    "constant": [
        (0.32, 0.98, 0.38, 19.83),
        (0.15, 0.94, 0.51, 24.80),
        (0.08, 0.90, 0.53, 26.72),
        (0.05, 0.85, 0.53, 26.94),
        (0.03, 0.77, 0.51, 25.49),
        (0.02, 0.70, 0.48, 23.79),
        (0.01, 0.49, 0.37, 18.88),
        (0.00, 0.36, 0.28, 17.68),
    ],
}
HAP_IBD = {"min_output": 0.1, "min_markers": 70}
RECALLS = np.arange(1, 50) / 50
DRAWN = (50, 200, 600)
CUT = "The pairs of 140 haplotypes, every twentieth site and 3 replicates; `--full` has 300 and 10."


def rows(seed: int, size: Size) -> Iterator[dict[str, Any]]:
    dataset = ibd_sample(seed, size.name)
    truth = IbdTruth(dataset, size(20, 140, 300))
    rival = run_method(dataset, "hap-ibd", HAP_IBD, pairs=1, outputs=["segments"])
    pairs = list(zip(truth.first.tolist(), truth.second.tolist(), strict=True))
    options: dict[str, Any] = {"data": "array", "pairs": pairs, "at": truth.positions, "times": "recent"}
    for history, told in {"true": dataset, "constant": prior(dataset, 10_000)}.items():
        result = coalhmm.decode_asmc(
            told.cohort, **options, output="map", execution=coalhmm.Execution(threads=1)
        )
        for limit, (low, high, *_) in zip(THRESHOLDS, PUBLISHED[history], strict=True):
            curves = {"asmc": truth.track_curve(-result["map"].values, limit)}
            if rival.ok:
                curves["hap_ibd"] = truth.curve(rival.estimate.segments, limit)
            common = common_recall(curves.values())
            row = {"history": history, "threshold": limit, "replicate": seed, "status": rival.status}
            row |= {"low": common[0], "high": common[1], "paper_range": curves["asmc"].area(low, high)}
            row |= {"hap_ibd": np.nan} | {name: curve.area(*common) for name, curve in curves.items()}
            for name, curve in curves.items():
                if (history, seed) == ("true", 1) and limit in DRAWN and curve.recall_range[1]:
                    reached = RECALLS[(curve.recall_range[0] <= RECALLS) & (curve.recall_range[1] >= RECALLS)]
                    row[f"{name}_curve"] = " ".join(f"{x:g} {curve.precision(x):.3f}" for x in reached)
            yield row


def measure(size: Size) -> pd.DataFrame:
    table = pd.DataFrame(row for seed in size.seeds(1, 3, 10) for row in rows(seed, size))
    table.insert(4, "gain", 100 * (table["asmc"] / table["hap_ibd"].where(table["hap_ibd"] > 0) - 1))
    return table


def summary(table: pd.DataFrame) -> pd.DataFrame:
    columns = {"low": "Lowest recall", "high": "Highest recall", "asmc": "ASMC", "hap_ibd": "hap-ibd"}
    columns |= {"gain": "Gain (%)", "paper_range": "ASMC, paper's range"}
    return means_table(table, ["history", "threshold"], columns)


def compare(table: pd.DataFrame) -> list[Claim]:
    claims = []
    for (history, limit), own in table.groupby(["history", "threshold"], sort=False):
        *_, area, gain = PUBLISHED[history][THRESHOLDS.index(limit)]
        where = f"{limit} generations, {history} history"
        reason = "Cause not established; the history, the map and the array are stand-ins for the paper's."
        claims.append(Claim.near(f"auPRC, {where}", area, own["paper_range"], tolerance=0.03, reason=reason))
        reason = "The rival is hap-ibd at tuned settings, not Beagle 4.1 at its defaults."
        claims.append(Claim.near(f"Gain (%), {where}", gain, own["gain"], tolerance=3, reason=reason))
    return claims


def draw(table: pd.DataFrame) -> Figure:
    figure, axes = panels(len(DRAWN), sharey=True)
    first = table[(table["history"] == "true") & (table["replicate"] == 1)].set_index("threshold")
    for ax, limit in zip(axes, DRAWN, strict=True):
        for name, label in {"asmc": "ASMC, MAP time", "hap_ibd": "hap-ibd"}.items():
            if isinstance(points := first.loc[limit].get(f"{name}_curve"), str):
                ax.plot(*np.array(points.split(), float).reshape(-1, 2).T, label=label)
        ax.vlines(first.loc[limit, ["low", "high"]].tolist(), 0, 1, color="0.4", linestyle=":")
        ax.set(title=f"Under {limit} generations", xlabel="Recall", xlim=(-0.02, 1.02), ylim=(0, 1.02))
    axes[0].set_ylabel("Precision")
    shared_legend(figure)
    return figure
