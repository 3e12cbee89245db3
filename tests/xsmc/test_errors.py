"""Miscalls in a pair that is identical by descent."""

from functools import partial

import numpy as np
import pytest

import coalhmm


@pytest.mark.parametrize("decode", [coalhmm.decode_xsmc, partial(coalhmm.decode_asmc, data="sequence")])
def test_a_stated_error_rate_keeps_miscalls_from_ageing_a_young_pair(decode):
    rng = np.random.default_rng(3)
    positions = np.sort(rng.choice(3_000_000, 6000, replace=False))
    matrix = np.repeat(rng.integers(0, 2, (6000, 2)), 2, axis=1)
    matrix ^= rng.random(matrix.shape) < 0.005
    cohort = coalhmm.load(
        coalhmm.Haplotypes.from_matrix(matrix, positions),
        mutation_rate=1e-8,
        recombination_rate=1e-8,
        population_size=10_000,
        assume_sequence=True,
    )
    believed, allowed = (
        float(decode(cohort, pairs=[(0, 1)], at=50_000, genotype_error=error)["mean"].mean())
        for error in (0, 0.005)
    )
    by_mutation_alone = (matrix[:, 0] != matrix[:, 1]).sum() / (2e-8 * 3e6)
    assert by_mutation_alone / 2 < believed < by_mutation_alone  # the lack of recombination can halve it
    assert allowed < believed / 3
