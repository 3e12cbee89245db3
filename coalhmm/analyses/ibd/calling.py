"""From a track of P(T < limit) to segments."""

import numpy as np

from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.jit import bare_kernel, helper, kernel

EDGE = 0.5  # a segment ends where the posterior falls below this share of its peak
_BANDS = 1 / (1 + np.exp(-np.r_[-np.inf, -7:5.1:0.75, np.inf]))  # the profile's edges, even in log odds
_BANDS[-1] = np.inf


@helper
def _across_dip(track: Array, run: Ints, at: int, limit: int, way: int, edge: float) -> int:
    """Where the track is above `edge` again, if the dip at `at` is too shallow to part the next peak."""
    step, across, dip, top = at, at, track[at], edge
    while step != limit and run[step] == run[at] and track[step] >= EDGE * top:
        if across == at:
            dip, across = min(dip, track[step]), step if track[step] >= edge else at
        top, step = max(top, track[step]), step + way
        if dip < EDGE * top:
            return at
    return across


@helper
def _edge(track: Array, run: Ints, peak: int, limit: int, way: int) -> tuple[int, bool]:
    """The first step beyond the segment of `peak`, and whether it came before any higher one."""
    top, step = track[peak], peak + way
    while step != limit and run[step] == run[peak]:
        if track[step] > top:
            return step, False
        after = step + way
        if track[step] < EDGE * top:
            after = _across_dip(track, run, step, limit, way, EDGE * top)
        if after == step:
            break
        step = after
    return step, True


@helper
def _around_peak(track: Array, run: Ints, peak: int, low: int, high: int) -> tuple[int, int, bool]:
    """The steps around `peak` down to its edges, and whether they hold no higher one."""
    stop, is_highest = _edge(track, run, peak, high, 1)
    if not is_highest:
        return peak, stop, False
    before, is_highest = _edge(track, run, peak, low - 1, -1)
    return before + 1, stop, is_highest


@helper
def _within_band(track: Array, run: Ints, start: int, high: int, least: float) -> tuple[int, int, bool]:
    stop, band = start + 1, 0
    while _BANDS[band + 1] <= track[start]:
        band += 1
    least = max(least, _BANDS[band])
    while stop < high and run[stop] == run[start] and least <= track[stop] < _BANDS[band + 1]:
        stop += 1
    return start, stop, True


@bare_kernel
def _call_lane(
    track: Array, run: Ints, low: int, high: int, least: float, profile: bool, rows: Floats, count: int
) -> int:
    """Add the first and last step and the score of each segment to the `count` rows."""
    step = low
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
        total = 0.0
        for inside in range(start, step):
            total += track[inside]
        if total < least * (step - start):
            continue
        if count < len(rows):
            rows[count, 1], rows[count, 2], rows[count, 3] = start, step - 1, min(total / (step - start), 1)
        count += 1
    return count


@kernel
def call_segments(
    probability: Array,
    run: Ints,
    origin: int,
    jobs: Ints,
    least: float,
    profile: bool,
    rows: Floats,
) -> int:
    """Count the segments that score `least` or more, and write them while `rows` has room.

    Args:
        probability: (steps from `origin` on, lanes), as `young_posterior` writes it.
        jobs: (2, lanes): the steps to look from and up to, counted from `origin`.
        profile: Cut wherever the posterior enters another band, rather than around its peaks.
        rows: They start with the lane, the first and last step, and the mean probability.
    """
    run, peaks, count = run[origin:], np.zeros(jobs.shape[1], np.float32), 0
    for step in range(jobs[1].max()):
        for lane in range(len(peaks)):
            peaks[lane] = max(peaks[lane], probability[step, lane])
    for lane in range(len(peaks)):
        if peaks[lane] >= least:
            before, low, high = count, jobs[0, lane], jobs[1, lane]
            count = _call_lane(probability[:, lane], run, low, high, least, profile, rows, count)
            for row in range(before, min(count, len(rows))):
                rows[row, 0], rows[row, 1], rows[row, 2] = lane, origin + rows[row, 1], origin + rows[row, 2]
    return count
