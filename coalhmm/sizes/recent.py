"""The sizes of the last few hundred generations, from how far shared haplotypes reach (see `sharing`).

A haplotype from an ancestor `t` generations back spans `u` Morgans with the chance exp(-2 t u). Many
histories give nearly the same sum over `t`, so the estimate averages over several priors by their evidence.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from coalhmm.data.arrays import Bools, Floats
from coalhmm.data.grids import geometric
from coalhmm.data.history import SizeHistory
from coalhmm.sizes import chain
from coalhmm.sizes.cells import CELL
from coalhmm.sizes.fit import Normal, maximise, walk_precision
from coalhmm.sizes.likelihood import Evaluation
from coalhmm.sizes.sharing import BANDS, EDGES, Sharing

STARTS = chain.grid(4.0, 1200.0)
TIMES = chain.middles(STARTS)
_PARTS = 4  # of each interval, in the sum over time
_RARE = 4e-3  # where sharing is commoner, leaving out the broken products biases it and gains little
_FAR_BANDS = 4
_KIN_TIME = 2.0  # generations to the ancestors of the relatives whom a cohort has more of than chance gives
_KIN_SHARE = 0.2  # of the far sharing, which they may make up
_MODEL_ERROR, _SHORT_ERROR, _CORRELATION = 0.015, 0.05, 0.8  # relative; more in the first band; of neighbours
_SCALE_SD, _SIZE_SD, _EVENT_SD = 0.04, 3.0, 2.0  # in logs
_ROUGHNESS, _ROUGHNESS_WITH_EVENT = (0.03, 0.08, 0.18, 0.35, 0.6), 0.04
_PILOT = 3  # the roughness that is fitted first
_EVENTS_FROM, _EVENTS_TO = 6.0, 600.0
_PASSES = 25
# Alleles that are younger than a haplotype do not show it. In simulations of a steady size they hide it at
# this rate, over the mean TMRCA.
_NEW_ALLELES = 4.0
_BLUR_HALVED = 0.015  # Morgans over which the errors of a map average out by half

_BAND, _IS_PLAIN = np.tile(np.arange(BANDS), 2), np.arange(2 * BANDS) < BANDS  # of each estimate
_MORGANS = CELL * np.arange(EDGES[-1])
_ENDS = np.append(STARTS[1:], 10 * STARTS[-1])
_CUTS = np.append(np.linspace(STARTS, _ENDS, _PARTS, endpoint=False, axis=1), _ENDS[-1])
_SPENT = np.clip(_CUTS[:, None] - STARTS, 0, _ENDS - STARTS)  # in each interval, up to each cut


def _spans(blur: Floats) -> Floats:
    """(distances, parts): the chance that a haplotype of each age spans so many cells.

    `blur` is the variance of the log of the true distance, at each distance on the map.
    """
    times = _CUTS[:-1, None] + np.diff(_CUTS)[:, None] * np.array([1, 3, 5]) / 6
    nodes, weights = np.polynomial.hermite_e.hermegauss(5 if blur.any() else 1)
    factors = np.exp(np.outer(np.sqrt(blur), nodes) - blur[:, None] / 2)
    crossings = 2 * CELL * times[:, :, None] * factors[:, None, None]
    lags = np.maximum(np.arange(EDGES[-1]) - 1, 0)[:, None, None, None]
    # The two sites lie anywhere in their cells.
    chance = np.exp(-crossings * lags) * (np.expm1(-crossings) / crossings) ** 2
    return chance.mean(axis=2) @ weights / weights.sum()


def _noise(sharing: Sharing, level: Floats) -> Floats:
    """The covariance of the estimates, whose best values are `level`."""
    # Pairs share their genealogy, which shows as more variation among regions than among pairs.
    regions = max(int(sharing.expected.any(axis=1).sum()), 2)
    spread = ((sharing.regions - sharing.expected * sharing.chances) ** 2).sum(axis=0)
    excess = np.maximum(spread * regions / (regions - 1) - np.diag(sharing.covariance), 0)
    # Where sharing is common it has moved the allele frequencies, so the model is less exact.
    inexact = _MODEL_ERROR**2 + (_SHORT_ERROR / (_BAND + 1)) ** 2 + (level / 2) ** 2
    further = np.sqrt(excess + level**2 * inexact)
    alike = _CORRELATION ** (np.abs(_BAND[:, None] - _BAND) + (_IS_PLAIN[:, None] != _IS_PLAIN))
    # Rare long haplotypes may have been missed by chance, which the pairs' own variance cannot show.
    missed = EDGES[_BAND + 1] * CELL / (8 * sharing.pairs * sharing.morgans)
    return sharing.covariance + np.outer(further, further) * alike + np.diag(missed**2)


def _of_sampling(sharing: Sharing, is_far: Bools) -> list[Floats]:
    """What population structure and relatives may add. It is the same at every distance, or nearly so."""
    plain, unbroken = sharing.chances.reshape(2, BANDS)[:, is_far].mean(axis=1)
    structure = min(abs(plain), 2 * abs(plain - unbroken) / max(1 - sharing.clear[is_far].mean(), 1e-9))
    kin = _KIN_SHARE * unbroken + sharing.of_relatives[BANDS:][is_far].mean()
    return [
        structure * np.where(_IS_PLAIN, 1, sharing.clear[_BAND]),
        structure * np.where(_IS_PLAIN, 0, sharing.clear[_BAND] / 2),
        kin * (sharing.distances @ np.exp(-2 * _KIN_TIME * _MORGANS))[_BAND],
    ]


@dataclass(frozen=True, eq=False)
class _Likelihood:
    """Normal, as a function of log Ne in each interval and, last, of the log of a factor on all chances."""

    chances: Floats
    whitening: Floats
    spans: Floats  # (rows, parts)

    @classmethod
    def of(cls, sharing: Sharing, map_error: float, mean_time: float) -> Self:
        """A band gives one of its two estimates. A far one gives both, whose difference shows structure."""
        plain, unbroken = sharing.chances.reshape(2, BANDS)
        is_seen = sharing.distances.any(axis=1)
        is_far = is_seen & (np.cumsum(is_seen) > is_seen.sum() - _FAR_BANDS)
        is_rare = is_seen & (sharing.clear < 1) & (np.maximum.accumulate(unbroken[::-1])[::-1] < _RARE)
        rows = np.append(is_seen & (~is_rare | is_far), is_rare)
        level, blur = np.where(is_rare, unbroken, plain)[_BAND], map_error / (1 + _MORGANS / _BLUR_HALVED)
        spans = sharing.distances @ _spans(blur) * np.exp(-_NEW_ALLELES * _CUTS[:-1] / mean_time)
        # Both of those corrections are rough, so their errors may be nearly as large.
        blurred = level * (sharing.distances @ blur)[_BAND]
        hidden = level / (2 + 4 * CELL * EDGES[_BAND] * mean_time / _NEW_ALLELES)
        biases = np.array([blurred, hidden, *_of_sampling(sharing, is_far)])
        covariance = (_noise(sharing, level) + biases.T @ biases)[np.ix_(rows, rows)]
        return cls(sharing.chances[rows], np.linalg.inv(np.linalg.cholesky(covariance)), spans[_BAND[rows]])

    def __call__(self, point: Floats) -> Evaluation:
        rates = 0.5 * np.exp(-point[:-1])
        survival = np.exp(-_SPENT @ rates)
        shown = self.spans @ -np.diff(survival)
        by_size = self.spans @ -np.diff(survival[:, None] * _SPENT * rates, axis=0)
        slopes = np.exp(point[-1]) * self.whitening @ np.column_stack([by_size, shown])
        misfit = self.whitening @ (self.chances - np.exp(point[-1]) * shown)
        none = np.zeros(0)
        return Evaluation(point, -misfit @ misfit / 2, (misfit @ slopes)[None], slopes.T @ slopes, none, none)


def _priors(log_size: float) -> list[tuple[float, Normal]]:
    """With the log of each one's weight: random walks alone, with a sudden change, or with steady growth."""
    count = len(STARTS)
    walk = np.linalg.pinv(walk_precision(np.full(count - 1, np.inf)))
    times = geometric(_EVENTS_FROM, _EVENTS_TO, ratio=chain.RATIO**0.5)[:, None]

    def with_event(shapes: Floats) -> list[Floats]:
        return [_ROUGHNESS_WITH_EVENT**2 * walk + _EVENT_SD**2 * np.outer(own, own) for own in shapes]

    families = (
        [roughness**2 * walk for roughness in _ROUGHNESS],
        with_event(np.clip((times - STARTS) / chain.widths_of(STARTS), 0, 1)),
        with_event(np.maximum(1 - TIMES / times[4::2], 0)),
    )
    centre, priors = np.append(np.full(count, log_size), 0), []
    for family in families:
        for covariance in family:
            precision = np.pad(np.linalg.inv(covariance + _SIZE_SD**2), (0, 1))
            precision[-1, -1] = _SCALE_SD**-2
            priors.append((-np.log(len(family)), Normal(centre, precision)))
    return priors


