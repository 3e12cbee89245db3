"""A prior for the old times of an array, from the linkage of SNPs that lie closer than a cell.

The squared correlation of two common SNPs is about the chance that a haplotype spans them unbroken, and that
neither arose on it since. The choice of SNPs bends that, so these sizes serve decoding but are not reported.
"""

from collections.abc import Sequence

import numpy as np

from coalhmm.data import bits
from coalhmm.data.arrays import Array, Bools, Floats, Ints, Words
from coalhmm.data.cohort import Contig
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.history import SizeHistory
from coalhmm.sizes.fit import Normal, maximise
from coalhmm.sizes.likelihood import Evaluation, slopes

STARTS = np.array([400.0, 1200.0, 3600.0, 10_000.0])
_EDGES = np.geomspace(1e-5, 3e-3, 8)  # Morgans
_NEIGHBOURS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128)
_MOST_SITES, _MOST_INDIVIDUALS, _FEWEST_PAIRS = 20_000, 200, 5
# SNPs are weighted to a neutral spectrum of these minor allele frequencies, whatever the array favours. In
# simulations of steady, growing and bottlenecked populations, their r² is then this multiple of the chance.
_FREQUENCIES, _EXCESS = np.array([0.1, 0.2, 0.3, 0.4, 0.5]), 1.17
_MODEL_ERROR, _STEP_SD = 0.1, 0.8  # in logs
# Behind a bottleneck the SNPs show next to nothing, so sizes return to those around the first start.
_RETURN_SDS = np.array([np.inf, np.inf, 0.7, 0.35])
_GRID = np.append(0, np.geomspace(2, 3e6, 150))


def _standardised(data: Haplotypes, rows: Ints, sites: Ints) -> Array:
    """(individuals, sites): genotypes with a mean of 0 and a norm of 1."""

    def at_sites(words: Words) -> Bools:
        return bits.unpack(words[rows], sites[-1] + 1)[..., sites]

    frequency = np.divide(*(own[sites] for own in data.allele_counts)).astype(np.float32)
    genotypes = (at_sites(data.alleles) - frequency).sum(axis=1)
    if data.unobserved is not None:
        genotypes[at_sites(data.unobserved).any(axis=1)] = 0
    genotypes -= genotypes.mean(axis=0)
    return genotypes / np.maximum(np.linalg.norm(genotypes, axis=0), 1e-9)


def _linkage(contigs: Sequence[Contig], rows: Ints) -> Floats:
    """For each band of distances: the weight of its pairs of SNPs, and the sums of their distance and r²."""
    totals, count = np.zeros((3, len(_EDGES) + 1)), len(rows)
    share = _MOST_SITES / sum(own.haplotypes.num_sites for own in contigs)
    neutral = np.diff(np.log(_FREQUENCIES / (1 - _FREQUENCIES)))
    for contig in contigs:
        data = contig.haplotypes
        copies, observed = data.allele_counts
        minor = np.minimum(copies, observed - copies) / np.maximum(observed, 1)
        sites = np.flatnonzero(minor >= _FREQUENCIES[0])[: int(share * data.num_sites) + 1]
        if len(sites) < 2:
            continue
        kind = np.searchsorted(_FREQUENCIES[1:-1], minor[sites], "right")
        weights = neutral[kind] / neutral.sum() * len(sites) / np.bincount(kind)[kind]
        genotypes, morgans = _standardised(data, rows, sites), contig.genetic_map.at(data.positions[sites])
        for lag in _NEIGHBOURS:
            distances, weight = morgans[lag:] - morgans[:-lag], weights[lag:] * weights[:-lag]
            squared = np.einsum("ij,ij->j", genotypes[:, lag:], genotypes[:, :-lag]) ** 2
            unbiased = (squared * (count - 1) - 1) / (count - 2)
            for total, values in zip(totals, (1, distances, unbiased), strict=True):
                total += np.bincount(np.searchsorted(_EDGES, distances), weight * values, len(total))
    return totals[:, 1:-1]


def with_ancient(recent: SizeHistory, contigs: Sequence[Contig], rows: Ints) -> SizeHistory:
    """`recent` up to the first of `STARTS`, and then what the individuals with these haplotypes show."""
    totals = _linkage(contigs, rows[:_MOST_INDIVIDUALS])
    pairs, distances, squared = totals[:, (totals[0] >= _FEWEST_PAIRS) & (totals[2] > 0)]
    errors = np.sqrt(
        _MODEL_ERROR**2 + 4 / pairs + 2 * pairs / (squared * min(len(rows), _MOST_INDIVIDUALS)) ** 2
    )
    is_young = recent.times < STARTS[0]

    def history(log_sizes: Floats) -> SizeHistory:
        return SizeHistory(
            np.append(recent.times[is_young], STARTS), np.append(recent.sizes[is_young], np.exp(log_sizes))
        )

    def misfit(log_sizes: Floats) -> Floats:
        own = history(log_sizes)
        rates = 2 * distances / pairs + 1 / own.mean_time
        expected = np.exp(-np.outer(rates, own.interval_means(_GRID))) @ own.interval_masses(_GRID)
        return np.log(squared / pairs / (_EXCESS * expected)) / errors

    def likelihood(point: Floats) -> Evaluation:
        found, by_size = misfit(point), slopes(lambda points: np.apply_along_axis(misfit, -1, points), point)
        value, none = -float(found @ found) / 2, np.zeros(0)
        return Evaluation(point, value, -(by_size @ found)[None], by_size @ by_size.T, none, none)

    start = np.full(len(STARTS), np.log(recent.size_at(STARTS[0])))
    steps = (np.eye(len(STARTS)) - np.eye(len(STARTS), k=-1)) / _STEP_SD
    returns = (np.eye(len(STARTS)) - np.eye(len(STARTS))[0] / 2) / _RETURN_SDS[:, None]
    prior = Normal(start, steps.T @ steps + returns.T @ returns)
    return history(maximise(likelihood, likelihood(start), prior, 20, windows=0, dispersion=1.0)[0].point)
