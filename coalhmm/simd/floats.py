"""Vectors of `LANES` float32, with a pair of haplotypes in each lane. Memory is counted in whole vectors."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from coalhmm.jit import CPU_FEATURES, REGISTER, helper, intrinsic
from coalhmm.simd.vector import (
    FLOATS,
    I32,
    INDICES,
    LANES,
    address,
    call,
    lanes_less,
    lanewise,
    maximum,
    memory_access,
    minimum,
    on_boundary,
    pick,
    read,
    spread,
)

TABLE = REGISTER  # entries that `look_up` can choose from
WIDEST_TABLE = 16  # on any processor
_PERMUTES = {16: ("+avx512f", "llvm.x86.avx512.permvar.sf.512"), 8: ("+avx2", "llvm.x86.avx2.permps")}
_PERMUTE_FEATURE, _PERMUTE = _PERMUTES.get(REGISTER, ("none", ""))

load, store = memory_access(FLOATS, LANES)
any_less = lanewise(
    lambda builder, x, y: builder.icmp_unsigned("!=", lanes_less(builder, x, y), ir.IntType(LANES)(0)),
    types.boolean,
)


def aligned(rows: int, boundary: int = 64) -> np.ndarray:
    """Uninitialised (rows, LANES) float32 whose address is a multiple of `boundary`. Called from Python."""
    return on_boundary(rows * LANES, np.float32, boundary).reshape(rows, LANES)


def _registers(builder: Any, vector: Any) -> list[Any]:
    return [pick(builder, vector, vector, range(at, at + REGISTER)) for at in range(0, LANES, REGISTER)]


@intrinsic
def floats_at(_: Any, place: Any) -> Any:
    """A pointer from an address that Python took from a float32 array, which it keeps alive."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], ir.FloatType().as_pointer())

    return types.CPointer(types.float32)(types.int64), emit


@intrinsic
def load_indices(_: Any, memory: Any, offset: Any) -> Any:
    """`LANES` consecutive uint8 or uint16, from element `offset` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(read(builder, address(context, builder, memory, *args), LANES), INDICES.llvm)

    return INDICES(memory, types.intp), emit


@intrinsic(prefer_literal=True)
def add_run(_: Any, target: Any, source: Any, count: Any) -> Any:
    """`target[:count] += source[:count]` for two pointers. `count` must be a constant."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total = builder.fadd(*(read(builder, own, count.literal_value) for own in args[:2]))
        builder.store(total, builder.bitcast(args[0], total.type.as_pointer()), align=4)

    return (types.none(target, source, count), emit) if isinstance(count, types.IntegerLiteral) else None


@intrinsic
def to_floats(_: Any, vector: Any) -> Any:
    return FLOATS(INDICES), lambda context, builder, signature, args: builder.sitofp(args[0], FLOATS.llvm)


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    return FLOATS(scalar), lambda context, builder, signature, args: spread(
        context, builder, FLOATS, scalar, args[0]
    )


