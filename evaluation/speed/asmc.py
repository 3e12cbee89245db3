"""ASMC's speed beside asmc-asmc and Gamma-SMC.

Every method decodes all pairs of the same haplotypes (128 on the array, 32 on sequence) and reports at
every site. Times are CPU time on one core. Decoding leaves out reading, tables and writing, and is timed on
the second run of the job; Gamma-SMC, which cannot run twice in a process, counts its own passes. A command
is a whole process from files to a stored result, though asmc-asmc's tables are made beforehand.
`asmc-asmc-best` has our grid, and `compress=True` on sequence. Gamma-SMC is credited with its best time and
its best error over three values of `--cache_size`. Both sides have the same information unless `advantage`
names what only we were given. `vector_bits` is our vector width.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from coalhmm import Samples
from coalhmm.bench import Data, Dataset, perturb, r2, run_method, track_scores, usual_grid
from evaluation.framework import Size, means_table
from evaluation.speed.timing import AVX2, afresh, our_command_seconds
from simulations.workload import description, files, workload

BEST, MANUAL, GAMMA = "asmc-asmc-best", "asmc-asmc", "gamma-smc"
CASE = ["data", "output", "peer", "our_grid", "advantage", "vector_bits"]
_SCORED_SITES = 5000
_MEASURES = ["ms_per_pair", "command_seconds", "peak_mb", "kinship_r2", "rmse", "mean_ratio"]


def inputs() -> list[Path]:
    return list(files().values())


@dataclass(frozen=True)
class _Run:
    status: str
    values: dict[str, float]
    mean: Any = None


def _sample(data: Data, seed: int, size: Size) -> Dataset:
    """The first haplotypes of the workload, to be reported at every site where they differ."""
    dataset = workload(data, seed, quick=size.quick)
    whole, count = dataset.haplotypes, size(20, 128) if data == "array" else size(12, 32)
    samples = Samples(whole.samples.names[: count // 2], whole.samples.ploidy[: count // 2])
    own = replace(whole, samples=samples, alleles=whole.alleles[:count])
    own = own.take_sites(own.allele_counts[0] % count > 0)
    return replace(dataset, haplotypes=own, positions=own.positions).with_history(dataset.true_history)


def _run(
    dataset: Dataset, method: str, output: str = "mean", environment: Any = None, **parameters: Any
) -> _Run:
    pairs, warm = dataset.pairs("all"), {} if method == GAMMA else {"warm": True}
    with afresh(environment):
        outcome = run_method(dataset, method, warm | parameters, pairs=pairs, outputs=[output], isolate=True)
    if not outcome.ok:
        return _Run(outcome.status, {})
    values = {
        "ms_per_pair": 1e3 * outcome.seconds / len(pairs[0]),
        "peak_mb": outcome.peak_mb,
        **{name: outcome.estimate.extra.get(name, np.nan) for name in ("command_seconds", "vector_bits")},
    }
    if outcome.estimate.mean is None:
        return _Run("ok", values)
    scored = slice(None, None, -(-len(dataset.positions) // _SCORED_SITES))
    mean, truth = (
        outcome.estimate.mean[:, scored].copy(),
        dataset.true_tmrca(*pairs, dataset.positions[scored]),
    )
    return _Run("ok", values | track_scores(mean, truth) | {"mean_ratio": mean.mean() / truth.mean()}, mean)


def _ours(dataset: Dataset, output: str, size: Size) -> _Run:
    """The middle one of three runs: a stall in handing out memory can outlast a job as short as ours."""
    runs = [_run(dataset, "asmc", output) for _ in range(size(1, 3))]
    run = sorted(runs, key=lambda own: own.values.get("ms_per_pair", 0))[len(runs) // 2]
    words = f"asmc --data {dataset.data} --output {output} -o out.zarr"
    seconds = np.nan if size.quick else our_command_seconds(dataset.cohort, words)
    return replace(run, values=run.values | {"command_seconds": seconds})


def _gamma_at_its_best(dataset: Dataset, size: Size) -> _Run:
    """Its most accurate run, with the least costs of any."""
    runs = [_run(dataset, GAMMA, cache_size=bases) for bases in size((100,), (100, 300, 1000))]
    if failed := [run for run in runs if run.status != "ok"]:
        return failed[0]
    costs = {name: min(run.values[name] for run in runs) for name in _MEASURES[:3]}
    best = min(runs, key=lambda run: run.values["rmse"])
    return replace(best, values=best.values | costs)


def _cases(dataset: Dataset, size: Size, *, first: bool) -> Iterator[tuple[dict[str, Any], _Run, _Run]]:
    """What sets each case apart, our run and the peer's. Slow side cases run on the `first` seed alone."""
    ours, best = _ours(dataset, "mean", size), _run(dataset, BEST, command=True)
    yield {"peer": BEST}, ours, best
    yield (
        {"peer": BEST, "output": "sums"},
        _ours(dataset, "sums", size),
        _run(dataset, BEST, "sums", command=True),
    )
    narrow = ours.values.get("vector_bits", 0) > 256 and not size.quick
    if dataset.data == "array":
        if narrow:
            yield (
                {
                    "peer": BEST,
                },
                _run(dataset, "asmc", "mean", AVX2),
                best,
            )
        if first:
            same = _run(dataset, "asmc", times=usual_grid(dataset.true_history))
            yield {"peer": MANUAL, "our_grid": "its 69 intervals"}, same, _run(dataset, MANUAL)
        return
    if first and not size.quick:
        yield {"peer": MANUAL}, ours, _run(dataset, MANUAL)
    gamma, mapped = _gamma_at_its_best(dataset, size), perturb.prior(dataset, "auto")
    yield {"peer": GAMMA}, _ours(perturb.flat_map(mapped), "mean", size), gamma
    if narrow:
        yield (
            {
                "peer": GAMMA,
            },
            _run(perturb.flat_map(mapped), "asmc", "mean", AVX2),
            gamma,
        )
    if not size.quick:
        yield {"peer": GAMMA, "advantage": "map"}, _run(mapped, "asmc"), gamma
    yield {"peer": GAMMA, "advantage": "map and history"}, ours, gamma


