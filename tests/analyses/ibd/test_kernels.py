"""Each kernel against a slow, plain twin."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from coalhmm import simd
from coalhmm.analyses.ibd import jobs
from coalhmm.analyses.ibd.batches import call_jobs
from coalhmm.analyses.ibd.calling import call_segments
from coalhmm.analyses.ibd.chain import _youngest_of_four
from coalhmm.analyses.ibd.layout import lay_out
from coalhmm.analyses.ibd.linkage import NEIGHBOURS, copies_of_each_site
from coalhmm.analyses.ibd.model import IbdModel
from coalhmm.analyses.ibd.phase import NO_LANE, cut_at_flips, untangle
from coalhmm.analyses.ibd.posterior import young_posterior
from coalhmm.analyses.ibd.search import build_index, find_matches
from coalhmm.analyses.ibd.settings import IbdSettings
from coalhmm.analyses.ibd.youngest import shared_posterior
from coalhmm.asmc.posterior import make_scratch
from coalhmm.data.mask import Mask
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


def decode_quartet(matrix, switch):
    """P(T < 100) of the first two individuals, and the dense tables of the same model."""
    cohort = planted.load(planted.haplotypes(matrix))
    model = IbdModel.build(cohort, cohort.prior, SETTINGS, None)
    decoder = model.prepare(cohort.contigs)
    chain, weights, _ = decoder.tables_for(0, 0)
    weights, steps = weights._replace(switch=switch), len(matrix)
    probability, ages = simd.aligned(steps), simd.aligned(steps)
    scratch = make_scratch(steps, len(chain.rates), 0, simd.LANES)
    batch = decoder.layout.observer.batch(*QUARTET)
    young_posterior(chain, batch, weights, 0, steps, scratch, probability, ages)
    history, grid = cohort.prior.histories[0], model.asmc[0].grid
    prior, copies = history.interval_masses(grid), matrix[:, QUARTET[0]] + matrix[:, QUARTET[1]]
    emissions = chain.emissions[chain.steps[:-1, 1, None], :, copies] / prior
    tables = prior, dense_transitions(history, grid, planted.SPACING * 1e-8), emissions, weights
    return probability[:, :4], ages[:, :4], tables


def test_without_switches_the_posterior_is_the_dense_one():
    matrix = planted.copy(planted.alleles(900), 0, 2, 300, 520)
    probability, ages, (prior, move, emissions, weights) = decode_quartet(matrix, 0.0)
    for lane in range(4):
        young = forward_backward(prior, [move] * 899, np.log(emissions[:, lane]))[0]
        young = young[:, : len(weights.young_times)]
        np.testing.assert_allclose(probability[:, lane], young.sum(axis=1), atol=3e-3)
        np.testing.assert_allclose(ages[:, lane], young @ weights.young_times, atol=0.3)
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
        found[site] = [
            np.moveaxis(joint, i, 0)[: len(weights.young_times)].sum() for i in range(4)
        ] / joint.sum()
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
        rows = np.empty((20, 5))
        return rows[: call_segments(track, 40 * track, run, 0, job, 0.1, profile, rows)]

    found = call(False)
    np.testing.assert_allclose(
        found, [[0, 2, 4, 0.8, 40], [0, 8, 9, 0.3, 40], [0, 10, 11, 0.3, 40]], rtol=1e-6
    )
    profile = call(True)
    rebuilt = np.zeros(15)
    for _, start, last, score, _ in profile:
        rebuilt[int(start) : int(last) + 1] = score
    np.testing.assert_allclose(rebuilt, np.where(track >= 0.1, track, 0)[:, 0], rtol=1e-6)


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
    chain, weights, _ = tables
    steps = len(layout.run)
    probability, ages = simd.aligned(steps), simd.aligned(steps)
    scratch = make_scratch(steps, len(chain.rates), 0, simd.LANES)
    young_posterior(chain, layout.observer.batch(*QUARTET), weights, 0, steps, scratch, probability, ages)
    (row,) = call_jobs(tables, layout, np.array([[0, 2, steps // 3, steps - 99, 0]]), 0.1, False)
    inside = slice(int(row[2]), int(row[3]) + 1), 0
    assert row[3] - row[2] > steps / 4
    np.testing.assert_allclose(
        row[4:6], [probability[inside].mean(), ages[inside].sum() / probability[inside].sum()], rtol=1e-4
    )


def switching_pair(sites=700):
    matrix = planted.copy(planted.alleles(sites), 0, 2, 100, sites - 100)
    for number, site in enumerate(range(130, sites - 100, 45)):
        planted.switch(matrix, number % 2, site)
    cohort = planted.load(planted.haplotypes(matrix))
    decoder = IbdModel.build(cohort, cohort.prior, replace(SETTINGS, switch_rate=2), None)
    return matrix, decoder, decoder.prepare(cohort.contigs)


def test_the_youngest_pairing_follows_the_dense_chain_of_lanes_and_times():
    matrix, model, decoder = switching_pair()
    (_, weights, youngest), steps = decoder.tables_for(0, 0), len(matrix)
    probability, ages = simd.aligned(steps), simd.aligned(steps)
    scratch = make_scratch(steps, len(youngest.chain.rates), 0, simd.LANES)
    assert steps > scratch.stretch
    shared_posterior(
        youngest, decoder.layout.observer.batch(*QUARTET), weights, 0, steps, scratch, probability, ages
    )

    history, grid = model.prior.histories[0], model.asmc[0].grid
    prior = _youngest_of_four(history).interval_masses(grid)
    times = dense_transitions(_youngest_of_four(history), grid, planted.SPACING * 1e-8)
    twins = np.eye(4)[[1, 0, 3, 2]] + np.eye(4)[[2, 3, 0, 1]]
    lanes, stay = (1 - 2 * youngest.switch) * np.eye(4) + youngest.switch * twins, np.diag(np.diag(times))
    move = np.kron(lanes, stay) + np.kron(np.full((4, 4), 0.25), times - stay)
    copies = matrix[:, QUARTET[0]] + matrix[:, QUARTET[1]]
    emissions = youngest.chain.emissions[youngest.chain.steps[:-1, 1, None], :, copies] / prior
    emissions /= (emissions @ history.interval_masses(grid))[..., None]
    dense = forward_backward(
        np.tile(prior, 4) / 4, [move] * (steps - 1), np.log(emissions.reshape(steps, -1))
    )[0]
    young = dense.reshape(steps, 4, -1).sum(axis=1)[:, : len(weights.young_times)]
    np.testing.assert_allclose(probability[:, :4], young.sum(axis=1)[:, None].repeat(4, 1), atol=5e-3)
    np.testing.assert_allclose(ages[:, 0], young @ weights.young_times, atol=0.5)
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
    assert rows[:, 6].tolist() == [1] + [0] * (len(rows) - 1) != [1]
