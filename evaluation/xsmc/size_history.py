"""Population size history beside PSMC (XSMC paper, Figure 1).

One 50 Mb diploid a replicate; lines are medians and bands the interquartile range. The first three
histories are the paper's. Its zigzag has a fifth of stdpopsim's present sizes and r = 1e-9. The human
(OutOfAfrica_3G09, CEU) and cattle (HolsteinFriesian_1M13) models played no part in designing the
penalised fit. The error is the RMS of ln(estimated / true Ne) over log time from 1,000 to 100,000
generations, with a curve held level beyond the times that it reports. PSMC runs with
`-N25 -t15 -r5 -p 4+25*2+4+6`, not the coarse built-in pattern that the paper used. PSMC and the penalised
fit estimate the recombination rate; the paper's estimator (XSMC draws) is given the true one.
"""

import time
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

import coalhmm
from coalhmm.bench import Unavailable, psmcfa, run_psmc
from evaluation.framework import Claim, Size, means_table, panels, shared
from evaluation.papers.looks import BARS, QUARTILE_BANDS, legend, method_colours
from simulations.size_histories import HISTORIES, as_cohort, genome

PAPERS = ("constant", "growth", "zigzag")
FIRST_SEED = 1001  # lower seeds were used in designing the fit
SCORED = np.geomspace(1e3, 1e5, 401)[:-1] * 10 ** (1 / 400)
DRAWN = np.round(np.geomspace(10**2.5, 10**5.5, 49))
DEFAULT, DRAWS, ITERATED, PSMC = "coalhmm ne", "XSMC draws", "XSMC draws, 5 rounds", "PSMC"
OURS: dict[str, dict[str, Any]] = {
    DEFAULT: {},
    DRAWS: {"method": "xsmc"},
    ITERATED: {"method": "xsmc", "rounds": 5},
}
CUT = (
    "The paper's estimator is iterated on 5 replicates, and the two further models have 10; `--full` has 25."
)


def _curve(name: str, sizes: np.ndarray) -> dict[str, Any]:
    return {"method": name, "status": "ok"} | {f"ne_{t:.0f}": ne for t, ne in zip(DRAWN, sizes, strict=True)}


def _rms(sizes: np.ndarray, truth: coalhmm.SizeHistory) -> float:
    return float(np.sqrt(np.mean(np.log(sizes / truth.size_at(SCORED)) ** 2)))


@shared
def true_history(name: str) -> coalhmm.SizeHistory:
    return HISTORIES[name]().truth


def replicate(name: str, seed: int, length: float, methods: list[str]) -> list[dict[str, Any]]:
    history, truth, rows = HISTORIES[name](), true_history(name), []
    trees = genome(history, length, seed)
    for method in methods:
        cohort, start = as_cohort(trees, history, give_rate=method != DEFAULT), time.process_time()
        found = coalhmm.estimate_size_history(cohort, execution=coalhmm.Execution(threads=1), **OURS[method])
        seconds, times, true = time.process_time() - start, found.generation, truth.size_at(found.generation)
        level = np.exp(np.interp(np.log(SCORED), np.log(times), np.log(found.ne)))
        scores = {
            "error": _rms(level, truth),
            "coverage": np.mean((found.lower <= true) & (true <= found.upper)),
            "rate_ratio": found.recombination_rate / history.recombination_rate
            if method == DEFAULT
            else np.nan,
            "seconds": seconds,
        }
        rows.append(scores | _curve(method, np.interp(DRAWN, times, found.ne, np.nan, np.nan)))
    try:
        if length < 5e7:
            raise Unavailable("not run at toy size")
        fitted, seconds = run_psmc(psmcfa(as_cohort(trees, history)), history.mutation_rate)
        scores = {"error": _rms(fitted.size_at(SCORED), truth), "seconds": seconds}
        rows.append(scores | _curve(PSMC, fitted.size_at(DRAWN)))
    except Unavailable as reason:
        rows.append({"method": PSMC, "status": f"skipped: {reason}"})
    return rows


