"""Split times and gene flow, beside MSMC2.

Two diploids from each of two populations, on 100 Mb in contigs of 5 Mb. In odd replicates all sizes are
10,000; in even ones the populations have 20,000 and 4,000. Gene flow is a steady migration rate of 0.25 over
the split time. Both methods are told only the mutation rate. MSMC2's split time is that at which its relative
cross-coalescence rate (rCCR) reaches 0.5. The band's coverage is the share of times, from a tenth of the
split time to the split, at which it holds the true rCCR. The real data are chromosomes 14 to 22 of the two
Yoruba and two French of MSMC2's tutorial, unedited; they are scored against the tutorial's own curve from
all autosomes. Bars are 90% intervals, and dotted lines mark an error of 15%.
"""

import time
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import coalhmm
from coalhmm.analyses.split import half_time
from coalhmm.bench import Unavailable, run_msmc2_split
from evaluation.framework import Size, colours, panels, shared_legend
from simulations import public_files
from simulations.splits import MUTATION_RATE, genomes, split_model, true_rccr

CLEAN, FLOW, REAL = "Clean split", "Gene flow", "Yoruba and French"
CASES = [(CLEAN, 1000), (CLEAN, 3000), (CLEAN, 10_000), (FLOW, 3000), (FLOW, 10_000)]
SIZES = (2e4, 4e3, 1e4), (1e4, 1e4, 1e4)
EVERY_PAIR = [
    *(list(combinations(own, 2)) for own in (range(4), range(4, 8))),
    list(product(range(4), range(4, 8))),
]
DISJOINT_PAIRS = [(0, 1), (2, 3)], [(4, 5), (6, 7)], [(0, 4), (1, 5), (2, 6), (3, 7)]
TUTORIAL = (
    "msmc2/chr14.multihetsep.txt",
    "msmc2/chr15.multihetsep.txt",
    "msmc2/chr16.multihetsep.txt",
    "msmc2/chr17.multihetsep.txt",
    "msmc2/chr18.multihetsep.txt",
    "msmc2/chr19.multihetsep.txt",
    "msmc2/chr20.multihetsep.txt",
    "msmc2/chr21.multihetsep.txt",
    "msmc2/chr22.multihetsep.txt",
    "msmc2/combined.final.txt",
)
CUT = (
    "4 replicates of each case. MSMC2 takes minutes, so it runs on the first replicate alone, with the 8 "
    "pairs in which each haplotype is used once within and once across. `--full` has 10, and MSMC2 with all "
    "28 pairs on every clean split."
)


def _ours(cohort: coalhmm.Cohort, homes: dict[str, str]) -> tuple[coalhmm.Split, dict[str, Any]]:
    start = time.process_time()
    (split,) = coalhmm.estimate_splits(cohort, homes, execution=coalhmm.Execution(threads=1)).splits.values()
    row = {"method": "coalhmm", "status": "ok", "seconds": time.process_time() - start, "model": split.model}
    return split, row | split.time._asdict() | {"half": split.half_time.estimate, "evidence": split.evidence}


def _msmc2(cohort: coalhmm.Cohort, pairs: Any) -> dict[str, Any]:
    try:
        times, rccr, seconds = run_msmc2_split(cohort, *pairs)
    except Unavailable as reason:
        return {"method": "msmc2", "status": f"skipped: {reason}"}
    except RuntimeError:  # as it did across a clean split at 10,000 generations
        return {"method": "msmc2", "status": "stopped with an error"}
    half = half_time(times, rccr)
    return {"method": "msmc2", "status": "ok", "seconds": seconds, "estimate": half, "half": half}


