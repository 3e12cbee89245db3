"""Vectors of `LANES` float64, for weights that float32 cannot span. Memory is counted in elements."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from coalhmm.jit import helper, intrinsic
from coalhmm.simd.vector import DOUBLES, lanes_less, lanewise, maximum, memory_access, on_boundary

LANES = DOUBLES.lanes
LOG_FLOOR = -230.0  # no factor falls below 1e-100, so no observation is impossible
_LONGS = ir.VectorType(ir.IntType(64), LANES)
_ROUNDER = 1.5 * 2**52 + 1023  # adding it leaves an integer, with the exponent's bias, in the lowest bits

load, store = memory_access(DOUBLES, 1)
# A word with bit `i` set if lane `i` is under the limit.
lanes_below = lanewise(
    lambda builder, x, y: builder.zext(lanes_less(builder, x, y), ir.IntType(64)), types.uint64
)


def aligned(size: int) -> np.ndarray:
    """Zeros that start on a cache line. Called from Python."""
    return on_boundary(size, np.float64, make=np.zeros)


@intrinsic
def zeros(_: Any) -> Any:
    return DOUBLES(), lambda *_: ir.Constant(DOUBLES.llvm, None)


@intrinsic
def _as_exponent(_: Any, rounded: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        shifted = builder.shl(builder.bitcast(args[0], _LONGS), ir.Constant(_LONGS, [52] * LANES))
        return builder.bitcast(shifted, DOUBLES.llvm)

    return DOUBLES(DOUBLES), emit


@helper
def exp_and_rest(x: Any) -> tuple[Any, Any]:
    """`exp(x)` and `1 - exp(x)`, each to a relative 1e-12, for x < 700. Below `LOG_FLOOR`, x is raised."""
    x = maximum(x, LOG_FLOOR)
    rounded = x * (1 / math.log(2)) + _ROUNDER
    r = x - (rounded - _ROUNDER) * math.log(2)
    series = (((r * (1 / 3628800) + 1 / 362880) * r + 1 / 40320) * r + 1 / 5040) * r + 1 / 720
    series = (((((series * r + 1 / 120) * r + 1 / 24) * r + 1 / 6) * r + 0.5) * r + 1.0) * r
    scale = _as_exponent(rounded)
    return series * scale + scale, (1.0 - scale) - series * scale
