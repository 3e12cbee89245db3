"""Running a study: here, on Dask or in shards."""

import logging
import os
import pickle
from collections import defaultdict, deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, fields
from itertools import chain, groupby
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

import numpy as np

from coalhmm.bench.cache import package_digest
from coalhmm.bench.dataset import Dataset
from coalhmm.bench.method import Unavailable
from coalhmm.bench.outside import Command, Function
from coalhmm.bench.perturb import PERTURBATIONS
from coalhmm.bench.precision import common_recall
from coalhmm.bench.resolve import resolve
from coalhmm.bench.scenario import Scenario
from coalhmm.bench.scoring import Scores
from coalhmm.bench.simulation import simulate
from coalhmm.bench.study import Entry, Study, label
from coalhmm.bench.trial import evaluate
from coalhmm.data.fingerprint import fingerprint
from coalhmm.run.execution import Execution
from coalhmm.run.workers import start_workers
from coalhmm.run.workshop import Workshop, load_arrays, save_arrays
from coalhmm.version import __version__

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)
COLUMNS = ["scenario", "replicate", "method", "metric", "value", "status", "seed"]


@dataclass(frozen=True)
class _Run:
    """One method's scores, and the name and the sizes of the data that it ran on."""

    scores: Scores
    sizes: Mapping[str, Any]


# Runs are numbered in the order of `Study.shape`, so those of one simulation are consecutive.
_Runs = dict[int, _Run]


@dataclass(frozen=True)
class Tables:
    """`results` has `COLUMNS`. `sizes` has a row for each scenario and replicate."""

    results: "pd.DataFrame"
    sizes: "pd.DataFrame"


def _condition(study: Study, clean: Dataset, index: int) -> tuple[str, Dataset]:
    if not index:
        return clean.name, clean
    name, value = study.perturbations[index - 1]
    return f"{clean.name} + {label({name: value})}", PERTURBATIONS[name](clean, value)


def _sizes(study: Study, dataset: Dataset) -> dict[str, Any]:
    haplotypes = dataset.haplotypes
    return {
        "data": dataset.data,
        "haplotypes": len(haplotypes.samples.haplotype_names),
        "length": haplotypes.end - haplotypes.start,
        "sites": haplotypes.num_sites,
        "pairs": len(dataset.pairs(study.pairs)[0]),
        "positions": len(dataset.positions),
    }


