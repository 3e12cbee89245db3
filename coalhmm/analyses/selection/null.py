"""Distributions of DRC in neutral windows."""

from dataclasses import dataclass
from functools import cache
from typing import ClassVar, Protocol, Self

import numpy as np
from scipy import special

from coalhmm.data.arrays import Floats

_QUANTILES = 12
_SKEWS = np.arange(0.02, 2, 0.005)
_SKEW_SPREAD, _ROUGH_SKEW = 0.1, 0.3
_UNCORRELATED = 0.05


def effective_count(values: Floats) -> float:
    """How many independent windows would estimate a mean rank as well as these neighbours do."""
    count = len(values)
    ranks = np.sort(values).searchsorted(values)
    spectrum = abs(np.fft.rfft(ranks - ranks.mean(), 2 * count)) ** 2
    covariance = np.fft.irfft(spectrum)[:count]
    if not covariance[0] > 0:
        return 1.0
    reach = np.argmax(covariance < _UNCORRELATED * covariance[0])
    return float(count / (2 * covariance[:reach].sum() / covariance[0] - 1))


class Null(Protocol):
    @classmethod
    def fit(cls, values: Floats, independent: float, pairs: int) -> Self:
        """From neutral windows, which are worth so many `independent` ones, each a mean over `pairs`."""
        ...

    def tail(self, values: Floats) -> Floats:
        """The probability of at least each value."""
        ...


@cache
def _whitened_design(lowest: float, highest: float) -> tuple[Floats, Floats, Floats]:
    """The levels; and for each skew, the matrix that decorrelates their quantiles, and the regressors."""
    z = np.linspace(special.ndtri(lowest), special.ndtri(highest), _QUANTILES)
    levels = special.ndtr(z)
    density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    covariance = (np.minimum.outer(levels, levels) - np.outer(levels, levels)) / np.outer(density, density)
    bend = np.outer(_SKEWS, z)
    whiten = np.linalg.inv(np.linalg.cholesky(covariance)) * np.exp(-bend)[:, None, :]
    return levels, whiten, whiten @ np.stack([np.ones_like(bend), np.expm1(bend) / _SKEWS[:, None]], axis=-1)


@dataclass(frozen=True)
class LogNormal:
    """`median + scale (exp(skew Z) - 1) / skew` for a standard Normal Z: a shifted log-normal."""

    median: float
    scale: float
    skew: float

    # The quantiles that are matched: the lower tail says nothing about the upper.
    matched: ClassVar = (0.4, 0.995)
    # In simulations, where coalescing pairs vary like a Poisson count, and where they come in large families.
    usual_skews: ClassVar = (0.1, 0.3)

    @classmethod
    def rough(cls, values: Floats) -> Self:
        """From the lower half alone, which sweeps barely touch."""
        low, median = np.quantile(values, [special.ndtr(-1), 0.5])
        return cls(median, (median - low) * _ROUGH_SKEW / -np.expm1(-_ROUGH_SKEW), _ROUGH_SKEW)

    @classmethod
    def fit(cls, values: Floats, independent: float, pairs: int) -> Self:
        """Generalised least squares on quantiles. The fewer the windows, the nearer the skew to the usual."""
        levels, whiten, design = _whitened_design(*cls.matched)
        observed = (whiten @ np.quantile(values, levels))[..., None]
        fitted = np.linalg.pinv(design) @ observed
        (median, scale), squares = fitted[..., 0].T, ((observed - design @ fitted) ** 2).sum(axis=(1, 2))
        middle, high = np.quantile(values, [0.5, special.ndtr(1)])
        dispersion = pairs * (high - middle) ** 2 / values.mean()  # about 1 for a Poisson count
        usual = np.average(cls.usual_skews, weights=(2, dispersion))
        best = np.argmin(independent * squares / scale**2 + ((_SKEWS - usual) / _SKEW_SPREAD) ** 2)
        return cls(float(median[best]), float(scale[best]), float(_SKEWS[best]))

    def tail(self, values: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            bent = np.log1p(np.maximum(self.skew * (values - self.median) / self.scale, -1))
        return special.ndtr(-bent / self.skew)


class LogNormalOfTail(LogNormal):
    """For the pair emission. It reacts more to rare, large families, of which the bulk shows no sign."""

    matched = (0.8, 0.999)
    usual_skews = (0.4, 0.4)


@dataclass(frozen=True)
class Gamma:
    """The ASMC paper's null: shape, location and scale by maximum likelihood."""

    shape: float
    location: float
    scale: float

    @classmethod
    def fit(cls, values: Floats, independent: float, pairs: int) -> Self:
        """The location is profiled out: a search in all three stalls on values as small as DRC's."""
        from scipy import optimize, stats

        lowest, spread = values.min(), values.std()

        def at(log_gap: float) -> tuple[float, float, float]:
            return stats.gamma.fit(values, floc=lowest - spread * np.exp(log_gap))

        def cost(log_gap: float) -> float:
            return stats.gamma.nnlf(at(log_gap), values)

        return cls(*map(float, at(optimize.minimize_scalar(cost, bounds=(-7, 4), method="bounded").x)))

    def tail(self, values: Floats) -> Floats:
        return special.gammaincc(self.shape, np.maximum(values - self.location, 0) / self.scale)


@dataclass(frozen=True)
class Normal:
    """The ASMC paper's null for very small T."""

    mean: float
    sd: float

    @classmethod
    def fit(cls, values: Floats, independent: float, pairs: int) -> Self:
        return cls(float(values.mean()), float(values.std()))

    def tail(self, values: Floats) -> Floats:
        return special.ndtr((self.mean - values) / self.sd)


FAMILIES: dict[str, type[Null]] = {"lognormal": LogNormal, "gamma": Gamma, "normal": Normal}
