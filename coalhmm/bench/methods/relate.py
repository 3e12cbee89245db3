"""Relate's genealogy, with its branch lengths sampled under the size history.

It is told the map and the history, and always the ancestral alleles, without which it cannot run.
"""

import gzip
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.bench.files import one_based, write_haps
from coalhmm.bench.genealogies import from_trees
from coalhmm.bench.method import Estimate, Method, Task, find_program, nearest
from coalhmm.bench.programs import require_complete, run_once
from coalhmm.data.arrays import Array

_PUNCTUATION = re.compile(r"[:()]")
_EPOCHS = 30  # about as many as Relate's own estimate of a history has; its time grows with them


def programs() -> list[Path]:
    relate = find_program("Relate", "COALHMM_RELATE").resolve()
    return [relate, relate.with_name("RelateCoalescentRate")]


def _write_input(task: Task) -> None:
    contig, folder, history = task.contig, task.folder, task.history
    write_haps(contig, folder / "data")
    (packed := folder / "data.hap.gz").with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
    packed.unlink()  # its header holds the time of day
    at = np.append(contig.haplotypes.positions, contig.haplotypes.end)
    cm = 100 * contig.genetic_map.at(at)
    rows = np.column_stack(
        [one_based(contig.haplotypes, at), np.append(1e6 * np.diff(cm) / np.diff(at), 0), cm]
    )
    np.savetxt(folder / "data.map", rows, "%d %.6f %.10f", header="pos rate cM", comments="")
    starts = np.append(0, np.geomspace(history.quantile(1e-4), history.quantile(1 - 1e-4), _EPOCHS))
    rates = np.diff(history.hazard(np.append(starts, 2 * starts[-1]))) / np.diff(
        starts, append=2 * starts[-1]
    )
    times, values = (" ".join(f"{value:.6g}" for value in row) for row in (starts, rates))
    (folder / "data.coal").write_text(f"all\n{times}\n0 0 {values}\n")


def read_anc(path: Path, sites: Array, positions: Array, length: float) -> Iterator[Any]:
    """A tree sequence for each sample of branch lengths, with only the trees that lie at `positions`.

    A line holds a tree's first site, then for each node `parent:(lengths... mutations first last)`.
    """
    import tskit

    header, *lines = path.read_text().splitlines()
    leaves, lines = int(header.split()[1]), [line for line in lines if not line.startswith("NUM_")]
    first_sites = [int(line.partition(":")[0]) for line in lines]
    wanted = np.unique(np.searchsorted(first_sites, nearest(sites, positions), "right") - 1)
    lefts = np.append(0, (sites[1:] + sites[:-1] + 1e-3) / 2)[first_sites][wanted]
    bounds = np.concatenate([[0], lefts[1:], [length]])
    nodes = np.array([_PUNCTUATION.sub(" ", lines[i]).split()[1:] for i in wanted], float)
    nodes = nodes.reshape(len(wanted), 2 * leaves - 1, -1)
    parents, lengths = nodes[:, :-1, 0].astype(int), nodes[:, :-1, 1:-3]  # the root is last

    trees, times = np.arange(len(wanted)), np.zeros((*nodes.shape[:2], lengths.shape[2]))
    for child in range(2 * leaves - 2):  # children come before their parents
        above = times[:, child] + np.maximum(lengths[:, child], 1e-3)
        times[trees, parents[:, child]] = np.maximum(times[trees, parents[:, child]], above)
    ids = np.arange(2 * leaves - 1) + np.outer(trees * (leaves - 1), np.arange(2 * leaves - 1) >= leaves)
    for sample in np.moveaxis(times, 2, 0):
        tables, ages = tskit.TableCollection(length), np.append(np.zeros(leaves), sample[:, leaves:])
        tables.nodes.set_columns(flags=(ages == 0).astype(np.uint32), time=ages)
        tables.edges.set_columns(
            left=bounds[:-1].repeat(2 * leaves - 2),
            right=bounds[1:].repeat(2 * leaves - 2),
            parent=np.take_along_axis(ids, parents, 1).ravel().astype(np.int32),
            child=ids[:, :-1].ravel().astype(np.int32),
        )
        tables.sort()
        yield tables.tree_sequence()


def run(task: Task, samples: int = 20) -> Estimate:
    """With `samples=0`, the branch lengths are Relate's first estimates, which have no interval."""
    require_complete(task)
    _write_input(task)
    (relate, sampler), haplotypes = programs(), task.contig.haplotypes
    model = ["-m", f"{task.mutation_rate:.6g}", "--coal", "data.coal", "--seed", task.seed]
    data = ["--haps", "data.hap", "--sample", "data.samples", "--map", "data.map"]
    size = f"{task.history.mean_time:.0f}"  # haploid
    commands = [[relate, "--mode", "All", *data, *model, "-N", size, "-o", "trees"]]
    if samples:
        more = ["--num_samples", samples, "--format", "a", "-i", "trees", "-o", "sampled"]
        commands.append([sampler, "--mode", "SampleBranchLengths", *model, *more])
    result = "sampled.anc" if samples else "trees.anc"
    run_once(task, programs(), commands, [result])
    return from_trees(
        read_anc(task.folder / result, haplotypes.positions, task.positions, haplotypes.end), task
    )


METHOD = Method("relate", run, data=("sequence",), version=programs)
