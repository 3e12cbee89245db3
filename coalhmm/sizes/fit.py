"""Penalised likelihood: log Ne is a random walk in log time, whose step is chosen on held-out genome."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from coalhmm.data.arrays import Floats
from coalhmm.sizes.likelihood import Evaluation, Likelihood

logger = logging.getLogger(__name__)

ROUGHNESS = np.geomspace(0.02, 1.0, 12)  # the standard deviations of a step that are tried
FIRST_ROUGHNESS = 0.3
_PERSISTENCE = 0.3  # correlation of neighbouring steps
_RECENT_BOOST = 15.0  # extra variance of the youngest steps
_RECENT_SEGMENTS = 10.0  # coalescences after which it has halved
_FREE_STEP = 20.0  # times the others
_FOLDS = 40
_SHARED_HISTORY = 0.2  # about the correlation of two pairs' coalescence times, 2/9 at constant size
_MODEL_ERROR = 0.05  # in log Ne: how far the SMC' can be from the coalescent, however much data there is
_CONVERGED = 0.03  # twice the gain in log likelihood that one more step promises
_SETTLED = 0.01  # in log Ne: a step this short is lost in the model's error
_MOVES_KEPT = 5
_PATIENCE = 3  # passes
_LEAST_BEND = 0.3  # one step lowers the curvature to no less than this share
_WORK = 1e8  # windows in all passes together, unless that leaves too few passes
_FEWEST_PASSES, _MOST_PASSES = 8, 60


@dataclass(frozen=True)
class Anchor:
    """Loose normal priors on what a random walk leaves free: mean log Ne, and the log factor on the map.

    Steps into the intervals from `free_from` on are all but free, and so do not sway the others' roughness.
    """

    log_size: float
    rate_sd: float
    size_sd: float = 3.0
    free_from: int | None = None


@dataclass(frozen=True, eq=False)
class Fit:
    """The estimate is `at.point`; `errors` are the standard errors of its log sizes."""

    at: Evaluation
    anchor: Anchor
    roughness: float
    errors: Floats


@dataclass(frozen=True, eq=False)
class Normal:
    """A prior on a point."""

    centre: Floats
    precision: Floats

    def objective(self, at: Evaluation) -> float:
        return at.value - float((at.point - self.centre) @ self.precision @ (at.point - self.centre)) / 2

    def slope(self, at: Evaluation) -> Floats:
        return at.gradient - self.precision @ (at.point - self.centre)


def expected_dispersion(pairs: int) -> float:
    """How many of these pairs count as one independent pair."""
    return 1 + _SHARED_HISTORY * (pairs - 1)


def walk_precision(younger: Floats, free_from: int | None = None) -> Floats:
    """Of log sizes, at a roughness of 1. `younger` counts the segments that coalesce before each step."""
    # Steps are larger in the recent past, where sizes change most and coalescences are few.
    sizes, order = np.sqrt(1 + _RECENT_BOOST / (1 + younger / _RECENT_SEGMENTS)), np.arange(len(younger))
    if free_from:
        sizes[free_from - 1 :] = _FREE_STEP
    covariance = np.outer(sizes, sizes) * _PERSISTENCE ** np.abs(order[:, None] - order)
    differences = np.diff(np.eye(len(younger) + 1), axis=0)
    return differences.T @ np.linalg.solve(covariance, differences)


@dataclass(frozen=True, eq=False)
class _Penalty:
    """The likelihood is divided by `dispersion`, which says how many pairs count as one independent pair."""

    anchor: Anchor
    steps: Floats  # precision of the walk, at a roughness of 1
    dispersion: float

    @classmethod
    def near(cls, at: Evaluation, anchor: Anchor, dispersion: float) -> "_Penalty":
        steps = walk_precision(np.cumsum(at.jumps)[:-1] / dispersion, anchor.free_from)
        return cls(anchor, np.pad(steps, (0, 1)), dispersion)

    def matrix(self, roughness: float) -> Floats:
        precision = self.steps / roughness**2
        precision[:-1, :-1] += ((len(precision) - 1) * self.anchor.size_sd) ** -2
        precision[-1, -1] = self.anchor.rate_sd**-2
        return self.dispersion * precision

    def normal(self, roughness: float) -> Normal:
        return Normal(
            np.append(np.full(len(self.steps) - 1, self.anchor.log_size), 0), self.matrix(roughness)
        )


def corrected(curvature: Floats, moves: list[tuple[Floats, Floats]]) -> Floats:
    """Damped BFGS updates, from steps and the falls in the slope along them.

    Outer products of scores give the curvature only where the model is true. Steps measure it anyway.
    """
    for step, fall in moves:
        expected = curvature @ step
        bend = step @ expected
        if step @ fall < _LEAST_BEND * bend:
            fall = expected + (fall - expected) * (1 - _LEAST_BEND) * bend / (bend - step @ fall)
        curvature = curvature + np.outer(fall, fall) / (step @ fall) - np.outer(expected, expected) / bend
    return curvature


def passes_for(windows: int) -> int:
    return int(np.clip(_WORK / windows, _FEWEST_PASSES, _MOST_PASSES))


def maximise(
    likelihood: Callable[[Floats], Evaluation],
    at: Evaluation,
    prior: Normal,
    passes: int,
    *,
    windows: int,
    dispersion: float,
    least_gain: float = 0.0,
) -> tuple[Evaluation, int]:
    """Newton's method within a trusted distance. Also returns how many of the `passes` it used.

    With `least_gain`, it also stops once several passes together have gained less than that.
    """
    precision, objective, slope = prior.precision, prior.objective, prior.slope
    rounding = 0.01 + 3e-8 * windows
    moves: list[tuple[Floats, Floats]] = []
    reach, reached = 1.0, []
    for used in range(passes):
        reached.append(objective(at))
        if least_gain and used >= _PATIENCE and reached[-1] - reached[-1 - _PATIENCE] < least_gain:
            return at, used
        curvature = corrected(at.curvature + precision, moves[-_MOVES_KEPT:])
        step = np.linalg.solve(curvature, slope(at))
        if slope(at) @ step < _CONVERGED * dispersion or np.abs(step).max() < _SETTLED:
            return at, used
        # Damping holds back the sizes that the data hardly bound, and lets the others move.
        damping = 0.1 * dispersion
        while np.abs(step).max() > reach:
            step, damping = np.linalg.solve(curvature + damping * np.eye(len(step)), slope(at)), 2 * damping
        trial = likelihood(at.point + step)
        if is_finite := np.isfinite(trial.scores).all():
            moves.append((trial.point - at.point, slope(at) - slope(trial)))
        if is_finite and objective(trial) > objective(at) - rounding:
            at, reach = trial, min(1.0, 1.5 * reach)
        else:
            reach = np.abs(step).max() / 2
    logger.debug("The size history was still changing after %d passes.", passes)
    return at, passes


def _dispersion(at: Evaluation, precision: Floats, pairs: int) -> float:
    """How much more the summed scores vary than they would for independent pairs."""
    if pairs == 1:
        return 1.0
    inverse, regions = np.linalg.inv(at.curvature + precision), len(at.scores)
    measured = np.trace(inverse @ at.scores.T @ at.scores) / np.trace(inverse @ at.information)
    expected = expected_dispersion(pairs)
    return float(np.clip(expected + (measured - expected) * regions**2 / (regions**2 + 900), 1, pairs))


def _held_out(at: Evaluation, penalty: _Penalty) -> tuple[Floats, Floats]:
    """The weight of each roughness, and the standard errors averaged over them.

    Each fold of the genome is scored by the fit to the others, in the quadratic approximation around `at`.
    """
    folds = np.array([part.sum(axis=0) for part in np.array_split(at.scores, min(_FOLDS, len(at.scores)))])
    curvature, count = at.curvature, max(len(folds), 2)
    # What pairs share is more at some times than at others; few regions cannot show it.
    trust = len(at.scores) / (len(at.scores) + 100)
    excess = trust * (at.scores.T @ at.scores - penalty.dispersion * at.information)
    scores, variances = [], []
    for roughness in ROUGHNESS:
        precision = penalty.matrix(roughness)
        inverse = np.linalg.inv(curvature + precision)
        move = inverse @ penalty.normal(roughness).slope(at)
        slopes = folds - curvature @ move / count
        without = -np.linalg.solve(curvature * (1 - 1 / count) + precision, slopes.T).T
        fitted = at.gradient @ move - move @ curvature @ move / 2
        scores.append(fitted + (slopes * without).sum() - (without @ curvature * without).sum() / (2 * count))
        variances.append(np.diag(penalty.dispersion * inverse + inverse @ excess @ inverse) + move**2)
    # A short stretch has few genealogies, whose accidents recur in every fold; it must stay near constant.
    merit = np.array(scores) / penalty.dispersion - ROUGHNESS * 100 / len(at.scores)
    weights = np.exp(merit - merit.max())
    weights /= weights.sum()
    return weights, np.sqrt(weights @ np.array(variances)[:, :-1] + _MODEL_ERROR**2)


def fit(likelihood: Likelihood, start: Floats, anchor: Anchor, roughness: float = FIRST_ROUGHNESS) -> Fit:
    """Take turns at fitting the history and choosing its roughness."""
    at, pairs = likelihood(start), len(likelihood.chunks.pairs)
    dispersion, windows = expected_dispersion(pairs), likelihood.chunks.windows
    passes = passes_for(windows)
    for turn in range(3):
        penalty = _Penalty.near(at, anchor, dispersion)
        at, used = maximise(
            likelihood,
            at,
            penalty.normal(roughness),
            passes // 2 if turn < 2 else passes,
            windows=windows,
            dispersion=dispersion,
        )
        passes -= used
        dispersion = _dispersion(at, penalty.matrix(roughness), pairs)
        weights, errors = _held_out(at, _Penalty.near(at, anchor, dispersion))
        if turn < 2:
            roughness = float(np.exp(weights @ np.log(ROUGHNESS)))
    return Fit(at, anchor, roughness, errors)
