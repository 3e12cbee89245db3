"""Each kernel against a slow, plain twin."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from coalhmm import simd
from coalhmm.analyses.ibd import jobs
from coalhmm.analyses.ibd.ages import BLUR, QUANTILES, SPACING, clock_of, date_calls
from coalhmm.analyses.ibd.batches import call_jobs
from coalhmm.analyses.ibd.calling import call_segments
from coalhmm.analyses.ibd.chain import _youngest_of_four
from coalhmm.analyses.ibd.layout import lay_out
from coalhmm.analyses.ibd.linkage import NEIGHBOURS, copies_of_each_site
from coalhmm.analyses.ibd.model import IbdModel
from coalhmm.analyses.ibd.phase import NO_LANE, cut_at_flips, untangle
from coalhmm.analyses.ibd.posterior import make_tracks, young_posterior
from coalhmm.analyses.ibd.search import build_index, find_matches
from coalhmm.analyses.ibd.settings import IbdSettings
from coalhmm.asmc.posterior import make_scratch
from coalhmm.data.mask import Mask
from coalhmm.data.pairs import PairsBetween
from tests.analyses.ibd import planted
from tests.asmc.plain import dense_transitions, forward_backward

SETTINGS = IbdSettings(
    data="array",
    max_time=100,
    min_score=0.1,
    min_cm=0,
    search="all",
    profile=False,
    genotype_error=0.001,
    switch_rate=0.1,
    max_gap=None,
)
QUARTET = np.array([0, 1, 0, 1]), np.array([2, 2, 3, 3])


def decode(layout, chain, weights, youngest=None):
    """Of the first two individuals: P(T < limit), and the whole posterior at some steps."""
    steps, states = len(layout.run), len(chain.rates)
    tracks, scratch = make_tracks(steps, states), make_scratch(steps, states, 0, simd.LANES)
    young_posterior(chain, youngest, layout.observer.batch(*QUARTET), weights, 0, steps, scratch, tracks)
    return tracks.probability[:, :4], tracks.posteriors[..., :4]


def decode_quartet(matrix, switch):
    """P(T < 100) of the first two individuals, and the dense tables of the same model."""
    cohort = planted.load(planted.haplotypes(matrix))
    model = IbdModel.build(cohort, cohort.prior, SETTINGS, None)
    decoder = model.prepare(cohort.contigs)
    chain, weights, *_ = decoder.tables_for(0, 0)
    weights = weights._replace(switch=switch)
    history, grid = cohort.prior.histories[0], model.asmc[0].grid
    prior, copies = history.interval_masses(grid), matrix[:, QUARTET[0]] + matrix[:, QUARTET[1]]
    emissions = chain.emissions[chain.steps[:-1, 1, None], :, copies] / prior
    tables = prior, dense_transitions(history, grid, planted.SPACING * 1e-8), emissions, weights
    return *decode(decoder.layout, chain, weights), tables


def test_without_switches_the_posterior_is_the_dense_one():
    matrix = planted.copy(planted.alleles(900), 0, 2, 300, 520)
    probability, posteriors, (prior, move, emissions, weights) = decode_quartet(matrix, 0.0)
    for lane in range(4):
        dense = forward_backward(prior, [move] * 899, np.log(emissions[:, lane]))[0]
        np.testing.assert_allclose(probability[:, lane], dense[:, : weights.young].sum(axis=1), atol=3e-3)
        np.testing.assert_allclose(posteriors[..., lane], dense[::SPACING], atol=5e-3)
    assert probability[360, 0] > 0.2


def exact_with_switches(matrix, prior, move, emissions, weights):
    """The joint chain of all four pairings' times, with switches at heterozygous sites."""

    def each_axis(vectors):
        return np.einsum("i,j,k,l->ijkl", *vectors)

    def moved(joint, matrix_):
        for _ in range(4):
            joint = np.tensordot(joint, matrix_, (0, 0))
        return joint

    def switched(joint, site):
        for individual, axes in enumerate([(1, 0, 3, 2), (2, 3, 0, 1)]):
            if matrix[site, 2 * individual] != matrix[site, 2 * individual + 1]:
                joint = (1 - weights.switch) * joint + weights.switch * joint.transpose(axes)
        return joint

    alpha, forward = each_axis([prior] * 4), []
    for site in range(len(matrix)):
        alpha = switched(moved(alpha, move), site) * each_axis(emissions[site])
        forward.append(alpha := alpha / alpha.sum())
    beta, found = np.ones_like(alpha), np.empty((len(matrix), 4))
    for site in reversed(range(len(matrix))):
        joint = forward[site] * beta
        found[site] = [np.moveaxis(joint, i, 0)[: weights.young].sum() for i in range(4)] / joint.sum()
        beta = moved(switched(beta * each_axis(emissions[site]), site), move.T)
        beta /= beta.sum()
    return found


