"""How far beyond its records a file that lists only variants was sequenced."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from coalhmm.data.evidence import NO_EVIDENCE
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.mask import NOTHING, Mask
from coalhmm.prepare.gaps import SHORTEST_GAP, longest_silence, usual_spacing
from coalhmm.prepare.masks import Masks

_MANY_CONTIGS = 20
_REGION_EDGE = 20  # spacings from the last record to the edge of a region
_SCAFFOLD = 2000  # spacings; the flanks of longer contigs hardly matter, and may be telomeres


def _reach(wanted: Mask, data: Haplotypes, furthest: float) -> tuple[float, float]:
    """The span, stretched to each end of `wanted` that is not suspiciously far from the records."""
    if not wanted.starts.size or not np.isfinite(wanted.starts[0]):
        return data.start, data.end
    first, last = wanted.starts[0], wanted.ends[-1] if np.isfinite(wanted.ends[-1]) else data.end
    before = (wanted.ends.clip(None, data.start) - wanted.starts).clip(0).sum()
    after = (wanted.ends.clip(None, last) - wanted.starts.clip(data.end)).clip(0).sum()
    return first if 0 < before <= furthest else data.start, last if 0 < after <= furthest else data.end


def _usual_flank(contigs: Sequence[Haplotypes], furthest: float) -> float:
    """The mean number of bases before a contig's first record, if they matter: on many short scaffolds.

    Leaving out both flanks, which hold no variant, would make every time too old.
    """
    flanks = np.array([data.start - data.origin for data in contigs])
    near = flanks[flanks <= furthest]
    spanned = sum(data.end - data.start for data in contigs)
    return float(near.mean()) if len(near) >= _MANY_CONTIGS and near.sum() > 0.005 * spanned else 0.0


def _stretched(data: Haplotypes, start: float, end: float) -> Haplotypes:
    starts, ends = data.called.starts.copy(), data.called.ends.copy()
    starts[0], ends[-1] = start, end
    return replace(data, start=float(start), end=float(end), called=Mask(starts, ends))


def with_flanks(
    contigs: Sequence[Haplotypes],
    listed_samples: int,
    lengths: Mapping[str, int],
    masks: Masks,
    find_gaps: bool,
) -> list[Haplotypes]:
    """`lengths` are those that the input declares."""
    if not contigs or contigs[0].records is None:
        return list(contigs)
    between = np.concatenate(
        [own[1:, 0] - own[:-1, 1] for data in contigs if (own := data.records) is not None]
    )
    spacing = usual_spacing(between[between > 0])
    furthest = _REGION_EDGE * spacing
    flank = _usual_flank(contigs, furthest) if np.isfinite(spacing) else 0.0
    if masks.keep:
        fullest = max(contigs, key=lambda data: data.num_sites)
        furthest = longest_silence(fullest, listed_samples, spacing) if find_gaps else np.inf
    if find_gaps and not np.isfinite(spacing):
        furthest = SHORTEST_GAP
    stretched = []
    for data in contigs:
        end = data.origin + lengths.get(data.contig, 0)
        if (wanted := masks.wanted(data)) is not None:
            data = _stretched(data, *_reach(wanted, data, furthest))
        elif flank and data.end <= end <= _SCAFFOLD * spacing:
            data = _stretched(data, data.origin, end)
        elif flank and data.start - data.origin <= _REGION_EDGE * spacing:
            data = _stretched(data, data.origin, data.end + round(flank))
        stretched.append(data)
    return stretched


def silent_scaffolds(
    contigs: Sequence[Haplotypes], lengths: Mapping[str, int], masks: Masks
) -> list[Haplotypes]:
    """The declared contigs without a record that were called all the same.

    A header also lists contigs that were never looked at. So they are taken, for each size, only if they are
    about as few as a coalescent makes them: with k sites on the others, one for every k - 1.
    """
    if len(contigs) < _MANY_CONTIGS or contigs[0].records is None or masks.region:
        return []
    sites = {data.contig: data.num_sites for data in contigs}
    blank = replace(
        contigs[0].take_sites(np.zeros(0, np.int64)),
        missing=None,
        unsure=None,
        uncalled={},
        unphased={},
        records=np.zeros((0, 2)),
        evidence=NO_EVIDENCE,
    )
    by_size: dict[int, list[tuple[str, Mask]]] = {}
    for name, length in lengths.items():
        called = Mask(*np.array([[blank.origin], [blank.origin + length]], np.float64))
        if masks.keep:
            wanted = masks.wanted(replace(blank, contig=name)) or NOTHING
            called = called & wanted if length else wanted
        if called.starts.size and called.length:
            by_size.setdefault(int(np.log2(called.length)), []).append((name, called))
    found = []
    for alike in by_size.values():
        counts = [sites[name] for name, _ in alike if name in sites]
        expected = len(counts) / max(np.mean(counts) - 1, 0.1) if counts else 0.0
        if counts and len(alike) - len(counts) <= 2 * expected + 3 * np.sqrt(expected):
            found += [
                replace(blank, contig=name, start=called.starts[0], end=called.ends[-1], called=called)
                for name, called in alike
                if name not in sites
            ]
    return found
