import shutil
import subprocess
import sys

import pandas as pd
import pytest

from coalhmm.bench.runner import run_study
from coalhmm.bench.study import read_study
from tests.bench.helpers import SMALL
from tests.bench.test_commands import run

METHODS = """
from pathlib import Path
import numpy as np
from coalhmm.bench import Estimate

def guess(task, share):
    with Path(__file__).with_name("calls").open("a") as file:
        file.write(".")
    if not share:
        raise ValueError("no share")
    draws = np.random.default_rng(task.seed).random((len(task.first), len(task.positions)))
    return Estimate(mean=1e4 * share * draws, ibd=np.where(draws < share, -draws, -np.inf))
"""
STUDY = """
replicates = 2
pairs = 4
max_time = 20000
metrics = ["rmse", "ibd_auprc"]
methods = [{name = "guess", function = "mine.py:guess", grid = {share = [1, 0.5, 0]}}]
perturbations = {missing_calls = 0.1}
[[scenarios]]
grid = {data = ["array", "sequence"]}
""" + "".join(f"{key} = {value}\n" for key, value in SMALL.items())


@pytest.fixture
def study(tmp_path):
    (tmp_path / "mine.py").write_text(METHODS)
    (tmp_path / "study.toml").write_text(STUDY)
    return tmp_path / "study.toml"


def test_shards_at_once_make_each_run_once_and_join_into_the_whole_study(study):
    out, calls = study.with_name("out"), study.with_name("calls")
    words = ["benchmark", str(study), "-o", str(out), "--jobs", "1", "--shard"]
    # 24 runs in 5 shards, so that the methods that share a range of recall are split.
    at_once = [subprocess.Popen([sys.executable, "-m", "coalhmm", *words, f"{n}/5"]) for n in (1, 2, 5)]
    assert [shard.wait() for shard in at_once] == [0, 0, 0]
    early = run("finalise", out)
    assert (early.exit_code, "3/5, 4/5" in early.output, (out / "results.csv").exists()) == (1, True, False)
    assert [run(*words, f"{n}/5").exit_code for n in (3, 4)] == [0, 0]
    shutil.rmtree(out / "cache")
    assert run("finalise", out).exit_code == 0
    assert len(calls.read_text()) == 24
    whole = run_study(read_study(study))
    pd.testing.assert_frame_equal(pd.read_csv(out / "results.csv"), whole)
    assert (whole["status"] == "ok").sum() == 32
    assert (out / "report.html").exists()
    assert not list(study.parent.rglob("*.unfinished"))


@pytest.mark.parametrize(("file", "old", "new"), [("study.toml", "= 4", "= 5"), ("mine.py", "1e4", "2e4")])
def test_shards_of_different_studies_are_not_mixed(study, file, old, new):
    words = ["benchmark", study, "-o", study.with_name("out"), "--shard"]
    assert run(*words, "1/100").exit_code == 0  # more shards than runs: this one has none
    study.with_name(file).write_text(study.with_name(file).read_text().replace(old, new))
    refused = run(*words, "2/100")
    assert (refused.exit_code, "differ" in refused.output) == (1, True)
