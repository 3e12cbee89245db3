"""A process that has the libraries loaded, and forks a copy of itself for each call of a method.

It never runs a method or imports a user's code, so no call can change what the next one finds.
"""

import ctypes
import fcntl
import gc
import importlib
import mmap
import os
import pickle
import select
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

import numpy as np

from coalhmm.bench.method import cpu_seconds
from coalhmm.bench.worker import call

# A module's name, or a kernel's with its signature; and the pickled arguments of `_load`.
Needs = Mapping[str, bytes]
_SAFE_TO_SHARE = ("coalhmm", "numpy", "scipy", "pandas", "xarray", "dask", "numba", "tskit", "msprime")


def _in_use() -> dict[str, tuple[object, ...]]:
    """The libraries that this process has imported, and the kernels of coalhmm that it has loaded."""
    modules = [name for name in list(sys.modules) if name.partition(".")[0] in _SAFE_TO_SHARE]
    found: dict[str, tuple[object, ...]] = {name: (name,) for name in modules}
    for module in (name for name in modules if name.startswith("coalhmm.")):
        for name, value in list(vars(sys.modules[module]).items()):
            if type(value).__name__ == "CPUDispatcher" and value.stats.cache_path:
                found |= {f"{module}.{name}{own}": (module, name, own) for own in value.signatures}
    return found


def _load(module: str, kernel: str = "", signature: object = None) -> None:
    loaded = importlib.import_module(module)
    if kernel:
        getattr(loaded, kernel).compile(signature)


def _resident_code() -> list[int]:
    """An address in each 64 kB of library files that this process holds in memory. Empty but on Linux."""
    addresses: list[int] = []
    with suppress(OSError), open("/proc/self/pagemap", "rb", buffering=0) as pages:
        for words in map(bytes.split, Path("/proc/self/maps").read_bytes().splitlines()):
            if words[1] in (b"r--p", b"r-xp") and words[4] != b"0":
                start, end = (int(word, 16) // mmap.PAGESIZE for word in words[0].split(b"-"))
                flags = np.frombuffer(os.pread(pages.fileno(), 8 * (end - start), 8 * start), np.uint64)
                held = (start + np.flatnonzero(flags >> 63)) * mmap.PAGESIZE
                addresses += held[np.unique(held >> 16, return_index=True)[1]].tolist()
    return addresses


def _run_call(folder: Path, lifeline: int, code: list[int], loading_seconds: float) -> NoReturn:
    status = 1
    try:
        os.setpgid(0, 0)
        # When the launcher's end of the pipe closes, SIGIO ends this call and every program that it started.
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
        log = os.open(folder / "log", os.O_WRONLY | os.O_CREAT)
        for source, target in ((os.open(os.devnull, os.O_RDONLY), 0), (log, 1), (log, 2)):
            os.dup2(source, target)
        os.environ["TMPDIR"] = tempfile.tempdir = str(folder)
        if "numpy.random" in sys.modules:
            np.random.seed()  # noqa: NPY002  # or every fork would draw the same numbers
        # A fork holds no library code until it uses it, and would seem smaller than a new process.
        for address in code:
            ctypes.string_at(address, 1)
        before = set(sys.modules)
        outcome = call(*pickle.loads((folder / "job").read_bytes()), alone=True)
        outcome = replace(outcome, preparation_seconds=outcome.preparation_seconds + loading_seconds)
        needs = {name: pickle.dumps(own) for name, own in _in_use().items() if name not in before}
        with (folder / "result").open("wb") as file:
            pickle.dump((outcome, needs), file, protocol=5)
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def _wait(child: int, timeout: float) -> int | None:
    """The child's exit status, or None if time runs out or the caller goes away first."""
    start = time.monotonic()
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        waited = time.monotonic() - start
        if waited > timeout or select.select([0], [], [], min(0.002 + waited / 50, 0.05))[0]:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            return None
    return os.waitstatus_to_exitcode(ended[1])


def serve() -> None:
    """Read requests from standard input until it closes, and answer each with the call's exit status."""
    answers, loading_seconds, code = os.dup(1), 0.0, _resident_code()
    os.dup2(2, 1)
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        while True:
            folder, needs, timeout = pickle.load(sys.stdin.buffer)
            if needs:
                start = cpu_seconds()
                for need in needs.values():
                    with suppress(Exception):  # the call will load it itself, or report why it cannot
                        _load(*pickle.loads(need))
                loading_seconds, code = loading_seconds + cpu_seconds() - start, _resident_code()
            gc.freeze()  # a collection in the child would copy every page
            lifeline, held = os.pipe()
            if not (child := os.fork()):
                os.close(held)
                os.close(answers)
                _run_call(folder, lifeline, code, loading_seconds)
            try:
                status = _wait(child, timeout)
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(child, signal.SIGKILL)
                os.close(lifeline)
                os.close(held)
            try:
                os.write(answers, pickle.dumps(status))
            except BrokenPipeError:
                shutil.rmtree(folder, ignore_errors=True)
                raise