@dataclass(frozen=True, eq=False)
class Recent:
    """Log Ne at `TIMES`, with its standard errors."""

    sharing: Sharing
    log_sizes: Floats
    errors: Floats

    @cached_property
    def segments(self) -> Floats:
        """The shared haplotypes from each interval that are expected to reach the first band."""
        survival = np.exp(-_SPENT @ (0.5 * np.exp(-self.log_sizes)))[::_PARTS]
        each = 2 * TIMES * self.sharing.morgans * np.exp(-2 * TIMES * EDGES[0] * CELL)
        return 4 * self.sharing.pairs * -np.diff(survival) * each


def fit_recent(sharing: Sharing, map_error: float = 0.0) -> Recent:
    """`map_error` is the variance of the log of short distances, about what the map says."""
    log_size = -np.log(4 * CELL * EDGES[1] * np.clip(sharing.chances[:2].mean(), 1e-6, 1))
    priors, point = _priors(log_size), np.append(np.full(len(STARTS), log_size), 0)
    for _ in range(2):  # the model depends a little on the mean TMRCA
        mean_time = SizeHistory(STARTS, np.exp(point[:-1])).mean_time
        likelihood = _Likelihood.of(sharing, map_error, mean_time)
        at = maximise(likelihood, likelihood(point), priors[_PILOT][1], _PASSES, windows=0, dispersion=1.0)[0]
        point = at.point
    evidence, points, variances = [], [], []
    for weight, prior in priors:
        at = maximise(likelihood, at, prior, _PASSES, windows=0, dispersion=1.0)[0]
        curvature = at.information + prior.precision
        volume = np.linalg.slogdet(prior.precision)[1] - np.linalg.slogdet(curvature)[1]
        evidence.append(weight + prior.objective(at) + volume / 2)
        points.append(at.point[:-1])
        variances.append(np.diag(np.linalg.inv(curvature))[:-1])
    weights = np.exp(np.array(evidence) - max(evidence))
    weights /= weights.sum()
    mean = weights @ np.array(points)
    return Recent(sharing, mean, np.sqrt(weights @ (np.array(variances) + (np.array(points) - mean) ** 2)))
