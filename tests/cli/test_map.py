"""The learnt map as a file, and the rate that travels with a history."""

import json
from pathlib import Path

import demes
import numpy as np
import pytest

import coalhmm
from coalhmm import InputError, load
from coalhmm.bench import write_vcf
from tests.cli.test_inputs import run
from tests.prepare.test_learnt_map import RATE, RATES, dataset

MUTATION, MEAN = ("--mutation-rate", str(RATE)), ("--recombination-rate", str(RATE))


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_vcf(dataset(length=3_000_000).haplotypes, tmp_path / "a.vcf")


def succeeds(*words):
    outcome = run(*words, "--threads", "1")
    assert outcome.exit_code == 0, outcome.output
    return outcome.output


def decoded(name, *words):
    options = "--data", "sequence", "--population-size", "1e4", "--pairs", "130", "--at", "5000"
    succeeds("asmc", "a.vcf", "-o", name, *MUTATION, *options, *words)
    return None if "--shard" in words else coalhmm.open_result(name)


@pytest.mark.parametrize("name", ["a.map", "a.tsv.gz", "a.csv"])
def test_the_written_map_gives_the_same_times(name):
    succeeds("map", "a.vcf", "-o", name, *MUTATION, *MEAN)
    learnt, given = decoded("learnt.zarr", *MEAN), decoded("given.zarr", "--map", name)
    assert json.loads(Path(f"{name}.json").read_text())["recombination_map"] == "learnt"
    assert learnt.attrs["recombination_map"] == "learnt"
    assert "recombination_map" not in given.attrs
    np.testing.assert_allclose(given["mean"], learnt["mean"], rtol=0.01)


def test_shards_learn_the_same_map_and_refuse_another():
    decoded("parts.zarr", *MEAN, "--shard", "1/2")
    with pytest.raises(AssertionError, match="--force"):
        decoded("parts.zarr", *MEAN, "--shard", "2/2", "--no-learn-map")
    decoded("parts.zarr", *MEAN, "--shard", "2/2")
    assert run("finalise", "parts.zarr").exit_code == 0
    np.testing.assert_array_equal(
        coalhmm.open_result("parts.zarr")["mean"], decoded("whole.zarr", *MEAN)["mean"]
    )


def test_a_flat_rate_can_be_kept():
    assert "No local rates" in succeeds("map", "a.vcf", "-o", "a.map", *MUTATION, *MEAN, "--no-learn-map")
    found = load("a.vcf", genetic_map="a.map").contigs[0].genetic_map
    assert found.is_flat
    assert found.mean_rate == pytest.approx(RATE)


def test_a_map_learnt_under_selfing_reads_back_under_it():
    builder = demes.Builder()
    builder.add_deme("A", epochs=[{"start_size": 1e4, "selfing_rate": 0.5}])
    table = coalhmm.recombination_map(load("a.vcf", **RATES, demography=builder.resolve()))
    coalhmm.write_table(table, Path("a.map"))
    again = load("a.vcf", genetic_map="a.map", demography=builder.resolve())
    assert again.contigs[0].genetic_map.mean_rate == pytest.approx(table.attrs["mean_recombination_rate"])


def test_the_rate_that_ne_fitted_travels_with_the_history():
    succeeds("ne", "a.vcf", "-o", "ne.tsv", "--no-plot", *MUTATION)
    fitted = json.loads(Path("ne.tsv.json").read_text())["fitted_recombination_rate"]

    def rate(history, **told):
        return load("a.vcf", demography=history, **told).contigs[0].genetic_map.mean_rate

    assert [rate("ne.tsv"), rate("ne.yaml"), rate("ne.yaml:population")] == pytest.approx([fitted] * 3)
    assert rate("ne.yaml", recombination_rate=3e-8) == 3e-8
    graph = demes.load("ne.yaml")
    graph.metadata["fitted_recombination_rate"] = "high"
    with pytest.raises(InputError, match="fitted_recombination_rate must be"):
        rate(graph)
