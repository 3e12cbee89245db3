"""Fit a split, with and without later gene flow, to the pairs within two populations and across them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from coalhmm.data.arrays import Floats
from coalhmm.data.pairs import ListedPairs, Pairs
from coalhmm.sizes import chain, scales
from coalhmm.sizes.chunks import Chunks
from coalhmm.sizes.fit import Normal, expected_dispersion, maximise, passes_for, walk_precision
from coalhmm.sizes.isolation import ACROSS, ANCESTOR, FIRST, KINDS, SECOND, Isolation, relative_rate
from coalhmm.sizes.likelihood import Evaluation, Helpers, Likelihood
from coalhmm.sizes.penalised import Fitted, ample_windows

_PILOT_WINDOWS, _PILOT_PASSES = 3e5, 12
_REHEARSAL = 0.1  # a share of the windows whose fit saves passes over all of them
_FEWEST_REGIONS, _MOST_REGIONS, _REGION_WINDOWS = 20, 200, 1500
_DEEP, _DEEP_PAIRS = 3.0, 4  # pairs across that are so many times as old as those within are all alike
_NEAR = 1.35  # intervals within this factor of the split are subdivided
_FEWEST_PARTS, _MOST_PARTS, _PART_HAZARD = 3, 8, 0.15
_CLOSE_ENOUGH = 5.0  # loosens the test of convergence, to about a third of a standard error
_LEAST_GAIN = 0.4  # in log likelihood

# The prior. All spreads are standard deviations of logs.
_LEAST_ROUGHNESS = 0.1
_SIZE_JUMP = 1.0  # at the split
_FLOW, _FLOW_SD, _FLOW_STEP = 0.1, 2.0, 0.7  # migration rate times split time
_TIME_SD = 2.0

_MODEL_ERROR = 0.03  # in the log of the split time, however much data there is
_FALSE_TIME_ERROR = 0.25  # as a share of it
_FLOW_ERROR = 0.35  # in the log rate across: the chain forgets that a migrant tract spans many segments
_NUDGE = 0.01
_SURE_GAIN, _SURE_SPLIT = 10.0, 6.0  # twice the log likelihood
_DOUBT = 0.2  # in the log of the split time
_LEAST_FLOW, _LATER = 0.002, 0.7  # the share of lineages that must migrate, and in what share of the time


@dataclass(frozen=True, eq=False, kw_only=True)
class KindLikelihood(Likelihood):
    """The likelihood of one kind of pair, as a function of the model's point."""

    model: Isolation
    kind: int

    def chain_at(self, points: Floats) -> chain.Jumps:
        sizes = -np.log(2 * np.moveaxis(self.model.rates(points, self.starts), -2, 0))
        morgans = self.chunks.morgans * np.exp(points[..., self.model.factor(self.kind), None])
        return chain.chain(self.starts, sizes[self.kind], morgans, sizes[:2] if self.kind == ACROSS else None)


@dataclass(frozen=True, eq=False)
class JointLikelihood:
    """Of all kinds, each weighted by the independent pairs that it is worth. They share their regions."""

    kinds: Sequence[KindLikelihood]

    @classmethod
    def of(
        cls, model: Isolation, chunks: Sequence[Chunks], across: Floats, helpers: Helpers
    ) -> "JointLikelihood":
        grids = model.starts, model.starts, across
        return cls([KindLikelihood(chunks[own], grids[own], helpers, model=model, kind=own) for own in KINDS])

    @property
    def windows(self) -> int:
        return sum(own.chunks.windows for own in self.kinds)

    def __call__(self, point: Floats) -> Evaluation:
        a_pair = min(own.chunks.windows / len(own.chunks.pairs) for own in self.kinds)
        regions = int(np.clip(a_pair / _REGION_WINDOWS, _FEWEST_REGIONS, _MOST_REGIONS))
        value, scores, information = 0.0, np.zeros((regions, len(point))), np.zeros((len(point),) * 2)
        for likelihood in self.kinds:
            at, weight = likelihood(point), 1 / expected_dispersion(len(likelihood.chunks.pairs))
            value, information = value + weight * at.value, information + weight * at.information
            np.add.at(scores, (at.places * regions).astype(int), weight * at.scores)
        return Evaluation(point, value, scores, information, at.jumps, (np.arange(regions) + 0.5) / regions)


