import logging
import shutil
from itertools import combinations

import numpy as np
import pytest
import xarray

from coalhmm.errors import InputError
from coalhmm.io.results import open_result
from coalhmm.run import job, pieces, plan
from coalhmm.run.store import finalise
from tests.run.toy import ToyModel, run_toy, toy_cohort


@pytest.fixture(autouse=True)
def small_parts_and_frequent_checkpoints(monkeypatch):
    monkeypatch.setattr(plan, "_SITES_PER_PART", 40)
    monkeypatch.setattr(job, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(job, "_CHECKPOINT_SHARE", np.inf)


def test_blocks_and_parts_join_into_the_plain_answer():
    cohort, result = toy_cohort(), run_toy()
    matrix = np.vstack([contig.haplotypes.matrix() for contig in cohort.contigs])
    first, second = np.transpose(list(combinations(range(14), 2)))
    differ = (matrix[:, first] != matrix[:, second]).T
    np.testing.assert_array_equal(result["differ"], differ)
    np.testing.assert_array_equal(result["total"], differ.sum(axis=1))
    np.testing.assert_allclose(result["noisy_sum"], np.sqrt(first + second) @ differ, rtol=1e-6)
    assert (result["first"][13], result["second"][13]) == ("sample0_2", "sample1_1")
    assert result["contig"].values[[29, 30]].tolist() == ["c0", "c1"]
    rows = set(zip(result["segment_pair"].values, result["segment_contig"].values, strict=True))
    assert rows == {(pair, f"c{contig}") for pair, contig in np.argwhere(differ[:, [0, 30, 37, 42]])}
    np.testing.assert_array_equal(result["segment_second"], result["second"].values[result["segment_pair"]])


@pytest.mark.filterwarnings("error")
def test_a_store_opens_in_plain_xarray_and_equals_the_result_in_memory(tmp_path):
    run_toy(store=tmp_path / "out.zarr")
    xarray.testing.assert_identical(xarray.open_zarr(tmp_path / "out.zarr").load(), run_toy())
    assert [path.name for path in tmp_path.iterdir()] == ["out.zarr"]


@pytest.mark.parametrize("full_bytes", [1e9, 200])
@pytest.mark.parametrize("stop", [0, 9, 30, 55])
def test_a_stopped_job_resumes_to_the_very_same_result(tmp_path, monkeypatch, stop, full_bytes):
    monkeypatch.setattr(pieces, "_FULL_BYTES", full_bytes)
    store, whole, rest = tmp_path / "out.zarr", ToyModel(), ToyModel()
    with pytest.raises(OSError, match="No space"):
        run_toy(ToyModel(fail_after=stop), store, threads=1)
    with pytest.raises(InputError, match="unfinished"):
        open_result(store)
    assert not store.exists()
    xarray.testing.assert_identical(run_toy(rest, store, threads=3).load(), run_toy(whole))
    assert len(rest.decoded) == len(whole.decoded) - stop


@pytest.mark.parametrize("change", [{"cohort": toy_cohort(seed=1)}, {"model": ToyModel({"rate": 2})}])
def test_a_changed_job_is_never_mixed_in(tmp_path, change):
    store = tmp_path / "out.zarr"
    with pytest.raises(OSError, match="No space"):
        run_toy(ToyModel(fail_after=9), store)
    with pytest.raises(InputError, match="input or options differ"):
        run_toy(store=store, **change)
    xarray.testing.assert_identical(run_toy(store=store, force=True, **change).load(), run_toy(**change))


def test_shards_are_joined_and_missing_ones_named(tmp_path):
    store = tmp_path / "out.zarr"
    assert run_toy(store=store, shard=(3, 4)) is None
    run_toy(store=store, shard=(1, 4), max_memory=1e6, threads=1)
    with pytest.raises(InputError, match="unfinished: 2/4, 4/4"):
        finalise(store)
    run_toy(store=store, shard=(4, 4))
    run_toy(store=store, shard=(2, 4))
    xarray.testing.assert_allclose(open_result(finalise(store)).load(), run_toy(), rtol=1e-6)


def test_a_plain_run_completes_shards_of_any_count(tmp_path):
    store = tmp_path / "out.zarr"
    for shard in [(2, 3), (3, 7), (100, 100)]:
        run_toy(store=store, shard=shard)
    xarray.testing.assert_allclose(run_toy(store=store).load(), run_toy(), rtol=1e-6)


def test_only_force_replaces_a_result_and_only_once_the_new_one_is_whole(tmp_path):
    store = tmp_path / "out.zarr"
    old = run_toy(store=store).load()
    with pytest.raises(InputError, match="--force"):
        run_toy(store=store)
    with pytest.raises(OSError, match="No space"):
        run_toy(ToyModel({"rate": 2}, fail_after=3), store, force=True)
    xarray.testing.assert_identical(open_result(store).load(), old)
    assert run_toy(ToyModel({"rate": 2}), store, force=True).attrs["rate"] == 2


def test_force_spares_a_folder_that_is_not_a_result(tmp_path):
    (tmp_path / "thesis").mkdir()
    (tmp_path / "thesis" / "chapter.tex").write_text("keep")
    with pytest.raises(InputError, match="not a coalhmm result"):
        run_toy(store=tmp_path / "thesis", force=True)
    assert (tmp_path / "thesis" / "chapter.tex").read_text() == "keep"


def test_output_that_the_disk_cannot_hold_is_refused(tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=1000))
    with pytest.raises(InputError, match=r"disk has 1\.0 kB free"):
        run_toy(store=tmp_path / "out.zarr")
    assert not list(tmp_path.iterdir())


def test_blocks_shrink_to_the_memory_limit(monkeypatch):
    monkeypatch.setattr(plan, "_SITES_PER_PART", 10**6)
    model = ToyModel()
    run_toy(model, cohort=toy_cohort(sites=(60_000,)), max_memory=1e6)
    assert max(model.decoded) == 1


def test_a_job_states_its_size(caplog):
    with caplog.at_level(logging.INFO, "coalhmm"):
        run_toy(progress=True)
    assert "Decoding 91 pairs, reporting at 82 positions. Expected: about" in caplog.text
    assert "31.2 kB" in caplog.text


def test_tiny_contigs_are_prepared_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr(plan, "_CONTIGS_PER_PART", 3)
    model, prepared = ToyModel(), []
    model.prepare = lambda contigs, at: prepared.append(len(contigs)) or ToyModel().prepare(contigs, at)
    run_toy(model, cohort=toy_cohort(sites=[1] * 7))
    assert sorted(prepared) == [1, 3, 3]
