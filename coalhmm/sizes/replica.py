"""The data beside a replica of them, made by running the fitted chain along the same windows.

Both are cut into stretches of 1, 2, 4, ... windows, which are classed by their number of differences:
0, 1, 2 to 3, 4 to 7, and so on. Stretches that span two contigs do not count, since those may or may not
be neighbours.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from coalhmm.data.arrays import Array, Floats
from coalhmm.jit import helper, kernel
from coalhmm.simd import LANES
from coalhmm.sizes.chain import chain, middles
from coalhmm.sizes.chunks import MOST_HITS, Batch
from coalhmm.sizes.kernel import FULL, NEW_CONTIG
from coalhmm.sizes.likelihood import Likelihood

WIDTHS, CLASSES = 11, 15
_REGION = 1 << (WIDTHS - 1)  # windows
_CLASS = np.ceil(np.log2(1 + np.arange(_REGION * MOST_HITS + 1))).astype(np.int64)
_REPLICA_WINDOWS, _MOST_REPLICAS = 2e6, 8
_MOST_STEPS = 16


class Walk(NamedTuple):
    """The chain, for drawing. `starting` and `landing` are cumulative chances.

    Attributes:
        rate: The differences that each state expects for a unit of exposure.
        steps: Across a window.
        bins: In a unit of exposure, if each shows one difference at most; otherwise 0.
    """

    starting: Floats
    leaving: Floats
    landing: Floats
    rate: Floats
    steps: int
    bins: float


class Tallies(NamedTuple):
    """The first axis is the data, then the replica. Regions sum over pairs, which are not independent.

    Attributes:
        exposure: (2, regions, WIDTHS, CLASSES), in the stretches of each kind.
        differences: The same for their differences, with 1 for a stretch that has none.
        neighbours: (2, regions, WIDTHS): the pairs of differences that share a stretch.
        replicas: How many were averaged.
    """

    exposure: Floats
    differences: Floats
    neighbours: Floats
    replicas: int


@helper
def _pick(cumulative: Floats, rng: np.random.Generator) -> int:
    return int(np.searchsorted(cumulative, rng.random()))


@kernel
def draw_hits(walk: Walk, codes: Array, false_rate: float, rng: np.random.Generator) -> Array:
    """Differences for one lane's (windows, 3) `codes`."""
    hits, state, wait, luck = np.zeros(len(codes), np.uint8), 0, 1.0, 0.0
    for w in range(len(codes)):
        exposure, distance, rate = codes[w, 1], codes[w, 2] / FULL, false_rate
        if codes[w, 2] == NEW_CONTIG:
            state, wait, distance = _pick(walk.starting, rng), 1.0, 0.0
            luck = rng.random()
        for _ in range(walk.steps):
            wait *= 1 - walk.leaving[state] * distance  # the chance of having stayed so long
            if wait < luck:
                state, wait, luck = _pick(walk.landing[state], rng), 1.0, rng.random()
            rate += walk.rate[state] / walk.steps
        if walk.bins:
            count = rng.binomial(int(exposure * walk.bins + rng.random()), -np.expm1(-rate / walk.bins))
        else:
            count = rng.poisson(rate * exposure)
        hits[w] = min(count, MOST_HITS)
    return hits


@kernel
def tally(hits: Array, codes: Array, weight: float, out: Floats) -> None:
    """Add one lane to `out`: (regions, WIDTHS, the fields of `Tallies` side by side)."""
    counts, seen = np.zeros(_REGION, np.int64), np.zeros(_REGION, np.int64)
    is_whole = np.ones(_REGION, np.bool_)
    for region in range(len(out)):
        counts[:], seen[:], is_whole[:] = 0, 0, True
        for w in range(region * _REGION, min(len(hits), (region + 1) * _REGION)):
            counts[w % _REGION], seen[w % _REGION] = hits[w], codes[w, 1]
        for width in range(WIDTHS):
            for at in range(_REGION >> width):
                if width:
                    counts[at], seen[at] = (
                        counts[2 * at] + counts[2 * at + 1],
                        seen[2 * at] + seen[2 * at + 1],
                    )
                    middle = region * _REGION + ((2 * at + 1) << (width - 1))
                    is_cut = middle < len(codes) and codes[middle, 2] == NEW_CONTIG
                    is_whole[at] = is_whole[2 * at] and is_whole[2 * at + 1] and not is_cut
                if seen[at] and is_whole[at]:
                    count = counts[at]
                    out[region, width, _CLASS[count]] += weight * seen[at]
                    out[region, width, CLASSES + _CLASS[count]] += weight * max(count, 1)
                    out[region, width, -1] += weight * (count * (count - 1) // 2)


def walk_of(likelihood: Likelihood, point: Floats) -> Walk:
    chunks, steps = likelihood.chunks, min(likelihood.steps, _MOST_STEPS)
    step = chain(likelihood.starts, point[:-1], chunks.morgans * np.exp(point[-1]) / steps)
    starting, landing = step.mass.cumsum(), step.matrix.cumsum(axis=1)
    rate = likelihood.emission(middles(likelihood.starts)).miss
    bins = chunks.exposure / FULL / chunks.bin_exposure if chunks.bin_exposure else 0.0
    return Walk(starting / starting[-1], step.leaving, landing / landing[:, -1:], rate, steps, bins)


def _batch_tallies(walk: Walk, unit: float, replicas: int, numbered: tuple[int, Batch]) -> Floats:
    number, batch = numbered
    out = np.zeros((LANES, 2, -(-len(batch.codes) // _REGION), WIDTHS, 2 * CLASSES + 1))
    rng = np.random.default_rng(number)
    for codes, false_time, own in zip(
        batch.codes.transpose(2, 0, 1).copy(), batch.false_time, out, strict=True
    ):
        tally(codes[:, 0].copy(), codes, 1.0, own[0])
        for _ in range(replicas if codes[:, 1].any() else 0):
            tally(draw_hits(walk, codes, 2 * unit * false_time, rng), codes, 1 / replicas, own[1])
    return out


def compare(likelihood: Likelihood, point: Floats) -> Tallies:
    chunks, unit, number = likelihood.chunks, likelihood.chunks.exposure / FULL, 0
    replicas = int(np.clip(_REPLICA_WINDOWS / chunks.windows, 1, _MOST_REPLICAS))
    count = partial(_batch_tallies, walk_of(likelihood, point), unit, replicas)
    sums = np.zeros((chunks.pieces, 2, -(-chunks.length // _REGION), WIDTHS, 2 * CLASSES + 1))
    for group in chunks.groups():
        for batch, own in zip(group, likelihood.helpers.map(count, enumerate(group, number)), strict=True):
            np.add.at(sums, batch.piece, own)
        number += len(group)
    both = sums.swapaxes(0, 1).reshape(2, -1, WIDTHS, 2 * CLASSES + 1)
    return Tallies(unit * both[..., :CLASSES], both[..., CLASSES:-1], both[..., -1], replicas)
