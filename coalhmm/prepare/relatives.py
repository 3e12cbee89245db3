"""Miscalled alleles and phase switches, measured in the long tracts that relatives share.

Two individuals who share a haplotype are never opposite homozygotes, whatever their phase. So the tracts
can be found without knowing the noise. Inside them, a chain follows which two haplotypes match.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby

import numpy as np

from coalhmm.data import bits
from coalhmm.data.arrays import Array, Bools, Floats, Ints, Words
from coalhmm.data.cohort import Cohort, Contig
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.mask import Mask
from coalhmm.data.windows import BASES
from coalhmm.jit import helper, kernel

# Unrelated individuals have one opposite homozygote for every 6 to 10 sites where either is heterozygous.
_REWARD = 0.035  # for such a site; an opposite homozygote costs 1
_SURE_SCORE, _LEAST_SCORE, _PATIENCE = 20.0, 7.0, 8.0
_SHORTEST_CM, _TRIMMED_CM, _PIECE_CM = 4.0, 0.7, 0.5
_ONE_REGION_CM, _SOME_REGIONS_CM = 5.0, 12.0  # interiors that cold regions could account for
_FEWEST_NEIGHBOURS, _SMALL_JOB = 16, 1e7  # those that follow an individual in the input; words compared
_ENOUGH_CM, MOST_CM, _ENOUGH_SITES = 200.0, 500.0, 30_000
_FAR_LAG, _SURROUNDINGS = 30, 3  # heterozygotes; lengths of a tract
_JOINS = 0.5  # in a run, of two tracts on different haplotypes; they look like switches
_ROUNDS = 15
# Mismatches and switches, for each time that the heterozygotes pass from one individual to the other.
_RARE_EVENTS, _CHANCE_EVENTS = 0.1, {"sequence": 0.45, "array": 0.85}
_LONG_GAP, _MOST_IN_GAPS = 10, 0.3  # mean distances between heterozygotes; about 0.1 in a large population
_SOME_IN_GAPS, _CHANCE_SWITCHES = 0.15, 0.6  # signs of a bottleneck; what one can feign, for each cM
_WITNESSES, _TOO_CLEAN = 12, 13.0  # individuals; the events that a match without any should have had
_UNSEEN_MISMATCHES = 2.0  # a few tracts cannot show that there are none, least of all between switches


@dataclass(frozen=True)
class CallErrors:
    """The chance that an allele is miscalled, an individual's switches a cM, and what shows them."""

    genotype_error: float
    switch_rate: float
    cm: float
    tracts: int = 0


@dataclass(frozen=True)
class _Tract:
    """The interior of a tract, in pieces of `_PIECE_CM`.

    Attributes:
        alleles: (sites, 4), without the sites at which all four are equal.
        piece: The piece of each of those sites.
        chances: (pieces, 4): each piece's sites that vary among the four, its heterozygotes, their changes
            of owner, and its called sites.
        homozygosity: That of the less inbred of the two individuals, along the contig.
    """

    contig: int
    owners: Ints
    left_cm: float
    alleles: Bools
    piece: Ints
    chances: Array
    homozygosity: float

    @property
    def cm(self) -> float:
        return len(self.chances) * _PIECE_CM


@helper
def _seen(unobserved: Words, pairs: Ints, pair: int, word: int) -> np.uint64:
    unseen = np.uint64(0)
    for column in range(4 if len(unobserved) else 0):
        unseen |= unobserved[pairs[pair, column], word]
    return ~unseen


@kernel
def _longest_match(alleles: Words, unobserved: Words, pairs: Ints) -> int:
    """The most heterozygotes that two individuals have in a stretch where two of their haplotypes match."""
    longest = 0
    for pair in range(len(pairs)):
        a, a2, b, b2 = pairs[pair, 0], pairs[pair, 1], pairs[pair, 2], pairs[pair, 3]
        for pairing in range(4):
            one, other, length = pairs[pair, pairing & 1], pairs[pair, 2 + (pairing >> 1)], 0
            for word in range(alleles.shape[1]):
                seen = _seen(unobserved, pairs, pair, word)
                differ = (alleles[one, word] ^ alleles[other, word]) & seen
                first, second = (
                    (alleles[a, word] ^ alleles[a2, word]) & seen,
                    (alleles[b, word] ^ alleles[b2, word]) & seen,
                )
                before = (differ - np.uint64(1)) & ~differ
                length += bits.count_ones(first & before) + bits.count_ones(second & before)
                longest = max(longest, length)
                if differ:
                    after = ~(~np.uint64(0) >> np.uint64(bits.leading_zeros(differ)))
                    length = bits.count_ones(first & after) + bits.count_ones(second & after)
    return longest


