"""Time grids. A grid is the first generation of each interval; the last interval has no end."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from coalhmm.data.arrays import Floats
from coalhmm.data.history import SizeHistory
from coalhmm.errors import InputError

MOST_INTERVALS = 2000
DEFAULT_INTERVALS = {"array": 16, "sequence": 20}
_FIRST_SHARE = 1e-3  # of the mean time, where the first interval ends
_LAST_HAZARD = 5.5  # the last interval holds exp(-5.5) of the prior
_TAPER = 0.5  # the first step in log time is then three times the last


def check_count(count: int) -> None:
    if not 2 <= count <= MOST_INTERVALS:
        raise InputError(f"A time grid needs from 2 to {MOST_INTERVALS:,} intervals, got {count}.")


def geometric(first: float, last: float, *, count: int = 0, ratio: float = 0, taper: float = 0) -> Floats:
    """`count` times from `first` to `last`, or as many as are about `ratio` apart.

    With a `taper`, the steps in log time shrink from 1 + taper to 1 - taper of their mean.

    >>> geometric(1, 1000, ratio=9).round().tolist()
    [1.0, 10.0, 100.0, 1000.0]
    """
    x = np.linspace(1, 0, count or round(np.log(last / first) / np.log(ratio)) + 1)[::-1]
    return first * (last / first) ** (x + taper * x * (1 - x))


def oldest_start(histories: Sequence[SizeHistory], hazard: float = _LAST_HAZARD) -> float:
    return max(float(history.time_of_hazard(hazard)) for history in histories)


def log_grid(histories: Sequence[SizeHistory], count: int) -> Floats:
    """Widening intervals over the times that any of the histories makes likely.

    The steps in log time shrink towards the past, where more mismatches tell times apart more finely.
    """
    check_count(count)
    first = min(min(_FIRST_SHARE * history.mean_time, float(history.quantile(0.02))) for history in histories)
    return np.append(0, geometric(first, oldest_start(histories), count=count - 1, taper=_TAPER))


def quantile_grid(history: SizeHistory, count: int, start: float = 0.0) -> Floats:
    """Intervals of equal prior mass from `start` on.

    >>> quantile_grid(SizeHistory.constant(500), 2).round().tolist()
    [0.0, 693.0]
    """
    check_count(count)
    later = history.time_of_hazard(history.hazard(start) - np.log1p(-np.arange(1, count) / count))
    return np.append(start, later)


def recent_grid(history: SizeHistory) -> Floats:
    """The ASMC paper's 160 intervals: 40 of 10 generations, 80 of 20, and 40 quantiles."""
    return np.concatenate([np.arange(0, 400, 10), np.arange(400, 2000, 20), quantile_grid(history, 40, 2000)])


def checked_grid(starts: ArrayLike) -> Floats:
    """A user's boundaries, with 0 put first if it is not there."""
    grid = np.asarray(starts, np.float64)
    if grid.ndim != 1 or not grid.size or not (grid[0] >= 0 and (np.diff(grid) > 0).all()):
        raise InputError(f"A time grid must be increasing numbers of generations from 0 up, got {grid}.")
    grid = np.union1d(0.0, grid[np.isfinite(grid)])
    check_count(len(grid))
    return grid


def with_boundaries(grid: Floats, times: Sequence[float]) -> Floats:
    """Add boundaries, dropping those of `grid` that would leave a sliver beside them."""
    near = np.isclose(grid[:, None], np.asarray(times, np.float64), rtol=0.1, atol=0).any(axis=1)
    return np.union1d(grid[~near], times)
