"""One way to time both sides of a comparison: CPU seconds on one core, and never from a cache."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np

from coalhmm import Cohort
from coalhmm.bench import write_plink_map, write_vcf
from evaluation.framework.processes import timed_command

AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2,+popcnt,+sse4.2"}


@contextmanager
def afresh(environment: Mapping[str, str] | None = None) -> Iterator[None]:
    """Methods that run inside find no earlier result, and new processes get these variables."""
    with mock.patch.dict(os.environ, environment or {}):
        os.environ.pop("COALHMM_CACHE", None)
        yield


def our_command_seconds(cohort: Cohort, words: str) -> float:
    """Of `coalhmm WORDS`, from a plain VCF and whatever else the cohort holds to the stored result.

    It runs twice, since the first run may compile.
    """
    (contig,) = cohort.contigs
    command = [*words.split(), "in.vcf", "--threads", 1, "--force"]
    command += ["--mutation-rate", contig.mutation_map.mean_rate]
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_vcf(contig.haplotypes, folder / "in.vcf")
        if contig.recombination is not None:
            write_plink_map(contig, folder / "in.map")
            command += ["--map", "in.map"]
        if histories := getattr(cohort.prior, "histories", ()):
            np.savetxt(folder / "in.demo", np.column_stack([histories[0].times, 2 * histories[0].sizes]))
            command += ["--demography", "in.demo"]
        timed_command(*command, folder=folder)
        return timed_command(*command, folder=folder)["cpu_seconds"]
