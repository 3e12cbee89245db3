"""Rounds of pooling. Each hears the witnesses as the round before has left them."""

from collections.abc import Iterator, Sequence

import numpy as np

from coalhmm.data.arrays import Array, Ints
from coalhmm.data.decoder import Decoder, FillsTracks
from coalhmm.joint import alleles, branches, tilt, witnesses
from coalhmm.joint.layout import Layout
from coalhmm.joint.tracks import blank, blurring_space
from coalhmm.simd import LANES

_EDGES = np.cumsum([tilt.CLUES, witnesses.CLUES, len(alleles.CLUES), branches.CLUES, alleles.SURROUNDINGS])
CLUES = int(_EDGES[-1])
_KEPT_BYTES = 600e6  # of haplotypes' times to the witnesses
_MOST_MASSES = 5e7  # in a batch of posteriors


class Workspace:
    """One thread's tracks for the pair in hand."""

    def __init__(self, surroundings: Array) -> None:
        width = surroundings.shape[1]
        self.clues = np.vstack([blank(_EDGES[-2], width), surroundings])
        self.own, self.heard, self.read, self.placed, _ = np.split(self.clues, _EDGES[:-1])
        self.counts, self.space = blank(alleles.COUNTS, width), blurring_space(width)
        self.branch_counts = branches.counting_space(width)


class Pooling:
    """`pairwise` gives ASMC's posterior in each window of the layout."""

    def __init__(
        self,
        pairwise: Decoder,
        layout: Layout,
        grid: tilt.Grid,
        mean_time: float,
        chosen: Ints,
        networks: Sequence[tilt.Network],
    ) -> None:
        self.pairwise, self.layout, self.grid = pairwise, layout, grid
        self.witnesses, self.networks = chosen, networks
        self.alleles = alleles.Alleles.of(layout)
        self.surroundings = alleles.surroundings(layout, self.alleles, mean_time)
        self._of_witnesses: dict[tuple[int, int], Array] = {}
        self._of_others: dict[tuple[int, int], Array] = {}
        self._numbers = {haplotype: number for number, haplotype in enumerate(chosen.tolist())}
        self._placed: dict[int, branches.Branches] = {}

    def _unpooled(self, first: Ints, second: Ints) -> Iterator[Array]:
        """Each pair's (intervals, width) posterior."""
        shape = len(self.grid.times), self.layout.width
        step = int(np.clip(_MOST_MASSES // np.prod(shape), 1, LANES))
        batch = np.zeros((min(len(first), step), *shape), np.float32)
        batch[:, 0, self.layout.windows :] = 1
        for start in range(0, len(first), step):
            pairs = first[start : start + step], second[start : start + step]
            target = batch[: len(pairs[0]), :, : self.layout.windows].transpose(0, 2, 1)
            if isinstance(self.pairwise, FillsTracks):
                self.pairwise.decode_into(*pairs, {"posterior": target})
            else:
                target[:] = self.pairwise.decode(*pairs)["posterior"]
            yield from batch[: len(pairs[0])]

    def _coded_times(self, haplotype: int, rounds: int) -> Array:
        codes, work = (
            np.zeros((len(self.witnesses), self.layout.width), np.uint8),
            Workspace(self.surroundings),
        )
        others = np.flatnonzero(self.witnesses != haplotype)
        found = self.posteriors(np.full(len(others), haplotype), self.witnesses[others], rounds, work)
        for other, _ in zip(others, found, strict=True):
            tilt.encode(work.own, codes[other], work.counts[0])
        return codes

    def _to_witnesses(self, haplotype: int, rounds: int) -> Array:
        """(witnesses, width): the coded mean times after so many rounds. Threads at worst repeat work."""
        kept = self._of_witnesses if haplotype in self._numbers else self._of_others
        if (codes := kept.get((haplotype, rounds))) is None:
            codes = kept[haplotype, rounds] = self._coded_times(haplotype, rounds)
            if len(self._of_others) * codes.nbytes > _KEPT_BYTES:
                self._of_others.pop(next(iter(self._of_others.copy())), None)
        return codes

    def _branches(self, rounds: int) -> branches.Branches:
        if rounds not in self._placed:
            codes = np.array([self._to_witnesses(own, rounds) for own in self._numbers])
            self._placed[rounds] = branches.Branches.of(self.alleles, self.layout, self.witnesses, codes)
        return self._placed[rounds]

    def gather_clues(self, first: int, second: int, rounds: int, work: Workspace, *, afresh: bool) -> None:
        """For the round after so many. Unless it starts `afresh`, `work` holds the pair's alleles already."""
        taps = self.layout.taps
        if afresh:
            alleles.read_alleles(self.alleles, first, second, taps, work.counts, work.space, work.read)
        branches.read_branches(
            self.alleles, self._branches(rounds), first, second, work.branch_counts, work.placed
        )
        own_rows = self._numbers.get(first, -1), self._numbers.get(second, -1)
        times = self._to_witnesses(first, rounds), self._to_witnesses(second, rounds)
        witnesses.hear_witnesses(*times, own_rows, work.own, taps, work.space, work.heard)

    def posteriors(self, first: Ints, second: Ints, rounds: int, work: Workspace) -> Iterator[Array]:
        """Each pair's (intervals, width) posterior, described in `work`. Both last until the next."""
        for *pair, posterior in zip(
            first.tolist(), second.tolist(), self._unpooled(first, second), strict=True
        ):
            tilt.describe(posterior, self.grid, work.own)
            for done, network in enumerate(self.networks[:rounds]):
                self.gather_clues(pair[0], pair[1], done, work, afresh=not done)
                tilt.tilt(posterior, self.grid, network, work.clues)
                tilt.describe(posterior, self.grid, work.own)
            yield posterior