def _row(dataset: Dataset, case: dict[str, Any], ours: _Run, theirs: _Run) -> dict[str, Any]:
    own = dataset.haplotypes
    usual = dataset.data, "mean", "", "default", "none", ours.values.get("vector_bits")
    row = dict(zip(CASE, usual, strict=True)) | case
    row |= {"replicate": dataset.seed, "workload": description(), "mb": own.end / 1e6}
    row |= {"haplotypes": own.num_haplotypes, "sites": own.num_sites}
    row["status"] = theirs.status if ours.status == "ok" else ours.status
    for prefix, run in (("", ours), ("peer_", theirs)):
        row |= {prefix + name: run.values.get(name, np.nan) for name in _MEASURES}
    both = ours.mean is not None and theirs.mean is not None
    return row | {
        "r2_with_peer": r2(ours.mean.ravel(), theirs.mean.ravel()) if both else np.nan,
        "speed_up": row["peer_ms_per_pair"] / row["ms_per_pair"],
        "command_speed_up": row["peer_command_seconds"] / row["command_seconds"],
        "rmse_ratio": row["rmse"] / row["peer_rmse"],
    }


def measure(size: Size) -> pd.DataFrame:
    kinds: tuple[Data, ...] = "array", "sequence"
    samples = (_sample(data, 100 + seed, size) for data in kinds for seed in size.seeds(1, 2, 10))
    return pd.DataFrame(
        _row(dataset, *case)
        for dataset in samples
        for case in _cases(dataset, size, first=dataset.seed == 101)
    )


def summary(table: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "ms_per_pair": "Decoding, ms a pair",
        "peer_ms_per_pair": "Peer's ms",
        "speed_up": "Decoding ratio",
        "command_seconds": "Command, s",
        "peer_command_seconds": "Peer's s",
        "command_speed_up": "Command ratio",
        "rmse_ratio": "RMSE over peer's",
    }
    return means_table(table, CASE, columns)
