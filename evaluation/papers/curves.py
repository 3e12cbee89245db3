"""Our curves beside the published ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from evaluation.framework import Claim, panels
from evaluation.papers.accuracy import ESTIMATES, by_level
from evaluation.papers.looks import BARS, GREYS, LINES, legend, method_colours
from evaluation.papers.rows import POINTS, SHARE, Cell, row_claim, with_se

LABELS = {"kinship_r2": "Kinship r²", "rmse_percent": "RMSE above sequence (%)"}
TOLERANCES = {"kinship_r2": SHARE, "rmse_percent": POINTS}
REASONS = {
    "kinship_r2": "Our array and simulator stand in for the paper's, which may or may not be the cause.",
    "rmse_percent": "The baselines differ: the authors' model for sequence biases times down, and ours does "
    "not. How much of the gap that explains is not established.",
}
PALETTE = method_colours(ESTIMATES.values())


def published_points(ax: Any, x: Sequence[float], cells: Sequence[Cell], colour: Any, label: str) -> None:
    values, errors = np.transpose([with_se(cell) for cell in cells])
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

    def claims(self, table: pd.DataFrame, reasons: Mapping[str, str] = REASONS) -> list[Claim]:
        levels = ", ".join(map(str, self.levels))
        return [
            row_claim(
                f"{LABELS[metric]}, {ESTIMATES[estimate]}, at {levels}",
                cells,
                by_level(table, self.column, estimate, metric),
                tolerance=TOLERANCES[metric],
                reason=reasons[metric],
            )
            for (metric, estimate), cells in self.cells.items()
        ]

    def change(self, table: pd.DataFrame, what: str) -> Claim:
        """How far the posterior mean's kinship r² moves from the first level to the last."""
        (first, first_se), *_, (last, last_se) = map(with_se, self.cells["kinship_r2", "mean"])
        ours = by_level(table, self.column, "mean", "kinship_r2")
        return Claim.near(
            what,
            round(last - first, 3),
            ours[-1].to_numpy() - ours[0].to_numpy(),
            published_se=round(float(np.hypot(first_se, last_se)), 3),
            tolerance=SHARE,
        )

    def draw(self, table: pd.DataFrame, *, log: bool = False) -> Figure:
        figure, axes = panels(2, size=(3.8, 3))
        for ax, (metric, label) in zip(axes, LABELS.items(), strict=True):
            sns.lineplot(table, x=self.column, y=metric, hue="estimate", palette=PALETTE, ax=ax, **LINES)
            for (estimate, name), grey in zip(ESTIMATES.items(), GREYS, strict=True):
                cells = self.cells[metric, estimate]
                published_points(ax, self.levels, cells, grey, f"{name}, published")
            ax.set(xlabel=self.label, ylabel=label)
            if log:
                log_ticks(ax, self.levels)
        printed = any(isinstance(cells[0], tuple) for cells in self.cells.values())
        legend(figure, BARS if printed else f"{BARS}; the paper prints none", PALETTE)
        return figure
