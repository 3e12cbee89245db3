"""Time to find IBD among 5,000 haplotypes.

Segments younger than 50 generations on 10 Mb of a clean array, in CPU seconds on one core. Accuracy is
the whole area under the precision-recall curve, on the pairs of 600 of the haplotypes. The peers' times
include reading their input; ours starts from genotypes in memory, so the time to read the same VCF is
measured too and added. FastSMC runs on 14 time intervals, which is quicker than its usual 69. Each
speed-up is over the quickest run of ours that is at least as accurate.
"""

import tempfile
import time
from pathlib import Path
from typing import Any

import msprime
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

import coalhmm
from coalhmm.bench import Dataset, run_method, write_vcf
from evaluation.framework import Size, colours, panels
from simulations.european import european
from simulations.ibd import FASTSMC_TIMES, IbdTruth

MAX_TIME = 50
RUNS: list[tuple[str, str, dict[str, Any]]] = [
    ("ibd", "default", {}),
    ("ibd", "score 0.25", {"min_score": 0.25}),
    ("ibd", "score 0.03", {"min_score": 0.03}),
    ("fastsmc", "1.5 cM (default)", {"min_cm": 1.5, "word": 64, "times": FASTSMC_TIMES}),
    ("fastsmc", "1 cM", {"min_cm": 1.0, "word": 64, "times": FASTSMC_TIMES}),
    ("fastsmc", "0.5 cM", {"min_cm": 0.5, "word": 64, "times": FASTSMC_TIMES}),
    ("hap-ibd", "1 cM", {"min_output": 1.0, "min_markers": 100}),
]


def seconds_to_read(dataset: Dataset) -> float:
    with tempfile.TemporaryDirectory() as folder:
        write_vcf(dataset.haplotypes, path := Path(folder, "data.vcf"))
        coalhmm.load(path, region=f"{dataset.haplotypes.contig}:1-100000")  # imports and compiles
        start = time.process_time()
        coalhmm.load(path)
        return time.process_time() - start


def measure(size: Size) -> pd.DataFrame:
    shape = {"haplotypes": 5000, "length": size(0, 10e6, 30e6), "ancestry_model": msprime.SMCK(1)}
    dataset = european("array", 1, quick=size.quick, **shape)
    truth, reading, rows = IbdTruth(dataset, 600), seconds_to_read(dataset), []
    for method, label, parameters in RUNS[:: size(3, 1)]:
        found = run_method(dataset, method, parameters, pairs=1, outputs=["segments"], max_time=MAX_TIME)
        row = {"method": method, "setting": label, "status": found.status, "auprc": np.nan}
        row["reading_seconds"] = reading if method == "ibd" else 0.0
        row["seconds"] = found.seconds + row["reading_seconds"]
        if found.ok:
            segments = found.estimate.segments
            row |= {"auprc": truth.curve(segments, MAX_TIME).area(), "segments": len(segments)}
        rows.append(row)
    table = pd.DataFrame(rows)
    ours = table[table["method"] == "ibd"]
    table["speed_up"] = table["seconds"] / [
        ours["seconds"][ours["auprc"] >= own].min() for own in table["auprc"]
    ]
    table.loc[ours.index, "speed_up"] = np.nan
    return table


def summary(table: pd.DataFrame) -> pd.DataFrame:
    return table[["method", "setting", "seconds", "auprc", "speed_up", "status"]].round(3)


def draw(table: pd.DataFrame) -> Figure:
    figure, (ax,) = panels(1, size=(4.8, 3.2))
    sns.lineplot(
        table, x="seconds", y="auprc", hue="method", palette=colours(table["method"]), marker="o", ax=ax
    )
    for row in table.dropna(subset="auprc").itertuples():
        offset, side = ((-4, 4), "right") if row.method == "ibd" else ((4, -8), "left")
        ax.annotate(
            row.setting, (row.seconds, row.auprc), offset, textcoords="offset points", ha=side, size=7
        )
    ax.set(xlabel="CPU seconds", ylabel="auPRC", xlim=(-0.5, 1.15 * table["seconds"].max()))
    return figure
