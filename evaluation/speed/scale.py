"""Large jobs: whole commands from a VCF to a stored result, by the clock, on two threads unless stated.

Large samples are mosaics of the workload's 300 haplotypes, and the long chromosome repeats its 30 Mb:
decoding time and memory depend on the sizes, hardly on the alleles. The last two rows are projections
from the rates measured here, in core-hours, and not runs. They charge reading to these few pairs,
so they err high.
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import coalhmm
from coalhmm import Samples
from coalhmm.bench import write_vcf
from evaluation.framework import Size
from evaluation.framework.processes import timed_command
from simulations.repeats import repeated
from simulations.workload import files, workload

_OPTIONS = "--mutation-rate 1.65e-8 --recombination-rate 1.66e-8 --population-size 15000 --force"
UK_BIOBANK = {"pairs": 2.2e9, "sites": 678_956}
GONL = {"pairs": 996 * 995 // 2, "bases": 2.7e9}


def inputs() -> list[Path]:
    return list(files().values())


def _mosaics(data: coalhmm.Haplotypes, count: int) -> coalhmm.Haplotypes:
    """Each new haplotype copies a random one for 512 sites at a time."""
    words = np.arange(data.alleles.shape[1])
    copied = np.random.default_rng(1).integers(0, data.num_haplotypes, (count, words[-1] // 8 + 1))
    samples = Samples(tuple(f"s{i}" for i in range(count // 2)), np.full(count // 2, 2))
    return replace(data, alleles=data.alleles[copied[:, words // 8], words], samples=samples)


def measure(size: Size) -> pd.DataFrame:
    array, sequence = (workload(data, 101, quick=size.quick) for data in ("array", "sequence"))
    many, most, drawn, length = size((60, 200, 500, 3e6), (2000, 100_000, 1_000_000, 250e6))
    some, few = size((500, 64), (1_000_000, 4096))
    cohort, biobank = (_mosaics(array.haplotypes, count) for count in (many, most))
    long = repeated(sequence, length).haplotypes
    sample, every = sequence.haplotypes, len(sequence.pairs("all")[0])
    jobs = [
        ("array, all pairs, summed", cohort, "array --output sums", many * (many - 1) // 2, 2),
        ("array, summed, 1 thread", cohort, f"array --output sums --pairs {some}", some, 1),
        ("array, random pairs, summed", biobank, f"array --output sums --pairs {drawn}", drawn, 2),
        ("sequence, mean at every site", long, f"sequence --pairs {few // 16}", few // 16, 2),
        ("sequence, mean summed", long, f"sequence --output mean_sums --pairs {few}", few, 2),
        ("joint, all pairs, summed, 1 thread", sample, "sequence --output mean_sums", every, 1),
    ]
    rows, written = [], None
    with TemporaryDirectory() as name:
        for job, data, words, pairs, threads in jobs:
            if written is not data:
                write_vcf(written := data, Path(name) / "in.vcf")
            decoder = "joint" if job.startswith("joint") else "asmc"
            command = f"{decoder} in.vcf -o out.zarr --threads {threads} {_OPTIONS} --data {words}".split()
            sizes = {
                "haplotypes": data.num_haplotypes,
                "sites": data.num_sites,
                "mb": data.end / 1e6,
                "pairs": pairs,
            }
            rows.append({"job": job, **sizes, **timed_command(*command, folder=Path(name))})
    both, one, _, _, summed, _ = rows
    both["speed_over_one_thread"] = both["pairs"] / both["seconds"] / (one["pairs"] / one["seconds"])
    per_site = both["cpu_seconds"] / both["pairs"] / both["sites"]
    per_base = summed["cpu_seconds"] / summed["pairs"] / (1e6 * summed["mb"])
    projected = {
        "UK Biobank (projection)": per_site * UK_BIOBANK["pairs"] * UK_BIOBANK["sites"],
        "GoNL (projection)": per_base * GONL["pairs"] * GONL["bases"],
    }
    return pd.DataFrame([*rows, *({"job": job, "core_hours": s / 3600} for job, s in projected.items())])


def summary(table: pd.DataFrame) -> pd.DataFrame:
    return table.round(2)
