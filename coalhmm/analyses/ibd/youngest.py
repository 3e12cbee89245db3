"""The youngest of the four pairings of two individuals, through frequent phase switches.

Four neighbouring lanes hold the pairings (a, b), (a', b), (a, b') and (a', b'). They share one chain, whose
state is a lane and its time. A switch changes the lane and keeps the time; a recombination draws both anew.
The other three lanes emit as unrelated haplotypes do. So a tract is counted once, however often it switches.
"""

from typing import Any, NamedTuple

from coalhmm import simd
from coalhmm.analyses.ibd.posterior import Weights, report, start_from_prior
from coalhmm.asmc.posterior import Scratch, stretch_of
from coalhmm.asmc.sweep import BACKWARD, FORWARD, Batch, Chain, copy_scaled, emission_of, emit_irregular
from coalhmm.data.arrays import Array
from coalhmm.jit import bare_kernel, helper
from coalhmm.simd import LANES, exchange, load, pointer, splat, store


class Youngest(NamedTuple):
    chain: Chain  # with the prior of the youngest of four pairs
    to_pair_prior: Array  # float32: each state's prior mass for one pair, over that
    switch: float  # the chance that an individual switches at a step
    switch_cost: float  # in mismatches


@helper
def _over_quartet(vector: Any) -> Any:
    half = vector + exchange(vector, 1)
    return half + exchange(half, 2)


@helper
def _move(chain: Chain, switch: float, step: int, rise: int, source: Any, moved: Any) -> None:
    """Into `step`, as in `sweep`. The result sums to about 1 over each quartet once it has emitted."""
    states = len(chain.rates)
    move = pointer(chain.moves, chain.steps[step + (rise == BACKWARD), 0] * 3 * states)
    above, below = splat(0), splat(0)
    for state in range(states - 1, -1, -1):
        store(moved, state, above * move[3 * state + 2 - rise])
        above += 0.25 * _over_quartet(load(source, state))
    scale = 0.25 / above
    for state in range(states):
        own = load(source, state)
        switched = own * (1 - 2 * switch) + (exchange(own, 1) + exchange(own, 2)) * switch
        store(moved, state, (load(moved, state) + below + switched * move[3 * state + 1]) * scale)
        below += _over_quartet(own) * (0.25 * move[3 * state + rise])


@helper
def _emit(youngest: Youngest, batch: Batch, step: int, moved: Any, target: Any) -> None:
    """Each lane's emission, relative to what it would be for an unrelated pair."""
    chain = youngest.chain
    table, width, decay, symbol = emission_of(chain, batch, step)
    states, unrelated = len(chain.rates), splat(0)
    for state in range(states):
        store(target, state, simd.look_up(pointer(table, state * width), decay[state], symbol))
    if batch.irregular[step]:
        emit_irregular(chain, batch, step, target)
    for state in range(states):
        unrelated += load(target, state) * youngest.to_pair_prior[state]
    scale = 1 / unrelated
    for state in range(states):
        store(target, state, load(target, state) * scale * load(moved, state))


@bare_kernel
def shared_posterior(
    youngest: Youngest,
    batch: Batch,
    weights: Weights,
    origin: int,
    end: int,
    scratch: Scratch,
    probability: Array,
    ages: Array,
) -> None:
    """Like `young_posterior`, but every lane of a quartet gets the posterior of its youngest."""
    mode, chain = simd.flush_to_zero(), youngest.chain
    steps, states, stretch = end - origin, len(chain.rates), scratch.stretch
    size, one, stretches = states * LANES, splat(1), -(-steps // stretch)
    moved, spare = pointer(scratch.forward_totals, 0), pointer(scratch.backward_totals, 0)
    beta = pointer(scratch.backward, 0)
    start_from_prior(chain, scratch.checkpoints)
    start_from_prior(chain, beta)
    for visit in range(2 * stretches - 1):
        returning = visit >= stretches - 1
        part, first, stop = stretch_of(visit, steps, stretch)
        source = pointer(scratch.vectors, 0)
        copy_scaled(chain, pointer(scratch.checkpoints, part * size), source, one, spare)
        for step in range(origin + first, origin + stop):
            _move(chain, youngest.switch, step, FORWARD, source, moved)
            source = pointer(source, size) if returning else source
            _emit(youngest, batch, step, moved, source)
        if not returning:
            copy_scaled(chain, source, pointer(scratch.checkpoints, (part + 1) * size), one, spare)
            continue
        for step in range(origin + stop - 1, origin + first - 1, -1):
            _move(chain, youngest.switch, step, BACKWARD, beta, moved)
            mass = splat(0)
            for state in range(states):
                joint = _over_quartet(load(source, state) * load(moved, state))
                store(source, state, joint)
                mass += joint
            report(weights, step - origin, source, mass, probability, ages)
            _emit(youngest, batch, step, moved, beta)
            source = pointer(source, -size)
    simd.restore(mode)
