import ast
import importlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from evaluation.framework import Claim, Size, gallery
from evaluation.framework.job import Job
from evaluation.sources import measuring_digest, result_files, runs_alone

ROOT = Path(__file__).resolve().parents[2]
MODULE = '''"""Table 9: a toy.

Its caption.
"""
from pathlib import Path

from evaluation.framework import Claim, means_table, panels
from {package}.helper import OFFSET

CUT = "Two replicates."


def measure(size):
    with Path(__file__).with_name("calls").open("a") as calls:
        calls.write(".")
    rows = [dict(method="None", status="ok", r2=OFFSET + seed / 100) for seed in size.seeds(1, 2, 3)]
    return [*rows, dict(method="peer", status="skipped: not installed")]


def summary(table):
    return means_table(table, ["method"], ["r2"])


def compare(table):
    return [Claim.near("r2", value, table["r2"], reason="A cause.") for value in (0.52, 0.9)]


def draw(table):
    return panels(1, size=(1, 1))[0]
'''


def write_toy(folder):
    (folder / "asmc").mkdir(parents=True)
    (folder / "asmc" / "helper.py").write_text("OFFSET = 0.5\n")
    (folder / "asmc" / "toy.py").write_text(MODULE.format(package=f"{folder.name}.asmc"))
    return folder / "asmc" / "toy.py"


def test_a_result_is_measured_again_only_when_its_table_could_change(tmp_path, monkeypatch):
    file, out = write_toy(tmp_path / "toys"), tmp_path / "figures"
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(old="", new="", *, edit=file, size="default", surroundings="a"):
        edit.write_text(edit.read_text().replace(old, new))
        measuring_digest.cache_clear()
        for name in ("toys", "toys.asmc", "toys.asmc.toy", "toys.asmc.helper"):
            sys.modules.pop(name, None)
        job = Job(file, Size(size), out, tmp_path / "stamp.json", surroundings)
        job.run()
        gallery.update(out, {job.name: job.last()["entry"]}, [job.name])
        return len(file.with_name("calls").read_text()), (out / "README.md").read_text()

    calls, page = run()
    assert (list(result_files(file.parents[1])), runs_alone(file), calls) == (["asmc_toy"], False, 1)
    for text in (
        "| The ASMC paper | [Table 9: a toy](#asmc_toy) | 1 of 2 |",
        "| None | 0.515 (0.005) |  |",
        "| peer |  | skipped: not installed |",
        "| r2 | 0.52 | 0.515 (0.005) | yes (within 0.0100) |",
        "| r2 | 0.9 | 0.515 (0.005) | **no.** A cause. |",
        "**Size:** Two replicates.",
    ):
        assert text in page
    for old, new in [("A cause", "Another"), ("Its caption", "Reworded"), ("Two rep", "2 rep")]:
        calls, page = run(old, new)
        assert (calls, new in page) == (1, True)
    (out / "asmc_toy.png").unlink()
    assert (run()[0], (out / "asmc_toy.png").exists()) == (1, True)
    assert run("0.5", "0.6", edit=file.with_name("helper.py"))[0] == 2
    assert run("peer", "other", edit=out / "asmc_toy.csv")[0] == 3
    assert run(surroundings="b")[0] == 4
    calls, page = run(surroundings="b", size="full")
    assert (calls, "Size:" in page, len(pd.read_csv(out / "asmc_toy.csv"))) == (5, False, 4)
    assert [run("skipped", "failed")[0], run()[0]] == [6, 7]


def test_an_unmeasured_value_neither_agrees_nor_differs():
    assert Claim.near("r2", 0.9, [float("nan")]).agrees is None
    assert [Claim.at_least("r2", 0.9, [x]).agrees for x in (0.95, 0.85)] == [True, False]


@pytest.mark.verify
def test_one_broken_result_stops_no_other_and_quick_runs_leave_the_figures_alone(tmp_path):
    folder = tmp_path / "evaluation"
    shutil.copytree(ROOT / "evaluation" / "framework", folder / "framework")
    for name in ("__init__.py", "__main__.py", "sources.py"):
        shutil.copy(ROOT / "evaluation" / name, folder)
    write_toy(folder)
    (folder / "speed").mkdir()
    (folder / "speed" / "broken.py").write_text('"""Broken."""\n\ndef measure(size):\n    raise OSError\n')

    def run(*options):
        command = [sys.executable, "-m", "evaluation", "--quick", *options]
        return subprocess.run(command, cwd=tmp_path, env=os.environ, capture_output=True, text=True)

    first, second = run(), run("--only", "asmc_*")
    assert (first.returncode, "Failed: speed_broken" in first.stderr) == (1, True)
    assert ("asmc_toy: measured" in first.stdout, "asmc_toy: up to date" in second.stdout) == (True, True)
    assert (second.returncode, (tmp_path / "figures").exists()) == (0, False)
    assert "a toy run" in (tmp_path / ".cache" / "figures-quick" / "README.md").read_text()


def test_studies_use_only_public_names():
    public = re.compile(r"coalhmm(\.(bench|bench\.perturb|plot|analyses\.\w+))?")
    for file in [
        *ROOT.glob("evaluation/**/*.py"),
        *ROOT.glob("simulations/*.py"),
        *ROOT.glob("examples/*.py"),
    ]:
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("coalhmm"):
                assert public.fullmatch(node.module), f"{file} imports {node.module}"
                module = importlib.import_module(node.module)
                assert {alias.name for alias in node.names} <= set(getattr(module, "__all__", dir(module))), (
                    file
                )
