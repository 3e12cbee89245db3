"""Time to find IBD among 5,000 haplotypes.

Segments younger than 50 generations on 10 Mb of a clean array, in CPU seconds on one core. Accuracy is
the whole area under the precision-recall curve, on the pairs of 600 of the haplotypes. The peers cannot
search without reading their input, so `seconds` includes reading on both sides; hap-ibd's is its whole
command. `command_seconds` adds, for us, Python's start-up and the writing of the table. FastSMC runs on 14
time intervals, which is quicker than its usual 69, and its tables are made beforehand. It is told the true
history, as we are. hap-ibd takes none, so it is compared with our runs that assume 10,000 diploids
throughout. Each speed-up is over the quickest such run of ours that is as accurate, to within 0.005.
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
from coalhmm.bench import Dataset, perturb, run_method, write_vcf
from evaluation.framework import Size, colours, panels
from evaluation.speed.timing import afresh, our_command_seconds
from simulations.european import european
from simulations.ibd import FASTSMC_TIMES, IbdTruth

MAX_TIME = 50
SAME_AREA = 0.005
GUESSED_SIZE = 10_000
_SCORES = {"default": {}} | {f"score {score}": {"min_score": score} for score in (0.25, 0.06, 0.03)}
# The method, the history that it is told, its setting's name, and its parameters.
RUNS: list[tuple[str, str, str, dict[str, Any]]] = [
    *(("ibd", history, *setting) for history in ("none", "true") for setting in _SCORES.items()),
    *(
        ("fastsmc", "true", f"{cm:g} cM", {"min_cm": cm, "word": 64, "times": FASTSMC_TIMES})
        for cm in (1.5, 1.0, 0.5)
    ),
    *(("hap-ibd", "none", f"{cm:g} cM", {"min_output": cm, "min_markers": 100}) for cm in (1.5, 1.0, 0.5)),
]


def seconds_to_read(dataset: Dataset) -> float:
    with tempfile.TemporaryDirectory() as folder:
        write_vcf(dataset.haplotypes, path := Path(folder, "data.vcf"))
        coalhmm.load(path, region=f"{dataset.haplotypes.contig}:1-100000")  # imports and compiles
        start = time.process_time()
        coalhmm.load(path)
        return time.process_time() - start


def _row(dataset: Dataset, truth: IbdTruth, method: str, parameters: dict[str, Any]) -> dict[str, Any]:
    with afresh():
        found = run_method(dataset, method, parameters, pairs=1, outputs=["segments"], max_time=MAX_TIME)
    row = {"status": found.status, "auprc": np.nan, "seconds": found.seconds}
    row["command_seconds"] = found.seconds if method == "hap-ibd" else np.nan
    if found.ok:
        segments = found.estimate.segments
        row |= {"auprc": truth.curve(segments, MAX_TIME).area(), "segments": len(segments)}
    return row


def with_speed_ups(table: pd.DataFrame) -> pd.DataFrame:
    """Beside each run of a peer: `ours`, the setting that it is compared with, and the ratios of time."""
    ours, matches = table[table["method"] == "ibd"].sort_values("seconds"), {}
    for index, peer in table[table["method"] != "ibd"].iterrows():
        as_good = ours[(ours["history"] == peer["history"]) & (ours["auprc"] >= peer["auprc"] - SAME_AREA)]
        for own in as_good.head(1).itertuples():
            ratios = peer["seconds"] / own.seconds, peer["command_seconds"] / own.command_seconds
            matches[index] = own.setting, own.auprc, *ratios
    columns = ["ours", "our_auprc", "speed_up", "command_speed_up"]
    return table.join(pd.DataFrame(list(matches.values()), list(matches), columns)).fillna({"ours": ""})


def measure(size: Size) -> pd.DataFrame:
    shape = {"haplotypes": 5000, "length": size(0, 10e6, 30e6), "ancestry_model": msprime.SMCK(1)}
    dataset = european("array", 1, quick=size.quick, **shape)
    told = {"true": dataset, "none": perturb.prior(dataset, GUESSED_SIZE)}
    truth, reading, rows = IbdTruth(dataset, 600), seconds_to_read(dataset), []
    for method, history, setting, parameters in RUNS[:: size(4, 1)]:
        row = _row(told[history], truth, method, parameters)
        if method == "ibd":
            row["seconds"] += reading
        if (method, history) == ("ibd", "none") and not size.quick:
            words = f"ibd --data array --max-time {MAX_TIME} --no-plot -o ibd.tsv"
            words += "".join(f" --min-score {score}" for score in parameters.values())
            row["command_seconds"] = our_command_seconds(told[history].cohort, words)
        rows.append({"method": method, "history": history, "setting": setting} | row)
    return with_speed_ups(pd.DataFrame(rows))


def summary(table: pd.DataFrame) -> pd.DataFrame:
    costs = ["seconds", "command_seconds", "auprc", "speed_up", "command_speed_up"]
    return table[["method", "history", "setting", *costs, "status"]].round(3)


def draw(table: pd.DataFrame) -> Figure:
    figure, (ax,) = panels(1, size=(6, 3.8))
    names = {"ibd": "coalhmm (ours)", "fastsmc": "FastSMC", "hap-ibd": "hap-ibd"}
    table["Method"], table["History given"] = table["method"].map(names), table["history"]
    style: dict[str, Any] = {"style": "History given", "palette": colours(table["Method"]), "markers": True}
    sns.lineplot(table, x="seconds", y="auprc", hue="Method", ax=ax, **style)
    for row in table.dropna(subset="auprc").itertuples():
        if (row.method, row.history) != ("ibd", "none"):
            offset, side = ((-4, 4), "right") if row.method == "ibd" else ((4, -8), "left")
            ax.annotate(
                row.setting, (row.seconds, row.auprc), offset, textcoords="offset points", ha=side, size=7
            )
    ax.set(xlabel="CPU seconds, with reading", ylabel="auPRC", xlim=(-0.5, 1.15 * table["seconds"].max()))
    return figure
