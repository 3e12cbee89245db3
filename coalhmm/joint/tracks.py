"""Blurring along the genome. A vector's lanes are consecutive windows here, not pairs."""

from typing import Any

import numpy as np

from coalhmm.data.arrays import Array
from coalhmm.jit import helper
from coalhmm.joint.layout import STRIDES
from coalhmm.simd import LANES, load, pointer, store

NARROW, MIDDLE, WIDE = 1, 3, 5  # filters applied; they reach about 1, 2 and 7 windows


def blank(rows: int, width: int) -> Array:
    return np.zeros((rows, width), np.float32)


def blurring_space(width: int) -> Array:
    """Row 1 takes the track, and row 1 + n gets it after n filters. The outer rows catch overruns."""
    return blank(len(STRIDES) + 3, width)


@helper
def blur(space: Any, taps: Any, filters: int) -> None:
    width = space.shape[1]
    for number in range(filters):
        source, stride = pointer(space, (1 + number) * width), STRIDES[number]
        before, after = pointer(taps, 2 * number * width), pointer(taps, (2 * number + 1) * width)
        for tile in range(width // LANES):
            own = load(source, tile)
            moved = load(before, tile) * (load(pointer(source, -stride), tile) - own)
            moved += load(after, tile) * (load(pointer(source, stride), tile) - own)
            store(pointer(source, width), tile, own + moved)


@helper
def row(tracks: Any, number: int) -> Any:
    return pointer(tracks, number * tracks.shape[1])
