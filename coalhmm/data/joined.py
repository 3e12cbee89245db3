"""Many contigs laid end to end, so that thousands of scaffolds cost one pass of array operations."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from coalhmm.data import bits
from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.data.cohort import Contig
from coalhmm.data.evidence import NO_EVIDENCE
from coalhmm.data.haplotypes import PLANES, Haplotypes
from coalhmm.data.mask import Mask
from coalhmm.data.rates import RateMap


@dataclass(frozen=True)
class Joined:
    """One long contig. The originals run from `starts` to `ends`, with uncalled, rateless bases between."""

    contig: Contig
    starts: Floats
    ends: Floats
    positions: Array

    def owner(self, positions: Array) -> Ints:
        return np.searchsorted(self.starts, positions, "right") - 1


def join(contigs: Sequence[Contig], positions: Sequence[Array], *, with_mutation: bool) -> Joined:
    """Join contigs, each stretched to reach its own `positions`."""
    each = [contig.haplotypes for contig in contigs]
    spans = np.array(
        [
            (min(data.start, at[0]), max(data.end, at[-1] + 1)) if len(at) else (data.start, data.end)
            for data, at in zip(each, positions, strict=True)
        ],
        np.float64,
    )
    if len(contigs) == 1:
        data = replace(each[0], start=spans[0, 0], end=spans[0, 1])
        return Joined(replace(contigs[0], haplotypes=data), spans[:, 0], spans[:, 1], positions[0])

    haplotypes, shifts = line_up(each, spans)
    starts, ends = spans[:, 0] + shifts, spans[:, 1] + shifts
    recombination = _join_maps([contig.genetic_map for contig in contigs], spans, shifts)
    mutation = (
        _join_maps([contig.mutation_map for contig in contigs], spans, shifts) if with_mutation else None
    )
    return Joined(Contig(haplotypes, recombination, mutation), starts, ends, _shifted(positions, shifts))


def _shifted(arrays: Sequence[Array], shifts: Floats) -> Floats:
    return np.concatenate(arrays) + np.repeat(shifts, [len(values) for values in arrays])


def line_up(each: Sequence[Haplotypes], spans: Floats) -> tuple[Haplotypes, Floats]:
    """One contig without labels, and what was added to the positions of each original."""
    # With such wide spaces, every base is nearer to its own contig's sites than to another's.
    shifts = np.arange(len(spans)) * 2 * np.ceil(np.diff(spans).max()) - np.floor(spans[:, 0])
    uncalled = defaultdict(list)
    for data, shift, span in zip(each, shifts, spans, strict=True):
        for individual, mask in data.uncalled.items():
            uncalled[individual].append(np.clip([mask.starts, mask.ends], *span) + shift)
    edges = ([getattr(data.called, side) for data in each] for side in ("starts", "ends"))
    haplotypes = replace(
        each[0],
        **planes_side_by_side(each),
        positions=_shifted([data.positions for data in each], shifts),
        start=spans[0, 0] + shifts[0],
        end=spans[-1, 1] + shifts[-1],
        called=Mask.of(*(_shifted(own, shifts) for own in edges)),
        uncalled={individual: Mask.of(*np.hstack(parts)) for individual, parts in uncalled.items()},
        ancestral=all(data.ancestral for data in each),
        labels={},
        records=None,
        evidence=NO_EVIDENCE,
    )
    return haplotypes, shifts


def planes_side_by_side(each: Sequence[Haplotypes]) -> dict[str, Any]:
    sites = [data.num_sites for data in each]
    return {name: bits.side_by_side([getattr(data, name) for data in each], sites) for name in PLANES}


def _join_maps(maps: Sequence[RateMap], spans: Floats, shifts: Floats) -> RateMap:
    knots, values, reached = [], [], 0.0
    for rates, (start, end), shift in zip(maps, spans, shifts, strict=True):
        inner = rates.positions[(rates.positions > start) & (rates.positions < end)]
        at = np.concatenate([[start], inner, [end]])
        own = rates.at(at)
        knots.append(at + shift)
        values.append(own - own[0] + reached)
        reached = values[-1][-1]
    return RateMap(np.concatenate(knots), np.concatenate(values))
