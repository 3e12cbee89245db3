"""What third haplotypes, the *witnesses*, say of a pair's time.

All pairs at a position share one tree. So a witness that meets one of the pair before they meet each
other must meet the second at the pair's own time, which is a further estimate of it. The share of such
witnesses is the size of the pair's clade, and a large clade is old.
"""

import numpy as np

from coalhmm import simd
from coalhmm.data.arrays import Array
from coalhmm.jit import bare_kernel
from coalhmm.joint.tilt import CODE_OF_THE_MEAN, LOG_MEAN
from coalhmm.joint.tracks import MIDDLE, NARROW, WIDE, blur, row
from coalhmm.simd import LANES, clip, load, log, splat, store

MOST_WITNESSES = 64
(
    CLADE,
    POOLED,
    YOUNGER,
    WIDER_CLADE,
    DISAGREEING,
    THEIR_TIME,
    DISTANCE,
    IMBALANCE,
    OWN_NEARBY,
    OWN_FURTHER,
    POOLED_NEARBY,
    CLADE_NEARBY,
) = range(12)
CLUES = 12
_SHARPNESS = 7.0  # a witness is in or out of the clade beyond a ratio of times of about 1.3


@bare_kernel
def hear_witnesses(
    one: Array, other: Array, own_rows: tuple[int, int], own: Array, taps: Array, space: Array, clues: Array
) -> None:
    """`one` and `other` hold each haplotype's coded times to the witnesses.

    `own_rows` are those of the pair itself, or -1. It always counts as two members of its clade.
    """
    width, count = own.shape[1], len(one) + (own_rows[0] < 0) + (own_rows[1] < 0)
    for tile in range(width // LANES):
        time = simd.exp(load(row(own, LOG_MEAN), tile) * 0.25) * CODE_OF_THE_MEAN
        scale, two = 1 / time, splat(2)
        inside, older, younger, wider, apart, their = two, two, splat(0), two, two, two
        squares, imbalance = splat(0.1), splat(0)
        for witness in range(len(one)):
            if witness == own_rows[0] or witness == own_rows[1]:
                continue
            place = witness * width + tile * LANES
            first = simd.to_floats(simd.load_indices(one, place)) * scale
            second = simd.to_floats(simd.load_indices(other, place)) * scale
            low, high = simd.minimum(first, second), simd.maximum(first, second)
            margin = (0.5 + _SHARPNESS) - _SHARPNESS * low
            weight, differs = clip(margin, 0, 1), simd.minimum((high - low) * (_SHARPNESS / 2), 1)
            inside += weight
            older += weight * high
            younger += weight * low
            imbalance += weight * (first - second)
            wider += clip(margin + 1.3, 0, 1)
            apart += differs
            their += differs * high
            squares += (high - low) * (high - low)
        share = np.float32(1 / count)
        store(row(clues, CLADE), tile, log(inside * share))
        store(row(clues, POOLED), tile, 4 * log(older / inside))
        store(row(clues, YOUNGER), tile, younger / inside)
        store(row(clues, WIDER_CLADE), tile, log(wider / inside))
        store(row(clues, DISAGREEING), tile, log(apart / inside))
        store(row(clues, THEIR_TIME), tile, 4 * log(their / apart))
        store(row(clues, DISTANCE), tile, log(squares / inside))
        store(row(clues, IMBALANCE), tile, simd.minimum(simd.maximum(imbalance, 0 - imbalance) / inside, 2))
    for source, filters, target in (
        (-1, NARROW, OWN_NEARBY),
        (-1, WIDE, OWN_FURTHER),
        (POOLED, MIDDLE, POOLED_NEARBY),
        (CLADE, MIDDLE, CLADE_NEARBY),
    ):
        track = row(own, LOG_MEAN) if source < 0 else row(clues, source)
        for tile in range(width // LANES):
            store(row(space, 1), tile, load(track, tile))
        blur(space, taps, filters)
        for tile in range(width // LANES):
            store(row(clues, target), tile, load(row(space, 1 + filters), tile) - load(track, tile))
