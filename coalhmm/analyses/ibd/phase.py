"""Undo the phase switches inside tracts before they are called, and cut the calls at them afterwards."""

import numpy as np

from coalhmm.analyses.ibd.ages import SPACING
from coalhmm.analyses.ibd.jobs import QUARTET
from coalhmm.analyses.ibd.posterior import Tracks
from coalhmm.analyses.ibd.youngest import Youngest
from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.jit import helper, kernel

NO_LANE = -1


@helper
def _best_path(symbols: Array, counts: bool, switch_cost: float, came_from: Array, path: Array) -> None:
    """The lane at each step that gives the fewest mismatches, a switch counting as `switch_cost` of them."""
    cost, before = np.zeros(QUARTET), np.zeros(QUARTET)
    for step in range(len(symbols)):
        cost, before = before, cost
        for lane in range(QUARTET):
            twin = lane ^ (1 if before[lane ^ 1] <= before[lane ^ 2] else 2)
            switched = before[twin] + switch_cost
            # A tie puts the switch as late as can be: at the heterozygote that shows it.
            came_from[step, lane] = twin if switched <= before[lane] + 1e-6 else lane
            symbol = symbols[step, lane]
            cost[lane] = min(switched, before[lane]) + (symbol if counts else symbol == 1)
    lane = int(np.argmin(cost))
    for step in range(len(symbols) - 1, -1, -1):
        path[step], lane = lane, came_from[step, lane]


@kernel
def untangle(
    symbols: Array, youngest: Youngest, shared: Array, jobs: Ints, least: float, flips: Array, leads: Array
) -> bool:
    """Swap the lanes of `symbols`, so that a tract stays in one. Returns whether there is any tract.

    Args:
        shared: The youngest pairing's probability. A tract is a stretch where it is `least` or more.
        jobs: (2, lanes): the steps to look from and up to.
        flips: (quartets, steps), written: lane `l` now shows what was in lane `l ^ flip`.
        leads: Likewise: the lane that now holds the tract, or `NO_LANE`.
    """
    came_from, path = np.empty((len(symbols), QUARTET), np.int8), np.empty(len(symbols), np.int8)
    was, any_tract = np.empty(QUARTET, symbols.dtype), False
    flips[:, : len(symbols)], leads[:, : len(symbols)] = 0, NO_LANE
    for quartet in range(len(flips)):
        first = QUARTET * quartet
        own, step, end, flip = symbols[:, first : first + QUARTET], jobs[0, first], jobs[1, first], 0
        while step < end:
            stop = step
            while stop < end and shared[stop, first] >= least:
                stop += 1
            if stop > step:
                _best_path(own[step:stop], youngest.chain.counts, youngest.switch_cost, came_from, path)
                lead, any_tract = path[0] ^ flip, True
                for inside in range(step, stop):
                    flip = path[inside - step] ^ lead
                    flips[quartet, inside], leads[quartet, inside] = flip, lead
            else:
                flips[quartet, step] = flip
            step = max(stop, step + 1)
        for step in range(jobs[0, first], end):
            if flips[quartet, step]:
                for lane in range(QUARTET):
                    was[lane] = own[step, lane]
                for lane in range(QUARTET):
                    own[step, lane] = was[lane ^ flips[quartet, step]]
            if youngest.chain.counts and step and flips[quartet, step] != flips[quartet, step - 1]:
                for lane in range(QUARTET):  # the switch lies inside one of these windows
                    own[step - 1, lane], own[step, lane] = (
                        min(own[step - 1, lane], 1),
                        min(own[step, lane], 1),
                    )
    return any_tract


@kernel
def copy_leads(leads: Array, steps: int, source: Tracks, target: Tracks) -> None:
    for quartet in range(len(leads)):
        for step in range(steps):
            if leads[quartet, step] != NO_LANE:
                lane = QUARTET * quartet + leads[quartet, step]
                target.probability[step, lane] = source.probability[step, lane]
                kept = step // SPACING
                for state in range(source.posteriors.shape[1] * (step % SPACING == 0)):
                    target.posteriors[kept, state, lane] = source.posteriors[kept, state, lane]


@kernel
def cut_at_flips(calls: Floats, flips: Array, origin: int, jobs: Ints, rows: Floats) -> int:
    """Count the pieces of `calls` between flips, and write them while `rows` has room.

    Args:
        calls: From `date_calls`.
        jobs: (2 or more, lanes): the haplotypes of each lane.
        rows: Of two haplotypes, the first and last step, 1 if the row opens a tract, the score and the ages.
    """
    count = 0
    for call in calls:
        lane, start, last = int(call[0]), int(call[1]), int(call[2])
        own = flips[lane // QUARTET]
        for step in range(start, last + 1):
            if step < last and own[step + 1 - origin] == own[step - origin]:
                continue
            if count < len(rows):
                shown, row = lane ^ own[step - origin], rows[count]
                row[0], row[1], row[2], row[3] = jobs[0, shown], jobs[1, shown], start, step
                row[4] = start == call[1]
                for column in range(3, len(call)):
                    row[column + 2] = call[column]
            start, count = step + 1, count + 1
    return count