@pytest.mark.parametrize("individual", [0, 1])
def test_with_switches_the_posterior_is_near_the_exact_joint_one(individual):
    matrix = planted.switch(planted.copy(planted.alleles(440), 0, 2, 20, 400), individual, 340)
    probability, _, tables = decode_quartet(matrix, 0.002)
    exact, unaware = exact_with_switches(matrix, *tables), decode_quartet(matrix, 0.0)[0]
    short_piece = slice(350, 390), 1 + individual
    assert exact[short_piece].mean() > 0.6 > 0.3 > unaware[short_piece].mean()
    assert np.abs(probability - exact)[short_piece].mean() < 0.15
    assert np.abs(probability - exact).mean() < 0.6 * np.abs(unaware - exact).mean()


def test_linkage_counts_near_duplicates():
    matrix = planted.alleles(300, 150)
    matrix[[10, 12, 200]] = matrix[5]
    r2 = np.corrcoef(matrix) ** 2 * (np.abs(np.subtract.outer(*[np.arange(300)] * 2)) <= NEIGHBOURS)
    copies = copies_of_each_site(planted.haplotypes(matrix))
    np.testing.assert_allclose(copies, (r2**4).sum(axis=1))
    assert copies[[5, 200]].round().tolist() == [3, 1]


@pytest.mark.parametrize("seed", range(3))
def test_the_search_covers_every_long_exact_match_and_little_else(seed):
    rng, matrix = np.random.default_rng(seed), planted.alleles(1000, 30, seed)
    for start in [0, 900, *rng.integers(0, 950, 30)]:
        planted.copy(matrix, *rng.choice(30, 2, replace=False), start, start + rng.integers(60, 200))
    cohort = planted.load(planted.haplotypes(matrix))
    layout = lay_out(cohort.contigs, data="array", mean_time=20_000, max_gap=None)
    found = find_matches(build_index(layout, np.arange(30), 0.004, 0.001, 0), 0, 30)
    long = 0
    for a, b in itertools.combinations(range(30), 2):
        own = found[(found[:, 0] == a) & (found[:, 1] == b)]
        for left, right in itertools.pairwise([-1, *np.flatnonzero(matrix[:, a] != matrix[:, b]), 1000]):
            if right - left > 82:
                long += 1
                assert ((own[:, 2] <= left + 1) & (own[:, 3] >= right)).any()
    assert 15 < long < len(found) + 3 < 2 * long


def test_segments_end_at_half_their_peak_and_at_gaps():
    track = np.float32([0, 0.3, 0.6, 1, 0.8, 0.45, 0.45, 0.1, 0.3, 0.3, 0.3, 0.3, 0.02, 0.11, 0.06])[:, None]
    run, job = np.array([0] * 10 + [1] * 5), np.array([[0], [15]])

    def call(profile):
        rows = np.empty((20, 4))
        return rows[: call_segments(track, run, 0, job, 0.1, profile, rows)]

    found = call(False)
    np.testing.assert_allclose(found, [[0, 2, 4, 0.8], [0, 8, 9, 0.3], [0, 10, 11, 0.3]], rtol=1e-6)
    profile = call(True)
    rebuilt = np.zeros(15)
    for _, start, last, score in profile:
        rebuilt[int(start) : int(last) + 1] = score
    np.testing.assert_allclose(rebuilt, np.where(track >= 0.1, track, 0)[:, 0], rtol=1e-6)


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize(("dip", "lengths"), [(0.45, [7]), (0.3, [3, 3])])
def test_a_lower_peak_is_never_lost_beside_a_higher_one(dip, lengths, way):
    track = np.float32([0, 0.9, 1, 0.9, dip, 0.8, 0.85, 0.8, 0.3, 0])[::way, None].copy()
    rows = np.empty((9, 4))
    rows = rows[: call_segments(track, np.zeros(10, np.int64), 0, np.array([[0], [10]]), 0.1, False, rows)]
    assert (rows[:, 2] - rows[:, 1] + 1).tolist() == lengths


