"""Hints and modes of the processor."""

from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from coalhmm.jit import helper, intrinsic
from coalhmm.simd.vector import I32, call, pointer

_X86 = binding.get_process_triple().startswith("x86_64")


@intrinsic
def _fetch_line(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        raw = builder.bitcast(args[0], ir.IntType(8).as_pointer())
        call(builder, "llvm.prefetch.p0", ir.VoidType(), raw, I32(0), I32(3), I32(1))

    return types.none(address), emit


@helper
def prefetch(start: Any, count: int) -> None:
    """Ask for `count` floats to be brought into cache. It is harmless on any address."""
    for offset in range(0, count + 15, 16):
        _fetch_line(pointer(start, offset))


def _swap_control_word(builder: Any, change: Callable[[Any], Any]) -> Any:
    if not _X86:
        return I32(0)
    slot = cgutils.alloca_once(builder, I32)
    raw = builder.bitcast(slot, ir.IntType(8).as_pointer())
    call(builder, "llvm.x86.sse.stmxcsr", ir.VoidType(), raw)
    old = builder.load(slot)
    builder.store(change(old), slot)
    call(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), raw)
    return old


@intrinsic
def flush_to_zero(_: Any) -> Any:
    """Treat subnormal numbers, which are very slow on x86, as zero. Returns what `restore` needs."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _swap_control_word(builder, lambda old: builder.or_(old, I32(0x8040)))

    return types.int32(), emit


@intrinsic
def restore(_: Any, mode: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _swap_control_word(builder, lambda _: args[0])

    return types.none(types.int32), emit
