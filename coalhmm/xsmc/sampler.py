"""Whole paths drawn from the posterior, all together, from the last window to the first.

A segment's haplotype, extent and node come from the forward states. Only the node's cell is kept, and
the time is drawn from the exact density within it, so times are continuous.
"""

from typing import Any, NamedTuple

import numpy as np

from coalhmm.data import bits
from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.jit import bare_kernel, helper
from coalhmm.simd import flush_to_zero, pointer, restore
from coalhmm.simd.doubles import LANES, aligned, lanes_below, load, store, zeros
from coalhmm.xsmc import forward, heights
from coalhmm.xsmc.forward import Checkpoints, Pointers
from coalhmm.xsmc.heights import Proposal
from coalhmm.xsmc.nodes import Nodes
from coalhmm.xsmc.observations import Observations
from coalhmm.xsmc.segments import Segments

_LEAST = 1e-300
_CHUNK = 1 << 18
_DRAWN = np.dtype([("path", "i4"), ("start", "i4"), ("haplotype", "i4"), ("time", "f4")])
# The segment that a path is in: where it ends, and what had been passed when it was entered.
_OPEN = np.dtype([("haplotype", "i8"), ("mismatches", "i8"), ("rate", "f8"), ("rho", "f8")])


class _Walk(NamedTuple):
    place: Ints  # each path's haplotype and node, as an index into a state
    luck: Floats  # the probability that the segment reaches this far back, over a uniform draw
    open: Array
    ending: Ints
    mismatches: Ints  # each haplotype's, in the windows passed
    rate: Floats  # what each haplotype's exposure has lacked there; last, the sum of theta and rho
    factors: Floats
    table: Floats


@helper
def _find_ends(chain: Pointers, state: Any, walk: _Walk) -> int:
    """Move every path one window back, and list those whose segment does not follow."""
    size, table, paths = chain.haplotypes * chain.nodes, pointer(walk.table, 0), len(walk.place)
    moved, place, luck = state[size], pointer(walk.place, 0), pointer(walk.luck, 0)
    if paths * 8 > size:
        for at in range(0, size, chain.nodes):
            for k in range(0, chain.nodes, LANES):
                kept = load(state, at + k)
                store(table, at + k, kept / (kept + load(chain.fresh, k) * moved + _LEAST))
    else:
        for path in range(paths):
            kept, node = state[place[path]], place[path] - walk.open[path].haplotype * chain.nodes
            table[place[path]] = kept / (kept + chain.fresh[node] * moved + _LEAST)
    for path in range(paths):
        luck[path] *= table[place[path]]
    count = 0
    for first in range(0, paths, bits.WORD):
        ended = np.uint64(0)
        for at in range(0, bits.WORD, LANES):
            ended |= lanes_below(load(luck, first + at), 1.0) << np.uint64(at)
        while ended:
            walk.ending[count] = first + bits.lowest_one(ended)
            count, ended = count + 1, bits.without_lowest_one(ended)
    return count


@helper
def _accumulate(chain: Pointers, state: Any, walk: _Walk, window: int, last: bool) -> None:
    """Tabulate the weight of a segment that ends in this window: running sums down each lane, then across."""
    size, table = chain.haplotypes * chain.nodes, pointer(walk.table, 0)
    stay, leave = forward.transition(chain, pointer(walk.factors, 0), window)
    total = zeros()
    for at in range(0, size, chain.nodes):
        for k in range(0, chain.nodes, LANES):
            store(table, at + k, total)
            total = total + load(state, at + k) * (load(stay, k) if last else load(leave, k)) / load(stay, k)
    store(table, size + 1, total)
    table[size] = 0.0
    for lane in range(size, size + LANES):
        table[lane + 1] += table[lane]


@helper
def _search(values: Any, count: int, target: float) -> int:
    """The last of a lane's rising values that is under the target, found without branches."""
    found = 0
    while count > LANES:
        half = count >> 1
        found += half * (values[(found + half) * LANES] < target)
        count -= half
    for index in range(found + 1, found + count):
        found += values[index * LANES] < target
    return found


