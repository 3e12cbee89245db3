"""The recombination map that a sample shows, for the contigs that were given none."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from coalhmm.data import bits
from coalhmm.data.cohort import Cohort, Contig, missing_rate
from coalhmm.data.history import Prior, SizeHistory
from coalhmm.data.pairs import ListedPairs, Pairs
from coalhmm.data.rates import RateMap
from coalhmm.errors import InputError
from coalhmm.prepare.local_maps import both, local_maps
from coalhmm.prepare.pairs import crosses_individuals
from coalhmm.prepare.phase import across_individuals
from coalhmm.sizes.genome import Genome
from coalhmm.sizes.penalised import fit_history, pairs_for_prior

logger = logging.getLogger(__name__)

FEWEST_HAPLOTYPES, FEWEST_SITES = 8, 1000
_PAIRS = 64
_SELFING, _MIXED = 0.15, 0.8  # heterozygosity over diversity
_WINDOWS_TO_START, _WINDOWS_TO_KEEP = 1e5, 5e5  # for an even rate that is a start, or stands for the mean
_UNSEEN = 1.6  # an even fit misses the hotspots, so without a mean the windows suit a higher rate
_ANY_SIZE = 10_000  # on an array, a wrong size is the same as a factor on the whole map


def _is_mixed(cohort: Cohort) -> bool:
    """Pairs across populations fit no common history, and their misfit would pass for a map."""
    diploid = cohort.samples.ploidy == 2
    within = sum(bits.row_sums(data.heterozygous)[diploid].sum() for data in cohort.haplotypes)
    overall = diploid.sum() * sum(data.differences.sum() for data in cohort.haplotypes)
    return bool(2 * diploid.sum() >= FEWEST_HAPLOTYPES and _SELFING * overall < within < _MIXED * overall)


def _halves(cohort: Cohort) -> list[ListedPairs]:
    """Pairs from two sets of individuals, each spread over the whole sample."""
    samples = cohort.samples
    unphased = {individual for data in cohort.haplotypes for individual in data.unphased}
    phased = np.setdiff1d(np.arange(len(samples.names)), list(unphased))
    crosses = len(phased) > len(unphased) and not _is_mixed(cohort)
    usable = phased if crosses else np.flatnonzero(samples.ploidy == 2)
    count = min(len(usable), _PAIRS * 2 // int(samples.ploidy.max()))
    chosen, halves = usable[np.arange(count) * len(usable) // max(count, 1)], []
    for own in (chosen[::2], chosen[1::2]):
        if not crosses:
            halves.append(ListedPairs(samples.first[own], samples.last[own]))
            continue
        rows = np.flatnonzero(np.isin(samples.owner, own))
        # Around a ring, each haplotype is paired with the next, then with the next but one, and so on.
        pairs = min(_PAIRS // 2, len(rows) * (len(rows) - 1) // 2)
        place = np.arange(pairs) * max(len(rows), pairs) // max(pairs, 1)
        turn, first = np.divmod(place, max(len(rows), 1))
        halves.append(ListedPairs(rows[first], rows[(first + 1 + turn) % max(len(rows), 1)]))
    return halves


def _lacks_map(contig: Contig) -> bool:
    rates = contig.recombination
    return rates is None or (rates.is_only_a_rate and rates.mean_rate > 0)


def _with_maps(cohort: Cohort, maps: Sequence[RateMap]) -> Cohort:
    """`maps` has one for each contig that lacks it."""
    left = iter(maps)
    contigs = (replace(own, recombination=next(left)) if _lacks_map(own) else own for own in cohort.contigs)
    return replace(cohort, contigs=tuple(contigs))


def _fitted(cohort: Cohort, pairs: Pairs, windows: float) -> tuple[SizeHistory, float] | None:
    """The history and the even rate that sequence fits best, whatever was given."""
    genome = replace(Genome.of(cohort), has_map=False)
    fitted = fit_history(genome, pairs, most_windows=windows) if len(pairs) else None
    return (fitted.history(), fitted.rate_factor * genome.recombination_rate) if fitted else None


def _mean_rate(contigs: Sequence[Contig]) -> float:
    bases = sum(own.haplotypes.end - own.haplotypes.start for own in contigs)
    return sum(own.morgans for own in contigs) / bases


def _learn(cohort: Cohort, data: str, may_vary: bool) -> tuple[float | None, list[RateMap] | None]:
    """For contigs that all lack a map: the even rate that fits, and their maps if those are not even."""
    halves = _halves(cohort)
    pairs = both(halves) if may_vary else pairs_for_prior(cohort)
    if crosses_individuals(pairs, cohort.samples):
        cohort = cohort.with_haplotypes(map(across_individuals, cohort.haplotypes))
    has_mean = all(own.recombination for own in cohort.contigs)
    if data == "array":
        rate = _mean_rate(cohort.contigs)
        history = (
            cohort.prior.histories[0] if isinstance(cohort.prior, Prior) else SizeHistory.constant(_ANY_SIZE)
        )
    elif fitted := _fitted(cohort, pairs, _WINDOWS_TO_START if has_mean else _WINDOWS_TO_KEEP):
        history, rate = fitted
    else:
        return None, None
    if not may_vary or min(map(len, halves)) < 2:
        return rate, None
    if not has_mean:
        cohort = _with_maps(cohort, [RateMap.flat(_UNSEEN * rate)] * len(cohort.contigs))
    return rate, local_maps(cohort, data, history, halves, rate / _mean_rate(cohort.contigs), has_mean)


def with_learnt_map(cohort: Cohort, data: str, *, needs_rate: bool = True) -> Cohort:
    """Learn what was not given: local rates, and for sequence their mean. It depends on the cohort alone.

    Without `needs_rate`, a missing rate stays missing unless local rates are learnt.
    """
    lacking = replace(cohort, contigs=tuple(filter(_lacks_map, cohort.contigs)))
    lacks_rate = needs_rate and not all(own.recombination for own in cohort.contigs)
    is_large = len(cohort.samples.owner) >= FEWEST_HAPLOTYPES and lacking.num_sites >= FEWEST_SITES
    may_vary = cohort.guidance.learn_map and is_large
    rate, maps = _learn(lacking, data, may_vary) if may_vary or lacks_rate else (None, None)
    if lacks_rate and not maps:
        if rate is None:
            raise InputError(
                f"{cohort.source} has too few differences to show its recombination rate. "
                f"{missing_rate('recombination')}"
            )
        logger.info("Recombination rate fitted to the data: %.3g per base per generation.", rate)
        cohort = _recording(_with_maps(cohort, [RateMap.flat(rate)] * len(lacking.contigs)), "fitted")
    elif maps:
        cohort = _recording(_with_maps(cohort, maps), "learnt")
        note = "Local recombination rates were learnt from the sample. Their mean is %.3g a base."
        logger.info(note, cohort.parameters["mean_recombination_rate"])
    return replace(cohort, guidance=replace(cohort.guidance, learn_map=False))


def _recording(cohort: Cohort, how: str) -> Cohort:
    record = {"recombination_map": how, "mean_recombination_rate": _mean_rate(cohort.contigs)}
    return replace(cohort, parameters={**cohort.parameters, **record})
