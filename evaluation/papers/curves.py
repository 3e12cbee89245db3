"""Our curves beside the published ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from evaluation.framework import Claim, colours, panels, shared_legend
from evaluation.papers.accuracy import ESTIMATES, by_level
from evaluation.papers.rows import Cell, row_claim

LINES: dict[str, Any] = {"errorbar": "se", "err_style": "bars", "marker": "o", "markersize": 4}
LABELS = {"kinship_r2": "Kinship r²", "rmse_percent": "RMSE above sequence (%)"}
_WORKLOAD = (
    "On the same array, asmc-asmc is within 0.003 of us. The workload matters: we get about {} on the "
    "standard scenario and {} with the paper's history and map. The rest is not explained."
)
REASONS = {
    ("kinship_r2", "mean"): _WORKLOAD.format(0.79, 0.86),
    ("kinship_r2", "map"): _WORKLOAD.format(0.72, 0.82),
    ("rmse_percent", "mean"): "Our baseline is more accurate. On the same array, asmc-asmc's RMSE equals "
    "ours; on sequence it is 13% higher (Supplementary Figure 3's data).",
    ("rmse_percent", "map"): "On the same array, asmc-asmc's MAP has our RMSE, and on sequence 11% more. "
    "That accounts for only part of the gap, and the paper's history and map for next to none.",
}
PALETTE = colours(ESTIMATES.values())


def published_points(ax: Any, x: Sequence[float], cells: Sequence[Cell], colour: Any, label: str) -> None:
    values, errors = np.transpose([cell if isinstance(cell, tuple) else (cell, 0.0) for cell in cells])
    ax.errorbar(x, values, errors, fmt="s:", color=colour, mfc="white", ms=4, lw=0.9, label=label)


def log_ticks(ax: Any, ticks: Sequence[float]) -> None:
    ax.set_xscale("log")
    ax.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
    ax.set_xticks([], minor=True)


@dataclass(frozen=True)
class AccuracyTable:
    """A published table: for each metric and point estimate, a cell at each level of a setting."""

    column: str
    label: str
    levels: Sequence[float]
    cells: Mapping[tuple[str, str], Sequence[Cell]]

    def claims(
        self, table: pd.DataFrame, reasons: Mapping[tuple[str, str], str] = REASONS, r2_rounding: float = 0.0
    ) -> list[Claim]:
        levels = ", ".join(map(str, self.levels))
        return [
            row_claim(
                f"{LABELS[metric]}, {ESTIMATES[estimate]}, at {levels}",
                cells,
                by_level(table, self.column, estimate, metric),
                rounding=r2_rounding * (metric == "kinship_r2"),
                reason=reasons[metric, estimate],
            )
            for (metric, estimate), cells in self.cells.items()
        ]

    def draw(self, table: pd.DataFrame, *, log: bool = False) -> Figure:
        figure, axes = panels(2, size=(3.8, 3))
        for ax, (metric, label) in zip(axes, LABELS.items(), strict=True):
            sns.lineplot(table, x=self.column, y=metric, hue="estimate", palette=PALETTE, ax=ax, **LINES)
            for estimate, name in ESTIMATES.items():
                cells = self.cells[metric, estimate]
                published_points(ax, self.levels, cells, PALETTE[name], f"{name}, published")
            ax.set(xlabel=self.label, ylabel=label)
            if log:
                log_ticks(ax, self.levels)
        shared_legend(figure)
        return figure
