from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import expm

from coalhmm import Execution, Haplotypes, SizeHistory
from coalhmm.asmc.transitions import transitions
from coalhmm.data.cohort import Cohort, Contig
from coalhmm.data.mask import Mask
from coalhmm.data.noise import Noise
from coalhmm.data.pairs import ListedPairs, all_pairs
from coalhmm.data.rates import RateMap
from coalhmm.run.tasks import Replaying
from coalhmm.run.workers import start_workers
from coalhmm.sizes import chain, chunks, kernel, replica
from coalhmm.sizes.bins import BinLikelihood, kinds_of
from coalhmm.sizes.genome import Genome
from coalhmm.sizes.likelihood import Likelihood

STARTS = chain.grid(2_000, 100_000)


def rates_between(step):
    """The chain's jump probabilities as a matrix, with a zero diagonal."""
    lower = np.outer(step.damping, step.down)
    upper = np.outer(step.down / step.mass, step.damping * step.mass)
    return np.tril(lower, -1) + np.triu(upper, 1)


def plain_log_likelihood(likelihood, point):
    step, data = likelihood.chain_at(point), likelihood.chunks
    jumps = rates_between(step)
    change, times, total = jumps - np.diag(jumps.sum(axis=1)), chain.middles(likelihood.starts), 0.0
    odds = (lambda t: np.expm1(2 * t * data.bin_exposure)) if data.bin_exposure else (lambda t: t)
    for group in data.groups():
        codes, _, share, false = map(np.array, zip(*group, strict=True))
        share, false = share.reshape(-1, 1), false.reshape(-1, 1)
        hit = odds(share * (times + false)) / odds(share * (0.5 / data.exposure + false))
        alpha = step.mass
        for hits, seen, distance in codes.transpose(1, 2, 0, 3).reshape(data.length, 3, -1, 1):
            share = distance / kernel.FULL * (1 - 1e-5) + 1e-5
            alpha = np.where(distance == kernel.NEW_CONTIG, step.mass, alpha + share * (alpha @ change))
            alpha = alpha * hit**hits * np.exp(-2 * times * data.exposure * seen / kernel.FULL)
            total += np.log(alpha.sum(axis=1)).sum()
            alpha /= alpha.sum(axis=1, keepdims=True)
    return total


