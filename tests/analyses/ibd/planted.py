"""Unrelated haplotypes with tracts copied between them: a marker every 5 kb, and 1 cM in 1 Mb."""

import numpy as np

import coalhmm

SPACING = 5000
GIVEN = {"recombination_rate": 1e-8, "learn_map": False, "population_size": 10_000}
ONE_THREAD = coalhmm.Execution(threads=1)


def alleles(sites=3000, haplotypes=12, seed=1):
    rng = np.random.default_rng(seed)
    return (rng.random((sites, haplotypes)) < rng.uniform(0.15, 0.5, (sites, 1))).astype(np.int8)


def copy(matrix, source, target, start, stop):
    matrix[start:stop, target] = matrix[start:stop, source]
    return matrix


def switch(matrix, individual, site):
    own = slice(2 * individual, 2 * individual + 2)
    matrix[site:, own] = matrix[site:, own][:, ::-1].copy()
    return matrix


def haplotypes(matrix, positions=None, **options):
    positions = SPACING * np.arange(len(matrix)) if positions is None else positions
    return coalhmm.Haplotypes.from_matrix(matrix, positions, **options)


def load(source, **options):
    return coalhmm.load(source, **GIVEN | options)


def find(source, **options):
    cohort = load(haplotypes(source) if isinstance(source, np.ndarray) else source)
    return coalhmm.find_ibd(cohort, **{"data": "array", "max_time": 100, "execution": ONE_THREAD} | options)


def assert_rows(found, expected, slack=15):
    """`expected` rows are two haplotypes' numbers and the sites from and up to."""
    rows = np.column_stack(
        [found["first"].cat.codes, found["second"].cat.codes, found[["start", "end"]] / SPACING]
    )
    assert rows[:, :2].tolist() == [list(row[:2]) for row in expected]
    np.testing.assert_allclose(rows[:, 2:], [row[2:] for row in expected], atol=slack)
