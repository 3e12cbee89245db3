"""Rows of bits: site `s` of a haplotype is bit `s % 64` of word `s // 64`. Padding bits are zero."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types

from coalhmm.data.arrays import Array, Bools, Ints, Words
from coalhmm.jit import helper, intrinsic, kernel

WORD = 64
_BYTES_UNPACKED = 1 << 24


def pack(rows: Array) -> Words:
    """Pack the last axis of an array of truth values."""
    packed = np.zeros((*rows.shape[:-1], -(-rows.shape[-1] // WORD) * 8), np.uint8)
    packed[..., : -(-rows.shape[-1] // 8)] = np.packbits(rows, axis=-1, bitorder="little")
    return packed.view(np.uint64)


def unpack(words: Words, sites: int) -> Bools:
    as_bytes = np.ascontiguousarray(words).view(np.uint8)
    return np.unpackbits(as_bytes, axis=-1, count=sites, bitorder="little").view(np.bool_)


def _row_groups(words: Words) -> list[Words]:
    rows = max(1, _BYTES_UNPACKED // max(1, words.shape[1] * WORD))
    return [words[start : start + rows] for start in range(0, len(words), rows)]


def take_sites(words: Words, sites: int, keep: Array) -> Words:
    """The columns `keep` (indices or truth values), without ever unpacking the whole matrix."""
    keep = np.flatnonzero(keep) if np.asarray(keep).dtype == bool else keep
    return np.concatenate([pack(unpack(group, sites).take(keep, axis=1)) for group in _row_groups(words)])


def column_sums(words: Words, sites: int) -> Ints:
    total = np.zeros(sites, np.int64)
    for group in _row_groups(words):
        total += unpack(group, sites).sum(axis=0, dtype=np.int32)
    return total


@intrinsic
def count_ones(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.uint32(word) if word == types.uint32 else types.int64(types.uint64), emit


@intrinsic
def lowest_one(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(types.boolean, False))

    return types.int64(types.uint64), emit


@intrinsic
def leading_zeros(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctlz(args[0], context.get_constant(types.boolean, False))

    return types.int64(types.uint64), emit


@helper
def without_lowest_one(word: np.uint64) -> np.uint64:
    return word & (word - np.uint64(1))


@helper
def bit(row: Words, site: int) -> bool:
    return (row[site >> 6] >> np.uint64(site & 63)) & np.uint64(1) != 0


def ones(row: Words) -> Ints:
    """The sites whose bits are set."""
    return np.flatnonzero(unpack(row, len(row) * WORD))


def row_sums(words: Words) -> Ints:
    return np.bitwise_count(words).sum(axis=1, dtype=np.int64)


def side_by_side(matrices: Sequence[Words | None], sites: Sequence[int]) -> Words | None:
    """A matrix that is None is all zeros."""
    rows = next((len(matrix) for matrix in matrices if matrix is not None), None)
    if rows is None:
        return None
    joined = np.zeros((rows, -(-sum(sites) // WORD)), np.uint64)
    for matrix, first in zip(matrices, np.cumsum([0, *sites]), strict=False):
        if matrix is not None:
            _place_bits(matrix, first, joined)
    return joined


@kernel
def _place_bits(source: Words, first: int, target: Words) -> None:
    word, shift = first // WORD, np.uint64(first % WORD)
    for row in range(source.shape[0]):
        for column in range(source.shape[1]):
            target[row, word + column] |= source[row, column] << shift
            if shift and word + column + 1 < target.shape[1]:
                target[row, word + column + 1] |= source[row, column] >> (np.uint64(WORD) - shift)
