import numpy as np
import pandas as pd
import pytest
import xarray

from coalhmm import InputError, decode_xsmc, export, load
from coalhmm.io.times import read_times
from tests.cli.test_inputs import OPTIONS, run
from tests.io.making import RATES, records_of, simulated, write, write_vcf

NAMES = ['a,"1', "100%s"]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    vcf = write_vcf(folder / "a.vcf", records_of(*simulated(2, 2e4, 40_000)), NAMES)
    outputs = "mean,quantiles,posterior,sums,genotype_sums,loglik"
    outcome = run("asmc", vcf, "-o", folder / "a.zarr", "--data=sequence", "--output", outputs, *OPTIONS)
    assert outcome.exit_code == 0, outcome.output
    return folder / "a.zarr"


@pytest.fixture
def result(store):
    return xarray.open_zarr(store, chunks=None)


@pytest.mark.parametrize(("name", "separator"), [("a.tsv", "\t"), ("a.csv.gz", ",")])
def test_a_table_has_a_row_for_each_pair_and_position(tmp_path, store, result, name, separator):
    assert run("export", store, "-o", tmp_path / name).exit_code == 0
    table = pd.read_csv(tmp_path / name, sep=separator)
    assert list(table)[:6] == ["first", "second", "contig", "position", "mean", "quantiles_0.025"]
    assert table["first"].tolist() == result["first"].values.repeat(result.sizes["position"]).tolist()
    assert table["position"].tolist() == result["position"].values.tolist() * 6
    np.testing.assert_allclose(table["mean"], result["mean"].values.ravel(), rtol=1e-6)
    np.testing.assert_allclose(table.iloc[:, 5:], result["quantiles"].values.reshape(-1, 3), rtol=1e-6)


def test_sums_totals_and_segments_have_rows_of_their_own(tmp_path, store, result):
    def table(result, *variables):
        return pd.read_csv(*export(result, tmp_path / "a.tsv", variables=variables, force=True), sep="\t")

    np.testing.assert_allclose(table(result, "sums").iloc[:, 2:], result["sums"], rtol=1e-6)
    np.testing.assert_allclose(table(result, "loglik")["loglik"], result["loglik"], rtol=1e-6)
    paths = decode_xsmc(load(store.with_name("a.vcf"), **RATES), output=(), paths=2)
    segments = table(paths)
    assert list(segments)[:5] == ["first", "second", "contig", "start", "end"]
    assert set(segments["second"]) == set(result["second"].values)
    np.testing.assert_allclose(segments["generations"], paths["segment_generations"], rtol=1e-6)


def test_bedgraph_is_zero_based_and_holds_the_mean_over_pairs_or_one_pair(tmp_path, store, result):
    for options, expected in (
        ([], result["mean"].mean("pair")),
        (["--pair=100%s_2,100%s_1"], result["mean"][5]),
    ):
        assert run("export", store, "-o", tmp_path / "a.bedGraph", "--force", *options).exit_code == 0
        rows = np.loadtxt(tmp_path / "a.bedGraph")
        assert rows[:, :3].tolist() == [[2, at - 1, at] for at in result["position"].values.tolist()]
        np.testing.assert_allclose(rows[:, 3], expected, rtol=1e-5)


def test_asmc_files(tmp_path, store, result):
    assert run("export", store, "-o", tmp_path / "x", "--format=asmc").exit_code == 0
    sums, *split = (np.loadtxt(tmp_path / f"x{part}.sumOverPairs.gz") for part in ("", ".00", ".01", ".11"))
    np.testing.assert_allclose(sums, result["sums"], rtol=1e-6)
    np.testing.assert_allclose(np.stack(split, axis=1), result["genotype_sums"], rtol=1e-6)
    start, mean, end = np.loadtxt(tmp_path / "x.intervalsInfo").T
    assert ((start < mean) & (mean < end)).all()
    assert end[-1] == np.inf
    np.testing.assert_allclose(read_times(tmp_path / "x.intervalsInfo"), result["interval_start"], rtol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variables": ["mode"]}, "has no mode"),
        ({"variables": ["mean", "sums"]}, "one at a time"),
        ({"variables": ["sums"], "format": "bedgraph"}, "one value at each position"),
        ({"pair": ["x", "y"]}, "no pair x,y"),
        ({"format": "asmc"}, "intervalsInfo exists"),
    ],
)
def test_a_refused_export_leaves_nothing(tmp_path, result, options, message):
    kept = write(tmp_path / "x.intervalsInfo", "mine")
    with pytest.raises(InputError, match=message):
        export(result, tmp_path / "x", **options)
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(kept, "mine")]
