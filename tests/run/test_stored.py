"""Results written by each released format version stay readable."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import coalhmm
from coalhmm.io.results import FORMAT_VERSION, open_result


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_result_opens_whole(version, tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "stored" / f"format-{version}.zip", tmp_path / "old.zarr")
    result = open_result(tmp_path / "old.zarr").load()
    assert result["first"].values.tolist() == ["tsk_1_1", "tsk_3_1"]
    assert result["sums"].sum("interval").values == pytest.approx(2)
    assert (result["loglik"] < 0).all()
    coalhmm.export(result, tmp_path / "old.tsv")
    table = pd.read_csv(tmp_path / "old.tsv", sep="\t")
    assert table.loc[2, ["position", "mean"]].tolist() == pytest.approx([1_500_000, 4671.585], rel=1e-4)
