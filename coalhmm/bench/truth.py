"""True coalescence times from a tree sequence, in constant time for each pair and position.

With a tree's leaves in depth-first order, the TMRCA of two leaves is the largest of the TMRCAs of
the neighbours between them. A sparse table gives that maximum from two look-ups.
"""

from typing import Any

import numpy as np

from coalhmm.data.arrays import Array, Ints
from coalhmm.errors import InputError
from coalhmm.jit import kernel

TILE = 16  # positions filled together: one cache line of each pair's row


class Truth:
    """The marginal trees at some positions, at 8 bytes for each haplotype and position.

    Attributes:
        rank: (positions, haplotypes), each haplotype's place in the order of leaves.
        joins: (positions, haplotypes), the TMRCA of the leaves at each place and the next.
    """

    def __init__(self, trees: Any, positions: Array) -> None:
        count, times = trees.num_samples, trees.nodes_time.astype(np.float32)
        if not np.array_equal(trees.samples(), np.arange(count)) or trees.edges_parent.min() < count:
            raise InputError("True times need a tree sequence whose samples are its first nodes, all leaves.")
        if len(positions) and not 0 <= np.min(positions) <= np.max(positions) < trees.sequence_length:
            raise InputError(f"Positions must lie in [0, {trees.sequence_length:g}), the simulated stretch.")
        index = np.searchsorted(trees.breakpoints(as_array=True), positions, "right") - 1
        distinct, tree_of = np.unique(index, return_inverse=True)
        rank = np.empty((len(distinct), count), np.uint32)
        joins = np.zeros((len(distinct), count), np.float32)
        tree, places = trees.first(), np.arange(count)
        for row, wanted in enumerate(distinct.tolist()):
            tree.seek_index(wanted)
            if tree.has_multiple_roots:
                raise InputError(f"The tree at {tree.interval.left:g} has not coalesced, so has no TMRCA.")
            order = tree.preorder()
            leaves = (order < count).nonzero()[0]
            rank[row, order.take(leaves)] = places
            # The node after a leaf, in preorder, hangs from that leaf's MRCA with the next leaf.
            joins[row, :-1] = times.take(tree.parent_array.take(order.take(leaves[:-1] + 1)))
        self.rank, self.joins = rank[tree_of], joins[tree_of]

    def tmrca(self, first: Ints, second: Ints) -> Array:
        """(pairs, positions) float32 generations."""
        sites, count = self.rank.shape
        first, second = np.asarray(first, np.int64), np.asarray(second, np.int64)
        both = np.append(first, second)
        if first.shape != second.shape or ((both < 0) | (both >= count)).any() or (first == second).any():
            raise InputError(f"Each pair needs two different haplotypes, numbered from 0 to {count - 1}.")
        level = (np.frexp(np.maximum(np.arange(count), 1))[1] - 1).astype(np.uint32)
        out = np.empty((len(first), sites), np.float32)
        table = np.zeros((TILE, int(level[-1]) + 1, count), np.float32)
        _range_maxima(
            self.rank, self.joins, first, second, level, table, np.empty((count, TILE), np.uint32), out
        )
        return out


@kernel
def _range_maxima(
    rank: Array, joins: Array, first: Ints, second: Ints, level: Array, table: Array, ranks: Array, out: Array
) -> None:
    sites, count = rank.shape
    for start in range(0, sites, TILE):
        width = min(TILE, sites - start)
        for lane in range(width):
            for place in range(count):
                table[lane, 0, place] = joins[start + lane, place]
                ranks[place, lane] = rank[start + lane, place]
            for k in range(1, table.shape[1]):
                half = 1 << (k - 1)
                left, right, row = table[lane, k - 1], table[lane, k - 1, half:], table[lane, k]
                for place in range(count - half):
                    row[place] = max(left[place], right[place])
        for pair in range(len(first)):
            one, other, row = ranks[first[pair]], ranks[second[pair]], out[pair, start:]
            for lane in range(width):
                low, high = min(one[lane], other[lane]), max(one[lane], other[lane])
                k = level[np.uint32(high - low)]
                row[lane] = max(table[lane, k, low], table[lane, k, np.uint32(high - (1 << k))])
