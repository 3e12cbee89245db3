"""From a track of P(T < limit) to segments."""

import numpy as np

from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.jit import helper, kernel

EDGE = 0.5  # a segment ends where the posterior falls below this share of its peak
_BANDS = 1 / (1 + np.exp(-np.r_[-np.inf, -7:5.1:0.75, np.inf]))  # the profile's edges, even in log odds
_BANDS[-1] = np.inf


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
    stop, band = start + 1, 0
    while _BANDS[band + 1] <= track[start]:
        band += 1
    least = max(least, _BANDS[band])
    while stop < high and run[stop] == run[start] and least <= track[stop] < _BANDS[band + 1]:
        stop += 1
    return start, stop, True


@kernel
def call_segments(
    probability: Array,
    ages: Array,
    run: Ints,
    origin: int,
    jobs: Ints,
    least: float,
    profile: bool,
    rows: Floats,
) -> int:
    """Count the segments that score `least` or more, and write them while `rows` has room.

    Args:
        probability, ages: (steps from `origin` on, lanes), as `young_posterior` writes them.
        jobs: (2, lanes): the steps to look from and up to, counted from `origin`.
        profile: Cut wherever the posterior enters another band, rather than around its peaks.
        rows: Of the lane, the first and last step, the mean probability and the mean age.
    """
    run, peaks, count = run[origin:], np.zeros(jobs.shape[1], np.float32), 0
    for step in range(jobs[1].max()):
        for lane in range(len(peaks)):
            peaks[lane] = max(peaks[lane], probability[step, lane])
    for lane in range(len(peaks)):
        track, low, high = probability[:, lane], jobs[0, lane], jobs[1, lane]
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
            if total < least * (step - start):
                continue
            if count < len(rows):
                rows[count, 0], rows[count, 1], rows[count, 2] = lane, origin + start, origin + step - 1
                rows[count, 3], rows[count, 4] = min(total / (step - start), 1), age / total
            count += 1
    return count
