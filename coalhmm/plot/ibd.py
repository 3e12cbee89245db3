"""An overview of IBD segments."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from coalhmm.plot.style import plain, theme

_PAIRS_SHOWN, _POINTS, _CONTIGS_NAMED = 15, 2000, 30
_LIKELY = 0.5


@theme()
def plot_ibd(segments: pd.DataFrame) -> Figure:
    """Lengths, ages, sharing along the genome, and the pairs that share most, from `find_ibd`'s table."""
    figure = Figure(figsize=(9, 7.5), layout="constrained")
    limit = segments.attrs.get("max_time")
    younger = f" younger than {limit:g} generations" if limit else ""
    likely = f"; {(segments['score'] >= _LIKELY).sum():,} score {_LIKELY} or more" if len(segments) else ""
    count = segments.attrs.get("segments", len(segments))
    among = f"The longest {len(segments):,} of " * (count > len(segments))
    figure.suptitle(f"{among}{count:,} segments that may be{younger or ' IBD'}{likely}")
    if segments.empty:
        figure.set_size_inches(5, 1)
        return figure
    axes = figure.subplot_mosaic([["cm", "age"], ["depth"] * 2, ["pairs"] * 2], height_ratios=[1, 0.8, 1.3])
    tracts = segments.groupby("tract").agg(
        cm=("tract_cm", "first"), score=("score", "max"), age=("age", "median")
    )
    _histogram(axes["cm"], tracts["cm"], tracts["score"], "Length (cM)")
    _histogram(axes["age"], tracts["age"], tracts["score"], "Age (generations)")
    axes["cm"].legend(title="Score")

    contigs = segments.groupby("contig", observed=True).agg(low=("start", "min"), high=("end", "max"))
    widths = contigs["high"] - contigs["low"] + 1
    shifts = widths.cumsum() - widths - contigs["low"] if len(contigs) > 1 else 0 * widths
    shift = shifts.to_numpy()[contigs.index.get_indexer(segments["contig"])]
    placed = segments.assign(start=(segments["start"] + shift) / 1e6, end=(segments["end"] + shift) / 1e6)
    _depth(axes["depth"], placed)
    axes["pairs"].sharex(axes["depth"])
    _closest_pairs(axes["pairs"], placed)
    if len(contigs) == 1:
        axes["pairs"].set_xlabel(f"Position on {plain(contigs.index[0])} (Mb)")
    else:
        named = widths.nlargest(_CONTIGS_NAMED).index
        middles = (shifts + (contigs["low"] + contigs["high"]) / 2)[named] / 1e6
        axes["pairs"].set_xticks(middles, [plain(name) for name in named], rotation=90)
        axes["depth"].tick_params(labelbottom=False)
        for edge in (shifts + contigs["high"])[named] / 1e6:
            axes["depth"].axvline(edge, color="0.85", linewidth=0.5, zorder=0)
    return figure


def _histogram(ax: Any, values: pd.Series, scores: pd.Series, label: str) -> None:
    values = values.clip(lower=max(values.max() / 1e3, 1e-6))
    edges = np.geomspace(values.min() / 1.1, values.max() * 1.1, 41)
    likely, every = (np.histogram(own, edges)[0] for own in (values[scores >= _LIKELY], values))
    ax.stairs(every, edges, fill=True, color="0.8", label=f"under {_LIKELY}")
    ax.stairs(likely, edges, fill=True, color="C0", label=f"{_LIKELY} or more")
    ax.set(xscale="log", xlabel=label, ylabel="Tracts")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if edges[-1] < 200 * edges[0] else (1,)))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())


def _depth(ax: Any, segments: pd.DataFrame) -> None:
    """The sum of the scores over each point: the expected number of pairs that are IBD there."""
    points = np.linspace(segments["start"].min(), segments["end"].max(), _POINTS)
    edges = points.searchsorted(segments["start"]), points.searchsorted(segments["end"], "right")
    opened, closed = (np.bincount(edge, segments["score"], _POINTS + 1) for edge in edges)
    ax.fill_between(points, np.cumsum(opened - closed)[:-1], linewidth=0)
    ax.set(ylabel="Pairs in IBD", ylim=(0, None), xmargin=0.01)


def _closest_pairs(ax: Any, segments: pd.DataFrame) -> None:
    sides = [segments["first"], segments["second"]]
    shared = (segments["cm"] * segments["score"]).groupby(sides, observed=True).sum().nlargest(_PAIRS_SHOWN)
    for row, (first, second) in enumerate(shared.index):
        own = segments[(sides[0] == first) & (sides[1] == second)]
        lines = ax.hlines([row] * len(own), own["start"], own["end"], linewidth=7, cmap="Blues")
        lines.set(array=own["score"], clim=(0, 1), color=None)
    ax.set_yticks(range(len(shared)), [plain(f"{first}, {second}") for first, second in shared.index])
    ax.set(ylim=(len(shared) - 0.5, -0.5), title="The haplotypes that share most")
    ax.figure.colorbar(lines, ax=ax, label="Score", pad=0.01, aspect=30)
