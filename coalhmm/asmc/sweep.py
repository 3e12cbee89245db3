"""One step of the hidden Markov model, with one pair in each SIMD lane.

With the transition matrix written as in `Transitions`, and each interval's prior mass folded into its
emission, the forward and the backward step are the same sweep over the states:

    new[j] = emission[j] * (sum(rise[i] * old[i] for i < j) + stay[j] * old[j] + fall[j] * sum(old[j + 1 :]))

Forwards, `rise` is `leave` and `fall` is `enter`; backwards they swap. The first sum runs along with
the sweep. The second is a total minus a running sum, which would cancel badly in float32 where `fall`
dwarfs the `rise` of the states that hold the mass. So the states are split into a few *bands* of similar
rates, and each sweep leaves the next one an exact total from the start of each band.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from coalhmm import simd
from coalhmm.data.arrays import Array
from coalhmm.jit import helper
from coalhmm.simd import load, pointer, splat, store

FORWARD, BACKWARD = 0, 2  # the column of `moves` that holds `rise`
STILL = 1  # the row of `moves` for no distance; row 0 is for unlinked sites
NEUTRAL = 0  # the row of `emissions` and of `decays` that says nothing
ALL_SEEN = 65535
_RANGE = 2.0**28  # vectors are rescaled only when a lane's total leaves [1 / _RANGE, _RANGE]


class Chain(NamedTuple):
    """The tables of a hidden Markov model. Steps share rows, which keeps the tables in cache.

    A regular step emits `emissions[row, state, symbol] * decays[level, state]`. An irregular one, where
    some lane misses part of the exposure or has more mismatches than the table, works out
    `exp(symbol * slopes[state] - exposure * rates[state])` in place of the parts that depend on exposure.
    """

    moves: Array  # (rows, states, 3) float32: leave, stay, enter
    bands: Array  # int64: the first state of each band, then the number of states
    emissions: Array  # (rows + spare, states, symbols) float32, times the prior
    decays: Array  # (levels, states) float32
    steps: Array  # (steps + 1, 3) int32: the rows of moves (into the step), emissions and decays
    exposures: Array  # (steps,) float32
    slopes: Array  # (states,) float32
    rates: Array  # (states,) float32
    log_scales: Array  # (rows, symbols) float64: what was divided out of `emissions`
    base_rate: float  # taken off every one of `rates`
    last_slope: float  # taken off every one of `slopes`
    counts: bool  # symbols are mismatch counts rather than genotypes
    rank_one: bool


class Batch(NamedTuple):
    """What up to `LANES` pairs show. Rows are `pairs` wide, so spare lanes read their neighbours' values."""

    symbols: Array  # (steps + spare, pairs) uint8
    seen: Array  # the same shape, uint16: the share of exposure, out of ALL_SEEN; no rows if complete
    irregular: Array  # (steps,) bool


@helper
def copy_scaled(chain: Chain, source: Any, target: Any, scale: Any, totals: Any) -> Any:
    """`target = source * scale`. It readies `totals` for a sweep from `target`, and returns the total."""
    total = splat(0)
    for band in range(len(chain.bands) - 2, -1, -1):
        for state in range(chain.bands[band], chain.bands[band + 1]):
            value = load(source, state) * scale
            store(target, state, value)
            total += value
        store(totals, band, total)
    return total


@helper
def _sweep(
    bands: Array,
    source: Any,
    target: Any,
    joint: Any,
    totals: Any,
    move: Any,
    rise: int,
    emission: Any,
    weights: Any,
) -> tuple[Any, Any]:
    """The step of the module's formula. Backwards, it also multiplies `joint` by the backward vector.

    Returns the totals of `joint` and of `target`. With `weights`, the first is weighted and `joint` is kept.
    """
    table, width, decay, symbol = emission
    fall, below, mass = 2 - rise, splat(0), splat(0)
    for band in range(len(bands) - 1):
        above, total = load(totals, band), splat(0)
        for state in range(bands[band], bands[band + 1]):
            old = load(source, state)
            above -= old
            moved = (below + old * move[3 * state + 1]) + above * move[3 * state + fall]
            below += old * move[3 * state + rise]
            if rise == BACKWARD:
                both = load(joint, state) * moved
                if weights is None:
                    store(joint, state, both)
                    mass += both
                else:
                    mass += both * weights[state]
            new = moved * simd.look_up(pointer(table, state * width), decay[state], symbol)
            store(target, state, new)
            total += new
        store(totals, band, total)
    total = splat(0)
    for band in range(len(bands) - 2, -1, -1):
        total += load(totals, band)
        store(totals, band, total)
    return mass, total


