from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import coalhmm
from coalhmm.cli.main import main
from coalhmm.plot import plot_splits
from simulations.splits import MUTATION_RATE, split_model, trees

COMBINED = (
    "time_index\tleft_time_boundary\tright_time_boundary\tlambda_00\tlambda_01\tlambda_11\n"
    "0\t0.0\t1e-4\t2000\t1000\t8000\n1\t1e-4\tinf\t4000\t4000\t4000\n"
)


@pytest.fixture(scope="module")
def vcf():
    return trees(split_model(8000), {"A": 2, "B": 2}, 5e6, 1).as_vcf(individual_names=list("abcd"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, vcf):
    monkeypatch.chdir(tmp_path)
    Path("in.vcf").write_text(vcf)
    Path("pops.txt").write_text("a\t$West$\nb\t$West$\nc\tEast\nd\tEast\n")
    Path("both.txt").write_text(COMBINED)


def split(words):
    return CliRunner().invoke(
        main, f"split in.vcf --mutation-rate {MUTATION_RATE} -o out.tsv {words}".split()
    )


def test_every_output_holds_the_estimate():
    result = split("--populations pops.txt --generation-time 25 --compare both.txt --threads 1")
    assert result.exit_code == 0, result.output
    assert "$West$ and East: a clean split" in result.output
    found = coalhmm.estimate_splits(
        coalhmm.load("in.vcf", mutation_rate=MUTATION_RATE), "pops.txt", generation_time=25
    )
    frames = found.to_frame(), found.times_frame(), found.sizes_frame(), found.rates_frame()
    for word, expected in zip(["", ".times", ".sizes", ".rates"], frames, strict=True):
        pd.testing.assert_frame_equal(
            pd.read_csv(f"out{word}.tsv", sep="\t"), expected, rtol=1e-4, check_dtype=False
        )
    assert list(frames[0]) == ["first", "second", "generation", "rccr", "lower", "upper", "years"]
    assert frames[1]["split_years"][0] == pytest.approx(25 * 8000, rel=0.3)
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")

    other = coalhmm.pair_histories("both.txt", list(found.sizes), mutation_rate=MUTATION_RATE)
    years, rccr = plot_splits(found, {"MSMC2": other}).axes[2].lines[-1].get_data()
    np.testing.assert_allclose(rccr, np.where(years < 25 * 8000 - 1, 0.2, 1))


def test_the_combined_file_takes_our_names_in_its_order():
    def first_sizes(source, names):
        found = coalhmm.pair_histories(source, names, mutation_rate=MUTATION_RATE)
        return {"".join(pair): round(own.sizes[0]) for pair, own in found.items()}

    assert first_sizes("both.txt", None) == {"00": 20_000, "01": 40_000, "11": 5000}
    assert first_sizes("both.txt", ["X", "Y"]) == {"XX": 20_000, "XY": 40_000, "YY": 5000}
    assert first_sizes("both.txt:z,x", ["X", "Y", "Z"]) == {"XX": 5000, "XZ": 40_000, "ZZ": 20_000}
    for source, names in ("both.txt", "XYZ"), ("both.txt:X,Q", "XY"):
        with pytest.raises(coalhmm.InputError, match="Say which they are"):
            first_sizes(source, list(names))


def test_populations_that_were_fitted_apart_give_their_sizes():
    Path("two.coal").write_text("A B\n0 100\n0 0 1e-4 1e-4\n1 1 1e-5 1e-5\n")
    found = coalhmm.pair_histories("two.coal", ["B", "A"])
    assert {pair: round(own.sizes[0]) for pair, own in found.items()} == {
        ("B", "B"): 50_000,
        ("A", "A"): 5000,
    }


def test_inbred_lines_need_no_phase(vcf):
    def inbred(line):
        cells = line.split("\t")
        return line if line[0] == "#" else "\t".join(cells[:9] + [f"{own[0]}/{own[0]}" for own in cells[9:]])

    Path("in.vcf").write_text("\n".join(map(inbred, vcf.splitlines())) + "\n")
    result = split("--populations pops.txt --inbred --no-plot --threads 1")
    assert result.exit_code == 0, result.output
    assert pd.read_csv("out.times.tsv", sep="\t")["split"][0] == pytest.approx(8000, rel=0.4)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "Give --populations FILE"),
        ("--populations pops.txt", "no sample of $West$ is phased"),
        ("--populations both.txt", "names none of the input's samples"),
        ("--populations pops.txt --population-size 5", "takes no prior"),
        ("--populations pops.txt --compare both.txt:P,Q", "Say which they are"),
        ("--populations pops.txt --compare both.txt --no-plot", "does not go with --no-plot"),
        ("--populations pops.txt --level 90", "between 0 and 1"),
    ],
)
def test_refusals_name_the_remedy_and_leave_nothing(vcf, words, message):
    Path("in.vcf").write_text(vcf.replace("|", "/"))
    result = split(words)
    assert result.exit_code == 1
    assert message in result.output
    assert not list(Path().glob("*out*"))
