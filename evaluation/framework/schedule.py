"""Running jobs side by side, each in a fork of a process that has already imported the libraries."""

import multiprocessing
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import wait
from typing import Any

from evaluation.framework import index
from evaluation.framework.job import Job
from evaluation.sources import runs_alone

_PRELOADED = ["evaluation.framework.job", "msprime", "stdpopsim", "xarray", "matplotlib.backends.backend_agg"]


def _run(job: Job) -> None:
    with suppress(KeyboardInterrupt):
        job.run()
        return
    raise SystemExit(130)


def _side_by_side(jobs: list[Job], processes: int) -> Iterator[tuple[Job, bool, float]]:
    context: Any = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    running: dict[Any, tuple[Any, Job, float]] = {}
    try:
        while jobs or running:
            while jobs and len(running) < processes:
                job = jobs.pop(0)
                process = context.Process(target=_run, args=(job,), name=job.name)
                process.start()
                running[process.sentinel] = process, job, time.time()
            for sentinel in wait(list(running)):
                process, job, start = running.pop(sentinel)
                process.join()
                yield job, process.exitcode == 0, start
    finally:
        for process, *_ in running.values():
            process.terminate()


def run_all(jobs: Sequence[Job], processes: int) -> Iterator[tuple[Job, bool, float]]:
    """Yield each job as it ends, with whether it succeeded and when it began. The longest go first."""
    longest_first = sorted(jobs, key=lambda job: -index.read(job.folder).get(job.name, {}).get("seconds", 0))
    alone = [job for job in jobs if runs_alone(job.file) and not job.redraw]
    yield from _side_by_side([job for job in longest_first if job not in alone], processes)
    yield from _side_by_side(alone, 1)
