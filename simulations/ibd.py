"""Scoring of millions of segments."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from coalhmm.bench import Dataset, PrecisionRecall, run_method

THRESHOLDS = (25, 50, 75, 100, 150, 200, 400, 600)  # generations, as in the ASMC paper
# Coarser than the 69 intervals of FastSMC's manual: much quicker.
FASTSMC_TIMES = (0, 25, 50, 100, 200, 400, 600, 1000, 2000, 4000, 8000, 16_000, 32_000, 60_000)
HAP_IBD = [
    {"min_markers": 60},
    {"min_markers": 100},
    {"min_markers": 140},
    {"min_markers": 100, "min_seed": 0.3, "min_extend": 0.1, "max_gap": 5000},
]
_THINNING = 20


class IbdTruth:
    """The true times of every pair among the first `haplotypes`, at every twentieth site of the array."""

    def __init__(self, dataset: Dataset, haplotypes: int | None = None) -> None:
        total = dataset.haplotypes.num_haplotypes
        self.first, self.second = np.triu_indices(min(total, haplotypes or total), 1)
        self.positions = dataset.positions[_THINNING // 2 :: _THINNING]
        self.times = dataset.true_tmrca(self.first, self.second, self.positions)
        self._row = np.full((total, total), -1, np.int32)
        self._row[self.first, self.second] = self._row[self.second, self.first] = np.arange(len(self.first))

    def track_curve(self, scores: NDArray, max_time: float) -> PrecisionRecall:
        return PrecisionRecall.of(scores, self.times < max_time)

    def curve(self, segments: pd.DataFrame, max_time: float) -> PrecisionRecall:
        """Of `Estimate.segments`. Where two overlap, the higher score counts."""
        rows = self._row[segments["first"], segments["second"]].astype(np.int64)
        start, end = (np.searchsorted(self.positions, segments[edge]) for edge in ("start", "end"))
        widths = np.where(rows >= 0, end - start, 0)
        corners = rows * len(self.positions) + start - (np.cumsum(widths) - widths)
        track = np.full(self.times.size, -np.inf, np.float32)
        scores = np.repeat(segments["score"].to_numpy(np.float32), widths)
        np.maximum.at(track, np.repeat(corners, widths) + np.arange(len(scores)), scores)
        return self.track_curve(track.reshape(self.times.shape), max_time)


def best_hap_ibd(
    dataset: Dataset, truth: IbdTruth, limits: Sequence[int], *, quick: bool
) -> dict[int, PrecisionRecall] | str:
    """At each limit, hap-ibd's curve of most area among its settings; or why it did not run."""
    settings = HAP_IBD[:1] if quick else HAP_IBD
    runs = [run_method(dataset, "hap-ibd", options, pairs=1, outputs=["segments"]) for options in settings]
    if failed := [run.status for run in runs if not run.ok]:
        return failed[0]
    return {
        limit: max((truth.curve(run.estimate.segments, limit) for run in runs), key=PrecisionRecall.area)
        for limit in limits
    }
