"""Times along one pair of genomes, as rows of a table and as panels."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from evaluation.framework import panels, shared_legend

TRUTH: dict[str, Any] = {"color": "#d62728", "linewidth": 0.9, "drawstyle": "steps-mid", "label": "Truth"}
_PREFIX = "from_"


def posterior_rows(panel: str, result: Any, truth: Any) -> pd.DataFrame:
    """The first pair's posterior, with a column for each interval, named by its first generation."""
    names = [f"{_PREFIX}{start:.0f}" for start in result["interval_start"].values]
    rows = pd.DataFrame({"panel": panel, "position": result["position"].values, "truth": np.round(truth)})
    return rows.join(pd.DataFrame(result["posterior"].values[0].astype(float).round(3), columns=names))


def track_panels(table: pd.DataFrame, columns: int, size: tuple[float, float]) -> tuple[Figure, list[Any]]:
    """For each `panel`, its rows (with `kb`) and its labelled axes."""
    groups = list(table.assign(kb=table["position"] / 1e3).groupby("panel", sort=False))
    figure, axes = panels(len(groups), columns=columns, size=size, sharey=True)
    for ax, (title, own) in zip(axes, groups, strict=True):
        ax.set(title=title, yscale="log", xlim=(0, own["kb"].max()))
    figure.supxlabel("Position (kb)", fontsize="medium")
    figure.supylabel("TMRCA (generations)", fontsize="medium")
    return figure, [(own, ax) for (_, own), ax in zip(groups, axes, strict=True)]


def heat_maps(table: pd.DataFrame, *, columns: int, size: tuple[float, float], youngest: float) -> Figure:
    """Of `posterior_rows`, all on one grid."""
    figure, drawn = track_panels(table, columns, size)
    names = [name for name in table if name.startswith(_PREFIX)]
    starts = np.array([float(name.removeprefix(_PREFIX)) for name in names[1:]])
    edges = np.concatenate([starts[:1] / 2, starts, starts[-1:] * 2])
    norm = PowerNorm(0.6, 0, table[names].max(axis=1).quantile(0.95))
    for own, ax in drawn:
        half = own["kb"].diff().mean() / 2
        across = np.append(own["kb"] - half, own["kb"].max() + half)
        mesh = ax.pcolormesh(across, edges, own[names].to_numpy().T, cmap="Blues", norm=norm)
        ax.plot(own["kb"], own["truth"], **TRUTH)
        ax.set_ylim(youngest, 3 * table["truth"].max())
    figure.colorbar(
        mesh, ax=figure.axes, label="Posterior probability (ours)", extend="max", pad=0.01, aspect=40
    )
    shared_legend(figure)
    return figure
