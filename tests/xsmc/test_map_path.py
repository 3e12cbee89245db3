import numpy as np
import pytest
from numpy.testing import assert_allclose

from coalhmm import path_table
from coalhmm.xsmc import map_path
from tests.xsmc.plain import CONSTANT, EPOCHS, WINDOW, random_case


def score_of(case, result, bonus=0.0):
    """Of the path found, whose times must be the best for its segments."""
    path, total = path_table(result), 0.0
    assert np.array_equal(np.append(path.start, len(case.theta) * WINDOW), np.append(0, path.end))
    for row, haplotype in zip(path.itertuples(), result.segment_haplotype.values, strict=True):
        value, time = case.best_segment(int(row.start) // WINDOW, int(row.end) // WINDOW, bonus)
        assert_allclose(row.generations, time[haplotype], rtol=1e-6)
        total += value[haplotype]
    return total


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("size", "prior"), [(1, CONSTANT), (1, EPOCHS), (3, EPOCHS)])
def test_equals_enumeration_of_every_segmentation(size, prior, seed):
    case = random_case(seed, 7, size, prior, uneven=seed % 2, theta=5.0, rho=0.8)
    best = max(sum(case.best_segment(*span)[0].max() for span in cut) for cut in case.segmentations())
    assert_allclose(score_of(case, case.decode(output="map")), best, atol=1e-7)


def check_against_quadratic_search(seed):
    rng = np.random.default_rng(seed)
    size, prior = rng.choice([1, 1, 2, 6]), rng.choice([CONSTANT, EPOCHS])
    theta, rho = rng.choice([0.1, 0.4, 3.0]), rng.choice([0.02, 0.2, 2.0])
    case = random_case(seed, 70, size, prior, uneven=seed % 3 == 0, theta=theta, rho=rho)
    bonus = rng.choice([0, 0, 1.5, 3, 6, -2])
    penalty = -np.log(case.rho.mean() * prior.mean_time) - bonus if bonus else None
    found = case.decode(output="map", penalty=penalty)
    assert_allclose(score_of(case, found, bonus), case.best_score(bonus), atol=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_equals_quadratic_search(seed):
    check_against_quadratic_search(seed)


@pytest.mark.verify
def test_equals_quadratic_search_on_many_inputs():
    for seed in range(20, 320):
        check_against_quadratic_search(seed)


def test_a_lower_penalty_gives_more_segments():
    case = random_case(1, 3000, theta=0.1, rho=0.05)
    usual = -np.log(0.05)
    counts = [case.decode(penalty=usual + change).sizes["segment"] for change in (2, 0, -2)]
    assert counts[0] < counts[1] == case.decode(output="map").sizes["segment"] < counts[2]


def test_envelopes_grow_when_they_need_more_room(monkeypatch):
    case = random_case(0, 300, 2)
    usual = case.decode(output="map")
    monkeypatch.setattr(map_path, "_ROOM", 1)
    assert case.decode(output="map").equals(usual)
