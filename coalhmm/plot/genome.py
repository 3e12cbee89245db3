"""Contigs laid end to end along one axis."""

from typing import Any

import numpy as np
import pandas as pd

from coalhmm.plot.style import plain

_MOST_NAMES = 30
_SPACE = 0.005  # of the whole, between contigs


class GenomeAxis:
    """`x` is each position's place in Mb, and `number` its contig's, counted from 0."""

    def __init__(self, contigs: pd.Series, positions: pd.Series) -> None:
        self.number, self.names = pd.factorize(contigs)
        spans = pd.Series(np.asarray(positions) / 1e6).groupby(self.number).agg(["min", "max"])
        lengths = (spans["max"] - spans["min"]).to_numpy()
        widths = lengths + lengths.sum() * min(_SPACE, 0.2 / len(lengths))
        starts = np.cumsum(widths) - widths + spans["min"].iloc[0]
        self._shift, self._middle, self._lengths = (
            starts - spans["min"].to_numpy(),
            starts + lengths / 2,
            lengths,
        )
        self.x = np.asarray(positions) / 1e6 + self._shift[self.number]

    def at(self, contig: str, position: float) -> float:
        return float(position / 1e6 + self._shift[self.names.get_loc(contig)])

    def label(self, ax: Any) -> None:
        if len(self.names) == 1:
            ax.set_xlabel(f"Position on {plain(self.names[0])} (Mb)")
            ax.ticklabel_format(axis="x", useOffset=False)
            return
        named = np.flatnonzero(self._lengths >= self._lengths.sum() / (3 * _MOST_NAMES))
        named = named[:: 1 + len(named) // _MOST_NAMES]
        names = [plain(name) for name in self.names[named]]
        ax.set_xticks(self._middle[named], names, rotation=90 * (sum(map(len, names)) > 60))
        ax.set_xlabel("Contig")
