from dataclasses import replace

import numpy as np
import pytest

from coalhmm import Execution, Haplotypes, SizeHistory
from coalhmm.asmc.transitions import transitions
from coalhmm.data.cohort import Cohort, Contig
from coalhmm.data.mask import Mask
from coalhmm.data.noise import Noise
from coalhmm.data.pairs import all_pairs
from coalhmm.data.rates import RateMap
from coalhmm.run.tasks import Replaying
from coalhmm.run.workers import start_workers
from coalhmm.sizes import chain, chunks, kernel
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
