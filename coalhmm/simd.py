"""Explicit float32 vectors for numba kernels.

A vector has `LANES` lanes: enough registers to hide the latency of a running sum, and no more than fit
(four with AVX-512 or NEON, two with AVX2). Vectors support `+ - * /` with each other and with scalars.
Memory is reached through contiguous arrays or through `pointer`, which costs no reference counting;
nothing checks bounds. These functions can be called only from kernels.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from coalhmm.jit import helper, intrinsic

_FEATURES = vars(numba.config)["CPU_FEATURES"]
_FEATURES = (binding.get_host_cpu_features().flatten() if _FEATURES is None else _FEATURES).split(",")
_X86 = binding.get_process_triple().startswith("x86_64")
REGISTER = 16 if "+avx512f" in _FEATURES else 8 if _X86 else 4
LANES = 64 if REGISTER == 16 else 16
TABLE = REGISTER  # entries that `look_up` can choose from

_I32 = ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_I32, LANES)


class _Vector(types.Type):
    def __init__(self, name: str, llvm: ir.VectorType) -> None:
        self.llvm = llvm
        super().__init__(name)


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, kind.llvm)


floats, indices = _Vector("Floats", _FLOATS), _Vector("Indices", _INTS)


def aligned(rows: int, boundary: int = 64) -> np.ndarray:
    """Uninitialised (rows, LANES) float32 whose address is a multiple of `boundary`. Called from Python."""
    raw = np.empty(rows * LANES + boundary // 2, np.float32)
    start = -raw.ctypes.data % boundary // 4
    return raw[start : start + rows * LANES].reshape(rows, LANES)


def _address(context: Any, builder: Any, kind: Any, memory: Any, offset: Any) -> Any:
    if isinstance(kind, types.Array) and kind.layout != "C":
        raise TypeError(f"vectors need a C-contiguous array, got {kind}")
    data = (
        context.make_array(kind)(context, builder, memory).data if isinstance(kind, types.Array) else memory
    )
    return builder.gep(data, [offset])


def _row(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    offset = builder.mul(args[1], args[1].type(LANES))
    return builder.bitcast(
        _address(context, builder, signature.args[0], args[0], offset), _FLOATS.as_pointer()
    )


def _read(builder: Any, address: Any, count: int) -> Any:
    kind = ir.VectorType(address.type.pointee, count)
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=1)


def _pick(builder: Any, left: Any, right: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(_I32, len(lanes)), list(lanes)))


def _vector(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == floats:
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(ir.Constant(_FLOATS, None), scalar, _I32(0))
    return _pick(builder, first, first, [0] * LANES)


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _registers(builder: Any, vector: Any) -> list[Any]:
    return [_pick(builder, vector, vector, range(at, at + REGISTER)) for at in range(0, LANES, REGISTER)]


def _fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any], until: int = 1) -> Any:
    while (count := vector.type.count) > until:
        low, high = range(count // 2), range(count // 2, count)
        vector = combine(_pick(builder, vector, vector, low), _pick(builder, vector, vector, high))
    return vector


@intrinsic
def pointer(_: Any, memory: Any, offset: Any) -> Any:
    """The address of element `offset` of a contiguous array, or `offset` elements past a pointer."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _address(context, builder, memory, *args)

    return types.CPointer(memory.dtype)(memory, types.intp), emit


@intrinsic
def floats_at(_: Any, address: Any) -> Any:
    """A pointer from an address that Python took from a float32 array, which it keeps alive."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], ir.FloatType().as_pointer())

    return types.CPointer(types.float32)(types.int64), emit


@intrinsic
def _fetch_line(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        raw = builder.bitcast(args[0], ir.IntType(8).as_pointer())
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), raw, _I32(0), _I32(3), _I32(1))

    return types.none(address), emit


@helper
def prefetch(start: Any, count: int) -> None:
    """Ask for `count` floats to be brought into cache. It is harmless on any address."""
    for offset in range(0, count + 15, 16):
        _fetch_line(pointer(start, offset))


@intrinsic
def load(_: Any, memory: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_row(context, builder, signature, args), align=4)

    return (floats(memory, types.intp), emit) if memory.dtype == types.float32 else None


@intrinsic
def store(_: Any, memory: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _row(context, builder, signature, args), align=4)

    return (types.none(memory, types.intp, floats), emit) if memory.dtype == types.float32 else None


@intrinsic
def load_indices(_: Any, memory: Any, offset: Any) -> Any:
    """`LANES` consecutive uint8 or uint16, from element `offset` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(_read(builder, _address(context, builder, memory, *args), LANES), _INTS)

    return indices(memory, types.intp), emit


@intrinsic
def to_floats(_: Any, vector: Any) -> Any:
    return floats(indices), lambda context, builder, signature, args: builder.sitofp(args[0], _FLOATS)


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    return floats(scalar), lambda context, builder, signature, args: _vector(
        context, builder, scalar, args[0]
    )


