"""Whether data can be taken as sequence, which holds every variant of its called bases.

Low density alone proves nothing, since small populations have it too. But there, neighbouring sites
share a genealogy just as often as in large ones, whereas thinning puts recombinations between them.
"""

from typing import NamedTuple

import numpy as np

from coalhmm.data import bits
from coalhmm.data.cohort import Cohort, Contig
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.history import Prior
from coalhmm.errors import InputError

FEWEST_SITES = 200  # below this, nothing can be told
_CONTIGS_JUDGED, _SITES_COMPARED, _SAMPLES_COMPARED = 200, 5000, 200
_LOW_DIVERSITY = 3.5e-4
_USUAL_RATIO = 1.5  # of recombination to mutation, taken if a rate is not given


class Linkage(NamedTuple):
    """Of so many pairs of neighbouring common SNPs: how many show all four gametes, and how many
    of the SNPs have a near copy (r2 > 0.9) among the next five."""

    pairs: int
    recombined: int
    copied: int


def require_sequence(cohort: Cohort) -> None:
    """Refuse array, LD-pruned, frequency-filtered and RAD data, where their sites show it."""
    if not cohort.guidance.assume_sequence and (reason := why_not_sequence(cohort)):
        raise InputError(
            f"{cohort.source} does not look like sequence data: {reason}. Taken as sequence, the absent "
            "variants would make every ancestor too recent. Use --data array for array or pruned SNPs "
            "(XSMC and Ne(t) need sequence), and a --keep-mask of the sequenced bases for RAD or capture "
            "data. If every variant of the called bases is there, give --assume-sequence."
        )


def why_not_sequence(cohort: Cohort) -> str | None:
    """What shows that variants were left out, or None."""
    contigs = sorted(cohort.contigs, key=lambda contig: -contig.haplotypes.num_sites)[:_CONTIGS_JUDGED]
    every = [contig.haplotypes for contig in contigs]
    sites, bases = sum(data.num_sites for data in every), sum(data.called.length for data in every)
    if sites < FEWEST_SITES or every[0].bin_size > 1:
        return None
    if reason := _clustered(every, cohort.parameters.get("gaps", {}).get("count", 0)):
        return reason
    copies, observed = np.concatenate([data.allele_counts for data in every], axis=1)
    if reason := _lacks_rare_variants(np.minimum(copies, observed - copies), int(np.median(observed))):
        return reason
    diversity = sum(data.differences.sum() for data in every) / bases
    expected = _expected_diversity(cohort, contigs[0])
    if diversity > max(_LOW_DIVERSITY, expected / 2) or observed.max() < 2:
        return None
    density = f"it has {1e6 * sites / bases:,.0f} sites per Mb and a heterozygosity of {diversity:.2g}"
    pairs, recombined, copied = np.sum([linkage(data) for data in every[:20]], axis=0)
    ratio = max(_USUAL_RATIO, _rate_ratio(contigs[0]))
    # Simulated sequence gives about 0.05 at the usual ratio, and half of that without phase.
    limit = (0.1 - 0.04 * len(every[0].unphased) / len(cohort.samples.names)) * (ratio / _USUAL_RATIO) ** 0.8
    if recombined - 2 * np.sqrt(recombined) > limit * pairs:
        share = recombined / pairs
        return f"{density}, yet {share:.0%} of neighbouring common SNPs have recombined, as on an array"
    if pairs >= 100 and copied < 0.02 * pairs and ratio < 20:
        return f"{density}, and neighbouring SNPs are hardly ever in strong LD, as after pruning"
    tightly_linked = pairs >= 100 and recombined < 0.7 * limit * pairs
    if not tightly_linked and sites / bases < 5e-4 and diversity < min(1e-4, 0.15 * expected):
        return f"{density}, where the demography and mutation rate predict {expected:.2g}"
    return None


