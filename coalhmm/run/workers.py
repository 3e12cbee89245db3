"""Threads and Dask behind one small interface."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from coalhmm.errors import InputError
from coalhmm.run.execution import Execution

_CONNECT_SECONDS = 15


@dataclass(frozen=True)
class Workers:
    """`submit(function, *args)` returns a future. An argument that is a future stands for its result."""

    submit: Callable[..., Any]
    count: Callable[[], int]
    share_memory: bool

    def in_order(self, calls: Iterable[tuple[Any, ...]], most: float | None = None) -> Iterator[Any]:
        """The results of `(function, *args)`, with a few under way for each worker, or at `most` so many."""
        waiting, ahead = deque[Any](), 1.0
        for number, call in enumerate(calls):
            if number % 256 == 0:  # a cluster can grow or shrink
                ahead = max(1, min(2 * self.count(), most or math.inf))
            waiting.append(self.submit(*call))
            while len(waiting) >= ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _call_when_ready(function: Callable[..., Any], *args: Any) -> Any:
    return function(*(arg.result() if isinstance(arg, Future) else arg for arg in args))


@contextmanager
def _threads(count: int) -> Iterator[Workers]:
    pool = ThreadPoolExecutor(count)
    try:
        yield Workers(lambda *call: pool.submit(_call_when_ready, *call), lambda: count, share_memory=True)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def _dask(scheduler: Any) -> Iterator[Workers]:
    try:
        from distributed import Client
        from distributed.comm import resolve_address
    except ImportError as error:
        raise InputError("A scheduler needs Dask: install coalhmm with its `cluster` extra.") from error
    client = scheduler
    if not isinstance(scheduler, Client):
        try:
            client = Client(resolve_address(scheduler), timeout=_CONNECT_SECONDS, set_as_default=False)
        except (ValueError, OSError) as error:
            raise InputError(
                f"No Dask scheduler answers at {scheduler!r} ({error}). Give its address as tcp://HOST:PORT."
            ) from error
    try:
        yield Workers(
            lambda *call: client.submit(*call, pure=False),
            lambda: max(1, sum(client.nthreads().values())),
            share_memory=False,
        )
    finally:
        if client is not scheduler:
            client.close()


def start_workers(execution: Execution) -> Any:
    """A context manager that yields `Workers`."""
    return _threads(execution.threads) if execution.scheduler is None else _dask(execution.scheduler)
