"""The recombination map that a sample shows, for the contigs that were given none."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from coalhmm.asmc.crossovers import ChangeCounter
from coalhmm.asmc.model import AsmcModel
from coalhmm.asmc.observe import Observer
from coalhmm.asmc.settings import Settings
from coalhmm.asmc.sweep import Chain
from coalhmm.data.arrays import Bools, Floats
from coalhmm.data.cohort import Cohort, Contig, missing_rate
from coalhmm.data.grids import geometric
from coalhmm.data.history import Prior, SizeHistory
from coalhmm.data.joined import join
from coalhmm.data.outputs import Request
from coalhmm.data.pairs import ListedPairs, Pairs
from coalhmm.data.rates import RateMap
from coalhmm.errors import InputError
from coalhmm.prepare.local_rates import BROAD, MIDDLE, learn_factors, nearby
from coalhmm.prepare.pairs import crosses_individuals
from coalhmm.prepare.phase import across_individuals
from coalhmm.run.plan import contig_parts
from coalhmm.sizes.genome import Genome
from coalhmm.sizes.penalised import fit_history, pairs_for_prior

logger = logging.getLogger(__name__)

FEWEST_HAPLOTYPES, FEWEST_SITES = 8, 1000
_PAIRS, _STATES, _CSFS_SAMPLES = 64, 10, 20
_WINDOWS_FITTED = 1e5
_ANY_SIZE = 10_000  # on an array, a wrong size is the same as a factor on the whole map
_LEAST_CALLED, _LONGEST_STEP = 0.1, 50  # of the windows nearby; times the median between an array's sites


def _halves(cohort: Cohort) -> list[ListedPairs]:
    """Pairs from two sets of individuals, each spread over the whole sample."""
    samples = cohort.samples
    unphased = {individual for data in cohort.haplotypes for individual in data.unphased}
    phased = np.setdiff1d(np.arange(len(samples.names)), list(unphased))
    crosses = len(phased) > len(unphased)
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


def _both(halves: Sequence[ListedPairs]) -> ListedPairs:
    return ListedPairs(*np.hstack([[own.first, own.second] for own in halves]))


@dataclass(frozen=True)
class _Part:
    """Contigs laid end to end. A distance runs between two `places`, and is infinite between contigs."""

    chain: Chain
    observer: Observer
    morgans: Floats
    places: list[Floats]
    known: Bools

    @classmethod
    def of(cls, model: AsmcModel, contigs: Sequence[Contig]) -> Self:
        is_sequence = model.settings.data == "sequence"
        joined = join(contigs, [np.zeros(0)] * len(contigs), with_mutation=is_sequence)
        layout, chain, observer = model.lay_out(joined)
        if is_sequence:
            owner = joined.owner(layout.edges[:-1])
            places = (layout.edges[:-1] + np.minimum(layout.edges[1:], joined.ends[owner])) / 2
            known = nearby(1.0 * (chain.exposures[1:] > 0), MIDDLE) > _LEAST_CALLED * MIDDLE
        else:
            places = joined.contig.haplotypes.positions
            owner, known = joined.owner(places), layout.morgans < _LONGEST_STEP * np.median(layout.morgans)
        places = places + (np.array([own.haplotypes.start for own in contigs]) - joined.starts)[owner]
        each = np.split(places, np.searchsorted(owner, np.arange(1, len(contigs))))
        return cls(chain, observer, layout.morgans, each, known & np.isfinite(layout.morgans))


def _model(cohort: Cohort, data: str, history: SizeHistory, pairs: ListedPairs) -> AsmcModel:
    settings = Settings(data=data, emission="pair", csfs_samples=_CSFS_SAMPLES if data == "array" else None)
    if cohort.noise is not None:
        owner, bases = cohort.samples.owner, sum(own.called.length for own in cohort.haplotypes)
        false_rate = np.median(cohort.noise.of_pairs(owner[pairs.first], owner[pairs.second])[1])
        settings = replace(settings, genotype_error=min(false_rate * bases / (2 * cohort.num_sites), 0.4))
    grid = np.append(0, geometric(*history.quantile([0.02, 0.97]), count=_STATES - 1))
    return AsmcModel.build(cohort, history, grid, settings, Request(("sums",)))


def _with_factors(contig: Contig, places: Floats, factors: Floats) -> RateMap:
    """From the contig's first base to its last, with a knot at a whole position wherever the rate changes."""
    data, rate = contig.haplotypes, contig.genetic_map.mean_rate
    if len(places) < 2:
        return contig.genetic_map
    changes = places[1:-1][factors[1:] != factors[:-1]]
    knots = np.unique(np.floor(np.concatenate([[data.start], changes, [np.ceil(data.end)]])))
    steps = np.append(0, np.cumsum(factors * np.diff(places)))
    cumulative = np.interp(knots, places, steps)
    cumulative += factors[0] * np.minimum(knots - places[0], 0) + factors[-1] * np.maximum(
        knots - places[-1], 0
    )
    return RateMap(knots, rate * (knots[0] + cumulative - cumulative[0]))


