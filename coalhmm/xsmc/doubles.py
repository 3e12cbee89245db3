"""The float64 counterpart of `coalhmm.simd`: weights of distant times differ by more than float32 spans.

The number of lanes is the same on every processor, so that sums and random draws are too.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import overload

from coalhmm import simd
from coalhmm.data.arrays import Floats
from coalhmm.jit import helper, intrinsic

LANES = 16
LOG_FLOOR = -230.0  # no factor falls below 1e-100, so no observation is impossible

_DOUBLES, _LONGS = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.IntType(64), LANES)
doubles = simd._Vector("Doubles", _DOUBLES)


def aligned(size: int) -> Floats:
    """Zeros that start on a cache line. Called from Python."""
    raw = np.zeros(size + 8)
    start = -raw.ctypes.data % 64 // 8
    return raw[start : start + size]


def _vector(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == doubles:
        return value
    scalar = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(ir.Constant(_DOUBLES, None), scalar, ir.IntType(32)(0))
    return simd._pick(builder, first, first, [0] * LANES)


@intrinsic
def load(_: Any, memory: Any, offset: Any) -> Any:
    """`LANES` values, from element `offset` past a pointer."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return simd._read(builder, builder.gep(args[0], [args[1]]), LANES)

    return doubles(types.CPointer(types.float64), types.intp), emit


@intrinsic
def store(_: Any, memory: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.bitcast(builder.gep(args[0], [args[1]]), _DOUBLES.as_pointer())
        builder.store(args[2], address, align=8)

    return types.none(types.CPointer(types.float64), types.intp, doubles), emit


@intrinsic
def zeros(_: Any) -> Any:
    return doubles(), lambda *_: ir.Constant(_DOUBLES, None)


@intrinsic
def lane_sum(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(simd._fold(builder, args[0], builder.fadd), ir.IntType(32)(0))

    return types.float64(doubles), emit


@intrinsic
def lanes_below(_: Any, vector: Any, limit: Any) -> Any:
    """A word with bit `i` set if lane `i` is under the limit."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        below = builder.fcmp_ordered("<", args[0], _vector(context, builder, limit, args[1]))
        return builder.zext(builder.bitcast(below, ir.IntType(LANES)), ir.IntType(64))

    return types.uint64(doubles, limit), emit


def _lanewise(build: Callable[..., Any]) -> Any:
    @intrinsic
    def apply(_: Any, x: Any, y: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return build(
                builder, *(_vector(context, builder, *pair) for pair in zip((x, y), args, strict=True))
            )

        return doubles(x, y), emit

    return apply


def _define(instruction: str, python_operator: Any) -> None:
    apply = _lanewise(lambda builder, x, y: getattr(builder, instruction)(x, y, flags=("contract",)))
    overload(python_operator)(lambda x, y: (lambda x, y: apply(x, y)) if doubles in (x, y) else None)


_define("fadd", operator.add)
_define("fsub", operator.sub)
_define("fmul", operator.mul)
_define("fdiv", operator.truediv)
_maximum = _lanewise(simd._larger)

_ROUNDER = 1.5 * 2**52 + 1023  # adding it leaves an integer, with the exponent's bias, in the lowest bits


@intrinsic
def _as_exponent(_: Any, rounded: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        shifted = builder.shl(builder.bitcast(args[0], _LONGS), ir.Constant(_LONGS, [52] * LANES))
        return builder.bitcast(shifted, _DOUBLES)

    return doubles(doubles), emit


@helper
def exp_and_rest(x: Any) -> tuple[Any, Any]:
    """`exp(x)` and `1 - exp(x)`, each to a relative 1e-12, for x < 700. Below `LOG_FLOOR`, x is raised."""
    x = _maximum(x, LOG_FLOOR)
    rounded = x * (1 / math.log(2)) + _ROUNDER
    r = x - (rounded - _ROUNDER) * math.log(2)
    series = (((r * (1 / 3628800) + 1 / 362880) * r + 1 / 40320) * r + 1 / 5040) * r + 1 / 720
    series = (((((series * r + 1 / 120) * r + 1 / 24) * r + 1 / 6) * r + 0.5) * r + 1.0) * r
    scale = _as_exponent(rounded)
    return series * scale + scale, (1.0 - scale) - series * scale
