import numpy as np
import pytest
from scipy.linalg import expm

import coalhmm
from coalhmm.data.pairs import PairsBetween
from coalhmm.sizes import chain
from coalhmm.sizes.chunks import Chunks
from coalhmm.sizes.genome import Genome
from coalhmm.sizes.isolation import ACROSS, Isolation, migrating_hazards, relative_rate
from coalhmm.sizes.likelihood import ALONE
from coalhmm.sizes.split import JointLikelihood
from simulations.splits import MUTATION_RATE, genomes, split_model, true_rccr

STARTS = chain.grid(50, 2e5)


def point_of(model, time, flow, sizes):
    curves = np.repeat(np.log([*sizes, *([1 / flow] if model.flows else [])]), len(STARTS))
    return np.hstack([curves, np.zeros(3), np.log(time)])


def test_migrating_hazards_match_the_matrix_exponential():
    rng = np.random.default_rng(1)
    coalescence, migration = rng.exponential(0.5, (2, 9)), rng.exponential(0.3, 9)
    where, surviving = np.eye(3), [np.ones(3)]
    for a, b, m in zip(*coalescence, migration, strict=True):
        where = where @ expm(np.array([[-a - 2 * m, 0, 2 * m], [0, -b - 2 * m, 2 * m], [m, m, -2 * m]]))
        surviving.append(where.sum(axis=1))
    expected = -np.diff(np.log(surviving), axis=0).T
    np.testing.assert_allclose(migrating_hazards(coalescence, migration), expected, rtol=3e-3)


@pytest.mark.parametrize("flow", [0, 0.4])
def test_the_relative_rate_is_msprimes(flow):
    model, sizes, starts = Isolation(STARTS, flow > 0), (2e4, 3e3, 9e3), chain.subdivided(STARTS, 4)
    times = chain.middles(starts)
    away = (abs(np.log(times / 4000)) > 0.05) & (times < 2e4)
    found = relative_rate(model.rates(point_of(model, 4000, flow, sizes), starts))
    np.testing.assert_allclose(found[away], true_rccr(split_model(4000, flow, sizes), times[away]), atol=2e-3)


def test_a_cut_lineage_rejoins_its_branch_at_the_rate_of_its_home():
    model, sizes = Isolation(STARTS, False), (2e4, 1e3, 9e3)
    split = STARTS[18]
    log_sizes = -np.log(2 * model.rates(point_of(model, split, 0, sizes), STARTS))
    down = chain.chain(STARTS, log_sizes[ACROSS], 1.0, log_sizes[:2]).down
    loose = sum(2 * size * -np.expm1(-split / (2 * size)) for size in sizes[:2])  # of both branches
    rate, after = 0.5 / sizes[2], np.linspace(0, STARTS[19] - split, 2001)
    later = loose * np.exp(-2 * rate * after) - np.expm1(-2 * rate * after) / rate
    assert down[18] == pytest.approx(np.trapezoid(rate * later, after), rel=1e-4)
    assert down[:18].max() < 1e-2


def test_subdividing_keeps_the_old_boundaries():
    parts = np.where(np.arange(len(STARTS)) == 7, 3, 1)
    finer = chain.subdivided(STARTS, parts)
    np.testing.assert_allclose(np.delete(finer, [8, 9]), STARTS)
    assert chain.middles(finer)[8] == pytest.approx(chain.middles(STARTS)[7])


@pytest.mark.parametrize("flows", [False, True])
def test_the_gradient_is_the_slope_of_the_likelihood(flows):
    genome = Genome.of(coalhmm.load(genomes(split_model(5000), 5, 1)[0], mutation_rate=MUTATION_RATE))
    groups = ([0], [2]), ([4], [6]), ([0, 1], [4])
    chunks = [Chunks(genome, PairsBetween(*map(np.array, own)), 3e4) for own in groups]
    model = Isolation(STARTS, flows)
    likelihood = JointLikelihood.of(model, chunks, chain.subdivided(STARTS, 2), ALONE)
    point = point_of(model, 7400, 0.2, (2e4, 5e3, 1.5e4))
    gradient = likelihood(point).gradient
    for step in 0.01 * np.eye(len(point))[-1], 0.01 * np.sign(gradient):
        rise = likelihood(point + step).value - likelihood(point - step).value
        assert rise / 2 == pytest.approx(gradient @ step, rel=0.05)
