"""From pooled posteriors to the outputs that were asked for."""

from collections.abc import Mapping

import numpy as np

from coalhmm import simd
from coalhmm.asmc.readout import Readout, mode, quantile, spread_quantiles
from coalhmm.asmc.summary import QUANTILE_POINTS, SUMMED_ROWS, Summary
from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.data.history import Prior
from coalhmm.data.outputs import ASMC_FIELDS, Request
from coalhmm.jit import bare_kernel
from coalhmm.joint.pooling import Pooling, Workspace
from coalhmm.joint.tracks import blank, row
from coalhmm.simd import LANES, load, splat, store

_NAMES = "mean", "map", "median", "quantiles", "below", "posterior", "sums", "mean_sums", "below_sums"
FIELDS = {name: ASMC_FIELDS[name] for name in _NAMES}


@bare_kernel
def _summarise(posterior: Array, readout: Readout, states: Array, summaries: Array) -> None:
    """The rows of `summaries` are the linear outputs, then the mode if it is wanted, then the quantiles."""
    linear = len(readout.weights)
    for tile in range(posterior.shape[1] // LANES):
        for state in range(len(posterior)):
            store(states, state, load(row(posterior, state), tile))
        for output in range(linear):
            total = splat(0)
            for state in range(len(posterior)):
                total += load(states, state) * readout.weights[output, state]
            store(row(summaries, output), tile, total)
        if len(readout.times):
            store(row(summaries, linear), tile, mode(states, readout.times, readout.inverse_widths))
        for number, level in enumerate(readout.levels):
            place = len(summaries) - len(readout.levels) + number
            store(row(summaries, place), tile, quantile(states, len(posterior), splat(level)))


@bare_kernel
def _interpolate(tracks: Array, window: Ints, onward: Array, found: Array) -> None:
    """From (rows, windows) to (positions, rows). Each position is so far `onward` from its window."""
    for number in range(len(tracks)):
        track = tracks[number]
        for position in range(len(window)):
            own, following = track[window[position]], track[min(window[position] + 1, len(track) - 1)]
            found[position, number] = (np.float32(1) - onward[position]) * own + onward[position] * following


class JointDecoder:
    def __init__(self, pooling: Pooling, request: Request, prior: Prior, grid: Floats) -> None:
        self.pooling, self.request, self.prior, layout = pooling, request, prior, pooling.layout
        self.window = layout.position_place.astype(np.int64)
        self.onward = (layout.position_place - self.window).astype(np.float32)
        self.summaries = [
            Summary(request, history, grid, self.window, layout.windows) for history in prior.histories
        ]

    def decode(self, first: Ints, second: Ints) -> Mapping[str, Array]:
        pooling, request, (readout, rows) = self.pooling, self.request, self._rows()
        at, width, states = self.window, pooling.layout.width, len(pooling.grid.times)
        values = blank(len(readout.weights) + request.wants("map") + len(readout.levels), width)
        sizes = {name: len(values[rows[name]]) if name in rows else states for name in request.names}
        tracks = {
            name: np.empty((len(first), len(at), sizes[name]), np.float32)
            for name, field in request.fields.items()
            if field.kind == "track"
        }
        sums = {name: blank(sizes[name], width) for name in request.fields.keys() - tracks.keys()}
        found = pooling.posteriors(first, second, len(pooling.networks), Workspace(pooling.surroundings))
        scratch, histories = simd.aligned(states), self.prior.history_of(first, second)
        for pair, (posterior, history) in enumerate(zip(found, histories, strict=True)):
            summary = self.summaries[history]
            _summarise(posterior, summary.readout, scratch, values)
            quantiles = values[len(values) - len(readout.levels) :]
            spread_quantiles(quantiles.reshape(-1), summary.quantile_times, QUANTILE_POINTS)
            for name in request.names:
                own = values[rows[name]] if name in rows else posterior
                if name in tracks:
                    _interpolate(
                        own, at, self.onward.round() if name == "map" else self.onward, tracks[name][pair]
                    )
                else:
                    sums[name] += own
        every = tracks | {name: np.empty((len(at), len(own)), np.float32) for name, own in sums.items()}
        for name, own in sums.items():
            _interpolate(own, at, self.onward, every[name])
        return {
            name: own if own.ndim == len(FIELDS[name].dims) else own[..., 0] for name, own in every.items()
        }

    def _rows(self) -> tuple[Readout, dict[str, slice]]:
        """Where each output that is not the posterior itself lies among the summaries."""
        summary = self.summaries[0]
        linear = {
            name: slice(own.start - summary.states, own.stop - summary.states)
            for name, own in summary.rows.items()
        }
        del linear["states"]
        rows = linear | {name: linear[own] for name, own in SUMMED_ROWS.items() if own in linear}
        start = len(summary.readout.weights)
        for name, count in (("map", 1), ("median", 1), ("quantiles", len(self.request.quantiles))):
            if self.request.wants(name):
                rows[name], start = slice(start, start + count), start + count
        return summary.readout, rows
