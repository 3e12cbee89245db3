"""What turns a posterior on a grid into the outputs that were asked for."""

import numpy as np

from coalhmm.asmc.readout import Readout
from coalhmm.data.arrays import Floats, Ints
from coalhmm.data.history import SizeHistory
from coalhmm.data.outputs import Request

QUANTILE_POINTS = 64  # for each interval
_LINEAR = {"mean", "mean_sums", "below", "below_sums", "loglik", "viterbi"}
SUMMED_ROWS = {
    "sums": "states",
    "mean_sums": "mean",
    "below_sums": "below",
    "genotype_sums": "states",
    "genotype_mean_sums": "mean",
    "genotype_pairs": "pairs",
}


class Summary:
    """For the intervals that begin at `starts`, reported at the positions in `position_step`."""

    def __init__(
        self, request: Request, history: SizeHistory, starts: Floats, position_step: Ints, steps: int
    ) -> None:
        self.states = states = len(starts)
        means = history.interval_means(starts)
        self.means = means.astype(np.float32)
        # The last interval has no end, so it counts as an even one with the same mean.
        widths = np.append(np.diff(starts), 2 * (means[-1] - starts[-1]))

        # Within an interval, the posterior is taken to follow the prior.
        hazard = history.hazard(starts)
        coalesces = -np.expm1(-np.diff(hazard, append=np.inf))
        reached = np.maximum(history.hazard(request.thresholds)[:, None] - hazard, 0)
        shares = np.linspace(0, 1, QUANTILE_POINTS, endpoint=False)
        hazards = np.append(hazard[:, None] - np.log1p(-np.outer(coalesces, shares)), hazard[-1] + 6)
        self.quantile_times = history.time_of_hazard(np.append(hazards, hazards[-1]))

        weights = [np.minimum(-np.expm1(-reached) / coalesces, 1)]
        self.rows = {"states": slice(0, states), "below": slice(states, states + len(reached))}
        for name, weight, users in (
            ("mean", self.means, ("mean", "mean_sums", "genotype_mean_sums")),
            ("pairs", np.ones(states), ("genotype_pairs",)),
        ):
            if request.wants(*users):
                row = states + sum(map(len, weights))
                self.rows[name] = slice(row, row + 1)
                weights.append(weight[None])
        every_row = np.arange(states + sum(map(len, weights)), dtype=np.int32)
        linear_tracks = {"posterior": "states", "below": "below", "mean": "mean"}
        tracked = [every_row[self.rows[rows]] for name, rows in linear_tracks.items() if request.wants(name)]
        self.track_order = [
            name for name in (*linear_tracks, "map", "median", "quantiles") if request.wants(name)
        ]
        self.readout = Readout(
            weights=np.concatenate(weights, dtype=np.float32),
            tracked=np.concatenate([every_row[:0], *tracked]),
            times=self.means[: states * request.wants("map")],
            inverse_widths=(widths.max() / widths).astype(np.float32),
            levels=np.array([0.5] * request.wants("median") + [*request.quantiles], np.float32),
            first_summed=0 if request.wants("sums", "genotype_sums") else states,
            position_step=position_step.astype(np.int32),
            first_position=np.searchsorted(position_step, np.arange(steps + 1)).astype(np.int32),
            lone_linear=len(every_row) == states + 1 and set(request.names) <= _LINEAR,
        )
