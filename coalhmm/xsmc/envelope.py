"""The best log probability of a path as a function of its present time, for one panel haplotype.

The log prior is common to all paths and is left out. What remains is piecewise
`constant + power log(x) - (reach - offset) x`, where `reach` is theta + rho summed from the contig's start,
so a piece ages without being touched. A piece runs from the end of the one before it to its own `high`.
"""

import math
from typing import Any

import numpy as np

from coalhmm.data.arrays import Array
from coalhmm.jit import helper

YOUNGEST, OLDEST = 1e-12, 1e6
PIECE = np.dtype([(name, "f8") for name in ("high", "log_high", "constant", "power", "offset", "start")])
EPOCH = np.dtype([(name, "f8") for name in ("high", "log_high", "log_scale", "rate")])
_LOG_YOUNGEST = math.log(YOUNGEST)
_TOLERANCE = 1e-9
_MOST_STEPS = 100


@helper
def peak(
    pieces: Array, count: int, epochs: Array, reach: float, extra_power: float
) -> tuple[float, float, float]:
    """The highest value with the prior and `extra_power log(x)` added, its time and its segment's start."""
    best, best_time, best_start = -np.inf, 0.0, 0.0
    low, log_low, index, era = YOUNGEST, _LOG_YOUNGEST, 0, 0
    while index < count:
        piece, epoch = pieces[index], epochs[era]
        high, log_high = min(piece.high, epoch.high), min(piece.log_high, epoch.log_high)
        power, rate = piece.power + extra_power, reach - piece.offset + epoch.rate
        if power >= rate * high:
            time, log_time = high, log_high
        elif power <= rate * low:
            time, log_time = low, log_low
        else:
            time = power / rate
            log_time = math.log(time)
        value = piece.constant + epoch.log_scale + power * log_time - rate * time
        if value > best:
            best, best_time, best_start = value, time, piece.start
        index += piece.high == high
        era += epoch.high == high
        low, log_low = high, log_high
    return best, best_time, best_start


@helper
def _root_in_log(lead: float, power: float, rate: float, log_x: float) -> tuple[float, float]:
    """Of `lead + power log(x) - rate x`. It is concave in log(x), so Newton cannot overshoot from below."""
    x = math.exp(log_x)
    for _ in range(_MOST_STEPS):
        value = lead + power * log_x - rate * x
        if value > -_TOLERANCE:
            break
        log_x -= value / (power - rate * x)
        x = math.exp(log_x)
    return x, log_x


@helper
def _upper_root(lead: float, power: float, rate: float, x: float, log_x: float) -> tuple[float, float]:
    """The same from above the peak, where steps in x are better if the function is concave in x too."""
    if power < 0:
        return _root_in_log(lead, power, rate, min(log_x, lead))
    for _ in range(_MOST_STEPS):
        if lead + power * log_x - rate * x > -_TOLERANCE:
            break
        x = (lead + power * (log_x - 1)) / (rate - power / x)
        log_x = math.log(x)
    return x, log_x


@helper
def _append(out: Array, count: int, like: Any, high: float, log_high: float) -> int:
    count -= count > 0 and out[count - 1].start == like.start
    piece = out[count]
    piece.high, piece.log_high, piece.start = high, log_high, like.start
    piece.constant, piece.power, piece.offset = like.constant, like.power, like.offset
    return count + 1


@helper
def challenge(pieces: Array, count: int, fresh: Any, out: Array) -> int:
    """Write the pointwise maximum with a segment that starts now, and return its number of pieces."""
    low, log_low, kept = YOUNGEST, _LOG_YOUNGEST, 0
    for index in range(count):
        piece = pieces[index]
        high, log_high = piece.high, piece.log_high
        lead, power, rate = piece.constant - fresh.constant, piece.power - 1, fresh.offset - piece.offset
        at_low = lead + power * log_low - rate * low > -_TOLERANCE
        at_high = lead + power * log_high - rate * high > -_TOLERANCE
        if (
            at_low
            or at_high
            or (rate * low < power < rate * high and lead > power * (1 - math.log(power / rate)))
        ):
            if not at_low:
                end, log_end = _root_in_log(lead, power, rate, log_low)
                kept = _append(out, kept, fresh, min(end, high), min(log_end, log_high))
            end, log_end = (high, log_high) if at_high else _upper_root(lead, power, rate, high, log_high)
            if end > (out[kept - 1].high if kept else YOUNGEST):
                kept = _append(out, kept, piece, min(end, high), min(log_end, log_high))
        if not at_high:
            kept = _append(out, kept, fresh, high, log_high)
        low, log_low = high, log_high
    return kept
