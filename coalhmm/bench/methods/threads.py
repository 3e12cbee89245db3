"""The genealogy of Threads (threads-arg), which is told the map and the history.

It needs Ray and much else, so it runs in an environment of its own.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.bench.files import one_based
from coalhmm.bench.genealogies import from_trees
from coalhmm.bench.method import Estimate, Method, Task, find_python
from coalhmm.bench.programs import require_complete, run_once, script_version
from coalhmm.data.history import SizeHistory
from coalhmm.io.history_files import write_demo

_SCRIPT = Path(__file__).with_name("threads_script.py")
_python = partial(find_python, "COALHMM_THREADS_PYTHON", "threads-arg")
_PRIOR_NODES = 200_000


def version() -> list[Any]:
    return script_version(_python(), "threads_arg-*", _SCRIPT)


def normalised(trees: Any, history: SizeHistory) -> Any:
    """The nodes in the same order, with the distribution of times that `history` gives a tree's nodes.

    This is the ARG normalisation of Threads' authors. A node counts by the span over which it joins lineages.
    """
    tables = trees.simplify().dump_tables()
    count, edges, times = trees.num_samples, tables.edges, tables.nodes.time
    spans = np.bincount(edges.parent, edges.right - edges.left, len(times))[count:]
    order = np.argsort(times[count:], kind="stable")
    levels = (np.cumsum(spans[order]) - spans[order] / 2) / spans.sum()
    lineages = np.arange(count, 1, -1)
    waits = np.random.default_rng(1).exponential(size=(_PRIOR_NODES // count + 1, count - 1))
    hazards = np.sort(np.cumsum(waits / (lineages * (lineages - 1) / 2), axis=1), axis=None)
    hazards = np.interp(levels, np.linspace(0, 1, len(hazards)), hazards)
    times[count + order] = history.time_of_hazard(hazards)
    tables.nodes.time = times
    tables.sort()
    return tables.tree_sequence()


def run(task: Task, normalise: bool = True, fit_to_data: bool = True) -> Estimate:
    """`fit_to_data` is its own option, which gives every variant a branch."""
    import tskit

    require_complete(task)
    haplotypes, folder = task.contig.haplotypes, task.folder
    at, cm = (
        one_based(haplotypes, haplotypes.positions),
        100 * task.contig.genetic_map.at(haplotypes.positions),
    )
    np.savez(folder / "input.npz", genotypes=haplotypes.matrix())
    np.savetxt(folder / "data.pvar", at, "1\t%d\t.\tA\tT", header="#CHROM\tPOS\tID\tREF\tALT", comments="")
    np.savetxt(folder / "data.map", np.column_stack([at, cm]), "%d 1 %.10f", header="pos chr cM", comments="")
    write_demo(task.history, folder / "data.demo")
    options = [
        *("--mode", "array" if task.data == "array" else "wgs"),
        *("--mutation_rate", f"{task.mutation_rate:.6g}"),
        *["--fit_to_data"] * fit_to_data,
    ]
    run_once(task, version(), [[_python(), "-I", str(_SCRIPT), *options]], ["threads.trees", "run.npz"])
    facts, trees = np.load(folder / "run.npz"), tskit.load(folder / "threads.trees")
    task.seconds = float(facts["seconds"])
    trees = normalised(trees, task.history) if normalise else trees
    return from_trees(trees, task, 1 - haplotypes.origin - int(facts["offset"]))


METHOD = Method("threads", run, version=version)
