"""The stretches of a genome in which some kind of evidence piles up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.data.evidence import joined_evidence
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.joined import line_up
from coalhmm.data.mask import Mask
from coalhmm.data.windows import BASES
from coalhmm.jit import kernel


@kernel
def best_runs(gains: Floats, links: Floats, cost: float) -> Ints:
    """The first and last item of the disjoint runs with the highest total, as (runs, 2).

    A run scores the `gains` of its items and the `links` between them, less `cost`.
    """
    begins, ends = np.zeros(len(gains), np.bool_), np.zeros(len(gains), np.bool_)
    best, inside = 0.0, -np.inf
    for item in range(len(gains)):
        going_on = inside + links[item - 1] if item else -np.inf
        begins[item] = best - cost > going_on
        inside = max(best - cost, going_on) + gains[item]
        ends[item] = inside > best
        best = max(best, inside)
    runs, count, item = np.empty((ends.sum(), 2), np.int64), 0, len(gains) - 1
    while item >= 0:
        if ends[item]:
            runs[count, 1] = item
            while not begins[item]:
                item -= 1
            runs[count, 0] = item
            count += 1
        item -= 1
    return runs[:count][::-1]


@dataclass(frozen=True)
class Lineup:
    """All contigs as one, so that thousands of scaffolds cost one pass. They run from `starts` to `ends`."""

    data: Haplotypes
    starts: Floats
    ends: Floats
    shifts: Floats

    @classmethod
    def of(cls, each: Sequence[Haplotypes]) -> Self:
        spans = np.array([(data.start, data.end) for data in each], np.float64)
        if len(each) == 1:
            return cls(each[0], spans[:, 0], spans[:, 1], np.zeros(1))
        data, shifts = line_up(each, spans)
        records = None
        if any(own.records is not None for own in each):
            records = np.concatenate([_records(own) + shift for own, shift in zip(each, shifts, strict=True)])
        data = replace(
            data, records=records, evidence=joined_evidence([own.evidence for own in each], shifts)
        )
        return cls(data, spans[:, 0] + shifts, spans[:, 1] + shifts, shifts)

    def owner(self, positions: Array) -> Ints:
        return np.searchsorted(self.starts, positions, "right") - 1

    def called_before(self, positions: Array) -> Floats:
        return BASES.within(self.data.called, positions)

    def without(self, mask: Mask) -> "Lineup":
        return replace(self, data=self.data.within(self.data.called - mask)) if mask.length else self

    def silences(self) -> tuple[Floats, Floats, Floats]:
        """The start, the end and the called bases of each stretch without a record."""
        edges = np.append(self.starts, self.ends)
        runs = np.concatenate([np.column_stack([edges, edges]), _records(self.data)])
        runs = runs[np.argsort(runs[:, 0], kind="stable")]
        left, right = np.maximum.accumulate(runs[:-1, 1]), runs[1:, 0]
        silent = self.called_before(right) - self.called_before(left)
        return left[silent > 0], right[silent > 0], silent[silent > 0]

    def stretches(
        self, at: Array, gains: Floats, links: Floats | float, cost: float, margin: float = 0.0
    ) -> Mask:
        """The `best_runs` among items at these positions. None goes on into another contig."""
        links = np.broadcast_to(links, len(at) - 1 if len(at) else 0).astype(np.float64)
        breaks = np.searchsorted(at, self.starts[1:]) - 1
        links[breaks[(breaks >= 0) & (breaks < len(links))]] = -np.inf
        first, last = best_runs(gains.astype(np.float64), links, cost).T
        return Mask.of(at[first] - round(margin), at[last] + 1 + round(margin)) & self.data.called

    def apart(self, mask: Mask) -> dict[int, Mask]:
        """The parts of a mask, by the number of their contig and in its coordinates."""
        mask &= Mask(self.starts, self.ends)
        numbers, firsts = np.unique(self.owner(mask.starts), return_index=True)
        parts = zip(
            numbers.tolist(), *(np.split(own, firsts[1:]) for own in (mask.starts, mask.ends)), strict=False
        )
        return {number: Mask(starts, ends).shifted(-self.shifts[number]) for number, starts, ends in parts}


def _records(data: Haplotypes) -> Array:
    return np.column_stack([data.positions, data.positions + 1]) if data.records is None else data.records
