import ast
import hashlib
import importlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from evaluation.framework import Size, gallery
from evaluation.framework.claims import Headline, Paper
from evaluation.framework.job import Job
from evaluation.framework.means import Means
from evaluation.sources import measuring_digest, result_files, runs_alone
from simulations import public_files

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
    return [*rows, dict(method="peer", status="skipped: too slow")]


def summary(table):
    return means_table(table, ["method"], ["r2"])


def compare(table):
    return [
        Claim.near("r2", 0.52, table["r2"]).testing("near"),
        Claim.near("r2", 0.9, table["r2"], reason="A cause.").testing("far"),
        Claim.bounded("Sign", "positive", table["r2"], low=0).testing("sign"),
    ]


def draw(table):
    return panels(1, size=(1, 1))[0]
'''
HEADLINES = [Headline(key, f"It is {key}") for key in ("near", "far", "sign", "open")]
PAPERS = {"asmc": Paper("A paper", HEADLINES, {"Table 10": "Its data are restricted."})}


def write_toy(folder):
    (folder / "asmc").mkdir(parents=True)
    (folder / "asmc" / "helper.py").write_text("OFFSET = 0.5\n")
    (folder / "asmc" / "toy.py").write_text(MODULE.format(package=f"{folder.name}.asmc"))
    return folder / "asmc" / "toy.py"


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """`run` edits a file and runs the toy. It returns how often that has been measured, and its page."""
    file, out = write_toy(tmp_path / "toys"), tmp_path / "figures"
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("COALHMM_DATA", str(tmp_path))

    def run(old="", new="", *, edit=file, size="default", surroundings="a", redraw=False):
        edit.write_text(edit.read_text().replace(old, new))
        measuring_digest.cache_clear()
        for name in ("toys", "toys.asmc", "toys.asmc.toy", "toys.asmc.helper"):
            sys.modules.pop(name, None)
        run.job = Job(file, Size(size), out, tmp_path / "stamp.json", surroundings, redraw=redraw)
        run.job.run()
        gallery.write(out, ["asmc_toy"], PAPERS)
        return len(file.with_name("calls").read_text()), (out / "asmc.md").read_text()

    return run, file, out


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_the_first_page_concludes_and_the_details_have_their_own(toy):
    run, _, out = toy
    _, page = run()
    for text in (
        "| [Table 9: a toy](#asmc_toy) | 1 agrees, 1 disagrees | 1 agrees |",
        '<a id="asmc_toy"></a>',
        "| None | 0.515 (0.005) |  |",
        "| peer |  | skipped: too slow |",
        "| r2 | 0.52 | 0.515 (0.005) | within 10% | agrees |",
        "| r2 | 0.9 | 0.515 (0.005) | within 10% | **disagrees** (note 1) |\n\n1. A cause.\n\n| Self-check |",
        "**Size:** Two replicates.",
    ):
        assert text in page
    front = (out / "README.md").read_text()
    for text in (
        "| It is near | agrees |  |",
        "| It is far | **disagrees** |  |",
        "| It is sign |  | agrees |",
        "| It is open | not tested |  |",
        "[toy](asmc.md#asmc_toy)",
        "| A paper | Table 10 | Its data are restricted. |",
    ):
        assert text in front
    assert "Its caption" not in front


def test_a_result_is_measured_again_only_when_its_table_could_change(toy):
    run, file, out = toy
    assert (list(result_files(file.parents[1])), runs_alone(file), run()[0]) == (["asmc_toy"], False, 1)
    for old, new in [("A cause", "Another"), ("Its caption", "Reworded"), ("Two rep", "2 rep")]:
        calls, page = run(old, new)
        assert (calls, new in page) == (1, True)
    (out / "asmc_toy.png").unlink()
    assert (run()[0], (out / "asmc_toy.png").exists()) == (1, True)
    assert run("0.5", "0.6", edit=file.with_name("helper.py"))[0] == 2
    assert run("peer", "other", edit=out / "asmc_toy.csv")[0] == 3
    assert run(surroundings="b")[0] == 4
    calls, page = run(surroundings="b", size="full")
    assert (calls, "a `--full` run" in page, len(pd.read_csv(out / "asmc_toy.csv"))) == (5, True, 4)
    assert [run("skipped", "failed")[0], run()[0]] == [6, 7]


@pytest.mark.parametrize(
    ("loss", "why"),
    [
        ("peer", "psmc: not installed"),
        ("file", "a.map: absent"),
        ("size", "the size is quick, not default"),
        ("failure", "peer: failed"),
        ("unnamed peer", "peer: not installed"),
    ],
)
def test_a_lesser_result_is_written_apart(toy, tmp_path, monkeypatch, loss, why):
    run, file, out = toy
    source = public_files.Source("nowhere", hashlib.sha256(b"").hexdigest())
    monkeypatch.setattr(public_files, "REGISTRY", {"a.map": source})
    monkeypatch.setenv("COALHMM_PSMC", sys.executable)
    (tmp_path / "a.map").touch()
    _, page = run("OFFSET", 'NEEDS = "psmc", "a.map"\nOFFSET', edit=file.with_name("helper.py"))
    assert "**Made with:** a.map, psmc." in page
    before, code = contents(out), file.read_text()

    if loss == "peer":
        monkeypatch.setenv("COALHMM_PSMC", str(tmp_path / "absent"))
    if loss == "file":
        (tmp_path / "a.map").unlink()
    status = {"failure": "failed: too slow", "unnamed peer": "skipped: not installed"}.get(loss, "ok")
    run("skipped: too slow", status, size="quick" if loss == "size" else "default")
    assert [reason[: len(why)] for reason in run.job.last()["short"]] == [why]
    assert contents(out) == before
    assert set(contents(out / "apart")) == {"asmc_toy.csv", "asmc_toy.png", "gallery.json"}

    monkeypatch.setenv("COALHMM_PSMC", sys.executable)
    (tmp_path / "a.map").touch()
    file.write_text(code)
    run("seed / 100", "seed / 50")
    assert (contents(out)["asmc_toy.csv"] != before["asmc_toy.csv"], run.job.last()["short"]) == (True, [])
    assert not list((out / "apart").glob("asmc_toy.*"))


def test_only_what_the_kept_result_had_can_be_lost():
    without = Means(lacks={"singer": "not installed", "1000G": "absent"})
    assert without.short_of(without) == without.short_of(Means("quick", ["singer"])) == []
    assert without.short_of(Means()) == ["singer: not installed"]
    assert without.short_of(Means("full", ["1000G"], {"singer": "failed"})) == [
        "the size is default, not full",
        "1000G: absent",
    ]


def test_the_gallery_is_drawn_again_from_its_tables_alone(toy):
    run, _, out = toy
    run()
    for path in out.iterdir():
        if path.suffix != ".csv":
            path.unlink()
    table = (out / "asmc_toy.csv").read_bytes()
    calls, page = run("0.9, table", "0.51, table", surroundings="b", redraw=True)
    assert (calls, "disagrees" in page, (out / "asmc_toy.png").exists()) == (1, False, True)
    assert (out / "asmc_toy.csv").read_bytes() == table


@pytest.mark.verify
def test_the_command_goes_on_past_a_broken_or_lesser_result_and_lists_them(tmp_path):
    folder = tmp_path / "evaluation"
    shutil.copytree(ROOT / "evaluation" / "framework", folder / "framework")
    shutil.copytree(ROOT / "simulations", tmp_path / "simulations")
    (folder / "papers").mkdir()
    for name in ("__init__.py", "__main__.py", "sources.py", "papers/headlines.py"):
        shutil.copy(ROOT / "evaluation" / name, folder / name)
    toy = write_toy(folder)
    (folder / "speed").mkdir()
    (folder / "speed" / "broken.py").write_text('"""Broken."""\n\ndef measure(size):\n    raise OSError\n')
    with (tmp_path / "simulations" / "public_files.py").open("a") as registry:
        registry.write('REGISTRY = {"a.map": Source("nowhere", "")}\n')

    def run(*options):
        command = [sys.executable, "-m", "evaluation", "--jobs", "1", *options]
        environment = os.environ | {"COALHMM_DATA": str(tmp_path / "data")}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    assert run("--only", "asmc_*").returncode == 0
    before = contents(tmp_path / "figures")
    toy.write_text(toy.read_text() + 'MAP = "a.map"\n')
    quick, bare = run("--quick"), run("--only", "asmc_*")
    assert (quick.returncode, "Failed: speed_broken" in quick.stderr) == (1, True)
    assert ("asmc_toy: measured" in quick.stdout, "nowhere" in quick.stdout) == (True, False)
    assert "a toy run" in (tmp_path / ".cache" / "figures-quick" / "README.md").read_text()
    assert (bare.returncode, "nowhere" in bare.stdout, contents(tmp_path / "figures")) == (0, True, before)
    assert re.search(r"Not repeated.*apart:\s+asmc_toy\s+a.map: absent\n$", bare.stdout)
    assert "**Made without:** a.map" in (tmp_path / "figures" / "apart" / "asmc.md").read_text()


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
