"""The forward-backward algorithm.

The forward pass keeps only checkpoints. The backward pass works out the forward vectors again, one
stretch between checkpoints at a time, so they never leave the cache.
"""

import math
from typing import NamedTuple

import numpy as np

from coalhmm import simd
from coalhmm.asmc.readout import Outputs, Readout, report, report_lone, unstage
from coalhmm.asmc.sweep import BACKWARD, FORWARD, Batch, Chain, add_log_scales, advance, copy_scaled
from coalhmm.data.arrays import Array
from coalhmm.jit import bare_kernel, helper
from coalhmm.simd import LANES, pointer, splat, store

_CACHE_BYTES = 500_000  # a stretch's forward vectors fit a core's second-level cache
_HUGE_PAGE = 2 << 20
_CHECKPOINT_BYTES_PER_PAIR = 500_000


class Scratch(NamedTuple):
    """One thread's working memory, in rows of `LANES` floats."""

    stretch: int  # steps between checkpoints
    rescaled: Array  # bool, for each step of a stretch
    checkpoints: Array
    vectors: Array
    backward: Array
    forward_totals: Array
    backward_totals: Array


def make_scratch(steps: int, states: int, linear_outputs: int, pairs: int) -> Scratch:
    vector_bytes = 4 * LANES * states
    within_budget = -(-steps * vector_bytes // (_CHECKPOINT_BYTES_PER_PAIR * pairs))
    stretch = max(8, _CACHE_BYTES // vector_bytes, min(within_budget, math.isqrt(steps)))
    sizes = [(stretch + 1) * states + linear_outputs, states, states, states, -(-steps // stretch) * states]
    # On one huge page, the vectors cannot collide with each other in the cache.
    *busy, checkpoints = np.split(simd.aligned(sum(sizes), _HUGE_PAGE), np.cumsum(sizes)[:-1])
    return Scratch(stretch, np.zeros(stretch, np.bool_), checkpoints, *busy)


@helper
def start_evenly(vector: Array, states: int) -> None:
    """Any vector that sums to 1 will do, since the first move forgets it."""
    for state in range(states):
        store(vector, state, splat(1 / states))


@helper
def stretch_of(visit: int, steps: int, stretch: int) -> tuple[int, int, int]:
    """Visits go out to the last stretch and back. Returns a visit's stretch, first step and end."""
    last = (steps - 1) // stretch
    part = last - abs(last - visit)
    return part, part * stretch, min(steps, (part + 1) * stretch)


@helper
def _add_logs(loglik: Array, vector: Array, spare: Array) -> None:
    store(spare, 0, vector)
    for lane in range(len(loglik)):
        loglik[lane] += math.log(spare[lane])


@bare_kernel
def forward_backward(
    chain: Chain, batch: Batch, readout: Readout, outputs: Outputs, scratch: Scratch
) -> None:
    mode = simd.flush_to_zero()
    steps, states, stretch = len(chain.exposures), len(chain.rates), scratch.stretch
    size, one = states * LANES, splat(1)
    totals, beta, beta_totals = (
        pointer(scratch.forward_totals, 0),
        pointer(scratch.backward, 0),
        pointer(scratch.backward_totals, 0),
    )
    start_evenly(scratch.checkpoints, states)
    stretches = -(-steps // stretch)
    for visit in range(2 * stretches - 1):
        returning = visit >= stretches - 1
        part, first, stop = stretch_of(visit, steps, stretch)
        source = pointer(scratch.vectors, 0)
        copy_scaled(chain, pointer(scratch.checkpoints, part * size), source, one, totals)
        for step in range(first, stop):
            target = pointer(source, size) if returning else source
            _, peak, total, rescaled = advance(chain, batch, step, FORWARD, source, target, target, totals)
            source, scratch.rescaled[step - first] = target, rescaled
            if len(outputs.loglik) and visit < stretches:
                add_log_scales(chain, batch, step, peak, beta, outputs.loglik)
                if rescaled or step == steps - 1:
                    _add_logs(outputs.loglik, total, beta)
        if not returning:
            copy_scaled(chain, source, pointer(scratch.checkpoints, (part + 1) * size), one, totals)
            continue
        if stop == steps:
            start_evenly(beta, states)
            copy_scaled(chain, beta, beta, one, beta_totals)
        # The joint vector's mass is the likelihood, the same at each step until a vector is rescaled.
        scale, scale_holds = one, False
        for step in range(stop - 1, first - 1, -1):
            if scale_holds:
                weights = pointer(readout.weights, 0)
                value, _, _, rescaled = advance(
                    chain, batch, step, BACKWARD, beta, beta, source, beta_totals, weights
                )
                report_lone(outputs, step, value * scale)
            else:
                mass, _, _, rescaled = advance(chain, batch, step, BACKWARD, beta, beta, source, beta_totals)
                scale = 1 / mass
                if readout.first_position[step + 1] > readout.first_position[step]:
                    report(readout, outputs, step, source, mass)
            scale_holds = readout.lone_linear and not (rescaled or scratch.rescaled[step - first])
            unstage(readout, outputs, step, batch.symbols.shape[1])
            source = pointer(source, -size)
    simd.restore(mode)