@intrinsic
def look_up(_: Any, table: Any, factor: Any, index: Any) -> Any:
    """`table[index % TABLE] * factor` in each lane. It reads `TABLE` floats, whatever the indices."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        scale = _registers(builder, _vector(context, builder, factor, args[1]))[0]
        entries = builder.fmul(_read(builder, args[0], TABLE), scale)

        def permute(lanes: Any) -> Any:
            if "+avx2" in _FEATURES:
                name = "llvm.x86.avx512.permvar.sf.512" if REGISTER == 16 else "llvm.x86.avx2.permps"
                return _call(builder, name, entries.type, entries, lanes)
            chosen = entries
            for lane in map(_I32, range(REGISTER)):
                entry = builder.and_(builder.extract_element(lanes, lane), _I32(TABLE - 1))
                chosen = builder.insert_element(chosen, builder.extract_element(entries, entry), lane)
            return chosen

        parts = [permute(lanes) for lanes in _registers(builder, args[2])]
        while len(parts) > 1:
            both = range(2 * parts[0].type.count)
            parts = [_pick(builder, parts[at], parts[at + 1], both) for at in range(0, len(parts), 2)]
        return parts[0]

    return floats(types.CPointer(types.float32), factor, indices), emit


@intrinsic
def transpose_tile(_: Any, source: Any, rows: Any, target: Any, stride: Any) -> Any:
    """`target[i * stride + j] = source[rows[j] * LANES + i]` for `i` and `j` below `REGISTER`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        tile, half, wide = [], REGISTER // 2, args[3].type
        for j in range(REGISTER):
            row = builder.sext(builder.load(builder.gep(args[1], [wide(j)])), wide)
            tile.append(_read(builder, builder.gep(args[0], [builder.mul(row, wide(LANES))]), REGISTER))
        zipped = [lane // 2 + lane % 2 * REGISTER for lane in range(2 * REGISTER)]
        for _ in range(half.bit_length()):  # interleaving the two halves log2(REGISTER) times transposes
            tile = [
                _pick(builder, tile[j], tile[half + j], zipped[side : side + REGISTER])
                for j in range(half)
                for side in (0, REGISTER)
            ]
        for i, values in enumerate(tile):
            address = builder.gep(args[2], [builder.mul(args[3], wide(i))])
            builder.store(values, builder.bitcast(address, values.type.as_pointer()), align=4)

    return types.none(source, types.CPointer(types.int32), target, types.intp), emit


def _lanewise(build: Callable[..., Any]) -> Any:
    @intrinsic
    def apply(_: Any, x: Any, y: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return build(
                builder, _vector(context, builder, x, args[0]), _vector(context, builder, y, args[1])
            )

        return floats(x, y), emit

    return apply


def _define(instruction: str, *operators: Any) -> None:
    apply = _lanewise(lambda builder, x, y: getattr(builder, instruction)(x, y, flags=("contract",)))
    for python_operator in operators:
        overload(python_operator)(lambda x, y: (lambda x, y: apply(x, y)) if floats in (x, y) else None)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv, operator.itruediv)


def _larger(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", x, y), x, y)


maximum = _lanewise(_larger)
minimum = _lanewise(lambda builder, x, y: builder.select(builder.fcmp_ordered("<", x, y), x, y))


@intrinsic
def if_less(_: Any, x: Any, y: Any, then: Any, otherwise: Any) -> Any:
    """`then if x < y else otherwise`, lane by lane. Any of the four may be a scalar."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b, c, d = (_vector(context, builder, *pair) for pair in zip(signature.args, args, strict=True))
        return builder.select(builder.fcmp_ordered("<", a, b), c, d)

    return floats(x, y, then, otherwise), emit


@intrinsic(prefer_literal=True)
def exchange(_: Any, vector: Any, bit: Any) -> Any:
    """Lane `i` gets the value of lane `i ^ bit`, which must be a constant."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _pick(builder, args[0], args[0], [lane ^ bit.literal_value for lane in range(LANES)])

    return (floats(floats, bit), emit) if isinstance(bit, types.IntegerLiteral) else None


@intrinsic
def any_less(_: Any, x: Any, y: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b = (_vector(context, builder, *pair) for pair in zip(signature.args, args, strict=True))
        lanes = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", lanes, lanes.type(0))

    return types.boolean(x, y), emit


@intrinsic
def lane_max(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(_fold(builder, args[0], lambda x, y: _larger(builder, x, y)), _I32(0))

    return types.float32(floats), emit


@intrinsic
def lane_sum(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(_fold(builder, args[0], builder.fadd), _I32(0))

    return types.float32(floats), emit


@intrinsic
def _power_of_two(_: Any, exponent: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        biased = builder.add(builder.fptosi(args[0], _INTS), ir.Constant(_INTS, [127] * LANES))
        return builder.bitcast(builder.shl(biased, ir.Constant(_INTS, [23] * LANES)), _FLOATS)

    return floats(floats), emit


@helper
def exp(x: Any) -> Any:
    """Accurate to about 2e-7 for -87 < x < 88; the caller keeps `x` there."""
    whole = (x * 1.4426950408889634 + 12582912.0) - 12582912.0  # adding 1.5 * 2**23 rounds to an integer
    r = (x - whole * 0.693359375) + whole * 2.12194440e-4  # log 2 in two parts, the first exact in float32
    series = ((((r * (1 / 720) + 1 / 120) * r + 1 / 24) * r + 1 / 6) * r + 0.5) * r + 1.0
    return (series * r + 1.0) * _power_of_two(whole)


def _swap_control_word(builder: Any, change: Callable[[Any], Any]) -> Any:
    if not _X86:
        return _I32(0)
    slot = cgutils.alloca_once(builder, _I32)
    raw = builder.bitcast(slot, ir.IntType(8).as_pointer())
    _call(builder, "llvm.x86.sse.stmxcsr", ir.VoidType(), raw)
    old = builder.load(slot)
    builder.store(change(old), slot)
    _call(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), raw)
    return old


@intrinsic
def flush_to_zero(_: Any) -> Any:
    """Treat subnormal numbers, which are very slow on x86, as zero. Returns what `restore` needs."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _swap_control_word(builder, lambda old: builder.or_(old, _I32(0x8040)))

    return types.int32(), emit


@intrinsic
def restore(_: Any, mode: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _swap_control_word(builder, lambda _: args[0])

    return types.none(types.int32), emit
