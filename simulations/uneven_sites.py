"""Sites that the ASMC paper adds to its standard data: extra markers in genes, and monomorphic sites."""

from dataclasses import replace
from typing import Any

import numpy as np

import coalhmm
from coalhmm.bench import Dataset, ascertain

GENE_LENGTH, GENE_SPACING, GENIC_SHARE = 10_000, 200_000, 0.25


def in_gene(positions: Any) -> Any:
    return (positions + GENE_SPACING // 2) % GENE_SPACING < GENE_LENGTH


def genic_array(sequence: Dataset) -> Dataset:
    """An array of the usual size, with a quarter of its markers drawn from genes whatever their frequency."""
    every, rng = sequence.haplotypes, np.random.default_rng([sequence.seed, 20])
    count = len(sequence.positions)
    genic = rng.permutation(np.flatnonzero(in_gene(every.positions)))[: round(GENIC_SHARE * count)]
    others = np.delete(np.arange(every.num_sites), genic)
    chosen = np.union1d(genic, others[ascertain(every.take_sites(others), count - len(genic), rng)])
    array = every.take_sites(chosen)
    return replace(sequence, data="array", haplotypes=array, positions=array.positions)


def with_monomorphic_sites(sequence: Dataset, spacing: float) -> Dataset:
    """Add sites where nobody differs, at random, until sites lie `spacing` bases apart on average."""
    own, rng = sequence.haplotypes, np.random.default_rng([sequence.seed, 21])
    free = rng.permutation(np.delete(np.arange(own.end), own.positions))
    positions = np.union1d(own.positions, free[: max(0, round(own.end / spacing) - own.num_sites)])
    matrix = np.zeros((len(positions), own.num_haplotypes), np.int8)
    matrix[np.searchsorted(positions, own.positions)] = own.matrix()
    return replace(sequence, haplotypes=coalhmm.Haplotypes.from_matrix(matrix, positions, span=(0, own.end)))
