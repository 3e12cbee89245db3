"""No command loses a result, an input or finished work."""

import json
import resource
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray
from click.testing import CliRunner

import coalhmm
from coalhmm.cli import delivery
from coalhmm.cli.main import COMMANDS, main
from coalhmm.io import vcf
from coalhmm.run import job, tasks
from coalhmm.run.workshop import Workshop
from coalhmm.sizes import kernel
from tests.io.making import records_of, simulated, write, write_vcf

NAMES = ["#7", "=1+1", "c", "d", "e", "f"]
RATES = "--mutation-rate 1.5e-8 --recombination-rate 1e-8"
READ = f"in.vcf {RATES} --population-size 10000"
JOBS = {
    "asmc": f"asmc {READ} --data sequence --at 50000 --output mean,sums -o out",
    "joint": f"joint {READ} --data sequence --at 50000 -o out",
    "xsmc": f"xsmc {READ} --at 50000 --pairs 4 -o out",
    "ibd": f"ibd {READ} --data sequence --max-time 2000 --no-plot -o out",
    "scan": f"scan {READ} --data sequence --max-time 500 --no-plot -o out",
    "annotate": f"annotate {READ} --data sequence --no-plot -o out",
    "ne": f"ne in.vcf {RATES} --no-plot -o out",
    "impute": f"impute typed.vcf --panel in.vcf {RATES} -o out.vcf",
}
OUTPUT = dict.fromkeys(JOBS, "out") | {"annotate": "out.tsv", "impute": "out.vcf"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    positions, matrix = simulated(6, 1e6)
    write_vcf(tmp_path / "in.vcf", records_of(positions, matrix), NAMES)
    write_vcf(tmp_path / "typed.vcf", records_of(positions[::5], np.tile(matrix[::5], 3)))
    return tmp_path


def run(words, code=0):
    result = CliRunner().invoke(main, words.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def process(words, **options):
    command = [sys.executable, "-m", "coalhmm", *words.split()]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


def content(path):
    return (
        coalhmm.open_result(path)["mean"].values.tolist() if Path(path).is_dir() else Path(path).read_text()
    )


@pytest.mark.parametrize("name", JOBS)
def test_a_second_process_is_refused_and_harms_nothing(folder, name):
    with Workshop(OUTPUT[name], coalhmm.Execution()):
        assert "Another process" in run(JOBS[name], code=1)
        assert "Another process" in run(f"finalise {OUTPUT[name]}", code=1)
    assert not list(folder.glob("out*"))


def test_two_commands_or_two_finalise_at_once_leave_one_whole_result(folder):
    run(JOBS["asmc"].replace("-o out", "-o alone"))
    for shard in (1, 2):
        run(JOBS["asmc"].replace("-o out", f"-o joined --shard {shard}/2"))
    for words, out in ((JOBS["asmc"], "out"), ("finalise joined", "joined")):
        racers = [process(words), process(words)]
        messages = [racer.communicate()[1] for racer in racers]
        assert sorted(racer.returncode for racer in racers) == [0, 1], messages
        assert content(out) == content("alone")
    assert not list(folder.glob("*.unfinished"))


@pytest.mark.parametrize("name", ["x.vcf", "x.vcf.gz", "x.bcf"])
def test_a_disk_that_fills_at_the_very_end_spares_the_old_file(folder, name):
    words = JOBS["impute"].replace("out.vcf", f"{name} --force")
    run(words)
    good = (folder / name).read_bytes()

    def nearly_enough_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(good) - 40,) * 2)

    failing = process(words, preexec_fn=nearly_enough_room)
    assert "Traceback" not in failing.communicate()[1]
    assert (failing.returncode, (folder / name).read_bytes()) == (1, good)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("p.txt", "c_1 d_1\n", f"ibd {READ} --data sequence --max-time 50 --pairs p.txt -o p.txt"),
        ("b.txt", "d\n", f"scan {READ} --data sequence --max-time 50 --pairs between:b.txt,b.txt -o b.txt"),
        (
            "h.tsv",
            "generation ne\n0 1e4\n",
            f"ibd in.vcf {RATES} --data sequence --max-time 50 --demography h.tsv -o h.tsv",
        ),
        (
            "n.yaml",
            "time_units: generations\ndemes: [{name: A, epochs: [{start_size: 9}]}]",
            f"ne in.vcf {RATES} --compare n.yaml:A -o n.tsv",
        ),
        ("s.map", "1 . 0 1\n1 . 9 9000000\n", "simulate --map s.map -o s"),
        ("m.txt", "2 0 9\n", f"ne in.vcf {RATES} --sample-exclude-masks masks -o m.txt"),
    ],
)
def test_force_never_overwrites_an_input(folder, name, text, words):
    write(folder / "masks", "c m.txt\n")
    write(folder / name, text)
    assert "would overwrite the input" in run(f"{words} --force", code=1)
    assert (folder / name).read_text() == text


