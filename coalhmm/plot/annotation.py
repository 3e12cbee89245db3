"""Plots of ASMC's annotations, and of their effects on heritability (the ASMC paper's Figure 4)."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from coalhmm.analyses.annotation.heritability import META
from coalhmm.analyses.annotation.names import NAMES
from coalhmm.errors import InputError
from coalhmm.plot.genome import GenomeAxis
from coalhmm.plot.style import colours, panels, plain, theme

if TYPE_CHECKING:
    from coalhmm.analyses.annotation import Annotation, Heritability

_POINTS = 4000  # along the genome; more sites than this are averaged
_MOST_BARS = 12
_OURS, _OTHERS = "#d55e00", "#0173b2"
_TAU = "\N{GREEK SMALL LETTER TAU}*"


@theme()
def plot_annotation(annotation: "Annotation") -> Figure:
    """ASMC_avg along the genome, its distribution, and each annotation by allele frequency."""
    sites = annotation.table
    figure = Figure(figsize=(9, 5.2), layout="constrained")
    axes = figure.subplot_mosaic([["track", "track"], ["spread", "frequency"]])
    genome = GenomeAxis(sites["contig"], sites["position"])
    cell = np.floor((genome.x - genome.x[0]) / max(np.ptp(genome.x), 1e-9) * _POINTS)
    track = pd.DataFrame({"x": genome.x, "y": sites[NAMES[0]]}).groupby([genome.number % 2, cell]).mean()
    for side, own in track.groupby(level=0):
        axes["track"].plot(own["x"], own["y"], ".", markersize=2, color=(_OTHERS, "#8fb8d6")[side])
    genome.label(axes["track"])
    axes["track"].set(ylabel="ASMC_avg (generations)", ylim=(0, None), xmargin=0.01)
    axes["spread"].hist(sites[NAMES[0]], 50, color=_OTHERS)
    axes["spread"].set(xlabel="ASMC_avg (generations)", ylabel="Sites")
    by_bin = sites.groupby("maf_bin")[["maf", *NAMES[:4]]].mean()
    for name in NAMES[:4]:
        axes["frequency"].plot(by_bin["maf"], by_bin[name], "o-", markersize=3, label=name)
    axes["frequency"].set(xlabel="Minor allele frequency", ylabel="Mean (generations)", ylim=(0, None))
    axes["frequency"].legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


def _pooled(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["trait"] == META].set_index("annotation")


def draw_traits(ax: Any, effects: pd.DataFrame, name: str) -> None:
    """Figure 4A: one annotation's tau* in each trait, and pooled."""
    own = effects[effects["annotation"] == name]
    own = pd.concat([own[own["trait"] != META].sort_values("tau_star"), own[own["trait"] == META]])
    colour = np.where(own["trait"] == META, _OURS, _OTHERS)
    ax.barh(range(len(own)), own["tau_star"], xerr=own["se"], color=colour, error_kw={"linewidth": 0.8})
    ax.set_yticks(range(len(own)), [plain(trait) for trait in own["trait"]])
    ax.axvline(0, color="0.3", linewidth=0.7)
    ax.set(xlabel=f"{_TAU} of {plain(name)}", ylim=(len(own) - 0.4, -0.6))


def draw_joint(ax: Any, effects: pd.DataFrame, name: str, before: pd.DataFrame | None = None) -> None:
    """Figure 4B: the largest pooled effects, with outlines of those `before` ours joined the model."""
    pooled = _pooled(effects)
    size = pooled["tau_star"].abs().sort_values(ascending=False)
    shown = [name, *size.index.drop(name)[: _MOST_BARS - 1]]
    colour = [_OURS if own.startswith("ASMC") else _OTHERS for own in shown]
    ax.barh(
        range(len(shown)), size[shown], xerr=pooled["se"][shown], color=colour, error_kw={"linewidth": 0.8}
    )
    if before is not None:
        earlier = _pooled(before)["tau_star"].abs().reindex(shown)
        ax.barh(range(len(shown)), earlier, fill=False, linestyle="--", edgecolor="0.2", label="without ASMC")
        ax.legend(loc="lower right", bbox_to_anchor=(1, 0.97))
    ax.set_yticks(range(len(shown)), [plain(own) for own in shown])
    ax.set(xlabel=f"|{_TAU}|, pooled over traits", ylim=(len(shown) - 0.4, -0.6), xlim=(0, None))


def draw_quintiles(ax: Any, quintiles: pd.DataFrame) -> None:
    """Figure 4C: the pooled share of heritability in each quintile."""
    pooled = _pooled(quintiles)
    palette = colours(pooled.index)
    width = 0.8 / len(palette)
    for place, (name, colour) in enumerate(palette.items()):
        own = pooled.loc[name]
        x = own["quintile"] - 0.4 + width * (place + 0.5)
        ax.bar(x, own["h2_share"], width, yerr=own["se"].fillna(0), color=colour, label=plain(name))
    ax.axhline(0.2, color="0.3", linestyle=":", linewidth=0.8)
    ax.set(xlabel="Quintile, lowest first", ylabel="Share of heritability", xticks=range(1, 6))
    ax.legend(fontsize=7)


@theme()
def plot_heritability(found: "Heritability", before: "Heritability | None" = None) -> Figure:
    """tau* by trait for the first annotation that has quintiles, the pooled effects, and the quintiles."""
    if found.effects.empty:
        raise InputError("There is no effect to plot.")
    split = not found.quintiles.empty
    name = (found.quintiles if split else found.effects)["annotation"].iloc[0]
    height = max(3.2, 0.17 * found.effects["trait"].nunique())
    figure, axes = panels(2 + split, size=(3.8, height))
    draw_traits(axes[0], found.effects, name)
    draw_joint(axes[1], found.effects, name, before and before.effects)
    if split:
        draw_quintiles(axes[2], found.quintiles)
    return figure
