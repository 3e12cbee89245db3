"""The log likelihood of a size history, and its gradient in each stretch of genome."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from coalhmm import simd
from coalhmm.analyses.size_history import kernel
from coalhmm.analyses.size_history.chain import Chain, chain, middles
from coalhmm.analyses.size_history.chunks import Chunks
from coalhmm.data.arrays import Array, Floats

_NUDGE = 1e-4


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The likelihood at one point.

    Attributes:
        scores: (regions, parameters): the gradient in each stretch of genome, summed over pairs.
        information: The sum of the outer products of each pair's own scores, which estimates the curvature.
        jumps: For each interval, the expected number of segments that coalesce in it.
    """

    point: Floats
    value: float
    scores: Floats
    information: Floats
    jumps: Floats

    @property
    def gradient(self) -> Floats:
        return self.scores.sum(axis=0)

    @property
    def curvature(self) -> Floats:
        """Outer products miss what an interval without coalescences teaches; its gradient has that."""
        return self.information + np.diag(np.append(np.maximum(self.gradient[:-1], 0), 0))


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A function of log Ne in each interval and, last, the log of a factor on the genetic map."""

    chunks: Chunks
    starts: Floats
    threads: int = 1

    def chain_at(self, points: Floats) -> Chain:
        return chain(self.starts, points[..., :-1], self.chunks.morgans * np.exp(points[..., -1:]))

    def _emission(self, times: Floats) -> tuple[Floats, Floats]:
        """What each difference adds to a window's log probability, and what each unit of exposure takes."""
        chunks = self.chunks
        # The first time sets a constant, which keeps emissions from overflowing.
        hit = np.log(both := np.append(0.5 / chunks.exposure, times))
        if chunks.bin_exposure:  # the odds of one or more differences, whose bin also counts as exposure
            expected = 2 * both * chunks.bin_exposure
            hit = expected + np.log(-np.expm1(-expected))
        return hit[1:] - hit[0], 2 * times * chunks.exposure / kernel.FULL

    def table(self, point: Floats) -> Array:
        mass, down, damping, leaving = self.chain_at(point)
        columns = [mass, down, damping, leaving, down / mass, damping * mass]
        return np.column_stack([*columns, *self._emission(middles(self.starts))]).astype(np.float32)

    def uniform_value(self) -> float:
        """The best log likelihood of one coalescence time for the whole genome."""
        hits, exposure = np.sum([codes.sum(axis=(0, 1, 3))[:2] for codes, _ in self.chunks.groups()], axis=0)
        hit, miss = self._emission(np.geomspace(self.starts[1], self.starts[-1], 10_000))
        return float((hits * hit - exposure * miss).max())

    def _weights(self, point: Floats) -> Floats:
        """(states * counts, parameters): what one of each expected count adds to the gradient."""
        nudges = _NUDGE * np.eye(len(point))
        mass, down, damping, leaving = self.chain_at(point + np.stack([nudges, -nudges]))
        # Jumps into and out of a state balance but for the ends, which lets `mass` enter symmetrically.
        root = 0.5 * np.log(mass)
        logs = np.stack([np.log(down) - root, np.log(damping) + root, -leaving, root], axis=-1)
        return ((logs[0] - logs[1]) / (2 * _NUDGE)).reshape(len(point), -1).T

    def __call__(self, point: Floats) -> Evaluation:
        table, weights, chunks = self.table(point), self._weights(point), self.chunks

        def run(codes: Array) -> tuple[float, Floats, Floats]:
            room, totals = kernel.scratch(len(table), chunks.length), simd.aligned(chunks.length)
            counts = simd.aligned(chunks.blocks * len(weights))
            counts[:] = 0
            counts = counts.reshape(chunks.blocks, len(table), kernel.COUNTS, simd.LANES)
            kernel.expected_counts(table, codes, room, counts, totals)
            own = counts.transpose(3, 0, 1, 2).reshape(-1, len(weights)) @ weights
            ends = counts[:, :, kernel.YOUNGER] + counts[:, :, kernel.OLDER]
            return float(np.log(totals, out=totals).sum(dtype=np.float64)), own, ends.sum(axis=(0, 2)) / 2

        value, jumps, information = 0.0, np.zeros(len(table)), np.zeros((len(point), len(point)))
        scores = np.zeros((chunks.pieces, chunks.blocks, len(point)))
        with ThreadPoolExecutor(self.threads) as pool:
            for codes, pieces in chunks.groups():
                results = (pool.map if min(self.threads, len(codes)) > 1 else map)(run, codes)
                for piece, (own_value, own, own_jumps) in zip(pieces, results, strict=True):
                    value, jumps, information = (
                        value + own_value,
                        jumps + own_jumps,
                        information + own.T @ own,
                    )
                    np.add.at(scores, piece, own.reshape(simd.LANES, chunks.blocks, -1))
        return Evaluation(point, value, scores[scores.any(axis=2)], information, jumps)
