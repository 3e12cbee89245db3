"""One call of a method, timed and checked."""

import tempfile
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.bench.method import Estimate, Method, Task, Unavailable, cpu_seconds, peak_mb

TRACKS = ("mean", "map", "median", "geometric_mean", "lower", "upper", "ibd")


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
