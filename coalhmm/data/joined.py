"""Many contigs laid end to end, so that thousands of scaffolds cost one pass of array operations."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from coalhmm.data import bits
from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.data.cohort import Contig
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

    # With such wide spaces, every base is nearer to its own contig's sites than to another's.
    shifts = np.arange(len(spans)) * 2 * np.ceil(np.diff(spans).max()) - np.floor(spans[:, 0])

    def lined_up(arrays: Sequence[Array]) -> Floats:
        return np.concatenate(arrays) + np.repeat(shifts, [len(values) for values in arrays])

    uncalled = defaultdict(list)
    for data, shift, span in zip(each, shifts, spans, strict=True):
        for individual, mask in data.uncalled.items():
            uncalled[individual].append(np.clip([mask.starts, mask.ends], *span) + shift)
    sites = [data.num_sites for data in each]
    complete = all(data.missing is None for data in each)
    starts, ends = spans[:, 0] + shifts, spans[:, 1] + shifts
    haplotypes = replace(
        each[0],
        positions=lined_up([data.positions for data in each]),
        alleles=bits.side_by_side([data.alleles for data in each], sites, each[0].num_haplotypes),
        missing=None
        if complete
        else bits.side_by_side([data.missing for data in each], sites, each[0].num_haplotypes),
        start=starts[0],
        end=ends[-1],
        called=Mask.of(lined_up([d.called.starts for d in each]), lined_up([d.called.ends for d in each])),
        uncalled={individual: Mask.of(*np.hstack(parts)) for individual, parts in uncalled.items()},
        ancestral=all(data.ancestral for data in each),
        labels={},
        records=None,
    )
    recombination = _join_maps([contig.genetic_map for contig in contigs], spans, shifts)
    mutation = (
        _join_maps([contig.mutation_map for contig in contigs], spans, shifts) if with_mutation else None
    )
    return Joined(Contig(haplotypes, recombination, mutation), starts, ends, lined_up(positions))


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
