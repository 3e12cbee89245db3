"""From a track of P(T < limit) to segments."""

import numpy as np

from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.jit import helper, kernel

EDGE = 0.5  # a segment ends where the posterior falls below this share of its peak
_BAND = 1.0  # the width of a band of the profile, in log odds


@helper
def _band(probability: float) -> float:
    return np.floor(np.log(probability / max(1 - probability, 0.005)) / _BAND)


@helper
def _around_peak(track: Array, run: Ints, peak: int, low: int, high: int) -> tuple[int, int, bool]:
    """The steps around `peak` down to its edges, and whether they hold no higher one."""
    top, start, stop = track[peak], peak, peak + 1
    while stop < high and run[stop] == run[peak] and track[stop] >= EDGE * top:
        if track[stop] > top:
            return start, stop, False
        stop += 1
    while start > low and run[start - 1] == run[peak] and track[start - 1] >= EDGE * top:
        if track[start - 1] > top:
            return start, stop, False
        start -= 1
    return start, stop, True


@helper
def _within_band(track: Array, run: Ints, start: int, high: int, least: float) -> tuple[int, int, bool]:
    stop, band = start + 1, _band(track[start])
    while stop < high and run[stop] == run[start] and track[stop] >= least and _band(track[stop]) == band:
        stop += 1
    return start, stop, True


@kernel
def call_segments(
    probability: Array, ages: Array, run: Ints, ranges: Ints, least: float, profile: bool
) -> Floats:
    """Rows of lane, first step, last step, mean probability and mean age, for scores from `least` up.

    Args:
        probability, ages: (steps, lanes), as `young_posterior` writes them.
        ranges: (lanes, 2), the steps to look at in each lane.
        profile: Cut wherever the posterior enters another band, rather than around its peaks.
    """
    peaks = np.zeros(len(ranges), np.float32)
    for step in range(len(run)):
        for lane in range(len(ranges)):
            peaks[lane] = max(peaks[lane], probability[step, lane])
    rows = [0.0][:0]
    for lane in range(len(ranges)):
        track, low, high = probability[:, lane], ranges[lane, 0], ranges[lane, 1]
        step = low if peaks[lane] >= least else high
        while step < high:
            if track[step] < least or run[step] < 0:
                step += 1
                continue
            if profile:
                start, step, whole = _within_band(track, run, step, high, least)
            else:
                start, step, whole = _around_peak(track, run, step, low, high)
            if not whole:
                continue
            total = age = 0.0
            for inside in range(start, step):
                total, age = total + track[inside], age + ages[inside, lane]
            if total >= least * (step - start):
                for value in (
                    1.0 * lane,
                    1.0 * start,
                    step - 1.0,
                    min(total / (step - start), 1),
                    age / total,
                ):
                    rows.append(value)
    return np.array(rows).reshape(-1, 5)
