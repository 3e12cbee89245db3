"""Recent Ne from arrays, and IBD under the prior that is learnt from them.

Eight chromosomes of 50 cM with hotspots and 225 SNPs a Mb; 0.1% of the alleles are miscalled, and each
individual has 0.1 phase switches a cM. The size is 10,000, or has grown from 5,000 to 100,000 in 200
generations, or fell from 10,000 to 1,000 thirty generations ago. Errors are taken from 15 to 100 generations.
GONE2 gets the true phase and the SNPs with a minor allele frequency over 5%, and the better of its phased and
unphased modes counts. The IBD total is the sum of `cm` times `score` among 64 of the diploids, at the default
`--min-score`. Each line is a replicate, and the truth is black.
"""

import time
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import coalhmm
from coalhmm.bench import Unavailable, run_gone2
from evaluation.framework import Size, colours, panels, shared_legend
from simulations.recent_sizes import COUNTED, HISTORIES, IBD_TIMES, Genome, genome

TIMES = np.geomspace(15, 100, 16)
CURVE = [f"ne_{time:.0f}" for time in TIMES]
ALONE_THREAD = coalhmm.Execution(threads=1)
CUT = "1 replicate; `--full` has 10. GONE2 takes minutes, so it runs on the first replicate of 150 diploids."


def _scores(sizes: np.ndarray, truth: coalhmm.SizeHistory) -> dict[str, float]:
    ratios = sizes / truth.size_at(TIMES)
    errors = {
        "rms_log_error": np.sqrt(np.mean(np.log(ratios) ** 2)),
        "within_25": np.mean(abs(ratios - 1) < 0.25),
    }
    return errors | dict(zip(CURVE, sizes, strict=True))


def _ours(cohort: coalhmm.Cohort, truth: coalhmm.SizeHistory) -> dict[str, Any]:
    start = time.process_time()
    found = coalhmm.estimate_size_history(cohort, data="array")
    seconds = time.process_time() - start
    ne, lower, upper = (
        np.interp(TIMES, found.generation, own) for own in (found.ne, found.lower, found.upper)
    )
    covered = np.mean((lower < truth.size_at(TIMES)) & (truth.size_at(TIMES) < upper))
    return {"method": "coalhmm", "status": "ok", "seconds": seconds, "coverage": covered} | _scores(ne, truth)


def _gone2(cohort: coalhmm.Cohort, truth: coalhmm.SizeHistory) -> dict[str, Any]:
    try:
        runs = [run_gone2(cohort, ["-g", mode], least_frequency=0.05) for mode in "02"]
    except Unavailable as reason:
        return {"method": "GONE2", "status": f"skipped: {reason}"}
    scored = ({"seconds": seconds} | _scores(history.size_at(TIMES), truth) for history, seconds in runs)
    return {"method": "GONE2", "status": "ok"} | min(scored, key=lambda own: own["rms_log_error"])


def _ibd(simulated: Genome, cohort: coalhmm.Cohort, truth: coalhmm.SizeHistory) -> dict[str, float]:
    """The total over the true one, under the prior of the whole cohort and under the true history."""
    used = coalhmm.find_ibd(cohort, data="array", max_time=IBD_TIMES[0], pairs=1).attrs
    priors = {"learnt": coalhmm.SizeHistory(used["prior_times"], used["prior_sizes"]), "true": truth}
    few, totals = simulated.cohort(COUNTED), {}
    for name, prior in priors.items():
        for limit, true_cm in zip(IBD_TIMES, simulated.ibd_cm, strict=True):
            found = coalhmm.find_ibd(
                few.with_history(prior), data="array", max_time=limit, execution=ALONE_THREAD
            )
            totals[f"ibd_{limit}_{name}_prior"] = float(found["cm"] @ found["score"]) / true_cm
    return totals


def measure(size: Size) -> pd.DataFrame:
    rows, counts = [], size((COUNTED,), (150, 1000))
    for seed in size.seeds(1, 1, 10):
        for name, truth in list(HISTORIES.items())[size(2, 0) :]:
            simulated = genome(truth, counts[-1], size(1, 8), 10 + seed)
            if not rows:
                _ours(simulated.cohort(COUNTED), truth)  # compiles
            for diploids in counts:
                cohort, row = (
                    simulated.cohort(diploids),
                    {"history": name, "diploids": diploids, "replicate": seed},
                )
                is_first = diploids == counts[0]
                rows.append(row | _ours(cohort, truth) | (_ibd(simulated, cohort, truth) if is_first else {}))
                if is_first and seed == 1 and not size.quick:
                    rows.append(row | _gone2(simulated.cohort(diploids, switches_per_cm=0), truth))
    return pd.DataFrame(rows)


def summary(table: pd.DataFrame) -> pd.DataFrame:
    names = {
        "rms_log_error": "RMS error of ln Ne",
        "within_25": "Share of times within 25%",
        "coverage": "Coverage of the 90% band",
        "seconds": "CPU seconds",
    } | {
        f"ibd_{limit}_{prior}_prior": f"IBD under {limit} generations over the truth, {prior} prior"
        for limit in IBD_TIMES
        for prior in ("learnt", "true")
    }
    groups = table[table["status"] == "ok"].groupby(["history", "diploids", "method"], sort=False)
    means = groups[list(names)].mean().map(lambda value: "" if np.isnan(value) else f"{value:.2f}")
    return means.rename(columns=names).reset_index()


def draw(table: pd.DataFrame) -> Figure:
    table = table[table["status"] == "ok"]
    labels = table["method"] + ", " + table["diploids"].astype(str) + " diploids"
    histories, palette = table["history"].unique(), colours(labels)
    figure, axes = panels(len(histories), columns=len(histories), size=(3.4, 3))
    for ax, name in zip(axes, histories, strict=True):
        for label, colour in palette.items():
            curves = table.loc[(table["history"] == name) & (labels == label), CURVE].to_numpy()
            for line in ax.plot(TIMES, curves.T, color=colour, linewidth=1.2)[:1]:
                line.set_label(label)
        fine = np.geomspace(TIMES[0], TIMES[-1], 200)
        ax.plot(fine, HISTORIES[name].size_at(fine), color="black", linewidth=1, label="Truth")
        ax.set(yscale="log", ylim=(300, 1e6), title=name, xlabel="Generations ago", ylabel="Ne")
    shared_legend(figure)
    return figure
