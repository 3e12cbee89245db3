"""Plots of a study's tables, as wide as a page."""

import textwrap
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from coalhmm.bench.labels import LABELS, marked, our_names
from coalhmm.bench.report import summarise
from coalhmm.bench.scoring import COSTS
from coalhmm.plot.markup import printable
from coalhmm.plot.style import colours, panels, plain, shared_legend, theme

_ACCURACY = ("pointwise_r2", "kinship_r2", "rmse")
_PAGE_INCHES, _LETTERS_AN_INCH = 7.2, 13
_STANDARD_ERROR = "Points are means over replicates; bars are ± one standard error."
_PLAIN_NUMBERS = FuncFormatter(lambda value, _: f"{value:,.10g}".replace("-", "\N{MINUS SIGN}"))


def _text(text: str, width: int) -> str:
    return plain(textwrap.fill(printable(text), width, max_lines=6, placeholder="…"))


def _axis_label(metric: str, width: int = 24) -> str:
    if metric not in LABELS:
        return _text(metric, width)
    return f"{_text(LABELS[metric].title, width)}\n{LABELS[metric].better} is better"


def _styles(methods: Iterable[str], ours: Collection[str] | None) -> dict[str, dict[str, Any]]:
    """coalhmm's methods are filled diamonds, and the others open circles."""
    ours = our_names() if ours is None else ours
    return {
        name: {
            "color": colour,
            "label": " " + _text(marked(name, name in ours), 44),  # a label that starts with _ is hidden
            "linestyle": "",
            "marker": "D" if name in ours else "o",
            "markerfacecolor": colour if name in ours else "white",
            "markeredgewidth": 1.1,
            "markersize": 4.5,
        }
        for name, colour in colours(methods).items()
    }


