"""The most probable path of intervals: the sweep of `sweep` with maxima for sums.

No back pointers are kept. Going back, each lane finds its best predecessor from the forward vector.
"""

from typing import Any

from coalhmm import simd
from coalhmm.asmc.posterior import Scratch, start_evenly, stretch_of
from coalhmm.asmc.readout import Outputs, Readout, unstage
from coalhmm.asmc.sweep import Batch, Chain, copy_scaled, emission_of, emit_irregular, out_of_range
from coalhmm.data.arrays import Array
from coalhmm.jit import bare_kernel, helper
from coalhmm.simd import LANES, if_less, load, maximum, pointer, splat, store


@helper
def _advance(chain: Chain, batch: Batch, step: int, source: Any, target: Any, above: Any) -> None:
    states = len(chain.rates)
    move, best = pointer(chain.moves, chain.steps[step, 0] * 3 * states), splat(0)
    for state in range(states - 1, -1, -1):
        store(above, state, best)
        best = maximum(load(source, state) * (move[3 * state] if chain.rank_one else 1.0), best)
    table, width, decay, symbol = emission_of(chain, batch, step)
    below, total = splat(0), splat(0)
    for state in range(states):
        old, leave, stay, enter = (
            load(source, state),
            move[3 * state],
            move[3 * state + 1],
            move[3 * state + 2],
        )
        if chain.rank_one:
            moved = maximum(old * (stay + leave * enter), best * enter)
        else:
            moved = maximum(maximum(below, old * stay), load(above, state) * enter)
        below = maximum(old * leave, below)
        new = moved * simd.look_up(pointer(table, state * width), decay[state], symbol)
        store(target, state, new)
        total += new
    if batch.irregular[step]:
        emit_irregular(chain, batch, step, target)
        total = copy_scaled(chain, target, target, splat(1), above)
    if out_of_range(total):
        copy_scaled(chain, target, target, 1 / total, above)


@helper
def _predecessor(chain: Chain, step: int, scores: Any, following: Any, times: Array) -> tuple[Any, Any]:
    """The best state at `step`, and its time, given the state at the next step."""
    states = len(chain.rates)
    move, entering = pointer(chain.moves, chain.steps[step + 1, 0] * 3 * states), splat(0)
    for state in range(states):
        entering = if_less(following, state, entering, move[3 * state + 2])
    best, found, time = splat(-1), splat(0), splat(0)
    for state in range(states):
        leave, stay = move[3 * state], move[3 * state + 1]
        if chain.rank_one:
            weight = entering * leave + if_less(following, state, 0.0, if_less(state, following, 0.0, stay))
        else:
            weight = if_less(following, state, entering, if_less(state, following, leave, stay))
        score = load(scores, state) * weight
        found, time = if_less(best, score, state, found), if_less(best, score, times[state], time)
        best = maximum(score, best)
    return found, time


@bare_kernel
def viterbi(chain: Chain, batch: Batch, readout: Readout, outputs: Outputs, scratch: Scratch) -> None:
    """Write the one track of `outputs`: `readout.times` of each state on the path."""
    mode = simd.flush_to_zero()
    steps, size = len(chain.exposures), len(chain.rates) * LANES
    above, state, stretches = pointer(scratch.forward_totals, 0), splat(0), -(-steps // scratch.stretch)
    start_evenly(scratch.checkpoints, len(chain.rates))
    for visit in range(2 * stretches - 1):
        part, first, stop = stretch_of(visit, steps, scratch.stretch)
        source = pointer(scratch.checkpoints, part * size)
        for step in range(first, stop):
            target = pointer(scratch.vectors, (step - first) * size)
            _advance(chain, batch, step, source, target, above)
            source = target
        if visit < stretches - 1:
            copy_scaled(chain, source, pointer(scratch.checkpoints, (part + 1) * size), splat(1), above)
            continue
        for step in range(stop - 1, first - 1, -1):
            state, time = _predecessor(
                chain, step, pointer(scratch.vectors, (step - first) * size), state, readout.times
            )
            store(outputs.stage, step & (outputs.stage.shape[1] - 1), time)
            unstage(readout, outputs, step, batch.symbols.shape[1])
    simd.restore(mode)
