"""The unfinished work on an output.

It lives in `OUT.unfinished/FINGERPRINT/`, beside a lock that shards share and any other process holds
alone. Every file there appears by a rename, so a job can die at any moment.
"""

import fcntl
import json
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Self

import numpy as np

from coalhmm.data.arrays import Array
from coalhmm.errors import InputError
from coalhmm.io.output import check_folder, publish
from coalhmm.io.results import attributes_of, unfinished
from coalhmm.run.execution import Execution

_PATIENCE = 3.0  # seconds


def save_arrays(path: Path, arrays: Mapping[str, Any], *, compress: bool = False) -> None:
    save = np.savez_compressed if compress else np.savez
    publish({path: lambda draft: save(draft, **arrays)}, force=True)


def load_arrays(path: Path) -> dict[str, Array]:
    with np.load(path) as saved:
        return dict(saved)


def missing_shards(out: Path, absent: list[int], count: int) -> InputError:
    return InputError(
        f"{out}: these shards are missing or unfinished: "
        f"{', '.join(f'{index}/{count}' for index in absent)}. Run the same command with --shard for each, "
        "then finalise again."
    )


def check_store(path: Path, force: bool) -> None:
    """Refuse a path that holds something, unless that is a result of ours and `force` is set."""
    if path.exists() and not attributes_of(path):
        raise InputError(
            f"{path} exists and is not a coalhmm result, so it is never replaced, even with --force. "
            "Choose another output."
        )
    if path.exists() and not force:
        raise InputError(f"{path} exists. Choose another output, or replace it with --force.")


class Workshop:
    """Entering it takes the lock. With `is_result`, the work itself becomes `out`, as a Zarr folder."""

    def __init__(self, out: str | Path, execution: Execution, *, is_result: bool = False) -> None:
        self.out, self.execution, self.is_result = Path(out).resolve(), execution, is_result
        self.folder = unfinished(self.out)
        self.job: Path | None = None

    def _lock(self, file: IO[str], mode: int) -> bool:
        try:
            fcntl.flock(file, mode | fcntl.LOCK_NB)
        except OSError as error:  # any other kind means that this file system has no locks
            return not isinstance(error, BlockingIOError)
        return True

    def _take_lock(self) -> bool:
        if not self.execution.shard:
            return self._lock(self._held, fcntl.LOCK_EX)
        deadline = time.monotonic() + _PATIENCE  # the last shard to end holds it alone for a moment
        while not (taken := self._lock(self._held, fcntl.LOCK_SH)) and time.monotonic() < deadline:
            time.sleep(0.05)
        return taken

    def __enter__(self) -> Self:
        check_folder(self.folder)
        while True:  # until we hold a lock that its last holder has not removed
            with suppress(FileNotFoundError):
                self.folder.mkdir(parents=True, exist_ok=True)
                self._held = (self.folder / "lock").open("a+")
                if not self._take_lock():
                    self._held.close()
                    raise InputError(
                        f"Another process is at work on {self.out}. Wait until it ends, or choose another "
                        "output."
                    )
                if os.path.samestat(os.fstat(self._held.fileno()), (self.folder / "lock").stat()):
                    return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        with self._held:
            if not self._lock(self._held, fcntl.LOCK_EX):
                return
            # After refused input, leave nothing that would stand in the corrected command's way.
            if kind is InputError and self.job and not any(self.job.glob("*.npz")):
                self.clear()
            (self.folder / "lock").unlink(missing_ok=True)
            with suppress(OSError):  # it holds work
                self.folder.rmdir()

    def file(self, name: str) -> Path:
        assert self.job, "the job has not begun"
        return self.job / name

    def jobs(self) -> list[Path]:
        return [plan.parent for plan in self.folder.glob("[!.]*/plan.json")]

    def begin(self, key: str, plan: Mapping[str, Any], lay_out: Callable[[Path], None] | None = None) -> Any:
        """Begin the job with the fingerprint `key`, or join it. Returns the `plan` of whoever began it."""
        job = self.folder / key
        others = [other for other in self.jobs() if other != job]
        if others and not self.execution.force:
            raise InputError(
                f"{self.folder} holds an unfinished job whose input or options differ from these. "
                "Run that job's command to resume it, choose another output, or discard it with --force."
            )
        if self.is_result and (job / "plan.json").exists() and not (job / "arrays").exists():
            others.append(job)  # a finished job's leftovers
        for other in others:
            shutil.rmtree(other, ignore_errors=True)
        if not job.exists():
            draft = self.folder / f".draft-{uuid.uuid4().hex}"
            try:
                draft.mkdir()
                if lay_out:
                    lay_out(draft)
                (draft / "plan.json").write_text(json.dumps(plan))
                draft.rename(job)  # if several shards race, one wins
            except OSError:
                if not job.exists():
                    raise
            finally:
                shutil.rmtree(draft, ignore_errors=True)
        return self.join(job)

    def join(self, job: Path) -> Any:
        self.job = job
        return json.loads((job / "plan.json").read_text())

    def clear(self) -> None:
        for leftover in (self.job, *self.folder.glob(".draft-*")) if self.job else ():
            shutil.rmtree(leftover, ignore_errors=True)


Store = str | Path | Workshop | None


@contextmanager
def working_in(store: Store, execution: Execution, *, is_result: bool = False) -> Iterator[Workshop | None]:
    """The workshop of `store`. One that is opened here is cleared when the job is done."""
    if execution.shard and store is None:
        raise InputError("A shard needs a `store` to share with the other shards.")
    if not isinstance(store, str | Path):
        yield store
        return
    with Workshop(store, execution, is_result=is_result) as workshop:
        if is_result:
            check_store(workshop.out, execution.force)
        yield workshop
        if not execution.shard:
            workshop.clear()
