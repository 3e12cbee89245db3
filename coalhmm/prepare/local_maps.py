"""Lay contigs out in the steps of ASMC, learn a factor for each step, and turn those into maps."""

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
from coalhmm.data.cohort import Cohort, Contig
from coalhmm.data.grids import geometric
from coalhmm.data.history import SizeHistory
from coalhmm.data.joined import join
from coalhmm.data.outputs import Request
from coalhmm.data.pairs import ListedPairs
from coalhmm.data.rates import RateMap
from coalhmm.prepare.gametes import Gametes
from coalhmm.prepare.local_rates import BROAD, MIDDLE, learn_factors, nearby
from coalhmm.run.plan import contig_parts

_STATES, _CSFS_SAMPLES = 10, 20
_MOST_RECOMBINATION = 5.0  # times the mutation rate
_LEAST_CALLED, _LONGEST_STEP = 0.1, 50  # of the windows nearby; times the median between an array's sites


def both(halves: Sequence[ListedPairs]) -> ListedPairs:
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
        contig, share = joined.contig, 1.0
        if is_sequence:  # windows much narrower than the spacing of mutations would show no more
            mutations = np.ptp(contig.mutation_map.at([contig.haplotypes.start, contig.haplotypes.end]))
            share = min(1.0, _MOST_RECOMBINATION * mutations / contig.morgans) or 1.0
        slower = replace(contig, recombination=contig.genetic_map.scaled(share))
        layout, chain, observer = model.lay_out(replace(joined, contig=slower))
        morgans, is_linked = layout.morgans / share, np.isfinite(layout.morgans)
        if is_sequence:
            owner = joined.owner(layout.edges[:-1])
            places = (layout.edges[:-1] + np.minimum(layout.edges[1:], joined.ends[owner])) / 2
            known = nearby(chain.exposures[1:] > 0, MIDDLE) > _LEAST_CALLED * MIDDLE
        else:
            places = contig.haplotypes.positions
            owner = joined.owner(places)
            known = morgans < _LONGEST_STEP * np.median(np.append(morgans[is_linked], 0))
        places = places + (np.array([own.haplotypes.start for own in contigs]) - joined.starts)[owner]
        each = np.split(places, np.searchsorted(owner, np.arange(1, len(contigs))))
        return cls(chain, observer, morgans, each, known & is_linked)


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
    before, after = np.minimum(knots - places[0], 0), np.maximum(knots - places[-1], 0)
    cumulative = np.maximum.accumulate(
        np.interp(knots, places, steps) + factors[0] * before + factors[-1] * after
    )
    return RateMap(knots, rate * (knots[0] + cumulative - cumulative[0]))


def local_maps(
    cohort: Cohort, data: str, history: SizeHistory, halves: list[ListedPairs], start: float, has_mean: bool
) -> list[RateMap] | None:
    """A map for each contig in place of its flat rate; None if the data do not demand them.

    Args:
        halves: The pairs to learn from, in two sets that share no individual.
        start: The factor on the flat rates that fits the data best.
        has_mean: Whether the maps are to keep the total length of the flat ones.
    """
    model = _model(cohort, data, history, both(halves))
    edges = contig_parts([own.num_sites for own in cohort.haplotypes])
    parts = [_Part.of(model, cohort.contigs[a:b]) for a, b in pairwise(edges)]
    counter = ChangeCounter.of(model.history, model.starts, model.settings.transitions)
    # Each part gets one more distance, which leads to the next part.
    known = np.concatenate([np.append(part.known, False) for part in parts])
    ends = np.cumsum([len(part.morgans) + 1 for part in parts])
    if known.sum() < 2 * BROAD:
        return None

    def count(factors: Floats, half: int | None) -> Floats:
        pairs, found = both(halves) if half is None else halves[half], np.zeros((2, len(known)))
        for part, end in zip(parts, ends, strict=True):
            own = slice(end - 1 - len(part.morgans), end - 1)
            morgans = start * factors[own] * part.morgans
            found[:, own] = counter.count(part.chain, part.observer, morgans, pairs.first, pairs.second)
        return found / len(pairs)

    gametes = Gametes.of(cohort.haplotypes) if data == "array" else None
    if (learnt := learn_factors(count, known, gametes.unusual() if gametes else known, has_mean)) is None:
        return None
    morgans = np.where(known, np.concatenate([np.append(part.morgans, 0) for part in parts]), 0)
    mean = 1 / start if has_mean else learnt.likely_mean(morgans)
    factors = learnt.with_mean(mean, morgans)
    if gametes:
        factors = gametes.without_sweeps(factors, morgans)
    factors = start * np.where(known, factors, mean)
    places = [own for part in parts for own in part.places]
    each = np.split(factors, np.cumsum(list(map(len, places)))[:-1])
    return [
        _with_factors(contig, at, own[:-1])
        for contig, at, own in zip(cohort.contigs, places, each, strict=True)
    ]