@helper
def _choose(chain: Pointers, walk: _Walk, uniform: float) -> int:
    size, table = chain.haplotypes * chain.nodes, pointer(walk.table, 0)
    target = (1 - uniform) * table[size + LANES]
    lane = bits.count_ones(lanes_below(load(table, size + 1), target))
    return lane + LANES * _search(pointer(table, lane), size // LANES, target - table[size + lane])


@bare_kernel
def _walk(
    seen: Observations,
    nodes: Nodes,
    saved: Checkpoints,
    walk: _Walk,
    rng: np.random.Generator,
    boundary: int,
    out: Array,
    wanted: Array,
) -> tuple[int, int]:
    """Go on from this boundary between windows until `out` is full. Returns the next, and the rows used."""
    mode = flush_to_zero()
    chain, stack = forward.chain_of(seen, nodes), forward.stack_of(saved)
    paths, windows, rows, common = len(walk.place), len(seen.theta), 0, chain.haplotypes
    while boundary >= 0 and rows + paths <= len(out):
        state = forward.state_before(chain, stack, boundary)[0]
        if 0 < boundary < windows:
            count = _find_ends(chain, state, walk)
        else:
            count = paths
            for path in range(paths):
                walk.ending[path] = path
        for index in range(count if boundary < windows else 0):
            path = walk.ending[index]
            segment, row, height = walk.open[path], out[rows], wanted[rows]
            haplotype = segment.haplotype
            row.path, row.start, row.haplotype = path, boundary, haplotype
            height.node, height.rho = walk.place[path] - haplotype * chain.nodes, segment.rho
            height.power = walk.mismatches[haplotype] - segment.mismatches + (boundary > 0)
            height.rate = max(walk.rate[common] - walk.rate[haplotype] - segment.rate, 0.0)
            rows += 1
        window, boundary = boundary - 1, boundary - 1
        if window < 0:
            break
        walk.rate[common] += chain.rho[window]
        if count:
            _accumulate(chain, state, walk, window, window == windows - 1)
        for index in range(count):
            path = walk.ending[index]
            walk.place[path], walk.luck[path] = _choose(chain, walk, rng.random()), 1 / (1 - rng.random())
            segment = walk.open[path]
            segment.haplotype = walk.place[path] // chain.nodes if common > 1 else 0
            segment.mismatches = walk.mismatches[segment.haplotype]
            segment.rate = walk.rate[common] - walk.rate[segment.haplotype]
            segment.rho = chain.rho[window] if window < windows - 1 else np.inf
        walk.rate[common] += chain.theta[window]
        for mark in range(chain.first_mark[window], chain.first_mark[window + 1]):
            walk.mismatches[chain.haplotype[mark]] += chain.mismatches[mark]
            if chain.own_exposures:
                walk.rate[chain.haplotype[mark]] += chain.theta[window] - chain.exposure[mark]
    restore(mode)
    return boundary, rows


@bare_kernel
def _tally(drawn: Array, counts: Ints) -> None:
    for row in drawn:
        counts[row.path] += 1


@bare_kernel
def _place(drawn: Array, edges: Floats, unit: float, next_row: Ints, reached: Floats, out: Segments) -> None:
    for row in drawn:
        next_row[row.path] -= 1
        at = next_row[row.path]
        out.start[at], out.end[at] = edges[row.start], reached[row.path]
        out.generations[at], out.haplotype[at] = row.time * unit, row.haplotype
        reached[row.path] = edges[row.start]


def sample_paths(
    seen: Observations,
    nodes: Nodes,
    proposal: Proposal,
    edges: Floats,
    unit: float,
    paths: int,
    rng: np.random.Generator,
    false_time: float = 0.0,
) -> Segments:
    saved = forward.new_checkpoints(seen, nodes)
    walk = _Walk(
        place=np.zeros(paths, np.int64),
        luck=np.ones(paths + bits.WORD),
        open=np.zeros(paths, _OPEN),
        ending=np.zeros(paths, np.int64),
        mismatches=np.zeros(seen.haplotypes, np.int64),
        rate=np.zeros(seen.haplotypes + 1),
        factors=forward.new_factors(nodes),
        table=aligned(seen.haplotypes * len(nodes.time) + LANES + 1),
    )
    chunks, boundary, counts = [], len(seen.theta), np.zeros(paths, np.int64)
    wanted = np.empty(paths + min(_CHUNK, paths * boundary), heights.WANTED)
    while boundary >= 0:
        chunk = np.empty(len(wanted), _DRAWN)
        boundary, rows = _walk(seen, nodes, saved, walk, rng, boundary, chunk, wanted)
        chunks.append(chunk[:rows])
        if false_time:  # near its node x, a mismatch's factor x + e grows as x to the power x / (x + e)
            heights_of, opened = wanted[:rows], chunks[-1]["start"] > 0
            real_share = 1 / (1 + false_time / nodes.time[heights_of["node"]])
            heights_of["power"] = (heights_of["power"] - opened) * real_share + opened
        heights.draw(proposal, wanted[:rows], rng, chunks[-1]["time"])
        _tally(chunks[-1], counts)
    next_row, reached, path = np.cumsum(counts), np.full(paths, edges[-1]), np.arange(paths, dtype=np.int32)
    columns = (np.empty(next_row[-1], kind) for kind in (np.float64, np.float64, np.float32, np.int32))
    out = Segments._make([*columns, np.repeat(path, counts)])
    while chunks:
        _place(chunks.pop(0), edges, unit, next_row, reached, out)
    return out