def test_neighbouring_results_keep_their_names(folder):
    run(JOBS["asmc"].replace("-o out", "-o out.zarr"))
    kept = content("out.zarr")
    run(JOBS["scan"] + " --force")
    assert content("out.zarr") == kept
    for name in ("run.1", "run.2"):
        run(JOBS["ibd"].replace("--no-plot -o out", f"-o {name}"))
    assert sorted(path.name for path in folder.glob("*.png")) == ["run.1.png", "run.2.png"]


@pytest.mark.parametrize("name", ["ibd", "scan", "annotate", "ne", "impute"])
def test_a_command_that_dies_before_writing_does_no_work_again(folder, monkeypatch, name):
    # Like reading, learning a map is done by every run, and it shares a kernel with `ne`.
    monkeypatch.setitem(JOBS, name, JOBS[name] + " --no-learn-map" * (name != "impute"))
    run(JOBS[name].replace("-o out", "-o ref"))
    with monkeypatch.context() as patch:
        patch.setattr(tasks, "_WORTH_KEEPING", 0)
        patch.setattr(publisher_of(name), "publish", lambda files, **_: die(files))
        run(JOBS[name], code=1)
    for module, function in ((job, "_decode"), (tasks, "_call"), (kernel, "expected_counts")):
        monkeypatch.setattr(module, function, None)
    run(JOBS[name])
    assert content(OUTPUT[name]) == content(OUTPUT[name].replace("out", "ref"))
    assert not list(folder.glob("*.unfinished"))


def publisher_of(name):
    return sys.modules["coalhmm.analyses.imputation.api"] if name == "impute" else delivery


def die(files):
    for path, write_to in files.items():
        write_to(Path(f"scratch-{path.name}"))
    raise OSError("killed")


@pytest.mark.parametrize("name", sorted(JOBS.keys() - {"ne"}))
def test_finalise_joins_the_shards_of_every_command(folder, monkeypatch, name):
    run(JOBS[name].replace("-o out", "-o ref"))
    assert f"coalhmm finalise {OUTPUT[name]}" in run(f"{JOBS[name]} --shard 2/2")
    assert "unfinished: 1/2" in run(f"finalise {OUTPUT[name]}", code=1)
    run(f"{JOBS[name]} --shard 1/2")
    monkeypatch.chdir("/")
    run(f"finalise {folder / OUTPUT[name]}")
    found, expected = folder / OUTPUT[name], folder / OUTPUT[name].replace("out", "ref")
    if name in ("scan", "annotate"):  # sums are added in another order
        pd.testing.assert_frame_equal(pd.read_table(found), pd.read_table(expected), atol=0.02)
    else:
        assert content(found) == content(expected)
    assert not list(folder.glob("*.unfinished"))


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-5])])
def test_a_lost_chunk_is_never_read_as_zeros(folder, damage):
    run(JOBS["asmc"])
    damage(folder / "out" / "mean" / "0.0")
    assert "mean/0.0 is lost" in run("export out -o x.tsv", code=1)
    with pytest.raises(coalhmm.InputError, match="damaged"):
        coalhmm.export(xarray.open_zarr("out", chunks=None), "x.tsv")
    assert not (folder / "x.tsv").exists()


