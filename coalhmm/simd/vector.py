"""Vector types, and the operations that are the same for float32 and float64."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from coalhmm.jit import REGISTER, intrinsic

LANES = 64 if REGISTER == 16 else 16  # enough registers to hide the latency of a running sum
DOUBLE_LANES = 16  # the same on every processor, so that sums and random draws are too
I32 = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, name: str, scalar: Any, element: Any, lanes: int) -> None:
        self.scalar, self.lanes, self.llvm = scalar, lanes, ir.VectorType(element, lanes)
        super().__init__(name)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, kind.llvm)


FLOATS = Vector("Floats", types.float32, ir.FloatType(), LANES)
DOUBLES = Vector("Doubles", types.float64, ir.DoubleType(), DOUBLE_LANES)
INDICES = Vector("Indices", types.int32, I32, LANES)


def on_boundary(size: int, dtype: Any, boundary: int = 64, make: Any = np.empty) -> np.ndarray:
    """An array whose address is a multiple of `boundary`. Called from Python."""
    width = np.dtype(dtype).itemsize
    raw = make(size + boundary // width, dtype)
    start = -raw.ctypes.data % boundary // width
    return raw[start : start + size]


def address(context: Any, builder: Any, kind: Any, memory: Any, offset: Any) -> Any:
    if isinstance(kind, types.Array):
        if kind.layout != "C":
            raise TypeError(f"vectors need a C-contiguous array, got {kind}")
        memory = context.make_array(kind)(context, builder, memory).data
    return builder.gep(memory, [offset])


def read(builder: Any, start: Any, count: int) -> Any:
    return builder.load(
        builder.bitcast(start, ir.VectorType(start.type.pointee, count).as_pointer()), align=1
    )


def pick(builder: Any, left: Any, right: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(I32, len(lanes)), list(lanes)))


def spread(context: Any, builder: Any, vector: Vector, kind: Any, value: Any) -> Any:
    """`value` as a `vector`: a scalar goes to every lane."""
    if kind == vector:
        return value
    scalar = context.cast(builder, value, kind, vector.scalar)
    first = builder.insert_element(ir.Constant(vector.llvm, None), scalar, I32(0))
    return pick(builder, first, first, [0] * vector.lanes)


def call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


@intrinsic
def pointer(_: Any, memory: Any, offset: Any) -> Any:
    """The address of element `offset` of a contiguous array, or `offset` elements past a pointer."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return address(context, builder, memory, *args)

    return types.CPointer(memory.dtype)(memory, types.intp), emit


def memory_access(vector: Vector, stride: int) -> tuple[Any, Any]:
    """`load(memory, index)` and `store(memory, index, value)`, at element `index * stride`."""

    def place(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = address(
            context, builder, signature.args[0], args[0], builder.mul(args[1], args[1].type(stride))
        )
        return builder.bitcast(start, vector.llvm.as_pointer())

    @intrinsic
    def load(_: Any, memory: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(place(context, builder, signature, args), align=4)

        return (vector(memory, types.intp), emit) if memory.dtype == vector.scalar else None

    @intrinsic
    def store(_: Any, memory: Any, index: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            builder.store(args[2], place(context, builder, signature, args), align=4)

        return (types.none(memory, types.intp, vector), emit) if memory.dtype == vector.scalar else None

    return load, store


def _vector_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if kind in (FLOATS, DOUBLES)), None)


def lanewise(build: Callable[..., Any], result: Any = None) -> Any:
    """A function of two vectors of one kind, either of which may be a scalar."""

    @intrinsic
    def apply(_: Any, x: Any, y: Any) -> Any:
        vector = _vector_among(x, y)

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return build(
                builder, *(spread(context, builder, vector, *own) for own in zip((x, y), args, strict=True))
            )

        return (result or vector)(x, y), emit

    return apply


def _define(instruction: str, *operators: Any) -> None:
    apply = lanewise(lambda builder, x, y: getattr(builder, instruction)(x, y, flags=("contract",)))
    for python_operator in operators:
        overload(python_operator)(lambda x, y: (lambda x, y: apply(x, y)) if _vector_among(x, y) else None)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv, operator.itruediv)


def _larger(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", x, y), x, y)


maximum = lanewise(_larger)
minimum = lanewise(lambda builder, x, y: builder.select(builder.fcmp_ordered("<", x, y), x, y))


def lanes_less(builder: Any, x: Any, y: Any) -> Any:
    """An integer with a bit for each lane."""
    return builder.bitcast(builder.fcmp_ordered("<", x, y), ir.IntType(x.type.count))


def _across_lanes(combine: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def reduce(_: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            rest = args[0]
            while (count := rest.type.count) > 1:
                halves = range(count // 2), range(count // 2, count)
                rest = combine(builder, *(pick(builder, rest, rest, half) for half in halves))
            return builder.extract_element(rest, I32(0))

        return vector.scalar(vector), emit

    return reduce


lane_max = _across_lanes(_larger)
lane_sum = _across_lanes(lambda builder, x, y: builder.fadd(x, y))
