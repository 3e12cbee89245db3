from dataclasses import replace
from itertools import pairwise

import msprime
import numpy as np
import pytest

import coalhmm
from coalhmm.data.mask import Mask
from coalhmm.prepare.miscalls import false_heterozygotes
from tests.prepare import inbred
from tests.prepare.inbred import LENGTH, haplotypes, load, share, usual, with_false_heterozygotes

RUNS, FALSE_RATE = [(3, 9), (17, 21)], 1 / 30_000


def damaged(diploids, rate=FALSE_RATE):
    return with_false_heterozygotes(*share(*usual(diploids), 0, 1, RUNS), rate)


@pytest.mark.parametrize("diploids", [1, 3, 12])
@pytest.mark.parametrize("rate", [0, 1e-5, FALSE_RATE, 8e-5])
def test_the_floor_in_runs_is_measured_for_the_individual_that_has_it(diploids, rate):
    found = false_heterozygotes(load(damaged(diploids, rate)))
    assert found[0] == pytest.approx(rate, rel=0.25)
    assert not found[1:].any()


def test_no_rates_are_needed():
    found = false_heterozygotes(coalhmm.load(haplotypes(*damaged(1))))
    assert found[0] == pytest.approx(FALSE_RATE, rel=0.2)


def test_the_rate_is_for_each_called_base():
    positions, matrix = damaged(3)
    starts = np.arange(0, LENGTH, 20_000)
    data = haplotypes(positions, matrix)
    matrix[np.random.default_rng(1).random(len(matrix)) < 0.4, :2] = -1
    for patchy in (
        data.within(Mask.of(starts, starts + 12_000)),
        replace(data, uncalled={0: Mask.of(starts, starts + 8000)}),
        haplotypes(positions, matrix),
    ):
        assert false_heterozygotes(load(patchy))[0] == pytest.approx(FALSE_RATE, rel=0.25)


def test_clusters_do_not_raise_the_floor():
    positions, matrix = damaged(1)
    extra = (np.arange(3.1e6, 9e6, 1e5)[:, None] + [0, 7, 30]).ravel().astype(np.int64)
    positions, rows = np.unique(np.append(positions, extra), return_index=True)
    matrix = np.vstack([matrix, np.tile([0, 1], (len(extra), 1))])[rows]
    assert false_heterozygotes(load((positions, matrix)))[0] == pytest.approx(FALSE_RATE, rel=0.2)


def test_runs_are_pooled_over_scaffolds_of_any_length():
    edges, genome = [*range(0, 2_000_000, 20_000), *range(2_000_000, LENGTH + 1, 4_000_000)], damaged(3)
    scaffolds = [haplotypes(*genome, (a, b), contig=f"s{a}") for a, b in pairwise(edges)]
    assert false_heterozygotes(load(scaffolds))[0] == pytest.approx(FALSE_RATE, rel=0.2)
    assert not false_heterozygotes(load(scaffolds[:100])).any()


def test_haploids_and_individuals_without_calls_have_none():
    positions, matrix = damaged(3)
    assert not false_heterozygotes(load(haplotypes(positions, matrix, ploidy=1))).any()
    matrix[:, 2:4] = -1
    assert (false_heterozygotes(load((positions, matrix))) > 0).tolist() == [True, False, False]


CLEAN = {
    "a bottleneck": {"demography": inbred.bottleneck(0.5, 1000)},
    "a severe bottleneck": {"demography": inbred.bottleneck(0.95, 1000)},
    "a small population": {"demography": msprime.Demography.isolated_model([500])},
    "a cold region": {"recombination": inbred.cold_map()},
}


@pytest.mark.parametrize("history", CLEAN)
def test_young_tracts_in_clean_data_are_not_taken_for_errors(history):
    positions, matrix = inbred.simulate(42, **CLEAN[history])
    assert not false_heterozygotes(load((positions, matrix))).any()
    for first in range(0, 24, 2):
        assert not false_heterozygotes(load((positions, matrix[:, first : first + 2]))).any()


def test_a_young_cold_region_is_told_from_a_run_by_the_other_individuals():
    def with_young_region(genome):
        positions, matrix = share(*genome, 0, 1, [(5, 8)])
        with_floor, floored = with_false_heterozygotes(positions, matrix, FALSE_RATE)
        kept = np.isin(with_floor, positions) | ((with_floor >= 5e6) & (with_floor < 8e6))
        return load((with_floor[kept], floored[kept]))

    assert false_heterozygotes(with_young_region(usual(12)))[0] > 0
    assert not false_heterozygotes(with_young_region(inbred.simulate(42, **CLEAN["a cold region"]))).any()
