"""For each two populations: their sizes, their coalescence rates, and the relative rate with the split."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from coalhmm.analyses.split import SplitEstimates
from coalhmm.data.arrays import Floats
from coalhmm.data.history import SizeHistory
from coalhmm.plot.style import colours, panels, plain, theme

Histories = Mapping[tuple[str, str], SizeHistory]
_ACROSS = "0.15"
_DASHES: Any = ("--", ":", "-.")


def _band(ax: Any, times: Floats, values: tuple[Floats, Floats, Floats], colour: Any, label: str) -> None:
    ax.fill_between(times, *values[1:], color=colour, alpha=0.2, linewidth=0)
    ax.plot(times, values[0], color=colour, linewidth=1.8, label=plain(label))


def _other(
    axes: list[Any], histories: Histories, palette: dict[str, Any], scale: float, **style: Any
) -> None:
    """`palette` has the two populations. A history of neither is drawn if the source has no other."""
    span = np.divide(axes[0].get_xlim(), scale)
    times = np.unique(np.clip(np.hstack([span, *(own.times for own in histories.values())]), *span))
    style, (first, second) = {**style, "where": "post", "linewidth": 1.1}, palette
    sizes = {frozenset(names): own.size_at(times) for names, own in histories.items()}
    for names, values in sizes.items():
        if len(names) == 1 and (names <= palette.keys() or len(sizes) == 1):
            axes[0].step(times * scale, values, color=palette.get(min(names), "0.5"), **style)
    one, other, across = (sizes.get(frozenset(own)) for own in ([first], [second], palette))
    if one is not None and other is not None and across is not None:
        axes[1].step(times * scale, 0.5 / across, color=_ACROSS, **style)
        axes[2].step(times * scale, 2 / across / (1 / one + 1 / other), color=_ACROSS, **style)


@theme()
def plot_splits(estimates: SplitEstimates, others: Mapping[str, Histories] | None = None) -> Figure:
    """A row for each two populations, in years if there is a generation time.

    Args:
        others: By name: what `coalhmm.pair_histories` reads, such as MSMC2's combined file.
    """
    figure, axes = panels(3 * len(estimates.splits), size=(3.9, 3.1))
    scale, palette = estimates.generation_time or 1.0, colours(estimates.sizes)
    level = f"{100 * estimates.parameters['level']:g}%"
    for row, (names, split) in enumerate(estimates.splits.items()):
        sizes, rates, relative = own = axes[3 * row : 3 * row + 3]
        times, both = split.generation * scale, [estimates.sizes[name] for name in names]
        for name, size, rate in zip(names, both, (split.first_rate, split.second_rate), strict=True):
            _band(sizes, size.generation * scale, (size.ne, size.lower, size.upper), palette[name], name)
            rates.plot(times, rate, color=palette[name], linewidth=1.2, label=plain(f"Within {name}"))
        _band(rates, times, split.cross_rate, _ACROSS, "Across")
        _band(relative, times, split.rccr, _ACROSS, f"rCCR, {level} band")
        time, lower, upper = np.multiply(split.time, scale)
        relative.axvspan(lower, upper, color="tab:red", alpha=0.15, linewidth=0, label="Split time")
        relative.axhline(0.5, color="0.7", linewidth=0.6, zorder=0)
        for ax in own:
            ax.set(
                xscale="log",
                xlim=times[[0, -1]],
                xlabel="Years ago" if estimates.generation_time else "Generations ago",
            )
            if split.model != "no split":
                ax.axvline(time, color="tab:red", linewidth=0.7)
        every, within = (
            np.hstack([size.ne for size in both]),
            np.hstack([split.first_rate, split.second_rate]),
        )
        sizes.set(yscale="log", ylim=(every.min() / 3, every.max() * 3), ylabel="Effective size (diploids)")
        rates.set(yscale="log", ylim=(within.min() / 100, within.max() * 3), ylabel="Coalescence rate")
        relative.set(ylim=(-0.03, 1.15), ylabel="Relative rate across (rCCR)")
        sizes.set_title(
            plain(f"{' and '.join(names)}: {split.summary(estimates.generation_time)}")
        ).set_in_layout(False)
        rates.set_title(" ")  # keeps room for the title, which runs across the row
        for histories, dashes in zip((others or {}).values(), cycle(_DASHES)):
            _other(own, histories, {name: palette[name] for name in names}, scale, linestyle=dashes)
        for ax in own:
            ax.legend(fontsize="small")
    if others:
        lines = [
            Line2D([], [], color=_ACROSS, linestyle=own, linewidth=1.1)
            for _, own in zip(others, cycle(_DASHES))
        ]
        figure.legend(lines, list(map(plain, others)), loc="outside lower center", ncols=3)
    return figure
