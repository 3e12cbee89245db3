"""What a VCF says about each call: its depth, quality, filter and phase set."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from coalhmm.data.arrays import Array, Bools, Ints
from coalhmm.data.evidence import AMPLE_READS, DEEPEST, FEWEST_READS, Track, transitions
from coalhmm.io.alleles import MISSING, REFERENCE, SNP, kind_of

_BYTES = attrgetter("nbytes")
_UNKNOWN, _UNSET = -1, -2
_DEPTHS_KEPT = 64  # calls' depths for each site, on average
_FAILED_AT_ONCE = 1 << 16  # calls


class Details(NamedTuple):
    """Columns of a batch. Each holds, for each record, a value for every sample, or None.

    `reads` has one for each allele, and `site_depths` has one number for the whole record.
    """

    depths: Sequence[Array | None]
    qualities: Sequence[Array | None]
    reads: Sequence[Array | None]
    filters: Sequence[Array | None]
    phase_sets: Sequence[Array | None]
    site_depths: Sequence[float | None]


def _stacked(
    column: Sequence[Array | None], samples: int, width: int = 1, blank: object = _UNKNOWN
) -> Array | None:
    """(records, samples), or with a last axis for each sample's first `width` values if that is above 1."""
    given = [own for own in column if own is not None]
    if not given:
        return None
    if given[0].dtype.kind == "U":
        values = np.concatenate(given)
    elif len(set(map(_BYTES, given))) == 1:  # several times quicker than numpy's own way
        values = np.frombuffer(b"".join(given), given[0].dtype)  # type: ignore[arg-type]
    else:  # the records have different numbers of alleles
        values = np.concatenate(
            [own.reshape(samples, -1).take(range(width), 1, mode="clip") for own in given]
        )
    values = values.reshape(len(given), samples, -1)
    if values.shape[2] < width:
        return None
    values = values[..., :width] if width > 1 else values[..., 0]
    if len(given) == len(column):
        return values
    stacked = np.full((len(column), *values.shape[1:]), blank, np.result_type(values, np.array(blank)))
    stacked[[own is not None for own in column]] = values
    return stacked


def _counts(column: Sequence[Array | None], samples: int, width: int = 1) -> Array | None:
    """As `_stacked`, and negative where there is no value."""
    values = _stacked(column, samples, width)
    if values is not None and values.dtype.kind == "U":  # the header does not declare the field
        values = np.where(np.char.isdigit(values), values, "-1").astype(np.int64)
    if values is not None and values.dtype.kind == "f":
        values = np.nan_to_num(values, nan=_UNKNOWN)
    return None if values is None else values.astype(np.int32, copy=False)  # Zarr may hold single bytes


def _zeros(values: Array, variant: Bools, reference: Bools) -> Bools:
    """Unless variants have them as often, as in an imputed file, where the field decided no genotype."""
    zeros = values == 0
    meaningless = (
        zeros.any() and variant.any() and 2 * zeros[variant].mean() > zeros[variant | reference].mean()
    )
    return zeros & (not meaningless)


