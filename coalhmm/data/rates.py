"""Rates that vary along a contig: genetic maps and mutation maps."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from coalhmm.data.arrays import Floats
from coalhmm.data.mask import Mask
from coalhmm.errors import InputError, require_positive


@dataclass(frozen=True, eq=False)
class RateMap:
    """Expected events per generation up to each position: Morgans, for a genetic map.

    It is linear between `positions`, and goes on at its mean rate beyond both ends.

    >>> RateMap.flat(1e-8).at([0, 2e6]).tolist()
    [0.0, 0.02]
    """

    positions: Floats
    cumulative: Floats

    def __post_init__(self) -> None:
        for name in ("positions", "cumulative"):
            object.__setattr__(self, name, np.asarray(getattr(self, name), np.float64))
        x, y = self.positions, self.cumulative
        if x.ndim != 1 or x.shape != y.shape or x.size < 2:
            raise InputError(
                f"A map needs two or more positions with a value each, got {x.size} and {y.size}."
            )
        if not (np.isfinite(x + y).all() and (x[1:] > x[:-1]).all() and (y[1:] >= y[:-1]).all()):
            raise InputError("A map needs finite, increasing positions and values that never decrease.")

    @classmethod
    def flat(cls, rate: float) -> Self:
        """The same rate, per base per generation, everywhere."""
        return cls(np.array([0.0, 1.0]), np.array([0.0, require_positive("A rate", rate, or_zero=True)]))

    @property
    def is_flat(self) -> bool:
        return self.positions.size == 2

    @property
    def is_only_a_rate(self) -> bool:
        """Whether it is from `flat`, and so maps no particular stretch."""
        return self.is_flat and bool(self.positions[1] == 1)

    @property
    def mean_rate(self) -> float:
        return float((self.cumulative[-1] - self.cumulative[0]) / (self.positions[-1] - self.positions[0]))

    def at(self, positions: ArrayLike) -> Floats:
        x = np.asarray(positions, np.float64)
        inside = np.clip(x, self.positions[0], self.positions[-1])
        return np.interp(inside, self.positions, self.cumulative) + (x - inside) * self.mean_rate

    def reaching(self, values: ArrayLike) -> Floats:
        """The inverse of `at`: the first position at which each value is reached."""
        x, y, wanted = self.positions, self.cumulative, np.asarray(values, np.float64)
        inside = np.clip(wanted, y[0], y[-1])
        piece = np.searchsorted(y[1:-1], inside)
        spans = np.diff(x) / np.maximum(np.diff(y), 1e-280)
        return x[piece] + (inside - y[piece]) * spans[piece] + (wanted - inside) / max(self.mean_rate, 1e-280)

    def scaled(self, factor: float) -> "RateMap":
        return RateMap(self.positions, self.cumulative * factor)

    def within(self, mask: Mask, positions: ArrayLike) -> Floats:
        """Like `at`, but counting only the bases in `mask`."""
        x = np.asarray(positions, np.float64)
        if not mask.starts.size:
            return np.zeros_like(x)
        left, right = self.at(mask.starts), self.at(mask.ends)
        before = np.cumsum(right - left) - (right - left)
        last = np.maximum(np.searchsorted(mask.starts, x, "right") - 1, 0)
        return before[last] + np.clip(self.at(x), left[last], right[last]) - left[last]
