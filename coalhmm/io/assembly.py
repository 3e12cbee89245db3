"""From a stream of records to the haplotypes of each contig."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from coalhmm.data import bits
from coalhmm.data.arrays import Array, Bools, Ints, Words
from coalhmm.data.evidence import Evidence
from coalhmm.data.haplotypes import Haplotypes, Samples
from coalhmm.data.mask import Mask
from coalhmm.errors import InputError
from coalhmm.io.reading import Reading, ReadOptions
from coalhmm.io.records import Collector, Detailed, Runs, Sites
from coalhmm.io.scrutiny import Scrutiny

_BITS_TURNED = 1 << 20  # few enough to stay in cache
_LABELS = ("id", "ref", "alt")


def assemble(
    source: object,
    records: Iterator[Detailed],
    names: Sequence[str],
    options: ReadOptions,
    listed_samples: int,
    scrutiny: Scrutiny | None = None,
) -> Reading:
    """Read `records`, whose calls are those of the samples `names`. A `scrutiny` needs `Details`."""
    if not names:
        raise InputError(f"{source} has no samples. It needs a genotype column for each.")
    options.check_samples(names)
    found = Collector(source, len(names), options, scrutiny)
    found.collect(records)
    if not found.sites:
        if options.region and found.contigs and not options.region.spelled_in(found.contigs):
            options.other_contigs.extend(found.contigs)
        return Reading(contigs=[])
    diploid = found.diploid | (~found.haploid & found.diploid.any())
    samples = Samples(tuple(names), 1 + (diploid & (not options.inbred)).astype(np.int64))
    if not options.inbred:
        options.counts["mixed_ploidy"] += int((found.diploid & found.haploid).sum())
    sites = _joined(found.sites, len(names))
    if ((np.diff(sites.position) < 0) & (np.diff(sites.contig) == 0)).any():  # a padded SNP has moved
        order = np.lexsort((sites.position, sites.contig))
        sites = Sites._make(None if column is None else column[order] for column in sites)
    tracks: list[Any] = scrutiny.tracks(found.contigs) if scrutiny else [{}] * len(found.contigs)
    failed = scrutiny.failed_bases if scrutiny and found.lists_all_bases else 0
    kept = np.flatnonzero(_unrepeated(sites, options))
    covered, uncalled = (_by_contig(runs, len(found.contigs)) for runs in (found.covered, found.uncalled))
    edges = np.searchsorted(sites.contig[kept], np.arange(len(found.contigs) + 1)).tolist()
    contigs = []
    for (name, number), (low, high), seen, unseen in zip(
        found.contigs.items(), pairwise(edges), covered, uncalled, strict=True
    ):
        if seen is None or (low == high and not found.lists_all_bases):
            options.counts["empty_contigs"] += seen is not None
            continue
        rows = kept[low:high]
        is_run = low < high and rows[-1] - rows[0] < len(rows)
        run = slice(rows[0], rows[-1] + 1) if is_run else rows  # a view is cheaper
        start, end = float(seen.start[0]), float(seen.end.max())
        called = Mask.of(seen.start, seen.end) if found.lists_all_bases else _stretch(start, end)
        masks = _masks(unseen)
        complete = sites.first_missing is None and sites.second_missing is None
        missing = None if complete else _turn(sites.first_missing, sites.second_missing, rows, samples.ploidy)
        data = Haplotypes(
            contig=name,
            samples=samples,
            positions=sites.position[run],
            alleles=_turn(sites.first, sites.second, rows, samples.ploidy),
            missing=missing if missing is not None and missing.any() else None,
            start=start,
            end=end,
            called=called,
            uncalled=masks,
            unphased=scrutiny.breaks.get(number, {}) if scrutiny and not options.inbred else {},
            unsure=None
            if sites.unphased is None
            else _turn(sites.unphased, None, rows, np.ones_like(samples.ploidy)),
            records=None if found.lists_all_bases else np.column_stack([seen.start, seen.end]),
            labels={label: getattr(sites, label)[run] for label in _LABELS},
            evidence=Evidence(
                states_called=found.lists_all_bases,
                failed_share=failed / max(1, failed + found.reference_bases),
                **tracks[number],
            ),
        )
        contigs.append(data.within(called - masks.pop(-1)) if -1 in masks else data)
    return Reading(contigs=contigs, listed_samples=listed_samples)


def _stretch(start: float, end: float) -> Mask:
    return Mask(np.array([start]), np.array([end]))


def _joined(batches: list[Sites], num_samples: int) -> Sites:
    """One `Sites` from many, which are given up field by field to keep the peak of memory low."""
    sizes = [len(batch.position) for batch in batches]
    fields = list(zip(*batches, strict=True))
    batches.clear()

    def join(parts: Sequence[Array | None]) -> Array | None:
        if all(part is None for part in parts):
            return None
        zeros = np.zeros((max(sizes), -(-num_samples // 8)), np.uint8)
        return np.concatenate(
            [zeros[:n] if part is None else part for n, part in zip(sizes, parts, strict=True)]
        )

    return Sites._make(join(fields.pop(0)) for _ in Sites._fields)


def _unrepeated(sites: Sites, options: ReadOptions) -> Bools:
    """Of SNPs at one position, keep the one that varies; none if several do in different ways."""
    fresh = np.ones(len(sites.position) + 1, bool)
    fresh[1:-1] = (np.diff(sites.position) != 0) | (np.diff(sites.contig) != 0)
    keep = fresh[:-1] & fresh[1:]
    planes = [plane for plane in (sites.first, sites.second) if plane is not None]
    starts, lasts = np.flatnonzero(fresh[:-1] & ~keep), np.flatnonzero(fresh[1:] & ~keep)
    for start, last in zip(starts, lasts, strict=True):
        patterns = {
            b"".join(plane[row].tobytes() for plane in planes): row for row in range(last, start - 1, -1)
        }
        varying = [row for pattern, row in patterns.items() if any(pattern)]
        if len(varying) < 2:
            keep[varying[0] if varying else start] = True
    options.counts["repeated"] += int((~keep).sum())
    return keep


def _by_contig(batches: list[Runs], num_contigs: int) -> Iterator[Runs | None]:
    joined = Runs._make(map(np.concatenate, zip(*batches, strict=True))) if batches else None
    if joined is None or not len(joined.contig):
        yield from [None] * num_contigs
        return
    order = np.lexsort((joined.sample, joined.contig))
    columns = [column[order] for column in joined]
    for low, high in pairwise(np.searchsorted(columns[0], np.arange(num_contigs + 1)).tolist()):
        yield Runs._make(column[low:high] for column in columns) if high > low else None


def _masks(runs: Runs | None) -> dict[int, Mask]:
    if runs is None:
        return {}
    samples, starts = np.unique(runs.sample, return_index=True)
    spans = pairwise([*starts, len(runs.sample)])
    return {int(i): Mask.of(runs.start[a:b], runs.end[a:b]) for i, (a, b) in zip(samples, spans, strict=True)}


def _turn(first: Array | None, second: Array | None, rows: Ints, ploidy: Ints) -> Words:
    """Turn a row of bits for each site into a row of bits for each haplotype."""
    count = len(ploidy)
    turned = np.zeros((count, 2, -(-len(rows) // bits.WORD) * 8), np.uint8)
    step = max(bits.WORD, _BITS_TURNED // count // 8 * 8)
    for copy, plane in enumerate((first, second)):
        if plane is None:
            continue
        for start in range(0, len(rows), step):
            flags = np.unpackbits(plane[rows[start : start + step]], axis=1, count=count)
            packed = np.packbits(np.ascontiguousarray(flags.T), axis=1, bitorder="little")
            turned[:, copy, start // 8 : start // 8 + packed.shape[1]] = packed
    words = turned.reshape(2 * count, turned.shape[2]).view(np.uint64)
    if ploidy.sum() < 2 * count:
        words = words[(np.arange(2) < ploidy[:, None]).ravel()]
    return words
