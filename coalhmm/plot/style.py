"""One look for every plot. It changes no global setting and opens no window."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import seaborn as sns
from cycler import cycler
from matplotlib.figure import Figure

DPI = 150
_THEME = {
    **sns.axes_style("ticks"),
    **sns.plotting_context("paper", font_scale=1.05),
    "axes.prop_cycle": cycler(color=sns.color_palette("colorblind")),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "legend.frameon": False,
}


@contextmanager
def theme() -> Iterator[None]:
    """Draw inside `with theme():`, or decorate a function with `@theme()`."""
    with matplotlib.rc_context(_THEME):
        yield


def plain(text: Any) -> str:
    """A user's text, which matplotlib must not read as mathematics."""
    return str(text).replace("$", r"\$")


def colours(names: Iterable[Any]) -> dict[Any, Any]:
    """A colour for each distinct name, in order of appearance."""
    distinct = list(dict.fromkeys(names))
    palette = sns.color_palette("colorblind" if len(distinct) <= 10 else "husl", len(distinct))
    return dict(zip(distinct, palette, strict=True))


def panels(
    count: int, *, columns: int = 3, size: tuple[float, float] = (3.4, 2.7), **shared: Any
) -> tuple[Figure, list[Any]]:
    """A figure of `count` axes, each of `size` inches. `shared` takes `sharex` and `sharey`."""
    columns = max(1, min(columns, count))
    rows = max(1, -(-count // columns))
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    axes = list(np.ravel(figure.subplots(rows, columns, **shared)))
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def shared_legend(figure: Figure, columns: int = 6) -> None:
    """Replace the panels' legends with one above them all."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
        if legend := ax.get_legend():
            legend.remove()
    if entries:
        figure.legend(
            handles=list(entries.values()), labels=list(entries), loc="outside upper center", ncols=columns
        )


def save(figure: Figure, path: str | Path) -> None:
    """In the format that the path's suffix names."""
    with theme():
        figure.savefig(path, dpi=min(DPI, 12_000 / max(figure.get_size_inches())))