@kernel
def _runs(alleles: Words, unobserved: Words, pairs: Ints, cm: Floats, least: float, out: Ints) -> int:
    """Write the pair, first word and end of each long run with few opposite homozygotes; count them.

    Args:
        pairs: Rows of four haplotypes.
        cm: The place of each word's first site, and then of the last site.
    """
    count, words = 0, alleles.shape[1]
    for pair in range(len(pairs)):
        a, a2, b, b2 = pairs[pair, 0], pairs[pair, 1], pairs[pair, 2], pairs[pair, 3]
        start, stop, score, best, reward, best_reward = 0, 0, 0.0, 0.0, 0.0, 0.0
        for word in range(words):
            either = (alleles[a, word] ^ alleles[a2, word]) | (alleles[b, word] ^ alleles[b2, word])
            opposite = (alleles[a, word] ^ alleles[b, word]) & ~either
            seen = _seen(unobserved, pairs, pair, word)
            either, opposite = either & seen, opposite & seen
            reward += _REWARD * bits.count_ones(either)
            score += _REWARD * bits.count_ones(either) - bits.count_ones(opposite)
            if score > best:
                stop, best, best_reward = word + 1, score, reward
            if score <= max(0.0, best - _PATIENCE) or word == words - 1:
                is_long = best >= max(least, best_reward / 2) and cm[stop] - cm[start] >= _SHORTEST_CM
                if is_long and count < len(out):
                    out[count, 0], out[count, 1], out[count, 2] = pair, start, stop
                    count += 1
                start, score, best, reward = word + 1, 0.0, 0.0, 0.0
    return count


def _seen_alleles(data: Haplotypes, four: Ints, start: int, stop: int) -> tuple[Bools, Ints]:
    """(sites, 4) alleles and their sites, in these words, wherever all four haplotypes were called."""
    count = min(stop * bits.WORD, data.num_sites) - start * bits.WORD
    sites = np.arange(count)
    if data.unobserved is not None:
        sites = sites[~bits.unpack(data.unobserved[four, start:stop], count).any(axis=0)]
    return bits.unpack(data.alleles[four, start:stop], count).T[sites], sites + start * bits.WORD


def _turnover(alleles: Bools) -> tuple[float, float]:
    """How much likelier the next heterozygote is than a far one to be the same individual's, ± what."""
    one, other = alleles[:, 0] != alleles[:, 1], alleles[:, 2] != alleles[:, 3]
    whose = one[one != other]
    near, far = (np.count_nonzero(whose[lag:] == whose[:-lag]) for lag in (1, _FAR_LAG))
    count = max(len(whose) - _FAR_LAG, 1)
    return near / max(len(whose) - 1, 1) - far / count, 0.7 / np.sqrt(count)


def _is_cold(data: Haplotypes, four: Ints, start: int, stop: int, inside: Bools) -> bool:
    """Where little recombines, whatever the map says, unrelated individuals lack opposite homozygotes too."""
    margin = _SURROUNDINGS * (stop - start)
    around = _turnover(_seen_alleles(data, four, max(0, start - margin), stop + margin)[0])[0]
    own, error = _turnover(inside)
    return own + error < around / 2


def _homozygosity(data: Haplotypes, individual: int) -> float:
    """The share of an individual's called bases that lie in long gaps between heterozygotes."""
    sites = data.positions[bits.unpack(data.heterozygous[individual], data.num_sites)]
    gaps = np.diff(BASES.within(data.called_for(data.samples.first[individual]), sites))
    return float(gaps[gaps > _LONG_GAP * gaps.mean()].sum() / gaps.sum()) if gaps.any() else 1.0


def _varies(alleles: Bools) -> Bools:
    return (alleles != alleles[:, :1]).any(axis=1)


def _chances(alleles: Bools, piece: Ints, count: int) -> Array:
    is_heterozygous = alleles[:, ::2] != alleles[:, 1::2]
    lone = np.flatnonzero(is_heterozygous.sum(axis=1) == 1)
    changes = lone[1:][np.diff(is_heterozygous[lone, 0])]
    each = piece[_varies(alleles)], piece.repeat(is_heterozygous.sum(axis=1)), piece[changes], piece
    return np.column_stack([np.bincount(own, minlength=count) for own in each])


def _phased(data: Haplotypes) -> Ints:
    return np.setdiff1d(np.flatnonzero(data.samples.ploidy <= 2), list(data.unphased))