class Scrutiny:
    """Withdraws the calls that nothing supports, and gathers each contig's `Evidence`."""

    def __init__(self, num_samples: int, counts: Counter[str]) -> None:
        self.samples, self.counts = num_samples, counts
        self.declares_phase_sets = False
        self.breaks: dict[int, dict[int, int]] = {}  # by contig and sample: where a second phase set begins
        self.wants_reads = True  # of each allele, which tell nothing more while depths are ample
        self.failed_bases = 0
        self._tracks: dict[str, list[tuple[Array, Track]]] = {"depth": [], "call_reads": [], "failed": []}
        self._failures: list[tuple[str, int, str, str, Array]] = []
        self._first_sets = -1, np.zeros(0, np.int64)

    def note_failed(
        self, contig: str, position: int, last: int, ref: str, alt: str, calls: Array | None
    ) -> None:
        self.counts["failed_filter"] += 1
        alt = alt.removesuffix(",<NON_REF>").removesuffix(",<*>")
        if (kind := kind_of(ref, alt)) == REFERENCE:
            self.failed_bases += last + 1 - position
        elif kind == SNP and calls is not None:
            self._failures.append((contig, position, ref, alt, calls))
            if len(self._failures) * self.samples > _FAILED_AT_ONCE:
                self._sum_up_failures()

    def _sum_up_failures(self) -> None:
        contigs, positions, refs, alts, calls = map(np.array, zip(*self._failures, strict=True))
        self._failures.clear()
        first, second = calls[..., 0], calls[..., 1]
        each = (
            (first > 0, second > 0),
            (first >= 0, second >= 0),
            ((first != second) & (first >= 0) & (second >= 0),),
        )
        columns = [sum(flags.sum(axis=1) for flags in own) for own in each]
        values = np.column_stack([*columns, transitions(refs, alts)]).astype(np.int32)
        self._tracks["failed"].append((contigs, Track(positions, values)))

    def apply(self, contig: Ints, position: Array, kind: Ints, planes: Array, rows: Sequence[Any]) -> None:
        """`planes` is (3, records, samples), as in a `Record`, and is changed in place."""
        if not (any(rows) or self.declares_phase_sets):
            return
        blank = (None,) * len(Details._fields)
        details = Details._make(
            zip(*[row or blank for row in rows], strict=True) if any(rows) else [()] * len(blank)
        )
        alleles, snp = planes[:2], kind == SNP
        depths, qualities = _counts(details.depths, self.samples), _counts(details.qualities, self.samples)
        reads = _counts(details.reads, self.samples, 2)
        if reads is not None and (depths is None or depths.min() < 0):
            summed = np.where(reads[..., 0] < 0, _UNKNOWN, reads[..., 0] + reads[..., 1].clip(0))
            depths = summed if depths is None else np.where(depths < 0, summed, depths)
        filters = _stacked(details.filters, self.samples, blank=".")
        if not (depths is None and qualities is None and filters is None):
            highest = alleles.max(axis=0)
            variant, reference, void = highest > 0, highest == 0, np.zeros(highest.shape, bool)
            if depths is not None:
                void |= _zeros(depths, variant, reference)
                void |= (kind == REFERENCE)[:, None] & (depths > 0) & (depths < FEWEST_READS)
            if qualities is not None:
                void |= _zeros(qualities, variant, reference) & reference
            self.counts["unsupported_calls"] += int((void & (highest >= 0)).sum())
            if filters is not None:
                failed = (filters != "PASS") & (filters != ".") & (filters != "") & (highest >= 0)
                self.counts["failed_calls"] += int((failed & ~void).sum())
                void |= failed
            if void.any():
                alleles[void & (alleles >= 0)] = MISSING
        if depths is not None and (snp := snp & (depths.max(axis=1) > 0)).any():
            self._note_depths(contig[snp], position[snp], depths[snp], None if reads is None else reads[snp])
        elif depths is None and any(details.site_depths):
            totals = np.array(details.site_depths, np.float32)
            snp &= totals > 0
            self._tracks["depth"].append((contig[snp], Track(position[snp], totals[snp])))
        sets = _stacked(details.phase_sets, self.samples)
        self.declares_phase_sets |= sets is not None
        if self.declares_phase_sets:
            self._note_phase_sets(contig, position, planes, sets)

    def _note_depths(self, contig: Ints, position: Array, depths: Array, reads: Array | None) -> None:
        self.wants_reads = bool(((depths < AMPLE_READS).mean(axis=0) > 0.02).any())
        depths = depths.clip(0)
        means = depths.sum(axis=1, dtype=np.float32) / np.count_nonzero(depths, axis=1).astype(np.float32)
        self._tracks["depth"].append((contig, Track(position, means)))
        kept = (
            slice(None)
            if self.samples < _DEPTHS_KEPT
            else position % ((1 + self.samples // _DEPTHS_KEPT) | 1) == 0
        )
        calls = np.zeros((*depths[kept].shape, 2), np.uint8)
        calls[..., 0] = depths[kept].clip(None, DEEPEST)
        if reads is not None:
            ref, alt = (reads[kept, :, allele].clip(0, DEEPEST // 2) for allele in (0, 1))
            calls[..., 0], calls[..., 1] = np.where(ref + alt > 0, ref + alt, calls[..., 0]), alt
        self._tracks["call_reads"].append((contig[kept], Track(position[kept], calls)))

    def _note_phase_sets(self, contig: Ints, position: Array, planes: Array, sets: Array | None) -> None:
        """Phased calls that name no set form one of their own."""
        first, second, phased = planes
        linked = (phased != 0) & (first != second) & (first >= 0) & (second >= 0)
        if sets is None:
            sets = np.full(linked.shape, _UNKNOWN)
        elif sets.dtype.kind != "i":
            names, numbers = np.unique(sets, return_inverse=True)
            unnamed = (".", "", str(_UNKNOWN))
            sets = np.array([_UNKNOWN if name in unnamed else abs(hash(name)) for name in names.tolist()])[
                numbers
            ]
        sets, everyone = sets.reshape(linked.shape).clip(_UNKNOWN), np.arange(self.samples)
        for low, high in pairwise([0, *(1 + np.flatnonzero(np.diff(contig))), len(contig)]):
            if self._first_sets[0] != contig[low]:
                self._first_sets = int(contig[low]), np.full(self.samples, _UNSET)
            own, known = linked[low:high], self._first_sets[1]
            fresh = (known == _UNSET) & own.any(axis=0)
            known[fresh] = sets[low + own.argmax(axis=0), everyone][fresh]
            others = own & (sets[low:high] != known)
            breaks = self.breaks.setdefault(self._first_sets[0], {})
            for sample in np.flatnonzero(others.any(axis=0)).tolist():
                if sample not in breaks:
                    breaks[sample] = int(position[low + others[:, sample].argmax()])

    def tracks(self, contigs: Mapping[str, int]) -> list[dict[str, Track]]:
        """Those of each contig, by the name of their field."""
        if self._failures:
            self._sum_up_failures()
        found: list[dict[str, Track]] = [{} for _ in contigs]
        for name, parts in self._tracks.items():
            if not parts:
                continue
            owner, at, values = map(
                np.concatenate, zip(*((one, *track) for one, track in parts), strict=True)
            )
            parts.clear()
            if owner.dtype.kind == "U":
                names, numbers = np.unique(owner, return_inverse=True)
                owner = np.array([contigs.get(own, -1) for own in names.tolist()])[numbers]
            if ((np.diff(owner) < 0) | ((np.diff(owner) == 0) & (np.diff(at) < 0))).any():
                order = np.lexsort((at, owner))
                owner, at, values = owner[order], at[order], values[order]
            for number, (low, high) in enumerate(pairwise(np.searchsorted(owner, range(len(contigs) + 1)))):
                if high > low:
                    found[number][name] = Track(at[low:high], values[low:high])
        return found
