"""Where a file that lists only variants was sequenced.

Variants keep coming wherever bases are called, even where one individual is homozygous: the other
samples, and the reference, still differ. A stretch without any record that is far longer than the
usual spacing was therefore not called. The fewer the haplotypes, the longer a true silence can be.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from coalhmm.data.arrays import Array
from coalhmm.data.cohort import Cohort
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.mask import Mask
from coalhmm.data.windows import BASES
from coalhmm.errors import listing

log = logging.getLogger(__name__)

SHORTEST_GAP = 10_000
_MANY_SAMPLES = 5
_FOR_MANY, _FOR_FEW, _FOR_A_PAIR = 150, 250, 500  # spacings that make a gap, by the haplotypes compared


def _silences(data: Haplotypes) -> tuple[Array, Array, Array]:
    """The start, the end and the called bases of each stretch without a record."""
    runs = np.column_stack([data.positions, data.positions + 1]) if data.records is None else data.records
    left, right = np.maximum.accumulate(np.append(data.start, runs[:, 1])), np.append(runs[:, 0], data.end)
    return left, right, BASES.within(data.called, right) - BASES.within(data.called, left)


def usual_spacing(contigs: Sequence[Haplotypes]) -> float:
    """The mean distance between records, with the longest twentieth cut short."""
    between = np.concatenate([_silences(data)[2][1:-1] for data in contigs])
    between = between[between > 0] + 1
    if not between.size:
        return float("inf")
    return float(np.minimum(between, np.quantile(between, 0.95, method="lower")).mean())


def _spacings_in_a_gap(contigs: Sequence[Haplotypes], listed_samples: int) -> int:
    data = max(contigs, key=lambda data: data.num_sites)
    if max(listed_samples, data.num_haplotypes // 2) >= _MANY_SAMPLES:
        return _FOR_MANY
    has_outgroup = (data.differences == 0).sum() > 0.05 * data.num_sites
    return _FOR_FEW if has_outgroup or listed_samples > 1 else _FOR_A_PAIR


def longest_silence(contigs: Sequence[Haplotypes], listed_samples: int) -> float:
    return max(SHORTEST_GAP, _spacings_in_a_gap(contigs, listed_samples) * usual_spacing(contigs))


def without_gaps(cohort: Cohort) -> Cohort:
    """Uncall the gaps, and note them in the parameters."""
    if "gaps" in cohort.parameters:
        return cohort
    every, guidance, found = cohort.haplotypes, cohort.guidance, []
    spacings = _spacings_in_a_gap(every, guidance.listed_samples)
    longest = longest_silence(every, guidance.listed_samples)
    for index, data in enumerate(every if guidance.find_gaps else ()):
        # Among few haplotypes a long silence may be real, so the input or a keep-mask has the last word.
        stated = (
            spacings > _FOR_MANY
            if data.records is None
            else spacings == _FOR_A_PAIR and guidance.has_keep_mask
        )
        if not stated and data.end - data.start > longest:
            left, right, silent = _silences(data)
            gaps = Mask.of(left[silent > longest], right[silent > longest])
            every[index] = replace(data, called=data.called - gaps)
            found.append((data.contig, gaps))
    return replace(
        cohort.with_haplotypes(every), parameters={**cohort.parameters, "gaps": _report_gaps(found)}
    )


def _report_gaps(found: list[tuple[str, Mask]]) -> dict[str, Any]:
    every = [
        (b - a, f"{name}:{a:.0f}-{b - 1:.0f}")
        for name, m in found
        for a, b in zip(m.starts, m.ends, strict=True)
    ]
    longest = [where for _, where in sorted(every, reverse=True)]
    bases = int(sum(length for length, _ in every))
    if every:
        log.info(
            "%s bases without any record are treated as uncalled: %s.", f"{bases:,}", listing(longest, 3)
        )
    return {"count": len(every), "bases": bases, "longest": longest[:10]}
