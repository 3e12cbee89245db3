"""A tree for each window, from all pairs' mean times, with nodes that last as long as their clades do."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import linkage

from coalhmm.data.arrays import Array, Bools, Floats, Ints
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.jit import kernel
from coalhmm.joint.alleles import polarity

_SAME_TIME = 0.2  # a clade keeps its node while its log time stays this near the node's mean
_SPLIT_BY_A_SITE = 0.25  # added to a pair's distance, as a share, by each mismatch in the window
_LEAST_BRANCH = 1e-6  # of a node's time


@kernel
def _distances(times: Array, alleles: Array) -> Floats:
    """What the tree is built from. It should also hold the window's (haplotypes, sites) `alleles`."""
    distances, pair = np.empty(len(times)), 0
    for one in range(len(alleles)):
        for other in range(one + 1, len(alleles)):
            mismatches = 0
            for site in range(alleles.shape[1]):
                first, second = alleles[one, site], alleles[other, site]
                mismatches += first != second and min(first, second) >= 0
            distances[pair] = np.sqrt(times[pair]) * (1 + _SPLIT_BY_A_SITE * mismatches)
            pair += 1
    return distances


@kernel
def _clades(children: Ints, times: Array, marks: Array) -> tuple[Floats, Ints, Array]:
    """For each merger: the mean time of the pairs that it joins, its leaves, and the sum of their `marks`."""
    count = len(marks)
    sums, pair = np.zeros((count, count)), 0
    for one in range(count):
        for other in range(one + 1, count):
            sums[one, other] = sums[other, one] = times[pair]
            pair += 1
    heights, sizes = np.zeros(2 * count - 1), np.ones(2 * count - 1, np.int64)
    keys, rows = np.concatenate((marks, marks[1:])), np.arange(2 * count - 1)
    for node in range(count, 2 * count - 1):
        left, right = children[node - count]
        heights[node] = sums[rows[left], rows[right]] / (sizes[left] * sizes[right])
        sizes[node], keys[node], rows[node] = sizes[left] + sizes[right], keys[left] + keys[right], rows[left]
        sums[rows[left]] += sums[rows[right]]
        sums[:, rows[left]] = sums[rows[left]]
    return heights[count:], sizes[count:], keys[count:]


@kernel
def _lift_parents(times: Floats, parents: Ints, children: Ints) -> None:
    """The edges come with the smallest clades first."""
    for parent, child in zip(parents, children):  # noqa: B905
        times[parent] = max(times[parent], times[child] * (1 + _LEAST_BRANCH))


class Genealogy:
    """Takes the windows from left to right. Its `tables` hold the haplotypes as their first nodes."""

    def __init__(self, tables: Any) -> None:
        self.tables, self.count = tables, len(tables.nodes)
        self.marks = np.random.default_rng(1).integers(2**63, size=self.count, dtype=np.uint64)
        self.nodes = self.count
        # The latest tree's inner nodes, sorted by the keys of their clades: number, summed time and windows.
        self.keys, self.latest = np.zeros(1, np.uint64), np.array([[-1, 0, 0]], np.float64)
        self.sizes: list[Ints] = [np.ones(self.count, np.int64)]
        self.ended: list[Floats] = []

    def _number(self, heights: Floats, sizes: Ints, keys: Array) -> Ints:
        row = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        own = self.latest[row]
        goes_on = (self.keys[row] == keys) & (abs(own[:, 1] - own[:, 2] * heights) < _SAME_TIME * own[:, 1])
        self.ended.append(np.delete(self.latest, row[goes_on], axis=0))
        own[~goes_on] = np.arange(self.nodes, self.nodes + (~goes_on).sum())[:, None] * [1, 0, 0]
        own[:, 1] += heights
        own[:, 2] += 1
        self.nodes += int((~goes_on).sum())
        self.sizes.append(sizes[~goes_on])
        order = np.argsort(keys)
        self.keys, self.latest = keys[order], own[order]
        return own[:, 0].astype(np.int32)

    def add(self, starts: Floats, ends: Floats, times: Array, data: Haplotypes) -> None:
        """`times` is (all pairs, windows)."""
        import tskit

        near, leaves = data.between(starts[0], ends[-1]), np.arange(self.count, dtype=np.int32)
        matrix, parents, below = near.matrix(), [], []
        for own, first, stop in zip(times.T, *np.searchsorted(near.positions, [starts, ends]), strict=True):
            own = np.ascontiguousarray(own)
            distances = _distances(own, np.ascontiguousarray(matrix[first:stop].T))
            children = linkage(distances, "average")[:, :2].astype(np.int64)
            inner = self._number(*_clades(children, own, self.marks))
            parents.append(inner.repeat(2))
            below.append(np.append(leaves, inner)[children.ravel()])
        edges, each = tskit.EdgeTable(), 2 * self.count - 2
        edges.set_columns(
            starts.repeat(each), ends.repeat(each), np.concatenate(parents), np.concatenate(below)
        )
        edges.squash()
        self.tables.edges.append_columns(edges.left, edges.right, edges.parent, edges.child)

    def finish(self) -> None:
        number, total, windows = np.vstack([*self.ended[1:], self.latest]).T
        times, edges = np.zeros(self.nodes), self.tables.edges
        times[number.astype(np.int64)] = total / windows
        edges.squash()
        order = np.argsort(np.concatenate(self.sizes)[edges.parent], kind="stable")
        _lift_parents(times, edges.parent[order], edges.child[order])
        self.tables.nodes.append_columns(np.zeros(self.nodes - self.count, np.uint32), times[self.count :])
        self.tables.sort()


def add_mutations(tables: Any, data: Haplotypes, pieces: Iterable[tuple[float, float]]) -> None:
    """As few as give every observed allele. Sites are unpacked one of the `pieces` at a time."""
    tree = tables.tree_sequence().first()
    for start, end in pieces:
        near = data.between(start, end)
        known, flipped = polarity(near)
        spelt = {"ref", "alt"} <= near.labels.keys()
        is_new: Bools = np.diff(near.positions, prepend=-1) > 0
        for site, genotypes in zip(np.flatnonzero(is_new), near.matrix()[is_new], strict=True):
            if genotypes.max() < 0:
                continue
            tree.seek(near.positions[site])
            alleles = [str(near.labels[name][site]) for name in ("ref", "alt")] if spelt else ["0", "1"]
            alleles = alleles if alleles[0] != alleles[1] else ["0", "1"]
            ancestor, mutations = tree.map_mutations(
                genotypes, alleles, int(flipped[site]) if known[site] else None
            )
            number = tables.sites.add_row(near.positions[site], ancestor)
            for mutation in mutations:
                tables.mutations.add_row(number, mutation.node, mutation.derived_state)
    tables.build_index()
    tables.compute_mutation_parents()