@dataclass(frozen=True, eq=False)
class SplitFit:
    """The estimate is `at.point`. `false_time` is what miscalls add to a pair across, in generations."""

    model: Isolation
    prior: Normal
    at: Evaluation
    false_time: float

    @property
    def time(self) -> float:
        return float(np.exp(self.at.point[-1]))

    @cached_property
    def _inverse(self) -> Floats:
        return np.asarray(np.linalg.inv(self.at.curvature + self.prior.precision), float)

    @cached_property
    def _sandwich(self) -> Floats:
        """What a bootstrap over regions gives, to first order, with what the prior leaves open."""
        scores = self.at.scores - self.at.scores.mean(axis=0)
        return self._inverse @ (scores.T @ scores + self.prior.precision) @ self._inverse

    @property
    def dispersion(self) -> float:
        """How much more the split time varies over regions than the weights of the pairs allow for."""
        return max(1.0, float(self._sandwich[-1, -1] / self._inverse[-1, -1]))

    @property
    def _model_error(self) -> float:
        return float(np.hypot(_MODEL_ERROR, _FALSE_TIME_ERROR * self.false_time / self.time))

    @property
    def error(self) -> float:
        """The standard error of the log of `time`."""
        return float(np.sqrt(self._sandwich[-1, -1] + self._model_error**2))

    def drawn_rates(self, starts: Floats, count: int, rng: np.random.Generator) -> Floats:
        """(count, KINDS, intervals): coalescence rates as uncertain as the fit.

        Their logs are taken as linear in all but the split time. The data bound only sums of neighbouring
        rates, and normal draws of the logs would inflate those sums.
        """
        point = self.at.point
        moves = rng.multivariate_normal(0 * point, self._sandwich, count, method="eigh", check_valid="ignore")
        near = np.stack([point + 0 * moves, point + _NUDGE * moves])
        near[..., -1] = point[-1] + moves[:, -1] + rng.normal(0, self._model_error, count)
        rates, nudged = self.model.rates(near, starts)
        rates = rates * np.exp(np.clip(np.log(nudged / rates) / _NUDGE, -20, 20))
        if self.model.flows:
            apart = np.maximum(1 - relative_rate(rates), 0)
            rates[:, ACROSS] *= np.exp(apart * rng.normal(0, _FLOW_ERROR, (count, 1)))
        return rates


class SplitFits(NamedTuple):
    """`unsplit` has the split at the present. It is fitted only where the clean split's time is in doubt."""

    clean: SplitFit
    flowing: SplitFit
    unsplit: SplitFit | None

    @property
    def gain(self) -> float:
        """Twice the log likelihood that gene flow adds, for independent pairs."""
        return max(0.0, 2 * (self.flowing.at.value - self.clean.at.value) / self.clean.dispersion)

    @property
    def chosen(self) -> SplitFit:
        """Gene flow must be sure, and must do more than blur the split."""
        later = self.flowing.model.migrated(self.flowing.at.point, _LATER)
        return self.flowing if self.gain > _SURE_GAIN and later > _LEAST_FLOW else self.clean

    @property
    def is_split(self) -> bool:
        if self.unsplit is None:
            return True
        return 2 * (self.chosen.at.value - self.unsplit.at.value) / self.clean.dispersion > _SURE_SPLIT


def _guess(model: Isolation, within: Sequence[Fitted], time: float) -> Floats:
    sizes = np.array([chain.regridded(own.log_sizes, own.starts, model.starts) for own in within])
    ancestor = -np.log(np.exp(-sizes).mean(axis=0))
    flow = np.full(len(model.starts) * model.flows, -np.log(_FLOW))
    factors = np.log([own.rate_factor for own in within])
    return np.hstack([*sizes, ancestor, flow, factors, factors.mean(), np.log(time)])


def _prior(model: Isolation, within: Sequence[Fitted], time: float) -> Normal:
    """Each curve is a random walk, as rough as the populations' own fits. `time` is a first estimate."""
    count, anchor = len(model.starts), within[0].fit.anchor
    level = np.full((count, count), float(count) ** -2)
    younger = [
        chain.regridded(np.cumsum(own.fit.at.jumps), own.starts, model.starts)[:-1]
        / expected_dispersion(len(own.likelihood.chunks.pairs))
        for own in within
    ]
    roughness = [max(own.fit.roughness, _LEAST_ROUGHNESS) for own in within]
    walks = zip([*younger, np.sum(younger, axis=0)], [*roughness, max(roughness)], strict=True)
    blocks = [walk_precision(own) / rough**2 + level / anchor.size_sd**2 for own, rough in walks]
    if model.flows:
        steps = np.diff(np.eye(count), axis=0)
        blocks.append(steps.T @ steps / _FLOW_STEP**2 + level / _FLOW_SD**2)
    precision = block_diag(*blocks, np.eye(len(KINDS)) / anchor.rate_sd**2, _TIME_SD**-2)
    interval = int(np.searchsorted(model.starts, time)) - 1
    for population in FIRST, SECOND:
        both = [model.curve(own).start + interval for own in (population, ANCESTOR)]
        precision[np.ix_(both, both)] += np.array([[1, -1], [-1, 1]]) / _SIZE_JUMP**2
    centre = _guess(model, within, time)
    centre[: model.curve(ANCESTOR).stop] = np.mean([own.fit.anchor.log_size for own in within])
    centre[model.factor(0) : -1] = 0
    return Normal(centre, precision)


