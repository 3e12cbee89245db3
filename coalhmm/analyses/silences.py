"""A guard for analyses that would take a stretch without variants for recent coalescence."""

import logging
from dataclasses import replace

import numpy as np

from coalhmm.data.cohort import Cohort
from coalhmm.data.mask import Mask
from coalhmm.data.rates import RateMap
from coalhmm.io.gaps import SHORTEST_GAP

logger = logging.getLogger(__name__)

_FEWEST_HAPLOTYPES, _SPACINGS = 10, 300  # fewer haplotypes can truly be alike for that long


def without_silences(cohort: Cohort, data: str) -> Cohort:
    """Uncall long stretches that have no site although they are said to be called.

    `load` finds gaps in files that list only variants, but believes a matrix's span and a gVCF's blocks.
    """
    every = [contig.haplotypes for contig in cohort.contigs]
    if data != "sequence" or every[0].num_haplotypes < _FEWEST_HAPLOTYPES:
        return cohort
    edges = [np.concatenate([[own.start - 1], own.positions, [own.end]]) for own in every]
    bases = [np.diff(RateMap.flat(1).within(own.called, at)) for own, at in zip(every, edges, strict=True)]
    longest = max(SHORTEST_GAP, _SPACINGS * float(np.median(np.concatenate(bases))) / np.log(2))
    count = sum(np.count_nonzero(own > longest) for own in bases)
    if not count or cohort.parameters.get("find_gaps") is False:
        return cohort
    logger.warning(
        "Stretches of over %s called bases without a variant are treated as uncalled: %d. "
        "--no-find-gaps keeps them.",
        f"{longest:,.0f}",
        count,
    )
    gaps = (
        Mask.of(at[:-1][own > longest] + 1, at[1:][own > longest])
        for at, own in zip(edges, bases, strict=True)
    )
    contigs = (
        replace(contig, haplotypes=replace(own, called=own.called - gap))
        for contig, own, gap in zip(cohort.contigs, every, gaps, strict=True)
    )
    return replace(cohort, contigs=tuple(contigs))
