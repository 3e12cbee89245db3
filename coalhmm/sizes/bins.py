"""The likelihood of a .psmcfa whose bins are too wide to have one coalescence time each.

A bin is then crossed in many short steps. Their product, with no difference in any step, is a dense matrix
for a homozygous bin; what it lacks of the plain product is the matrix for a heterozygous one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from coalhmm import simd
from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.jit import helper, kernel
from coalhmm.simd import LANES, load, pointer, splat, store
from coalhmm.sizes.chain import middles
from coalhmm.sizes.chunks import Batch
from coalhmm.sizes.kernel import FULL, NEW_CONTIG
from coalhmm.sizes.likelihood import Likelihood, Scored, slopes

_STEPS = 1024
# Windows of about the same exposure and distance share their matrices. These are the classes of each code.
_EXPOSURES = np.digitize(np.arange(256), [1, 45, 90, 180])
_DISTANCES = np.digitize(np.arange(256), [10, 40, 150, NEW_CONTIG])
_SHAPE = 5, 5, 2


@helper
def _product(vector: Any, matrix: Any, states: int, rows: int, out: Any) -> float:
    """`out` becomes `vector @ matrix`. Returns its sum."""
    total = splat(0.0)
    for row in range(rows):
        part = splat(0.0)
        for i in range(states):
            part = part + load(matrix, i * rows + row) * vector[i]
        store(out, row, part)
        total = total + part
    return simd.lane_sum(total)


@kernel
def matrix_gradients(matrices: Array, symbols: Ints, messages: Array, gradients: Array) -> float:
    """The log likelihood of one chunk. Adds each block's derivatives by the matrices to `gradients`.

    Args:
        matrices: (symbols, 2, states, width) float32: each one and its transpose, padded to whole vectors.
        messages: (windows + 3, width) float32 of room.
        gradients: (blocks, symbols, states, width) float32.
    """
    mode = simd.flush_to_zero()
    (kinds, _, states, width), windows = matrices.shape, len(symbols)
    rows, size, value = width // LANES, states * width, 0.0
    totals = np.empty(windows, np.float32)
    messages[0], messages[-2] = 1 / states, 1.0
    for w in range(windows):
        after = pointer(messages, (w + 1) * width)
        matrix = pointer(matrices, 2 * symbols[w] * size)
        totals[w] = _product(pointer(messages, w * width), matrix, states, rows, after)
        value += np.log(totals[w])
        for row in range(rows):
            store(after, row, load(after, row) * (1 / totals[w]))
    back, scaled = pointer(messages, (windows + 1) * width), pointer(messages, (windows + 2) * width)
    for w in range(windows - 1, -1, -1):
        own = pointer(gradients, (w * len(gradients) // windows * kinds + symbols[w]) * size)
        for row in range(rows):
            part = load(back, row) * (1 / totals[w])
            store(scaled, row, part)
            for i in range(states):
                store(own, i * rows + row, load(own, i * rows + row) + part * messages[w, i])
        _product(scaled, pointer(matrices, (2 * symbols[w] + 1) * size), states, rows, back)
    simd.restore(mode)
    return value


def kinds_of(codes: Array) -> Ints:
    """(windows, LANES): each window's class."""
    hits, exposure, distance = codes.transpose(1, 0, 2)
    return np.ravel_multi_index(
        (_EXPOSURES[exposure], _DISTANCES[distance], (hits > 0) & (exposure > 0)), _SHAPE
    )


def _batch_scores(
    used: Ints, matrices: Array, weights: Array, jumps: Floats, blocks: int, batch: Batch
) -> Scored:
    symbols, (_, _, states, width) = np.searchsorted(used, kinds_of(batch.codes).T.copy()), matrices.shape
    messages = simd.aligned((len(batch.codes) + 3) * width // LANES).reshape(-1, width)
    gradients = simd.aligned(blocks * len(weights) // LANES).reshape(blocks, -1, states, width)
    value, scores = 0.0, np.zeros((LANES, blocks, weights.shape[1]))
    for lane in np.flatnonzero(batch.codes[:, 1].any(axis=0)):
        gradients[:] = 0
        value += matrix_gradients(matrices, symbols[lane], messages, gradients)
        scores[lane] = gradients.reshape(blocks, -1) @ weights
    distance = batch.codes[:, 2].sum(where=batch.codes[:, 2] < NEW_CONTIG) / FULL
    return value, scores.reshape(LANES * blocks, -1), jumps * distance


@dataclass(frozen=True, eq=False)
class BinLikelihood(Likelihood):
    """Here a window is heterozygous or not, and `jumps` are those that the history expects."""

    steps: ClassVar[int] = _STEPS

    @cached_property
    def classes(self) -> tuple[Ints, Floats, Floats, Floats]:
        """Those that occur, with the mean exposure, distance and false time of each."""
        sums = np.zeros((4, np.prod(_SHAPE)))
        for batch in self.chunks.batches():
            kinds, (_, exposure, distance) = kinds_of(batch.codes), batch.codes.transpose(1, 0, 2)
            summed: tuple[Any, ...] = 1, exposure, distance, batch.false_time
            for total, values in zip(sums, summed, strict=True):
                total += np.bincount(kinds.ravel(), np.broadcast_to(values, kinds.shape).ravel(), len(total))
        used = np.flatnonzero(sums[0])
        # Both outcomes of a window must have the same means, or their chances would not add up to 1.
        both = sums.reshape(4, -1, 2).sum(axis=2)[:, used // 2]
        return used, both[1] / both[0], both[2] / both[0], both[3] / both[0]

    def matrices(self, points: Floats) -> Floats:
        """(..., classes, states, states): the chance of an outcome and a last time, by the first."""
        step, times, found = self.chain_at(points), middles(self.starts), {}
        change = step.matrix - step.leaving[..., None] * np.eye(len(times))
        for kind, exposure, distance, false_time in zip(*self.classes, strict=True):
            if kind // 2 in found:
                continue
            is_fresh = distance == NEW_CONTIG
            plain = np.eye(len(times)) + change * max((exposure if is_fresh else distance) / FULL, 1e-5)
            half = np.exp(-self.emission(times + false_time).miss * exposure / (2 * _STEPS))
            either, none = (
                np.linalg.matrix_power(own, _STEPS) for own in (plain, half[:, None] * plain * half)
            )
            both = np.stack([none, either - none])
            found[kind // 2] = (
                np.broadcast_to(step.mass[..., None, :] @ both, both.shape) if is_fresh else both
            )
        return np.maximum(np.stack([found[kind // 2][kind % 2] for kind in self.classes[0]], axis=-3), 1e-30)

    def scorer(self, point: Floats) -> Callable[[Batch], Scored]:
        step, own = self.chain_at(point), self.matrices(point)
        padding = [(0, 0), (0, 0), (0, 0), (0, -len(self.starts) % LANES)]
        padded = np.pad(np.stack([own, own.transpose(0, 2, 1)], axis=1), padding)
        matrices = simd.aligned(padded.size // LANES).reshape(padded.shape)
        matrices[:] = padded
        weights = np.pad(slopes(self.matrices, point), padding).reshape(len(point), -1).T.astype(np.float32)
        jumps = step.mass * step.leaving * _STEPS
        return partial(_batch_scores, self.classes[0], matrices, weights, jumps, self.chunks.blocks)
