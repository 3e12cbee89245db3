"""Precision and recall of IBD calls, counted by pair and position."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from coalhmm.data.arrays import Array, Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class PrecisionRecall:
    """True and false calls as the threshold falls. Between thresholds both grow in proportion, which is
    the interpolation of Davis and Goadrich (2006).

    Attributes:
        positives: The number of truly IBD entries.
        recall_range: The recall of the method's strictest threshold and of its loosest.
    """

    true: Floats
    false: Floats
    positives: int
    recall_range: tuple[float, float]

    @classmethod
    def of(cls, scores: Array, is_ibd: Bools) -> Self:
        """Higher scores are called first; minus infinity is never called."""
        called = scores > -np.inf
        hits, others = np.sort(scores[is_ibd & called]), np.sort(scores[~is_ibd & called])
        levels = np.unique(hits)[::-1]

        def above(values: Array) -> Floats:  # the count over each level, then the count at or over it
            edges = np.searchsorted(values, levels, "right"), np.searchsorted(values, levels, "left")
            return len(values) - np.column_stack(edges).ravel().astype(np.float64)

        true, false, positives = above(hits), above(others), int(is_ibd.sum())
        if not len(hits):
            return cls(true, false, positives, (0.0, 0.0))
        strictest = 0.0 if false[0] else true[1]
        return cls(true, false, positives, (float(strictest / positives), len(hits) / positives))

    def precision(self, recall: ArrayLike) -> Floats:
        true = np.asarray(recall) * self.positives
        return true / (true + np.interp(true, self.true, self.false))

    def area(self, low: float = 0.0, high: float = 1.0) -> float:
        """The area under precision between two recalls. Recall that is never reached adds nothing."""
        if not self.positives:
            return float("nan")
        true, false = self.true[::2], self.false[::2]
        slope = (self.false[1::2] - false) / (self.true[1::2] - true)
        start, end = (np.clip(x * self.positives, true, self.true[1::2]) for x in (low, high))
        # Along a piece precision is t / (a t + b), whose integral is t / a - b log(a t + b) / a^2.
        a, b = 1 + slope, false - slope * true
        growth = np.log1p(a * (end - start) / np.maximum(a * start + b, 1e-300))
        return float(np.sum((end - start) / a - b * growth / a**2) / self.positives)


def common_recall(curves: Iterable[PrecisionRecall]) -> tuple[float, float]:
    """The recalls that every method can be set to. A method with no true call is left out."""
    ranges = [curve.recall_range for curve in curves if curve.recall_range[1] > 0] or [(0.0, 1.0)]
    low, high = max(low for low, _ in ranges), min(high for _, high in ranges)
    return low, max(low, high)


def segment_scores(segments: Any, first: Ints, second: Ints, positions: Array) -> Array:
    """The track of `Estimate.segments`: the best score over each entry, minus infinity outside them."""
    track = np.full((len(first), len(positions)), -np.inf, np.float32)
    rows: dict[frozenset[int], list[int]] = {}
    for row, pair in enumerate(zip(first.tolist(), second.tolist(), strict=True)):
        rows.setdefault(frozenset(pair), []).append(row)
    starts, ends = np.searchsorted(positions, segments["start"]), np.searchsorted(positions, segments["end"])
    columns = segments["first"], segments["second"], starts, ends, segments["score"]
    for one, other, start, end, score in zip(*columns, strict=True):
        for row in rows.get(frozenset((one, other)), ()):
            np.maximum(track[row, start:end], score, out=track[row, start:end])
    return track