def _tutorial() -> list[dict[str, Any]]:
    if not (files := public_files.find(*TUTORIAL)):
        return []
    published = pd.read_csv(files[-1], sep="\t")[:-1]
    times = (published["left_time_boundary"] + published["right_time_boundary"]) / (2 * MUTATION_RATE)
    rccr = 2 * published["lambda_01"] / (published["lambda_00"] + published["lambda_11"])
    homes = {f"sample{number}": home for number, home in enumerate(["Yoruba"] * 2 + ["French"] * 2)}
    split, row = _ours(coalhmm.load(files[:-1], mutation_rate=MUTATION_RATE), homes)
    truth = half_time(times.to_numpy(), rccr.to_numpy())
    return [{"case": REAL, "truth": round(truth), "replicate": 1} | row | split.half_time._asdict()]


def measure(size: Size) -> pd.DataFrame:
    rows = []
    for number, (case, truth) in enumerate(size(CASES[2::2], CASES)):
        for seed in size.seeds(1, 4, 10):
            model = split_model(truth, 0.25 * (case == FLOW), SIZES[seed % 2])
            contigs, homes = genomes(model, size(5, 100), 1000 * (number + 1) + seed)
            cohort = coalhmm.load(contigs, mutation_rate=MUTATION_RATE)
            split, ours = _ours(cohort, homes)
            scored = (split.generation > truth / 10) & (split.generation < truth)
            true = true_rccr(model, split.generation[scored]).round(6)
            ours["band"] = np.mean((split.rccr.lower[scored] <= true) & (true <= split.rccr.upper[scored]))
            row = {"case": case, "truth": truth, "replicate": seed}
            rows.append(row | ours)
            if case == CLEAN and size(False, (number, seed) == (0, 1), True):
                rows.append(row | _msmc2(cohort, size(None, DISJOINT_PAIRS, EVERY_PAIR)))
    return pd.DataFrame(rows + ([] if size.quick else _tutorial()))


def summary(table: pd.DataFrame) -> pd.DataFrame:
    def described(own: pd.DataFrame) -> pd.Series:
        truth, count, is_ours = own.name[1], len(own), own["lower"].notna().any()
        errors = own["estimate"] / truth - 1
        covered = ((own["lower"] <= truth) & (truth <= own["upper"])).sum()
        cells = {
            "Replicates": count,
            "Error of the time": " to ".join(
                dict.fromkeys(f"{one:+.0%}" for one in errors.agg(["min", "max"]))
            ),
            "Interval covers": f"{covered} of {count}" if is_ours else "",
            "Band covers": f"{own['band'].mean():.0%}" if own["band"].notna().any() else "",
            "Called gene flow": f"{(own['model'] == 'gene flow').sum()} of {count}" if is_ours else "",
            "CPU seconds": f"{own['seconds'].mean():.3g}",
        }
        return pd.Series(cells)

    groups = table[table["status"] == "ok"].groupby(["case", "truth", "method"], sort=False)
    return groups.apply(described).reset_index().rename(columns={"truth": "generations"})


def draw(table: pd.DataFrame) -> Figure:
    table = table[table["status"] == "ok"]
    palette, cases = colours(table["method"]), table.groupby("case", sort=False)
    figure, axes = panels(len(cases), sharey=True)
    for ax, (case, own) in zip(axes, cases, strict=True):
        truths = sorted(own["truth"].unique())
        for method, rows in own.groupby("method", sort=False):
            shift = (rows["replicate"] - own["replicate"].mean()) * 0.6 / own["replicate"].max()
            at = np.searchsorted(truths, rows["truth"]) + shift
            estimate, lower, upper = (rows[name] / rows["truth"] for name in ("estimate", "lower", "upper"))
            ax.vlines(at, lower, upper, color=palette[method], linewidth=1)
            ax.plot(at, estimate, "o", markersize=3.5, color=palette[method], label=method)
        for mark in 0.85, 1, 1.15:
            ax.axhline(mark, color="0.6", linewidth=0.7, linestyle="-" if mark == 1 else ":")
        ax.set_xticks(range(len(truths)), [f"{one:,}" for one in truths])
        label = "Published time of rCCR 0.5" if case == REAL else "True split time"
        ax.set(title=case, xlabel=f"{label} (generations)", xlim=(-0.5, len(truths) - 0.5))
    axes[0].set_ylabel("Estimate over that time")
    shared_legend(figure)
    return figure
