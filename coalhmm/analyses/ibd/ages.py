"""A segment's age, from the posterior of every time interval in its middle half.

Between the intervals' edges, the log odds of being younger are taken to be linear in log time.
"""

import math
from typing import NamedTuple

import numpy as np

from coalhmm.data.arrays import Array, Floats
from coalhmm.jit import bare_kernel, helper

SPACING = 8  # steps between those at which the whole posterior is kept
QUANTILES = (0.5, 0.025, 0.975)
_CLASS_EDGES = (10, 30, 100, 300, 1000, 3000, 10_000, 30_000)  # generations
_FIRST_POWER = 2.0  # in the first interval, the chance of being younger than t grows as this power of t
BLUR = 0.6  # in log time: two standard deviations of a time within its interval, which the chain ignores
_TINY = 1e-30


class Clock(NamedTuple):
    """In generations."""

    log_edges: Floats  # between the intervals
    last_wait: float  # the mean time spent in the last interval
    young: int  # the number of intervals under the limit
    class_interval: Array  # the interval in which each age class but the last ends,
    class_place: Floats  # and where: the share of its width in log time, or of the first interval's mass

    @property
    def columns(self) -> int:
        return len(QUANTILES) + len(self.class_place) + 1


def age_classes(max_time: float) -> list[float]:
    """The edges of the classes that totals are split into.

    >>> age_classes(50)
    [0, 10, 30, 50]
    """
    return [0, *(edge for edge in _CLASS_EDGES if edge < max_time), max_time]


def clock_of(starts: Floats, last_mean: float, max_time: float) -> Clock:
    log_edges, ends = np.log(starts[1:]), np.array(age_classes(max_time)[1:-1], np.float64)
    place = np.interp(np.log(ends), log_edges, np.arange(len(log_edges))) % 1
    interval = np.searchsorted(log_edges, np.log(ends), "right")
    place = np.where(interval > 0, place, (ends / starts[1]) ** _FIRST_POWER)
    return Clock(log_edges, last_mean - starts[-1], int(np.searchsorted(starts, max_time)), interval, place)


@helper
def _log_odds(chance: float) -> float:
    return math.log(max(chance, _TINY) / max(1 - chance, 1e-9))


@helper
def _quantile(clock: Clock, below: Floats, chance: float) -> float:
    edges, state = clock.log_edges, 0
    while state < len(edges) and below[state] < chance:
        state += 1
    if state == 0:
        return math.exp(edges[0]) * (chance / below[0]) ** (1 / _FIRST_POWER)
    if state == len(edges):
        return math.exp(edges[-1]) + clock.last_wait * math.log((1 - below[state - 1]) / (1 - chance))
    low, high = _log_odds(below[state - 1]), _log_odds(below[state])
    place = (_log_odds(chance) - low) / max(high - low, _TINY)
    return math.exp(edges[state - 1] + place * (edges[state] - edges[state - 1]))


@helper
def _chance_below(below: Floats, state: int, place: float) -> float:
    if state == 0:
        return below[0] * place
    return 1 / (1 + math.exp(-(1 - place) * _log_odds(below[state - 1]) - place * _log_odds(below[state])))


@bare_kernel
def date_calls(clock: Clock, posteriors: Array, origin: int, calls: Floats, below: Floats) -> None:
    """Complete the rows of `call_segments` with the `QUANTILES`, and the share of their IBD in each class.

    Args:
        posteriors: (steps / `SPACING`, intervals, lanes), from `origin` on.
        below: Room for a number for each interval.
    """
    states, classes = len(clock.log_edges) + 1, len(clock.class_place)
    for call in calls:
        lane, start, last = int(call[0]), int(call[1]) - origin, int(call[2]) - origin
        margin = (last - start) // 4
        high = (last - margin) // SPACING
        low = min(-(-(start + margin) // SPACING), high)
        total = 0.0
        for state in range(states):
            for kept in range(low, high + 1):
                total += posteriors[kept, state, lane]
            below[state] = total
        young = max(below[clock.young - 1], _TINY)
        # A row that is too short to hold a kept step borrows the shape of one, on each side of the limit.
        share = call[3] if low * SPACING < start else young / total
        for state in range(states):
            old = max(below[state] - young, 0.0) / max(total - young, _TINY)
            below[state] = share * min(below[state] / young, 1.0) + (1 - share) * old
        median = call[4] = _quantile(clock, below, QUANTILES[0])
        for column in (1, 2):
            reach = math.log(_quantile(clock, below, QUANTILES[column]) / median)
            call[4 + column] = median * math.exp(math.copysign(math.hypot(reach, BLUR), reach))
        before = 0.0
        for column in range(classes):
            chance = _chance_below(below, clock.class_interval[column], clock.class_place[column])
            chance = min(max(chance / max(share, _TINY), before), 1.0)
            call[4 + len(QUANTILES) + column], before = chance - before, chance
        call[4 + len(QUANTILES) + classes] = 1 - before
