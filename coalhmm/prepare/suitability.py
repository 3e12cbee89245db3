"""Whether data can be taken as sequence, which holds every variant of its called bases."""

import numpy as np

from coalhmm.data.arrays import Ints
from coalhmm.data.cohort import Cohort, Contig
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.history import Prior
from coalhmm.prepare import linkage
from coalhmm.prepare.stretches import Lineup

FEWEST_SITES = 200  # below this, nothing can be told
_LOW_DIVERSITY = 3.5e-4
_USUAL_RATIO, _LEAST_RATIO = 1.15, 0.5  # of recombination to mutation: if a rate is not given; in any case
_TOO_RECOMBINED = 1.7  # times what simulated sequence gives
_BY_MISCALLS = 0.01  # of the neighbours
_DISTANCES, _TAG_CONTRAST = np.array([10, 100, 1000, 3000]), 6  # patchy whole genomes reach 3


def why_tags(genome: Lineup, has_keep_mask: bool) -> str | None:
    """What shows that only short loci were sequenced, or None. No gaps may have been inferred yet."""
    data = genome.data
    if data.num_sites < FEWEST_SITES or data.bin_size > 1:
        return None
    is_told = has_keep_mask or data.evidence.states_called
    all_vary = np.diff(np.searchsorted(data.positions, genome.ends), prepend=0).all()
    if (
        all_vary
        and not is_told
        and (genome.ends - genome.starts < 300).sum() > max(100, len(genome.ends) / 2)
    ):
        return "its contigs are single short loci, as in RAD data, and those without a variant are absent"
    at = genome.called_before(data.positions)
    spacing, some = np.diff(at), at[:: 1 + len(at) // 20_000]
    breaks = spacing > max(500, 20 * np.median(spacing))
    in_tags = breaks.sum() >= 50 and spacing[~breaks].sum() < min(0.2 * spacing.sum(), 2000 * breaks.sum())
    pairs = np.diff([np.searchsorted(at, some + distance).sum() for distance in _DISTANCES])
    near, _, far = (pairs + np.array([-2, 0, 2]) * np.sqrt(pairs + 1)) / np.diff(_DISTANCES)
    if in_tags or (near > _TAG_CONTRAST * far and at[-1] > 10 * _DISTANCES[-1]):
        return "its sites come in short clusters with empty stretches between them, as in RAD or capture data"
    return None


def why_chosen(data: Haplotypes, cohort: Cohort, kept_share: float) -> str | None:
    """What shows that the SNPs were chosen from among more, or None. `data` is the cohort, lined up."""
    if data.num_sites < FEWEST_SITES or data.bin_size > 1:
        return None
    copies, observed = data.allele_counts
    minor, haplotypes = np.minimum(copies, observed - copies), int(np.median(observed))
    spectrum = np.bincount(minor, minlength=4)
    if reason := _lacks_rare_variants(spectrum, haplotypes):
        return reason
    if len(data.samples.names) >= 3 and len(sites := linkage.some_of(linkage.varying(data))) >= FEWEST_SITES:
        copied = linkage.copies(data, sites)
        if copied.far >= 12 and 4 * copied.near < copied.far:
            return "neighbouring SNPs are less often in strong LD than distant ones, as after pruning"
    bases, longest = (
        data.called.length * kept_share,
        max(cohort.contigs, key=lambda c: c.haplotypes.num_sites),
    )
    diversity, expected = data.differences.sum() / bases, _expected_diversity(cohort, longest)
    if diversity > max(_LOW_DIVERSITY, expected / 2) or observed.max() < 2:
        return None
    density = (
        f"it has {1e6 * data.num_sites / bases:,.0f} sites per Mb and a heterozygosity of {diversity:.2g}"
    )
    common, tightly_linked = linkage.some_of(linkage.varying(data, 0.1)), False
    if len(common) > 6 and data.num_haplotypes >= linkage.FEWEST_HAPLOTYPES:
        unphased = len(longest.haplotypes.unphased) / len(data.samples.names)
        recombined = int(linkage.recombined(data, common, _least_gametes(haplotypes)).sum())
        ratio = rate_ratio(cohort) / kept_share
        limit = (len(common) - 1) * _most_recombined(spectrum, haplotypes, ratio) * (1 - 0.4 * unphased)
        if recombined - 2 * np.sqrt(recombined) > limit:
            share = recombined / (len(common) - 1)
            return f"{density}, yet {share:.0%} of neighbouring common SNPs have recombined, as on an array"
        if len(common) > 100 and linkage.copies(data, common).near < 0.02 * len(common) and ratio < 20:
            return f"{density}, and neighbouring SNPs are hardly ever in strong LD, as after pruning"
        tightly_linked = len(common) > 100 and recombined < 0.8 * limit
    if not tightly_linked and data.num_sites / bases < 5e-4 and diversity < min(1e-4, 0.15 * expected):
        return f"{density}, where the demography and mutation rate predict {expected:.2g}"
    return None


def _neutral_singletons(spectrum: Ints, haplotypes: int) -> float:
    return spectrum[1:].sum() / (1 / np.arange(1, max(haplotypes, 2))).sum()


def _least_gametes(haplotypes: int) -> int:
    """A lone fourth gamete is often a miscall, but few haplotypes seldom show two."""
    return 1 if haplotypes < 20 else 2


def _most_recombined(spectrum: Ints, haplotypes: int, ratio: float) -> float:
    """A bottleneck that removes rare variants also tightens linkage; choosing common SNPs does not."""
    usual = linkage.usually_recombined(haplotypes, ratio, least := _least_gametes(haplotypes))
    usual += _BY_MISCALLS * (least == 1)
    rare = np.arange(1, max(haplotypes // 25, 1) + 1)  # in many haplotypes, miscalls add copies to singletons
    neutral = _neutral_singletons(spectrum, haplotypes) * (1 / rare).sum()
    return _TOO_RECOMBINED * usual * np.clip(spectrum[1 : len(rare) + 1].sum() / neutral, 0.7, 1)


def _lacks_rare_variants(spectrum: Ints, haplotypes: int) -> str | None:
    """Inbred lines have no singletons, and large panels lose little by dropping them."""
    neutral, advice = _neutral_singletons(spectrum, haplotypes), "as on an array or after a frequency filter"
    if haplotypes >= 40 and neutral >= 33 and (rare := spectrum[1:3].sum()) < 0.03 * neutral:
        return (
            f"its spectrum has {rare:,} sites with one or two copies of the minor allele where about "
            f"{1.5 * neutral:,.0f} are expected, {advice}"
        )
    edge = 1 + int(np.argmax(np.cumsum(spectrum[1:]) > 0.02 * neutral))
    if 10 <= haplotypes < 50 and edge > 1 and neutral >= 50 and edge + 1 < len(spectrum):
        first, second = spectrum[edge : edge + 2]
        if first > spectrum[1:].max() / 2 and second > first / 5:  # a family's spectrum rises gradually
            return f"its spectrum begins abruptly at {edge} copies of the minor allele, {advice}"
    return None


def _expected_diversity(cohort: Cohort, contig: Contig) -> float:
    if not isinstance(cohort.prior, Prior) or contig.mutation is None:
        return 0.0
    return 2 * contig.mutation.mean_rate * min(history.mean_time for history in cohort.prior.histories)


def rate_ratio(cohort: Cohort) -> float:
    """Of recombination to mutation."""
    contig = max(cohort.contigs, key=lambda own: own.haplotypes.num_sites)
    if contig.mutation is None or contig.recombination is None:
        return _USUAL_RATIO
    span = contig.haplotypes.start, contig.haplotypes.end
    return max(
        _LEAST_RATIO, np.ptp(contig.recombination.at(span)) / max(np.ptp(contig.mutation.at(span)), 1e-300)
    )
