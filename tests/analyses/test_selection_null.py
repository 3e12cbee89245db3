import numpy as np
import pytest
from scipy import ndimage, stats

from coalhmm.analyses.selection import assess, effective_count
from coalhmm.analyses.selection.null import Gamma, LogNormal

PAIRS = 10**6


def smooth_normal(count, seed, width=5):
    noise = np.random.default_rng(seed).normal(size=count)
    return ndimage.uniform_filter1d(noise, width, mode="wrap") * np.sqrt(width)


def neutral_drc(count, seed):
    return 0.01 + 0.002 * np.expm1(0.3 * smooth_normal(count, seed)) / 0.3


def assessed(drc, family="lognormal", pairs=PAIRS, **options):
    return assess(drc, np.zeros(len(drc), np.int64), pairs=pairs, family=family, **options)


@pytest.mark.parametrize("width", [1, 5, 20])
def test_effective_count_is_that_of_a_moving_average(width):
    assert effective_count(smooth_normal(100_000, 1, width)) == pytest.approx(100_000 / width, rel=0.12)


@pytest.mark.parametrize("skew", [0.1, 0.3, 0.6])
def test_lognormal_recovers_its_parameters_and_matches_scipy(skew):
    truth = stats.lognorm(skew, loc=0.01 - 0.001 / skew, scale=0.001 / skew)
    values = truth.rvs(200_000, random_state=1)
    fitted = LogNormal.fit(values, len(values), PAIRS)
    assert (fitted.median, fitted.scale, fitted.skew) == pytest.approx((0.01, 0.001, skew), rel=0.08)
    at = np.append(0, values[:50])
    np.testing.assert_allclose(LogNormal(0.01, 0.001, skew).tail(at), truth.sf(at))


def test_gamma_is_at_least_as_likely_as_scipys_own_search():
    values = stats.gamma(4, loc=2e-4, scale=3e-5).rvs(5000, random_state=1)
    ours = Gamma.fit(values, 5000, PAIRS)
    parameters = ours.shape, ours.location, ours.scale
    assert parameters == pytest.approx((4, 2e-4, 3e-5), rel=0.1)
    assert stats.gamma.nnlf(parameters, values) <= stats.gamma.nnlf(stats.gamma.fit(values), values) + 1e-3
    np.testing.assert_allclose(ours.tail(values[:50]), stats.gamma.sf(values[:50], *parameters))


@pytest.mark.parametrize("family", ["lognormal", "gamma", "normal"])
def test_sweeps_over_a_fifth_of_the_windows_do_not_move_the_null(family):
    drc = neutral_drc(3000, 2)
    swept = drc + 0.3 * np.exp(-abs(np.arange(3000) % 1000 - 500) / 20)
    clean, found = assessed(drc, family), assessed(swept, family)
    assert not found.used[[500, 1500, 2500]].any()
    assert found.p[500] < 1e-20
    far = abs(np.arange(3000) % 1000 - 500) > 200
    assert abs(np.log10(found.p[far] / clean.p[far]))[clean.p[far] > 0.01].max() < 0.3


def test_a_locus_inside_the_neutral_regions_is_taken_out_of_them():
    drc, neutral = neutral_drc(4000, 3), np.arange(4000) < 2000
    drc[2000:] *= 1.5
    drc[1000:1005] = 0.2
    found = assessed(drc, "gamma", neutral=neutral)
    assert not found.used[1000:1005].any()
    assert not found.used[2000:].any()
    assert found.used.sum() > 1950
    assert np.mean(found.p[found.used] < 0.1) == pytest.approx(0.1, abs=0.025)


def test_one_pair_of_relatives_is_no_sweep_but_fifty_pairs_are():
    drc = neutral_drc(2000, 4) / 1000
    drc[100:200] += 1 / 1000
    drc[1000:1010] += 50 / 1000
    found = assessed(drc, pairs=1000)
    assert found.sparse
    assert found.p[100:200].min() > 0.005
    assert found.p[1000:1010].max() < 1e-10


def test_no_null_from_few_or_equal_windows():
    assert assessed(neutral_drc(99, 1)) is None
    assert assessed(np.full(500, 0.01)) is None
    assert assessed(neutral_drc(100, 1)) is not None
