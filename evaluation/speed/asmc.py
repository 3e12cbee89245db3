"""ASMC's speed beside asmc-asmc and Gamma-SMC.

Processor time on one core, with a result at every site. `ms_per_pair` is decoding alone, as for the peers;
`call_ms_per_pair` is our whole call, with its tables. Each method decodes the same pairs for accuracy.
Ours are then timed on 1,024 pairs. Gamma-SMC's pairs come from 32 haplotypes, and it sees only their sites.
"""

import os
import pickle
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import coalhmm
from coalhmm.bench import Dataset, perturb, r2, run_method, track_scores, usual_grid
from evaluation.framework import Size, means_table
from simulations.workload import description, files, workload

_AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2,+popcnt,+sse4.2"}


def inputs() -> list[Path]:
    return list(files().values())


def _our_time(cohort: Any, pairs: int, options: dict[str, Any]) -> dict[str, float]:
    """The median of three calls, after one that compiles."""
    times = []
    for count in (1, pairs, pairs, pairs):
        start = time.process_time()
        result = coalhmm.decode_asmc(cohort, pairs=count, execution=coalhmm.Execution(threads=1), **options)
        times.append((result.encoding["decoding_seconds"], time.process_time() - start))
        del result
    decoding, call = 1e3 * np.median(times[1:], axis=0) / pairs
    return {"ms_per_pair": decoding, "call_ms_per_pair": call}


def _time_on_avx2(*arguments: Any) -> dict[str, float]:
    call = "_our_time(*pickle.load(sys.stdin.buffer))"
    script = f"import pickle, sys; from {__name__} import _our_time; pickle.dump({call}, sys.stdout.buffer)"
    command, environment = [sys.executable, "-c", script], os.environ | _AVX2
    return pickle.loads(subprocess.check_output(command, input=pickle.dumps(arguments), env=environment))


def _accuracy(dataset: Dataset, pairs: Any, mean: Any) -> dict[str, float]:
    truth = dataset.true_tmrca(*pairs)
    scores = track_scores(mean, truth)
    return {
        "kinship_r2": scores["kinship_r2"],
        "rmse": scores["rmse"],
        "mean_ratio": mean.mean() / truth.mean(),
    }


def _peer(dataset: Dataset, method: str, pairs: Any, output: str = "mean") -> tuple[dict[str, Any], Any]:
    with TemporaryDirectory() as fresh:  # never a cached time
        outcome = run_method(dataset, method, pairs=pairs, outputs=(output,), cache=Path(fresh))
    row = {"peer": method, "status": outcome.status}
    if not outcome.ok:
        return row, None
    row |= {"peer_ms_per_pair": 1e3 * outcome.seconds / len(pairs[0]), "peer_peak_mb": outcome.peak_mb}
    mean = outcome.estimate.mean
    return row | {f"peer_{name}": value for name, value in _accuracy(dataset, pairs, mean).items()}, mean


def _case(name: str, dataset: Dataset, pairs: Any, peer: Any, timer: Any, size: Size, **options: Any) -> dict:
    options = {"data": dataset.data, **options}
    listed = np.transpose(pairs).tolist()
    result = coalhmm.decode_asmc(
        dataset.cohort, pairs=listed, at=dataset.positions, **options | {"output": "mean"}
    )
    mean, (row, theirs) = result["mean"].values, peer
    row = row | _accuracy(dataset, pairs, mean) | timer(dataset.cohort, size(64, 1024), options)
    row["r2_with_peer"] = np.nan if theirs is None else r2(mean.ravel(), theirs.ravel())
    row["ns_per_pair_and_site"] = 1e6 * row["ms_per_pair"] / dataset.haplotypes.num_sites
    row["speed_up"] = row.get("peer_ms_per_pair", np.nan) / row["ms_per_pair"]
    row["rmse_ratio"] = row["rmse"] / row.get("peer_rmse", np.nan)
    return {"case": name, "replicate": dataset.seed, "workload": description(), **row}


def _replicate(seed: int, size: Size) -> list[dict]:
    array, sequence = (workload(data, seed, quick=size.quick) for data in ("array", "sequence"))
    same, pairs = {"times": usual_grid(array.true_history)}, array.pairs(size(64, 1024))
    means, sums = (_peer(array, "asmc-asmc", pairs, output) for output in ("mean", "sums"))
    rows = [
        _case("array, same 69 intervals", array, pairs, means, _our_time, size, **same),
        _case("array, same 69 intervals, sums", array, pairs, sums, _our_time, size, **same, output="sums"),
        _case("array, defaults", array, pairs, means, _our_time, size),
    ]
    if not size.quick and os.uname().machine == "x86_64":
        rows.append(_case("array, same 69 intervals, AVX2", array, pairs, means, _time_on_avx2, size, **same))

    pairs = sequence.pairs(size(64, 128))
    reference = _peer(sequence, "asmc-asmc", pairs)
    rows.append(_case("sequence, defaults", sequence, pairs, reference, _our_time, size))
    rows.append(
        _case("sequence, CSFS emissions", sequence, pairs, reference, _our_time, size, emission="csfs")
    )
    pairs = tuple(side[:: 4 * size(4, 1)][:120] for side in np.triu_indices(32, 1))
    gamma, blind = _peer(sequence, "gamma-smc", pairs), perturb.prior(perturb.flat_map(sequence), "auto")
    rows.append(_case("sequence, defaults", sequence, pairs, gamma, _our_time, size))
    rows.append(_case("sequence, no map or history", blind, pairs, gamma, _our_time, size))
    return rows


def measure(size: Size) -> pd.DataFrame:
    rows = [row for seed in size.seeds(1, 3, 10) for row in _replicate(100 + seed, size)]
    return pd.DataFrame(rows).reindex(columns=list(dict.fromkeys([*rows[0], *_PEER_COLUMNS])))


_PEER_COLUMNS = ["peer_ms_per_pair", "peer_peak_mb", "peer_kinship_r2", "peer_rmse", "peer_mean_ratio"]


def summary(table: pd.DataFrame) -> pd.DataFrame:
    columns = ["ms_per_pair", "peer_ms_per_pair", "speed_up", "rmse_ratio", "kinship_r2", "peer_kinship_r2"]
    return means_table(table, ["case", "peer"], [*columns, "mean_ratio", "r2_with_peer"])