def _finish(figure: Figure, note: str) -> None:
    """Add the legend and the note, and the room that they need."""
    labels = {label for ax in figure.axes for label in ax.get_legend_handles_labels()[1]}
    letters = int(figure.get_figwidth() * _LETTERS_AN_INCH)
    columns = max(1, letters // (max(len(line) for own in labels for line in own.splitlines()) + 8))
    shared_legend(figure, columns=columns)
    figure.supxlabel(_text(note, letters), size="small")
    lines = sum(label.count("\n") + 1 for label in labels)
    figure.set_figheight(figure.get_figheight() + 0.35 + 0.2 * -(-lines // columns))


def _nothing(why: str) -> Figure:
    figure = Figure(figsize=(5, 1))
    figure.text(0.5, 0.5, why, ha="center", va="center")
    return figure


def _dots(
    table: pd.DataFrame, value: str, low: pd.Series, high: pd.Series, styles: dict[str, dict[str, Any]]
) -> tuple[Figure, dict[str, Any]]:
    """A panel for each metric, a row for each scenario, and a colour for each method."""
    scenarios, names = list(table["scenario"].unique()), table["metric"].unique()
    methods = [name for name in styles if name in set(table["method"])]
    ticks = [_text(name, 24) for name in scenarios]
    row_height = max(0.15 + 0.1 * len(methods), 0.16 * max(tick.count("\n") + 1 for tick in ticks))
    size = _PAGE_INCHES / min(len(names), 3), 0.8 + len(scenarios) * row_height
    figure, axes = panels(len(names), size=size, sharey=True)
    offsets = dict(zip(methods, (np.arange(len(methods)) + 0.5) / len(methods) * 0.8 - 0.4, strict=True))
    for ax, metric in zip(axes, names, strict=True):
        for method, own in table[table["metric"] == metric].groupby("method", sort=False):
            rows = own["scenario"].map(scenarios.index) + offsets[method]
            ax.hlines(rows, low[own.index], high[own.index], color=styles[method]["color"])
            ax.plot(own[value], rows, **styles[method])
        for row in range(1, len(scenarios)):
            ax.axhline(row - 0.5, color="0.9", linewidth=0.6)
        ax.set(xlabel=_axis_label(metric), ylim=(len(scenarios) - 0.5, -0.5))
        ax.set_yticks(range(len(scenarios)), ticks)
        ax.locator_params(axis="x", nbins=3)
        ax.xaxis.set_major_formatter(_PLAIN_NUMBERS)
    return figure, dict(zip(names, axes, strict=True))


def _log_x(ax: Any, values: pd.Series) -> None:
    powers = np.log10([values.min() / 1.3, values.max() * 1.3])
    ax.set(xscale="log", xlim=(10 ** np.floor(powers[0]), 10 ** np.ceil(powers[1])))
    ax.xaxis.set_major_locator(LogLocator(numticks=6))
    ax.xaxis.set_minor_formatter(NullFormatter())


@theme()
def metrics(results: pd.DataFrame, ours: Collection[str] | None = None) -> Figure:
    """Means over replicates, with one standard error either side. `ours` names coalhmm's methods."""
    table = summarise(results).dropna(subset="mean")
    if table.empty:
        return _nothing("No method gave a result.")
    styles = _styles(results["method"], ours)
    figure, axes = _dots(table, "mean", table["mean"] - table["se"], table["mean"] + table["se"], styles)
    for metric, ax in axes.items():
        if np.isfinite(best := LABELS[metric].best):
            ax.axvline(best, color="0.5", linestyle=":")
        if metric == "seconds" and ((times := table.loc[table["metric"] == metric, "mean"]) > 0).all():
            _log_x(ax, times)
    _finish(figure, _STANDARD_ERROR)
    return figure


@theme()
def differences(
    table: pd.DataFrame, methods: Iterable[str] = (), ours: Collection[str] | None = None
) -> Figure:
    """Paired differences from the baseline, with their 95% intervals. `methods` orders the colours."""
    if table.empty:
        return _nothing("No method has a result beside the baseline's.")
    styles = _styles([*methods, *table["method"]], ours)
    figure, axes = _dots(table, "difference", table["lower"], table["upper"], styles)
    for metric, ax in axes.items():
        ax.axvline(0, color="0.5", linestyle=":")
        if np.isfinite(best := LABELS[metric].best):  # which a difference alone does not show
            ax.set_xlabel(f"{_text(LABELS[metric].title, 24)}\nideal mean: {best:g}")
    baseline = table["baseline"].iloc[0]
    _finish(figure, f"Each method minus {baseline}, paired by replicate; bars are 95% t intervals.")
    return figure


@theme()
def accuracy_against_time(
    summary: pd.DataFrame, metric: str | None = None, ours: Collection[str] | None = None
) -> Figure:
    """A panel for each scenario. `metric` is by default an r², or else the first that the table has."""
    table = summary.dropna(subset="mean")
    have = [name for name in table["metric"].unique() if name not in COSTS]
    metric = metric or next((name for name in (*_ACCURACY, *have) if name in have), None)
    times = table[(table["metric"] == "seconds") & (table["mean"] > 0)]
    both = table[table["metric"] == metric].merge(times, on=["scenario", "method"], suffixes=("", "_time"))
    if metric is None or both.empty:
        return _nothing("This plot needs `seconds` and a metric of accuracy.")
    styles, scenarios = _styles(summary["method"], ours), both.groupby("scenario", sort=False)
    columns = 2 if len(scenarios) in (2, 4) else min(len(scenarios), 3)
    figure, axes = panels(len(scenarios), columns=columns, size=(_PAGE_INCHES / max(columns, 1.5), 2.6))
    for ax, (scenario, own) in zip(axes, scenarios, strict=True):
        for row in own.itertuples():
            ax.errorbar(row.mean_time, row.mean, row.se, row.se_time, **styles[row.method])
        ax.set(
            title=_text(scenario, 72 // columns), xlabel=_axis_label("seconds"), ylabel=_axis_label(metric)
        )
        _log_x(ax, both["mean_time"])
    _finish(figure, _STANDARD_ERROR)
    return figure
