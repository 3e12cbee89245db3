"""Plots of a study's tables."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from coalhmm.bench.report import summarise
from coalhmm.plot.style import colours, panels, plain, shared_legend, theme

LABELS = {
    "kinship_r2": "Kinship r²",
    "site_r2": "Per-site r²",
    "pointwise_r2": "Pointwise r²",
    "rmse": "RMSE (generations)",
    "bias": "Mean / true mean \N{MINUS SIGN} 1",
    "err_a": "Absolute error (generations)",
    "err_b": "Absolute log₁₀ error",
    "coverage": "Coverage of the 95% interval",
    "ibd_auprc": "IBD auPRC, common recall",
    "ibd_average_precision": "IBD average precision",
    "history_error": "RMS log₁₀ error of Ne",
    "seconds": "Decoding (CPU s)",
    "preparation_seconds": "Preparation (CPU s)",
    "peak_mb": "Peak memory (MB)",
}
_IDEAL = {"bias": 0.0, "coverage": 0.95}
_ACCURACY = ("pointwise_r2", "kinship_r2", "rmse")


def _nothing(why: str) -> Figure:
    figure = Figure(figsize=(5, 1))
    figure.text(0.5, 0.5, why, ha="center", va="center")
    return figure


def _dots(
    table: pd.DataFrame, value: str, low: pd.Series, high: pd.Series, methods: Iterable[str]
) -> tuple[Figure, dict[str, Any]]:
    """A panel for each metric, a row for each scenario, and a colour for each method."""
    scenarios, names = list(table["scenario"].unique()), table["metric"].unique()
    palette = {name: colour for name, colour in colours(methods).items() if name in set(table["method"])}
    height = 0.9 + len(scenarios) * (0.15 + 0.11 * len(palette))
    figure, axes = panels(len(names), columns=4, size=(3.0, height), sharey=True)
    offsets = dict(zip(palette, (np.arange(len(palette)) + 0.5) / len(palette) * 0.7 - 0.35, strict=True))
    for ax, metric in zip(axes, names, strict=True):
        for method, own in table[table["metric"] == metric].groupby("method", sort=False):
            rows = own["scenario"].map(scenarios.index) + offsets[method]
            ax.hlines(rows, low[own.index], high[own.index], color=palette[method])
            ax.plot(own[value], rows, "o", markersize=4, color=palette[method], label=f" {plain(method)}")
        for row in range(1, len(scenarios)):
            ax.axhline(row - 0.5, color="0.9", linewidth=0.6)
        ax.set(xlabel=LABELS.get(metric, metric), ylim=(len(scenarios) - 0.5, -0.5))
        ax.set_yticks(range(len(scenarios)), map(plain, scenarios))
        ax.locator_params(axis="x", nbins=4)
    shared_legend(figure, columns=4)
    return figure, dict(zip(names, axes, strict=True))


def _log_x(ax: Any) -> None:
    ax.set_xscale("log")
    low, high = ax.get_xlim()
    ax.set_xlim(10 ** np.floor(np.log10(low)), 10 ** np.ceil(np.log10(high)))
    ax.xaxis.set_minor_formatter(NullFormatter())


@theme()
def metrics(results: pd.DataFrame) -> Figure:
    """Means over replicates, with one standard error either side."""
    table = summarise(results).dropna(subset="mean")
    if table.empty:
        return _nothing("No method gave a result.")
    figure, axes = _dots(
        table, "mean", table["mean"] - table["se"], table["mean"] + table["se"], results["method"]
    )
    for metric, ax in axes.items():
        if metric in _IDEAL:
            ax.axvline(_IDEAL[metric], color="0.5", linestyle=":")
        if metric == "seconds" and (table.loc[table["metric"] == metric, "mean"] > 0).all():
            _log_x(ax)
    return figure


@theme()
def differences(table: pd.DataFrame, methods: Iterable[str] = ()) -> Figure:
    """Paired differences from the baseline, with their 95% intervals. `methods` orders the colours."""
    if table.empty:
        return _nothing("No method has a result beside the baseline's.")
    figure, axes = _dots(table, "difference", table["lower"], table["upper"], [*methods, *table["method"]])
    for ax in axes.values():
        ax.axvline(0, color="0.5", linestyle=":")
    figure.supxlabel(
        f"Difference from {plain(table['baseline'].iloc[0])}, with its 95% interval", size="medium"
    )
    return figure


@theme()
def accuracy_against_time(summary: pd.DataFrame, metric: str | None = None) -> Figure:
    """A panel for each scenario. `metric` is by default an r², or else the first that the table has."""
    table = summary.dropna(subset="mean")
    have = [name for name in table["metric"].unique() if not name.endswith(("seconds", "_mb"))]
    metric = metric or next((name for name in (*_ACCURACY, *have) if name in have), None)
    times = table[(table["metric"] == "seconds") & (table["mean"] > 0)]
    both = table[table["metric"] == metric].merge(times, on=["scenario", "method"], suffixes=("", "_time"))
    if metric is None or both.empty:
        return _nothing("This plot needs `seconds` and a metric of accuracy.")
    palette, scenarios = colours(summary["method"]), both.groupby("scenario", sort=False)
    figure, axes = panels(len(scenarios))
    for ax, (scenario, own) in zip(axes, scenarios, strict=True):
        for row in own.itertuples():
            style = {"color": palette[row.method], "label": f" {plain(row.method)}"}
            ax.errorbar(row.mean_time, row.mean, row.se, row.se_time, "o", **style)
        ax.set(title=plain(scenario), xlabel=LABELS["seconds"], ylabel=LABELS.get(metric, metric))
        ax.set(xscale="log", xlim=(both["mean_time"].min() / 3, both["mean_time"].max() * 3))
        ax.xaxis.set_minor_formatter(NullFormatter())
    shared_legend(figure, columns=2 * min(len(axes), 3))
    return figure
