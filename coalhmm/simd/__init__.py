"""Explicit vectors for numba kernels. The names here are for float32; `doubles` has those for float64.

Vectors support `+ - * /` with each other and with scalars. Memory is reached through contiguous arrays or
through `pointer`, which costs no reference counting; nothing checks bounds. Only kernels can call these.
"""

from coalhmm.jit import REGISTER
from coalhmm.simd.floats import (
    TABLE,
    WIDEST_TABLE,
    add_run,
    aligned,
    any_less,
    clip,
    exchange,
    exp,
    floats_at,
    if_less,
    load,
    load_indices,
    log,
    look_up,
    splat,
    store,
    to_floats,
    transpose_tile,
)
from coalhmm.simd.processor import flush_to_zero, prefetch, restore
from coalhmm.simd.vector import LANES, lane_max, lane_sum, maximum, minimum, pointer
