from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from coalhmm.data.history import SizeHistory
from coalhmm.xsmc import forward
from tests.xsmc.plain import CONSTANT, EPOCHS, MIXTURE, Case, random_case

MODELS = [(1, CONSTANT), (1, EPOCHS), (1, MIXTURE), (3, CONSTANT), (3, EPOCHS)]
HARD_HISTORIES = {
    "isolated": SizeHistory(np.array([0, 1.0]), np.array([np.inf, 0.05])),
    "bottleneck": SizeHistory(np.array([0, 0.2, 0.21]), np.array([1.0, 0.002, 1.0])),
    "growth": SizeHistory(np.array([0, 0.05, 0.1]), np.array([50, 0.25, 1.0])),
    "many epochs": SizeHistory(np.arange(300) / 100, 0.5 * np.exp(np.sin(np.arange(300) / 9))),
}


def test_published_vector():
    case = Case(np.array([[0, 0, 1, 0, 3, 2]]), np.full(6, 0.5), np.full(6, 0.1))
    found = case.decode(output=("mean", "loglik"), thresholds=[1])
    assert_allclose(found.loglik, -9.10898410524, atol=1e-8)
    assert_allclose(found["mean"][0], [1.148665, 1.215448, 1.470890, 1.646687, 2.628292, 2.578072], atol=1e-6)
    assert_allclose(
        found.below[0, :, 0], [0.480147, 0.444317, 0.341474, 0.283122, 0.057591, 0.058564], atol=1e-6
    )


@pytest.mark.parametrize("uneven", [False, True])
@pytest.mark.parametrize(("size", "prior"), MODELS)
def test_equals_enumeration_of_every_segmentation(size, prior, uneven):
    case = random_case(size, 8, size, prior, uneven=uneven, theta=1.0)
    likelihood, mean, below, haplotypes, _ = case.enumerated(0.3)
    found = case.decode(
        output=("mean", "loglik") + ("neighbours", "neighbour") * (size > 1), thresholds=[0.3]
    )
    assert_allclose(found.loglik, np.log(likelihood), atol=1e-6)
    assert_allclose(found["mean"][0], mean, rtol=2e-6)
    assert_allclose(found.below[0, :, 0], below, atol=1e-6)
    if size > 1:
        assert_allclose(found.neighbours[0], haplotypes, atol=1e-6)
        assert_allclose(haplotypes[np.arange(8), found.neighbour[0]], haplotypes.max(axis=1), atol=1e-6)


@pytest.mark.parametrize("rho", [0.1, 0.007])
@pytest.mark.parametrize(("size", "prior"), MODELS + [(1, history) for history in HARD_HISTORIES.values()])
def test_equals_fine_grid(size, prior, rho):
    case = random_case(2, 600, size, prior, uneven=True, theta=0.1, rho=rho)
    starts = np.array([0, 0.03, 0.5, 1.1, 4])
    x, log_likelihood, _, posterior = case.on_grid(starts)
    mass = posterior.sum(axis=1)
    found = case.decode(output=("mean", "loglik", "posterior", "sums"), times=starts)
    assert_allclose(found.loglik, log_likelihood, atol=1e-3)
    assert_allclose(found["mean"][0], mass @ x, rtol=1e-4)
    assert_allclose(found.posterior[0], np.add.reduceat(mass, np.searchsorted(x, starts), axis=1), atol=1e-4)
    assert_allclose(found.sums, found.posterior[0])


@pytest.mark.parametrize(("size", "prior"), [*MODELS, (1, HARD_HISTORIES["bottleneck"])])
def test_quantiles_hold_their_share_of_the_posterior(size, prior):
    case, levels = random_case(3, 200, size, prior, theta=0.1, rho=0.05), [0.025, 0.3, 0.975]
    found = case.decode(output="median", quantiles=levels, at=case.centres[::40])
    times = np.column_stack([found.quantiles[0], found["median"][0]]).astype(float)
    x, _, _, posterior = case.on_grid(times.ravel())
    below = (posterior[::40].sum(axis=1)[:, None] * (x < times[..., None])).sum(axis=2)
    assert_allclose(below, np.tile([*levels, 0.5], (5, 1)), atol=5e-4)


@pytest.mark.parametrize("prior", [CONSTANT, EPOCHS])
def test_intervals_are_calibrated_on_data_from_the_model(prior):
    case, truth = random_case(0, 60_000, prior=prior, theta=0.2, rho=0.2).drawn(np.random.default_rng(4))
    levels = np.array([0.025, 0.25, 0.5, 0.75, 0.975])
    below = truth[:, None] < case.decode(quantiles=levels).quantiles.values[0]
    blocks = below.reshape(60, -1, len(levels)).mean(axis=1)
    assert (np.abs(blocks.mean(axis=0) - levels) < 4 * blocks.std(axis=0) / np.sqrt(60)).all()


def test_segment_with_thousands_of_mismatches():
    case = random_case(5, 2000, theta=10.0, rho=0.0)
    shape, rate = case.counts.sum() + 1, case.theta.sum() + 1
    assert shape > 1000
    assert_allclose(case.decode()["mean"], shape / rate, rtol=1e-4)


def test_windows_with_many_mismatches():
    case = random_case(1, 40, 2, theta=60.0, rho=0.5)
    assert case.counts.max() > 50
    x, _, _, posterior = case.on_grid(cells=400)
    assert_allclose(case.decode()["mean"][0], posterior.sum(axis=1) @ x, rtol=2e-4)


def test_refining_the_nodes_converges():
    case = random_case(6, 400, prior=EPOCHS, theta=0.1, rho=0.01)
    exact = case.on_grid(cells=300)[1]
    rough, fine = (abs(case.decode(output="loglik", refine=r).loglik.item() - exact) for r in (0.4, 3))
    assert fine < 1e-9 < rough


def test_more_levels_of_checkpoints_change_nothing(monkeypatch):
    case = random_case(7, 700, 3, uneven=True)
    usual = case.decode(output="neighbours", paths=3)
    monkeypatch.setattr(forward, "_CHECKPOINT_BYTES", 1)
    assert case.decode(output="neighbours", paths=3).equals(usual)


def test_data_that_the_model_forbids_stay_finite():
    counts = np.repeat([[0, 30, 0]], 400, axis=1)
    case = replace(random_case(0, 1200, rho=0.0), counts=counts)
    found = case.decode(output=("mean", "loglik", "median", "map"), paths=2)
    for name in ("mean", "loglik", "median", "map", "segment_generations"):
        assert np.isfinite(found[name]).all()