def measure(size: Size) -> pd.DataFrame:
    rows = []
    for name in PAPERS if size.quick else HISTORIES:
        rows.append({"history": name, "replicate": 0} | _curve("truth", true_history(name).size_at(DRAWN)))
        for number in size.seeds(1, 25 if name in PAPERS else 10, 25):
            methods = list(OURS)[: size(2 if name == "zigzag" else 1, 3 if number <= 5 else 2, 3)]
            found = replicate(name, FIRST_SEED + number - 1, size(1e7, 5e7), methods)
            rows += [{"history": name, "replicate": number} | row for row in found]
    table = pd.DataFrame(rows)
    return table[sorted(table, key=lambda column: column.startswith("ne_"))]


def summary(table: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "error": "RMS error of ln Ne",
        "coverage": "90% band's coverage",
        "rate_ratio": "Fitted / true r",
        "seconds": "CPU seconds",
    }
    return means_table(table[table["method"] != "truth"], ["history", "method"], columns)


def compare(table: pd.DataFrame) -> list[Claim]:
    reason = "PSMC runs with its usual pattern here, not the paper's coarse one, and its error varies widely."
    claims = []
    for name in PAPERS:
        errors = table[table["history"] == name].pivot(index="replicate", columns="method", values="error")
        for method in (own for own in (DRAWS, DEFAULT) if own in errors):
            if name == "constant":
                claims.append(
                    Claim.bounded(f"Error, {name}: {method}", "acceptable", errors[method], high=0.2)
                )
                continue
            what, gain = f"PSMC's error less ours, {name}: {method}", errors[PSMC] - errors[method]
            claim = Claim.bounded(what, "better than PSMC", gain, low=0, reason=reason)
            claims.append(claim.testing("psmc" if method == DRAWS else ""))
    return claims


def draw(table: pd.DataFrame) -> Figure:
    names, palette = table["history"].unique(), method_colours(OURS, [PSMC])
    curves = [f"ne_{t:.0f}" for t in DRAWN]
    figure, axes = panels(len(names) + 1, size=(3.6, 2.9))
    for ax, name in zip(axes, names, strict=False):
        own = table[(table["history"] == name) & (table["status"] == "ok")]
        for method in (PSMC, DRAWS, DEFAULT):
            sizes = own.loc[own["method"] == method, curves]
            low, middle, high = sizes.quantile([0.25, 0.5, 0.75]).to_numpy() * np.where(
                sizes.notna().mean() >= 0.5, 1, np.nan
            )
            ax.fill_between(DRAWN, low, high, color=palette[method], alpha=0.25, linewidth=0)
            ax.plot(DRAWN, middle, color=palette[method], label=method)
        truth = own.loc[own["method"] == "truth", curves].to_numpy()[0]
        ax.plot(DRAWN, truth, color="0.2", linestyle="--", linewidth=1, label="Truth")
        ax.set(
            xscale="log", yscale="log", title=name.capitalize(), xlabel="Generations ago", ylabel="Diploid Ne"
        )
        ax.set_ylim(truth.min() / 4, min(truth.max() * 4, 3e5))
    ran = table.dropna(subset="error")
    style: dict[str, Any] = {
        "errorbar": "se",
        "palette": palette,
        "err_kws": {"linewidth": 0.8},
        "saturation": 1,
    }
    sns.barplot(ran, x="history", y="error", hue="method", legend=False, ax=axes[-1], **style)
    if ITERATED in set(ran["method"]):
        axes[-1].fill_between([], [], color=palette[ITERATED], label=ITERATED)
    axes[-1].set(title="Error", xlabel="History", ylabel="RMS error of ln Ne")
    legend(figure, f"{QUARTILE_BANDS}. {BARS}", OURS, columns=5)
    return figure
