"""A method as a Python function: the mismatches in a window around each position."""

import numpy as np

from coalhmm.bench import Estimate, Task


def count_mismatches(task: Task, width: int = 10_000) -> Estimate:
    haplotypes = task.contig.haplotypes
    alleles = haplotypes.matrix()  # (sites, haplotypes), with -1 for a missing call
    differ = alleles[:, task.first] + alleles[:, task.second] == 1
    before = np.vstack([np.zeros(len(task.first)), differ.cumsum(axis=0)])
    edges = np.clip(task.positions + np.array([[-width / 2], [width / 2]]), haplotypes.start, haplotypes.end)
    left, right = np.searchsorted(haplotypes.positions, edges)
    return Estimate(mean=(before[right] - before[left]).T / (2 * task.mutation_rate * (edges[1] - edges[0])))
