"""The log likelihood of a size history, and its gradient in each stretch of genome."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Protocol

import numpy as np

from coalhmm import simd
from coalhmm.data.arrays import Array, Floats
from coalhmm.sizes import kernel
from coalhmm.sizes.chain import Jumps, chain, middles
from coalhmm.sizes.chunks import Batch, Chunks

_NUDGE = 1e-4

# One batch's log likelihood, the gradient in each lane and block, and the jumps.
Scored = tuple[float, Floats, Floats]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The likelihood at one point.

    Attributes:
        scores: (regions, parameters): the gradient in each stretch of genome, summed over pairs.
        information: The sum of the outer products of each pair's own scores, which estimates the curvature.
        jumps: For each interval, the expected number of segments that coalesce in it.
        places: Where each stretch lies, as a share of the way along the windows.
    """

    point: Floats
    value: float
    scores: Floats
    information: Floats
    jumps: Floats
    places: Floats

    @property
    def gradient(self) -> Floats:
        return self.scores.sum(axis=0)

    @property
    def curvature(self) -> Floats:
        """Outer products miss what an interval without coalescences teaches; its gradient has that."""
        return self.information + np.diag(np.append(np.maximum(self.gradient[:-1], 0), 0))


class Helpers(Protocol):
    """What a runner lends the engine."""

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterable[Any]: ...

    def remember(self, key: Any, compute: Callable[[], Mapping[str, Any]]) -> Mapping[str, Any]:
        """`compute()`, or what it gave for `key` before the job was stopped."""
        ...


class _Alone:
    map = map

    def remember(self, key: Any, compute: Callable[[], Mapping[str, Any]]) -> Mapping[str, Any]:
        return compute()


ALONE: Any = _Alone()


@dataclass(frozen=True, eq=False)
class Emission:
    """What differences say of these `times`. The exposures are those of `Chunks`."""

    times: Floats
    exposure: float
    bin_exposure: float

    @property
    def miss(self) -> Floats:
        """What each unit of exposure takes from a window's log probability."""
        return 2 * self.times * self.exposure / kernel.FULL

    def hit(self, sensitivity: Floats, false_time: Floats) -> Floats:
        """(times, pairs): what each difference adds."""
        # The first time sets a constant, which keeps emissions from overflowing.
        both = np.append(0.5 / self.exposure, self.times)[:, None] + false_time
        hit = np.log(both)
        if self.bin_exposure:  # the odds of one or more differences, whose bin also counts as exposure
            expected = 2 * both * sensitivity * self.bin_exposure
            hit = expected + np.log(-np.expm1(-expected))
        return hit[1:] - hit[0]


def slopes(function: Callable[[Floats], Floats], point: Floats) -> Floats:
    """(parameters, ...): the derivatives of a function that takes many points at once."""
    nudges = _NUDGE * np.eye(len(point))
    ahead, behind = function(point + np.stack([nudges, -nudges]))
    return (ahead - behind) / (2 * _NUDGE)


def _batch_scores(table: Array, emission: Emission, weights: Floats, blocks: int, batch: Batch) -> Scored:
    codes, log_hits = batch.codes, simd.aligned(len(table))
    log_hits[:] = emission.hit(batch.sensitivity, batch.false_time)
    room, totals = kernel.scratch(len(table), len(codes)), simd.aligned(len(codes))
    counts = simd.aligned(blocks * len(weights))
    counts[:] = 0
    counts = counts.reshape(blocks, len(table), kernel.COUNTS, simd.LANES)
    kernel.expected_counts(table, log_hits, codes, room, counts, totals)
    scores = counts.transpose(3, 0, 1, 2).reshape(-1, len(weights)) @ weights
    ends = counts[:, :, kernel.YOUNGER] + counts[:, :, kernel.OLDER]
    return float(np.log(totals, out=totals).sum(dtype=np.float64)), scores, ends.sum(axis=(0, 2)) / 2


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A function of log Ne in each interval and, last, the log of a factor on the genetic map."""

    chunks: Chunks
    starts: Floats
    helpers: Helpers = ALONE
    steps: ClassVar[int] = 1  # of the chain, across a window

    def chain_at(self, points: Floats) -> Jumps:
        return chain(
            self.starts, points[..., :-1], self.chunks.morgans / self.steps * np.exp(points[..., -1:])
        )

    def emission(self, times: Floats) -> Emission:
        return Emission(times, self.chunks.exposure, self.chunks.bin_exposure)

    def table(self, point: Floats) -> Array:
        mass, down, damping, leaving = self.chain_at(point)
        columns = [mass, down, damping, leaving, down / mass, damping * mass]
        return np.column_stack([*columns, self.emission(middles(self.starts)).miss]).astype(np.float32)

    def uniform_value(self) -> float:
        """The best log likelihood of one coalescence time for the whole genome."""
        emission, value = self.emission(np.geomspace(self.starts[1], self.starts[-1], 10_000)), 0.0
        for batch in self.chunks.batches():
            hits, exposure, _ = batch.codes.sum(axis=0)
            value += emission.hit(batch.sensitivity, batch.false_time) @ hits - emission.miss * exposure.sum()
        return float(np.max(value))

    def _logs(self, points: Floats) -> Floats:
        """(..., states, counts): what one of each expected count adds to the log likelihood."""
        mass, down, damping, leaving = self.chain_at(points)
        # Jumps into and out of a state balance but for the ends, which lets `mass` enter symmetrically.
        root = 0.5 * np.log(mass)
        return np.stack([np.log(down) - root, np.log(damping) + root, -leaving, root], axis=-1)

    def scorer(self, point: Floats) -> Callable[[Batch], Scored]:
        weights = slopes(self._logs, point).reshape(len(point), -1).T
        emission = self.emission(middles(self.starts))
        return partial(_batch_scores, self.table(point), emission, weights, self.chunks.blocks)

    def _sum(self, point: Floats) -> dict[str, Any]:
        score, chunks = self.scorer(point), self.chunks
        value, jumps, information = 0.0, np.zeros(len(self.starts)), np.zeros((len(point), len(point)))
        scores = np.zeros((chunks.pieces, chunks.blocks, len(point)))
        for group in chunks.groups():
            for batch, (loglik, own, ends) in zip(group, self.helpers.map(score, group), strict=True):
                value, jumps, information = value + loglik, jumps + ends, information + own.T @ own
                np.add.at(scores, batch.piece, own.reshape(simd.LANES, chunks.blocks, -1))
        is_seen = scores.any(axis=2)
        return {
            "value": value,
            "scores": scores[is_seen],
            "places": (np.flatnonzero(is_seen) + 0.5) / is_seen.size,
            "information": information,
            "jumps": jumps,
        }

    def __call__(self, point: Floats) -> Evaluation:
        key = point, self.starts, self.steps, self.chunks.pairs, self.chunks.windows
        return Evaluation(point, **self.helpers.remember(key, partial(self._sum, point)))