def test_a_table_never_takes_the_name_of_another_format(folder):
    run(JOBS["asmc"])
    for words in (
        "export out -o x.bw",
        "export out -o x.bed",
        JOBS["scan"] + ".xlsx",
        JOBS["ibd"] + ".bed.gz",
    ):
        assert "promises another format" in run(words, code=1)
    run("export out -o x.bed --format bedgraph")


def test_odd_names_stay_names(folder):
    write(folder / "chosen", "# the odd ones\n#7\n=1+1\nc # and a plain one\n")
    run(JOBS["asmc"] + " --samples chosen")
    run("export out -o x.csv")
    table = pd.read_csv("x.csv", comment="#")
    assert table["first"].unique().tolist() == ["#7_1", "#7_2", "'=1+1_1", "'=1+1_2", "c_1"]
    table[["first", "second"]].drop_duplicates().to_csv("pairs.csv", index=False)
    run(JOBS["asmc"].replace("-o out", "-o again --pairs pairs.csv"))
    assert content("again") == content("out")


@pytest.mark.parametrize("name", ["ibd", "scan", "annotate", "ne"])
def test_a_table_has_its_provenance_beside_it(folder, name):
    run(JOBS[name] + " --seed 5")
    record = json.loads((folder / f"{OUTPUT[name]}.json").read_text())
    assert (record["coalhmm_version"], record["seed"], record["mutation_rate"]) == (
        coalhmm.__version__,
        5,
        1.5e-8,
    )
    assert record["command"] == f"coalhmm {JOBS[name]} --seed 5"
    assert 0 <= record["genotype_error"] < 0.01
    assert pd.read_table(OUTPUT[name]).columns[0] in ("first", "contig", "generation")


@pytest.mark.parametrize(
    ("name", "mistake"),
    [
        ("asmc", "--pairs nobody"),
        ("asmc", "--pairs between:list,list"),
        ("asmc", "--times log:1"),
        ("asmc", "--at list"),
        ("asmc", "--output mode"),
        ("asmc", "--mutation-map list"),
        ("asmc", "--sample-keep-masks list"),
        ("xsmc", "--genotype-error 2"),
        ("xsmc", "--window -1"),
        ("ibd", "--min-score 7"),
        ("scan", "--neutral list"),
        ("scan", "--times list"),
        ("annotate", "--bim list"),
        ("ne", "--plot x.png --compare absent.psmc"),
        ("impute", "--panel list"),
        ("impute", "--keep-mask list"),
    ],
)
def test_mistakes_are_found_before_a_genotype_is_read(folder, monkeypatch, name, mistake):
    write(folder / "list", "no such\nthing here\n")
    monkeypatch.setattr(vcf, "_variants", lambda *_: pytest.fail("genotypes were read"))
    run(f"{JOBS[name].replace('--no-plot', '')} {mistake}", code=1)


def test_an_option_is_the_same_in_every_command():
    seen = {}
    for name in COMMANDS:
        for option in main.get_command(None, name).params:
            if option.name in ("pair", "genotype_error", "seed", "force", "keep_mask", "shard", "threads"):
                seen.setdefault(option.name, set()).add((option.help, option.nargs, option.type.name))
    assert {name: len(kinds) for name, kinds in seen.items()} == dict.fromkeys(seen, 1)
    run(JOBS["asmc"])
    for number, spelling in enumerate(("c_1,d_2", "c_1 d_2")):
        run(f"export out --pair {spelling} -o {number}.tsv")
    assert content("0.tsv") == content("1.tsv")


def test_a_shard_waits_for_one_that_is_just_ending(tmp_path):
    ending = Workshop(tmp_path / "out.tsv", coalhmm.Execution()).__enter__()
    threading.Timer(0.3, ending.__exit__, [None]).start()
    with Workshop(tmp_path / "out.tsv", coalhmm.Execution(shard=(2, 2))) as starting:
        assert (starting.folder / "lock").exists()