@helper
def _renew(source: Any, target: Any, states: int, move: Any, rise: int) -> None:
    """The transition of a renewal model: a diagonal plus a matrix of rank one."""
    leaving = splat(0)
    for state in range(states):
        leaving += load(source, state) * move[3 * state + rise]
    for state in range(states):
        store(target, state, load(source, state) * move[3 * state + 1] + leaving * move[3 * state + 2 - rise])


@helper
def emission_of(chain: Chain, batch: Batch, step: int) -> Any:
    """The table, its width, the decay and the lanes' symbols that a sweep looks up."""
    row, level, (_, states, width) = chain.steps[step, 1], chain.steps[step, 2], chain.emissions.shape
    if batch.irregular[step]:
        row, level = NEUTRAL if chain.counts else row, NEUTRAL
    symbol = simd.load_indices(batch.symbols, step * batch.symbols.shape[1])
    return (
        pointer(chain.emissions, row * states * width),
        width,
        pointer(chain.decays, level * states),
        symbol,
    )


@helper
def _exposure(chain: Chain, batch: Batch, step: int) -> Any:
    if not len(batch.seen):
        return splat(chain.exposures[step])
    seen = simd.to_floats(simd.load_indices(batch.seen, step * batch.seen.shape[1]))
    return seen * (chain.exposures[step] / ALL_SEEN)


@helper
def emit_irregular(chain: Chain, batch: Batch, step: int, vector: Any) -> Any:
    """Multiply in the rest of an irregular step's emission; return the log of what was divided out."""
    count = simd.to_floats(simd.load_indices(batch.symbols, step * batch.symbols.shape[1]))
    exposure, peak = _exposure(chain, batch, step), splat(-np.inf)
    for state in range(len(chain.rates)):
        peak = simd.maximum(count * chain.slopes[state] - exposure * chain.rates[state], peak)
    for state in range(len(chain.rates)):
        log = (count * chain.slopes[state] - peak) - exposure * chain.rates[state]
        store(vector, state, load(vector, state) * simd.exp(simd.maximum(log, -41.0)))
    return peak


@helper
def out_of_range(total: Any) -> bool:
    return simd.any_less(total, 1 / _RANGE) | simd.any_less(_RANGE, total)


@helper
def advance(
    chain: Chain,
    batch: Batch,
    step: int,
    rise: int,
    source: Any,
    target: Any,
    joint: Any,
    totals: Any,
    weights: Any = None,
) -> tuple[Any, Any, Any, bool]:
    """Move into `step`, from the step before it (FORWARD) or after it (BACKWARD), and emit.

    Returns the mass of `joint`, the log that an irregular step divided out, the total of the new
    vector, and whether that total was divided out too.
    """
    states = len(chain.rates)
    move = pointer(chain.moves, chain.steps[step + (rise == BACKWARD), 0] * 3 * states)
    simd.prefetch(pointer(chain.moves, chain.steps[step + (rise == FORWARD), 0] * 3 * states), 3 * states)
    if chain.rank_one:
        _renew(source, target, states, move, rise)
        source, move = target, pointer(chain.moves, STILL * 3 * states)
    mass, total = _sweep(
        chain.bands, source, target, joint, totals, move, rise, emission_of(chain, batch, step), weights
    )
    peak = splat(0)
    if batch.irregular[step]:
        peak = emit_irregular(chain, batch, step, target)
        total = copy_scaled(chain, target, target, splat(1), totals)
    rescale = out_of_range(total)
    if rescale:
        copy_scaled(chain, target, target, 1 / total, totals)
    return mass, peak, total, rescale


@helper
def add_log_scales(chain: Chain, batch: Batch, step: int, peak: Any, spare: Any, loglik: Array) -> None:
    """Add to each lane's log likelihood what was divided out of its emission at `step`."""
    irregular = batch.irregular[step]
    store(spare, 0, peak)
    store(spare, 1, _exposure(chain, batch, step))
    for lane in range(len(loglik)):
        symbol, exposure = batch.symbols[step, lane], spare[simd.LANES + lane]
        loglik[lane] += spare[lane] - exposure * chain.base_rate
        if irregular and chain.counts:
            loglik[lane] += symbol * chain.last_slope
        else:
            loglik[lane] += chain.log_scales[chain.steps[step, 1], symbol]
        if chain.counts and symbol:
            loglik[lane] += symbol * math.log(max(exposure, 1e-30)) - math.lgamma(symbol + 1)
