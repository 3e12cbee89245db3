"""From one step's posterior to the outputs that were asked for, while it is still in cache."""

from typing import Any, NamedTuple

import numpy as np

from coalhmm import simd
from coalhmm.data.arrays import Array
from coalhmm.jit import bare_kernel, helper
from coalhmm.simd import LANES, REGISTER, load, pointer, splat, store


class Readout(NamedTuple):
    """What to report. A step's *rows* are its states' posteriors, then one for each row of `weights`.

    Its *tracks*, kept for each pair, are the rows `tracked`, then the densest state's time if `times`
    is not empty, then each quantile as a state plus the share of that state below it.
    """

    weights: Array  # (linear outputs, states) float32
    tracked: Array  # int32
    times: Array  # (states or 0,) float32
    inverse_widths: Array  # (states,) float32: from a state's mass to its density
    levels: Array  # float32
    first_summed: int  # this row and all after it are summed over pairs
    position_step: Array  # (positions,) int32, sorted
    first_position: Array  # (steps + 1,) int32
    lone_linear: bool  # the one row of `weights` is the only output


class Outputs(NamedTuple):
    """Where one batch's results go. An output that is not wanted has no rows."""

    targets: Array  # (tracks, 3) int64: address, and strides between pairs and between positions
    first_pair: int  # the batch's place in the block
    stage: Array  # (tracks, staged steps, LANES) float32: tracks wait here to be transposed
    sums: Array  # (steps, summed rows) float64, added to
    genotype_sums: Array  # (positions, 3, summed rows) float64, added to
    genotypes: Array  # (positions + spare, pairs) uint8: 0, 1, 2 copies, or 3 if missing
    in_use: Array  # (LANES,) float32: 1 in the lanes that hold a pair
    loglik: Array  # (pairs,) float64


@helper
def mode(rows: Any, times: Array, inverse_widths: Array) -> Any:
    best, time = splat(-1), splat(0)
    for state in range(len(times)):
        density = load(rows, state) * inverse_widths[state]
        time = simd.if_less(best, density, times[state], time)
        best = simd.maximum(density, best)
    return time


@helper
def quantile(rows: Any, states: int, wanted: Any) -> Any:
    found, before, own, cumulative = splat(0), splat(0), splat(1), splat(0)
    for state in range(states):
        found = simd.if_less(cumulative, wanted, state, found)
        before = simd.if_less(cumulative, wanted, cumulative, before)
        own = simd.if_less(cumulative, wanted, load(rows, state), own)
        cumulative += load(rows, state)
    return found + simd.minimum((wanted - before) / own, 1.0)


@helper
def _add_over_lanes(rows: Any, count: int, weight: Any, sums: Any) -> None:
    for row in range(count):
        sums[row] += simd.lane_sum(load(rows, row) * weight)


@helper
def report(readout: Readout, outputs: Outputs, step: int, rows: Any, mass: Any) -> None:
    """Report `step`, whose posterior is `rows / mass`. The memory just after `rows` is overwritten."""
    (linear, states), scale = readout.weights.shape, 1 / mass
    for output in range(linear):
        weights = pointer(readout.weights, output * states)
        even, odd = load(rows, 0) * (weights[0] if states % 2 else np.float32(0)), splat(0)
        for state in range(states % 2, states, 2):  # two running sums hide each other's latency
            even += load(rows, state) * weights[state]
            odd += load(rows, state + 1) * weights[state + 1]
        store(rows, states + output, even + odd)

    staged = outputs.stage.shape[1]
    slot = step & (staged - 1)
    for row in readout.tracked:
        store(outputs.stage, slot, load(rows, row) * scale)
        slot += staged
    if len(readout.times):
        store(outputs.stage, slot, mode(rows, readout.times, readout.inverse_widths))
        slot += staged
    for level in readout.levels:
        store(outputs.stage, slot, quantile(rows, states, mass * level))
        slot += staged

    summed, count = pointer(rows, readout.first_summed * LANES), states + linear - readout.first_summed
    scale *= load(outputs.in_use, 0)
    if len(outputs.sums):
        _add_over_lanes(summed, count, scale, pointer(outputs.sums, step * count))
    if len(outputs.genotype_sums):
        for position in range(readout.first_position[step], readout.first_position[step + 1]):
            genotype = simd.to_floats(
                simd.load_indices(outputs.genotypes, position * outputs.genotypes.shape[1])
            )
            for copies in range(3):
                distance = (genotype - copies) * (genotype - copies)
                if simd.any_less(distance, 0.5):
                    sums = pointer(outputs.genotype_sums, (3 * position + copies) * count)
                    _add_over_lanes(summed, count, simd.if_less(distance, 0.5, scale, 0.0), sums)


@helper
def report_lone(outputs: Outputs, step: int, value: Any) -> None:
    """Report the value of a `lone_linear` output."""
    if len(outputs.stage):
        store(outputs.stage, step & (outputs.stage.shape[1] - 1), value)
    if len(outputs.sums):
        outputs.sums[step, 0] += simd.lane_sum(value * load(outputs.in_use, 0))


@helper
def unstage(readout: Readout, outputs: Outputs, step: int, pairs: int) -> None:
    """Once the backward pass has filled the stage, copy it to each pair's own row of positions."""
    tracks, staged, _ = outputs.stage.shape
    if step & (staged - 1):
        return
    first = readout.first_position[step]
    count = readout.first_position[min(step + staged, len(readout.first_position) - 1)] - first
    steps = pointer(readout.position_step, first)
    for track in range(tracks):
        pair_stride, stride = outputs.targets[track, 1], outputs.targets[track, 2]
        source = pointer(outputs.stage, (track * staged - step) * LANES)
        target = simd.floats_at(outputs.targets[track, 0])
        target = pointer(target, outputs.first_pair * pair_stride + first * stride)
        tiled = pairs - pairs % REGISTER if stride == 1 and count >= REGISTER else 0
        for lane in range(0, tiled, REGISTER):
            for tile in range(0, count, REGISTER):
                position = min(tile, count - REGISTER)  # the last tile overlaps the one before
                corner = pointer(target, lane * pair_stride + position)
                simd.transpose_tile(pointer(source, lane), pointer(steps, position), corner, pair_stride)
        for lane in range(tiled, pairs):
            for position in range(count):
                target[lane * pair_stride + position * stride] = source[steps[position] * LANES + lane]


@bare_kernel
def spread_quantiles(values: Array, times: Array, points: int) -> None:
    """Turn quantiles from fractional states into generations, given `points` times for each state."""
    for index in range(len(values)):
        at = min(max(0.0, values[index] * points), len(times) - 2.0)
        values[index] = times[int(at)] + (at - int(at)) * (times[int(at) + 1] - times[int(at)])
