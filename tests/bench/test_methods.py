"""One contract for every adapter that gives times. A peer that is not installed is skipped."""

import numpy as np
import pytest

from coalhmm.bench import evaluate, known_methods, perturb, run_method, track_scores
from tests.bench.helpers import small

CASES = [
    pytest.param(name, data, marks=[pytest.mark.verify] * (method.version is not None))
    for name, method in known_methods().items()
    if name in ("asmc", "xsmc", "asmc-asmc", "gamma-smc", "xsmc-authors", "tsinfer-tsdate")
    for data in method.data
]


def skip_if_absent(result):
    if "not installed" in result.status:
        pytest.skip(result.status)
    assert result.status == "ok"
    return result


@pytest.mark.parametrize(("name", "data"), CASES)
def test_times_are_generations_at_the_right_pairs_and_positions(name, data):
    metrics = ["pointwise_r2", "bias", "coverage", "ibd_average_precision", "seconds"]
    dataset = small(data, length=3_000_000, recombination_rate=5e-9)
    scores = skip_if_absent(evaluate(dataset, name, pairs=12, metrics=metrics, max_time=2000))
    assert scores["pointwise_r2"] > {"array": 0.3, "sequence": 0.5}[data]
    assert abs(scores["bias"]) < 0.3
    assert scores["seconds"] > 0
    assert scores.values.get("ibd_average_precision", 1) > 0.4
    if name in ("asmc", "xsmc") or data == "array":
        assert 0.88 < scores["coverage"] < 0.99


def test_our_adapters_pass_their_options_on():
    coarse = run_method(small(), "asmc", {"times": 3}, pairs=5, outputs=["map", "sums"]).estimate
    assert len(np.unique(coarse.map)) == 3
    np.testing.assert_allclose(coarse.extra["sums"].sum(axis=1), 5, rtol=1e-4)
    assert "windw" in run_method(small(), "xsmc", {"windw": 100}).status


@pytest.mark.verify
def test_the_reference_is_given_the_same_model_as_ours():
    dataset, outputs = small("array", length=3_000_000, haplotypes=40), ["mean", "median", "sums"]
    theirs = skip_if_absent(run_method(dataset, "asmc-asmc", pairs=70, outputs=outputs)).estimate
    assert len(theirs.extra["starts"]) == 69
    ours = run_method(dataset, "asmc", {"times": theirs.extra["starts"]}, pairs=70, outputs=outputs).estimate
    for track in ("mean", "median"):
        scores = track_scores(getattr(theirs, track), getattr(ours, track))
        assert scores["pointwise_r2"] > 0.98
        assert abs(scores["bias"]) < 0.03
    np.testing.assert_allclose(theirs.extra["sums"].sum(axis=1), 70, rtol=1e-4)
    assert "no missing calls" in run_method(perturb.missing_calls(dataset, 0.1), "asmc-asmc").status


@pytest.mark.verify
@pytest.mark.parametrize(
    ("name", "parameters"),
    [("singer", {"samples": 20, "thin": 2}), ("relate", {"samples": 5}), ("threads", {})],
)
def test_a_genealogy_lies_at_the_right_haplotypes_and_positions(name, parameters):
    dataset = small(haplotypes=12, recombination_rate=2e-9, ancestral=True)
    scores = skip_if_absent(evaluate(dataset, name, parameters, metrics=["pointwise_r2", "bias", "log_rmse"]))
    assert scores["pointwise_r2"] > 0.5
    assert abs(scores["bias"]) < 0.3
    assert scores["log_rmse"] < 0.8
    assert "no missing calls" in run_method(perturb.missing_calls(dataset, 0.1), name).status


@pytest.mark.parametrize("name", ["gamma-smc", "tsinfer-tsdate", "singer", "relate", "threads"])
def test_an_absent_program_says_how_to_supply_it(name, monkeypatch):
    monkeypatch.setenv("PATH", "")
    for variable in ("GAMMA_SMC", "TSINFER_PYTHON", "SINGER", "RELATE", "THREADS_PYTHON"):
        monkeypatch.delenv(f"COALHMM_{variable}", raising=False)
    assert evaluate(small(), name).status.startswith("skipped: not installed: ")
