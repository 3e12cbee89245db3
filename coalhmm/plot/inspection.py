"""An input along the genome, and what was left out of it."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from coalhmm.plot.genome import GenomeAxis
from coalhmm.plot.style import plain, theme

if TYPE_CHECKING:
    from coalhmm.analyses.inspection import Inspection


@theme()
def plot_inspection(found: "Inspection") -> Figure:
    """The bases left out, the density of SNPs, their depth and each sample's heterozygosity."""
    tracks = found.tracks
    axis = GenomeAxis(
        pd.Series(tracks.contig.repeat(2)), pd.Series(np.ravel([tracks.start, tracks.end], "F"))
    )

    def stepped(values: np.ndarray) -> np.ndarray:
        """A value between each two of the windows' starts and ends."""
        return np.ravel([values, np.full(len(values), np.nan)], "F")[:-1]

    lines = {"SNPs per kb": tracks.density} | ({} if tracks.depth is None else {"Depth": tracks.depth})
    heights = [
        1.1,
        *[1.1] * len(lines),
        *[0.9 + 0.13 * len(tracks.heterozygosity)] * bool(tracks.heterozygosity),
    ]
    figure = Figure(figsize=(10, 1 + sum(heights)), layout="constrained")
    axes = figure.subplots(len(heights), sharex=True, height_ratios=heights)
    colours = ["0.75", *(f"C{number}" for number in range(1, len(tracks.uncalled)))]
    shares = [100 * own.repeat(2) for own in tracks.uncalled.values()]
    axes[0].stackplot(axis.x, shares, labels=list(tracks.uncalled), colors=colours, linewidth=0)
    axes[0].set(ylabel="Left out (%)", ylim=(0, 100), xlim=axis.x[[0, -1]])
    figure.legend(loc="outside upper center", ncols=3)
    for ax, (label, values) in zip(axes[1:], lines.items(), strict=False):
        ax.plot(axis.x, values.repeat(2), linewidth=0.7)
        ax.set(ylabel=label, ylim=(0, None))
    if tracks.heterozygosity:
        rows = np.array([stepped(own) for own in tracks.heterozygosity.values()])
        highest = np.quantile(np.append(rows[rows > 0], 1e-3), 0.98)
        mesh = axes[-1].pcolormesh(
            axis.x, np.arange(len(rows) + 1), rows, vmin=0, vmax=highest, rasterized=True
        )
        axes[-1].set_yticks(np.arange(len(rows)) + 0.5, list(map(plain, tracks.heterozygosity)))
        axes[-1].invert_yaxis()
        figure.colorbar(mesh, ax=axes[-1], label="Heterozygotes\nper kb", extend="max", pad=0.01)
    axis.label(axes[-1])
    return figure
