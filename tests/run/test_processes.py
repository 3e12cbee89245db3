"""Real processes: killed, interrupted, and on a Dask cluster."""

import os
import signal
import subprocess
import sys
import threading
import time

import msprime
import pytest
import xarray

import coalhmm
from tests.run.toy import ToyModel, run_toy

RATES = {"mutation_rate": 1e-8, "recombination_rate": 1e-8, "population_size": 10_000}


@pytest.fixture(scope="module")
def trees():
    ancestry = msprime.sim_ancestry(
        20, sequence_length=2e5, recombination_rate=1e-8, population_size=10_000, random_seed=4
    )
    return msprime.sim_mutations(ancestry, rate=1e-8, random_seed=4)


def wait_for(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


# The command, with decoding that stalls after four blocks, so that a signal surely finds it at work.
STALLING = """
import itertools, signal, time
from coalhmm.cli.main import main
from coalhmm.run import job
calls, decode = itertools.count(), job._decode
job._CHECKPOINT_SECONDS = 0
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
job._decode = lambda *args: decode(*args) if next(calls) < 4 else time.sleep(1000)
main()
"""


@pytest.mark.parametrize(("how", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_killed_command_resumes(trees, tmp_path, how, status):
    trees.dump(tmp_path / "in.trees")
    words = [
        "asmc",
        "in.trees",
        "-o",
        "out.zarr",
        "--data",
        "sequence",
        "--output",
        "mean,sums",
        "--threads",
        "1",
    ]
    words += [f"--{name.replace('_', '-')}={value}" for name, value in RATES.items()]
    with subprocess.Popen([sys.executable, "-c", STALLING, *words], cwd=tmp_path) as stalled:
        try:
            wait_for(lambda: any(tmp_path.glob("*/*/*.npz")) or stalled.poll() is not None)
            stalled.send_signal(how)
            assert stalled.wait(60) == status
        finally:
            stalled.kill()
    with pytest.raises(FileNotFoundError):
        xarray.open_zarr(tmp_path / "out.zarr")
    again = subprocess.run(
        [sys.executable, "-m", "coalhmm", *words], cwd=tmp_path, capture_output=True, text=True
    )
    assert "of them done already" in again.stderr
    whole = coalhmm.decode_asmc(coalhmm.load(trees, **RATES), data="sequence", output=("mean", "sums"))
    xarray.testing.assert_equal(xarray.open_zarr(tmp_path / "out.zarr").load(), whole)


def test_dask_agrees_with_threads_and_outlives_a_worker(trees, tmp_path):
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster) as client:
        cohort, options = (
            coalhmm.load(trees, **RATES),
            {"data": "sequence", "output": ("mean", "sums", "loglik")},
        )
        local = coalhmm.decode_asmc(cohort, **options)
        address = coalhmm.Execution(scheduler=cluster.scheduler_address)
        remote = coalhmm.decode_asmc(cohort, **options, execution=address, store=tmp_path / "out.zarr")
        xarray.testing.assert_allclose(remote.load(), local, rtol=1e-6)

        worker, process = next(iter(client.run(os.getpid).items()))
        killed = threading.Event()

        def kill_when_busy():
            wait_for(lambda: any("decode" in str(key) for key in client.processing().get(worker, ())))
            os.kill(process, signal.SIGKILL)
            killed.set()

        threading.Thread(target=kill_when_busy, daemon=True).start()
        survived = run_toy(ToyModel(pause=0.15), scheduler=client)
        assert killed.is_set()
    xarray.testing.assert_identical(survived, run_toy())
