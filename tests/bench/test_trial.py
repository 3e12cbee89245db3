import os
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from coalhmm.bench import Estimate, Method, Unavailable, evaluate, perturb, run_method
from coalhmm.bench.method import Task
from coalhmm.errors import InputError
from tests.bench.helpers import small


def flat(task, value=20_000.0):
    return np.full((len(task.first), len(task.positions)), value)


def test_each_metric_scores_its_own_field():
    dataset = small()

    def oracle(task):
        truth = dataset.true_tmrca(task.first, task.second)
        upper = np.where(np.arange(len(truth))[:, None] % 4, np.inf, truth / 2)
        return Estimate(mean=2 * truth, map=truth, median=truth + 7, lower=0 * truth, upper=upper, ibd=-truth)

    expected = {"bias": 1, "map_rmse": 0, "median_err_a": 7, "coverage": 0.75, "ibd_average_precision": 1}
    scores = evaluate(dataset, oracle, pairs=40, metrics=[*expected, "history_error"], max_time=3000)
    assert scores.values == pytest.approx(expected, rel=1e-4)
    assert np.isnan(scores["history_error"])


def test_segments_and_histories_are_scored():
    dataset = small()
    share = (dataset.true_tmrca([0], [1]) < 20_000).mean()
    everywhere = pd.DataFrame({"first": [1], "second": [0], "start": [0], "end": [1e9], "score": [1]})
    scores = evaluate(
        dataset,
        lambda task: Estimate(segments=everywhere, history=task.history),
        pairs=(np.array([0]), np.array([1])),
        metrics=["ibd_average_precision", "history_error"],
        max_time=20_000,
    )
    assert 0 < share < 1
    assert scores.values == pytest.approx({"ibd_average_precision": share, "history_error": 0})


def test_a_method_is_shown_no_truth_and_cannot_move_the_positions():
    dataset, seen = small(), []
    before = dataset.positions.copy()

    def meddle(task):
        seen.extend([*vars(task).values(), *vars(task.cohort).values(), *vars(task.contig).values()])
        task.positions[:] = 0
        return flat(task)

    assert run_method(dataset, meddle).ok
    assert not any(value is dataset or value is dataset.trees for value in seen)
    np.testing.assert_array_equal(dataset.positions, before)


def absent():
    raise Unavailable("not installed")


@pytest.mark.parametrize(
    ("method", "status"),
    [
        (lambda task: 1 / 0, "failed: ZeroDivisionError: division by zero (test_trial.py, line"),
        (lambda task: flat(task).T, "failed: ValueError: mean has shape"),
        (lambda task: flat(task, np.nan), "failed: ValueError: mean runs from nan"),
        (lambda task: flat(task, -1), "failed: ValueError: mean runs from -1"),
        (Method("peer", flat, version=absent), "skipped: not installed"),
        (Method("arrays", flat, data=("array",)), "skipped: needs array data"),
        (Method("crash", lambda task: os._exit(3), version=str), "failed: its process ended with status 3"),
    ],
)
def test_a_method_that_gives_nothing_says_why(method, status):
    assert evaluate(small(), method, pairs=5).status.startswith(status)


def test_mistakes_in_the_request_are_errors():
    with pytest.raises(InputError, match=r"Choose from .*asmc"):
        evaluate(small(), "asmk")
    with pytest.raises(InputError, match="Its parameters: value"):
        evaluate(small(), flat, {"valeu": 1})
    with pytest.raises(InputError, match="too many to hold"):
        evaluate(replace(small(), positions=np.zeros(10**7, np.int32)), flat, pairs=np.int64(101))
    with pytest.raises(InputError, match="no metric 'r2'"):
        evaluate(small(), flat, metrics=["r2"])


def test_only_the_marked_part_counts_as_decoding(monkeypatch):
    clock = iter([0, 5, 7, 10])
    for module in ("method", "worker"):
        monkeypatch.setattr(f"coalhmm.bench.{module}.cpu_seconds", lambda: next(clock))

    def method(task: Task):
        with task.timed():
            return flat(task)

    outcome = run_method(small(), method)
    assert (outcome.seconds, outcome.preparation_seconds) == (2, 8)


def test_isolation_measures_the_methods_memory_and_not_the_callers():
    ballast = np.ones(60_000_000)

    def hungry(task):
        return flat(task, np.ones(20_000_000).sum())

    assert 160 < run_method(small(), hungry, isolate=True).peak_mb < ballast.nbytes / 1e6
    assert np.isnan(run_method(small(), flat).peak_mb)


def test_results_are_reused_until_something_changes_and_failures_never(tmp_path):
    calls, version, dataset = [], ["1"], small()

    def counted(task, value=1.0):
        calls.append(time.time())
        task.seconds = 60.0
        return flat(task, value)

    def runs(dataset=dataset, parameters=None, method=None, **options):
        before, method = len(calls), method or Method("counted", counted, version=lambda: version)
        evaluate(dataset, method, parameters, isolate=False, cache=tmp_path, **options)
        return len(calls) - before

    assert [runs(), runs(), runs(replace(dataset, name="renamed")), runs(metrics=["rmse"])] == [1, 0, 0, 0]
    assert [runs(parameters={"value": 2.0}), runs(pairs=3), runs(small(seed=2))] == [1, 1, 1]
    assert [runs(perturb.prior(dataset, 500)), runs(perturb.genotype_errors(dataset, 0.01))] == [1, 1]
    version[0] = "2"
    assert runs() == 1
    assert [runs(parameters={"value": -1.0}) for _ in range(2)] == [1, 1]
    assert [runs(method=counted) for _ in range(2)] == [1, 1]
