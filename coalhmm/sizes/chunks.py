"""The pairs' differences in narrow windows, laid out as chunks of genome for the SIMD lanes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from coalhmm.data import mismatches
from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.data.joined import Joined
from coalhmm.data.pairs import ListedPairs, Pairs
from coalhmm.data.windows import distances
from coalhmm.simd import LANES
from coalhmm.sizes.genome import Genome
from coalhmm.sizes.kernel import FULL, NEW_CONTIG, STRIDE
from coalhmm.sizes.scales import spread, window_clock, window_edges

MOST_HITS = 10  # in a window; more say nothing new, and would overflow
_BATCH = 64  # chunks: a whole number of vectors on any processor
_SHORTEST, _LONGEST = 256, 16_384  # windows in a chunk
_BLOCK = 384  # windows whose score is nearly independent of their neighbours'
_GROUP = 8_000_000  # windows of several pairs that are laid out at once


class Batch(NamedTuple):
    """A chunk for each lane. `codes` is (length, 3, LANES); the others have a value a lane."""

    codes: Array
    piece: Ints
    sensitivity: Floats
    false_time: Floats


def _coded(values: Floats, unit: float) -> Array:
    """Bytes, with each rounding error carried into the next window so that sums stay right."""
    running = np.cumsum(np.minimum(values * (FULL / unit), FULL))
    return np.minimum(np.diff(np.rint(running, out=running), prepend=0.0), FULL).astype(np.uint8)


class Chunks:
    """Windows as the kernel reads them. The contigs are laid end to end, and cut into equal pieces.

    Args:
        age, scale: The windows suit pairs of this age, and this factor on the genetic map.
        most_windows: Past this, pairs are left out, since they share much of their history. At least
            four are kept, each on the middle of every part.
        memory: Bytes of chunks to keep. The others are laid out again for every pass.

    Attributes:
        exposure, morgans: What the code FULL stands for.
        bin_exposure: Of one bin, if a difference stands for "one or more in a bin"; otherwise 0.
        pieces, blocks, length: Pieces of genome; blocks in each; windows in each, with one to close it.
        share: Of all the pairs' windows, that was kept.
    """

    def __init__(
        self,
        genome: Genome,
        pairs: Pairs,
        age: float,
        *,
        scale: float = 1.0,
        most_windows: float = np.inf,
        memory: float = np.inf,
    ) -> None:
        self.genome = genome
        clocks = [window_clock(contig, age, scale) for contig in genome.contigs]
        per_pair = sum(max(clock.cumulative[-1], 1.0) for clock in clocks)
        room = max(4.0, most_windows / max(per_pair, _SHORTEST))
        self.pairs = pairs if len(pairs) <= room else ListedPairs(*spread(pairs, int(room)))
        share = min(1.0, most_windows / (len(self.pairs) * per_pair))
        self.share = share * len(self.pairs) / len(pairs)
        parts = [
            (one, window_edges(one, clock, share)) for one, clock in zip(genome.parts, clocks, strict=True)
        ]
        parts = [(part, edges) for part, edges in parts if len(edges) > 1]
        self._choose_units(parts)
        self._choose_shape(sum(len(edges) - 1 for _, edges in parts))
        self._cut(parts)
        self._memory = memory
        self._kept: dict[int, list[Batch]] = {}

    def _choose_units(self, parts: list[tuple[Joined, Floats]]) -> None:
        self.exposure = max(float(np.diff(part.contig.mutation_map.at(edges)).max()) for part, edges in parts)
        longest, morgans = 1e-9 * self.exposure, 0.0
        for part, edges in parts:
            steps = np.diff(part.contig.genetic_map.at(edges))
            longest, morgans = max(longest, float(steps.max())), morgans + float(steps.sum())
        # A bin in a hotspot cannot be split, and must not coarsen the unit for all the rest.
        self.morgans = min(longest, 4 * (self.exposure + morgans / sum(len(edges) - 1 for _, edges in parts)))
        bin_size = self.genome.bin_size
        self.bin_exposure = bin_size * self.genome.mutation_rate if bin_size > 1 else 0.0

    def _choose_shape(self, per_pair: int) -> None:
        self.windows = per_pair * len(self.pairs)
        self._group = min(len(self.pairs), max(1, _GROUP // max(per_pair, _SHORTEST)))
        lanes = -(-per_pair * self._group // (_BATCH * _LONGEST)) * _BATCH
        self.pieces = max(min(lanes // self._group, per_pair // _SHORTEST), -(-per_pair // (2 * _LONGEST)))
        length = -(-per_pair // self.pieces) + 1
        self.blocks = max(1, length // max(_BLOCK, per_pair // 4096))
        self.length = -(-length // (self.blocks * STRIDE)) * self.blocks * STRIDE

    def _cut(self, parts: list[tuple[Joined, Floats]]) -> None:
        self._distance, self._seen = np.zeros((2, self.pieces * (self.length - 1)), np.uint8)
        self._cuts: list[tuple[mismatches.Windows, slice]] = []
        start = 0
        for part, edges in parts:
            contig = part.contig
            data, span = contig.haplotypes, slice(start, start + len(edges) - 1)
            cut = mismatches.cut(
                contig, np.concatenate([[data.start], edges, [data.end]])
            )  # two spare windows
            steps = distances(contig, edges)
            self._distance[span][1:] = _coded(steps, self.morgans)
            self._distance[span][np.diff(part.owner(edges[:-1]), prepend=-1) > 0] = NEW_CONTIG
            self._seen[span] = _coded(np.diff(cut.window_edges[1:-1]), self.exposure)
            self._cuts.append((cut, span))
            start = span.stop

    def _observe(self, first: Ints, second: Ints, sensitivity: Floats) -> Array:
        """(pairs, 2, windows): differences and exposure."""
        stream = np.zeros((len(first), 2, len(self._seen)), np.uint8)
        stream[:, 1] = self._seen
        for cut, span in self._cuts:
            values = np.empty(len(cut.window_edges) - 1)
            for one, other, share, (hits, seen) in zip(
                first, second, sensitivity, stream[..., span], strict=True
            ):
                mismatches.count_mismatches(cut, one, other, values)
                hits[:] = np.minimum(values[1:-1], MOST_HITS)
                if share < 1 or not cut.is_complete:
                    mismatches.pair_exposure(cut, one, other, values)
                    seen[:] = _coded(values[1:-1], self.exposure / share)
        return stream

    def _deal(self, first: Ints, second: Ints) -> list[Batch]:
        """Give the lanes those chunks in which anything was seen."""
        sensitivity, false_time = self.genome.call_errors(first, second)
        stream = self._observe(first, second, sensitivity)
        stream, distance = (
            stream.reshape(len(stream), 2, self.pieces, -1),
            self._distance.reshape(self.pieces, -1),
        )
        pair, piece = np.nonzero(stream.any(axis=(1, 3)))
        codes = np.zeros((-(-len(pair) // LANES), self.length, 3, LANES), np.uint8)
        for batch, out in enumerate(codes):
            lanes = slice(batch * LANES, (batch + 1) * LANES)
            used = len(pair[lanes])
            out[:-1, :2, :used] = stream[pair[lanes], :, piece[lanes]].T
            out[:-1, 2, :used] = distance[piece[lanes]].T
        codes[:, [0, -1], 2] = NEW_CONTIG
        pairs, pieces = (np.pad(own, (0, -len(own) % LANES)).reshape(-1, LANES) for own in (pair, piece))
        return list(map(Batch, codes, pieces, sensitivity[pairs], false_time[pairs]))

    def groups(self) -> Iterator[list[Batch]]:
        """The batches of some pairs at a time."""
        for start in range(0, len(self.pairs), self._group):
            group = self._kept.get(start)
            if group is None:
                members = np.arange(start, min(start + self._group, len(self.pairs)))
                group = self._deal(*self.pairs.take(members))
                if (size := sum(batch.codes.nbytes for batch in group)) <= self._memory:
                    self._kept[start], self._memory = group, self._memory - size
            yield group

    def batches(self) -> Iterator[Batch]:
        for group in self.groups():
            yield from group
