"""PSMC (Li and Durbin 2011) with its usual arguments, and our estimators of Ne(t) beside it."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from coalhmm.bench.cache import cached
from coalhmm.bench.method import Estimate, Method, Task, Unavailable, cpu_seconds, find_program
from coalhmm.data import mismatches, windows
from coalhmm.data.cohort import Cohort
from coalhmm.data.history import SizeHistory
from coalhmm.data.pairs import ListedPairs

USUAL = ("-N25", "-t15", "-r5", "-p", "4+25*2+4+6")
BIN = 100
# PSMC frees and takes again hundreds of megabytes a round. Letting glibc keep them about halves its time.
_ALLOCATOR = "glibc.malloc.hugetlb=1:glibc.malloc.trim_threshold=4000000000:glibc.malloc.top_pad=268435456"


def program() -> Path:
    return find_program("psmc", "COALHMM_PSMC")


def psmcfa(cohort: Cohort, first: int = 0, second: int = 1) -> bytes:
    """PSMC's input for one pair: K for a bin with a difference, N for one mostly unseen, else T."""
    records = []
    for contig in cohort.contigs:
        edges = windows.even_edges(contig, BIN)
        cut = mismatches.cut(contig, edges)
        differences, exposure = np.empty((2, len(edges) - 1))
        mismatches.count_mismatches(cut, first, second, differences)
        mismatches.pair_exposure(cut, first, second, exposure)
        letters = np.where(differences > 0, b"K", b"T")
        letters[exposure < 0.1 * np.diff(contig.mutation_map.at(edges))] = b"N"
        records.append(f">{contig.haplotypes.contig}\n".encode() + letters.tobytes() + b"\n")
    return b"".join(records)


def run_psmc(
    text: bytes, mutation_rate: float, arguments: Sequence[str] = USUAL
) -> tuple[SizeHistory, float]:
    """The history from a psmcfa, and the CPU seconds. Runs are cached by input, arguments and program."""
    from coalhmm.io.histories import size_history

    def compute() -> tuple[str, float]:
        start, environment = cpu_seconds(), {"GLIBC_TUNABLES": _ALLOCATOR, **os.environ}
        command = [str(program()), *arguments, "-"]
        done = subprocess.run(command, input=text, capture_output=True, check=True, env=environment)
        return done.stdout.decode(), cpu_seconds() - start

    output, seconds = cached("psmc", (text, tuple(arguments), program()), compute)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "result.psmc"
        path.write_text(output)
        return size_history(path, mutation_rate=mutation_rate, bin_size=BIN), seconds


def history_pairs(task: Task) -> ListedPairs:
    if "history" not in task.outputs:
        raise Unavailable("gives only a size history")
    return ListedPairs(task.first, task.second)


def psmc(task: Task, *, arguments: Sequence[str] = USUAL) -> Estimate:
    """Each pair is one sequence of PSMC's input. It takes no genetic map."""
    pairs = history_pairs(task)
    text = b"".join(psmcfa(task.cohort, *pair) for pair in zip(pairs.first, pairs.second, strict=True))
    history, task.seconds = run_psmc(text, task.mutation_rate, arguments)
    return Estimate(history=history)


def ne(task: Task, *, method: str = "penalised", rounds: int | None = None) -> Estimate:
    """The task's prior is withheld, since it is the answer."""
    from coalhmm.analyses.size_history import estimate_size_history
    from coalhmm.run.execution import Execution
    from coalhmm.sizes.penalised import fit_prior

    pairs, cohort = history_pairs(task), replace(task.cohort, prior=None)
    fit_prior(cohort)  # compiles
    with task.timed():
        found = estimate_size_history(
            cohort, pairs=pairs, method=method, rounds=rounds, seed=task.seed, execution=Execution(threads=1)
        )
    return Estimate(history=found.history)


PSMC = Method("psmc", psmc, data=("sequence",), version=program)
NE = Method("ne", ne, data=("sequence",))
