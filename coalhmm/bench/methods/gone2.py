"""GONE2 (Santiago, Köpke and Caballero 2025): recent Ne from the linkage of SNPs on several chromosomes."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from coalhmm.bench.cache import cached
from coalhmm.bench.method import Estimate, Method, Task, cpu_seconds, find_program, run_program
from coalhmm.data.cohort import Cohort
from coalhmm.data.history import SizeHistory


def program() -> Path:
    return find_program("gone2", "COALHMM_GONE2")


def tped(cohort: Cohort, least_frequency: float) -> bytes:
    """Its input: a line for each SNP, with its place on the map and every haplotype's allele."""
    lines = []
    for number, contig in enumerate(cohort.contigs, 1):
        data = contig.haplotypes
        copies, observed = data.allele_counts
        data = data.take_sites(np.minimum(copies, observed - copies) > least_frequency * observed)
        letters = np.full((data.num_sites, data.num_haplotypes, 2), ord(" "), np.uint8)
        letters[..., 1] = np.frombuffer(b"AT0", np.uint8)[data.matrix()]
        places = zip(100 * contig.genetic_map.at(data.positions), data.positions + 1, letters, strict=True)
        lines += [b"%d . %.7f %d%b\n" % (number, cm, at, row.tobytes()) for cm, at, row in places]
    return b"".join(lines)


def run_gone2(
    cohort: Cohort, arguments: Sequence[str] = (), least_frequency: float = 0.0
) -> tuple[SizeHistory, float]:
    """The history of a cohort of diploids, and the CPU seconds. Runs are cached."""
    path, text = program(), tped(cohort, least_frequency)
    words = ("-t", "1", "-S", "1", *arguments)

    def compute() -> tuple[SizeHistory, float]:
        with tempfile.TemporaryDirectory() as name:
            Path(name, "in.tped").write_bytes(text)
            start = cpu_seconds()
            run_program([path, *words, "-o", "out", "in.tped"], Path(name))
            seconds = cpu_seconds() - start
            generations, sizes = np.loadtxt(next(Path(name).glob("out*_Ne")), skiprows=1, unpack=True)
        return SizeHistory(generations - generations[0], sizes), seconds

    return cached("gone2", (text, words, path), compute)


def run(task: Task, *, arguments: Sequence[str] = (), least_frequency: float = 0.0) -> Estimate:
    history, task.seconds = run_gone2(task.cohort, arguments, least_frequency)
    return Estimate(history=history)


METHOD = Method("gone2", run, data=("array",), version=program)
