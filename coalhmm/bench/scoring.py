"""From a method's outcome to named metrics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from coalhmm.bench.dataset import Dataset
from coalhmm.bench.method import LEVELS
from coalhmm.bench.metrics import (
    LOG_METRICS,
    TRACK_METRICS,
    LogErrors,
    TrackErrors,
    history_error,
    log_times,
    mean_log_from_quantiles,
)
from coalhmm.bench.precision import PrecisionRecall, segment_scores
from coalhmm.bench.worker import Outcome
from coalhmm.data.arrays import Array, Ints
from coalhmm.errors import InputError

_PREFIXES = {"mean": "", "map": "map_", "median": "median_"}
COSTS = ("seconds", "preparation_seconds", "peak_mb")
# Each metric, with the fields of `Estimate` that it needs.
METRICS: dict[str, tuple[str, ...]] = {
    **{prefix + name: (track,) for track, prefix in _PREFIXES.items() for name in TRACK_METRICS},
    **dict.fromkeys(LOG_METRICS, ("geometric_mean", "mean", *LEVELS)),
    "coverage": ("lower", "upper"),
    "ibd_auprc": ("ibd", "segments"),
    "ibd_average_precision": ("ibd", "segments"),
    "history_error": ("history",),
    **dict.fromkeys(COSTS, ()),
}
DEFAULT_METRICS = (*TRACK_METRICS, *COSTS)


@dataclass(frozen=True, eq=False)
class Scores:
    """`values` has the metrics that the method's estimate allows; `scores[name]` is NaN for the others.

    `ibd_auprc` here spans the method's own recall range. A study narrows it to the common one, by `curve`.
    """

    status: str
    values: Mapping[str, float] = field(default_factory=dict)
    curve: PrecisionRecall | None = None

    def __getitem__(self, metric: str) -> float:
        outputs_for([metric])
        return self.values.get(metric, float("nan"))


def outputs_for(metrics: Sequence[str]) -> list[str]:
    if unknown := [name for name in metrics if name not in METRICS]:
        raise InputError(f"There is no metric {unknown[0]!r}. Choose from {', '.join(METRICS)}.")
    return [output for name in metrics for output in METRICS[name]] or ["mean"]


def _mean_log(given: Mapping[str, Array], block: slice) -> Array | None:
    """The best that the method's fields say of the posterior mean of ln T."""
    if "geometric_mean" not in given and LEVELS.keys() <= given.keys():
        return mean_log_from_quantiles(*(given[name][block] for name in LEVELS))
    track = next((given[name] for name in ("geometric_mean", "mean", "median") if name in given), None)
    return None if track is None else log_times(track[block])


def score(
    outcome: Outcome, dataset: Dataset, first: Ints, second: Ints, metrics: Sequence[str], max_time: float
) -> Scores:
    if not outcome.ok:
        return Scores(outcome.status)
    estimate = outcome.estimate
    given = {name: value for name in outputs_for(metrics) if (value := getattr(estimate, name)) is not None}
    if "segments" in given and "ibd" not in given:
        given["ibd"] = segment_scores(given["segments"], first, second, dataset.positions)
    scored = {METRICS[name][0] for name in metrics if METRICS[name]}
    errors = {track: TrackErrors() for track in _PREFIXES if track in given and track in scored}
    covered, is_ibd, log_errors = [], [], LogErrors()
    for block, truth in dataset.true_blocks(first, second):
        for track, sums in errors.items():
            sums.add(given[track][block], truth)
        if "geometric_mean" in scored and (mean_log := _mean_log(given, block)) is not None:
            log_errors.add(mean_log, truth)
        if "lower" in given and "upper" in given:
            covered.append(
                np.count_nonzero((given["lower"][block] <= truth) & (truth <= given["upper"][block]))
            )
        if "ibd" in given:
            is_ibd.append(truth < max_time)

    values = {name: getattr(outcome, name) for name in COSTS}
    for track, sums in errors.items():
        values |= {_PREFIXES[track] + name: value for name, value in sums.scores().items()}
    if log_errors.sums.any():
        values |= log_errors.scores()
    if covered:
        values["coverage"] = sum(covered) / given["lower"].size
    curve = PrecisionRecall.of(given["ibd"], np.concatenate(is_ibd)) if is_ibd else None
    if curve is not None:
        values |= {"ibd_auprc": curve.area(*curve.recall_range), "ibd_average_precision": curve.area()}
    if "history" in given:
        values["history_error"] = history_error(given["history"], dataset.true_history)
    return Scores("ok", {name: float(values[name]) for name in metrics if name in values}, curve)
