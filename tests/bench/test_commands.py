import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tskit
from click.testing import CliRunner

import coalhmm
from coalhmm.bench import simulate, standard
from coalhmm.cli.main import main

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def run(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.mark.parametrize("data", ["sequence", "array"])
def test_simulated_files_read_back_as_the_dataset(tmp_path, data):
    out = tmp_path / "a.b"
    result = run("simulate", "-o", out, "--data", data, "--haplotypes", 10, "--length", "3e5", "--seed", 4)
    assert "--mutation-rate 1.65e-08" in result.output
    dataset = simulate(standard(data, haplotypes=10, length=3e5), 4)
    cohort = coalhmm.load(f"{out}.vcf.gz", genetic_map=f"{out}.map", demography=f"{out}.demo")
    (contig,), sites = cohort.contigs, dataset.haplotypes.positions
    np.testing.assert_array_equal(contig.haplotypes.positions, sites + 1)
    np.testing.assert_array_equal(contig.haplotypes.matrix(), dataset.haplotypes.matrix())
    np.testing.assert_allclose(contig.genetic_map.at(sites + 1), dataset.genetic_map.at(sites), atol=1e-10)
    np.testing.assert_allclose(cohort.prior.histories[0].sizes, dataset.true_history.sizes)
    assert tskit.load(f"{out}.trees").equals(dataset.trees, ignore_provenance=True)


def test_simulate_replaces_nothing_unasked(tmp_path):
    (tmp_path / "a.map").write_text("mine")
    result = run("simulate", "-o", tmp_path / "a")
    assert (result.exit_code, "--force" in result.output) == (1, True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.map", "mine")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--population-size", 1000], "needs a mutation_rate"),
        (["--population-size", 1000, "--demography", "x.demo"], "not both"),
        (["--density", 10], "--data array"),
        (["--species", "Unicorn"], "Unknown species"),
    ],
)
def test_simulate_names_a_mistake(tmp_path, options, message):
    result = run("simulate", "-o", tmp_path / "a", *options)
    assert (result.exit_code, message in result.output, list(tmp_path.iterdir())) == (1, True, [])


@pytest.mark.parametrize("replicates", [1, pytest.param(3, marks=pytest.mark.verify)])
def test_the_worked_example(tmp_path, replicates):
    study = shutil.copytree(EXAMPLES, tmp_path / "my study") / "study.toml"
    text = study.read_text().replace("replicates = 3", f"replicates = {replicates}")
    study.write_text(text.replace('name = "constant"', 'name = "_$\\\\x$ [red]"'))
    out = tmp_path / "out"
    result = run("benchmark", study, "-o", out)
    assert (result.exit_code, "_$\\x$ [red] + genotype_errors=0.02" in result.output) == (0, True)
    results = pd.read_csv(out / "results.csv")
    assert list(results)[:6] == ["scenario", "replicate", "method", "metric", "value", "status"]
    assert (len(results), set(results["status"])) == (2 * replicates * 4 * 5, {"ok"})
    r2 = results[results["metric"] == "pointwise_r2"].pivot_table("value", "scenario", "method", sort=False)
    assert (r2.idxmax(axis=1) == "asmc").all()
    assert (r2.iloc[0] > r2.iloc[1]).all()
    assert r2.iloc[0].min() > 0.3
    differences = pd.read_csv(out / "differences.csv").query("metric == 'pointwise_r2'")
    assert (len(differences), (differences["difference"] < 0).all()) == (6, True)
    assert len(list(out.glob("*.png"))) == 3

    assert "--force" in run("benchmark", study, "-o", out).output
    if replicates > 1:  # the times too come from the cache
        assert run("benchmark", study, "-o", out, "--force").exit_code == 0
        pd.testing.assert_frame_equal(pd.read_csv(out / "results.csv"), results)
