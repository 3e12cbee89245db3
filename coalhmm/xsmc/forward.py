"""The forward recursion on the quadrature's nodes, and a way to revisit its states from last to first.

The *state* before a window holds, for each haplotype and node, the weight of a segment that goes on
into it; then one more number, the weight `moved` of a new segment. States are known only up to a factor.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from coalhmm.data.arrays import Floats, Ints
from coalhmm.jit import bare_kernel, helper
from coalhmm.simd import flush_to_zero, lane_sum, pointer, restore
from coalhmm.simd.doubles import LANES, aligned, exp_and_rest, load, store, zeros
from coalhmm.xsmc.nodes import Nodes
from coalhmm.xsmc.observations import Observations

RESCALE_BELOW = 1e-20
_COUNTS = 16  # emissions of fewer mismatches are tabulated
# Rows of a table of factors. Its header holds the rates that they were made for.
_HEADER, STAY, LEAVE, _OTHER, _EMISSIONS = range(5)
_THETA, _RHO, _FILLED = range(3)
_CHECKPOINT_BYTES = 200e6
_CACHED_STATES = 32


class Pointers(NamedTuple):
    """Observations and nodes as bare pointers, which cost nothing to pass around in a kernel."""

    theta: Any
    rho: Any
    first_mark: Any
    haplotype: Any
    mismatches: Any
    exposure: Any
    own_exposures: bool
    time: Any
    log_time: Any
    fresh: Any
    haplotypes: int
    nodes: int


class Checkpoints(NamedTuple):
    """A stack of states, spaced by `strides` (largest first), so that few give all others."""

    states: Floats
    windows: Ints  # the number of states held; then the window that each stands before
    strides: Ints
    factors: Floats


def new_factors(nodes: Nodes) -> Floats:
    factors = aligned((_EMISSIONS + _COUNTS) * len(nodes.time))
    factors[[_THETA, _RHO]] = -1
    return factors


def new_checkpoints(seen: Observations, nodes: Nodes) -> Checkpoints:
    """Holding the first state. Each level of strides costs one more pass, and saves memory."""
    windows, size = len(seen.theta), seen.haplotypes * len(nodes.time) + LANES
    plans = [(2, _CACHED_STATES)] + [(n, max(2, math.ceil(windows ** (1 / n)))) for n in range(2, 9)]
    for levels, fan in plans:
        slots = windows // fan ** (levels - 1) + (levels - 1) * (fan - 1) + 2
        if slots * size * 8 <= _CHECKPOINT_BYTES:
            break
    states = aligned(slots * size)
    states[: size - LANES] = np.tile(nodes.first, seen.haplotypes)
    held = np.zeros(slots + 1, np.int64)
    held[0] = 1
    return Checkpoints(states, held, fan ** np.arange(levels - 1, -1, -1), new_factors(nodes))


@helper
def chain_of(seen: Observations, nodes: Nodes) -> Pointers:
    return Pointers(
        pointer(seen.theta, 0),
        pointer(seen.rho, 0),
        pointer(seen.first_mark, 0),
        pointer(seen.haplotype, 0),
        pointer(seen.mismatches, 0),
        pointer(seen.exposure, 0),
        len(seen.exposure) > 0,
        pointer(nodes.time, 0),
        pointer(nodes.log_time, 0),
        pointer(nodes.fresh, 0),
        seen.haplotypes,
        len(nodes.time),
    )


@bare_kernel
def _decay(time: Any, nodes: int, rate: float, kept: Any, lost: Any) -> None:
    for k in range(0, nodes, LANES):
        stay, leave = exp_and_rest(load(time, k) * -rate)
        store(kept, k, stay)
        store(lost, k, leave)


@helper
def transition(chain: Pointers, factors: Any, window: int) -> tuple[Any, Any]:
    """The probabilities that a segment goes on, and that it ends, after a window."""
    stay, leave = pointer(factors, STAY * chain.nodes), pointer(factors, LEAVE * chain.nodes)
    if factors[_RHO] != chain.rho[window]:
        factors[_RHO] = chain.rho[window]
        _decay(chain.time, chain.nodes, factors[_RHO], stay, leave)
    return stay, leave


@bare_kernel
def _poisson(time: Any, log_time: Any, nodes: int, count: int, theta: float, out: Any) -> None:
    constant = count * math.log(theta) - math.lgamma(count + 1.0) if count else 0.0
    for k in range(0, nodes, LANES):
        store(out, k, exp_and_rest(load(log_time, k) * count + constant - load(time, k) * theta)[0])


@helper
def emission(chain: Pointers, factors: Any, window: int, haplotype: int, mark: int) -> tuple[Any, int]:
    """The likelihood of a haplotype's mismatches, and the next mark. Haplotypes are asked for in order."""
    nodes, theta, count = chain.nodes, chain.theta[window], 0
    if mark < chain.first_mark[window + 1] and chain.haplotype[mark] == haplotype:
        count = chain.mismatches[mark]
        theta = chain.exposure[mark] if chain.own_exposures else theta
        mark += 1
    row = pointer(factors, (_EMISSIONS + count) * nodes)
    if count >= _COUNTS or theta != chain.theta[window]:
        row = pointer(factors, _OTHER * nodes)
    elif theta != factors[_THETA]:
        factors[_THETA], factors[_FILLED] = theta, 1 << count
    elif int(factors[_FILLED]) >> count & 1:
        return row, mark
    else:
        factors[_FILLED] += 1 << count
    _poisson(chain.time, chain.log_time, nodes, count, theta, row)
    return row, mark


