from dataclasses import replace

import pandas as pd
import pytest
from click.testing import CliRunner

from coalhmm.bench import Scenario, simulate
from coalhmm.bench.files import write_vcf
from coalhmm.cli.main import main

READ = "a.vcf.gz --data array --population-size 1000 --recombination-rate 1e-8 --threads 1"
COMMANDS = {"scan": f"scan {READ} --max-time 50,150 -o {{}}.tsv", "annotate": f"annotate {READ} -o {{}}"}


@pytest.fixture(scope="module")
def sample():
    scenario = Scenario(
        data="array", demography=1000, haplotypes=40, length=8e6, mutation_rate=2e-8, recombination_rate=1e-8
    )
    return simulate(scenario).haplotypes


@pytest.fixture(autouse=True)
def folder(sample, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_vcf(replace(sample, contig="a$_$b"), tmp_path / "a.vcf.gz")
    return tmp_path


def run(command):
    return CliRunner().invoke(main, command, catch_exceptions=False)


def test_scan_writes_windows_loci_and_a_plot(folder):
    assert run(COMMANDS["scan"].format("out")).exit_code == 0
    assert {path.name for path in folder.glob("out*")} == {
        "out.tsv",
        "out.tsv.json",
        "out.loci.tsv",
        "out.png",
    }
    windows = pd.read_csv("out.tsv", sep="\t")
    assert list(windows)[:5] == ["contig", "start", "end", "drc", "p"]
    early, late = (own.drc.values for _, own in windows.groupby("max_time"))
    assert (early < late).all()
    assert windows.p.between(0, 1).all()


def test_annotate_writes_a_table_tracks_and_a_plot(folder):
    assert run(COMMANDS["annotate"].format("out") + " --columns AVG").exit_code == 0
    endings = ("tsv", "tsv.json", "png", "ASMC_avg.bedGraph", "ASMC_avg_qn.bedGraph")
    assert {path.name for path in folder.glob("out*")} == {f"out.{ending}" for ending in endings}


@pytest.mark.parametrize("name", COMMANDS)
def test_shards_join_into_the_same_table(folder, name):
    command = COMMANDS[name] + " --no-plot"
    run(command.format("whole"))
    for shard in ("2/3", "1/3"):
        assert "coalhmm finalise parts.tsv" in run(f"{command.format('parts')} --shard {shard}").output
    assert not (folder / "parts.tsv").exists()
    assert run(command.format("parts")).exit_code == 0
    pd.testing.assert_frame_equal(
        *(pd.read_csv(f"{own}.tsv", sep="\t") for own in ("whole", "parts")), rtol=1e-4
    )
    assert not list(folder.glob("*.unfinished"))


@pytest.mark.parametrize("name", COMMANDS)
def test_a_file_in_the_way_stops_the_command_before_any_work(folder, name):
    (folder / "out.png").write_text("mine")
    assert "out.png exists" in run(COMMANDS[name].format("out")).output
    assert [path.read_text() for path in folder.glob("out*")] == ["mine"]


def test_an_input_is_never_replaced():
    assert "promises another format" in run(f"scan {READ} --max-time 50 -o a.vcf.gz --force").output
