"""Running a study, here or on Dask."""

import logging
from collections.abc import Iterator
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

import numpy as np

from coalhmm.bench.dataset import Dataset
from coalhmm.bench.perturb import PERTURBATIONS
from coalhmm.bench.precision import common_recall
from coalhmm.bench.resolve import resolve
from coalhmm.bench.scenario import Scenario
from coalhmm.bench.scoring import Scores
from coalhmm.bench.simulation import simulate
from coalhmm.bench.study import Study, label
from coalhmm.bench.trial import evaluate
from coalhmm.run.execution import Execution
from coalhmm.run.workers import start_workers

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)
COLUMNS = ["scenario", "replicate", "method", "metric", "value", "status", "seed"]


def _conditions(study: Study, clean: Dataset) -> Iterator[tuple[str, Dataset]]:
    yield clean.name, clean
    for name, value in study.perturbations:
        yield f"{clean.name} + {label({name: value})}", PERTURBATIONS[name](clean, value)


def _values(scores: Scores, study: Study, recall: tuple[float, float]) -> Iterator[tuple[str, float, str]]:
    for metric in study.metrics:
        if scores.status != "ok":
            yield metric, np.nan, scores.status
        elif metric in scores.values:
            value = scores.curve.area(*recall) if scores.curve and metric == "ibd_auprc" else scores[metric]
            yield metric, value, "undefined: too little variation" if np.isnan(value) else "ok"


def _replicate(
    study: Study, scenario: Scenario, replicate: int, cache: Path | None, stop: Event | None = None
) -> list[tuple[Any, ...]]:
    rows, seed = [], study.seed + replicate - 1
    # Replicates start on different methods, so that two at once do not both compile the same one.
    turn = (replicate - 1) % len(study.methods)
    options: dict[str, Any] = {"pairs": study.pairs, "metrics": study.metrics, "max_time": study.max_time}
    for name, dataset in _conditions(study, simulate(scenario, seed, cache=cache)):
        scores = {}
        for entry in (*study.methods[turn:], *study.methods[:turn]):
            if stop and stop.is_set():
                return []
            scores[entry] = evaluate(
                dataset, entry.method, entry.parameters, **options, isolate=True, cache=cache
            )
        recall = common_recall(own.curve for own in scores.values() if own.curve)
        for entry in study.methods:
            rows += [
                (name, replicate, entry.name, *row, seed) for row in _values(scores[entry], study, recall)
            ]
    return rows


def _check(study: Study, cache: Path | None) -> None:
    """Meet every fault of the scenarios and perturbations before any long work."""
    for scenario in study.scenarios:
        resolve(scenario, cache)
    if study.perturbations:
        toy = Scenario(demography=1e4, haplotypes=2, length=10**4, mutation_rate=1e-7, recombination_rate=0)
        list(_conditions(study, simulate(toy, cache=cache)))


def run_study(
    study: Study, *, jobs: int = 1, scheduler: Any = None, cache: Path | None = None
) -> "pd.DataFrame":
    """A row for each scenario, replicate, method and metric. Each run has a process of its own.

    Args:
        jobs: Replicates to run at once on this machine.
        scheduler: The address of a Dask scheduler, or a `distributed.Client`, to run them on instead.
        cache: A folder that keeps simulations and results, so that a stopped or changed study resumes.
    """
    import pandas as pd

    _check(study, cache)
    units = [(scenario, i + 1) for scenario in study.scenarios for i in range(study.replicates)]
    log.info("%d runs on %d simulations.", study.trials, len(units))
    rows, stop = [], Event() if scheduler is None else None
    with start_workers(Execution(threads=jobs, scheduler=scheduler)) as workers:
        futures = [workers.submit(_replicate, study, *unit, cache, stop) for unit in units]
        try:
            for count, (future, (scenario, replicate)) in enumerate(zip(futures, units, strict=True), 1):
                rows += future.result()
                log.info("[%d/%d] %s, replicate %d", count, len(units), scenario.name, replicate)
        finally:
            if stop:
                stop.set()
    return pd.DataFrame(rows, columns=COLUMNS)
