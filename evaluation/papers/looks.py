"""One colour code for the papers: ours in blues, other methods in other hues, published values in greys."""

from collections.abc import Collection, Iterable
from typing import Any

from matplotlib.figure import Figure

from evaluation.framework import shared_legend

BLUES = ("#0173b2", "#56b4e9", "#10205c")
OTHER_HUES = ("#d55e00", "#029e73", "#cc78bc")
GREYS = ("black", "0.55")
LINES: dict[str, Any] = {"errorbar": "se", "err_style": "bars", "marker": "o", "markersize": 4}
BARS = "Bars: ± 1 standard error"
QUARTILE_BANDS = "Lines: medians. Bands: interquartile ranges"


def method_colours(ours: Iterable[str], others: Iterable[str] = ()) -> dict[str, str]:
    return dict(zip(ours, BLUES, strict=False)) | dict(zip(others, OTHER_HUES, strict=False))


def legend(figure: Figure, note: str = "", ours: Collection[str] = (), columns: int = 4) -> None:
    """One legend above all panels. It marks the entries that are `ours`, and `note` says what errors mean."""
    shared_legend(figure, columns)
    for own in figure.legends:
        own.set_title(note, prop={"size": "small", "style": "italic"})
        for text in own.get_texts():
            if text.get_text() in ours:
                text.set_text(f"{text.get_text()} (ours)")
