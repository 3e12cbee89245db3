"""The rules that turn the records of any genotype format into biallelic sites, a batch at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from coalhmm.data.arrays import Array, Bools, Ints
from coalhmm.errors import InputError
from coalhmm.io.alleles import (
    ABSENT,
    MANY_ALLELES,
    MISSING,
    OTHER,
    PADDED,
    REFERENCE,
    SNP,
    is_base,
    kind_of,
    trimmed,
)
from coalhmm.io.contigs import canonical
from coalhmm.io.reading import ReadOptions
from coalhmm.io.scrutiny import Scrutiny

# Contig, position, last position covered, ID, REF, ALTs joined by commas, and calls. The calls are C-ordered
# int16 of shape (samples, 3): two allele numbers (or MISSING, or ABSENT for a haploid's second), then 1 if
# phased.
Record = tuple[str, float, float, str | None, str, str, Array]
Detailed = tuple[Any, ...]  # a `Record`, then None or a value for each column of `Details`
_FIELDS = 7
_CALLS_PER_BATCH = 1 << 16  # larger batches are handed back to the system and faulted in again each time


class Sites(NamedTuple):
    """SNPs. The last five fields hold a bit for each sample, and are None where all would be zero."""

    contig: Ints
    position: Array
    id: Array
    ref: Array
    alt: Array
    first: Array | None
    second: Array | None
    first_missing: Array | None
    second_missing: Array | None
    unphased: Array | None


class Runs(NamedTuple):
    """Half-open stretches, each of one sample or of none (-1)."""

    contig: Ints
    sample: Ints
    start: Array
    end: Array


def as_diploid(calls: Array, source: object, contig: str, position: int) -> Array:
    """Calls of any width, with the phase in the last column, in the three columns of a `Record`."""
    if calls.shape[1] == 3:
        return calls
    if (calls[:, 2:-1] >= 0).any():
        raise InputError(
            f"{source}: {contig}:{position} has a call of ploidy {calls.shape[1] - 1}; the limit is 2."
        )
    second = calls[:, 1] if calls.shape[1] > 2 else np.full_like(calls[:, 0], ABSENT)
    return np.column_stack([calls[:, 0], second, calls[:, -1]])


def _packed(flags: Array) -> Array | None:
    return np.packbits(flags, axis=1) if flags.any() else None


def _runs(contig: Ints, sample: Ints, start: Array, end: Array) -> Runs:
    """Join stretches that follow one another without a break."""
    fresh = np.ones(len(start) + 1, bool)
    fresh[1:-1] = (start[1:] != end[:-1]) | (contig[1:] != contig[:-1]) | (sample[1:] != sample[:-1])
    return Runs(contig[fresh[:-1]], sample[fresh[:-1]], start[fresh[:-1]], end[fresh[1:]])


class Collector:
    """Applies the rules to sorted records, and keeps what is left at one bit per allele."""

    def __init__(
        self, source: object, num_samples: int, options: ReadOptions, scrutiny: Scrutiny | None
    ) -> None:
        self.source, self.options, self.scrutiny = source, options, scrutiny
        self.counts: Counter[str] = options.counts
        self.contigs: dict[str, int] = {}
        self.sites: list[Sites] = []
        self.covered: list[Runs] = []  # by records at which some sample was called
        self.uncalled: list[Runs] = []
        self.diploid, self.haploid = np.zeros((2, num_samples), bool)
        self._last = (-1, 0.0, 0.0)  # contig, position and end of the latest record
        self._records = self._touching = self._references = self._invariant = 0
        self._traversed = self.reference_bases = 0.0

    @property
    def lists_all_bases(self) -> bool:
        """Whether this is an all-sites VCF or a gVCF, where a base without a record was not called.

        There, most records begin where the last one ends, or else reference records are many and dense.
        """
        many = 3 * self._references >= self._records and 20 * self.reference_bases > self._traversed
        return 2 * self._touching > self._records or (many and self._references > 1)

    def collect(self, records: Iterator[Detailed]) -> None:
        size = min(max(_CALLS_PER_BATCH // len(self.diploid), 32), 2048)
        width = _FIELDS + (self.scrutiny is not None)
        # One flat list, since thousands of live tuples would keep the garbage collector busy.
        while batch := list[Any](chain.from_iterable(islice(records, size))):
            self._add(*(batch[field::width] for field in range(width)))
            if self.options.progress:
                self.options.progress(len(batch) // width)

    def _locate(self, names: Sequence[str], position: Array, end: Array) -> tuple[Ints, Bools]:
        """Check the order; return each record's contig and whether it is in the region."""
        number = {name: self.contigs.setdefault(name, len(self.contigs)) for name in dict.fromkeys(names)}
        contig = np.fromiter(map(number.__getitem__, names), np.int64, len(names))
        step = np.diff(contig, prepend=self._last[0])
        backwards = (step < 0) | ((step == 0) & (np.diff(position, prepend=self._last[1]) < 0))
        if backwards.any():
            at = int(backwards.argmax())
            raise InputError(
                f"{self.source} is not sorted: {names[at]}:{position[at]} comes after a later record. "
                "Sort it by contig and position, for instance with bcftools sort."
            )
        if position.min() < 0:
            raise InputError(f"{self.source} has a negative position, {position.min()}.")
        touching = (step == 0) & (position == np.append(self._last[2], end[:-1]))
        advance = np.where(step == 0, np.diff(end, prepend=self._last[2]), end - position)
        self._last = contig[-1], position[-1], end[-1]
        inside = np.ones(len(names), bool)
        if region := self.options.region:
            wanted = [i for name, i in number.items() if canonical(name) == canonical(region.contig)]
            inside = np.isin(contig, wanted) & (end > region.start) & (position < region.end)
        self._traversed += advance[inside].sum()
        self._records += int(inside.sum())
        self._touching += int((touching & inside).sum())
        return contig, inside

    def _add(
        self,
        names: Sequence[str],
        positions: Sequence[float],
        lasts: Sequence[float],
        ids: Sequence[str | None],
        refs: list[str],
        alts: list[str],
        calls: Sequence[Array],
        details: Sequence[Any] = (),
    ) -> None:
        position, end = np.array(positions), np.array(lasts) + 1
        contig, inside = self._locate(names, position, end)
        if not inside.any():
            return
        kind = np.fromiter(map(kind_of, refs, alts), np.int64, len(refs))
        kind[~inside] = -1
        site = position.copy()
        for row in np.flatnonzero(kind == PADDED).tolist():
            offset, refs[row], alts[row] = trimmed(refs[row], alts[row])  # type: ignore[misc]
            site[row], kind[row] = site[row] + offset, kind_of(refs[row], alts[row])
        self._references += int((kind == REFERENCE).sum())
        self.reference_bases += (end - position)[kind == REFERENCE].sum()
        joined = np.frombuffer(b"".join(calls), np.int16).reshape(len(calls), -1, 3)  # type: ignore[arg-type]
        planes = np.ascontiguousarray(joined.transpose(2, 0, 1))
        alleles, phased = planes[:2], planes[2] != 0
        if not inside.all():
            alleles[:, ~inside] = MISSING
        self._note_ploidy(alleles)
        highest = alleles.max(axis=(0, 2))
        for row in np.flatnonzero((kind == MANY_ALLELES) | ((kind == SNP) & (highest > 1))).tolist():
            if highest[row] > alts[row].count(",") + 1:
                raise InputError(f"{self.source}: a call at {names[row]}:{position[row]} has no such allele.")
            alts[row] = self._reduce(alleles[:, row], alts[row].split(","))
            kind[row] = SNP if alts[row] else MANY_ALLELES
        invariant = (kind == SNP) & (highest < 1)
        self._invariant += int(invariant.sum())
        if self.lists_all_bases and 5 * self._invariant > self._traversed:  # an ALT is named at every base
            kind[invariant] = REFERENCE
        self.counts["multiallelic"] += int((kind == MANY_ALLELES).sum())
        self.counts["reference"] += int((kind == REFERENCE).sum())
        self.counts["not_snp"] += int((kind == OTHER).sum())
        if self.scrutiny:
            self.scrutiny.apply(contig, site, kind, planes, details)
        first, second = alleles
        complete = alleles.min() >= 0
        if not complete:  # of `./1`, nobody knows which haplotype was seen
            alleles[:, ~phased & ((first == MISSING) | (second == MISSING))] = MISSING
        if self.options.inbred:
            mixed = (first != second) & (first >= 0) & (second >= 0)
            self.counts["residual_heterozygotes"] += int(mixed[kind == SNP].sum())
            first[:] = np.where(mixed, MISSING, np.maximum(first, second))
            second[:] = ABSENT
        keep = self._note_coverage(contig, position, end, site, kind, alleles) & (kind == SNP)
        rows = slice(None) if keep.all() else keep
        first, second = first[rows], second[rows]
        self.sites.append(
            Sites(
                contig[rows],
                site[rows],
                np.array([name or "." for name in ids], np.dtypes.StringDType())[rows],
                np.array(refs, "U1")[rows],
                np.array(alts, "U1")[rows],
                _packed(first > 0),
                _packed(second > 0),
                None if complete and not self.options.inbred else _packed(first < 0),
                None if complete else _packed(second < 0),
                None if phased.all() else _packed(~phased[rows] & (first != second) & (second >= 0)),
            )
        )

    def _note_ploidy(self, alleles: Array) -> None:
        first, second = alleles
        if second.min() >= 0:
            self.diploid[:] = True
            return
        self.diploid |= ((second >= 0) | ((second == MISSING) & (first >= 0))).any(axis=0)
        self.haploid |= ((second == ABSENT) & (first >= 0)).any(axis=0)

    def _reduce(self, alleles: Array, alts: Sequence[str]) -> str:
        """Recode a site's calls to its one carried ALT base, and return that; "" if there are several."""
        bases = [number for number, allele in enumerate(alts, 1) if is_base(allele)]
        carried = [number for number in bases if (alleles == number).any()]
        if len(carried) > 1:
            return ""
        chosen = (carried or bases)[0]
        other = (alleles > 0) & (alleles != chosen)
        self.counts["other_allele_calls"] += int(other.sum())
        alleles[other] = MISSING
        alleles[alleles > 0] = 1
        return alts[chosen - 1]

    def _note_coverage(
        self, contig: Ints, position: Array, end: Array, site: Array, kind: Ints, alleles: Array
    ) -> Bools:
        """Note which bases the records cover, and for whom; return which records count as called."""
        states_bases = (kind == REFERENCE) | ((kind >= 0) & self.lists_all_bases)
        called = kind >= 0
        if states_bases.any():
            unseen = (alleles == MISSING).any(axis=0) & states_bases[:, None]
            called &= ~(states_bases & (alleles < 0).all(axis=(0, 2)))
            sample, row = np.nonzero((unseen & called[:, None]).T)
            self.uncalled.append(_runs(contig[row], sample, position[row], end[row]))
            row = np.flatnonzero(states_bases & ~called)
            self.uncalled.append(_runs(contig[row], np.full(len(row), -1), position[row], end[row]))
        if not self.lists_all_bases:  # a long deletion is no sign that the bases under it were called
            end = np.where(kind == REFERENCE, end, site + 1)
        self.covered.append(_runs(contig[called], np.full(called.sum(), -1), position[called], end[called]))
        return called