def _local_maps(
    cohort: Cohort, model: AsmcModel, halves: list[ListedPairs], start: float, has_mean: bool
) -> list[RateMap] | None:
    """`start` is the factor on the cohort's rates that an even map fits best."""
    edges = contig_parts([own.num_sites for own in cohort.haplotypes])
    parts = [_Part.of(model, cohort.contigs[a:b]) for a, b in pairwise(edges)]
    counter = ChangeCounter.of(model.history, model.starts, model.settings.transitions)
    # Each part gets one more distance, which leads to the next part.
    known = np.concatenate([np.append(part.known, False) for part in parts])
    ends = np.cumsum([len(part.morgans) + 1 for part in parts])
    if known.sum() < 2 * BROAD:
        return None

    def count(factors: Floats, half: int | None) -> Floats:
        pairs, found = _both(halves) if half is None else halves[half], np.zeros((2, len(known)))
        for part, end in zip(parts, ends, strict=True):
            own = slice(end - 1 - len(part.morgans), end - 1)
            morgans = start * factors[own] * part.morgans
            found[:, own] = counter.count(part.chain, part.observer, morgans, pairs.first, pairs.second)
        return found / len(pairs)

    if (learnt := learn_factors(count, known)) is None:
        return None
    morgans = np.where(known, np.concatenate([np.append(part.morgans, 0) for part in parts]), 0)
    mean = 1 / start if has_mean else learnt.whole @ morgans / morgans.sum()
    factors = start * np.where(known, learnt.with_mean(mean, morgans), mean)
    places = [own for part in parts for own in part.places]
    each = np.split(factors, np.cumsum(list(map(len, places)))[:-1])
    return [
        _with_factors(contig, at, own[:-1])
        for contig, at, own in zip(cohort.contigs, places, each, strict=True)
    ]


def _lacks_map(contig: Contig) -> bool:
    rates = contig.recombination
    return rates is None or (rates.is_only_a_rate and rates.mean_rate > 0)


def _with_maps(cohort: Cohort, maps: Sequence[RateMap]) -> Cohort:
    """`maps` has one for each contig that lacks it."""
    left = iter(maps)
    contigs = (replace(own, recombination=next(left)) if _lacks_map(own) else own for own in cohort.contigs)
    return replace(cohort, contigs=tuple(contigs))


def _fitted(cohort: Cohort, pairs: Pairs) -> tuple[SizeHistory, float] | None:
    """The history and the even rate that sequence fits best, whatever was given."""
    genome = replace(Genome.of(cohort), has_map=False)
    fitted = fit_history(genome, pairs, most_windows=_WINDOWS_FITTED) if len(pairs) else None
    return fitted and (fitted.history(), fitted.rate_factor * genome.recombination_rate)


def _mean_rate(contigs: Sequence[Contig]) -> float:
    return sum(own.morgans for own in contigs) / sum(
        own.haplotypes.end - own.haplotypes.start for own in contigs
    )


def _learn(cohort: Cohort, data: str, may_vary: bool) -> tuple[float | None, list[RateMap] | None]:
    """For contigs that all lack a map: the even rate that fits, and their maps if those are not even."""
    halves = _halves(cohort)
    pairs = _both(halves) if may_vary else pairs_for_prior(cohort)
    if crosses_individuals(pairs, cohort.samples):
        cohort = cohort.with_haplotypes(map(across_individuals, cohort.haplotypes))
    has_mean = all(own.recombination for own in cohort.contigs)
    if data == "array":
        rate = _mean_rate(cohort.contigs)
        history = (
            cohort.prior.histories[0] if isinstance(cohort.prior, Prior) else SizeHistory.constant(_ANY_SIZE)
        )
    elif fitted := _fitted(cohort, pairs):
        history, rate = fitted
    else:
        return None, None
    if not may_vary or min(map(len, halves)) < 2:
        return rate, None
    if not has_mean:
        cohort = _with_maps(cohort, [RateMap.flat(rate)] * len(cohort.contigs))
    model, start = _model(cohort, data, history, _both(halves)), rate / _mean_rate(cohort.contigs)
    return rate, _local_maps(cohort, model, halves, start, has_mean)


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
