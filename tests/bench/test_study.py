import sys

import numpy as np
import pandas as pd
import pytest

from coalhmm.bench import Method, Scenario, evaluate, simulate
from coalhmm.bench.runner import run_study
from coalhmm.bench.study import DEFAULT_STUDY, Entry, Study, read_study
from coalhmm.errors import InputError
from tests.bench.helpers import SMALL, small

SCENARIO = "[[scenarios]]\n" + "".join(f"{key} = {value}\n" for key, value in SMALL.items())


def read(tmp_path, text):
    (tmp_path / "study.toml").write_text(text)
    return read_study(tmp_path / "study.toml")


def test_grids_multiply_out_and_files_lie_beside_the_study(tmp_path):
    (tmp_path / "own.demo").write_text("0 2000\n")
    study = read(
        tmp_path,
        """\ufeffmethods = ["xsmc", {name = "smc", method = "asmc", parameters = {transitions = "smc"}, grid = {times = [8, 16]}}]\r
        [[scenarios]]
        name = "eu"
        base = "standard"
        demography = "own.demo"
        grid = {data = ["array", "sequence"], length = [1e5, 2e5]}
        [perturbations]
        missing_calls = [0.1, 0.2]
        prior = "auto"
        """,  # noqa: E501
    )
    assert [entry.name for entry in study.methods] == ["xsmc", "smc (times=8)", "smc (times=16)"]
    assert study.methods[2].parameters == {"transitions": "smc", "times": 16}
    assert study.scenarios[1].name == "eu (data=array, length=200000)"
    assert simulate(study.scenarios[1]).true_history.mean_time == 2000
    assert study.trials == 4 * 3 * 4 * 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("replicates = ", "line 1"),
        ("replicate = 2", "Did you mean 'replicates'"),
        ("replicates = 0\nmethods = ['asmc']", "whole number from 1"),
        ("replicates = 9999999\nmethods = ['asmc']", "limit"),
        ("pairs = 'some'\nmethods = ['asmc']", "pairs must be"),
        ("max_time = '200'\nmethods = ['asmc']", "a number"),
        ("timeout = 0\nmethods = ['asmc']", "timeout must be a finite number above zero"),
        ("", "one or more methods"),
        ("methods = 'asmc'", "must be a list"),
        ("methods = ['asmc', 'asmc']", "both 'asmc'"),
        ("methods = ['smc++']", "no method 'smc"),
        ("methods = ['asmc']\nbaseline = 'xsmc'", "baseline 'xsmc'"),
        ("methods = ['asmc']\nmetrics = ['r2']", "no metric 'r2'"),
        ("methods = [{name = 'asmc', times = 3}]", "no method setting 'times'"),
        ("methods = [{name = 'asmc', grid = {times = 3}}]", "must be a list"),
        ("methods = [{name = 'gamma-smc', parameters = {a = 3}}]", "argument 'a'. Its parameters"),
        ("methods = [{name = 'x', function = 'mine.py'}]", "FILE.py:NAME"),
        ("methods = [{name = 'x', function = 'mine.py:run'}]", "mine.py does not exist"),
        ("methods = [{name = 'x', command = 'prog {out}'}]", "a list of the program"),
        ("methods = [{name = 'x', command = ['prog']}]", "needs {out}"),
        ("methods = [{name = 'x', command = ['prog', '{out}', '{vfc}']}]", "{vfc}"),
        (
            "methods = [{name = 'x', command = ['prog', '{out}'], parameters = {k = 1}}]",
            "k needs a placeholder",
        ),
        ("methods = ['asmc']\n[perturbations]\nmissing = 0.1", "Did you mean 'missing_calls'"),
        ("methods = ['asmc']\n[perturbations]\nmissing_calls = []", "no value"),
        ("methods = ['asmc']\n[[scenarios]]\nlenght = 5", "Did you mean 'length'"),
    ],
)
def test_a_faulty_study_is_refused_with_its_file_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"study\.toml: .*{message}"):
        read(tmp_path, f"{text}\n{SCENARIO}")


def test_the_default_study_is_sound():
    study = read_study(DEFAULT_STUDY)
    assert {scenario.data for scenario in study.scenarios} == {"array", "sequence"}


def test_editing_a_users_helper_file_reruns_the_method(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import numpy as np\nfrom level import LEVEL\n"
        "def run(task):\n    return np.full((len(task.first), len(task.positions)), LEVEL)\n"
    )
    (entry,) = read(tmp_path, "methods = [{name = 'x', function = 'mine.py:run'}]\n" + SCENARIO).methods
    ratios = []
    for level in (1000, 30_000):
        (tmp_path / "level.py").write_text(f"LEVEL = {level}\n")
        ratios.append(1 + evaluate(small(), entry.method, cache=tmp_path / "cache")["bias"])
    assert ratios[1] / ratios[0] == pytest.approx(30)


@pytest.mark.parametrize(
    ("command", "status"),
    [
        (["no-such-program", "{out}"], "skipped: not installed"),
        ([sys.executable, "-c", "raise SystemExit('bad; $(flag)')", "{out}"], "status 1. bad; $(flag)"),
    ],
)
def test_a_command_that_cannot_run_is_a_status(tmp_path, command, status):
    (entry,) = read(tmp_path, f"methods = [{{name = 'x', command = {command}}}]\n" + SCENARIO).methods
    assert status in evaluate(small(), entry.method, isolate=False).status


def ranked(task, share):
    """Calls the first `share` of the positions, the earliest most surely."""
    from coalhmm.bench import Estimate

    place = np.arange(len(task.positions))
    row = np.where(place < share * len(place), -place, -np.inf)
    return Estimate(ibd=np.tile(row, (len(task.first), 1)))


def test_dask_runs_a_study_and_auprc_spans_the_common_recall():
    distributed = pytest.importorskip("distributed")
    method = Method("ranked", ranked)
    study = Study(
        scenarios=[Scenario(**SMALL)],
        methods=[Entry("half", method, {"share": 0.5}), Entry("all", method, {"share": 1})],
        metrics=["ibd_auprc", "ibd_average_precision"],
        replicates=1,
        max_time=20_000,
    )
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, processes=False, **local) as cluster:
        results = run_study(study, scheduler=cluster.scheduler_address)
    table = pd.pivot(results, index="metric", columns="method", values="value")
    assert table.loc["ibd_auprc", "half"] == pytest.approx(table.loc["ibd_auprc", "all"])
    assert 0.2 < table.loc["ibd_average_precision", "half"] < 0.7 * table.loc["ibd_average_precision", "all"]