@pytest.mark.parametrize("median", [12, 45, 300])
def test_ages_are_the_quantiles_of_the_posterior_in_the_middle_of_a_call(median):
    starts, exact = np.array([0, 3.2, 8, 20, 50, 85, 200, 500, 1200, 3000]), stats.fisk(3, scale=median)
    posteriors = np.full((10, len(starts), 2), 0.1, np.float32)
    posteriors[3:8, :, 1] = np.diff(exact.cdf(starts), append=1)
    calls = np.zeros((2, 10))
    calls[:, :4] = [[1, 100, 179, 0.5], [1, 133, 134, 0.02]]
    date_calls(clock_of(starts, 9000, 50), posteriors, 100, calls, np.empty(len(starts)))
    reach = np.hypot(np.log(exact.ppf(QUANTILES[2]) / median), BLUR)
    np.testing.assert_allclose(calls[0, 4:7], median * np.exp([0, -reach, reach]), rtol=1e-3)
    np.testing.assert_allclose(calls[0, 7:], np.diff(exact.cdf([0, 10, 30, 50])) / exact.cdf(50), atol=1e-4)
    assert calls[1, 4] > 50  # a row between two kept steps follows its own score


def test_the_search_between_two_groups_finds_just_their_matches():
    rng, matrix = np.random.default_rng(1), planted.alleles(1000, 30)
    for start in rng.integers(0, 800, 60):
        planted.copy(matrix, *rng.choice(30, 2, replace=False), start, start + 200)
    layout = lay_out(
        planted.load(planted.haplotypes(matrix)).contigs, data="array", mean_time=2e4, max_gap=None
    )
    one, other = np.r_[4:10, 20:24], np.r_[0:4, 12:20, 26:30]
    every, between = (
        find_matches(build_index(layout, np.arange(30), 0.004, 0.001, 0, groups), 0, count)
        for groups, count in ((None, 30), (PairsBetween(one, other), len(one)))
    )
    crosses = np.isin(every[:, :2], one).any(axis=1) & np.isin(every[:, :2], other).any(axis=1)
    assert sorted(between.tolist()) == sorted(every[crosses].tolist())
    assert len(between) > 10


def test_overlapping_jobs_are_merged_and_coupled():
    given = np.array(
        [
            [1, 3, 36, 50, 0],
            [0, 2, 0, 9, 0],
            [1, 2, 5, 20, 1],
            [0, 2, 30, 40, 0],
            [0, 2, 35, 38, 0],
            [0, 1, 0, 9, 1],
        ]
    )
    merged = jobs.merged(given, np.array([1, 0, 3, 2]))
    assert merged.tolist() == [[0, 1, 0, 9, 0], [0, 2, 0, 20, 1], [0, 2, 30, 40, 0], [1, 3, 36, 50, 0]]
    many = np.random.default_rng(1).integers(0, 1000, (203, 5))
    assert sorted(jobs.in_batches(many, 16).tolist()) == sorted(many.tolist())