def _run(study: Study, numbers: Sequence[int], cache: Path | None, stop: Event | None) -> _Runs:
    """Make these runs, which share a simulation."""
    replicate, scenario, _, _ = map(int, np.unravel_index(numbers[0], study.shape))
    clean = simulate(study.scenarios[scenario], study.seed + replicate, cache=cache)
    options = {name: getattr(study, name) for name in ("pairs", "metrics", "max_time", "timeout")}
    runs, methods = {}, len(study.methods)
    for condition, own in groupby(numbers, lambda number: number // methods % study.shape[2]):
        name, dataset = _condition(study, clean, condition)
        sizes = {"scenario": name, "replicate": replicate + 1, **_sizes(study, dataset)}
        # Replicates start on different methods, so that two at once do not both compile the same one.
        for number in sorted(own, key=lambda number: (number - replicate) % methods):
            if stop and stop.is_set():
                return {}
            entry = study.methods[number % methods]
            scores = evaluate(dataset, entry.method, entry.parameters, **options, isolate=True, cache=cache)
            runs[number] = _Run(scores, sizes)
    return runs


def _values(scores: Scores, study: Study, recall: tuple[float, float]) -> Iterator[tuple[str, float, str]]:
    for metric in study.metrics:
        if scores.status != "ok":
            yield metric, np.nan, scores.status
        elif metric in scores.values:
            value = scores.curve.area(*recall) if scores.curve and metric == "ibd_auprc" else scores[metric]
            yield metric, value, "undefined: too little variation" if np.isnan(value) else "ok"


def _rows(study: Study, runs: Sequence[_Run]) -> Iterator[tuple[Any, ...]]:
    """From every method's run on one dataset."""
    recall = common_recall(run.scores.curve for run in runs if run.scores.curve)
    for entry, run in zip(study.methods, runs, strict=True):
        name, replicate = run.sizes["scenario"], run.sizes["replicate"]
        for row in _values(run.scores, study, recall):
            yield name, replicate, entry.name, *row, study.seed + replicate - 1


def _check(study: Study, cache: Path | None) -> None:
    """Meet every fault of the scenarios and perturbations before any long work."""
    for scenario in study.scenarios:
        resolve(scenario, cache)
    if study.perturbations:
        toy = Scenario(demography=1e4, haplotypes=2, length=10**4, mutation_rate=1e-7, recombination_rate=0)
        clean = simulate(toy, cache=cache)
        for name, value in study.perturbations:
            PERTURBATIONS[name](clean, value)


def _own_code(entry: Entry) -> Any:
    """A user's scripts. Peers are left out, so that a machine without them can join shards."""
    with suppress(Unavailable):
        if isinstance(entry.method.run, Function):
            return [part for part in entry.method.run.version() if part != package_digest()]
    if isinstance(command := entry.method.run, Command):
        return command.words, list(filter(os.path.isfile, map(command.folder.joinpath, command.words[1:])))
    return None


class _Shards:
    """The runs that shards have made: a file for each shard's part of each simulation."""

    def __init__(self, study: Study, workshop: Workshop) -> None:
        settings = {field.name: getattr(study, field.name) for field in fields(study)}
        methods = [
            (own.name, own.method.name, own.method.data, own.parameters, _own_code(own))
            for own in study.methods
        ]
        workshop.begin(fingerprint(__version__, settings | {"methods": methods, "timeout": None}), {})
        self._workshop, self._files = workshop, defaultdict(list)
        for file in sorted(workshop.file("").glob("*.npz"), key=os.path.getmtime):
            self._files[int(file.stem.partition("-")[0])].append(file)

    def save(self, simulation: int, runs: _Runs) -> None:
        file = self._workshop.file(f"{simulation}-{min(runs)}-{max(runs)}.npz")
        save_arrays(file, {"runs": np.frombuffer(pickle.dumps(runs), np.uint8)})

    def load(self, simulation: int) -> _Runs:
        saved = (pickle.loads(load_arrays(file)["runs"].tobytes()) for file in self._files[simulation])
        return {number: run for runs in saved for number, run in runs.items()}


def _simulations(
    study: Study, execution: Execution, cache: Path | None, shards: _Shards | None
) -> Generator[tuple[int, _Runs], None, None]:
    """Each simulation's number and its runs, or this shard's part of them."""
    each, share = study.shape[2] * study.shape[3], execution.share_of(study.trials)

    def made(simulation: int) -> _Runs:
        # A shard that is repeated tries its failed runs again, and finds the others in the cache.
        return shards.load(simulation) if shards and not execution.shard else {}

    todo = {
        simulation: sorted(set(own) - made(simulation).keys())
        for simulation, own in groupby(share, lambda number: number // each)
    }
    if left := sum(map(len, todo.values())):
        _check(study, cache)
        log.info("Runs to make: %d. Simulations: %d.", left, sum(map(bool, todo.values())))
    stop = Event() if execution.scheduler is None else None
    with start_workers(execution) as workers:
        futures = deque(workers.submit(_run, study, own, cache, stop) for own in todo.values() if own)
        try:
            for count, (simulation, own) in enumerate(todo.items(), 1):
                yield simulation, made(simulation) | (futures.popleft().result() if own else {})
                replicate, scenario = divmod(simulation, len(study.scenarios))
                name = study.scenarios[scenario].name
                log.info("[%d/%d] %s, replicate %d", count, len(todo), name, replicate + 1)
        finally:
            if stop:
                stop.set()


def run_shard(study: Study, execution: Execution, cache: Path | None, store: Workshop) -> None:
    """Make the runs of `execution.shard`, and keep them in `store` for `study_tables`."""
    shards = _Shards(study, store)
    with closing(_simulations(study, execution, cache, shards)) as simulations:
        for simulation, runs in simulations:
            shards.save(simulation, runs)


def study_tables(
    study: Study, execution: Execution, cache: Path | None = None, store: Workshop | None = None
) -> Tables:
    """Make every run that no shard has left in `store`."""
    import pandas as pd

    rows: list[list[Any]] = [[] for _ in study.scenarios]
    sizes: list[list[Any]] = [[] for _ in study.scenarios]
    shards = _Shards(study, store) if store else None
    with closing(_simulations(study, execution, cache, shards)) as simulations:
        for simulation, runs in simulations:
            scenario, methods = simulation % len(study.scenarios), len(study.methods)
            for first in range(min(runs), max(runs) + 1, methods):
                rows[scenario] += _rows(study, [runs[first + method] for method in range(methods)])
                sizes[scenario].append(runs[first].sizes)
    return Tables(pd.DataFrame(chain(*rows), columns=COLUMNS), pd.DataFrame(chain(*sizes)))


def run_study(
    study: Study, *, jobs: int = 1, scheduler: Any = None, cache: Path | None = None
) -> "pd.DataFrame":
    """A row for each scenario, replicate, method and metric. Each run has a process of its own.

    Args:
        jobs: Replicates to run at once on this machine.
        scheduler: The address of a Dask scheduler, or a `distributed.Client`, to run them on instead.
        cache: A folder that keeps simulations and results, so that a stopped or changed study resumes.
    """
    return study_tables(study, Execution(threads=jobs, scheduler=scheduler), cache).results
