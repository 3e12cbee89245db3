"""How far beyond its first and last record a file that lists only variants was sequenced."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.mask import Mask
from coalhmm.prepare.gaps import SHORTEST_GAP, longest_silence, usual_spacing
from coalhmm.prepare.masks import Masks

_MANY_CONTIGS = 20
_REGION_EDGE = 20  # spacings from the last record to the edge of a region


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
    contigs: Sequence[Haplotypes], listed_samples: int, masks: Masks, find_gaps: bool
) -> list[Haplotypes]:
    if not contigs or contigs[0].records is None:
        return list(contigs)
    spacing = usual_spacing(contigs)
    furthest = _REGION_EDGE * spacing
    flank = _usual_flank(contigs, furthest) if np.isfinite(spacing) else 0.0
    if masks.keep:
        furthest = longest_silence(contigs, listed_samples) if find_gaps else np.inf
    if find_gaps and not np.isfinite(spacing):
        furthest = SHORTEST_GAP
    stretched = []
    for data in contigs:
        if (wanted := masks.wanted(data)) is not None:
            data = _stretched(data, *_reach(wanted, data, furthest))
        elif flank and data.start - data.origin <= _REGION_EDGE * spacing:
            data = _stretched(data, data.origin, data.end + round(flank))
        stretched.append(data)
    return stretched
