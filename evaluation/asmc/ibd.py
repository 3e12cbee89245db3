"""`coalhmm ibd` beside ASMC, FastSMC and hap-ibd, on clean and on noisy arrays.

The data have the ASMC paper's history and map. The noise is 0.1% of alleles miscalled and a phase switch in
every 10 cM. After a switch, a haplotype is scored against the genome that it then copies. Our caller is
shown with its defaults, which give one score to a whole segment, and with `--profile --min-score 0.02`.
ASMC is also ours: `coalhmm asmc`'s P(T < t) at every site of every pair. hap-ibd gets the best of four
settings for each curve.

`area` is the whole area under the precision-recall curve, to which unreached recall adds nothing. The
gains are the ASMC paper's: the percent more area over the recalls that both methods reach.
"""

from collections.abc import Iterator
from typing import Any

import msprime
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

import coalhmm
from coalhmm.bench import Dataset, PrecisionRecall, common_recall, run_method
from evaluation.framework import Size, means_table, panels
from evaluation.papers.accuracy import inputs as inputs
from evaluation.papers.accuracy import workload
from evaluation.papers.curves import log_ticks
from evaluation.papers.looks import BARS, LINES, legend, method_colours
from simulations.ibd import FASTSMC_TIMES, THRESHOLDS, IbdTruth, best_hap_ibd
from simulations.noise import with_noise

OURS: dict[str, dict[str, Any]] = {"default": {}, "profile": {"profile": True, "min_score": 0.02}}
FEWER = {"haplotypes": 200, "ancestry_model": msprime.SMCK(1)}
SEGMENTS: dict[str, Any] = {"pairs": 1, "outputs": ["segments"]}
CUT = (
    "200 haplotypes, every twentieth site and 3 replicates; `--full` has 300 and 10. FastSMC without hashing "
    "is slow, so it runs only on the first clean replicate, at 400 and 600 generations."
)
Curves = dict[int, PrecisionRecall]


def ours(dataset: Dataset, truth: IbdTruth, limit: int, options: dict[str, Any]) -> PrecisionRecall:
    one_thread = coalhmm.Execution(threads=1)
    found = coalhmm.find_ibd(dataset.cohort, data="array", max_time=limit, execution=one_thread, **options)
    numbers = {side: found[side].cat.codes for side in ("first", "second")}
    return truth.curve(found.assign(**numbers, end=found["end"] + 1), limit)


def asmc(dataset: Dataset, truth: IbdTruth) -> Curves:
    options: dict[str, Any] = {
        "data": "array",
        "at": truth.positions,
        "execution": coalhmm.Execution(threads=1),
    }
    below = coalhmm.decode_asmc(dataset.cohort, output="below", thresholds=THRESHOLDS, **options)[
        "below"
    ].values
    return {limit: truth.track_curve(below[..., i], limit) for i, limit in enumerate(THRESHOLDS)}


def fastsmc(dataset: Dataset, truth: IbdTruth, limits: tuple[int, ...], hashing: bool) -> Curves | str:
    options = {"times": FASTSMC_TIMES, "limits": limits, "hashing": hashing}
    found = run_method(dataset, "fastsmc", options, max_time=limits[0], **SEGMENTS)
    return {t: truth.curve(found.estimate.extra[str(t)], t) for t in limits} if found.ok else found.status


def gain(own: PrecisionRecall, rival: PrecisionRecall) -> float:
    recalls = common_recall([own, rival])
    return 100 * (own.area(*recalls) / (rival.area(*recalls) or float("nan")) - 1)


def rows(dataset: Dataset, size: Size, unhashed: bool) -> Iterator[dict[str, Any]]:
    truth, limits = IbdTruth(dataset), size((200, 600), THRESHOLDS)
    own = {name: {t: ours(dataset, truth, t, options) for t in limits} for name, options in OURS.items()}
    rivals = {
        "ASMC": asmc(dataset, truth),
        "FastSMC": fastsmc(dataset, truth, limits, hashing=True),
        "hap-ibd": best_hap_ibd(dataset, truth, limits, quick=size.quick),
    }
    if unhashed:
        rivals["FastSMC, no hashing"] = fastsmc(
            dataset, truth, size((600,), (400, 600), limits), hashing=False
        )
    for method, curves in ({f"coalhmm, {name}": curves for name, curves in own.items()} | rivals).items():
        for limit in limits if isinstance(curves, str) else (t for t in limits if t in curves):
            row: dict[str, Any] = {"threshold": limit, "method": method, "replicate": dataset.seed}
            if isinstance(curves, str):
                yield row | {"status": curves}
                continue
            row |= {"status": "ok", "area": curves[limit].area(), "recall": curves[limit].recall_range[1]}
            yield row | {
                f"{name}_gain": gain(own[name][limit], curves[limit]) for name in own if method in rivals
            }


def measure(size: Size) -> pd.DataFrame:
    found = []
    for seed in size.seeds(1, 3, 10):
        clean = workload("array", seed, size, **size({}, FEWER, {}))
        for data, dataset in {"clean": clean, "noisy": with_noise(clean)}.items():
            unhashed = size(False, (seed, data) == (1, "clean"), True)
            found += [{"data": data} | row for row in rows(dataset, size, unhashed)]
    return pd.DataFrame(found)


def summary(table: pd.DataFrame) -> pd.DataFrame:
    columns = {"area": "Whole area", "default_gain": "Our gain (%)", "profile_gain": "With --profile (%)"}
    by = ["data", "threshold", "method"]
    shown = table[table["threshold"].isin((50, 200, 600))]
    return means_table(shown.sort_values(by[:2], kind="stable"), by, columns)


def draw(table: pd.DataFrame) -> Figure:
    figure, axes = panels(8, columns=4, size=(2.9, 2.7))
    own_methods = [*(f"coalhmm, {name}" for name in OURS), "ASMC"]
    palette = method_colours(own_methods, ["FastSMC", "hap-ibd", "FastSMC, no hashing"])
    style: dict[str, Any] = {"x": "threshold", "hue": "method", "palette": palette, **LINES}
    for row, (data, own) in enumerate(table.groupby("data")):
        first, *others = axes[4 * row : 4 * row + 4]
        sns.lineplot(own.dropna(subset="area"), y="area", ax=first, **style)
        first.set(title=f"{str(data).capitalize()} data", ylabel="Area under the curve")
        for ax, rival in zip(others, ("FastSMC", "hap-ibd", "ASMC"), strict=True):
            gains = own[own["method"] == rival]
            for name in OURS:
                ours_over = gains.assign(method=f"coalhmm, {name}").dropna(subset=f"{name}_gain")
                if len(ours_over):
                    sns.lineplot(ours_over, y=f"{name}_gain", ax=ax, **style)
            ax.axhline(0, color="0.6", linewidth=0.7)
            ax.set(title=f"{str(data).capitalize()}: over {rival}", ylabel="Our gain in area (%)")
    for ax in axes:
        ax.set_xlabel("Threshold (generations)")
        log_ticks(ax, (25, 50, 100, 200, 600))
    legend(figure, BARS, own_methods, columns=6)
    return figure
