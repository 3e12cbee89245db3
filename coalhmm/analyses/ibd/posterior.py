"""ASMC's forward-backward algorithm, with rare phase switches.

Four neighbouring lanes hold the pairings of two individuals: (a, b), (a', b), (a, b') and (a', b'). A
switch in one individual swaps the lanes' coalescence times in twos. Each lane keeps a distribution of its
own, and takes a share of its neighbour's wherever the four emissions make a switch plausible
(assumed-density filtering). Frequent switches would spread one tract over several lanes: see `youngest`.
"""

from typing import Any, NamedTuple

from coalhmm import simd
from coalhmm.analyses.ibd.ages import SPACING
from coalhmm.analyses.ibd.youngest import Youngest, step_back, step_forward
from coalhmm.asmc.posterior import Scratch, stretch_of
from coalhmm.asmc.sweep import BACKWARD, FORWARD, NEUTRAL, Batch, Chain, advance, copy_scaled
from coalhmm.data.arrays import Array
from coalhmm.jit import bare_kernel, helper
from coalhmm.simd import LANES, exchange, load, pointer, splat, store

_LEAST_ODDS = 0.02  # of a switch; lower ones are taken as zero, which saves most of the work


class Weights(NamedTuple):
    """What is summed over the states, as float32."""

    young: int  # the number of states under the limit
    mismatch: Array  # each state's relative chance of a mismatch
    switch: float  # the chance of a switch at a heterozygous step; 0 if the lanes are unrelated


class Tracks(NamedTuple):
    """What decoding gives, from its first step on."""

    probability: Array  # (steps, lanes): P(T < limit)
    posteriors: Array  # (steps / SPACING, states, lanes)


def make_tracks(steps: int, states: int) -> Tracks:
    kept = -(-steps // SPACING)
    return Tracks(simd.aligned(steps), simd.aligned(kept * states).reshape(kept, states, LANES))


@helper
def _odds(prior: float, gain: Any, twin_gain: Any, others_gain: Any) -> Any:
    """Of a switch, given the other three lanes' emissions. A lane's own comes with its next step."""
    odds = prior * twin_gain * others_gain
    return simd.if_less(odds * gain, _LEAST_ODDS, 0.0, odds)


@helper
def _switch(
    chain: Chain, batch: Batch, weights: Weights, step: int, source: Any, target: Any, totals: Any
) -> bool:
    """Write `source` after the switches at `step` to `target`, and return true, if any is plausible."""
    states, shown = (
        len(chain.rates),
        simd.to_floats(simd.load_indices(batch.symbols, step * batch.symbols.shape[1])),
    )
    mismatches = shown if chain.counts else simd.if_less((shown - 1) * (shown - 1), 0.5, 1.0, 0.0)
    scale, expected = 1 / load(totals, 0), splat(0)
    for state in range(states):
        expected += load(source, state) * weights.mismatch[state]
    expected *= scale
    surprise = 1 / expected

    # A lane that has more mismatches than its twin would gain this much from the twin's distribution.
    gain_a = simd.if_less(exchange(mismatches, 1), mismatches, exchange(expected, 1) * surprise, 1.0)
    gain_b = simd.if_less(exchange(mismatches, 2), mismatches, exchange(expected, 2) * surprise, 1.0)
    odds_a = _odds(weights.switch, gain_a, exchange(gain_a, 1), exchange(gain_a, 2) * exchange(gain_a, 3))
    odds_b = _odds(weights.switch, gain_b, exchange(gain_b, 2), exchange(gain_b, 1) * exchange(gain_b, 3))
    if not simd.any_less(0.0, odds_a + odds_b):
        return False
    kept = 1 / (1 + odds_a + odds_b)
    odds_a, odds_b = odds_a * kept, odds_b * kept
    for state in range(states):
        own = load(source, state) * scale
        store(target, state, own * kept + exchange(own, 1) * odds_a + exchange(own, 2) * odds_b)
    copy_scaled(chain, target, target, splat(1), totals)
    return True


@helper
def _report(states: int, weights: Weights, step: int, joint: Any, mass: Any, tracks: Tracks) -> None:
    young, scale = splat(0), 1 / mass
    for state in range(weights.young):
        young += load(joint, state)
    store(tracks.probability, step, young * scale)
    if step % SPACING == 0:
        for state in range(states):
            store(tracks.posteriors, step // SPACING * states + state, load(joint, state) * scale)


@helper
def _start_from_prior(chain: Chain, vector: Any) -> None:
    for state in range(len(chain.rates)):
        store(vector, state, splat(chain.emissions[NEUTRAL, state, 0]))


@bare_kernel
def young_posterior(
    chain: Chain,
    youngest: Youngest | None,
    batch: Batch,
    weights: Weights,
    origin: int,
    end: int,
    scratch: Scratch,
    tracks: Tracks,
) -> None:
    """Decode the steps from `origin` up to `end`.

    With `youngest`, whose chain `chain` then is, every lane of a quartet gets the posterior of its youngest.
    """
    mode = simd.flush_to_zero()
    steps, states, stretch = end - origin, len(chain.rates), scratch.stretch
    size, one = states * LANES, splat(1)
    totals, beta_totals = pointer(scratch.forward_totals, 0), pointer(scratch.backward_totals, 0)
    beta, stretches = pointer(scratch.backward, 0), -(-steps // stretch)
    _start_from_prior(chain, scratch.checkpoints)
    for visit in range(2 * stretches - 1):
        returning = visit >= stretches - 1
        part, first, stop = stretch_of(visit, steps, stretch)
        source = pointer(scratch.vectors, 0)
        copy_scaled(chain, pointer(scratch.checkpoints, part * size), source, one, totals)
        for step in range(origin + first, origin + stop):
            target = pointer(source, size) if returning else source
            if youngest is None:
                if weights.switch and _switch(chain, batch, weights, step, source, target, totals):
                    source = target
                advance(chain, batch, step, FORWARD, source, target, target, totals)
            else:
                step_forward(youngest, batch, step, source, target, totals)
            source = target
        if not returning:
            copy_scaled(chain, source, pointer(scratch.checkpoints, (part + 1) * size), one, totals)
            continue
        if stop == steps:
            _start_from_prior(chain, beta)
            copy_scaled(chain, beta, beta, one, beta_totals)
        for step in range(origin + stop - 1, origin + first - 1, -1):
            if youngest is None:
                if weights.switch:
                    _switch(chain, batch, weights, step, beta, beta, beta_totals)
                mass = advance(chain, batch, step, BACKWARD, beta, beta, source, beta_totals)[0]
            else:
                mass = step_back(youngest, batch, step, end - 1, beta, source, totals)
            _report(states, weights, step - origin, source, mass, tracks)
            source = pointer(source, -size)
    simd.restore(mode)
