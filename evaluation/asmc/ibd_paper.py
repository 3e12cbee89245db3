"""ASMC Supplementary Tables 1 and 3 and Supplementary Figure 9: IBD from the MAP time.

The data are those of Figure 1B. A site is IBD if its pair's true TMRCA is under the threshold. As in the
paper, ASMC ranks sites by their MAP time on 160 intervals, with the true history (Table 1) or a constant
10,000 diploids (Table 3), and the area under the precision-recall curve is taken over the recalls that both
methods reach. The paper's Beagle 4.1 is replaced by its successor hap-ibd, ranked by length, at the best of
four settings for each curve. Since the areas depend on where the rival's recall ends, ASMC's are also given
over the paper's own recall ranges.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import coalhmm
from coalhmm.bench import common_recall
from coalhmm.bench.perturb import prior
from evaluation.framework import Claim, Size, means_table, panels
from evaluation.papers.accuracy import inputs as inputs
from evaluation.papers.accuracy import workload
from evaluation.papers.looks import BLUES, OTHER_HUES, legend
from evaluation.papers.rows import SHARE, together
from simulations.ibd import THRESHOLDS, IbdTruth, best_hap_ibd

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
AREA_SE = 0.01  # the largest that the tables print
RECALLS = np.arange(1, 50) / 50
DRAWN = (50, 200, 600)
CUT = "Every twentieth site and 3 replicates; `--full` has 10."


def rows(seed: int, size: Size) -> Iterator[dict[str, Any]]:
    dataset = workload("array", seed, size)
    truth = IbdTruth(dataset, size(20, 300))
    rival = best_hap_ibd(dataset, truth, THRESHOLDS, quick=size.quick)
    status = rival if isinstance(rival, str) else "ok"
    pairs = list(zip(truth.first.tolist(), truth.second.tolist(), strict=True))
    options: dict[str, Any] = {"data": "array", "pairs": pairs, "at": truth.positions, "times": "recent"}
    for history, told in {"true": dataset, "constant": prior(dataset, 10_000)}.items():
        result = coalhmm.decode_asmc(
            told.cohort, **options, output="map", execution=coalhmm.Execution(threads=1)
        )
        for limit, (low, high, *_) in zip(THRESHOLDS, PUBLISHED[history], strict=True):
            curves = {"asmc": truth.track_curve(-result["map"].values, limit)}
            if not isinstance(rival, str):
                curves["hap_ibd"] = rival[limit]
            common = common_recall(curves.values())
            row = {"history": history, "threshold": limit, "replicate": seed, "status": status}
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
    claims, limits = [], ", ".join(map(str, THRESHOLDS))
    for history, published in PUBLISHED.items():
        runs = [table[(table["history"] == history) & (table["threshold"] == t)] for t in THRESHOLDS]
        for limit, (*_, area, _), own in zip(THRESHOLDS, published, runs, strict=True):
            what = f"auPRC, {limit} generations, {history} history"
            claim = Claim.near(what, area, own["paper_range"], published_se=AREA_SE, tolerance=SHARE)
            claims.append(claim.testing("ibd" if history == "true" else ""))
        gains = [Claim.bounded("", "not compared", own["gain"], low=0) for own in runs]
        claims.append(together(f"Gain over hap-ibd (%) at {limits}, {history} history", gains))
    printed = "; ".join(f"{gain:g}" for *_, gain in PUBLISHED["true"])
    beagle = Claim.untested(f"Gain over Beagle (%) at {limits}", printed, "Beagle 4.1 is not run.")
    return [*claims, beagle.testing("beagle")]


def draw(table: pd.DataFrame) -> Figure:
    figure, axes = panels(len(DRAWN), sharey=True)
    palette = {"ASMC, MAP time": BLUES[0], "hap-ibd": OTHER_HUES[1]}
    first = table[(table["history"] == "true") & (table["replicate"] == 1)].set_index("threshold")
    for ax, limit in zip(axes, DRAWN, strict=True):
        for name, (label, colour) in zip(("asmc", "hap_ibd"), palette.items(), strict=True):
            if isinstance(points := first.loc[limit].get(f"{name}_curve"), str):
                ax.plot(*np.array(points.split(), float).reshape(-1, 2).T, color=colour, label=label)
        common = first.loc[limit, ["low", "high"]].tolist()
        ax.vlines(common, 0, 1, color="0.4", linestyle=":", label="Recalls that both reach")
        ax.set(title=f"Under {limit} generations", xlabel="Recall", xlim=(-0.02, 1.02), ylim=(0, 1.02))
    axes[0].set_ylabel("Precision")
    legend(figure, "The first replicate", ["ASMC, MAP time"])
    return figure
