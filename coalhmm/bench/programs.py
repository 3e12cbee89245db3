"""Slow programs, run once for each input."""

import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from coalhmm.bench.cache import cached, source_digest
from coalhmm.bench.method import Task, Unavailable, count_reused, cpu_seconds, peak_mb, run_program


def require_complete(task: Task) -> None:
    if task.contig.haplotypes.unobserved is not None:
        raise Unavailable("takes no missing calls")


def script_version(python: Path, packages: str, script: Path) -> list[Any]:
    """Of a script of ours that runs in a peer's environment. `packages` is a pattern of their names."""
    installed = python.parents[1].glob(f"lib/*/site-packages/{packages}.dist-info")
    return [sorted(path.name for path in installed), source_digest([script])]


def run_once(task: Task, version: Any, commands: Sequence[Sequence[Any]], results: Sequence[str]) -> None:
    """Run `commands` on the files in `task.folder`, and record their time and memory in `task`.

    The files that match the patterns in `results` are kept in `COALHMM_CACHE` under the input's bytes, the
    arguments and the program's `version`. So other pairs, other metrics and edits to coalhmm reuse them.
    """

    def run() -> tuple[float, float, dict[str, bytes]]:
        start = cpu_seconds()
        for command in commands:
            run_program(command, task.folder)
        seconds = cpu_seconds() - start
        files = [file for pattern in results for file in task.folder.glob(pattern)]
        return seconds, peak_mb(programs_only=True), {f.name: zlib.compress(f.read_bytes(), 1) for f in files}

    inputs = {file.name: file for file in task.folder.iterdir()}
    arguments = [command[1:] for command in commands]
    key = version, inputs, arguments, results
    before = cpu_seconds()
    seconds, task.peak_mb, files = cached("programs", key, run, keep=lambda done: bool(done[2]))
    count_reused(max(0.0, seconds - (cpu_seconds() - before)))
    task.seconds = seconds
    for name, packed in files.items():
        (task.folder / name).write_bytes(zlib.decompress(packed))