def _clustered(every: list[Haplotypes], gaps_found: int) -> str | None:
    loci = [d for d in every if d.num_sites and d.positions[-1] + 1 == d.end < 2000 and d.end - d.start < 200]
    if 2 * len(loci) > _CONTIGS_JUDGED:
        return "its contigs are single short loci, as in RAD data, of unknown sequenced length"
    steps = []
    for data in (data for data in every if data.num_sites):
        # Bases that a mask leaves out do not count; those that were only guessed to be gaps do.
        stretch = np.searchsorted(data.called.starts, data.positions, "right") - 1
        skipped = np.append(0, np.cumsum(data.called.starts[1:] - data.called.ends[:-1]))
        steps.append(np.diff(data.positions - (gaps_found < 50) * skipped[stretch]))
    spacing = np.concatenate(steps)
    if len(spacing) < FEWEST_SITES // 2:
        return None
    closest, close, typical, far = np.quantile(spacing, [0.1, 0.2, 0.5, 0.95])
    breaks = spacing > max(500, 20 * typical)
    in_tags = breaks.sum() >= 50 and spacing[~breaks].sum() < min(0.2 * spacing.sum(), 2000 * breaks.sum())
    # For sites at random, these ratios are 0.15 and 0.07; one real diploid gives about half of that.
    if in_tags or (closest < 200 and (closest < 0.015 * typical or close < 0.005 * far)):
        return "its sites come in short clusters with empty stretches between them, as in RAD or capture data"
    return None


def _lacks_rare_variants(minor: np.ndarray, haplotypes: int) -> str | None:
    """Doubletons count as rare, since inbred lines have no singletons and panels often drop them."""
    if haplotypes < 40:
        return None
    neutral = 1.5 / (1 / np.arange(1, haplotypes)).sum() * (minor > 0).sum()
    rare = int(((minor > 0) & (minor <= 2)).sum())
    if neutral >= 50 and rare < 0.02 * neutral:
        return (
            f"its spectrum has {rare:,} sites with one or two copies of the minor allele where about "
            f"{neutral:,.0f} are expected, as on an array or after a frequency filter"
        )
    return None


def _expected_diversity(cohort: Cohort, contig: Contig) -> float:
    if not isinstance(cohort.prior, Prior) or contig.mutation is None:
        return 0.0
    return 2 * contig.mutation.mean_rate * min(history.mean_time for history in cohort.prior.histories)


def _rate_ratio(contig: Contig) -> float:
    if contig.mutation is None or contig.recombination is None:
        return _USUAL_RATIO
    span = contig.haplotypes.start, contig.haplotypes.end
    return float(np.ptp(contig.recombination.at(span)) / np.ptp(contig.mutation.at(span)))


def linkage(data: Haplotypes) -> Linkage:
    copies, observed = data.allele_counts
    common = np.flatnonzero(np.minimum(copies, observed - copies) >= np.maximum(2, 0.1 * observed))
    if len(common) < 7 or data.num_haplotypes < 10:
        return Linkage(0, 0, 0)
    if len(common) > _SITES_COMPARED:  # runs of 100 from along the whole contig
        starts = np.linspace(0, len(common) - 100, _SITES_COMPARED // 100).astype(np.int64)
        common = common[(starts[:, None] + np.arange(100)).ravel()]
    count = len(data.samples.names)
    chosen = np.unique(np.linspace(0, count - 1, min(count, _SAMPLES_COMPARED)).astype(np.int64))
    rows = np.append(data.samples.first[chosen], data.samples.last[chosen])

    def at_common(words: np.ndarray) -> np.ndarray:
        return bits.unpack(bits.take_sites(words[rows], data.num_sites, common), len(common))

    alleles = at_common(data.alleles).reshape(2, len(chosen), -1)
    seen = (
        np.ones_like(alleles)
        if data.unobserved is None
        else ~at_common(data.unobserved).reshape(alleles.shape)
    )
    unsure = (alleles[0] != alleles[1]) & np.isin(chosen, list(data.unphased))[:, None]
    known = seen[..., 1:] & seen[..., :-1] & ~(unsure[:, 1:] & unsure[:, :-1])
    gamete = alleles[..., 1:] * np.uint8(2) + alleles[..., :-1]
    rarest = np.min([((gamete == kind) & known).sum(axis=(0, 1)) for kind in range(4)], axis=0)

    dosage, typed = alleles.sum(axis=0, dtype=np.float32), seen[0] & seen[1]
    dosage = (dosage - (dosage * typed).sum(axis=0) / np.maximum(typed.sum(axis=0), 1)) * typed
    copied = np.zeros(len(common), bool)
    for step in range(1, 6):
        here, there = dosage[:, :-step] * typed[:, step:], dosage[:, step:] * typed[:, :-step]
        copied[:-step] |= (here * there).sum(axis=0) ** 2 > 0.9 * (here**2).sum(axis=0) * (there**2).sum(
            axis=0
        )
    return Linkage(len(common) - 1, int((rarest >= 0.01 * len(rows)).sum()), int(copied.sum()))
