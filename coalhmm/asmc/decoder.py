"""Decode blocks of pairs, a batch of SIMD lanes at a time."""

from collections.abc import Mapping

import numpy as np

from coalhmm import simd
from coalhmm.asmc.observe import Observer
from coalhmm.asmc.posterior import forward_backward, make_scratch
from coalhmm.asmc.readout import Outputs, spread_quantiles
from coalhmm.asmc.summary import QUANTILE_POINTS, SUMMED_ROWS, Summary
from coalhmm.asmc.sweep import Chain
from coalhmm.asmc.viterbi import viterbi
from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.data.history import SizeHistory
from coalhmm.data.outputs import Request
from coalhmm.simd import LANES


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
        self.summary = Summary(request, history, starts, position_step, len(chain.steps) - 1)
        self.states, self.readout = len(starts), self.summary.readout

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
        targets = _targets([tracks[name] for name in self.summary.track_order])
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
                viterbi(chain, batch, readout._replace(times=self.summary.means), path, scratch)
        for name in {"median", "quantiles"} & set(tracks):
            for row in tracks[name]:
                spread_quantiles(row.reshape(-1), self.summary.quantile_times, QUANTILE_POINTS)
        return self._summaries(sums, by_genotype, loglik)

    def _summaries(self, sums: Floats, by_genotype: Floats, loglik: Floats) -> dict[str, Array]:
        found: dict[str, Array] = {"loglik": loglik} if self.request.wants("loglik") else {}
        for name, field in self.request.fields.items():
            if field.kind != "sum":
                continue
            rows = self.summary.rows[SUMMED_ROWS[name]]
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
        (track.ctypes.data + track.strides[-1] * layer, track.strides[0] // 4, track.strides[1] // 4)
        for track in tracks
        for layer in range(track.shape[2] if track.ndim == 3 else 1)
    ]
    return np.array(planes, np.int64).reshape(-1, 3)