def _tracts_on(number: int, contig: Contig, neighbours: int, least: float) -> Iterator[_Tract]:
    data, samples = contig.haplotypes, contig.haplotypes.samples
    both = np.column_stack([samples.first, samples.last])[_phased(data)]
    cm = 100 * contig.genetic_map.at(np.append(data.positions[:: bits.WORD], data.positions[-1]))
    unobserved = data.alleles[:0] if data.unobserved is None else data.unobserved
    homozygosity_of = cache(partial(_homozygosity, data))
    found = np.empty((round(_ENOUGH_CM), 3), np.int64)
    for distance in range(1, min(neighbours + 1, len(both))):
        pairs = np.hstack([both[:-distance], both[distance:]])
        for pair, start, stop in found[: _runs(data.alleles, unobserved, pairs, cm, least, found)].tolist():
            alleles, sites = _seen_alleles(data, pairs[pair], start, stop)
            left = cm[start] + _TRIMMED_CM
            count = int((cm[stop] - _TRIMMED_CM - left) / _PIECE_CM)
            piece = np.floor((100 * contig.genetic_map.at(data.positions[sites]) - left) / _PIECE_CM).astype(
                np.int64
            )
            inside = (piece >= 0) & (piece < count)
            alleles, piece = alleles[inside], piece[inside]
            if len(alleles) and not _is_cold(data, pairs[pair], start, stop, alleles):
                owners = samples.owner[pairs[pair, ::2]]
                homozygosity = min(map(homozygosity_of, owners.tolist()))
                varies, chances = _varies(alleles), _chances(alleles, piece, count)
                yield _Tract(number, owners, left, alleles[varies], piece[varies], chances, homozygosity)


