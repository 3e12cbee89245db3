"""Exact draws of a segment's time, from the density `prior(x) x**A exp(-B x) (1 - exp(-rho x))`.

Time is cut into narrow strips, and each is given the height of the density's peak in it, for rejection
sampling. Rounding B down keeps that an upper bound, so that like segments share one cached envelope.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from coalhmm.data.arrays import Array, Floats
from coalhmm.jit import bare_kernel, helper
from coalhmm.xsmc.prior import Density

_STRIP_RATIO = 1.06
_SLOT_BITS = 11
_GUIDES = 64
_PATIENCE = 16  # rejections before a segment gets an envelope of its own
LOW, HIGH, LOG_LOW, LOG_HIGH, LOG_SCALE, POWER, RATE = range(7)


class Envelopes(NamedTuple):
    """Strips, and a cache of envelopes over them. `guide[slot, g]` is the strip at probability g / _GUIDES."""

    strips: Floats
    prior_rate: float
    keys: Floats
    cumulative: Floats
    guide: Array


@lru_cache(maxsize=64)
def _strips(density: Density, youngest: float) -> Floats:
    count = math.ceil(math.log(density.oldest / youngest) / math.log(_STRIP_RATIO))
    grid = np.append(np.geomspace(youngest, density.oldest, count + 1), density.knots)
    rows = []
    for low, high, *shape in zip(*density.pieces, strict=True):
        edges = np.unique(grid[(grid >= low) & (grid <= high)])
        logs = np.log(np.maximum(edges, 1e-300))
        rows.append(np.column_stack(np.broadcast_arrays(edges[:-1], edges[1:], logs[:-1], logs[1:], *shape)))
    return np.concatenate(rows)


def new_envelopes(density: Density, youngest: float) -> Envelopes:
    strips, slots = _strips(density, youngest / 32), 1 << _SLOT_BITS
    keys, cumulative = np.full((slots, 2), -1.0), np.empty((slots, len(strips) + 1))
    return Envelopes(strips, 1 / density.mean, keys, cumulative, np.empty((slots, _GUIDES), np.int32))


@helper
def _peak(strips: Floats, strip: int, power: float, rate: float) -> float:
    if power <= rate * strips[strip, LOW]:
        return strips[strip, LOW]
    return strips[strip, HIGH] if power >= rate * strips[strip, HIGH] else power / rate


@bare_kernel
def _build(envelopes: Envelopes, slot: int, power: float, rate: float) -> None:
    strips, cumulative = envelopes.strips, envelopes.cumulative[slot]
    highest = -np.inf
    for strip in range(len(strips)):
        a, b = power + strips[strip, POWER], rate + strips[strip, RATE]
        x = _peak(strips, strip, a, b)
        log_x = strips[strip, LOG_HIGH if x == strips[strip, HIGH] else LOG_LOW]
        if strips[strip, LOW] < x < strips[strip, HIGH]:
            log_x = math.log(x)
        cumulative[strip + 1] = strips[strip, LOG_SCALE] + a * log_x - b * x
        highest = max(highest, cumulative[strip + 1])
    cumulative[0] = 0.0
    for strip in range(len(strips)):
        drop = cumulative[strip + 1] - highest
        area = math.exp(drop) * (strips[strip, HIGH] - strips[strip, LOW]) if drop > -50 else 0.0
        cumulative[strip + 1] = cumulative[strip] + area
    strip = 0
    for guide in range(_GUIDES):
        while cumulative[strip + 1] <= guide * (1 / _GUIDES) * cumulative[-1]:
            strip += 1
        envelopes.guide[slot, guide] = strip
    envelopes.keys[slot, 0], envelopes.keys[slot, 1] = power, rate


@helper
def _slot(envelopes: Envelopes, power: int, rate: float, exact: bool) -> int:
    """Of the envelope for this power, and for this rate or a slightly lower one."""
    key = np.float64(rate + envelopes.prior_rate).view(np.int64)
    if not exact:
        exponent = (np.float64(power + 1).view(np.int64) >> 52) - 1023
        key &= -1 << (49 - exponent)  # a relative error under 1 / (4 (power + 1))
        rate = np.int64(key).view(np.float64) - envelopes.prior_rate
    slot = ((key >> 32) * 0x9E3779B1 + power * 0x85EBCA6B) >> 20 & ((1 << _SLOT_BITS) - 1)
    if envelopes.keys[slot, 0] != power or envelopes.keys[slot, 1] != rate:
        _build(envelopes, slot, float(power), rate)
    return slot


@helper
def draw(envelopes: Envelopes, power: int, rate: float, rho: float, rng: np.random.Generator) -> float:
    """`rho` is infinite for the last segment, which has no end to account for."""
    strips, cumulative = envelopes.strips, envelopes.cumulative
    # 1 - exp(-rho x) lies under both rho x and 1; take the closer.
    linear = rho * (power + 1) < rate + envelopes.prior_rate
    power += linear
    slot, rejections = _slot(envelopes, power, rate, False), 0
    while True:
        uniform = rng.random()
        strip, target = envelopes.guide[slot, int(uniform * _GUIDES)], uniform * cumulative[slot, len(strips)]
        while cumulative[slot, strip + 1] < target:
            strip += 1
        share = (cumulative[slot, strip + 1] - target) / (
            cumulative[slot, strip + 1] - cumulative[slot, strip]
        )
        x = strips[strip, LOW] + share * (strips[strip, HIGH] - strips[strip, LOW])
        a, rounded = power + strips[strip, POWER], envelopes.keys[slot, 1] + strips[strip, RATE]
        peak = _peak(strips, strip, a, rounded)
        decay = rounded * peak - (rate + strips[strip, RATE]) * x
        uniform = rng.random()
        if (
            linear and uniform < 1 + a * (1 - peak / x) + decay - rho * x / 2
        ):  # a bound that needs no logarithm
            return x
        ending = -math.expm1(-rho * x) / (rho * x if linear else 1.0)
        if uniform < math.exp((a * math.log(x / peak) if a else 0.0) + decay) * ending:
            return x
        rejections += 1
        if rejections == _PATIENCE:
            slot = _slot(envelopes, power, rate, True)
