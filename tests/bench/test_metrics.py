import numpy as np
import pandas as pd
import pytest
from scipy import stats

from coalhmm.bench import PrecisionRecall, TrackErrors, common_recall, track_scores
from coalhmm.bench.metrics import history_error
from coalhmm.bench.precision import segment_scores
from coalhmm.bench.report import paired_differences, summarise
from coalhmm.data.history import SizeHistory


def test_track_scores_match_their_definitions_in_any_blocks():
    rng = np.random.default_rng(1)
    truth = np.float32(1 + rng.exponential(2e4, (50, 3000)) * rng.uniform(0.5, 2, (50, 1)))
    estimate = np.float32(1 + truth * rng.lognormal(0.1, 0.7, truth.shape))
    x, y = estimate.astype(float), truth.astype(float)
    expected = {
        "kinship_r2": np.corrcoef(x.mean(1), y.mean(1))[0, 1] ** 2,
        "site_r2": np.corrcoef(x.mean(0), y.mean(0))[0, 1] ** 2,
        "pointwise_r2": np.corrcoef(x.ravel(), y.ravel())[0, 1] ** 2,
        "rmse": np.mean((x - y) ** 2) ** 0.5,
        "bias": x.mean() / y.mean() - 1,
        "err_a": np.abs(x - y).mean(),
        "err_b": np.abs(np.log10(x / y)).mean(),
    }
    assert track_scores(estimate, truth) == pytest.approx(expected, rel=1e-9)
    errors = TrackErrors()
    for block in (slice(0, 1), slice(1, 37), slice(37, 50)):
        errors.add(estimate[block], truth[block])
    assert errors.scores() == pytest.approx(expected, rel=1e-9)


def test_a_constant_estimate_has_no_correlation():
    truth = np.random.default_rng(1).exponential(1e4, (7, 333))
    scores = track_scores(np.full(truth.shape, 20_000.1), truth)
    assert np.isnan([scores["kinship_r2"], scores["site_r2"], scores["pointwise_r2"]]).all()


def plain_area(scores, is_ibd, low, high):
    """Davis and Goadrich's interpolation between every threshold, in a thousand steps a true call."""
    levels = np.unique(scores[np.isfinite(scores)])[::-1]
    points = [(0, 0), *((is_ibd[scores >= s].sum(), (~is_ibd)[scores >= s].sum()) for s in levels)]
    area = 0.0
    for (true, false), (next_true, next_false) in zip(points, points[1:], strict=False):  # noqa: RUF007
        extra = (np.arange(1000 * (next_true - true)) + 0.5) / 1000
        precision = (true + extra) / (
            true + extra + false + extra * (next_false - false) / max(1, next_true - true)
        )
        recall = (true + extra) / is_ibd.sum()
        area += precision[(low <= recall) & (recall <= high)].sum() / 1000 / is_ibd.sum()
    return area


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("levels", [0.7, 1000])
def test_area_matches_stepwise_interpolation(seed, levels):
    rng = np.random.default_rng(seed)
    is_ibd = rng.random(400) < 0.1
    scores = np.round((rng.normal(size=400) + seed / 2 * is_ibd) * levels)
    scores[scores < -levels / 2] = -np.inf
    curve = PrecisionRecall.of(scores, is_ibd)
    for low, high in [(0, 1), (0.13, 0.57)]:
        assert curve.area(low, high) == pytest.approx(plain_area(scores, is_ibd, low, high), abs=1e-4)
    recalls = [(is_ibd & (scores >= s)).sum() / is_ibd.sum() for s in (scores.max(), -1e9)]
    assert curve.recall_range == pytest.approx(recalls)


def test_the_common_recall_is_what_every_method_reaches():
    is_ibd = np.arange(8) < 4
    coarse = PrecisionRecall.of(np.array([2.0, 2, 1, 1, 1, 0, 0, 0]), is_ibd)
    cautious = PrecisionRecall.of(np.array([3, 2, 1, *[-np.inf] * 5]), is_ibd)
    silent = PrecisionRecall.of(np.full(8, -np.inf), is_ibd)
    assert common_recall([coarse, cautious, silent]) == (0.5, 0.75)
    assert (cautious.area(0.5, 0.75), silent.area(0.5, 0.75)) == (0.25, 0)
    assert coarse.precision(0.75) == pytest.approx(3 / 3.5)
    assert np.isnan(PrecisionRecall.of(np.zeros(8), np.zeros(8, bool)).area())


def test_segments_become_a_track_whichever_way_round_the_pair_is():
    rows = [(1, 0, 10, 30, 2.0), (0, 1, 20, 41, 1.0), (5, 6, 0, 99, 9.0)]
    segments = pd.DataFrame(rows, columns=["first", "second", "start", "end", "score"])
    track = segment_scores(segments, np.array([0, 2]), np.array([1, 3]), np.arange(0, 60, 10))
    assert track.tolist() == [[-np.inf, 2, 2, 1, 1, -np.inf], [-np.inf] * 6]


def test_a_tenfold_size_is_an_error_of_one():
    assert history_error(SizeHistory.constant(1e5), SizeHistory.constant(1e4)) == pytest.approx(1)


def test_differences_are_paired_by_replicate():
    values = {"a": [1.0, 5, 9, 20], "b": [1.5, 5.4, 9.7, np.nan]}
    results = pd.DataFrame(
        {"scenario": "s", "replicate": i, "method": method, "metric": "rmse", "value": value}
        | {"status": "failed: x" if np.isnan(value) else "ok"}
        for method, own in values.items()
        for i, value in enumerate(own)
    )
    (row,) = paired_differences(results.iloc[::-1], "a").itertuples()
    interval = stats.ttest_rel(values["b"][:3], values["a"][:3]).confidence_interval()
    assert (row.method, row.replicates) == ("b", 3)
    assert (row.difference, row.lower, row.upper) == pytest.approx((1.6 / 3, *interval))
    assert summarise(results)[["replicates", "status"]].values.tolist() == [[4, "ok"], [3, "failed: x"]]
