"""From the neighbours at typed sites to the probability of ALT at every site, a block of sites at a time."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from coalhmm.analyses.imputation.matching import Matched, Typed, bit_columns
from coalhmm.analyses.imputation.ploidy import absent_at
from coalhmm.data.arrays import Array, Bools, Floats, Ints
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.jit import bare_kernel

Copying = Callable[[Typed, int], Array]
TYPED_IN_BLOCK = 4000
GROUP = 16  # target haplotypes in a task
_CALLS_IN_BLOCK, _SITES_IN_BLOCK = 2e8, 200_000
_MARGIN_MORGANS, _LEAST_MARGIN, _MOST_MARGIN = 0.03, 50, 2000  # typed sites that a block sees beyond its ends
_CALLS_UNPACKED = 1 << 24


class Block(NamedTuple):
    """Sites in order. `dosage` and `absent` are (sites, target haplotypes).

    A dosage is NaN where the panel cannot help, and where the haplotype is absent from a haploid stretch.
    """

    contig: str
    position: Array
    id: Array
    ref: Array
    alt: Array
    typed: Array
    panel_frequency: Floats
    dosage: Array
    absent: Bools


class _Carriers(NamedTuple):
    """Site `s` lies `toward[s]` of the way from typed site `left[s]` to the next.

    Its listed haplotypes, `first[s]:first[s + 1]`, differ from its major allele by `change`.
    """

    left: Ints
    toward: Floats
    major: Floats
    first: Ints
    haplotype: Array
    change: Array


@bare_kernel
def _interpolate(neighbours: Array, carriers: _Carriers, out: Array) -> None:
    for site in range(len(out)):
        left, right = (
            neighbours[carriers.left[site]],
            neighbours[min(carriers.left[site] + 1, len(neighbours) - 1)],
        )
        from_left = from_right = 0.0
        for at in range(carriers.first[site], carriers.first[site + 1]):
            from_left += left[carriers.haplotype[at]] * carriers.change[at]
            from_right += right[carriers.haplotype[at]] * carriers.change[at]
        value = carriers.major[site] + from_left + carriers.toward[site] * (from_right - from_left)
        out[site] = min(max(value, 0.0), 1.0)


def _carriers(matched: Matched, sites: Ints, typed: slice) -> _Carriers:
    """A missing call in the panel stands for the allele's frequency."""
    panel, frequency, anchors = matched.panel, matched.frequency, matched.in_panel[typed]
    rows, columns, changes = [], [], []
    for part in np.array_split(sites, 1 + len(sites) * panel.num_haplotypes // _CALLS_UNPACKED):
        major, alleles = frequency[part] > 0.5, bit_columns(panel.alleles, part)
        unseen = np.zeros_like(alleles) if panel.unobserved is None else bit_columns(panel.unobserved, part)
        site, haplotype = np.nonzero(((alleles != major) | unseen).T)
        value = np.where(unseen[haplotype, site], frequency[part][site], alleles[haplotype, site])
        rows.append(np.bincount(site, minlength=len(part)))
        columns.append(haplotype.astype(np.int32))
        changes.append((value - major[site]).astype(np.float32))
    left = np.maximum(np.searchsorted(anchors, sites, "right") - 1, 0)
    # A trace of physical distance decides where the map is flat.
    along = matched.morgans + 1e-12 * panel.positions
    start, end = along[anchors[left]], along[anchors[np.minimum(left + 1, len(anchors) - 1)]]
    toward = np.clip((along[sites] - start) / np.where(end > start, end - start, np.inf), 0, 1)
    first = np.append(0, np.cumsum(np.concatenate(rows)))
    return _Carriers(
        left,
        toward,
        (frequency[sites] > 0.5).astype(np.float64),
        first,
        np.concatenate(columns),
        np.concatenate(changes),
    )


def _calls(data: Haplotypes, sites: Ints) -> Array:
    calls = bit_columns(data.alleles, sites).T.astype(np.float32)
    if data.unobserved is not None:
        calls[bit_columns(data.unobserved, sites).T] = np.nan
    return calls


def _described(data: Haplotypes, sites: Ints, origin: int) -> list[Array]:
    unnamed = {"id": ".", "ref": "A", "alt": "T"}
    labels = (
        data.labels[name][sites] if name in data.labels else np.full(len(sites), text)
        for name, text in unnamed.items()
    )
    return [data.positions[sites] + (origin - data.origin), *(np.array(own.tolist(), str) for own in labels)]


def block_task(
    matched: Matched, start: int, stop: int, copying: Copying, digits: int
) -> Callable[[int], Mapping[str, Array]]:
    """What imputes these sites of the panel in a group of target haplotypes. `digits` keeps files small."""
    anchors, sites = matched.in_panel, np.arange(start, stop)
    first, last = np.searchsorted(anchors, [start, stop])
    reach = matched.morgans[[start, stop - 1]] + np.array([-1, 1]) * _MARGIN_MORGANS
    margins = np.abs(np.searchsorted(matched.morgans[anchors], reach) - [first, last]).clip(
        _LEAST_MARGIN, _MOST_MARGIN
    )
    span = slice(max(0, first - margins[0]), last + margins[1])
    return partial(_impute_group, matched.typed(span), _carriers(matched, sites, span), copying, digits)


def _impute_group(
    typed: Typed, carriers: _Carriers, copying: Copying, digits: int, group: int
) -> Mapping[str, Array]:
    targets = range(len(typed.alleles) - typed.panel_size)[group * GROUP : (group + 1) * GROUP]
    dosage = np.empty((len(targets), len(carriers.left)), np.float32)
    for target, row in zip(targets, dosage, strict=True):
        _interpolate(copying(typed.seen_by(target), target), carriers, row)
    return {"dosage": dosage.round(digits)}


def whole_block(matched: Matched, start: int, stop: int, by_haplotype: Array) -> Block:
    """With the target's own sites and calls. An observed allele is never changed."""
    target, panel, anchors, sites = matched.target, matched.panel, matched.in_panel, np.arange(start, stop)
    first, last = np.searchsorted(anchors, [start, stop])
    dosage, rows = by_haplotype.T, anchors[first:last] - start
    calls = np.abs(_calls(target, matched.in_target[first:last]) - matched.swapped[first:last, None])
    dosage[rows] = np.where(np.isnan(calls), dosage[rows], calls)
    columns = [
        *_described(panel, sites, target.origin),
        np.isin(sites - start, rows),
        matched.frequency[sites],
        dosage,
    ]

    ends = [
        -np.inf if start == 0 else panel.positions[start],
        np.append(panel.positions[stop : stop + 1], np.inf)[0],
    ]
    inside = np.searchsorted(target.positions + (panel.origin - target.origin), ends)
    if len(own := np.setdiff1d(np.arange(*inside), matched.in_target)):
        extra = [
            *_described(target, own, target.origin),
            np.ones(len(own), bool),
            np.full(len(own), np.nan),
            _calls(target, own),
        ]
        order = np.argsort(np.append(columns[0], extra[0]), kind="stable")
        columns = [np.concatenate(both)[order] for both in zip(columns, extra, strict=True)]
    absent = absent_at(matched.absent_in_target, target.num_haplotypes, columns[0]).T
    columns[-1][absent] = np.nan
    columns.append(absent)
    return Block(target.contig, *columns)


def block_edges(matched: Matched) -> Iterator[tuple[int, int]]:
    count, anchors, start = matched.panel.num_sites, matched.in_panel, 0
    most = int(
        np.clip(
            _CALLS_IN_BLOCK / (matched.target.num_haplotypes + matched.panel.num_haplotypes / 4),
            1000,
            _SITES_IN_BLOCK,
        )
    )
    while start < count:
        later = anchors[np.searchsorted(anchors, start) + TYPED_IN_BLOCK :]
        stop = min(start + most, int(later[0]) if len(later) else count)
        yield start, stop
        start = stop