@intrinsic
def look_up(_: Any, table: Any, factor: Any, index: Any) -> Any:
    """`table[index % TABLE] * factor` in each lane. It reads `TABLE` floats, whatever the indices."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        scale = _registers(builder, spread(context, builder, FLOATS, factor, args[1]))[0]
        entries = builder.fmul(read(builder, args[0], TABLE), scale)

        def permute(lanes: Any) -> Any:
            if _PERMUTE_FEATURE in CPU_FEATURES:
                return call(builder, _PERMUTE, entries.type, entries, lanes)
            chosen = entries
            for lane in map(I32, range(REGISTER)):
                entry = builder.and_(builder.extract_element(lanes, lane), I32(TABLE - 1))
                chosen = builder.insert_element(chosen, builder.extract_element(entries, entry), lane)
            return chosen

        parts = [permute(lanes) for lanes in _registers(builder, args[2])]
        while len(parts) > 1:
            both = range(2 * parts[0].type.count)
            parts = [pick(builder, parts[at], parts[at + 1], both) for at in range(0, len(parts), 2)]
        return parts[0]

    return FLOATS(types.CPointer(types.float32), factor, INDICES), emit


@intrinsic
def transpose_tile(_: Any, source: Any, rows: Any, target: Any, stride: Any) -> Any:
    """`target[i * stride + j] = source[rows[j] * LANES + i]` for `i` and `j` below `REGISTER`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        tile, half, wide = [], REGISTER // 2, args[3].type
        for j in range(REGISTER):
            row = builder.sext(builder.load(builder.gep(args[1], [wide(j)])), wide)
            tile.append(read(builder, builder.gep(args[0], [builder.mul(row, wide(LANES))]), REGISTER))
        zipped = [lane // 2 + lane % 2 * REGISTER for lane in range(2 * REGISTER)]
        for _ in range(half.bit_length()):  # interleaving the two halves log2(REGISTER) times transposes
            tile = [
                pick(builder, tile[j], tile[half + j], zipped[side : side + REGISTER])
                for j in range(half)
                for side in (0, REGISTER)
            ]
        for i, values in enumerate(tile):
            place = builder.gep(args[2], [builder.mul(args[3], wide(i))])
            builder.store(values, builder.bitcast(place, values.type.as_pointer()), align=4)

    return types.none(source, types.CPointer(types.int32), target, types.intp), emit


@intrinsic
def if_less(_: Any, x: Any, y: Any, then: Any, otherwise: Any) -> Any:
    """`then if x < y else otherwise`, lane by lane. Any of the four may be a scalar."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b, c, d = (
            spread(context, builder, FLOATS, *pair) for pair in zip(signature.args, args, strict=True)
        )
        return builder.select(builder.fcmp_ordered("<", a, b), c, d)

    return FLOATS(x, y, then, otherwise), emit


@intrinsic(prefer_literal=True)
def exchange(_: Any, vector: Any, bit: Any) -> Any:
    """Lane `i` gets the value of lane `i ^ bit`, which must be a constant."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return pick(builder, args[0], args[0], [lane ^ bit.literal_value for lane in range(LANES)])

    return (FLOATS(FLOATS, bit), emit) if isinstance(bit, types.IntegerLiteral) else None


@intrinsic
def _power_of_two(_: Any, exponent: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        biased = builder.add(builder.fptosi(args[0], INDICES.llvm), ir.Constant(INDICES.llvm, [127] * LANES))
        return builder.bitcast(builder.shl(biased, ir.Constant(INDICES.llvm, [23] * LANES)), FLOATS.llvm)

    return FLOATS(FLOATS), emit


@helper
def exp(x: Any) -> Any:
    """Accurate to about 2e-7 for -87 < x < 88; the caller keeps `x` there."""
    whole = (x * 1.4426950408889634 + 12582912.0) - 12582912.0  # adding 1.5 * 2**23 rounds to an integer
    r = (x - whole * 0.693359375) + whole * 2.12194440e-4  # log 2 in two parts, the first exact in float32
    series = ((((r * (1 / 720) + 1 / 120) * r + 1 / 24) * r + 1 / 6) * r + 0.5) * r + 1.0
    return (series * r + 1.0) * _power_of_two(whole)


@intrinsic
def _exponent(_: Any, x: Any) -> Any:
    """The power of two that is nearest in ratio to a positive `x`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        root_half, mantissa = (ir.Constant(INDICES.llvm, [own] * LANES) for own in (0x3F3504F3, 23))
        above = builder.sub(builder.bitcast(args[0], INDICES.llvm), root_half)
        return builder.sitofp(builder.ashr(above, mantissa), FLOATS.llvm)

    return FLOATS(FLOATS), emit


@helper
def log(x: Any) -> Any:
    """Accurate to about 2e-6 for 1e-37 < x < 1e37; the caller keeps `x` there."""
    whole = _exponent(x)
    near_one = x * _power_of_two(0.0 - whole)
    r = (near_one - 1.0) / (near_one + 1.0)
    return whole * 0.6931471805599453 + r * ((0.4 * r * r + 2 / 3) * r * r + 2.0)


@helper
def clip(x: Any, lowest: float, highest: float) -> Any:
    return minimum(maximum(x, lowest), highest)