def messy_cohort(seed, bin_size=1):
    """Three contigs with maps, a mask, missing calls and clusters of differences."""
    rng, contigs = np.random.default_rng(seed), []
    for name, length in enumerate([60_000, 3_000, 90_000]):
        positions = np.unique(length * rng.random(length // 300) ** 3 // bin_size * bin_size)
        genotypes = rng.choice([0, 1, -1], (len(positions), 4), p=[0.6, 0.35, 0.05])
        data = Haplotypes.from_matrix(genotypes, positions, contig=str(name), span=(0, length))
        data = replace(data, uncalled={1: Mask.of([1_000], [2_500])}, bin_size=bin_size)
        knots = np.linspace(0, length, 7)
        morgans = np.cumsum(np.append(0, rng.choice([0, 1e-8, 8e-8], 6) * np.diff(knots)))
        contigs.append(Contig(data, RateMap(knots, morgans), RateMap.flat(2e-8)))
    return Cohort(tuple(contigs), noise=Noise(np.array([0.6, 1.0]), np.array([0, 2e-5]), 1e-3))


@pytest.mark.parametrize("seed", range(20))
def test_chain_is_stochastic_and_reversible_for_any_history(seed):
    rng = np.random.default_rng(seed)
    step = chain.chain(STARTS, rng.normal(rng.uniform(5, 15), 2, len(STARTS)), 10 ** rng.uniform(-8, -2))
    jumps = rates_between(step)
    assert step.mass.sum() == pytest.approx(1)
    assert step.mass.min() > 1e-20
    assert jumps.min() >= 0
    np.testing.assert_array_equal(step.matrix, jumps)
    assert step.leaving.max() <= 1
    np.testing.assert_allclose(jumps.sum(axis=1), step.leaving, rtol=1e-9)
    np.testing.assert_allclose(step.mass[:, None] * jumps, (step.mass[:, None] * jumps).T, rtol=1e-9)


def test_chain_has_the_rates_of_the_smc_prime():
    starts, morgans = chain.grid(500, 40_000), 1e-10
    history = SizeHistory(starts, 15_000 * np.exp(0.5 * np.sin(np.arange(len(starts)) / 2)))
    step, mass = chain.chain(starts, np.log(history.sizes), morgans), history.interval_masses(starts)
    exact = transitions(history, starts, np.array([morgans]), "smc_prime")
    np.testing.assert_allclose(step.mass, mass, rtol=1e-3)
    np.testing.assert_allclose(step.down[:-1], (exact.enter[0] * mass)[:-1], rtol=2e-3)


@pytest.mark.parametrize(("seed", "bin_size"), [(1, 1), (2, 1), (3, 100)])
def test_value_and_gradient_match_dense_matrices(seed, bin_size):
    cohort, rng = messy_cohort(seed, bin_size), np.random.default_rng(seed)
    likelihood = Likelihood(chunks.Chunks(Genome.of(cohort), all_pairs(cohort.samples), 20_000), STARTS)
    point = np.append(rng.normal(9.5, 0.7, len(STARTS)), 0.3)
    found = likelihood(point)
    assert found.value == pytest.approx(plain_log_likelihood(likelihood, point), abs=0.01)
    for direction in rng.normal(size=(3, len(point))):
        ahead, behind = (plain_log_likelihood(likelihood, point + h * direction) for h in (1e-4, -1e-4))
        assert found.gradient @ direction == pytest.approx((ahead - behind) / 2e-4, rel=1e-3, abs=0.01)


def plain_bin_likelihood(likelihood, point):
    """By matrix exponentials, window by window."""
    step, times = likelihood.chain_at(point), chain.middles(likelihood.starts)
    change = likelihood.steps * (rates_between(step) - np.diag(step.leaving))
    matrices = {}
    for kind, exposure, distance, false in zip(*likelihood.classes, strict=True):
        is_fresh = distance == kernel.NEW_CONTIG
        moves = change * max((exposure if is_fresh else distance) / kernel.FULL, 1e-5)
        none = expm(
            moves - np.diag(2 * (times + false) * likelihood.chunks.exposure * exposure / kernel.FULL)
        )
        matrix = expm(moves) - none if kind % 2 else none
        matrices[kind] = np.tile(step.mass @ matrix, (len(times), 1)) if is_fresh else matrix
    total = 0.0
    for batch in likelihood.chunks.batches():
        for lane in kinds_of(batch.codes).T:
            alpha = step.mass
            for kind in lane:
                alpha = alpha @ matrices[kind]
                total += np.log(alpha.sum())
                alpha /= alpha.sum()
    return total


def test_wide_bins_match_matrix_exponentials():
    cohort, rng = messy_cohort(5, 500), np.random.default_rng(5)
    likelihood = BinLikelihood(chunks.Chunks(Genome.of(cohort), all_pairs(cohort.samples), 20_000), STARTS)
    point, direction = np.append(rng.normal(9.5, 0.7, len(STARTS)), 1.0), rng.normal(size=len(STARTS) + 1)
    found = likelihood(point)
    assert found.value == pytest.approx(plain_bin_likelihood(likelihood, point), rel=1e-3)
    ahead, behind = (plain_bin_likelihood(likelihood, point + h * direction) for h in (1e-4, -1e-4))
    assert found.gradient @ direction == pytest.approx((ahead - behind) / 2e-4, rel=0.01)


def test_drawn_differences_have_the_chains_mean_and_covariance():
    step, rate = chain.chain(STARTS, np.full(len(STARTS), 9.2), 1e-5), 2e-7 * chain.middles(STARTS)
    jumps = rates_between(step)
    walk = replica.Walk(
        step.mass.cumsum(), step.leaving, jumps.cumsum(1) / step.leaving[:, None], rate, 1, 0.0
    )
    codes = np.tile(np.array([0, 100, 127], np.uint8), (2_000_000, 1))
    codes[0, 2] = kernel.NEW_CONTIG
    hits = replica.draw_hits(walk, codes, 1e-3, np.random.default_rng(1)).astype(float)
    means, half = 100 * (rate + 1e-3), np.eye(len(STARTS)) + (jumps - np.diag(step.leaving)) / 2
    assert hits.mean() == pytest.approx(step.mass @ means, rel=0.01)
    expected = (step.mass * means) @ np.linalg.matrix_power(half, 5) @ means
    assert np.mean(hits[5:] * hits[:-5]) == pytest.approx(expected, rel=0.02)


def test_tallies_match_plain_sums():
    rng = np.random.default_rng(1)
    exposure = rng.choice([0, 100, 254], 1500).astype(np.uint8)
    hits = rng.poisson(exposure / 300).astype(np.uint8)
    found = np.zeros((2, replica.WIDTHS, 2 * replica.CLASSES + 1))
    distance = np.where(np.isin(np.arange(1500), [0, 256, 701]), kernel.NEW_CONTIG, 9).astype(np.uint8)
    replica.tally(hits, np.column_stack([hits, exposure, distance]), 1.0, found)
    expected = np.zeros_like(found)
    for width in range(replica.WIDTHS):
        for start in range(0, 1500, 2**width):
            if kernel.NEW_CONTIG in distance[start + 1 : start + 2**width]:
                continue
            count, seen = (int(own[start : start + 2**width].sum()) for own in (hits, exposure))
            columns = [count.bit_length(), replica.CLASSES + count.bit_length(), -1]
            expected[start // 1024, width, columns] += [seen, max(count, seen > 0), count * (count - 1) / 2]
    np.testing.assert_array_equal(found, expected)


def test_joined_contigs_start_afresh():
    cohort = messy_cohort(1)
    cut = chunks.Chunks(Genome.of(cohort), ListedPairs(np.array([0]), np.array([1])), 20_000)
    inner = sum((batch.codes[1:-1, 2] == kernel.NEW_CONTIG).sum() for batch in cut.batches())
    assert (len(cut.genome.parts), inner) == (1, len(cohort.contigs) - 1)


def test_chunks_keep_every_difference_and_all_exposure():
    rng = np.random.default_rng(1)
    genotypes = rng.integers(0, 2, (300, 3))
    data = Haplotypes.from_matrix(genotypes, np.arange(300) * 1000.0, ploidy=1, span=(0, 4e5))
    data = replace(data, called=Mask.of([0], [3e5]))
    cohort = Cohort((Contig(data, RateMap.flat(3e-8), RateMap.flat(1e-8)),))
    cut = chunks.Chunks(Genome.of(cohort), all_pairs(cohort.samples), 20_000)
    codes = np.array([batch.codes for group in cut.groups() for batch in group])
    assert codes[:, :, 0].sum() == (genotypes[:, [0, 0, 1]] != genotypes[:, [1, 2, 2]]).sum()
    assert codes[:, :, 1].sum() * cut.exposure / kernel.FULL == pytest.approx(3 * 3e5 * 1e-8, rel=1e-4)


def test_memory_and_threads_do_not_change_the_result(monkeypatch):
    monkeypatch.setattr(chunks, "_GROUP", 2_000)
    monkeypatch.setattr(chunks, "_LONGEST", 4)
    cohort, point = messy_cohort(4), np.append(np.full(len(STARTS), 9.0), 0.0)
    cut = [
        chunks.Chunks(Genome.of(cohort), all_pairs(cohort.samples), 20_000, memory=size)
        for size in (0, np.inf)
    ]
    assert [len(group) > 1 for group in cut[0].groups()].count(True) > 1
    with start_workers(Execution(threads=2)) as workers:
        one, other = (
            Likelihood(cut[0], STARTS)(point),
            Likelihood(cut[1], STARTS, Replaying(workers, None))(point),
        )
    assert one.value == other.value
    np.testing.assert_array_equal(one.scores, other.scores)
