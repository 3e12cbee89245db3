"""Forward-backward over one chunk of genome in each SIMD lane, keeping only expected counts.

Messages are divided by the stationary probabilities. The chain is reversible, so the forward and the
backward message then take the same step. The forward one is kept every `STRIDE` windows and worked out
again on the way back, so that memory stays within the processor's cache.
"""

from typing import Any

from coalhmm import simd
from coalhmm.data.arrays import Array
from coalhmm.jit import helper, kernel
from coalhmm.simd import LANES, load, pointer, splat, store

STRIDE = 16
FULL = 254  # the code of a window's largest exposure or distance
NEW_CONTIG = 255  # in place of a distance
# Columns of the table of states.
MASS, DOWN, DAMPING, LEAVING, UP, REACH, MISS = range(7)
COLUMNS = 7
# Expected counts for each state: jumps of which it is the younger or the older end, the distance spent
# in it (as the derivative by `leaving`), and ends of sequence.
YOUNGER, OLDER, DWELL, ENDS = range(4)
COUNTS = 4


def scratch(states: int, windows: int) -> Array:
    return simd.aligned(states * (windows // STRIDE + 2 * STRIDE + 5) + STRIDE)


@helper
def _code(codes: Any, row: int) -> Any:
    return simd.to_floats(simd.load_indices(codes, row * LANES))


@helper
def _distance(window: Any) -> tuple[Any, Any]:
    """The share of a full step that leads into a window, and 1 where a contig starts there instead."""
    code = _code(window, 2)
    fresh = simd.maximum(code - float(FULL), 0.0)
    # The floor lets a state come back where the map is flat, so that no message overflows.
    return (code * (1 / FULL * (1 - 1e-5)) + 1e-5) * (1.0 - fresh), fresh


@helper
def _forward(
    table: Any, log_hits: Any, states: int, window: Any, before: Any, after: Any, emissions: Any
) -> Any:
    """Step into a window. Returns the probability of what it holds."""
    hits, exposure = _code(window, 0), _code(window, 1)
    step, fresh = _distance(window)
    keep = 1.0 - fresh
    above = splat(0.0)
    for i in range(states - 1, -1, -1):
        store(after, i, above)
        above = above + load(before, i) * table[i * COLUMNS + REACH]
    below, total = splat(0.0), splat(0.0)
    for i in range(states):
        row, here = pointer(table, i * COLUMNS), load(before, i)
        emission = simd.exp(simd.maximum(hits * load(log_hits, i) - exposure * row[MISS], -50.0))
        change = below * row[DAMPING] + load(after, i) * row[UP] - here * row[LEAVING]
        message = (here * keep + fresh + step * change) * emission
        below = below + here * row[DOWN]
        total = total + message * row[MASS]
        store(after, i, message)
        store(emissions, i, emission)
    scale = 1.0 / total
    for i in range(states):
        store(after, i, load(after, i) * scale)
    return total


@helper
def _backward(
    table: Any, states: int, window: Any, before: Any, emissions: Any, total: Any, back: Any, counts: Any
) -> None:
    """Step out of a window and add to `counts`. `back` is the message, then a row of room a state."""
    step, fresh = _distance(window)
    keep, scale = 1.0 - fresh, 1.0 / total
    above_a, above_b = splat(0.0), splat(0.0)
    for i in range(states - 1, -1, -1):
        row, a = pointer(table, i * COLUMNS), load(before, i)
        b = load(back, i) * load(emissions, i) * scale
        store(back, i, b)
        store(back, states + i, above_b)
        at = i * COUNTS + YOUNGER
        store(counts, at, load(counts, at) + step * ((a * row[DOWN]) * above_b + (b * row[DOWN]) * above_a))
        above_a, above_b = above_a + a * row[REACH], above_b + b * row[REACH]
    below_a, below_b = splat(0.0), splat(0.0)
    for i in range(states):
        row, a, b = pointer(table, i * COLUMNS), load(before, i), load(back, i)
        weight_a, weight_b, own = a * row[MASS], b * row[MASS], pointer(counts, i * COUNTS * LANES)
        store(own, OLDER, load(own, OLDER) + step * (weight_a * below_b + weight_b * below_a) * row[DAMPING])
        store(own, DWELL, load(own, DWELL) + step * (weight_a * b))
        store(own, ENDS, load(own, ENDS) + fresh * (weight_a + weight_b))
        change = below_b * row[DAMPING] + load(back, states + i) * row[UP] - b * row[LEAVING]
        store(back, i, b * keep + fresh + step * change)
        below_a, below_b = below_a + a * row[DOWN], below_b + b * row[DOWN]


@kernel
def expected_counts(
    table: Array, log_hits: Array, codes: Array, room: Array, counts: Array, totals: Array
) -> None:
    """Add each block's expected counts to `counts`, and write each window's probability to `totals`.

    Args:
        table: (states, COLUMNS) float32.
        log_hits: (states, LANES) float32: what a difference adds to the log probability.
        codes: (windows, 3, LANES) uint8: differences, exposure, and distance from the window before.
            The first and the last window must be marked NEW_CONTIG, and the last must be empty.
        room: From `scratch`.
        counts: (blocks, states, COUNTS, LANES) float32. A block is a whole number of strides.
        totals: (windows, LANES) float32.
    """
    mode = simd.flush_to_zero()
    states, strides, size = len(table), len(codes) // STRIDE, len(table) * LANES
    rows, hits, saved = pointer(table, 0), pointer(log_hits, 0), pointer(room, 0)
    messages = pointer(saved, strides * size)
    emissions = pointer(messages, (STRIDE + 1) * size)
    back = pointer(emissions, STRIDE * size)
    for i in range(states):
        store(saved, i, splat(1.0))
        store(back, i, splat(1.0))
    for turn in range(2 * strides - 1):
        stride = min(turn, 2 * strides - 2 - turn)
        for i in range(states):
            store(messages, i, load(saved, stride * states + i))
        for w in range(STRIDE):
            at = stride * STRIDE + w
            before, after = pointer(messages, w * size), pointer(messages, (w + 1) * size)
            window = pointer(codes, at * 3 * LANES)
            store(
                totals, at, _forward(rows, hits, states, window, before, after, pointer(emissions, w * size))
            )
        if turn < strides - 1:
            for i in range(states):
                store(saved, (stride + 1) * states + i, load(messages, STRIDE * states + i))
            continue
        block = pointer(counts, stride * len(counts) // strides * COUNTS * size)
        for w in range(STRIDE - 1, -1, -1):
            at = stride * STRIDE + w
            before, window = pointer(messages, w * size), pointer(codes, at * 3 * LANES)
            _backward(
                rows, states, window, before, pointer(emissions, w * size), load(totals, at), back, block
            )
    simd.restore(mode)
