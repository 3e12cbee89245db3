"""How a job is run. Nothing here changes its result."""

import os
from dataclasses import dataclass, field
from typing import Any

from coalhmm.errors import InputError


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True, kw_only=True)
class Execution:
    """Where and how to run a job.

    Attributes:
        threads: By default, every core that this process may use.
        max_memory: Bytes for the blocks being decoded, beside the genotypes and their tables.
        shard: `(I, N)` runs only the I-th of N parts of the job, counted from 1.
        scheduler: The address of a Dask scheduler, or a `distributed.Client`.
        force: Replace an existing result, or start an unfinished one again.
        progress: State the job's size and show a progress bar, on standard error.
        reopen: Return a stored result. Commands that only write it save importing xarray.
    """

    threads: int = field(default_factory=_usable_cores)
    max_memory: float = 250e6
    shard: tuple[int, int] | None = None
    scheduler: Any = None
    force: bool = False
    progress: bool = False
    reopen: bool = True

    def __post_init__(self) -> None:
        if self.threads < 1:
            raise InputError(f"Need at least one thread, got {self.threads}.")
        if not self.max_memory >= 1e6:
            raise InputError(f"The memory limit must be at least 1 MB, got {self.max_memory:g} bytes.")
        if self.shard and not 1 <= self.shard[0] <= self.shard[1]:
            raise InputError(f"A shard is I/N with I from 1 to N, got {self.shard[0]}/{self.shard[1]}.")

    def share_of(self, count: int) -> range:
        """This shard's part of so many tasks."""
        index, shards = self.shard or (1, 1)
        return range(count * (index - 1) // shards, count * index // shards)
