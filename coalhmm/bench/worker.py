"""One call of a method, in this process or in one of its own."""

import os
import pickle
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.bench.method import Estimate, Method, Task, Unavailable, cpu_seconds, peak_mb

TRACKS = ("mean", "map", "median", "lower", "upper", "ibd")
ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a call gave.

    Attributes:
        status: "ok", or "skipped: WHY" or "failed: WHY", in which case there is no estimate.
        seconds, preparation_seconds: CPU time of decoding, and of the rest of the call.
        peak_mb: The most memory that the process, or a program it ran, held. NaN unless isolated.
    """

    status: str
    estimate: Estimate = field(default_factory=Estimate)
    seconds: float = float("nan")
    preparation_seconds: float = float("nan")
    peak_mb: float = float("nan")

    @property
    def ok(self) -> bool:
        return self.status == "ok"


def call(method: Method, task: Task, parameters: Mapping[str, Any], *, alone: bool = False) -> Outcome:
    """Memory is reported only if the call is `alone` in its process."""
    with tempfile.TemporaryDirectory(prefix="coalhmm-") as folder:
        # The pairs and positions are scored afterwards, so the method gets copies.
        copies = {name: getattr(task, name).copy() for name in ("first", "second", "positions")}
        own, start = replace(task, folder=Path(folder), **copies), cpu_seconds()
        try:
            given = method.run(own, **parameters)
            total, peak = cpu_seconds() - start, (own.peak_mb or peak_mb()) if alone else float("nan")
            estimate = _checked(given, task)
        except Unavailable as reason:
            return Outcome(f"skipped: {reason}")
        except (Exception, SystemExit) as error:  # one method's fault must not end a study
            last = traceback.extract_tb(error.__traceback__)[-1]
            where = f" ({Path(last.filename).name}, line {last.lineno})" * (last.filename != __file__)
            return Outcome(" ".join(f"failed: {type(error).__name__}: {error}{where}".split()))
    seconds = total if own.seconds is None else own.seconds
    return Outcome("ok", estimate, seconds, max(0.0, total - seconds), peak)


def _checked(given: Any, task: Task) -> Estimate:
    estimate = given if isinstance(given, Estimate) else Estimate(mean=np.asarray(given))
    shape, tracks = (len(task.first), len(task.positions)), {}
    for name in TRACKS:
        if getattr(estimate, name) is None:
            continue
        track = tracks[name] = np.asarray(getattr(estimate, name), np.float32)
        if track.shape != shape:
            raise ValueError(f"{name} has shape {track.shape}, not (pairs, positions) = {shape}")
        low, high = track.min(), track.max()  # NaN if any is
        if np.isnan(low) or (name != "ibd" and low < 0) or (name not in ("ibd", "upper") and np.isinf(high)):
            raise ValueError(f"{name} runs from {low} to {high}; times must be finite and not negative")
    if estimate.segments is not None and (
        absent := {"first", "second", "start", "end", "score"} - set(estimate.segments)
    ):
        raise ValueError(f"segments lack the columns {', '.join(sorted(absent))}")
    return replace(estimate, **tracks)  # type: ignore[arg-type]


def call_isolated(method: Method, task: Task, parameters: Mapping[str, Any]) -> Outcome:
    """In a new process, so that its memory is its own and a crash is only a failed call."""
    import cloudpickle

    with tempfile.TemporaryDirectory(prefix="coalhmm-") as folder:
        job, result = Path(folder, "job"), Path(folder, "result")
        job.write_bytes(cloudpickle.dumps((method, task, parameters)))
        # Not through PYTHONPATH, which would reach the other Pythons that a method may run.
        start = f"import sys; sys.path[:] = sys.argv[3:]; import {__name__} as worker; worker.serve()"
        done = subprocess.run(
            [sys.executable, "-c", start, job, result, *map(os.path.abspath, sys.path)],
            env={**os.environ, **ONE_THREAD, "TMPDIR": folder},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
        if done.returncode == 0 and result.exists():
            with result.open("rb") as file:
                return pickle.load(file)
        last = done.stdout.decode(errors="replace").strip().splitlines()[-1:]
        return Outcome(" ".join([f"failed: its process ended with status {done.returncode}.", *last]))


def serve() -> None:
    job, result = map(Path, sys.argv[1:3])
    outcome = call(*pickle.loads(job.read_bytes()), alone=True)
    with result.open("wb") as file:
        pickle.dump(outcome, file, protocol=5)
