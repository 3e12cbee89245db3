"""What to decode, and in which batches.

A job is a row of two haplotypes, the steps to decode from and up to, and whether it is *coupled*. A coupled
job stands for all four pairings of the two individuals, which are decoded together.
"""

from collections.abc import Iterator

import numpy as np

from coalhmm.data.arrays import Ints
from coalhmm.data.haplotypes import Samples


def partners(samples: Samples, switches: bool) -> Ints:
    """The haplotype that each can switch with: a diploid's other one, or else itself."""
    own = np.arange(len(samples.owner))
    first = (np.cumsum(samples.ploidy) - samples.ploidy)[samples.owner]
    return np.where((samples.ploidy[samples.owner] == 2) & switches, 2 * first + 1 - own, own)


def whole_length(first: Ints, second: Ints, partner: Ints, steps: int) -> Ints:
    """Jobs that decode these pairs everywhere."""
    low, high, zeros = np.minimum(first, second), np.maximum(first, second), np.zeros(len(first), np.int64)
    return merged(np.column_stack([low, high, zeros, zeros + steps, zeros + 1]), partner)


def merged(jobs: Ints, partner: Ints) -> Ints:
    """Join the jobs of two individuals that overlap. Those on different haplotypes become coupled."""
    if not len(jobs):
        return jobs
    one, other = (np.minimum(side, partner[side]) for side in jobs.T[:2])
    order = np.lexsort((jobs[:, 2], other, one))
    jobs, one, other = jobs[order], one[order], other[order]
    couple = np.cumsum((np.diff(one, prepend=-1) != 0) | (np.diff(other, prepend=-1) != 0))
    offset = couple * (jobs[:, 3].max() + 1)
    reach = np.maximum.accumulate(offset + jobs[:, 3])
    heads = np.flatnonzero(np.append(True, (offset + jobs[:, 2])[1:] > reach[:-1]))
    least, most = np.minimum.reduceat(jobs, heads), np.maximum.reduceat(jobs, heads)
    coupled = (most[:, 4] > 0) | (least[:, :2] != most[:, :2]).any(axis=1)
    coupled &= (one != other)[heads] & (partner[least[:, :2]] != least[:, :2]).any(axis=1)
    pairs = np.where(coupled[:, None], np.column_stack([one, other])[heads], least[:, :2])
    return np.column_stack([pairs, least[:, 2], most[:, 3], coupled])


def batches(jobs: Ints, size: int) -> Iterator[Ints]:
    """Groups of `size` jobs with similar ranges, since a batch is decoded over the union of them."""
    waiting = [jobs] * bool(len(jobs))
    while waiting:
        own = waiting.pop()
        spread = own[:, 2:4].max(axis=0) - own[:, 2:4].min(axis=0) if len(own) > size else None
        if spread is None or not spread.any():
            yield from (own[start : start + size] for start in range(0, len(own), size))
            continue
        own = own[np.argsort(own[:, 2 + spread.argmax()], kind="stable")]
        middle = -(-len(own) // size) // 2 * size
        waiting += [own[middle:], own[:middle]]


def quartets(jobs: Ints, partner: Ints) -> Ints:
    """Four rows for each job, one for each lane. A haploid's second lanes repeat its first, with no steps."""
    lanes = np.repeat(jobs[:, None], 4, axis=1)
    for side, others in enumerate(([1, 3], [2, 3])):
        lanes[:, others, side] = partner[jobs[:, side], None]
        lanes[:, others, 3] *= (partner[jobs[:, side]] != jobs[:, side])[:, None]
    return lanes.reshape(-1, 5)
