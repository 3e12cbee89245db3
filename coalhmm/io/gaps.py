"""Where a file that lists only variants was sequenced.

Variants keep coming wherever bases are called, even where one individual is homozygous: the other
samples, and the reference, still differ. A stretch without any record that is far longer than the
usual spacing was therefore not called. The fewer the haplotypes, the longer a true silence can be.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from coalhmm.data.arrays import Array
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.mask import Mask
from coalhmm.data.rates import RateMap
from coalhmm.io.masks import Masks
from coalhmm.io.request import Reading

SHORTEST_GAP = 10_000
_MANY_SAMPLES, _MANY_CONTIGS = 5, 20
_FOR_MANY, _FOR_FEW, _FOR_A_PAIR = 150, 250, 500  # spacings that make a gap, by the haplotypes compared
_REGION_EDGE = 20  # spacings from the last record to the edge of a region


def _spacing(records: Sequence[Array]) -> float:
    """The mean distance between records, with the longest twentieth cut short."""
    between = np.concatenate([runs[1:, 0] - runs[:-1, 1] + 1 for runs in records]).clip(1)
    if not between.size:
        return float("inf")
    return float(np.minimum(between, np.quantile(between, 0.95, method="lower")).mean())


def _spacings_in_a_gap(reading: Reading) -> int:
    if reading.listed_samples >= _MANY_SAMPLES:
        return _FOR_MANY
    data = max(reading.contigs, key=lambda data: data.num_sites)
    copies, observed = data.allele_counts
    has_outgroup = ((copies == 0) | (copies == observed)).mean() > 0.05
    return _FOR_FEW if has_outgroup or reading.listed_samples > 1 else _FOR_A_PAIR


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


def find_gaps(
    reading: Reading, masks: Masks, *, search: bool
) -> tuple[list[Haplotypes], list[tuple[str, Mask]]]:
    """Each contig with its span settled and its gaps uncalled, and those gaps by contig."""
    if reading.records is None or not reading.contigs:
        return list(reading.contigs), []
    spacing = _spacing(reading.records)
    spacings = _spacings_in_a_gap(reading)
    longest = max(SHORTEST_GAP, spacings * spacing) if search else np.inf
    # Between two haplotypes alone a long silence may be real, so a keep-mask has the last word.
    trusted = masks.keep is not None and spacings == _FOR_A_PAIR
    furthest = longest if masks.keep else _REGION_EDGE * spacing
    if search and not np.isfinite(spacing):
        furthest = SHORTEST_GAP
    flank = _usual_flank(reading.contigs, _REGION_EDGE * spacing) if np.isfinite(spacing) else 0.0
    contigs, found = [], []
    for data, runs in zip(reading.contigs, reading.records, strict=True):
        wanted = masks.wanted(data, reading.named)
        if wanted is not None:
            data = _stretched(data, *_reach(wanted, data, furthest))
        elif flank and data.start - data.origin <= _REGION_EDGE * spacing:
            data = _stretched(data, data.origin, data.end + round(flank))
        if not trusted and data.end - data.start > longest:
            left, right = np.maximum.accumulate(runs[:-1, 1]), runs[1:, 0]
            silent = right - left
            if masks.keep and wanted is not None:
                silent = RateMap.flat(1).within(wanted, right) - RateMap.flat(1).within(wanted, left)
            if (silent > longest).any():
                gaps = Mask.of(left[silent > longest], right[silent > longest])
                data = replace(data, called=data.called - gaps)
                found.append((data.contig, gaps))
        contigs.append(data)
    return contigs, found
