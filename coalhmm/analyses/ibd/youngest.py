"""The youngest of the four pairings of two individuals, through frequent phase switches.

Four neighbouring lanes hold the pairings (a, b), (a', b), (a, b') and (a', b'). They share one chain, whose
state is a lane and its time. A switch changes the lane and keeps the time; a recombination draws both anew.
The other three lanes emit as unrelated haplotypes do. So a tract is counted once, however often it switches.
"""

from typing import Any, NamedTuple

from coalhmm import simd
from coalhmm.asmc.sweep import BACKWARD, FORWARD, NEUTRAL, Batch, Chain, emission_of, emit_irregular
from coalhmm.data.arrays import Array
from coalhmm.jit import helper
from coalhmm.simd import exchange, load, pointer, splat, store

MOST_SWITCH = 0.25  # for an individual, at one step


class Youngest(NamedTuple):
    chain: Chain  # with the prior of the youngest of four pairs
    to_pair_prior: Array  # float32: each state's prior mass for one pair, over that
    switch: float  # the chance that an individual switches at any step
    at_heterozygote: float  # what each of its heterozygotes there adds to that
    switch_cost: float  # in mismatches


@helper
def _over_quartet(vector: Any) -> Any:
    half = vector + exchange(vector, 1)
    return half + exchange(half, 2)


@helper
def _switches(youngest: Youngest, batch: Batch, step: int) -> tuple[Any, Any]:
    """Each individual's chance of a switch on entering `step`.

    If a lane holds a tract, its twin's mismatches are that individual's heterozygotes.
    """
    shown = simd.to_floats(simd.load_indices(batch.symbols, step * batch.symbols.shape[1]))
    one, other = exchange(shown, 1), exchange(shown, 2)
    if youngest.chain.counts:
        one, other = one + shown, other + shown
    else:
        one = simd.if_less((one - shown) * (one - shown), 0.5, 0.0, 1.0)
        other = simd.if_less((other - shown) * (other - shown), 0.5, 0.0, 1.0)
    one, other = (
        one * youngest.at_heterozygote + youngest.switch,
        other * youngest.at_heterozygote + youngest.switch,
    )
    return simd.if_less(one, MOST_SWITCH, one, MOST_SWITCH), simd.if_less(
        other, MOST_SWITCH, other, MOST_SWITCH
    )


@helper
def _move(chain: Chain, switches: Any, step: int, rise: int, source: Any, moved: Any) -> None:
    """Into `step`, as in `sweep`. The result sums to about 1 over each quartet once it has emitted."""
    states = len(chain.rates)
    move = pointer(chain.moves, chain.steps[step + (rise == BACKWARD), 0] * 3 * states)
    above, below = splat(0), splat(0)
    for state in range(states - 1, -1, -1):
        store(moved, state, above * move[3 * state + 2 - rise])
        above += 0.25 * _over_quartet(load(source, state))
    scale, (one, other) = 0.25 / above, switches
    neither = 1 - one - other
    for state in range(states):
        own = load(source, state)
        switched = own * neither + exchange(own, 1) * one + exchange(own, 2) * other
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
    if not chain.counts:
        for state in range(states):
            store(target, state, load(target, state) * scale * load(moved, state))
        return
    # A switch inside a window leaves it many mismatches on both haplotypes.
    one, other = _switches(youngest, batch, step)
    floor = (one + other) * 0.5
    for state in range(states):
        emission = load(target, state) * scale + floor * chain.emissions[NEUTRAL, state, 0]
        store(target, state, emission * load(moved, state))


@helper
def step_forward(youngest: Youngest, batch: Batch, step: int, source: Any, target: Any, moved: Any) -> None:
    _move(youngest.chain, _switches(youngest, batch, step), step, FORWARD, source, moved)
    _emit(youngest, batch, step, moved, target)


@helper
def step_back(
    youngest: Youngest, batch: Batch, step: int, last: int, beta: Any, joint: Any, moved: Any
) -> Any:
    """Turn the forward vector `joint` into the whole quartet's joint one, and return its mass."""
    _move(youngest.chain, _switches(youngest, batch, min(step + 1, last)), step, BACKWARD, beta, moved)
    mass = splat(0)
    for state in range(len(youngest.chain.rates)):
        both = _over_quartet(load(joint, state) * load(moved, state))
        store(joint, state, both)
        mass += both
    _emit(youngest, batch, step, moved, beta)
    return mass
