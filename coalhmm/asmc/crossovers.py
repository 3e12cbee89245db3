"""What pairs say of each step's genetic distance: the derivative of their log likelihood by its log.

The derivative has two parts. A longer step makes a change of time likelier, which counts the changes that
were *seen*; and it makes staying less likely, which counts those that were *expected* of pairs so old.
A pair that coalesced recently expects few, which is how a sweep differs from a cold region.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from coalhmm import simd
from coalhmm.asmc.chain import SHORTEST_DISTANCE
from coalhmm.asmc.observe import Observer
from coalhmm.asmc.posterior import Scratch, make_scratch, start_evenly, stretch_of
from coalhmm.asmc.sweep import BACKWARD, FORWARD, Batch, Chain, advance, copy_scaled
from coalhmm.asmc.transitions import transitions
from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.data.history import SizeHistory
from coalhmm.jit import bare_kernel, helper
from coalhmm.simd import LANES, load, pointer, splat

_FEWEST, _MOST = 1e-5, 1e2  # recombinations in a step, of a pair of mean age
_RATIO = 1.04  # between the distances that have tables
_YOUNG = 0.03  # of the mean time; changes from younger times weigh little more


@helper
def _changes(move: Any, slope: Any, states: int, before: Any, after: Any) -> tuple[Any, Any]:
    """Each lane's seen and expected changes between a forward vector and the next backward one."""
    total, seen, expected = splat(0), splat(0), splat(0)
    below_before, below_after = splat(0), splat(0)
    slope_before, slope_after = splat(0), splat(0)
    for state in range(states):
        a, b, row = load(before, state), load(after, state), 3 * state
        total += b * (below_before + a * move[row + 1]) + a * below_after
        seen += b * slope_before + a * slope_after
        expected -= (a * slope[row + 1]) * b
        below_before += a * move[row]
        below_after += b * move[row + 2]
        slope_before += a * slope[row]
        slope_after += b * slope[row + 2]
    scale = 1 / total
    return seen * scale, expected * scale


@bare_kernel
def add_changes(
    chain: Chain, slopes: Array, batch: Batch, in_use: Array, scratch: Scratch, out: Array
) -> None:
    """Add to `out[:, s]` the changes seen and expected on the way into step `s`, over the lanes `in_use`."""
    mode = simd.flush_to_zero()
    steps, states, stretch = len(chain.exposures), len(chain.rates), scratch.stretch
    size, one, used = states * LANES, splat(1), load(in_use, 0)
    totals, beta_totals = pointer(scratch.forward_totals, 0), pointer(scratch.backward_totals, 0)
    beta = pointer(scratch.backward, 0)
    start_evenly(scratch.checkpoints, states)
    start_evenly(beta, states)
    copy_scaled(chain, beta, beta, one, beta_totals)
    stretches = -(-steps // stretch)
    for visit in range(2 * stretches - 1):
        returning = visit >= stretches - 1
        part, first, stop = stretch_of(visit, steps, stretch)
        source = pointer(scratch.vectors, 0)
        copy_scaled(chain, pointer(scratch.checkpoints, part * size), source, one, totals)
        for step in range(first, stop):
            target = pointer(source, size) if returning else source
            advance(chain, batch, step, FORWARD, source, target, target, totals)
            source = target
        if not returning:
            copy_scaled(chain, source, pointer(scratch.checkpoints, (part + 1) * size), one, totals)
            continue
        for step in range(stop - 1, first - 1, -1):
            advance(chain, batch, step, BACKWARD, beta, beta, source, beta_totals)
            source, row = pointer(source, -size), chain.steps[step, 0] * 3 * states
            seen, expected = _changes(pointer(chain.moves, row), pointer(slopes, row), states, source, beta)
            out[0, step] += simd.lane_sum(seen * used)
            out[1, step] += simd.lane_sum(expected * used)
    simd.restore(mode)


def _weighted(slopes: Floats, weights: Floats, prior: Floats) -> Floats:
    """Each change weighted by its younger time, with the chance of staying to match, so no bias comes in."""
    leave, enter = slopes[..., 0] * weights, slopes[..., 2] * weights
    stay = -(leave * (1 - np.cumsum(prior)) + np.cumsum(enter * prior, axis=1) - enter * prior) / prior
    usual = slopes[2, :, 1] @ prior**2 / (stay[2] @ prior**2)
    return usual * np.stack([leave, stay, enter], axis=-1)


@dataclass(frozen=True)
class ChangeCounter:
    """Transitions and their derivatives, for a ladder of distances from `shortest` up.

    Changes at young times weigh more. Few pairs share each of them, and a hotspot does not saturate them.
    """

    shortest: float
    moves: Array
    slopes: Array

    @classmethod
    def of(cls, history: SizeHistory, starts: Floats, model: str) -> Self:
        shortest = _FEWEST / (2 * history.mean_time)
        ladder = shortest * _RATIO ** np.arange(-1, np.log(_MOST / _FEWEST) / np.log(_RATIO))
        own = transitions(history, starts, np.append([np.inf, SHORTEST_DISTANCE], ladder), model)
        table = np.stack([own.leave, own.stay, own.enter], axis=-1)
        slopes = np.concatenate([0 * table[:2], (table[4:] - table[2:-2]) / (2 * np.log(_RATIO))])
        weights = 1 / (history.interval_means(starts) / history.mean_time + _YOUNG)
        tables = (
            np.delete(table, [2, -1], axis=0),
            _weighted(slopes, weights, history.interval_masses(starts)),
        )
        return cls(shortest, *(np.ascontiguousarray(own, np.float32) for own in tables))

    def count(self, chain: Chain, observer: Observer, morgans: Floats, first: Ints, second: Ints) -> Floats:
        """(2, steps - 1): the changes seen and expected across each of `morgans`, summed over the pairs."""
        rung = np.rint(np.log(np.maximum(morgans / self.shortest, 1)) / np.log(_RATIO))
        steps = chain.steps.copy()
        steps[1:-1, 0] = np.where(np.isinf(morgans), 0, np.minimum(rung + 2, len(self.moves) - 1))
        chain, out = chain._replace(moves=self.moves, steps=steps), np.zeros((2, len(morgans) + 1))
        scratch = make_scratch(len(morgans) + 1, len(chain.rates), 0, LANES)
        for start in range(0, len(first), LANES):
            pairs = first[start : start + LANES], second[start : start + LANES]
            in_use = (np.arange(LANES) < len(pairs[0])).astype(np.float32)
            add_changes(chain, self.slopes, observer.batch(*pairs), in_use, scratch, out)
        return out[:, 1:]
