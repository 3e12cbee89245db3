import gzip

import pandas as pd
import pytest
from click.testing import CliRunner

from coalhmm.bench.files import write_vcf
from coalhmm.cli.main import main
from tests.analyses.ibd import planted

NAMES = ["$a^$", "b_1", "007", "NA", "e", "f"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matrix = planted.copy(planted.copy(planted.alleles(), 1, 2, 500, 1500), 4, 7, 2000, 3000)
    write_vcf(planted.haplotypes(matrix, samples=NAMES), tmp_path / "in.vcf")
    return tmp_path


def ibd(words, code=0):
    rates = "--data array --max-time 100 --recombination-rate 1e-8 --population-size 10000"
    result = CliRunner().invoke(main, f"ibd in.vcf {rates} {words}".split())
    assert result.exit_code == code, result.output
    return result.output


def test_it_leaves_a_table_and_a_plot_and_nothing_else(folder):
    assert "Found 2 segments" in ibd("-o out.tsv")
    endings = ".tsv", ".tsv.json", ".pairs.tsv", ".roh.tsv", ".png"
    assert {path.name for path in folder.iterdir()} == {"in.vcf", *(f"out{end}" for end in endings)}
    table = pd.read_table("out.tsv")
    assert table[["first", "second"]].to_numpy().tolist() == [["$a^$_2", "b_1_1"], ["007_1", "NA_2"]]
    assert table["end"][1] == 2999 * planted.SPACING + 1
    assert "exists" in ibd("-o out.tsv", code=1)


def test_kinship_and_homozygosity_go_beside_the_table(folder):
    (folder / "out.roh.tsv").write_text("mine")
    assert "out.roh.tsv exists" in ibd("-o out.tsv --no-plot", code=1)
    ibd("-o out.tsv --no-plot --force")
    pairs, roh = (pd.read_table(f"out.{name}.tsv", keep_default_na=False) for name in ("pairs", "roh"))
    assert pairs.iloc[:, :2].to_numpy().tolist() == [NAMES[:2], NAMES[2:4]]
    assert pairs["cm"].tolist() == pytest.approx([5, 5], rel=0.06)
    assert pairs["kinship"].tolist() == pytest.approx([1 / 12] * 2, rel=0.06)
    assert (roh["sample"].tolist(), roh["froh"].tolist()) == (NAMES, [0] * 6)


def test_hap_ibd_columns():
    ibd("-o out.ibd.gz --format hap-ibd --no-plot")
    with gzip.open("out.ibd.gz", "rt") as file:
        rows = [line.split("\t") for line in file]
    assert [row[:5] for row in rows] == [["$a^$", "2", "b_1", "1", "1"], ["007", "1", "NA", "2", "1"]]
    assert [(len(row), round(float(row[7]))) for row in rows] == [(8, 5)] * 2


def test_shards_are_joined_by_the_same_command(folder):
    for words in ("a.csv --shard 2/2", "a.csv --shard 1/2", "b.csv"):
        ibd(f"--no-plot -o {words}")
    assert not (folder / "a.csv").exists()
    assert "3 of them done already" in ibd("--no-plot -o a.csv")
    for ending in (".csv", ".pairs.csv", ".roh.csv"):
        assert (folder / f"a{ending}").read_text() == (folder / f"b{ending}").read_text()
    assert len(list(folder.iterdir())) == 9


def test_an_empty_table_has_its_header_and_a_reason(folder):
    assert "No segment younger than 100" in ibd("-o out.tsv --min-cm 20")
    assert (folder / "out.tsv").read_text().split()[:3] == ["first", "second", "contig"]
    ibd("-o out.ibd --min-cm 20 --format hap-ibd --no-plot")
    assert not (folder / "out.ibd").read_text()


@pytest.mark.parametrize(
    "words", ["--plot x.png --no-plot", "--plot x.txt", "--profile --format hap-ibd", "-o in.vcf --force"]
)
def test_options_that_conflict_are_refused(words, folder):
    assert "Error" in ibd(f"-o out.tsv {words}", code=1)
    assert [path.name for path in folder.iterdir()] == ["in.vcf"]