@helper
def rescale(values: Any, size: int, factor: float) -> None:
    for at in range(0, size, LANES):
        store(values, at, load(values, at) * factor)


@bare_kernel
def _advance(
    chain: Pointers, factors: Any, source: Any, state: Any, start: int, stop: int
) -> tuple[float, float]:
    """Pass the windows `start:stop`. Returns the new state's total, and the log of what was divided out."""
    nodes, size = chain.nodes, chain.haplotypes * chain.nodes
    moved, total, log_scale = source[size], 1.0, 0.0
    for window in range(start, stop):
        stay, leave = transition(chain, factors, window)
        mark, staying, leaving = chain.first_mark[window], zeros(), zeros()
        for haplotype in range(chain.haplotypes):
            likelihood, mark = emission(chain, factors, window, haplotype, mark)
            at = haplotype * nodes
            for k in range(0, nodes, LANES):
                weight = (load(source, at + k) + load(chain.fresh, k) * moved) * load(likelihood, k)
                store(state, at + k, weight * load(stay, k))
                staying, leaving = staying + weight, leaving + weight * load(leave, k)
        moved, total, source = lane_sum(leaving), lane_sum(staying), state
        if total < RESCALE_BELOW:
            rescale(state, size, 1 / total)
            moved, total, log_scale = moved / total, 1.0, log_scale + math.log(total)
    state[size] = moved
    return total, log_scale


@helper
def stack_of(saved: Checkpoints) -> tuple[Any, Any, Any, Any]:
    return (
        pointer(saved.states, 0),
        pointer(saved.windows, 0),
        pointer(saved.strides, 0),
        pointer(saved.factors, 0),
    )


@helper
def state_before(chain: Pointers, stack: tuple[Any, Any, Any, Any], window: int) -> tuple[Any, float]:
    """The state, and the log likelihood of the windows just passed. Ask for windows in falling order."""
    states, windows, strides, factors = stack
    size, held, level = chain.haplotypes * chain.nodes + LANES, windows[0], 0
    while windows[held] > window:
        held -= 1
    state, total, log_scale = pointer(states, (held - 1) * size), 1.0, 0.0
    while windows[held] < window:
        start = windows[held]
        while strides[level] > window - start:
            level += 1
        source, state, held = state, pointer(state, size), held + 1
        windows[held] = start + strides[level]
        total, divided = _advance(chain, factors, source, state, start, windows[held])
        log_scale += divided
    windows[0] = held
    return state, log_scale + math.log(total)


@bare_kernel
def run_forward(seen: Observations, nodes: Nodes, saved: Checkpoints) -> float:
    """Fill new checkpoints, and return the log likelihood."""
    mode = flush_to_zero()
    log_likelihood = state_before(chain_of(seen, nodes), stack_of(saved), len(seen.theta))[1]
    restore(mode)
    return log_likelihood


@bare_kernel
def weigh_starts(seen: Observations, nodes: Nodes, saved: Checkpoints, out: Floats) -> None:
    """The log probability of the data before each window and of a segment starting there.

    The last entry is of the data alone. It overwrites the first of the new checkpoints.
    """
    chain, (state, _, _, factors), log_scale = chain_of(seen, nodes), stack_of(saved), 0.0
    for window in range(1, len(out)):
        total, divided = _advance(chain, factors, state, state, window - 1, window)
        log_scale += divided
        out[window] = log_scale + math.log(
            state[chain.haplotypes * chain.nodes] if window + 1 < len(out) else total
        )
