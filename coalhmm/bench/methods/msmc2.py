"""MSMC2 (Schiffels and Wang 2020) with its default arguments. It takes the mask, but no genetic map."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from coalhmm.bench.cache import cached
from coalhmm.bench.files import one_based
from coalhmm.bench.method import Estimate, Method, Task, cpu_seconds, find_program, run_program
from coalhmm.bench.methods.psmc import history_pairs
from coalhmm.data.arrays import Floats
from coalhmm.data.cohort import Cohort
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.history import SizeHistory
from coalhmm.data.mask import Mask


def program() -> Path:
    return find_program("msmc2", "COALHMM_MSMC2")


def multihetsep(haplotypes: Haplotypes, rows: Sequence[int]) -> bytes:
    """Its input: each site where these haplotypes differ, with the bases called in all since the last.

    Sites that share a base count once, and a base with a missing call is not called.
    """
    matrix, at = haplotypes.matrix(np.array(rows)), np.floor(haplotypes.positions)
    missing = at[(matrix < 0).any(axis=1)]
    called = haplotypes.called_for(*rows) - Mask.of(missing, missing + 1)
    sites = np.flatnonzero((matrix != matrix[:, :1]).any(axis=1) & called.contains(at))
    sites = sites[np.diff(at[sites], prepend=-np.inf) > 0]
    stretch = np.searchsorted(called.starts, at[sites], "right") - 1
    so_far = np.cumsum(called.ends - called.starts)[stretch] - (called.ends[stretch] - at[sites] - 1)
    counts = np.diff(np.ceil(so_far).astype(np.int64), prepend=0)
    lines = zip(one_based(haplotypes, at[sites]), counts, matrix[sites] + np.int8(ord("0")), strict=True)
    return b"".join(b"1\t%d\t%d\t%b\n" % (position, count, row.tobytes()) for position, count, row in lines)


def run_msmc2(
    cohort: Cohort, pairs: Sequence[tuple[int, int]] = ((0, 1),), arguments: Sequence[str] = ()
) -> tuple[SizeHistory, float]:
    """The history of these pairs, and the CPU seconds. Runs are cached by input, arguments and program."""
    from coalhmm.io.histories import size_history

    rows = sorted({row for pair in pairs for row in pair})
    texts = [text for own in cohort.haplotypes if (text := multihetsep(own, rows))]
    listed = ",".join(f"{rows.index(first)}-{rows.index(second)}" for first, second in pairs)
    words = ("-t", "1", "-I", listed, *arguments)
    with tempfile.TemporaryDirectory() as name:
        result = Path(name, "out.final.txt")

        def compute() -> tuple[str, float]:
            files = [Path(name, f"{number}.txt") for number in range(len(texts))]
            for file, text in zip(files, texts, strict=True):
                file.write_bytes(text)
            start = cpu_seconds()
            run_program([program(), *words, "-o", "out", *files], Path(name))
            if not result.exists():  # it ends with status 0 when it refuses its arguments
                raise RuntimeError(f"msmc2 {' '.join(words)} wrote no result")
            return result.read_text(), cpu_seconds() - start

        output, seconds = cached("msmc2", (texts, words, program()), compute)
        result.write_text(output)
        return size_history(result, mutation_rate=cohort.contigs[0].mutation_map.mean_rate), seconds


def run_msmc2_split(cohort: Cohort, *pairs: Sequence[tuple[int, int]]) -> tuple[Floats, Floats, float]:
    """Times, the relative cross-coalescence rate at each, and the CPU seconds, as in MSMC2's tutorial.

    `pairs` are those within one population, those within the other, and those across. The three runs are
    combined on the last one's intervals, each of which its middle stands for.
    """
    histories, seconds = zip(*(run_msmc2(cohort, own) for own in pairs), strict=True)
    edges = histories[-1].times
    one, other, across = (np.diff(own.hazard(edges)) for own in histories)
    return (edges[1:] + edges[:-1]) / 2, 2 * across / (one + other), sum(seconds)


def run(task: Task, *, arguments: Sequence[str] = ()) -> Estimate:
    pairs = history_pairs(task)
    listed = list(zip(pairs.first.tolist(), pairs.second.tolist(), strict=True))
    history, task.seconds = run_msmc2(task.cohort, listed, arguments)
    return Estimate(history=history)


METHOD = Method("msmc2", run, data=("sequence",), version=program)
