"""Call sets that lack information which no model can put back."""

import numpy as np

from coalhmm.data import bits
from coalhmm.data.arrays import Floats
from coalhmm.data.cohort import Cohort
from coalhmm.data.evidence import base_codes
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.history import Prior
from coalhmm.data.mask import NOTHING, Mask
from coalhmm.errors import InputError, listing
from coalhmm.prepare.suitability import FEWEST_SITES

_LEAST_SENSITIVITY = 0.25
_WITHIN_A_READ, _LEAST_ABSENT, _MOST_COHORTS = 30, 0.04, 10  # bases; of the sites; how many are tried
_MOST_DEAMINATED = 0.65  # of a sample's heterozygotes; modern genomes have 0.3 to 0.45
_PRIOR_TOO_YOUNG, _PRIOR_TOO_OLD = 8, 25
_SHOWN_BY_ARRAYS, _MOST_MERGED = 1200, 0.25  # generations; of the pairs
_LEAST_MORGANS_TIMES_AGE = 20  # so that the data span dozens of genealogies


def why_calls_are_missing(cohort: Cohort) -> str | None:
    """What shows that there is no call at all, or that missing calls stand for the reference's allele."""
    counts, samples = np.zeros((3, len(cohort.samples.names)), np.int64), cohort.samples
    if not cohort.num_sites or all(data.missing is None for data in cohort.haplotypes):
        return None
    for data in cohort.haplotypes:
        missing = np.zeros_like(data.alleles) if data.missing is None else data.missing
        with_alt = data.alleles[samples.first] | data.alleles[samples.last]
        without_call = missing[samples.first] & missing[samples.last]
        counts += [bits.row_sums(own) for own in (with_alt, without_call, data.heterozygous)]
    carried, absent, heterozygous = counts
    if (absent == cohort.num_sites).all():
        return (
            f"every call at its {cohort.num_sites:,} SNPs is missing, or has no reads. Check the filters "
            "that were applied to the file"
        )
    reference = cohort.num_sites - carried - absent
    merged = (reference <= 0.02 * heterozygous) & (carried >= 50) & (absent > 0.1 * carried)
    if not merged.any() or max(len(merged), cohort.guidance.listed_samples) < 2:
        return None
    return (
        "there are missing calls but next to no 0/0 calls for "
        f"{listing(np.array(samples.names)[merged], 3)}, as when files of single samples are merged. The "
        "file cannot say where a sample matches the reference and where it was not called. Call the "
        "samples jointly, or merge their gVCFs; or use bcftools merge --missing-to-ref, and give "
        "--sample-keep-masks"
    )


def require_calls(cohort: Cohort) -> None:
    if not cohort.guidance.trust_calls and (reason := why_calls_are_missing(cohort)):
        raise InputError(f"{cohort.source}: {reason}.")


def why_called_apart(data: Haplotypes, listed_samples: int) -> str | None:
    """A cohort that was called alone has no call at the others' private sites, though reads cover them.

    So its samples are all missing at one site and all called at the next, closer than a read is long.
    """
    if data.missing is None or data.num_sites < FEWEST_SITES:
        return None
    absent, sites = data.missing[data.samples.first] & data.missing[data.samples.last], data.num_sites
    counts, close = bits.row_sums(absent), np.flatnonzero(np.diff(data.positions) <= _WITHIN_A_READ)
    untried = (counts >= _LEAST_ABSENT * sites) & (counts < sites)
    for _ in range(_MOST_COHORTS):
        if not untried.any():
            break
        sample = np.flatnonzero(untried)[counts[untried].argmin()]
        both = bits.row_sums(absent & absent[sample])
        alike = both / counts[sample] - (counts - both) / (sites - counts[sample]) > 0.3
        untried &= ~alike
        if not 2 <= alike.sum() < max(listed_samples, len(alike)):
            continue
        missing = bits.column_sums(absent[alike], sites)
        gone, called = missing == alike.sum(), missing <= alike.sum() // 3
        abrupt = (gone[close] & called[close + 1]) | (called[close] & gone[close + 1])
        by_chance = 2 * gone.mean() * called.mean() * len(close)
        if gone.mean() >= _LEAST_ABSENT and abrupt.sum() >= max(by_chance / 2, 20):
            return (
                f"samples {listing(np.array(data.samples.names)[alike], 3)} all lack a call at "
                f"{gone.mean():.0%} of the SNPs, though they are called a few bases away, as when cohorts "
                "that were called apart are merged. Those calls stand for 0/0, and as missing they would "
                "make every ancestor too old. Call the samples jointly, analyse each cohort's own file, or "
                "use bcftools merge --missing-to-ref"
            )
    return None


