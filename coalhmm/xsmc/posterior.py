"""The backward recursion, and summaries of the marginal posterior in chosen windows."""

from typing import Any, NamedTuple

import numpy as np

from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.jit import bare_kernel, helper
from coalhmm.simd import flush_to_zero, lane_sum, pointer, restore
from coalhmm.simd.doubles import LANES, aligned, load, store, zeros
from coalhmm.xsmc import forward
from coalhmm.xsmc.forward import Checkpoints, Pointers
from coalhmm.xsmc.nodes import Cells, Nodes, Quadrature
from coalhmm.xsmc.observations import Observations


class Query(NamedTuple):
    """What to report. Thresholds and the ends of intervals are given as numbers of whole cells."""

    windows: Ints  # sorted, without repeats
    unit: float
    levels: Floats
    thresholds: Ints
    interval_ends: Ints


class Summaries(NamedTuple):
    """One row for each requested window. What is not wanted has no columns."""

    mean: Array
    neighbour: Array
    quantiles: Array
    below: Array
    intervals: Array
    neighbours: Array


def new_summaries(query: Query, haplotypes: int) -> Summaries:
    count = len(query.windows)
    widths = len(query.levels), len(query.thresholds), len(query.interval_ends), haplotypes
    tables = (np.empty((count, width), np.float32) for width in widths)
    return Summaries(np.empty(count, np.float32), np.empty(count, np.int32), *tables)


@helper
def _retreat(chain: Pointers, factors: Any, future: Any, fresh_future: float, window: int) -> float:
    """Extend the likelihood of the data ahead, given a segment or a fresh start, over one more window."""
    stay, leave = forward.transition(chain, factors, window)
    mark, total = chain.first_mark[window], zeros()
    for haplotype in range(chain.haplotypes):
        likelihood, mark = forward.emission(chain, factors, window, haplotype, mark)
        at = haplotype * chain.nodes
        for k in range(0, chain.nodes, LANES):
            value = (load(future, at + k) * load(stay, k) + load(leave, k) * fresh_future) * load(
                likelihood, k
            )
            store(future, at + k, value)
            total = total + value * load(chain.fresh, k)
    fresh_future = lane_sum(total)
    if fresh_future < forward.RESCALE_BELOW:
        forward.rescale(future, chain.haplotypes * chain.nodes, 1 / fresh_future)
        return 1.0
    return fresh_future


@helper
def _combine(chain: Pointers, state: Any, future: Any, mass: Any, by_haplotype: Any) -> tuple[float, float]:
    """Write the posterior weight of each node and of each haplotype; return their total and first moment."""
    moved, total, moment = state[chain.haplotypes * chain.nodes], 0.0, zeros()
    for haplotype in range(chain.haplotypes):
        at, own = haplotype * chain.nodes, zeros()
        for k in range(0, chain.nodes, LANES):
            weight = (load(state, at + k) + load(chain.fresh, k) * moved) * load(future, at + k)
            store(mass, k, load(mass, k) + weight if haplotype else weight)
            own, moment = own + weight, moment + weight * load(chain.time, k)
        by_haplotype[haplotype] = lane_sum(own)
        total += by_haplotype[haplotype]
    return total, lane_sum(moment)


@helper
def _quantile(cells: Cells, mass: Any, in_cell: Any, wanted: float) -> float:
    cell = 0
    while cell + 2 < len(cells.first_node) and in_cell[cell] < wanted:
        wanted -= in_cell[cell]
        cell += 1
    first, order = cells.first_node[cell], cells.first_node[cell + 1] - cells.first_node[cell]
    low, high, below, above = cells.first_step[cell], cells.first_step[cell + 1] - 1, 0.0, in_cell[cell]
    while high - low > 1:
        middle, reached = (low + high) // 2, 0.0
        for k in range(order):
            reached += cells.partial[middle, k] * mass[first + k]
        if reached < wanted:
            low, below = middle, reached
        else:
            high, above = middle, reached
    share = (wanted - below) / (above - below) if above > wanted else 1.0
    return cells.step_time[low] + share * (cells.step_time[high] - cells.step_time[low])


@helper
def _sum(values: Any, start: int, stop: int) -> float:
    total = 0.0
    for at in range(start, stop):
        total += values[at]
    return total


@bare_kernel
def _smooth(
    seen: Observations,
    nodes: Nodes,
    cells: Cells,
    saved: Checkpoints,
    query: Query,
    work: tuple[Floats, ...],
    out: Summaries,
) -> None:
    mode = flush_to_zero()
    chain, stack = forward.chain_of(seen, nodes), forward.stack_of(saved)
    factors, future, mass = pointer(work[0], 0), pointer(work[1], 0), pointer(work[2], 0)
    in_cell, by_haplotype = pointer(work[3], 0), pointer(work[4], 0)
    by_cell = len(query.levels) + len(query.thresholds) + len(query.interval_ends) > 0
    window, fresh_future = len(seen.theta), 1.0
    for row in range(len(query.windows) - 1, -1, -1):
        while window > query.windows[row]:
            window -= 1
            fresh_future = _retreat(chain, factors, future, fresh_future, window)
        state = forward.state_before(chain, stack, window)[0]
        total, moment = _combine(chain, state, future, mass, by_haplotype)
        scale = 1 / total
        out.mean[row] = moment * scale * query.unit
        likeliest = 0
        for haplotype in range(chain.haplotypes):
            likeliest = haplotype if by_haplotype[haplotype] > by_haplotype[likeliest] else likeliest
        out.neighbour[row] = likeliest
        for haplotype in range(out.neighbours.shape[1]):
            out.neighbours[row, haplotype] = by_haplotype[haplotype] * scale
        if not by_cell:
            continue
        for cell in range(len(cells.first_node) - 1):
            in_cell[cell] = _sum(mass, cells.first_node[cell], cells.first_node[cell + 1])
        for column in range(len(query.levels)):
            time = _quantile(cells, mass, in_cell, query.levels[column] * total)
            out.quantiles[row, column] = time * query.unit
        for column in range(len(query.thresholds)):
            out.below[row, column] = _sum(in_cell, 0, query.thresholds[column]) * scale
        for column in range(len(query.interval_ends)):
            start = query.interval_ends[column - 1] if column else 0
            out.intervals[row, column] = _sum(in_cell, start, query.interval_ends[column]) * scale
    restore(mode)


def summarise(
    seen: Observations, nodes: Nodes, cells: Cells, saved: Checkpoints, query: Query, out: Summaries
) -> None:
    """Fill `out`, from new checkpoints or those that `forward.run_forward` has left."""
    size = len(nodes.time)
    future = aligned(seen.haplotypes * size)
    future += 1
    work = forward.new_factors(nodes), future, aligned(size), aligned(size), aligned(seen.haplotypes)
    _smooth(seen, nodes, cells, saved, query, work, out)


def without_errors(seen: Observations, rule: Quadrature, false_time: float) -> Observations:
    """Drop the mismatches that are more likely errors than mutations, for methods that model none."""
    counts, none = np.diff(seen.first_mark), np.zeros(0, np.int64)
    query = Query(np.flatnonzero(counts), 1.0, np.zeros(0), none, none)
    out = new_summaries(query, 0)
    if len(query.windows):
        summarise(seen, rule.nodes, rule.cells, forward.new_checkpoints(seen, rule.nodes), query, out)
    row = np.repeat(np.arange(len(query.windows)), counts[query.windows])
    is_error = (out.mean[row] < false_time) & (out.neighbour[row] == seen.haplotype)
    return seen._replace(mismatches=np.where(is_error, np.int32(0), seen.mismatches))
