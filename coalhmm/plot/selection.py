"""Manhattan and QQ plots of a selection scan, and the map of enrichment in time and position."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from coalhmm.errors import InputError
from coalhmm.plot.genome import GenomeAxis
from coalhmm.plot.style import plain, theme

if TYPE_CHECKING:
    import xarray

    from coalhmm.analyses.selection import Scan

_SHADES, _ALERT = ("#0173b2", "#8fb8d6"), "#d55e00"
_MOST_ROWS, _MOST_LABELS, _MOST_MAPS = 6, 12, 2
_FLANK_WINDOWS = 40
_OLDEST_SHOWN = 5  # times T


def draw_manhattan(ax: Any, windows: pd.DataFrame, loci: pd.DataFrame, threshold: float | None) -> None:
    """For one T. Without p-values, and so without a `threshold`, it shows DRC itself."""
    genome = GenomeAxis(windows["contig"], (windows["start"] + windows["end"]) / 2)
    y = (windows["drc"] if threshold is None else -np.log10(windows["p"])).to_numpy()
    size = 2.5 if len(windows) > 500 else 5
    for side, shade in enumerate(_SHADES):
        own = genome.number % 2 == side
        ax.plot(genome.x[own], y[own], ".", color=shade, markersize=size, rasterized=True)
    if threshold is not None:
        ax.axhline(-np.log10(threshold), color=_ALERT, linestyle="--", linewidth=0.8)
    for locus in loci.sort_values("p").head(_MOST_LABELS).itertuples():
        name = locus.top_id if locus.top_id not in (".", "") else f"{locus.contig}:{locus.top_position:,.0f}"
        place = genome.at(locus.contig, locus.top_position), -np.log10(locus.p)
        ax.annotate(plain(name), place, (0, 3), textcoords="offset points", ha="center", fontsize=7)
    genome.label(ax)
    ax.margins(x=0.02, y=0.1)
    ax.set_ylim(bottom=0)
    ax.set_ylabel("DRC" if threshold is None else "\N{MINUS SIGN}log₁₀ p")


def draw_qq(ax: Any, windows: pd.DataFrame) -> None:
    for own, colour, label in (
        (windows, _ALERT, "all"),
        (windows[windows["in_null"]], _SHADES[0], "in the null"),
    ):
        expected = -np.log10((np.arange(len(own)) + 0.5) / len(own))
        observed = -np.log10(np.sort(own["p"]))
        ax.plot(expected, observed, ".", color=colour, markersize=2.5, label=label, rasterized=True)
    ax.axline((0, 0), slope=1, color="0.4", linewidth=0.7)
    ax.set(xlabel="Expected \N{MINUS SIGN}log₁₀ p", ylabel="Observed")
    ax.legend(
        markerscale=3, handletextpad=0, loc="upper left" if windows["p"].min() < 1e-8 else "lower right"
    )


def draw_enrichment(
    ax: Any, enrichment: "xarray.DataArray", contig: str, start: float, end: float, oldest: float
) -> None:
    """The ASMC paper's Figure 3B, around `start` to `end` and up to `oldest` generations ago."""
    on_contig = enrichment[enrichment["contig"].values == contig]
    inside = np.flatnonzero((on_contig["end"].values > start) & (on_contig["start"].values < end))
    if not inside.size:
        raise InputError(f"The scan has no window in {contig}:{start:.0f}-{end:.0f}.")
    recent = (enrichment["interval_start"].values < oldest) & np.isfinite(enrichment["interval_end"].values)
    shown = on_contig[max(0, inside[0] - _FLANK_WINDOWS) : inside[-1] + 1 + _FLANK_WINDOWS, recent]
    bases = np.ravel([shown["start"].values, shown["end"].values], "F")
    ratio = np.full((len(bases) - 1, recent.sum()), np.nan)  # every second column is a gap, or has no width
    ratio[::2] = shown.values
    most = max(2.0, np.nanmax(ratio))
    mesh = ax.pcolormesh(
        bases / 1e6,
        np.append(0, shown["interval_end"].values),
        ratio.T.clip(1 / most),
        norm=LogNorm(1 / most, most),
        cmap="RdBu_r",
        rasterized=True,
    )
    ticks = [1 / most, most**-0.5, 1, most**0.5, most]
    label = FuncFormatter(lambda value, _: f"{float(f'{value:.2g}'):g}")
    ax.figure.colorbar(mesh, ax=ax, label="Enrichment", ticks=ticks, format=label).minorticks_off()
    ax.set(xlabel=f"Position on {plain(contig)} (Mb)", ylabel="Generations ago", facecolor="0.85")
    ax.set_ylim(0, min(oldest, shown["interval_end"].values[-1]))
    ax.ticklabel_format(useOffset=False)


@theme()
def plot_scan(scan: "Scan", max_times: Sequence[float] | None = None) -> Figure:
    """A Manhattan and a QQ plot for each T (at most 6), above maps of enrichment at the two top loci.

    If no locus is significant, the map is of the window with the highest DRC.
    """
    times = list(scan.windows["max_time"].unique() if max_times is None else max_times)
    if not times or set(times) - set(scan.windows["max_time"]):
        raise InputError(f"The scan has T = {scan.windows['max_time'].unique().tolist()}, not {times}.")
    if len(times) > _MOST_ROWS:
        times = [times[row] for row in np.linspace(0, len(times) - 1, _MOST_ROWS).round().astype(int)]
    figure = Figure(figsize=(10, 2.4 * (len(times) + 1.1)), layout="constrained")
    parts = figure.add_gridspec(2, height_ratios=[len(times), 1.1])
    above, below = figure.add_subfigure(parts[0]), figure.add_subfigure(parts[1])
    grid = above.add_gridspec(len(times), 2, width_ratios=[3.5, 1])
    thresholds = dict(zip(scan.nulls["max_time"], scan.nulls["threshold"], strict=True))
    for row, time in enumerate(times):
        windows, loci = (table[table["max_time"] == time] for table in (scan.windows, scan.loci))
        ax = above.add_subplot(grid[row, 0] if time in thresholds else grid[row, :])
        draw_manhattan(ax, windows, loci, thresholds.get(time))
        ax.set_title(f"Coalescence within {time:g} generations")
        if time in thresholds:
            draw_qq(above.add_subplot(grid[row, 1]), windows)
    loci = scan.loci[scan.loci["max_time"].isin(times)].sort_values("p")
    tops: list[Any] = []
    for locus in (loci if len(loci) else windows.nlargest(1, "drc")).itertuples():
        if not any(
            top.contig == locus.contig and top.start < locus.end and locus.start < top.end for top in tops
        ):
            tops = [*tops, locus][:_MOST_MAPS]
    for ax, top in zip(below.subplots(1, len(tops), squeeze=False)[0], tops, strict=True):
        draw_enrichment(ax, scan.enrichment, top.contig, top.start, top.end, _OLDEST_SHOWN * top.max_time)
        ax.set_title(
            f"{'Locus' if len(loci) else 'Highest window'} {plain(top.contig)}:{top.start:,}-{top.end - 1:,}"
        )
    return figure
