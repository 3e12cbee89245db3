"""XSMC's speed beside the authors' program.

CPU seconds on one core, with 100 bp windows, Ne = 10,000 and both rates 1.4e-8. `seconds` is the mean of
three runs after a first: ours are whole calls of `decode_xsmc`, and theirs are `viterbi` and `sample` alone.
Their panel is decoded once. Their posterior mean is charged as one sampled path. A command is a whole
process: ours reads a VCF and stores its result, and theirs reads an array and builds its tree sequence.
"history and map" has the European history and hotspots, which only ours can use. Long pairs join
independent megabases. Memory is that of a whole process.
"""

import os
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import coalhmm
from coalhmm import Cohort, RateMap
from coalhmm.bench import (
    Estimate,
    Scenario,
    Task,
    Unavailable,
    known_methods,
    run_method,
    simulate,
    standard,
)
from evaluation.framework import Size
from evaluation.speed.timing import our_command_seconds

CUT = "The longest pair is 100 Mb, not 250, and the large panel has 1,000 haplotypes, not 5,000."
WINDOW, RATE, PIECE = 100, 1.4e-8, 1_000_000
REPEATS = 3
JOBS: dict[str, dict[str, Any]] = {
    "MAP path": {"output": "map"},
    "1 path": {"output": (), "paths": 1},
    "posterior mean": {"output": "mean"},
    "200 paths": {"output": (), "paths": 200},
}


def _constant(length: float, haplotypes: int = 2) -> Scenario:
    return Scenario(
        demography=10_000,
        length=int(length),
        haplotypes=haplotypes,
        mutation_rate=RATE,
        recombination_rate=RATE,
    )