def test_a_stretch_of_incomplete_sequence_is_decoded_as_in_the_whole():
    matrix = planted.copy(planted.alleles(20_000), 0, 2, 8000, 14_000)
    matrix[np.random.default_rng(2).random(matrix.shape) < 0.1] = -1
    data = replace(planted.haplotypes(matrix, 300 * np.arange(20_000)), uncalled={1: Mask.of([3e6], [3.4e6])})
    cohort = planted.load(data, mutation_rate=3e-8, assume_sequence=True)
    model = IbdModel.build(cohort, cohort.prior, replace(SETTINGS, data="sequence"), None)
    decoder = model.prepare(cohort.contigs)
    layout, tables = decoder.layout, decoder.tables_for(0, 0).uncoupled
    probability, steps = decode(layout, tables.pair, tables.weights)[0], len(layout.run)
    (row,) = call_jobs(tables, layout, np.array([[0, 2, steps // 3, steps - 99, 0]]), 0.1, False)
    inside = slice(int(row[2]), int(row[3]) + 1), 0
    assert row[3] - row[2] > steps / 4
    assert row[5] == pytest.approx(probability[inside].mean(), rel=1e-4)


def switching_pair(sites=700):
    matrix = planted.copy(planted.alleles(sites), 0, 2, 100, sites - 100)
    for number, site in enumerate(range(130, sites - 100, 45)):
        planted.switch(matrix, number % 2, site)
    cohort = planted.load(planted.haplotypes(matrix))
    decoder = IbdModel.build(cohort, cohort.prior, replace(SETTINGS, switch_rate=2), None)
    return matrix, decoder, decoder.prepare(cohort.contigs)


def test_the_youngest_pairing_follows_the_dense_chain_of_lanes_and_times():
    matrix, model, decoder = switching_pair()
    (_, weights, _, youngest), steps = decoder.tables_for(0, 0), len(matrix)
    assert steps > make_scratch(steps, len(youngest.chain.rates), 0, simd.LANES).stretch
    probability, posteriors = decode(decoder.layout, youngest.chain, weights, youngest)

    history, grid = model.prior.histories[0], model.asmc[0].grid
    prior = _youngest_of_four(history).interval_masses(grid)
    times = dense_transitions(_youngest_of_four(history), grid, planted.SPACING * 1e-8)
    twins, stay, moves = np.eye(4)[[[1, 0, 3, 2], [2, 3, 0, 1]]], np.diag(np.diag(times)), []
    for site in matrix[1:]:
        chances = youngest.switch + youngest.at_heterozygote * (site[[0, 2]] != site[[1, 3]])
        lanes = (1 - chances.sum()) * np.eye(4) + np.tensordot(chances, twins, 1)
        moves.append(np.kron(lanes, stay) + np.kron(np.full((4, 4), 0.25), times - stay))
    copies = matrix[:, QUARTET[0]] + matrix[:, QUARTET[1]]
    emissions = youngest.chain.emissions[youngest.chain.steps[:-1, 1, None], :, copies] / prior
    emissions /= (emissions @ history.interval_masses(grid))[..., None]
    dense = forward_backward(np.tile(prior, 4) / 4, moves, np.log(emissions.reshape(steps, -1)))[0]
    dense = dense.reshape(steps, 4, -1).sum(axis=1)
    np.testing.assert_allclose(
        probability, dense[:, : weights.young].sum(axis=1)[:, None].repeat(4, 1), atol=5e-3
    )
    np.testing.assert_allclose(posteriors[..., 0], dense[::SPACING], atol=5e-3)
    assert probability[350, 0] > 0.5


def test_untangling_finds_the_cheapest_path_and_cutting_undoes_it():
    youngest = switching_pair()[2].tables_for(0, 0).youngest
    youngest = youngest._replace(switch_cost=0.7)
    given = np.random.default_rng(4).choice(np.uint8([0, 1, 1, 1, 2]), (8, 4))
    shared, symbols = np.float32([0, 1, 1, 1, 1, 1, 1, 0])[:, None].repeat(4, 1), given.copy()
    flips, leads = np.empty((2, 1, 8), np.int8)
    assert untangle(symbols, youngest, shared, np.array([[0] * 4, [8] * 4]), 0.5, flips, leads)

    def cost(path):
        switches = [a ^ b for a, b in itertools.pairwise(path) if a != b]
        return np.inf if 3 in switches else np.sum(given[range(1, 7), path] == 1) + 0.7 * len(switches)

    path = leads[0, 1:7] ^ flips[0, 1:7]
    assert cost(path) == pytest.approx(min(map(cost, itertools.product(range(4), repeat=6))))
    assert leads[0].tolist() == [NO_LANE, *[path[0]] * 6, NO_LANE]
    np.testing.assert_array_equal(symbols, np.take_along_axis(given, np.arange(4) ^ flips.T, axis=1))

    rows, call = np.empty((9, 7)), np.array([[path[0], 11, 16, 0.9, 20]])
    rows = rows[: cut_at_flips(call, flips, 10, np.array(QUARTET), rows)].astype(np.int64)
    assert np.repeat(rows[:, 0] + 2 * rows[:, 1] - 4, rows[:, 3] - rows[:, 2] + 1).tolist() == path.tolist()
    assert rows[:, 4].tolist() == [1] + [0] * (len(rows) - 1) != [1]
