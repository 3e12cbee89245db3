import itertools
from dataclasses import replace

import msprime
import numpy as np
import pytest

import coalhmm
from coalhmm.data import bits
from coalhmm.prepare import relatives
from coalhmm.prepare.relatives import call_errors
from tests.prepare import inbred
from tests.prepare.inbred import CM_PER_MB, as_array, haplotypes, load, share, usual, with_call_errors


def family(diploids, error, switches_per_mb, data="sequence"):
    genome = as_array(*usual(diploids)) if data == "array" else usual(diploids)
    return with_call_errors(*share(*genome, 0, 2, [(2, 28)]), error, switches_per_mb)


@pytest.mark.parametrize(("data", "diploids"), [("sequence", 2), ("sequence", 12), ("array", 12)])
@pytest.mark.parametrize(("error", "switches_per_mb"), [(0, 0), (0.005, 0), (0, 4), (0.005, 4)])
def test_both_rates_are_measured(data, diploids, error, switches_per_mb):
    found = call_errors(load(family(diploids, error, switches_per_mb, data)), data)
    slack = 0.15 if data == "sequence" else 0.35  # an array's tract holds only some 60 miscalls
    assert found.genotype_error == pytest.approx(error, rel=slack, abs=0.002 * slack)
    assert found.switch_rate == pytest.approx(switches_per_mb / CM_PER_MB, rel=0.25, abs=0.1)
    assert found.cm > 28


def test_missing_calls_count_for_nothing():
    positions, matrix = family(3, 0.005, 2)
    matrix[np.random.default_rng(1).random((len(matrix), 3)).repeat(2, axis=1) < 0.2] = -1
    assert call_errors(load((positions, matrix)), "sequence").genotype_error == pytest.approx(0.005, rel=0.2)


def test_it_needs_relatives_phase_and_a_map():
    data = haplotypes(*family(2, 0.005, 2))
    assert call_errors(load(with_call_errors(*usual(2), 0.005, 2)), "sequence") is None
    assert call_errors(load(replace(data, unphased={0: 1})), "sequence") is None
    assert call_errors(coalhmm.load(data, mutation_rate=1e-8), "sequence") is None


@pytest.mark.parametrize(
    "history",
    [
        {"demography": inbred.bottleneck(0.9, 1000)},
        {"demography": inbred.bottleneck(0.7, 300)},
        {"recombination": inbred.cold_map()},
    ],
)
def test_the_unrelated_show_no_noise_where_they_lack_opposite_homozygotes(history):
    found = call_errors(load(inbred.simulate(43, **history)), "sequence")
    assert found is None or (found.genotype_error < 0.001 and found.switch_rate < 0.1)


@pytest.mark.parametrize(("data", "diploids"), [("sequence", 2), ("array", 12)])
def test_tracts_that_meet_by_chance_in_a_small_population_are_no_switches(data, diploids):
    demography = msprime.Demography.isolated_model([1000])
    demography.add_population_parameters_change(1000, initial_size=20_000)
    genome = inbred.simulate(44, diploids, demography)
    found = call_errors(load(as_array(*genome) if data == "array" else genome), data)
    assert found is None or found.switch_rate < 0.05


def test_the_longest_match_is_counted_in_heterozygotes():
    matrix = (np.random.default_rng(2).random((900, 4)) < 0.3).astype(np.int8)
    matrix[230:610, 3] = matrix[230:610, 0]
    matrix[[300, 400], 1:3] = -1
    seen = matrix[(matrix >= 0).all(axis=1)]
    heterozygotes, longest = (seen[:, ::2] != seen[:, 1::2]).sum(axis=1), 0
    for one, other in itertools.product((0, 1), (2, 3)):
        for left, right in itertools.pairwise(
            [-1, *np.flatnonzero(seen[:, one] != seen[:, other]), len(seen)]
        ):
            longest = max(longest, heterozygotes[left + 1 : right].sum())
    words = bits.pack((matrix == 1).T.copy()), bits.pack((matrix < 0).T.copy())
    assert relatives._longest_match(*words, np.arange(4)[None]) == longest > 250


def test_expected_events_match_a_sum_over_every_path():
    alleles, mismatch, switch = np.random.default_rng(3).random((5, 4)) < 0.5, 0.1, 0.2
    total, expected = 0.0, np.zeros(2)
    for path in itertools.product(itertools.product((0, 1), repeat=2), repeat=len(alleles) + 1):
        weight, events = 1.0, np.zeros(2)
        for site, (before, now) in zip(alleles, itertools.pairwise(path), strict=True):
            for side in (0, 1):
                chance, moved = switch * (site[2 * side] != site[2 * side + 1]), before[side] != now[side]
                weight, events[1] = weight * (chance if moved else 1 - chance), events[1] + moved
            differs = site[now[0]] != site[2 + now[1]]
            weight, events[0] = weight * (mismatch if differs else 1 - mismatch), events[0] + differs
        total, expected = total + weight, expected + weight * events
    found = np.zeros((1, 2))
    relatives._add_events(alleles, np.zeros(len(alleles), np.int64), mismatch, switch, found)
    np.testing.assert_allclose(found[0], expected / total)


def test_a_run_is_the_best_scoring_stretch_of_words():
    matrix = np.random.default_rng(1).random((6400, 4)) < 0.4
    matrix[1000:4000, 2] = matrix[1000:4000, 1]
    either = (matrix[:, ::2] != matrix[:, 1::2]).any(axis=1)
    scores = relatives._REWARD * either - (~either & (matrix[:, 0] != matrix[:, 2]))
    before = np.append(0, scores.reshape(-1, bits.WORD).sum(axis=1).cumsum())
    best = max(itertools.combinations(range(101), 2), key=lambda ends: before[ends[1]] - before[ends[0]])
    words, found = bits.pack(matrix.T.copy()), np.empty((5, 3), np.int64)
    count = relatives._runs(words, words[:0], np.arange(4)[None], np.arange(101) / 4, 20.0, found)
    assert found[:count].tolist() == [[0, *best]]
