import re

import demes
import msprime
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import coalhmm
from coalhmm.bench.methods.psmc import psmcfa
from coalhmm.cli.main import main
from tests.analyses.size_history.genomes import BOTTLENECK, RATE, cohort, trees


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with open("in.vcf", "w") as file:
        names = ["$a$", "b"]
        trees(BOTTLENECK, 1e7, 2).write_vcf(file, individual_names=names)
    (tmp_path / "in.vcf").write_text((tmp_path / "in.vcf").read_text().replace("|", "/"))
    return tmp_path


def ne(words, source="in.vcf"):
    return CliRunner().invoke(main, ["ne", source, "--mutation-rate", str(RATE), *words.split()])


def test_every_output_holds_the_estimate(folder):
    (folder / "$x^$.demo").write_text("0\t20000\n")
    (folder / "years.csv").write_text("years,ne\n0,1000\n50000,3000\n")
    result = ne(
        "-o ne.tsv --generation-time 25 --each --compare $x^$.demo --compare years.csv --time-units years"
    )
    assert result.exit_code == 0, result.output
    table = pd.read_csv("ne.tsv", sep="\t")
    expected = coalhmm.estimate_size_history(coalhmm.load("in.vcf", mutation_rate=RATE), generation_time=25)
    assert list(table) == ["generation", "ne", "lower", "upper", "years"]
    np.testing.assert_allclose(table, expected.to_frame(), rtol=1e-5)
    np.testing.assert_allclose(table["years"], 25 * table["generation"], rtol=1e-5)
    assert demes.load("ne.yaml").time_units == "years"
    for path in ("ne.yaml", "ne.tsv"):  # both can be given as --demography
        again = coalhmm.size_history(path)
        np.testing.assert_allclose(again.size_at(table["generation"] * 1.01), table["ne"], rtol=0.3)
    assert pd.read_csv("ne.samples.tsv", sep="\t")["sample"].unique().tolist() == ["$a$", "b"]
    assert (folder / "ne.png").read_bytes().startswith(b"\x89PNG")


def test_psmcfa_gives_the_same_history_as_the_sites(folder):
    whole = cohort(BOTTLENECK)
    (folder / "in.psmcfa").write_bytes(psmcfa(whole))
    assert ne("-o ne.csv --no-plot", "in.psmcfa").exit_code == 0
    binned, exact = pd.read_csv("ne.csv"), coalhmm.estimate_size_history(whole)
    # Bins lose a little information, which shows only at the ends, where the band is wide.
    ratio = np.log(np.interp(exact.generation, binned["generation"], binned["ne"]) / exact.ne)
    assert (np.abs(ratio) < np.log(exact.upper / exact.ne) / 2).all()
    assert np.median(np.abs(ratio)) < 0.05


def test_several_species_are_refused_unless_each_gets_its_own_history(folder):
    demography = msprime.Demography.isolated_model([2_500, 40_000, 20_000])
    demography.add_population_split(60_000, derived=[0, 1], ancestral=2)
    ancestry = msprime.sim_ancestry(
        {0: 2, 1: 3},
        demography=demography,
        sequence_length=8e6,
        recombination_rate=RATE,
        model=msprime.SMCK(1),
        random_seed=1,
    )
    with open("mixed.vcf", "w") as file:
        msprime.sim_mutations(ancestry, rate=RATE, random_seed=1).write_vcf(
            file, individual_names=list("abxyz")
        )
    refused = ne("-o ne.tsv", "mixed.vcf")
    assert refused.exit_code == 1
    assert re.search(r"do not share one history.* in a, b; .* in x, y, z\..*--each", refused.output)
    assert ne("-o ne.tsv --each --no-plot", "mixed.vcf").exit_code == 0
    sizes = pd.read_csv("ne.samples.tsv", sep="\t").groupby("sample")["ne"].median()
    np.testing.assert_allclose(sizes, [2_500, 2_500, 40_000, 40_000, 40_000], rtol=0.35)
    assert demes.load("ne.yaml").metadata["pooled_group"] == ["x", "y", "z"]


def test_results_are_replaced_only_with_force(folder):
    (folder / "ne.yaml").write_text("mine")
    assert "--force" in ne("-o ne.tsv").output
    assert not (folder / "ne.tsv").exists()
    assert (folder / "ne.yaml").read_text() == "mine"
    assert ne("-o ne.tsv --no-plot --force").exit_code == 0
    assert demes.load("ne.yaml").time_units == "generations"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-o ne.tsv --pairs all", "unphased"),
        ("-o ne.tsv --population-size 1000", "takes no prior"),
        ("-o ne.tsv --shard 1/2", "does not apply"),
        ("-o ne.tsv --time-units generations", "--time-units needs"),
        ("-o ne.tsv --compare a.psmc --no-plot", "does not go with"),
        ("-o ne.tsv --plot ne.png --compare a.psmc", "a.psmc"),
        ("-o ne.tsv --plot ne.doc", ".png"),
        ("-o ne.tsv --demes ne.tsv", "name of its own"),
        ("-o ne.tsv --compare ne.yaml --force", "Cannot read ne.yaml"),
        ("-o in.vcf --force", "promises another format"),
        ("-o ne.tsv --demes in.vcf --force", "name of its own"),
        ("-o ne.yaml", "--demes"),
        ("-o ne.tsv --region 1:1-5000", "too few"),
    ],
)
def test_mistakes_get_a_message_and_leave_nothing(folder, words, message):
    result = ne(words)
    assert result.exit_code == 1
    assert message in result.output
    assert [path.name for path in folder.iterdir()] == ["in.vcf"]


def test_msmc2s_combined_file_gives_both_populations(folder, monkeypatch):
    from tests.cli.test_split import COMBINED

    (folder / "both.txt").write_text(COMBINED)
    drawn = []
    monkeypatch.setattr(coalhmm.plot, "save", lambda figure, path: (drawn.append(figure), path.touch()))
    assert ne("-o ne.tsv --compare both.txt").exit_code == 0
    (ax,) = drawn[0].axes
    assert [text.get_text() for text in ax.get_legend().texts][1:] == ["both.txt:0", "both.txt:1"]
    assert ax.lines[1].get_ydata()[0] == pytest.approx(4 * ax.lines[2].get_ydata()[0])
