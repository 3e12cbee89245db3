"""Which samples make up each population, and which of their haplotypes are paired."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from coalhmm.data.arrays import Ints
from coalhmm.data.cohort import Cohort
from coalhmm.data.pairs import ListedPairs, Pairs, PairsBetween, PairsWithin, RandomPairs
from coalhmm.errors import InputError, listing
from coalhmm.io.populations import read_populations
from coalhmm.io.text import PathLike

logger = logging.getLogger(__name__)

Homes = PathLike | Mapping[str, str]
MOST_POPULATIONS = 30
_PAIRED_BASES = 3.2e9  # across two populations, unless that gives too few pairs or too many
_FEWEST_PAIRS, _MOST_PAIRS = 16, 128


def members(populations: Homes, names: Sequence[str]) -> dict[str, list[int]]:
    """The samples of each population, by their index in `names`. Populations keep their given order."""
    if isinstance(populations, Mapping):
        where, homes = "`populations`", populations
    else:
        where, homes = str(populations), read_populations(populations, names)
    index = {name: number for number, name in enumerate(names)}
    unknown, homeless = [own for own in homes if own not in index], [own for own in names if own not in homes]
    if unknown and homeless:
        raise InputError(
            f"{where} gives no population for sample {listing(homeless)}, and names {listing(unknown)}, "
            "which the input lacks. Correct the names, or choose the samples with --samples."
        )
    found: dict[str, list[int]] = {}
    for name, home in homes.items():
        if name in index:
            found.setdefault(str(home), []).append(index[name])
    if not 2 <= len(found) <= MOST_POPULATIONS:
        raise InputError(
            f"{where} puts the input's samples in {len(found)} population{'s' * (len(found) != 1)} "
            f"({listing(found)}), but a split needs from 2 to {MOST_POPULATIONS}. "
            + ("For one, see `coalhmm ne`." if len(found) < 2 else "Choose some with --samples.")
        )
    return {home: sorted(own) for home, own in found.items()}


@dataclass(frozen=True)
class Design:
    """The samples and the pairs within each population, and the pairs across each two."""

    samples: dict[str, list[str]]
    within: dict[str, ListedPairs]
    across: dict[tuple[str, str], ListedPairs]

    @property
    def pairs(self) -> ListedPairs:
        every = [*self.within.values(), *self.across.values()]
        return ListedPairs(*np.hstack([[own.first, own.second] for own in every]))


def _shuffled(pairs: Pairs, most: int, seed: int) -> Ints:
    """(2, pairs). Any evenly spaced few of them involve many haplotypes."""
    count = min(len(pairs), most)
    return np.array(RandomPairs(pairs, count, seed).take(np.arange(count)))


def _within(cohort: Cohort, phased: Ints, unphased: list[int], most: int, seed: int) -> ListedPairs:
    """Two individuals' haplotypes where possible: inbreeding and phase errors then act as they do across."""
    samples = cohort.samples
    pairs = phased[_shuffled(PairsWithin(np.array([len(phased)])), 2 * most, seed)]
    is_mixed = samples.owner[pairs[0]] != samples.owner[pairs[1]]
    own = np.array([samples.first[unphased], samples.last[unphased]])
    return ListedPairs(*np.hstack([pairs[:, is_mixed] if is_mixed.any() else pairs, own])[:, :most])


def choose_design(cohort: Cohort, populations: Homes, seed: int) -> Design:
    samples, groups = cohort.samples, members(populations, cohort.samples.names)
    names = {home: [samples.names[one] for one in own] for home, own in groups.items()}
    if unlisted := set(samples.names).difference(*names.values()):
        logger.info("Leaving out the samples that have no population: %s.", listing(sorted(unlisted)))
    unphased = {
        one: f"{data.contig}:{at}" for data in cohort.haplotypes[::-1] for one, at in data.unphased.items()
    }
    bases = sum(data.called.length for data in cohort.haplotypes)
    most = int(np.clip(_PAIRED_BASES / max(bases, 1), _FEWEST_PAIRS, _MOST_PAIRS))
    phased, within = {}, {}
    for home, own in groups.items():
        lacking = [one for one in own if one in unphased]
        phased[home] = np.flatnonzero(np.isin(samples.owner, np.setdiff1d(own, lacking)))
        if not len(phased[home]):
            raise InputError(
                f"{cohort.source}: no sample of {home} is phased; {names[home][0]!r} is unphased, or starts "
                f"a new phase set, at {unphased[own[0]]}. A split is dated from pairs of haplotypes across "
                "populations. Phase the file or, for inbred lines, give --inbred. Sizes alone need no "
                "phase: see `coalhmm ne`."
            )
        if lacking:
            listed = listing(samples.names[one] for one in lacking)
            logger.info("Samples without phase count only towards the size of %s: %s.", home, listed)
        within[home] = _within(cohort, phased[home], lacking, most // 2, seed)
        if not len(within[home]):
            raise InputError(
                f"{cohort.source}: {home} has one haplotype, from {names[home][0]!r}, but its size needs "
                "two. Add a sample to it, or leave it out."
            )
    across = {
        (one, other): ListedPairs(*_shuffled(PairsBetween(phased[one], phased[other]), most, seed))
        for one, other in combinations(groups, 2)
    }
    return Design(names, within, across)