def _long_tracts(cohort: Cohort, least: float) -> list[_Tract]:
    words = len(cohort.samples.names) * (cohort.num_sites // bits.WORD + 1)
    found: list[_Tract] = []
    cm = sites = 0.0
    for number, contig in enumerate(cohort.contigs):
        if contig.recombination and contig.haplotypes.num_sites and 100 * contig.morgans >= _SHORTEST_CM:
            for tract in _tracts_on(number, contig, max(_FEWEST_NEIGHBOURS, int(_SMALL_JOB / words)), least):
                found.append(tract)
                cm, sites = cm + tract.cm, sites + len(tract.alleles)
                if (cm >= _ENOUGH_CM and sites >= _ENOUGH_SITES) or cm >= MOST_CM:
                    return found
    return found


@helper
def _switched(vector: Floats, bit: int, chance: float) -> None:
    for low in (0, 3 - bit):
        moved = chance * (vector[low ^ bit] - vector[low])
        vector[low] += moved
        vector[low ^ bit] -= moved


@kernel
def _add_events(alleles: Array, piece: Ints, mismatch: float, switch: float, events: Floats) -> None:
    """Add each piece's posterior mean numbers of mismatches and of switches to `events`.

    State `k` says that haplotypes `k & 1` and `2 + (k >> 1)` are shared. They differ at a site with the
    chance `mismatch`, and an individual switches at each of its heterozygotes with the chance `switch`.
    """
    before, alpha = np.empty((len(alleles), 2, 4)), np.full(4, 0.25)
    for site in range(len(alleles)):
        for side in range(2):
            for k in range(4):
                before[site, side, k] = alpha[k]
            _switched(alpha, 1 + side, switch * (alleles[site, 2 * side] != alleles[site, 2 * side + 1]))
        for k in range(4):
            alpha[k] *= mismatch if alleles[site, k & 1] != alleles[site, 2 + (k >> 1)] else 1 - mismatch
        alpha /= alpha.sum()
    beta = np.ones(4)
    for site in range(len(alleles) - 1, -1, -1):
        total = 0.0
        for k in range(4):
            total += alpha[k] * beta[k]
        for k in range(4):
            differs = alleles[site, k & 1] != alleles[site, 2 + (k >> 1)]
            events[piece[site], 0] += differs * alpha[k] * beta[k] / total
            beta[k] *= (mismatch if differs else 1 - mismatch) / total
        for side in (1, 0):
            chance = switch * (alleles[site, 2 * side] != alleles[site, 2 * side + 1])
            moved = stayed = 0.0
            for k in range(4):
                alpha[k] = before[site, side, k]
                moved += chance * alpha[k] * beta[k ^ (1 + side)]
                stayed += (1 - chance) * alpha[k] * beta[k]
            events[piece[site], 1] += moved / (moved + stayed)
            _switched(beta, 1 + side, chance)


def _fitted(tracts: list[_Tract]) -> tuple[Floats, Bools]:
    """Each piece's mismatches, switches and `chances`, by expectation-maximisation; and if it is usual.

    A run may outlast its tract, or bridge two. Such pieces need far more of both, and are left out.
    """
    chances = np.concatenate([own.chances for own in tracts])
    edges, rates = np.cumsum([len(own.chances) for own in tracts]), np.array([0.01, 0.01])
    for _ in range(_ROUNDS):
        events = np.zeros((len(chances), 2))
        for own, out in zip(tracts, np.split(events, edges[:-1]), strict=True):
            _add_events(own.alleles, own.piece, rates[0], rates[1], out)
        total, size = events.sum(axis=1), chances[:, 1] + 1.0
        is_usual = total / size <= np.median(total / size)
        for _ in range(5):  # from the cleaner half upwards
            expected = size * total[is_usual].sum() / size[is_usual].sum()
            is_usual = total <= expected + 4 * np.sqrt(expected) + 1.5
        found = events[is_usual].sum(axis=0) + np.array([_UNSEEN_MISMATCHES, 0.1])
        rates, before = np.minimum(found / (chances[is_usual, :2].sum(axis=0) + 1), 0.5), rates
        if np.allclose(rates, before, rtol=0.02, atol=5e-5):
            break
    return np.column_stack([events, chances]), is_usual


def _are_enough(tracts: list[_Tract]) -> bool:
    covered = sum(
        Mask.of(*np.array([(own.left_cm, own.left_cm + own.cm) for own in on_contig]).T).length
        for _, on_contig in groupby(tracts, lambda own: own.contig)
    )
    return covered >= _SOME_REGIONS_CM or any(own.cm >= _ONE_REGION_CM for own in tracts)


def _cleanest(cohort: Cohort, tract: _Tract) -> int:
    """`_longest_match`, among the tract's two individuals and a few others."""
    data = cohort.haplotypes[tract.contig]
    chosen = np.union1d(tract.owners, _phased(data)[:_WITNESSES])
    both = np.column_stack([data.samples.first, data.samples.last])[chosen]
    pairs = np.hstack([both[side] for side in np.triu_indices(len(both), 1)])
    return _longest_match(
        data.alleles, data.alleles[:0] if data.unobserved is None else data.unobserved, pairs
    )


def call_errors(cohort: Cohort, data: str) -> CallErrors | None:
    """The noise of phased calls, on an array or in sequence. None without a map, or without relatives."""
    tracts = _long_tracts(cohort, _SURE_SCORE)
    are_sure = _are_enough(tracts)
    if not are_sure and data == "array":  # where even a long tract holds few heterozygotes
        tracts = _long_tracts(cohort, _LEAST_SCORE)
    if not (are_sure or (tracts and data == "array")):
        return None
    counts, is_usual = _fitted(tracts)
    mismatches, switches, _, heterozygotes, changes, sites = counts[is_usual].sum(axis=0)
    cm, events = float(is_usual.sum() * _PIECE_CM), mismatches + switches
    # After a bottleneck, some pairing of any two individuals is young nearly everywhere, and keeps changing.
    homozygosity = np.median([own.homozygosity for own in tracts])
    if homozygosity > _MOST_IN_GAPS and (
        events > _RARE_EVENTS * changes or switches < _CHANCE_SWITCHES * 2 * cm
    ):
        return None
    if events > _CHANCE_EVENTS[data] * changes:
        return None
    # Real noise spares no stretch for long.
    is_doubtful = not are_sure or homozygosity > _SOME_IN_GAPS
    if is_doubtful and _cleanest(cohort, tracts[0]) * events > _TOO_CLEAN * heterozygotes:
        return None
    if data == "sequence" and all(own.mutation for own in cohort.contigs):
        # A tract of l Morgans is about 1 / l generations old.
        morgans = sum(contig.morgans for contig in cohort.contigs)
        mismatches -= 2 * len(tracts) * cohort.exposure / morgans * is_usual.mean()
    mismatches = max(mismatches, 0) + _UNSEEN_MISMATCHES
    chance = min(max(switches - _JOINS * len(tracts), 0) / max(heterozygotes, 1), 0.4)
    switches = -heterozygotes / 2 * np.log1p(-2 * chance)  # two between the same heterozygotes cancel
    return CallErrors(float(mismatches / (2 * max(sites, 1))), float(switches / (2 * cm)), cm, len(tracts))
