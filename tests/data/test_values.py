from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad

from coalhmm.data import mismatches, pairs, windows
from coalhmm.data.cohort import Cohort, Contig
from coalhmm.data.diversity import watterson
from coalhmm.data.haplotypes import Haplotypes, Samples
from coalhmm.data.history import SizeHistory
from coalhmm.data.mask import Mask
from coalhmm.data.rates import RateMap
from coalhmm.errors import InputError

BASES = np.arange(40)
intervals = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), max_size=6)


def as_mask(spans):
    return Mask.of([start for start, _ in spans], [end for _, end in spans])


def as_bases(spans):
    return np.array([any(start <= base < end for start, end in spans) for base in BASES])


@settings(derandomize=True, deadline=None)
@given(intervals, intervals)
def test_masks_behave_as_sets_of_bases(one, other):
    a, b, x, y = as_mask(one), as_mask(other), as_bases(one), as_bases(other)
    for mask, bases in [(a | b, x | y), (a & b, x & y), (a - b, x & ~y)]:
        np.testing.assert_array_equal(mask.contains(BASES), bases)
        np.testing.assert_allclose(RateMap.flat(2).within(mask, BASES + 1), 2 * np.cumsum(bases))


def test_a_map_goes_on_at_its_mean_rate():
    assert RateMap([10, 20, 40], [1, 4, 4]).at([0, 15, 30, 50]).tolist() == pytest.approx([0, 2.5, 4, 5])


def test_interval_means_match_quadrature():
    history, starts = SizeHistory([0, 80, 900], [1e9, 300, 5000]), np.array([0, 50, 1000, 1000.001])
    means, masses = history.interval_means(starts), history.interval_masses(starts)
    for start, end, mean, mass in zip(starts, [*starts[1:], 1e6], means, masses, strict=True):
        moment = quad(
            lambda t: t * history.survival(t) / (2 * history.size_at(t)), start, end, points=[80, 900]
        )[0]
        assert mean == pytest.approx(moment / mass, rel=1e-6)
    np.testing.assert_allclose(history.quantile(1 - history.survival(starts)), starts, rtol=1e-6)


@pytest.mark.parametrize(
    ("times", "sizes"), [([1], [5]), ([0, 0], [5, 5]), ([0], [np.nan]), ([0, 1], [5, -1])]
)
def test_impossible_histories_are_refused(times, sizes):
    with pytest.raises(InputError):
        SizeHistory(times, sizes)


def listed(chosen):
    return list(zip(*(side.tolist() for side in chosen.take(np.arange(len(chosen)))), strict=True))


def test_pair_sets_with_mixed_ploidy():
    samples = Samples(("a", "b", "c", "d"), np.array([2, 1, 2, 2]))
    assert listed(pairs.all_pairs(samples)) == list(combinations(range(7), 2))
    assert listed(pairs.pairs_within_batches(samples, 1)) == [(0, 1), (3, 4), (5, 6)]
    assert listed(pairs.pairs_within_batches(samples, 3)) == [*combinations(range(5), 2), (5, 6)]
    assert listed(pairs.PairsBetween(np.array([0, 1]), np.array([5]))) == [(0, 5), (1, 5)]


@pytest.mark.parametrize("haplotypes", [2, 3, 17, 70])
def test_random_pairs_are_a_permutation(haplotypes):
    every = pairs.PairsWithin(np.array([haplotypes]))
    assert sorted(listed(pairs.RandomPairs(every, len(every), 5))) == listed(every)


def test_random_pairs_of_a_biobank_are_even_and_seeded():
    every = pairs.PairsWithin(np.array([1_000_000]))
    first, second = pairs.RandomPairs(every, 20_000, 1).take(np.arange(20_000))
    counts = np.bincount(np.append(first, second) // 100_000)
    assert np.abs(counts - 4000).max() < 4 * 60
    assert listed(pairs.RandomPairs(every, 5, 1)) != listed(pairs.RandomPairs(every, 5, 2))


@pytest.mark.parametrize("seed", range(5))
def test_counts_and_exposure_match_a_walk_over_every_base(seed):
    rng = np.random.default_rng(seed)
    positions = np.sort(rng.choice(np.arange(0, 1000, 2), 90, replace=False))
    matrix = rng.choice([-1, 0, 1], (90, 4), p=[0.15, 0.5, 0.35])
    own = {i: Mask.of(starts := rng.integers(0, 1000, 4), starts + rng.integers(1, 90, 4)) for i in range(2)}
    data = replace(Haplotypes.from_matrix(matrix, positions, span=(0, 1000)), uncalled=own)
    contig = Contig(data, mutation=RateMap.flat(1.0))
    cut, counts, exposure = (
        mismatches.cut(contig, windows.even_edges(contig, 100)),
        np.zeros(10),
        np.zeros(10),
    )
    mismatches.count_mismatches(cut, 1, 2, counts)
    mismatches.pair_exposure(cut, 1, 2, exposure)

    halves = np.arange(0.25, 1000, 0.5)
    nearest = np.abs(halves[:, None] - (positions + 0.5)).argmin(axis=1)
    masked = [own[i].contains(positions) for i in range(2)]
    no_call = ((matrix[:, 1] < 0) & ~masked[0]) | ((matrix[:, 2] < 0) & ~masked[1])
    hidden = no_call[nearest] | (own[0] | own[1]).contains(halves)
    differ = (matrix[:, 1] + matrix[:, 2] == 1) & ~masked[0] & ~masked[1]
    np.testing.assert_array_equal(counts, np.bincount(positions // 100, differ, 10))
    np.testing.assert_allclose(exposure, (~hidden).reshape(10, -1).sum(axis=1) / 2)


def test_watterson_counts_only_varying_sites_and_called_bases():
    data = Haplotypes.from_matrix([[0, 1, 0, 0], [1, 1, 1, 1], [1, 0, -1, -1]], [1, 2, 3], span=(0, 2000))
    contig = Contig(replace(data, called=Mask.of([0], [1000])), mutation=RateMap.flat(1e-6))
    assert watterson(Cohort((contig,))).sizes[0] == pytest.approx((6 / 11 + 1) / 4e-3)
