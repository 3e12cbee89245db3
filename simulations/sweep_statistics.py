"""The statistics that the ASMC paper compares DRC with: iHS, from scikit-allel, and SDS."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from coalhmm import Haplotypes
from simulations.sweeps import Chromosome

LEAST_EHH, LEAST_MAF = 0.05, 0.05  # selscan's defaults


def raw_ihs(array: Haplotypes) -> NDArray:
    """(position, derived frequency, unstandardised iHS) of each common site. The map must be flat."""
    import allel

    matrix = array.matrix()
    common = abs(matrix.mean(axis=1) - 0.5) <= 0.5 - LEAST_MAF
    matrix, positions = np.ascontiguousarray(matrix[common]), array.positions[common]
    scores = allel.ihs(matrix, positions, min_ehh=LEAST_EHH, include_edges=True, use_threads=False)
    return np.column_stack([positions, matrix.mean(axis=1), scores])[np.isfinite(scores)]


def standardised_ihs(sites: NDArray, neutral: NDArray) -> NDArray:
    """Against the `neutral` sites of similar frequency. Both are rows of `raw_ihs`."""
    edges = np.quantile(neutral[:, 1], np.linspace(0, 1, min(20, len(neutral) // 20) + 1)[1:-1])
    bins = np.searchsorted(edges, neutral[:, 1])
    alike = [neutral[bins == own, 2] for own in np.searchsorted(edges, sites[:, 1])]
    return np.array([(score - own.mean()) / own.std() for score, own in zip(sites[:, 2], alike, strict=True)])


def causal_ihs(chromosome: Chromosome, site: int) -> float:
    """Unstandardised iHS of the favoured allele, from every common variant."""
    import allel

    matrix, positions = chromosome.haplotypes.matrix(), chromosome.haplotypes.positions
    common = abs(matrix.mean(axis=1) - 0.5) <= 0.5 - LEAST_MAF
    sides = np.flatnonzero(common & (positions >= site)), np.flatnonzero(common & (positions < site))[::-1]
    areas = np.zeros(2)
    for allele in (0, 1):
        for side in sides:
            ehh = np.append(1, allel.ehh_decay(matrix[side][:, chromosome.carriers == allele]))
            reach = np.count_nonzero(ehh >= LEAST_EHH) + 1
            areas[allele] += np.trapezoid(ehh[:reach], np.append(0, abs(positions[side] - site))[:reach])
    return float(np.log(areas[1] / areas[0]))


def tip_shape(neutral: Chromosome) -> float:
    """The Gamma shape of the lengths of tip branches, which SDS takes from a neutral simulation."""
    trees = neutral.parts[0]
    tips = trees.edges_child < trees.num_samples
    lengths, spans = trees.nodes_time[trees.edges_parent[tips]], (trees.edges_right - trees.edges_left)[tips]
    return float(np.average(lengths, weights=spans) ** 2 / np.cov(lengths, aweights=spans))


def causal_sds(chromosome: Chromosome, site: int, shape: float) -> float:
    """The raw singleton density score (Field et al. 2016): the log ratio of the alleles' mean tip lengths.

    An individual's singletons fall at a rate that is the sum of two Gamma tip lengths, so the gap between
    the two that flank `site` is Gamma(2) given that sum.
    """
    data = chromosome.haplotypes
    singletons = data.take_sites(data.allele_counts[0] == 1)
    owner, at = singletons.matrix().argmax(axis=1) // 2, singletons.positions
    before, after = np.zeros(data.num_haplotypes // 2), np.full(data.num_haplotypes // 2, float(data.end))
    np.maximum.at(before, owner[at < site], at[at < site])
    np.minimum.at(after, owner[at >= site], at[at >= site])
    gaps = (after - before)[:, None] / (after - before).mean()
    alleles = chromosome.carriers.reshape(-1, 2).astype(np.int64)

    def cost(log_means: NDArray) -> float:
        rates = shape / np.exp(log_means)[alleles]
        inverse = 1 / (rates + gaps)
        second_moment = (shape * inverse.sum(axis=1)) ** 2 + shape * (inverse**2).sum(axis=1)
        return -(shape * np.log(rates * inverse).sum() + np.log(second_moment).sum())

    ancestral, derived = minimize(cost, np.zeros(2), bounds=[(-8, 8)] * 2).x
    return float(ancestral - derived)
