"""hap-ibd (Zhou, Browning and Browning 2020), with segments ranked by their length.

Set COALHMM_HAP_IBD to `hap-ibd.jar`, or put a `hap-ibd` program on PATH.
"""

import gzip
from pathlib import Path
from typing import Any

from coalhmm.bench.files import write_plink_map, write_vcf
from coalhmm.bench.method import Estimate, Method, Task, Unavailable, find_program, peak_mb, run_program
from coalhmm.bench.methods.ibd import require_segments


def program() -> list[Path]:
    found = find_program("hap-ibd", "COALHMM_HAP_IBD")
    return [find_program("java", "COALHMM_JAVA"), found] if found.suffix == ".jar" else [found]


def run(
    task: Task,
    *,
    min_output: float = 0.1,
    min_seed: float | None = None,
    min_extend: float | None = None,
    min_markers: int | None = None,
    max_gap: int = 1000,
    min_mac: int = 1,
) -> Estimate:
    """The parameters are its own. Their defaults here are those that scored best (see docs/ibd.md)."""
    import pandas as pd

    require_segments(task)
    haplotypes, (*java, executable) = task.contig.haplotypes, program()
    if haplotypes.unobserved is not None:
        raise Unavailable("takes no missing calls")
    write_vcf(haplotypes, task.folder / "data.vcf")
    write_plink_map(task.contig, task.folder / "data.map", haplotypes.positions)
    min_markers = min_markers or (100 if task.max_time <= 200 else 60)
    min_seed = min_seed or min_output
    options: dict[str, Any] = {"gt": "data.vcf", "map": "data.map", "out": "out", "nthreads": 1}
    options |= {"min-output": min_output, "min-seed": min_seed, "min-extend": min_extend or min_seed}
    options |= {"min-markers": min_markers, "max-gap": max_gap, "min-mac": min_mac}
    command = [*java, "-XX:+UseSerialGC", "-jar", executable] if java else [executable]
    with task.timed():
        run_program([*command, *(f"{name}={value}" for name, value in options.items())], task.folder)
    task.peak_mb = peak_mb(programs_only=True)

    kinds = {
        "a": str,
        "a_copy": int,
        "b": str,
        "b_copy": int,
        "contig": str,
        "start": int,
        "end": int,
        "cm": float,
    }
    tables = []
    for name in ("out.ibd.gz", "out.hbd.gz"):
        with gzip.open(task.folder / name) as file:
            tables.append(pd.read_table(file, names=list(kinds), dtype=kinds))
    found, samples, shift = pd.concat(tables), pd.Index(haplotypes.samples.names), haplotypes.origin - 1
    columns = {
        "first": 2 * samples.get_indexer(found["a"]) + found["a_copy"].to_numpy() - 1,
        "second": 2 * samples.get_indexer(found["b"]) + found["b_copy"].to_numpy() - 1,
        "start": found["start"].to_numpy() + shift,
        "end": found["end"].to_numpy() + shift + 1,
        "score": found["cm"].to_numpy(),
    }
    return Estimate(segments=pd.DataFrame(columns))


METHOD = Method("hap-ibd", run, version=program)
