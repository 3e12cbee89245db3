"""What an input holds, before anything is decoded."""

from dataclasses import dataclass

import numpy as np

from coalhmm.data.arrays import Array, Floats, Words
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.prepare.callset import model_call_set
from coalhmm.prepare.entry import Source, read_cohort
from coalhmm.prepare.rates import sites_outside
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


def inspect(cohort: Source) -> Inspection:
    """Summarise samples, phase, density, spectrum, missingness, gaps and map coverage."""
    calls = model_call_set(read_cohort(cohort))
    cohort = calls.cohort
    every, samples = cohort.haplotypes, cohort.samples
    copies, observed = np.concatenate([data.allele_counts for data in every], axis=1)
    varies = (copies > 0) & (copies < observed)
    minor = np.minimum(copies, observed - copies)[varies] / observed[varies]
    bins = np.bincount(np.searchsorted(FREQUENCY_EDGES, minor) - 1, minlength=len(FREQUENCY_EDGES) - 1)
    called, sites = sum(data.called.length for data in every), len(copies)
    heterozygous, seen, missing = sum(map(_by_sample, every), np.zeros((3, len(samples.names))))
    maps = [(contig.haplotypes, contig.recombination) for contig in cohort.contigs if contig.recombination]
    evidence = calls.not_sequence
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
        gaps=dict(cohort.parameters["gaps"]),
        mapped_share=1 - sum(sites_outside(*pair) for pair in maps) / max(1, sites) if maps else None,
        centimorgans=sum(100 * float(np.ptp(own.at([d.start, d.end]))) for d, own in maps) if maps else None,
        data="array" if evidence else "sequence" if sites >= FEWEST_SITES else None,
        evidence=evidence,
    )


def _ones(words: Words) -> Array:
    return np.bitwise_count(words).sum(axis=1)


def _by_sample(data: Haplotypes) -> Floats:
    """Each sample's heterozygous sites, the bases where it could have shown one, and its missing calls."""
    ploidy, first, last = data.samples.ploidy, data.samples.first, data.samples.last
    differ, hidden = data.alleles[first] ^ data.alleles[last], np.zeros(len(ploidy))
    bases = np.where(ploidy > 1, data.called.length, 0.0)
    if data.unobserved is not None:
        either = data.unobserved[first] | data.unobserved[last]
        differ, hidden = differ & ~either, _ones(either)
        masked = 0 if data.masked is None else _ones(data.masked[first])
        for sample, mask in data.uncalled.items():
            bases[sample] -= (mask & data.called).length
        bases *= (data.num_sites - hidden) / np.maximum(1, data.num_sites - masked)
    return np.array([_ones(differ), bases.clip(0), hidden])
