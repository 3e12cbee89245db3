"""A call of a method in a process of its own, forked from a launcher that is kept between calls.

A launcher loads only what earlier calls of the same method loaded, so one method's libraries never count
towards another's memory.
"""

import atexit
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

from coalhmm.bench.launcher import Needs
from coalhmm.bench.method import Method, Task
from coalhmm.bench.worker import Outcome

ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)
DEFAULT_TIMEOUT = 86_400.0
_IDLE_FOR_EACH_CALL = 6  # launchers kept, for each call that has been under way at once


def _surroundings() -> tuple[dict[str, str], str, list[str]]:
    return {**os.environ, **ONE_THREAD}, os.getcwd(), [os.path.abspath(path) for path in sys.path]


class _Launcher:
    def __init__(self) -> None:
        self.surroundings = environment, _, paths = _surroundings()
        self.loaded: set[str] = set()
        # Not through PYTHONPATH, which would reach the other Pythons that a method may run.
        start = "import sys; sys.path[:] = sys.argv[1:]; from coalhmm.bench.launcher import serve; serve()"
        self.process: Any = subprocess.Popen(
            [sys.executable, "-c", start, *paths],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def run(self, folder: Path, needs: Needs, timeout: float) -> int | None:
        """The exit status of the call in `folder`, or None if it ran out of time."""
        missing = {name: need for name, need in needs.items() if name not in self.loaded}
        self.loaded |= missing.keys()
        try:
            self.process.stdin.write(pickle.dumps((folder, missing, timeout)))
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except (EOFError, BrokenPipeError):
            return self.process.wait()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.process.kill()
        with suppress(BrokenPipeError), self.process:
            pass


class _Launchers:
    """The idle launchers, and what each method is known to load."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self.needs: dict[Any, Needs] = {}
        self._idle: list[_Launcher] = []
        self._lock, self._busy, self._most_busy = Lock(), 0, 0

    def take(self, needs: Needs) -> _Launcher:
        now = _surroundings()
        with self._lock:
            self._busy += 1
            self._most_busy = max(self._most_busy, self._busy)
            for stale in [
                own for own in self._idle if own.surroundings != now or own.process.poll() is not None
            ]:
                self._idle.remove(stale)
                stale.close()
            if fitting := [own for own in self._idle if own.loaded <= needs.keys()]:
                self._idle.remove(best := max(fitting, key=lambda own: len(own.loaded)))
                return best
        return _Launcher()

    def give_back(self, launcher: _Launcher) -> None:
        with self._lock:
            self._busy -= 1
            self._idle.append(launcher)
            if len(self._idle) > _IDLE_FOR_EACH_CALL * (self._most_busy + 1):
                self._idle.pop(0).close()

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()


_launchers = _Launchers()
atexit.register(_launchers.close)
os.register_at_fork(after_in_child=_launchers.forget)


def call_isolated(
    method: Method, task: Task, parameters: Mapping[str, Any], timeout: float = DEFAULT_TIMEOUT
) -> Outcome:
    """Its memory is its own, and a crash, or a wait of over `timeout` seconds, is only a failed call."""
    import cloudpickle

    kind = method.name, repr(method.run), repr(parameters), task.data, task.outputs
    needs = _launchers.needs.get(kind, {})
    with tempfile.TemporaryDirectory(prefix="coalhmm-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / "job").write_bytes(cloudpickle.dumps((method, task, parameters)))
        launcher = _launchers.take(needs)
        try:
            status = launcher.run(folder, needs, timeout)
        finally:
            _launchers.give_back(launcher)
        if status is None:
            return Outcome(f"failed: stopped after {timeout:,g} s. Raise `timeout` if it needs longer.")
        if status == 0 and (folder / "result").exists():
            with (folder / "result").open("rb") as file:
                outcome, used = pickle.load(file)
            _launchers.needs[kind] = {**needs, **used}
            return outcome
        printed = (folder / "log").read_bytes() if (folder / "log").exists() else b""
        last = printed.decode(errors="replace").strip().splitlines()[-1:]
        return Outcome(" ".join([f"failed: its process ended with status {status}.", *last]))
