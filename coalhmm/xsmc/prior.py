"""Priors on the coalescence time, in the one form that every algorithm here reads."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from coalhmm.data.arrays import Floats
from coalhmm.data.history import SizeHistory
from coalhmm.errors import InputError

OLDEST_HAZARD = 120.0  # integrals stop where the prior has exp(-120) of its mass left


@dataclass(frozen=True, eq=False)
class GammaMixture:
    """A prior on the pairwise coalescence time. `rates` are per generation.

    >>> GammaMixture([0.5, 0.5], shapes=[1, 3], rates=[1e-4, 1e-4]).mean_time
    20000.0
    """

    weights: Floats
    shapes: Floats
    rates: Floats

    def __post_init__(self) -> None:
        for name in ("weights", "shapes", "rates"):
            object.__setattr__(self, name, np.atleast_1d(np.asarray(getattr(self, name), np.float64)))
        weights, shapes, rates = self.weights, self.shapes, self.rates
        if not (
            weights.shape == shapes.shape == rates.shape == (weights.size,)
            and np.isfinite(shapes + rates).all()
            and ((weights >= 0) & (shapes >= 1) & (rates > 0)).all()
            and abs(weights.sum() - 1) < 1e-9
        ):
            raise InputError(
                "A gamma mixture needs weights that sum to 1 and, for each, a shape of 1 or more and a rate "
                f"above zero; got weights {weights}, shapes {shapes} and rates {rates}."
            )

    @property
    def mean_time(self) -> float:
        return float(self.weights @ (self.shapes / self.rates))


class Pieces(NamedTuple):
    """A density: the sum of `exp(log_scale) x**power exp(-rate x)` over the pieces with `low <= x < high`."""

    low: Floats
    high: Floats
    log_scale: Floats
    power: Floats
    rate: Floats


@dataclass(frozen=True, eq=False)
class Density:
    """The prior of the time to the nearest of some haplotypes, in units of `unit` generations.

    Attributes:
        unit: The mean time of a pair: 2 Ne at constant size.
        knots, hazards: Minus the log of the survival function, near enough linear between knots.
        jumps: Where the density changes so much that no integration cell may reach across.
    """

    unit: float
    mean: float
    pieces: Pieces
    knots: Floats
    hazards: Floats
    jumps: Floats

    @classmethod
    def of(cls, prior: SizeHistory | GammaMixture, haplotypes: int = 1) -> Self:
        if isinstance(prior, GammaMixture):
            return cls._of_mixture(prior)
        unit = prior.mean_time
        nearest = SizeHistory(prior.times / unit, prior.sizes / (unit * haplotypes))
        low, rate = nearest.times, nearest.rates
        log_scale = np.log(rate) - nearest.hazard(low) + rate * low
        pieces = Pieces(low, np.append(low[1:], np.inf), log_scale, np.zeros_like(low), rate)
        oldest = nearest.time_of_hazard(OLDEST_HAZARD)
        knots = np.append(low[low < oldest], oldest)
        jumps = low[1:][np.abs(np.diff(np.log(rate))) > 4]
        return cls(unit, nearest.mean_time, pieces, knots, nearest.hazard(knots), jumps[jumps < oldest])

    @classmethod
    def _of_mixture(cls, prior: GammaMixture) -> Self:
        from scipy import special

        unit, used = prior.mean_time, prior.weights > 0
        weight, shape, rate = prior.weights[used], prior.shapes[used], prior.rates[used] * unit
        log_scale = np.log(weight) + shape * np.log(rate) - special.gammaln(shape)
        pieces = Pieces(np.zeros_like(rate), np.full_like(rate, np.inf), log_scale, shape - 1, rate)
        tails = np.exp(-np.geomspace(0.7, OLDEST_HAZARD, 24))[:, None]
        quantiles = special.gammaincinv(shape, tails[:18]), special.gammainccinv(shape, tails)
        knots = np.union1d(0.0, np.concatenate(quantiles) / rate)
        hazards = -np.log(special.gammaincc(shape, np.outer(knots, rate)) @ weight)
        return cls(unit, 1.0, pieces, knots, np.maximum.accumulate(np.maximum(hazards, 0)), np.zeros(0))

    @property
    def oldest(self) -> float:
        return float(self.knots[-1])

    def hazard(self, times: ArrayLike) -> Floats:
        return np.interp(np.asarray(times, np.float64), self.knots, self.hazards)

    def time_of_hazard(self, hazard: float) -> float:
        return float(np.interp(hazard, self.hazards, self.knots))

    def log_density(self, times: Floats) -> Floats:
        """At times above zero."""
        low, high, log_scale, power, rate = self.pieces
        if (low[1:] >= high[:-1]).all():
            epoch = np.searchsorted(low, times, "right") - 1
            return log_scale[epoch] + power[epoch] * np.log(times) - rate[epoch] * times
        x = times[..., None]
        return np.logaddexp.reduce(log_scale + power * np.log(x) - rate * x, axis=-1)
