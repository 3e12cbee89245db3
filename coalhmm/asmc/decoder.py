"""Decode blocks of pairs, a batch of SIMD lanes at a time."""

from collections.abc import Mapping

import numpy as np

from coalhmm import simd
from coalhmm.asmc.observe import Observer
from coalhmm.asmc.posterior import forward_backward, make_scratch
from coalhmm.asmc.readout import Outputs, Readout, spread_quantiles
from coalhmm.asmc.sweep import Chain
from coalhmm.asmc.viterbi import viterbi
from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.data.history import SizeHistory
from coalhmm.data.outputs import Request
from coalhmm.simd import LANES

_QUANTILE_POINTS = 64  # for each interval
_LINEAR = {"mean", "mean_sums", "below", "below_sums", "loglik", "viterbi"}
_SUMMED_ROWS = {
    "sums": "states",
    "mean_sums": "mean",
    "below_sums": "below",
    "genotype_sums": "states",
    "genotype_mean_sums": "mean",
    "genotype_pairs": "pairs",
}


class AsmcDecoder:
    """The grid has `intervals` intervals, of which the model keeps the first, which begin at `starts`."""

    def __init__(
        self,
        chain: Chain,
        observer: Observer,
        request: Request,
        position_step: Ints,
        history: SizeHistory,
        starts: Floats,
        intervals: int,
    ) -> None:
        self.chain, self.observer, self.request, self.intervals = chain, observer, request, intervals
        self.states = states = len(starts)
        means = history.interval_means(starts)
        self.means = means.astype(np.float32)
        # The last interval has no end, so it counts as an even one with the same mean.
        widths = np.append(np.diff(starts), 2 * (means[-1] - starts[-1]))

        # Within an interval, the posterior is taken to follow the prior.
        hazard = history.hazard(starts)
        coalesces = -np.expm1(-np.diff(hazard, append=np.inf))
        reached = np.maximum(history.hazard(request.thresholds)[:, None] - hazard, 0)
        shares = np.linspace(0, 1, _QUANTILE_POINTS, endpoint=False)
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
            first_position=np.searchsorted(position_step, np.arange(len(chain.steps))).astype(np.int32),
            lone_linear=len(every_row) == states + 1 and set(request.names) <= _LINEAR,
        )

    def decode(self, first: Ints, second: Ints) -> Mapping[str, Array]:
        sizes = {
            "pair": len(first),
            "position": len(self.readout.position_step),
            **self.request.sizes(),
            "interval": self.intervals,
        }
        fields = {name: field for name, field in self.request.fields.items() if field.kind == "track"}
        tracks = {
            name: np.empty([sizes[dim] for dim in field.dims], np.float32) for name, field in fields.items()
        }
        return {**tracks, **self.decode_into(first, second, tracks)}

    def decode_into(self, first: Ints, second: Ints, tracks: Mapping[str, Array]) -> Mapping[str, Array]:
        request, readout, chain = self.request, self.readout, self.chain
        first, second = np.ascontiguousarray(first, np.int64), np.ascontiguousarray(second, np.int64)
        steps, positions = len(chain.exposures), len(readout.position_step)
        summed = self.states + len(readout.weights) - readout.first_summed
        sums = np.zeros((steps * request.wants("sums", "mean_sums", "below_sums"), summed))
        by_genotype = np.zeros((positions * request.uses("genotype"), 3, summed))
        loglik = np.zeros(len(first) * request.wants("loglik"))
        if "posterior" in tracks:
            tracks["posterior"][..., self.states :] = 0
            tracks = {**tracks, "posterior": tracks["posterior"][..., : self.states]}
        targets = _targets([tracks[name] for name in self.track_order])
        stage = _stage(len(targets))
        scratch = make_scratch(steps, self.states, len(readout.weights), min(len(first), LANES))
        for start in range(0, len(first), LANES):
            pairs = first[start : start + LANES], second[start : start + LANES]
            batch = self.observer.batch(*pairs)
            genotypes = batch.symbols[:0]
            if len(by_genotype):
                genotypes = self.observer.genotypes(*pairs, np.arange(positions))
            in_use = (np.arange(LANES) < len(pairs[0])).astype(np.float32)
            outputs = Outputs(
                targets, start, stage, sums, by_genotype, genotypes, in_use, loglik[start : start + LANES]
            )
            if set(request.names) != {"viterbi"}:
                forward_backward(chain, batch, readout, outputs, scratch)
            if request.wants("viterbi"):
                path = outputs._replace(targets=_targets([tracks["viterbi"]]), stage=_stage(1))
                viterbi(chain, batch, readout._replace(times=self.means), path, scratch)
        for name in {"median", "quantiles"} & set(tracks):
            for row in tracks[name]:
                spread_quantiles(row.reshape(-1), self.quantile_times, _QUANTILE_POINTS)
        return self._summaries(sums, by_genotype, loglik)

    def _summaries(self, sums: Floats, by_genotype: Floats, loglik: Floats) -> dict[str, Array]:
        found: dict[str, Array] = {"loglik": loglik} if self.request.wants("loglik") else {}
        for name, field in self.request.fields.items():
            if field.kind != "sum":
                continue
            rows = self.rows[_SUMMED_ROWS[name]]
            columns = slice(rows.start - self.readout.first_summed, rows.stop - self.readout.first_summed)
            values = (by_genotype if "genotype" in field.dims else sums)[..., columns].astype(np.float32)
            if "interval" in field.dims and self.intervals > self.states:
                values = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, self.intervals - self.states)])
            if "genotype" not in field.dims:
                values = values.take(self.readout.position_step, axis=0)
            found[name] = values if values.ndim == len(field.dims) else values[..., 0]
        return found


def _stage(tracks: int) -> Array:
    steps = 128 if tracks <= 4 else 16
    return simd.aligned(tracks * steps).reshape(tracks, steps, LANES)


def _targets(tracks: list[Array]) -> Ints:
    """The address of each (pair, position) plane, and its strides in floats."""
    planes = [
        (track.ctypes.data + 4 * layer, track.strides[0] // 4, track.strides[1] // 4)
        for track in tracks
        for layer in range(track.shape[2] if track.ndim == 3 else 1)
    ]
    return np.array(planes, np.int64).reshape(-1, 3)
