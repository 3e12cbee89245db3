"""Exact draws of a segment's time within a cell, from `prior(x) x**A exp(-B x) (1 - exp(-rho x))`.

It is rejection sampling in log time, many segments to a vector. The proposal is a step function above
the prior, less the cell's mean slope; the rest of the density is concave, and is bounded by its peak.
"""

import math
from typing import NamedTuple

import numpy as np

from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.jit import helper, kernel
from coalhmm.simd import pointer
from coalhmm.simd.doubles import LANES, exp_and_rest, load, store
from coalhmm.xsmc.nodes import Quadrature
from coalhmm.xsmc.prior import Density

# `rho` is infinite for the last segment, which has no end to account for.
WANTED = np.dtype([("node", "i4"), ("power", "f8"), ("rate", "f8"), ("rho", "f8")])
_BATCH = 256
_GUIDES = 32
_YOUNGEST_SHARE = 1e-9  # of the first cell, where log time has to start somewhere
_CELL = np.dtype([("log_low", "f8"), ("log_high", "f8"), ("low", "f8"), ("high", "f8"), ("slope", "f8")])
_STRIP = np.dtype([(name, "f8") for name in ("until", "log_high", "stretch", "log_scale", "power", "rate")])
_LOG_TIME, _POWER, _RATE, _CONSTANT, _RHO, _MARGIN, _TIME = range(0, 7 * _BATCH, _BATCH)


class Proposal(NamedTuple):
    """A strip is one piece of the prior within one cell. A uniform draw under its `until` chooses it."""

    cell_of_node: Ints
    cells: Array
    guide: Ints  # (cells, _GUIDES): the strip at evenly spaced draws
    strips: Array


def narrow_cuts(density: Density, youngest: float) -> Floats:
    """Edges of cells so narrow that a few proposals are enough."""
    knots = density.knots[1:]
    steps = np.diff(np.floor([density.hazards[1:] / 2, density.log_density(knots) / 2])).any(axis=0)
    doublings = youngest * 2.0 ** np.arange(np.log2(density.oldest / youngest))
    return np.concatenate([doublings, knots[:-1][steps], knots[1:][steps]])


def proposal(density: Density, rule: Quadrature) -> Proposal:
    low, high = np.append(rule.edges[1] * _YOUNGEST_SHARE, rule.edges[1:-1]), rule.edges[1:]
    slope = np.diff(density.hazard(rule.edges)) / np.diff(rule.edges)
    cells = np.array(list(zip(np.log(low), np.log(high), low, high, slope, strict=True)), _CELL)

    pieces = density.pieces
    cell, piece = np.nonzero((pieces.low < high[:, None]) & (pieces.high > low[:, None]))
    left, right = np.maximum(low[cell], pieces.low[piece]), np.minimum(high[cell], pieces.high[piece])
    power, rate = pieces.power[piece], pieces.rate[piece] - slope[cell]
    mode = np.clip(np.where(rate > 0, power / np.where(rate > 0, rate, 1), np.inf), left, right)
    top = power * np.log(mode) - rate * mode
    first_strip = np.searchsorted(cell, np.arange(len(cells) + 1))
    height, width = pieces.log_scale[piece] + top, np.log(right / left)
    area = np.exp(np.maximum(height - np.maximum.reduceat(height, first_strip[:-1])[cell], -100)) * width
    share = area / np.bincount(cell, area)[cell]
    until = np.clip(np.cumsum(share) - cell, 0, 1)
    until[first_strip[1:] - 1] = 1
    draws = np.arange(len(cells))[:, None] + np.arange(_GUIDES) / _GUIDES
    guide = np.searchsorted(until + cell, draws, "right")
    strips = np.array(list(zip(until, np.log(right), width / share, -top, power, rate, strict=True)), _STRIP)
    cell_of_node = np.searchsorted(rule.cells.first_node[1:-1], np.arange(len(rule.nodes.time)), "right")
    return Proposal(cell_of_node, cells, guide, strips)


@helper
def _log_peak(cells: Array, index: int, power: float, rate: float) -> float:
    """Of `x**power exp(-rate x)` in a cell."""
    x = min(max(power / rate, cells[index].low), cells[index].high)
    return power * math.log(x) - rate * x


@kernel
def draw(table: Proposal, wanted: Array, rng: np.random.Generator, times: Array) -> None:
    cell_of_node, cells, guide, strips = table
    room, pending, peaks = np.zeros(_TIME + _BATCH), np.empty(_BATCH, np.int64), np.empty(_BATCH)
    work, count, taken = pointer(room, 0), 0, 0
    while count or taken < len(wanted):
        while count < _BATCH and taken < len(wanted):
            segment = wanted[taken]
            cell = cell_of_node[segment.node]
            # 1 - exp(-rho x) lies under both rho x and 1; take the closer. Log time adds one more power.
            power = segment.power + 1.0 + (segment.rho * cells[cell].high < 1)
            peaks[count] = _log_peak(cells, cell, power, segment.rate + cells[cell].slope)
            pending[count], count, taken = taken, count + 1, taken + 1
        for at in range(count):
            segment, uniform = wanted[pending[at]], rng.random()
            cell = cell_of_node[segment.node]
            index = guide[cell, int(uniform * _GUIDES)]
            while strips[index].until < uniform:
                index += 1
            strip = strips[index]
            work[_LOG_TIME + at] = strip.log_high - (strip.until - uniform) * strip.stretch
            work[_POWER + at] = segment.power + 1.0 + strip.power
            work[_RATE + at] = segment.rate + cells[cell].slope + strip.rate
            work[_CONSTANT + at], work[_RHO + at] = strip.log_scale - peaks[at], segment.rho
            work[_MARGIN + at] = rng.random() * (segment.rho if segment.rho * cells[cell].high < 1 else 1.0)
        for at in range(0, count, LANES):
            log_x = load(work, _LOG_TIME + at)
            x = exp_and_rest(log_x)[0]
            ratio = load(work, _POWER + at) * log_x - load(work, _RATE + at) * x + load(work, _CONSTANT + at)
            ending = exp_and_rest(x * load(work, _RHO + at) * -1.0)[1]
            store(work, _MARGIN + at, exp_and_rest(ratio)[0] * ending - load(work, _MARGIN + at))
            store(work, _TIME + at, x)
        rejected = 0
        for at in range(count):
            times[pending[at]] = work[_TIME + at]
            pending[rejected], peaks[rejected] = pending[at], peaks[at]
            rejected += work[_MARGIN + at] < 0
        count = rejected