def stranded(data: Haplotypes) -> Mask:
    """SNPs of an all-sites file whose neighbours are uncalled: a filter took the bases, but spared these."""
    if data.records is not None or not data.evidence.states_called or data.num_sites < FEWEST_SITES:
        return NOTHING
    at = data.positions[~data.called.contains(data.positions - 1) & ~data.called.contains(data.positions + 1)]
    return Mask.of(at, at + 1)


def why_bases_are_lost(data: Haplotypes) -> str | None:
    if not data.evidence.states_called or data.num_sites < FEWEST_SITES or data.bin_size > 1:
        return None
    stretch = np.searchsorted(data.called.starts, data.positions, "right") - 1
    if np.mean((data.called.ends - data.called.starts)[stretch] <= 4) < 0.6:
        return None
    return (
        f"it lists invariant bases, as an all-sites VCF or a gVCF does, but only {data.called.length:,.0f} "
        f"bases are called for {data.num_sites:,} SNPs, and most SNPs have next to none beside them. A "
        "filter, such as one on QUAL or GQ, seems to have taken the invariant records, which would make "
        "every ancestor too old. Filter the variants alone; or keep only the variants, and give a "
        "--keep-mask of the called bases"
    )


def why_too_shallow(names: tuple[str, ...], sensitivity: Floats) -> str | None:
    if not (shallow := sensitivity < _LEAST_SENSITIVITY).any():
        return None
    return (
        f"sample {listing(np.array(names)[shallow], 3)} has so few reads that under "
        f"{_LEAST_SENSITIVITY:.0%} of its heterozygotes were called. Leave it out with --samples, or impute "
        "it from a reference panel"
    )


def why_ancient(data: Haplotypes, refs: np.ndarray, alts: np.ndarray) -> str | None:
    """Old DNA has lost the amine of many a C, which then reads as T, or as A for G on the other strand."""
    changes = base_codes(refs) << 8 | base_codes(alts)
    deaminated = bits.pack(np.isin(changes, (ord("C") << 8 | ord("T"), ord("G") << 8 | ord("A"))))
    if len(np.unique(changes[:: 1 + len(changes) // 2000])) < 6:  # a simulation's few letters say nothing
        return None
    damaged, every = bits.row_sums(data.heterozygous & deaminated), bits.row_sums(data.heterozygous)
    if not (old := (every >= FEWEST_SITES) & (damaged > _MOST_DEAMINATED * every)).any():
        return None
    return (
        f"{(damaged / np.maximum(every, 1))[old].min():.0%} or more of the heterozygotes of sample "
        f"{listing(np.array(data.samples.names)[old], 3)} are C>T or G>A, as in ancient or damaged DNA. "
        "Every sample is taken to be modern. Leave it out with --samples"
    )


def require_plausible(prior: Prior, cohort: Cohort) -> None:
    """Refuse a prior that the diversity of sequence data contradicts many times over."""
    if cohort.guidance.assume_sequence or cohort.guidance.trust_calls or cohort.num_sites < FEWEST_SITES:
        return
    observed = sum(data.differences.sum() for data in cohort.haplotypes) / (2 * cohort.exposure)
    means = [history.mean_time for history in prior.histories]
    if observed * sum(contig.morgans for contig in cohort.contigs) < _LEAST_MORGANS_TIMES_AGE:
        return
    # Two haplotypes may well be closer than their population, as in an inbred individual.
    too_old = len(cohort.samples.names) > 2 and _PRIOR_TOO_OLD * observed < min(means)
    if too_old or observed > _PRIOR_TOO_YOUNG * max(means):
        raise InputError(
            f"{cohort.source}: its diversity gives a mean TMRCA of {observed:,.0f} generations, but the "
            f"prior has {min(means) if too_old else max(means):,.0f}, which would distort every estimate. "
            "Check the mutation rate (per base per generation) and the size history (diploid individuals), "
            "or give --demography auto to fit one."
        )


def require_old_times(learnt: Prior, cohort: Cohort) -> None:
    """An array shows next to nothing of what lies behind a small population, which may be far larger."""
    if (merged := 1 - float(learnt.histories[0].survival(_SHOWN_BY_ARRAYS))) > _MOST_MERGED:
        raise InputError(
            f"{cohort.source}: {merged:.0%} of its pairs seem to coalesce within {_SHOWN_BY_ARRAYS:,} "
            "generations. An array cannot show the sizes behind so small a population, and its times could "
            "be many times too young. Give --demography or --population-size. ibd and scan need neither."
        )
