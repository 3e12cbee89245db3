"""`inspect`: the figures that describe a cohort."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from coalhmm.analyses.inspection.samples import depths, diploid_male_x, duplicates, tallies
from coalhmm.analyses.inspection.tracks import Tracks, tracks_of
from coalhmm.prepare.callset import model_call_set
from coalhmm.prepare.entry import Source, read_cohort
from coalhmm.prepare.rates import sites_outside
from coalhmm.prepare.refusals import why_calls_are_missing
from coalhmm.prepare.relatives import call_errors
from coalhmm.prepare.stretches import Lineup
from coalhmm.prepare.suitability import FEWEST_SITES

FREQUENCY_EDGES = (0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5)


@dataclass(frozen=True, kw_only=True)
class Inspection:
    """A summary of a cohort. Dictionaries are by sample, unless they say otherwise.

    Attributes:
        unphased: Where each sample without contig-wide phase first shows it.
        spectrum: The share of segregating sites with a minor allele frequency in each bin of
            `FREQUENCY_EDGES`, upper edge included.
        diversity: Mean differences between two haplotypes, per called base.
        heterozygosity: Heterozygous sites per base at which the sample was called; diploids only.
        missingness: The share of calls that are missing or masked.
        gaps: The `count`, `bases` and `longest` of the stretches without records.
        mapped_share: The share of sites between the ends of the genetic map; None without one.
        data: `"sequence"` or `"array"`; None if there are too few sites to tell.
        evidence: Why it is not sequence.
        refusal: Any other fault for which the analyses refuse it.
        left_out: Like `gaps`, for each reason for which bases are left out.
        masked: The share of the called bases that is masked for this sample alone.
        kept_share: Of the real SNPs of the called bases, the share that is in the input.
        depth: Mean reads a call, where the input has depths.
        lost_heterozygotes, false_heterozygotes: As a share, and per base; for samples that have any.
        genotype_error, switch_rate: For each allele, and for each individual and cM, in the long tracts that
            relatives share; None without such tracts, a recombination rate or phase.
        duplicates: Pairs of samples with nearly the same genotypes.
        diploid_male_x: Samples that are written as diploid on X, but are homozygous there.
        tracks: The same along the genome, for `coalhmm.plot.plot_inspection`.
    """

    contigs: list[str]
    ploidy: dict[str, int]
    unphased: dict[str, str]
    sites: int
    segregating_sites: int
    span: float
    called_bases: float
    spectrum: list[float]
    diversity: float
    heterozygosity: dict[str, float]
    missingness: dict[str, float]
    gaps: dict[str, object]
    mapped_share: float | None
    centimorgans: float | None
    data: str | None
    evidence: str | None
    refusal: str | None
    left_out: dict[str, Any]
    masked: dict[str, float]
    kept_share: float
    depth: dict[str, float]
    lost_heterozygotes: dict[str, float]
    false_heterozygotes: dict[str, float]
    genotype_error: float | None
    switch_rate: float | None
    duplicates: list[tuple[str, str]]
    diploid_male_x: list[str]
    tracks: Tracks = field(repr=False)


def inspect(cohort: Source) -> Inspection:
    """Summarise the samples and sites, and what the model of the call set finds."""
    given = read_cohort(cohort)
    calls = model_call_set(given)
    cohort = calls.cohort
    every, samples = cohort.haplotypes, cohort.samples
    whole, notes = Lineup.of(every).data, cohort.parameters
    copies, observed = whole.allele_counts
    varies = (copies > 0) & (copies < observed)
    minor = np.minimum(copies, observed - copies)[varies] / observed[varies]
    bins = np.bincount(np.searchsorted(FREQUENCY_EDGES, minor) - 1, minlength=len(FREQUENCY_EDGES) - 1)
    called, sites = whole.called.length, len(copies)
    heterozygous, seen, missing = tallies(whole)
    maps = [(contig.haplotypes, contig.recombination) for contig in cohort.contigs if contig.recombination]
    evidence = calls.not_sequence
    errors = call_errors(given if evidence else cohort, "array" if evidence else "sequence")
    return Inspection(
        contigs=[data.contig for data in every],
        ploidy=dict(zip(samples.names, samples.ploidy.tolist(), strict=True)),
        unphased={samples.names[i]: f"{d.contig}:{at}" for d in every[::-1] for i, at in d.unphased.items()},
        sites=sites,
        segregating_sites=int(varies.sum()),
        span=float(sum(data.end - data.start for data in every)),
        called_bases=called,
        spectrum=(bins / max(1, bins.sum())).tolist(),
        diversity=float((2 * minor * (1 - minor) / (1 - 1 / observed[varies])).sum() / called),
        heterozygosity={samples.names[i]: heterozygous[i] / seen[i] for i in np.flatnonzero(seen > 0)},
        missingness=dict(zip(samples.names, (missing / max(1, sites)).tolist(), strict=True)),
        gaps=dict(notes["gaps"]),
        mapped_share=1 - sum(sites_outside(*pair) for pair in maps) / max(1, sites) if maps else None,
        centimorgans=sum(100 * float(np.ptp(own.at([d.start, d.end]))) for d, own in maps) if maps else None,
        data="array" if evidence else "sequence" if sites >= FEWEST_SITES else None,
        evidence=evidence,
        refusal=why_calls_are_missing(given) or calls.unusable,
        left_out=dict(notes["left_out"]),
        masked={
            samples.names[i]: (mask & whole.called).length / called for i, mask in whole.uncalled.items()
        },
        kept_share=calls.kept_share,
        depth=depths(whole),
        lost_heterozygotes=dict(notes["lost_heterozygotes"]),
        false_heterozygotes=dict(notes["false_heterozygotes"]),
        genotype_error=errors.genotype_error if errors else None,
        switch_rate=errors.switch_rate if errors else None,
        duplicates=duplicates(whole),
        diploid_male_x=diploid_male_x(every),
        tracks=tracks_of(given, calls),
    )