def _improved(likelihood: JointLikelihood, within: Sequence[Fitted], point: Floats, passes: int) -> SplitFit:
    model = likelihood.kinds[0].model
    prior = _prior(model, within, np.exp(point[-1]))
    at, _ = maximise(
        likelihood,
        likelihood(point),
        prior,
        passes,
        windows=likelihood.windows,
        dispersion=_CLOSE_ENOUGH,
        least_gain=_LEAST_GAIN,
    )
    across = likelihood.kinds[ACROSS].chunks
    false_time = across.genome.call_errors(*scales.spread(across.pairs, len(across.pairs)))[1]
    return SplitFit(model, prior, at, float(false_time.mean()))


def _finer_near(fits: Sequence[SplitFit]) -> Floats:
    """Pairs across populations coalesce from the split on, which a whole interval would blur."""
    model, point = fits[0].model, fits[0].at.point
    starts, widths = model.starts, chain.widths_of(model.starts)
    is_near = np.any(
        [(starts < own.time * _NEAR) & (starts + widths > own.time / _NEAR) for own in fits], axis=0
    )
    hazards = widths * 0.5 * np.exp(-point[model.curve(ANCESTOR)])
    parts = np.clip(np.ceil(hazards / _PART_HAZARD), _FEWEST_PARTS, _MOST_PARTS).astype(int)
    return chain.subdivided(starts, np.where(is_near, parts, 1))


def fit_splits(within: Sequence[Fitted], across: Pairs, memory: float = 250e6) -> SplitFits | None:
    """`within` are the two populations' own fits. None if the pairs across show too few differences."""
    whole, helpers = [own.likelihood.chunks for own in within], within[0].likelihood.helpers
    genome = whole[0].genome
    ages = scales.rough_ages(genome, across)
    if ages.differences < scales.FEWEST_DIFFERENCES:
        return None
    if ages.mean > _DEEP * max(own.history().mean_time for own in within):
        across = ListedPairs(*scales.spread(across, _DEEP_PAIRS))
    oldest = max(12 * ages.typical, *(own.starts[-1] for own in within))
    starts = chain.grid(min(own.starts[1] for own in within), oldest)
    scale = max(0.5, *(own.rate_factor for own in within))

    def laid_out(pairs: Pairs, windows: float) -> Chunks:
        return Chunks(genome, pairs, ages.typical, scale=scale, most_windows=windows, memory=memory)

    whole.append(laid_out(across, ample_windows(genome, across)))
    sample = [laid_out(own.pairs, _PILOT_WINDOWS) for own in whole]
    times = chain.middles(starts)[starts < 2 * ages.mean][::-3]
    pilots = []
    for model in Isolation(starts, flows=False), Isolation(starts, flows=True):
        likelihood = JointLikelihood.of(model, sample, starts, helpers)
        guesses = [_guess(model, within, time) for time in times]
        best = int(np.argmax([likelihood.kinds[ACROSS](own).value for own in guesses]))
        pilots.append(_improved(likelihood, within, guesses[best], _PILOT_PASSES))
    if (rehearsal := _REHEARSAL * whole[ACROSS].windows) > 4 * _PILOT_WINDOWS:
        sample = [laid_out(own.pairs, rehearsal / 2) for own in whole]
        larger = (JointLikelihood.of(own.model, sample, _finer_near(pilots), helpers) for own in pilots)
        pilots = [
            _improved(one, within, own.at.point, _PILOT_PASSES)
            for one, own in zip(larger, pilots, strict=True)
        ]

    def on_all(model: Isolation, point: Floats) -> SplitFit:
        likelihood = JointLikelihood.of(model, whole, _finer_near(pilots), helpers)
        return _improved(likelihood, within, point, 2 * passes_for(likelihood.windows))

    clean, flowing = (on_all(own.model, own.at.point) for own in pilots)
    present = np.append(clean.at.point[:-1], np.log(starts[1] / 1000))
    return SplitFits(clean, flowing, on_all(clean.model, present) if clean.error > _DOUBT else None)
