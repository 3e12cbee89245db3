"""A baseline for timing: the textbook forward-backward algorithm, with a dense transition matrix."""

import numpy as np

from coalhmm.bench import Estimate, Task


def dense_matrix(task: Task, *, times: int, window: int) -> Estimate:
    """The renewal model on even windows and a flat map, with one BLAS product a step for all pairs.

    It never uses the matrix's structure, so any other transition model would take as long.
    """
    haplotypes, starts = task.contig.haplotypes, task.history.quantile(np.arange(times) / times)
    means, steps = task.history.interval_means(starts), -(-int(haplotypes.end) // window)
    stay = np.exp(-2 * task.recombination_rate * window * means)
    matrix = (np.diag(stay) + np.outer(1 - stay, means / means.sum())).astype(np.float32)
    genotypes, counts = haplotypes.matrix(), np.zeros((steps, len(task.first)), np.int64)
    np.add.at(counts, haplotypes.positions // window, genotypes[:, task.first] != genotypes[:, task.second])
    expected = 2 * task.mutation_rate * window * means
    emissions = (expected ** np.arange(counts.max() + 1)[:, None] * np.exp(-expected)).astype(np.float32)
    with task.timed():
        forward = np.empty((*counts.shape, times), np.float32)
        vector = np.ones_like(forward[0])
        for step in range(steps):
            vector *= emissions[counts[step]]
            forward[step] = vector / vector.sum(axis=1, keepdims=True)
            vector = forward[step] @ matrix
        mean, backward = np.empty(counts.shape), np.ones_like(vector)
        for step in reversed(range(steps)):
            posterior = forward[step] * backward
            total = posterior.sum(axis=1)
            mean[step] = posterior @ means / total
            backward = (backward * emissions[counts[step]] / total[:, None]) @ matrix.T
    return Estimate(mean=mean[task.positions // window].T)
