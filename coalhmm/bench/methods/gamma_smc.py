"""Gamma-SMC. It takes the mask, but no genetic map or size history; theta comes from heterozygosity."""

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


def _sample(task: Task, rows: Array) -> Haplotypes:
    """These haplotypes two by two, at the sites that they need, without what describes the old samples."""
    whole, count = task.contig.haplotypes, len(rows) // 2
    own = Haplotypes(
        contig=whole.contig,
        samples=Samples(tuple(f"sample{i}" for i in range(count)), np.full(count, 2)),
        positions=whole.positions,
        alleles=whole.alleles[rows],
        missing=None if whole.unobserved is None else whole.unobserved[rows],
        start=whole.start,
        end=whole.end,
        called=whole.called,
        origin=whole.origin,
    )
    copies, observed = own.allele_counts
    reported = np.isin(np.arange(own.num_sites), nearest(own.positions, task.positions))
    # It skips a site where nobody carries allele 1, so there the alleles change names.
    own = replace(own, alleles=own.alleles ^ bits.pack(copies == 0))
    return own.take_sites(reported | ((copies > 0) & (copies < observed)))


def _write_inputs(task: Task) -> tuple[list[str], list[tuple[int, int]]]:
    """Its arguments, and the task's pairs in its numbering. It decodes all pairs, or those in individuals."""
    count = task.contig.haplotypes.num_haplotypes
    pairs = np.sort(np.column_stack([task.first, task.second]), axis=1)
    if len(np.unique(pairs, axis=0)) == count * (count - 1) // 2:
        own, words = _sample(task, np.arange(count)), []
    else:
        own, words = _sample(task, pairs.ravel()), ["--only_within"]
        pairs = np.arange(pairs.size).reshape(-1, 2)
    write_vcf(own, task.folder / "in.vcf")
    called = np.ceil([own.called.starts, own.called.ends]).astype(np.int64).T - own.origin
    (task.folder / "in.bed").write_text("".join(f"{own.contig}\t{start}\t{end}\n" for start, end in called))
    return ["--input", "in.vcf", "--mask", "in.bed", *words], list(map(tuple, pairs.tolist()))


def _read(path: Path, task: Task, pairs: list[tuple[int, int]]) -> tuple[Array, Array]:
    """The posterior's shape and its scale in generations, each (pairs, positions)."""
    from numcodecs import Zstd

    meta = json.loads(Path(f"{path}.meta").read_text())
    sites = nearest(np.array(meta["output_positions"]) + task.contig.haplotypes.origin, task.positions)
    row_of = {tuple(pair): row for row, pair in enumerate(meta["pairs"])}
    values = np.frombuffer(Zstd().decode(path.read_bytes()), np.float32)
    chunks = values.reshape(-1, 2, meta["sequence_length"], meta["chunk_size"])[:, :, sites]
    shape, rate = chunks.transpose(1, 0, 3, 2).reshape(2, -1, len(sites))[:, [row_of[pair] for pair in pairs]]
    return shape, meta["scaled_mutation_rate"] / (2 * task.mutation_rate) / rate


def run(task: Task, *, cache_size: int = 1000) -> Estimate:
    """The time is the program's own count of its three passes: no start-up, reading or writing.

    `extra["command_seconds"]` is the CPU time of the whole program. `cache_size` is its longest step in
    bases: a smaller one starts sooner, and decodes more slowly where sites are sparse.
    """
    from scipy.special import gammainc, gammaincinv

    words, pairs = _write_inputs(task)
    words += ["--cache_size", str(cache_size)]
    ratio = task.recombination_rate / task.mutation_rate
    cpu, clock = cpu_seconds(), time.perf_counter()
    log = run_program([program(), *words, "-o", "out.zst", "-t", ratio], task.folder)
    command_seconds = cpu_seconds() - cpu
    # It counts by the clock, so on a busy machine its count is scaled down to its share of the CPU.
    share = min(1.0, command_seconds / (time.perf_counter() - clock))
    passes = re.findall(r"(?:Emissions preparation|Forward pass|Backward pass) time:\s*([\d.]+)", log)
    if len(passes) != 3:
        raise RuntimeError("gamma_smc did not print the times of its three passes")
    task.seconds, task.peak_mb = share * sum(map(float, passes)), peak_mb(programs_only=True)
    shape, scale = _read(task.folder / "out.zst", task, pairs)
    tracks = {"mean": shape * scale}
    if "map" in task.outputs:
        tracks["map"] = np.maximum(shape - 1, 0) * scale
    if "ibd" in task.outputs:
        tracks["ibd"] = gammainc(shape, task.max_time / scale)
    shapes = np.geomspace(shape.min(), shape.max() * 1.001, 2000)  # the inverse is slow, and smooth
    for name in LEVELS.keys() & set(task.outputs):
        tracks[name] = np.interp(shape, shapes, gammaincinv(shapes, LEVELS[name])) * scale
    return Estimate(**tracks, extra={"command_seconds": command_seconds})  # type: ignore[arg-type]


METHOD = Method("gamma-smc", run, data=("sequence",), version=program)
