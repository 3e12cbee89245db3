"""Gamma-SMC. It takes no genetic map and no size history, and estimates theta from heterozygosity."""

import json
import re
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from coalhmm.bench.files import write_vcf
from coalhmm.bench.method import (
    LEVELS,
    Estimate,
    Method,
    Task,
    cpu_seconds,
    find_program,
    nearest,
    peak_mb,
    run_program,
)
from coalhmm.data import bits
from coalhmm.data.arrays import Array
from coalhmm.data.haplotypes import Haplotypes, Samples


def program() -> Path:
    return find_program("gamma_smc", "COALHMM_GAMMA_SMC")


def _as_individuals(task: Task) -> Haplotypes:
    """It takes no list of pairs, so each pair becomes a diploid. Sites that none needs are dropped."""
    whole, rows = task.contig.haplotypes, np.column_stack([task.first, task.second]).ravel()
    own = replace(
        whole,
        samples=Samples(tuple(f"pair{i}" for i in range(len(task.first))), np.full(len(task.first), 2)),
        alleles=whole.alleles[rows],
        missing=None if whole.missing is None else whole.missing[rows],
    )
    copies, observed = own.allele_counts
    reported = np.isin(np.arange(own.num_sites), nearest(own.positions, task.positions))
    # It skips a site where nobody carries allele 1, so there the alleles change names.
    own = replace(own, alleles=own.alleles ^ bits.pack(copies == 0))
    return own.take_sites(reported | ((copies > 0) & (copies < observed)))


def _read(path: Path, task: Task) -> tuple[Array, Array]:
    """The posterior's shape and its scale in generations, each (pairs, positions)."""
    from numcodecs import Zstd

    meta = json.loads(Path(f"{path}.meta").read_text())
    sites = nearest(np.array(meta["output_positions"]) + task.contig.haplotypes.origin, task.positions)
    values = np.frombuffer(Zstd().decode(path.read_bytes()), np.float32)
    chunks = values.reshape(-1, 2, meta["sequence_length"], meta["chunk_size"])[:, :, sites]
    shape, rate = chunks.transpose(1, 0, 3, 2).reshape(2, -1, len(sites))[:, : len(task.first)]
    return shape, meta["scaled_mutation_rate"] / (2 * task.mutation_rate) / rate


def run(task: Task) -> Estimate:
    """The time is the program's own count of its three passes: no start-up, reading or writing."""
    from scipy.special import gammainc, gammaincinv

    write_vcf(_as_individuals(task), task.folder / "pairs.vcf")
    ratio = task.recombination_rate / task.mutation_rate
    cpu, clock = cpu_seconds(), time.perf_counter()
    log = run_program([program(), "-i", "pairs.vcf", "-o", "out.zst", "-t", ratio, "-w"], task.folder)
    # It counts by the clock, so on a busy machine its count is scaled down to its share of the CPU.
    share = min(1.0, (cpu_seconds() - cpu) / (time.perf_counter() - clock))
    passes = re.findall(r"(?:Emissions preparation|Forward pass|Backward pass) time:\s*([\d.]+)", log)
    if len(passes) != 3:
        raise RuntimeError("gamma_smc did not print the times of its three passes")
    task.seconds, task.peak_mb = share * sum(map(float, passes)), peak_mb(programs_only=True)
    shape, scale = _read(task.folder / "out.zst", task)
    tracks = {"mean": shape * scale}
    if "map" in task.outputs:
        tracks["map"] = np.maximum(shape - 1, 0) * scale
    if "ibd" in task.outputs:
        tracks["ibd"] = gammainc(shape, task.max_time / scale)
    shapes = np.geomspace(shape.min(), shape.max() * 1.001, 2000)  # the inverse is slow, and smooth
    for name in LEVELS.keys() & set(task.outputs):
        tracks[name] = np.interp(shape, shapes, gammaincinv(shapes, LEVELS[name])) * scale
    return Estimate(**tracks)  # type: ignore[arg-type]


METHOD = Method("gamma-smc", run, data=("sequence",), version=program)
