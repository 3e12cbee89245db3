"""Run independent tasks on threads, shards or Dask, keeping each result so that a stopped job resumes."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from coalhmm.data.arrays import Array
from coalhmm.data.fingerprint import fingerprint
from coalhmm.run.execution import Execution
from coalhmm.run.progress import progress_bar
from coalhmm.run.workers import Workers, start_workers
from coalhmm.run.workshop import Workshop, load_arrays, save_arrays
from coalhmm.version import __version__

logger = logging.getLogger(__name__)

_WORTH_KEEPING = 0.2  # seconds of work


class Part(NamedTuple):
    """`prepare()` builds what some tasks share, and returns the function that does one, given its number."""

    prepare: Callable[[], Callable[[int], Mapping[str, Array]]]
    tasks: int


def _call(function: Callable[..., Any], *args: Any) -> Any:
    return function(*args)


def _file(workshop: Workshop, part: int, task: int) -> Path:
    return workshop.file(f"{part}-{task}.npz")


def kept_result(workshop: Workshop, part: int, task: int) -> Mapping[str, Array]:
    """A task's result, after `run_tasks` has passed it."""
    return load_arrays(_file(workshop, part, task))


def run_tasks(
    parts: Sequence[Part],
    key: Any,
    execution: Execution,
    workshop: Workshop | None,
    *,
    compress: bool = False,
) -> Iterator[tuple[int, Mapping[str, Array]]]:
    """Yield each task's part and result, in order. A shard only keeps its own. `key` decides the results."""
    tasks = [(part, task) for part in range(len(parts)) for task in range(parts[part].tasks)]
    if workshop:
        workshop.begin(fingerprint(__version__, key, len(tasks)), {})
    tasks = [tasks[number] for number in execution.share_of(len(tasks))]
    files = {task: _file(workshop, *task) for task in tasks} if workshop else {}
    done = {task for task, file in files.items() if file.exists()}
    if execution.progress and done:
        logger.info("The job has %s tasks, %s of them done already.", f"{len(tasks):,}", f"{len(done):,}")
    with (
        start_workers(execution) as workers,
        progress_bar(len(tasks), len(done), execution.progress, "tasks") as count,
    ):
        prepared = lru_cache(1)(lambda part: workers.submit(parts[part].prepare))
        results = workers.in_order(
            (_call, prepared(part), task) for part, task in tasks if (part, task) not in done
        )
        for task in tasks:
            if task not in done:
                result = next(results)
                if files:
                    save_arrays(files[task], result, compress=compress)
                count(1)
            if not execution.shard:
                yield task[0], load_arrays(files[task]) if task in done else result


@dataclass(frozen=True)
class Replaying:
    """Workers for a search whose steps follow from one another. A repeated job replays the slow ones."""

    workers: Workers
    workshop: Workshop | None

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        return self.workers.in_order((function, item) for item in items)

    def remember(self, key: Any, compute: Callable[[], Mapping[str, Any]]) -> Mapping[str, Any]:
        if not self.workshop:
            return compute()
        file, start = self.workshop.file(f"{fingerprint(key)}.npz"), time.monotonic()
        if file.exists():
            return {name: values[()] for name, values in load_arrays(file).items()}
        result = compute()
        if time.monotonic() - start > _WORTH_KEEPING:
            save_arrays(file, result)
        return result
