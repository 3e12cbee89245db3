"""What to decode, and in which batches.

A job is a row of two haplotypes, the steps to decode from and up to, and whether it is *coupled*. A coupled
job stands for all four pairings of the two individuals, which are decoded together.
"""

import math

import numpy as np

from coalhmm.data.arrays import Ints
from coalhmm.data.haplotypes import Samples

QUARTET = 4


def partners(samples: Samples, switches: bool) -> Ints:
    """The haplotype that each can switch with: a diploid's other one, or else itself."""
    own = np.arange(len(samples.owner))
    return (samples.first + samples.last)[samples.owner] - own if switches else own


def whole_length(first: Ints, second: Ints, partner: Ints, steps: int) -> Ints:
    """Jobs that decode these pairs everywhere."""
    low, high, zeros = np.minimum(first, second), np.maximum(first, second), np.zeros(len(first), np.int64)
    return merged(np.column_stack([low, high, zeros, zeros + steps, zeros + 1]), partner)


def _clusters(jobs: Ints, one: Ints, other: Ints) -> tuple[Ints, Ints]:
    """The jobs in order, and the first of each run of them that share `one` and `other` and overlap."""
    keys = one * (other.max() + 1) + other
    order = np.argsort(keys)
    offset = np.empty_like(order)
    offset[order] = np.cumsum(np.diff(keys[order], prepend=0) != 0) * (jobs[:, 3].max() + 1)
    order = order[np.argsort((offset + jobs[:, 2])[order], kind="stable")]
    jobs, offset = jobs[order], offset[order]
    reach = np.maximum.accumulate(offset + jobs[:, 3])
    return jobs, np.flatnonzero(np.append(True, (offset + jobs[:, 2])[1:] > reach[:-1]))


def merged(jobs: Ints, partner: Ints) -> Ints:
    """Join the jobs that overlap. A coupled job takes in those of all four of its pairings."""
    if not len(jobs):
        return jobs
    lead = np.minimum(np.arange(len(partner)), partner)
    jobs, heads = _clusters(jobs, lead[jobs[:, 0]], lead[jobs[:, 1]])
    pairs = jobs[:, :2]
    coupled = np.repeat(np.maximum.reduceat(jobs[:, 4], heads), np.diff(heads, append=len(jobs))) > 0
    coupled &= (partner[pairs[:, 0]] != pairs[:, 1]) & (partner[pairs] != pairs).any(axis=1)
    jobs[:, 4], pairs[coupled] = coupled, lead[pairs[coupled]]
    jobs, heads = _clusters(jobs, *pairs.T)
    joined = jobs[heads]
    joined[:, 3] = np.maximum.reduceat(jobs[:, 3], heads)
    return joined


def widened(jobs: Ints, partner: Ints, long: int, steps: int) -> Ints:
    """Coupled jobs of `long` steps go on for a third of that: a burst of switches can stop a match early."""
    margin = long // 3 * jobs[:, 4] * (jobs[:, 3] - jobs[:, 2] >= long)
    if not margin.any():
        return jobs
    jobs[:, 2], jobs[:, 3] = np.maximum(jobs[:, 2] - margin, 0), np.minimum(jobs[:, 3] + margin, steps)
    return merged(jobs, partner)


def in_batches(jobs: Ints, size: int) -> Ints:
    """The jobs in an order that gives each `size` of them similar ranges: a batch decodes their union."""
    stripe = size * math.isqrt(len(jobs) // size + 1)
    jobs = jobs[np.argsort(jobs[:, 2], kind="stable")]
    return jobs[
        np.argsort(np.arange(len(jobs)) // stripe * (jobs[:, 3].max() + 1) + jobs[:, 3], kind="stable")
    ]


def quartets(jobs: Ints, partner: Ints) -> Ints:
    """Four rows for each job, one for each lane. A haploid's second lanes repeat its first, with no steps."""
    lanes = np.repeat(jobs[:, None], QUARTET, axis=1)
    for side, others in enumerate(([1, 3], [2, 3])):
        lanes[:, others, side] = partner[jobs[:, side], None]
        lanes[:, others, 3] *= (partner[jobs[:, side]] != jobs[:, side])[:, None]
    return lanes.reshape(-1, 5)
