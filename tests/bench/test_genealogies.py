"""Methods that give tree sequences, programs that give every field, and errors in ln T."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from coalhmm.bench import AGE_BANDS, Estimate, Method, evaluate, run_method
from coalhmm.bench.method import LEVELS
from coalhmm.bench.outside import Command
from coalhmm.bench.programs import run_once
from tests.bench.helpers import small


def changed(trees, *, factor=1.0, units="generations"):
    tables = trees.dump_tables()
    tables.delete_sites(np.arange(trees.num_sites))
    tables.nodes.time, tables.time_units = tables.nodes.time * factor, units
    return tables.tree_sequence()


def truth(pairs=20):
    return small().true_tmrca(*small().pairs(pairs))


def test_the_true_trees_have_no_error():
    scores = evaluate(small(), lambda task: small().trees, metrics=["rmse", "log_rmse", "coverage"])
    assert scores.values == {"rmse": 0, "log_rmse": 0}


def test_samples_may_be_any_nodes_and_flanks_may_be_empty():
    trees = small().trees.keep_intervals([[20_000, 480_000]])
    order = np.append(np.arange(20, trees.num_nodes), np.arange(20))
    mean = run_method(small(), lambda task: trees.subset(order), pairs=20).estimate.mean
    inside = np.clip(small().positions, 20_000, 479_999)
    np.testing.assert_array_equal(mean, small().true_tmrca(*small().pairs(20), inside))


@pytest.mark.parametrize("wrap", [list, iter, lambda samples: Estimate(trees=iter(samples))])
def test_several_trees_are_posterior_samples(wrap):
    samples = [changed(small().trees, factor=factor) for factor in (0.5, 1, 8)]
    outputs = ["mean", "geometric_mean", "ibd", *LEVELS]
    got = run_method(small(), lambda task: wrap(samples), pairs=20, outputs=outputs, max_time=9e3).estimate
    factors = {"mean": 9.5 / 3, "geometric_mean": 4 ** (1 / 3), "lower": 0.5, "median": 1, "upper": 8}
    for name, factor in factors.items():
        np.testing.assert_allclose(getattr(got, name), factor * truth(), rtol=1e-5)
    np.testing.assert_allclose(got.ibd, np.mean([f * truth() < 9e3 for f in (0.5, 1, 8)], axis=0))


def test_a_track_beside_trees_is_kept():
    given = Estimate(mean=2 * truth(), trees=[small().trees] * 2)
    got = run_method(small(), lambda task: given, pairs=20, outputs=["mean", "median"], isolate=True).estimate
    np.testing.assert_array_equal(got.mean, 2 * got.median)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda trees: changed(trees, units="uncalibrated"), "Date or rescale it to generations"),
        (lambda trees: trees.simplify(range(10)), "has 10 samples"),
        (lambda trees: trees.keep_intervals([[0, 100_000]]), "cover 0 to 100,000"),
        (lambda trees: trees.decapitate(100), "not coalesced"),
        (lambda trees: [trees, "other.trees"], "got a str"),
        (lambda trees: Estimate(trees=[]), "no tree sequence"),
        (lambda trees: None, "returned nothing"),
        (lambda trees: Estimate(geometric_mean=np.ones(3)), "has shape (3,)"),
    ],
)
def test_unusable_trees_fail_with_the_cause(spoil, message):
    status = evaluate(small(), lambda task: spoil(small().trees), metrics=["log_rmse"]).status
    assert status.startswith("failed")
    assert message in status


def test_errors_in_ln_t_by_true_age():
    times = truth(190)
    metrics = ["log_rmse", *(f"log_{kind}_{band}" for kind in ("rmse", "bias") for band in AGE_BANDS)]
    error = np.where(times < 1000, 2.0, np.where(times < 10_000, -1.0, 0))
    given = Estimate(mean=times * 7, geometric_mean=times * np.exp(error))
    scores = evaluate(small(), lambda task: given, pairs=190, metrics=metrics)
    assert scores["log_rmse"] == pytest.approx(np.sqrt(np.mean(error**2)), rel=1e-5)
    for band, expected in {"100_to_1k": 2, "1k_to_10k": -1, "10k_to_100k": 0}.items():
        assert scores[f"log_bias_{band}"] == pytest.approx(expected, abs=1e-5)
        assert scores[f"log_rmse_{band}"] == pytest.approx(abs(expected), abs=1e-5)
    assert evaluate(small(), lambda task: times * np.e, pairs=190, metrics=metrics)["log_rmse"] == (
        pytest.approx(1)
    )


def test_quantiles_give_the_mean_of_ln_t_of_a_skewed_posterior():
    from scipy import special, stats

    given = Estimate(**{name: truth() * stats.gamma(2).ppf(level) for name, level in LEVELS.items()})
    bias = evaluate(small(), lambda task: given, pairs=20, metrics=["log_bias"])["log_bias"]
    assert bias == pytest.approx(special.digamma(2), abs=0.005)


def program(script, *words, folder=Path()):
    command = Command(
        (sys.executable, "-c", f"import shutil, sys; a = sys.argv[1:]\n{script}", *words), folder
    )
    command.check(())
    return Method("program", command)


@pytest.mark.parametrize("target", ["{out}", "{out_trees}/1.trees"])
def test_a_program_gives_trees_in_the_coordinates_of_its_vcf(tmp_path, target):
    trees = small().trees
    trees.shift(1).dump(tmp_path / "true.trees")
    at_breaks = trees.breakpoints(as_array=True)[1:-1].astype(np.int64)
    dataset = replace(small(), positions=at_breaks)
    method = program("shutil.copy('true.trees', a[0])", target, folder=tmp_path)
    assert evaluate(dataset, method, metrics=["rmse"], isolate=False).values == {"rmse": 0}


def test_a_program_gives_every_field(tmp_path):
    tracks = {"mean": 2, "map": 3, "median": 4, "geometric_mean": 5, "lower": 1, "upper": 9, "ibd": -1}
    for name, factor in tracks.items():
        np.savetxt(tmp_path / name, factor * truth())
    (tmp_path / "segments").write_text("first second start end score\ntsk_0_1 tsk_3_2 101 200 2.5\n")
    (tmp_path / "history").write_text("0 2000\n50 8000\n")
    (tmp_path / "extra").write_text('{"iterations": 3}')
    fields = [*tracks, "segments", "history", "extra"]
    assert {*fields, "trees"} == set(vars(Estimate()))
    script = f"assert a[-2:] == ['200.0', 'mean']\nfor pair in zip({fields}, a): shutil.copy(*pair)"
    method = program(
        script, *(f"{{out_{name}}}" for name in fields), "{max_time}", "{outputs}", folder=tmp_path
    )
    got = run_method(small(), method, pairs=20).estimate
    for name, factor in tracks.items():
        np.testing.assert_array_equal(getattr(got, name), factor * truth())
    assert got.segments.to_numpy().tolist() == [[0, 7, 100, 200, 2.5]]
    assert (got.history.sizes.tolist(), got.extra) == ([1000, 4000], {"iterations": 3})


@pytest.mark.parametrize(
    ("script", "message"),
    [("pass", "wrote no estimate to {out_segments}"), ("open(a[0], 'w').write('0 1 5 9 1')", "Line 1 of")],
)
def test_a_faulty_output_is_named(script, message):
    assert message in run_method(small(), program(script, "{out_segments}")).status


def test_a_slow_program_runs_once_for_each_input(tmp_path, monkeypatch):
    monkeypatch.setenv("COALHMM_CACHE", str(tmp_path / "cache"))
    log = tmp_path / "log"
    script = f"open({str(log)!r}, 'a').write('x'); open('out', 'w').write(open('in').read())"

    def method(task, given=1, option="", version=1):
        (task.folder / "in").write_text(str(given))
        run_once(task, version, [[sys.executable, "-c", script, option]], ["out"])
        return np.full((len(task.first), len(task.positions)), float((task.folder / "out").read_text()))

    first, again = (run_method(small(), method, pairs=pairs) for pairs in (3, 5))
    assert (log.read_text(), again.seconds, again.estimate.mean.max()) == ("x", first.seconds, 1)
    for change in ({"given": 2}, {"option": "-k"}, {"version": 2}):
        assert run_method(small(), method, change).estimate.mean.max() == change.get("given", 1)
    assert log.read_text() == "xxxx"


def test_relates_branch_lengths_become_node_times(tmp_path):
    from coalhmm.bench.methods.relate import read_anc

    def line(site, parents, lengths):
        return f"{site}: " + " ".join(
            f"{p}:({x} {2 * x} 0.00 0 1)" for p, x in zip(parents, lengths, strict=True)
        )

    lines = line(0, [3, 3, 4, 4, -1], [1, 1, 5, 4, 0]), line(2, [4, 3, 3, 4, -1], [7, 2, 2, 5, 0])
    (path := tmp_path / "x.anc").write_text("NUM_HAPLOTYPES 3\nNUM_TREES 2\n" + "\n".join(lines))
    samples = read_anc(path, np.array([10, 20, 40]), np.array([5, 29, 31]), 50)
    assert [[trees.at(x).tmrca(0, 1) for x in (5, 29, 31)] for trees in samples] == [[1, 1, 7], [2, 2, 14]]


def test_normalising_restores_a_distorted_time_scale():
    from coalhmm.bench.methods.threads import normalised

    dataset = small(length=3_000_000)
    tables = changed(dataset.trees).dump_tables()
    tables.nodes.time = np.sqrt(tables.nodes.time)
    restored = normalised(tables.tree_sequence(), dataset.true_history)
    assert evaluate(dataset, lambda task: restored, metrics=["log_rmse"])["log_rmse"] < 0.15
