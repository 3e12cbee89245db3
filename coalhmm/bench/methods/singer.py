"""SINGER's posterior samples of the whole sample's genealogy.

It takes one size and one recombination rate: version 0.1.8 reads a map, but uses only its mean. The size
is the one with the history's mean TMRCA, and so its diversity, as SINGER's manual asks.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.bench.files import write_vcf
from coalhmm.bench.genealogies import from_trees
from coalhmm.bench.method import Estimate, Method, Task, find_program
from coalhmm.bench.programs import require_complete, run_once

_LEAST_STEP = 1e-6  # generations


def programs() -> list[Path]:
    master = find_program("singer_master", "COALHMM_SINGER").resolve()
    return [master, master.with_name("singer")]


def read_sample(folder: Path, number: int) -> Any:
    """SINGER's own converter writes mutations that tskit 1.0 refuses, and times need none."""
    import tskit

    times = np.loadtxt(folder / f"arg_nodes_{number}.txt")
    branches = np.loadtxt(folder / f"arg_branches_{number}.txt")
    left, right, parent, child = branches[branches[:, 2] >= 0].T
    steps = _LEAST_STEP * np.cumsum(times > 0)  # nodes come in order of time, but may tie
    tables = tskit.TableCollection(right.max())
    tables.nodes.set_columns((times == 0).astype(np.uint32), np.maximum.accumulate(times - steps) + steps)
    tables.edges.set_columns(left, right, parent.astype(np.int32), child.astype(np.int32))
    tables.sort()
    return tables.tree_sequence()


def run(task: Task, samples: int = 100, thin: int = 20) -> Estimate:
    """The first half of the `samples`, which lie `thin` sweeps apart, is dropped as burn-in."""
    require_complete(task)
    haplotypes, (master, _) = task.contig.haplotypes, programs()
    write_vcf(haplotypes, task.folder / "data.vcf")
    start = int(haplotypes.start) - haplotypes.origin + 1
    options = {
        "-Ne": f"{task.history.mean_time / 2:.6g}",
        "-m": f"{task.mutation_rate:.6g}",
        "-ratio": f"{max(task.recombination_rate / task.mutation_rate, 1e-6):.6g}",  # it refuses 0
        "-polar": 0.99 if haplotypes.ancestral else 0.5,
        "-start": start,
        "-end": start + int(haplotypes.end - haplotypes.start),
        "-n": samples,
        "-thin": thin,
        "-seed": task.seed,
    }
    sample = [sys.executable, master, "-vcf", "data", "-output", "arg", *sum(options.items(), ())]
    run_once(task, programs(), [sample], ["arg_nodes_*.txt", "arg_branches_*.txt"])
    kept = (read_sample(task.folder, number) for number in range(samples // 2, samples))
    return from_trees(kept, task, -int(haplotypes.start))


METHOD = Method("singer", run, data=("sequence",), version=programs)
