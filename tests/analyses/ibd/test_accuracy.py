"""Seeded floors on coalescent simulations."""

from functools import cache

import msprime
import numpy as np
import pytest

from coalhmm.bench import PrecisionRecall, Scenario, evaluate, perturb, run_method, simulate
from coalhmm.bench.precision import segment_scores
from simulations.noise import with_noise

MAX_TIME = 150


@cache
def dataset(data="array", noisy=False):
    rates = {"mutation_rate": 1.5e-8, "recombination_rate": 1e-8, "ancestry_model": msprime.SMCK(1)}
    clean = simulate(Scenario(data=data, demography=5000, haplotypes=80, length=15_000_000, **rates), 3)
    return with_noise(clean) if noisy else clean


def measure(data, **parameters):
    """Average precision, the claimed over the true share of IBD in the calls, and how their ages hold."""
    options = {"pairs": 1, "outputs": ["segments"], "max_time": MAX_TIME}
    outcome = run_method(data, "ibd", parameters, **options)
    assert outcome.ok, outcome.status
    segments, pairs, at = outcome.estimate.segments, data.pairs("all"), data.positions[::10]
    scores = segment_scores(segments, *pairs, at)
    truth = data.true_tmrca(*pairs, at)
    called, is_ibd = scores > 0, truth < MAX_TIME
    middles = np.searchsorted(at, (segments["start"] + segments["end"]) / 2).clip(max=len(at) - 1)
    pair = np.zeros((pairs[1].max() + 1,) * 2, np.int64)
    pair[pairs] = np.arange(len(pairs[0]))
    times = truth[pair[segments["first"], segments["second"]], middles]
    return {
        "older": np.mean(times > segments["age"]),
        "covered": np.mean((segments["age_lower"] <= times) & (times <= segments["age_upper"])),
        "precision": PrecisionRecall.of(scores, is_ibd).area(),
        "calibration": scores[called].mean() / is_ibd[called].mean(),
        **{name: outcome.estimate.extra[name] for name in ("genotype_error", "switch_rate")},
    }


FLOORS = {("array", False): 0.78, ("array", True): 0.76, ("sequence", False): 0.83, ("sequence", True): 0.81}


def passes(found, floor):
    ages_hold = abs(found["older"] - 0.5) < 0.07 and abs(found["covered"] - 0.95) < 0.04
    return found["precision"] > floor and abs(found["calibration"] - 1) < 0.1 and ages_hold


@pytest.mark.parametrize(("data", "noisy"), FLOORS)
def test_calls_are_accurate_and_calibrated_and_the_noise_is_measured(data, noisy):
    found = measure(dataset(data, noisy), search="matches")
    assert passes(found, FLOORS[data, noisy]), found
    assert 0.0006 < found["genotype_error"] < 0.0015 if noisy else found["genotype_error"] < 0.0002
    assert 0.05 < found["switch_rate"] < 0.15 if noisy else found["switch_rate"] < 0.03


@pytest.mark.parametrize(
    ("data", "damage"),
    [("array", perturb.recombination_rate_factor), ("sequence", perturb.mutation_rate_factor)],
)
def test_the_floor_fails_when_a_rate_is_doubled(data, damage):
    found = measure(damage(dataset(data), 2), search="matches")
    assert not passes(found, FLOORS[data, False])


def test_heavy_noise_is_measured_too():
    found = measure(with_noise(dataset(), errors=0.01), search="matches")
    assert 0.007 < found["genotype_error"] < 0.013


def test_the_search_loses_next_to_nothing():
    each = [measure(dataset(noisy=True), search=search)["precision"] for search in ("matches", "all")]
    assert each[0] > 0.99 * each[1]


@pytest.mark.verify
@pytest.mark.parametrize("peer", ["fastsmc", "hap-ibd"])
def test_a_peer_is_read_at_the_right_pairs_and_positions(peer):
    scores = evaluate(dataset(), peer, pairs="all", metrics=["ibd_average_precision"], max_time=MAX_TIME)
    if "not installed" in scores.status:
        pytest.skip(scores.status)
    assert scores["ibd_average_precision"] > 0.5, scores.status
