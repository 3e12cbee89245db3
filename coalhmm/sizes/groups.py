"""Whether pairs can share one history, judged by their heterozygosity outside runs of homozygosity."""

from typing import NamedTuple

import numpy as np

from coalhmm.data import mismatches
from coalhmm.data.arrays import Floats, Ints
from coalhmm.data.windows import event_clock, window_starts
from coalhmm.sizes.genome import Genome

_BLOCK_DIFFERENCES = 200  # in a block of an average pair: it spans many genealogies, yet few long runs
_FEWEST_BLOCKS, _MOST_BLOCKS = 20, 1000
_FEWEST_DIFFERENCES = 1000
_PLAINLY_APART = 2.5  # human populations are at most twofold apart
_ALIKE = 1.3
_STANDARD_ERRORS = 3.0
_EVEN = 1.5  # variance over mean of the blocks' counts; below it, the differences may all be false


class Group(NamedTuple):
    """`members` are numbers of pairs; `heterozygosity` is for each base."""

    members: Ints
    heterozygosity: float


def _blocks(genome: Genome, first: Ints, second: Ints, count: int) -> tuple[Floats, Floats]:
    """(pairs, blocks): differences and exposure, in about `count` blocks."""
    found = []
    for contig in genome.contigs:
        start, end = np.array([[contig.haplotypes.start], [contig.haplotypes.end]])
        clock = event_clock(contig, count / genome.exposures.sum(), 0.0)
        whole = float(np.ptp(clock.cumulative))
        edges = np.append(window_starts(clock, start, end, whole / max(1, round(whole)) or 1), end)
        cut, own = mismatches.cut(contig, edges), np.zeros((2, len(first), len(edges) - 1))
        for one, other, hits, exposure in zip(first, second, *own, strict=True):
            mismatches.count_mismatches(cut, one, other, hits)
            mismatches.pair_exposure(cut, one, other, exposure)
        found.append(own)
    hits, exposure = np.concatenate(found, axis=2)
    return hits, exposure


def _level(hits: Floats, exposure: Floats, false_time: float) -> tuple[float, float]:
    """The log of a pair's time in the block of its median true difference, and that log's standard error."""
    hits, exposure = hits[exposure > 0], exposure[exposure > 0]
    true = hits - 2 * false_time * exposure
    if true.sum() < _FEWEST_BLOCKS:
        return np.nan, np.inf
    even = hits.sum() * exposure / exposure.sum()
    if np.mean((hits - even) ** 2 / even) < _EVEN:
        return np.nan, np.inf
    weights, logs = true[true > 0], np.log(true[true > 0] / (2 * exposure[true > 0]))
    low, middle, high = np.quantile(logs, [0.16, 0.5, 0.84], weights=weights, method="inverted_cdf")
    blocks = weights.sum() ** 2 / (weights**2).sum()
    return float(middle), float(1.25 * max((high - low) / 2, 0.3, 2 / blocks) / np.sqrt(blocks))


def _split(members: Ints, levels: Floats, errors: Floats, ratio: float) -> list[Ints]:
    """`members` are in order of level. Cut at the widest steps until no two are surely `ratio` apart."""
    own, margin = levels[members], _STANDARD_ERRORS * errors[members]
    if len(members) < 2 or (own - margin).max() - (own + margin).min() < np.log(ratio):
        return [members]
    halves = np.split(members, [np.diff(own).argmax() + 1])
    return [group for half in halves for group in _split(half, levels, errors, _ALIKE)]


def distinct_groups(genome: Genome, first: Ints, second: Ints) -> list[Group]:
    """From the least heterozygous to the most; empty unless some pairs are plainly apart."""
    if len(first) < 2:
        return []
    differences = _blocks(genome, first, second, 1)[0].sum() / len(first)
    if differences < _FEWEST_DIFFERENCES:
        return []
    count = int(np.clip(differences / _BLOCK_DIFFERENCES, _FEWEST_BLOCKS, _MOST_BLOCKS))
    (hits, exposure), (seen, false_time) = (
        _blocks(genome, first, second, count),
        genome.call_errors(first, second),
    )
    levels, errors = np.transpose(list(map(_level, hits, exposure * seen[:, None], false_time)))
    groups = _split(np.argsort(levels)[: np.isfinite(levels).sum()], levels, errors, _PLAINLY_APART)
    if len(groups) == 1:
        return []
    return [Group(np.sort(own), 2 * genome.mutation_rate * np.exp(np.median(levels[own]))) for own in groups]