def _long_pair(scenario: Scenario) -> Cohort:
    """Independent pieces laid end to end: msprime's time grows with the square of the length."""
    piece = min(scenario.length, PIECE)
    parts = [simulate(replace(scenario, length=piece), 1 + i) for i in range(scenario.length // piece)]
    positions = np.concatenate([part.haplotypes.positions + i * piece for i, part in enumerate(parts)])
    genotypes = np.concatenate([part.haplotypes.matrix() for part in parts])
    grid = np.arange(0, piece + 1, 2000)
    morgans = np.cumsum(np.append(0, [np.diff(part.genetic_map.at(grid)) for part in parts]))
    return coalhmm.load(
        coalhmm.Haplotypes.from_matrix(genotypes, positions, span=(0, scenario.length)),
        mutation_rate=parts[0].mutation_rate,
        genetic_map=RateMap(np.linspace(0, scenario.length, len(morgans)), morgans)
        if scenario.genetic_map
        else None,
        recombination_rate=None if scenario.genetic_map else RATE,
        learn_map=False,
        demography=parts[0].true_history,
    )


def _decode(cohort: Cohort, **options: Any) -> Any:
    return coalhmm.decode_xsmc(cohort, window=WINDOW, execution=coalhmm.Execution(threads=1), **options)


def _ours(cohort: Cohort, **options: Any) -> float:
    seconds = []
    for _ in range(1 + REPEATS):
        start = time.process_time()
        _decode(cohort, **options)
        seconds.append(time.process_time() - start)
    return float(np.mean(seconds[1:]))


def _their_process(cohort: Cohort, second: Any, output: str, **parameters: Any) -> tuple[float, float]:
    """The seconds of decoding haplotype 0 against each of `second`, and of the whole process."""
    with TemporaryDirectory() as folder:
        task = Task(
            cohort=cohort,
            data="sequence",
            first=np.zeros(len(second), np.int64),
            second=np.array(second),
            positions=np.zeros(1),
            outputs=(output,),
            folder=Path(folder),
        )
        start = sum(os.times()[2:4])  # of finished child processes
        known_methods()["xsmc-authors"].run(task, window=WINDOW, **parameters)
    return task.seconds or np.nan, sum(os.times()[2:4]) - start


def _theirs(cohort: Cohort, output: str, paths: int = 1, panel: int = 0) -> dict[str, Any]:
    try:
        if panel:
            seconds, command = _their_process(cohort, range(1, panel + 1), output, panel=True)
        else:
            first, command = _their_process(cohort, [1], output, paths=paths)
            seconds = (_their_process(cohort, [1] * (1 + REPEATS), output, paths=paths)[0] - first) / REPEATS
    except Unavailable as reason:
        return {"status": f"skipped: {reason}", "xsmc_seconds": np.nan, "xsmc_command_seconds": np.nan}
    return {"status": "ok", "xsmc_seconds": seconds, "xsmc_command_seconds": command}


def _our_command(cohort: Cohort, output: Any, paths: int = 0) -> float:
    wanted = f"--paths {paths}" if paths else f"--output {output}"
    return our_command_seconds(cohort, f"xsmc --window {WINDOW} {wanted} -o out.zarr")


def panel_map_path(task: Task) -> Estimate:
    options = {"output": "map", "focal": [0], "at": task.positions}
    _decode(task.cohort, panel=[2], **options)
    with task.timed():
        result = _decode(task.cohort, panel=np.arange(2, len(task.cohort.samples.owner)), **options)
    return Estimate(map=result["map"].values)


def side_by_side(size: Size) -> list[dict[str, Any]]:
    length, panel_length, panel = size((5e5, 1e5, 10), (5e7, 5e6, 100))
    pair, many = _long_pair(_constant(length)), simulate(_constant(panel_length, panel + 2), 1).cohort
    european = _long_pair(standard(length=length, haplotypes=2))
    one_path = _theirs(pair, "mean")
    theirs = _theirs(pair, "map"), one_path, one_path, _theirs(pair, "mean", 200)
    rows = []
    for (job, options), peer in zip(JOBS.items(), theirs, strict=True):
        row = {"job": job, "mb": length / 1e6, "seconds": _ours(pair, **options)}
        rows.append(row | {"command_seconds": np.nan if size.quick else _our_command(pair, **options)} | peer)
        rows.append(
            {"job": f"{job}, history and map", "mb": length / 1e6, "seconds": _ours(european, **options)}
        )
    ours = _ours(many, output="map", focal=[0], panel=np.arange(1, panel + 1))
    row = {"job": f"MAP path, panel of {panel}", "mb": panel_length / 1e6, "seconds": ours}
    return [*rows, row | _theirs(many, "map", panel=panel)]


def scaling(size: Size) -> list[dict[str, Any]]:
    lengths = size((1e5, 1e6), (1e6, 1e7, 1e8), (1e6, 5e6, 2.5e7, 1e8, 2.5e8))
    return [
        {"job": f"scaling: {job}", "mb": length / 1e6, "seconds": _ours(pair, **JOBS[job])}
        for length, pair in zip(lengths, map(_long_pair, map(_constant, lengths)), strict=True)
        for job in list(JOBS)[:3]
    ]


def large_panel(size: Size) -> list[dict[str, Any]]:
    length, panel = size((1e5, 20), (1e7, 1000), (1e7, 5000))
    dataset = simulate(_constant(length, panel + 2), 1)
    outcome = run_method(dataset, panel_map_path, pairs=1, outputs=("map",), isolate=not size.quick)
    job = f"MAP path, panel of {panel}"
    return [{"job": job, "mb": length / 1e6, "seconds": outcome.seconds, "peak_mb": outcome.peak_mb}]


def measure(size: Size) -> pd.DataFrame:
    table = pd.DataFrame([*side_by_side(size), *large_panel(size), *scaling(size)])
    return table.assign(
        status=table["status"].fillna("ok"),
        speed_up=table["xsmc_seconds"] / table["seconds"],
        command_speed_up=table["xsmc_command_seconds"] / table["command_seconds"],
    )


def summary(table: pd.DataFrame) -> pd.DataFrame:
    """`slope` is that of log time on log length."""
    scaled = table["job"].str.startswith("scaling")
    slopes = [
        own.iloc[-1].to_dict() | {"slope": np.polyfit(np.log(own["mb"]), np.log(own["seconds"]), 1)[0]}
        for _, own in table[scaled].groupby("job", sort=False)
    ]
    return pd.concat([table[~scaled], pd.DataFrame(slopes)], ignore_index=True).round(3)
