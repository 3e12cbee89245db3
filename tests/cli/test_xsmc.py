import msprime
import numpy as np
import pandas as pd
import pytest
import xarray
from click.testing import CliRunner

import coalhmm
from coalhmm.cli.main import main
from coalhmm.plot.tmrca import true_times

RATES = ["--mutation-rate", "1e-8", "--recombination-rate", "1e-8", "--population-size", "1e4"]


def call(*words):
    return CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)


@pytest.fixture(scope="module")
def trees():
    ancestry = msprime.sim_ancestry(
        3, population_size=1e4, sequence_length=1e5, recombination_rate=1e-8, random_seed=3
    )
    return msprime.sim_mutations(ancestry, 1e-8, random_seed=3)


@pytest.fixture(scope="module")
def folder(trees, tmp_path_factory):
    folder = tmp_path_factory.mktemp("xsmc")
    trees.dump(folder / "in.trees")
    options = "--output", "mean,posterior", "--paths", 3, "--penalty", 2, "--window", 100, "--pairs", "within"
    assert call("xsmc", folder / "in.trees", "-o", folder / "out.zarr", *RATES, *options).exit_code == 0
    return folder


def loaded(trees):
    return coalhmm.load(trees, mutation_rate=1e-8, recombination_rate=1e-8, population_size=1e4)


def test_command_equals_library(folder, trees):
    options = {"output": ("mean", "posterior"), "paths": 3, "penalty": 2, "window": 100, "pairs": "within"}
    assert xarray.open_zarr(folder / "out.zarr", chunks=None).equals(
        coalhmm.decode_xsmc(loaded(trees), **options)
    )


MIXTURE = [*RATES[:4], "--gamma-mixture", "0.25:1:1e-4,0.75:3:2e-4"]
PRIOR = coalhmm.GammaMixture([0.25, 0.75], [1, 3], [1e-4, 2e-4])
PLACE = ["--pair", "tsk_0_1", "tsk_1_2", "--position", 60_000]


def test_gamma_mixture_equals_library(folder, trees, tmp_path):
    assert call("xsmc", folder / "in.trees", "-o", tmp_path / "out.zarr", *MIXTURE).exit_code == 0
    cohort = coalhmm.load(trees, mutation_rate=1e-8, recombination_rate=1e-8)
    expected = coalhmm.decode_xsmc(cohort, prior=PRIOR)
    assert xarray.open_zarr(tmp_path / "out.zarr", chunks=None).equals(expected)


def test_marginal_equals_library(folder, trees, tmp_path):
    words = "marginal", folder / "in.trees", "-o", tmp_path / "out.tsv", *MIXTURE, *PLACE
    assert call(*words).exit_code == 0
    cohort = coalhmm.load(trees, mutation_rate=1e-8, recombination_rate=1e-8)
    expected = coalhmm.xsmc_marginal(cohort, ("tsk_0_1", "tsk_1_2"), 60_000, prior=PRIOR)
    times, density = pd.read_table(tmp_path / "out.tsv").to_numpy().T
    np.testing.assert_allclose(density, expected.density(times), rtol=1e-3, atol=1e-12)
    assert np.trapezoid(density, times) == pytest.approx(1, abs=1e-3)
    mixture = pd.read_table(tmp_path / "out.forward.tsv")
    np.testing.assert_allclose(mixture, expected.forward_mixture(), rtol=1e-5)
    assert "exists" in call(*words).output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--gamma-mixture", "1:2"], "WEIGHT:SHAPE:RATE"),
        (["--gamma-mixture", "0.5:1:1e-4"], "sum to 1"),
        (["--gamma-mixture", "1:1:1e-4"], "one prior"),
        (["--tolerance", 2], "tolerance"),
        (["--generations", -1], "zero or more"),
        (["--position", 2e5], "outside"),
    ],
)
def test_marginal_refuses_bad_input_and_writes_nothing(folder, tmp_path, words, message):
    result = call("marginal", folder / "in.trees", "-o", tmp_path / "out.tsv", *RATES, *PLACE, *words)
    assert result.exit_code != 0
    assert message in result.output
    assert not list(tmp_path.iterdir())


def test_panel_goes_without_pairs(folder, tmp_path):
    (tmp_path / "panel.txt").write_text("tsk_1\ntsk_2\n")
    words = (
        "xsmc",
        folder / "in.trees",
        "-o",
        tmp_path / "out.zarr",
        *RATES,
        "--panel",
        tmp_path / "panel.txt",
    )
    assert "--focal" in call(*words, "--pairs", "all").output
    assert call(*words, "--output", "map,neighbours").exit_code == 0
    assert xarray.open_zarr(tmp_path / "out.zarr", chunks=None).neighbours.shape[::2] == (2, 4)
    assert (
        call("plot", tmp_path / "out.zarr", "--pair", "tsk_0_2", "--truth", folder / "in.trees").exit_code
        == 0
    )
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
    assert "exists" in call("plot", tmp_path / "out.zarr").output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--pair", 3], "from 0 to 2"),
        (["--pair", "tsk_0_1,tsk_1_1"], "no pair"),
        (["--region", "chrZ"], "no contig"),
        (["--region", "1:200000-300000"], "outside"),
        (["--truth", __file__], "tree sequence"),
        (["-o", "picture.doc"], ".png"),
    ],
)
def test_plot_names_what_is_wrong(folder, words, message):
    result = call("plot", folder / "out.zarr", *words)
    assert result.exit_code == 1
    assert message in result.output


def labels(figure):
    return {text.get_text() for text in figure.legends[0].get_texts()}


def test_plot_shows_what_either_decoder_gives(folder, trees):
    result = xarray.open_zarr(folder / "out.zarr", chunks=None)
    figure = coalhmm.plot_tmrca(result, ("tsk_1_2", "tsk_1_1"), truth=trees, paths=2)
    assert labels(figure) == {"MAP path", "Sampled paths", "Posterior mean", "Truth"}
    assert len(figure.axes[0].patches) == 4
    assert np.array_equal(figure.axes[0].lines[0].get_ydata(), result["mean"][1])
    other = coalhmm.decode_asmc(loaded(trees), data="sequence", pairs=1, output=("viterbi", "quantiles"))
    assert labels(coalhmm.plot_tmrca(other)) == {"Viterbi path", "Quantiles 0.025 to 0.975"}


def test_true_times_are_to_the_nearest(trees):
    edges, times = true_times(trees, 0, np.array([2, 5]), 0, 1e5)
    assert np.array_equal(edges, trees.breakpoints(as_array=True))
    assert times.tolist() == [min(tree.tmrca(0, 2), tree.tmrca(0, 5)) for tree in trees.trees()]
