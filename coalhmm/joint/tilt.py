"""Turn clues into a new posterior.

A small fitted function of the clues gives four numbers at each window. The first is the power to which
the pair's likelihood is raised. The others multiply the posterior by the exponential of its standardised
log time, of that score's square, and of its standardised place in the prior.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from coalhmm import simd
from coalhmm.data.arrays import Array, Floats
from coalhmm.jit import bare_kernel, helper
from coalhmm.joint.tracks import row
from coalhmm.simd import LANES, clip, load, log, splat, store

LOG_MEAN, SKEW, LOG_SPREAD, LOG_PLACE, PLACE_SPREAD = range(5)
CLUES, TERMS = 5, 4
CODE_OF_THE_MEAN = 110  # a time's code is this times its fourth root, in the prior's means, as one byte
IMPOSSIBLE = 1e-24
POWERS, MOST_SCORE = (0.1, 1.5), 4.0
_LEAST_VARIANCE, _LEAST_PLACE_VARIANCE = 0.05, 1e-4


class Grid(NamedTuple):
    """Each interval's mean time over the prior's, its logarithm, its place in the prior and its log mass."""

    times: Array
    logs: Array
    places: Array
    log_masses: Array

    @classmethod
    def of(cls, means: Floats, masses: Floats) -> Self:
        times, places = means / (means @ masses), np.cumsum(masses) - masses / 2
        each = times, np.log(times), places, np.log(np.maximum(masses, IMPOSSIBLE))
        return cls(*np.array(each, np.float32))


class Network(NamedTuple):
    """Two float32 layers with a rectifier between them. The last column of each holds its constants."""

    hidden: Array
    terms: Array


@bare_kernel
def describe(posterior: Array, grid: Grid, own: Array) -> None:
    """Fill the first `CLUES` rows of `own`. The posterior is (intervals, windows)."""
    mode = simd.flush_to_zero()
    for tile in range(own.shape[1] // LANES):
        mean = first = second = place = squared = splat(1e-20)
        for state in range(len(posterior)):
            mass = load(row(posterior, state), tile)
            mean += mass * grid.times[state]
            first += mass * grid.logs[state]
            second += mass * grid.logs[state] ** 2
            place += mass * grid.places[state]
            squared += mass * grid.places[state] ** 2
        log_mean, log_place = log(mean), log(place)
        store(row(own, LOG_MEAN), tile, log_mean)
        store(row(own, SKEW), tile, log_mean - first)
        store(row(own, LOG_SPREAD), tile, log(second - first * first + _LEAST_VARIANCE) * 0.5)
        store(row(own, LOG_PLACE), tile, log_place)
        spread = log(squared - place * place + _LEAST_PLACE_VARIANCE) * 0.5
        store(row(own, PLACE_SPREAD), tile, spread)
    simd.restore(mode)


@bare_kernel
def encode(own: Array, codes: Array, spare: Array) -> None:
    for tile in range(len(codes) // LANES):
        code = simd.exp(load(row(own, LOG_MEAN), tile) * 0.25) * CODE_OF_THE_MEAN
        store(spare, 0, clip(code + 0.5, 1, 255))
        for lane in range(LANES):
            codes[tile * LANES + lane] = np.uint8(spare[lane])


@helper
def _terms(network: Network, clues: Array, tile: int) -> tuple[Any, Any, Any, Any]:
    hidden, terms = network
    power, linear = splat(terms[0, -1]), splat(terms[1, -1])
    square, rank = splat(terms[2, -1]), splat(terms[3, -1])
    for unit in range(len(hidden)):
        value = splat(hidden[unit, -1])
        for clue in range(len(clues)):
            value += load(row(clues, clue), tile) * hidden[unit, clue]
        value = simd.maximum(value, 0)
        power += value * terms[0, unit]
        linear += value * terms[1, unit]
        square += value * terms[2, unit]
        rank += value * terms[3, unit]
    return clip(power, POWERS[0], POWERS[1]), linear, square, rank


@bare_kernel
def tilt(posterior: Array, grid: Grid, network: Network, clues: Array) -> None:
    """The first rows of `clues` are those that `describe` gives."""
    mode = simd.flush_to_zero()
    for tile in range(clues.shape[1] // LANES):
        power, linear, square, rank = _terms(network, clues, tile)
        centre = load(row(clues, LOG_MEAN), tile) - load(row(clues, SKEW), tile)
        place, total = simd.exp(load(row(clues, LOG_PLACE), tile)), splat(1e-36)
        scale = simd.exp(0 - load(row(clues, LOG_SPREAD), tile))
        place_scale = simd.exp(0 - load(row(clues, PLACE_SPREAD), tile))
        for state in range(len(posterior)):
            mass, prior = load(row(posterior, state), tile), grid.log_masses[state]
            score = clip((grid.logs[state] - centre) * scale, -MOST_SCORE, MOST_SCORE)
            total_log = prior + power * (log(simd.maximum(mass, IMPOSSIBLE)) - prior)
            total_log += score * (linear + square * score)
            total_log += rank * clip((grid.places[state] - place) * place_scale, -MOST_SCORE, MOST_SCORE)
            mass = simd.if_less(IMPOSSIBLE, mass, simd.exp(clip(total_log, -60, 60)), 0)
            store(row(posterior, state), tile, mass)
            total += mass
        total = 1 / total
        for state in range(len(posterior)):
            store(row(posterior, state), tile, load(row(posterior, state), tile) * total)
    simd.restore(mode)
