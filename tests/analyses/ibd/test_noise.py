"""Relatives and runs of homozygosity are found at their true length, whatever the noise."""

from dataclasses import replace

import numpy as np
import pytest

import coalhmm
from coalhmm.bench.arrays import ascertain
from coalhmm.data.noise import Noise
from coalhmm.prepare.entry import prepare
from tests.analyses.ibd.planted import ONE_THREAD
from tests.prepare.inbred import (
    CM_PER_MB,
    as_array,
    haplotypes,
    load,
    share,
    usual,
    with_call_errors,
    with_false_heterozygotes,
)

TRACTS, TRUE_CM = [(2, 12), (18, 25)], 17 * CM_PER_MB


def likely(cohort, data="sequence", **options):
    found = coalhmm.find_ibd(cohort, data=data, max_time=50, min_score=0.5, execution=ONE_THREAD, **options)
    return found.assign(one=found["first"].cat.codes // 2, other=found["second"].cat.codes // 2)


def between(found, one, other):
    return found[(found["one"] == one) & (found["other"] == other)]


@pytest.mark.parametrize("search", ["all", "matches"])
@pytest.mark.parametrize(("data", "diploids"), [("sequence", 3), ("sequence", 12), ("array", 12)])
@pytest.mark.parametrize(("error", "switches_per_mb"), [(0.002, 0.5), (0, 5), (0.005, 5)])
def test_relatives_share_their_true_length_and_no_base_twice(data, diploids, error, switches_per_mb, search):
    genome = share(*(as_array(*usual(diploids)) if data == "array" else usual(diploids)), 0, 2, TRACTS)
    noisy = with_call_errors(*genome, error, switches_per_mb)
    found = likely(load(noisy, population_size=10_000), data, search=search)
    rows = between(found, 0, 1).sort_values("start")
    assert 0.85 < rows["cm"].sum() / TRUE_CM < 1.1
    assert (rows["start"].to_numpy()[1:] > rows["end"].to_numpy()[:-1]).all()
    assert rows["tract"].nunique() <= 3 < len(rows)

    # Whatever else is called, the clean data show too.
    clean = coalhmm.find_ibd(load(genome, population_size=10_000), data=data, max_time=400)
    clean = clean.assign(one=clean["first"].cat.codes // 2, other=clean["second"].cat.codes // 2)
    unfounded = 0.0
    for row in found.itertuples():
        same = between(clean, row.one, row.other)
        unfounded += row.cm * (not ((same["start"] < row.end) & (same["end"] > row.start)).any())
    assert unfounded < 0.02 * found["cm"].sum()


def test_one_tract_on_an_array_is_enough_to_show_heavy_noise():
    (positions, matrix), lengths = usual(12), []
    positions, matrix = positions[matrix.any(axis=1)], matrix[matrix.any(axis=1)]
    for start in (2, 8, 12, 20):
        chosen = ascertain(haplotypes(positions, matrix), 6750, np.random.default_rng(start))
        genome = share(positions[chosen], matrix[chosen], 0, 2, [(start, start + 6)])
        found = likely(load(with_call_errors(*genome, 0.005, 5), population_size=10_000), "array")
        assert found.attrs["switch_rate"] > 2
        lengths.append(between(found, 0, 1)["cm"].sum() / (6 * CM_PER_MB))
    assert 0.85 < min(lengths) <= np.mean(lengths) < 1.1


@pytest.mark.parametrize("seed", range(4))
def test_one_tract_with_a_few_switches_is_whole(seed):
    genome = with_call_errors(*share(*usual(12), 0, 2, [(8, 14)]), 0.003, 0.3, seed)
    rows = between(likely(load(genome, population_size=10_000)), 0, 1)
    assert 0.85 < rows["cm"].sum() / (6 * CM_PER_MB) < 1.1


def test_rows_name_the_haplotypes_that_match():
    positions, matrix = with_call_errors(*share(*usual(3), 0, 2, TRACTS), 0, 5)
    rows, mismatches = between(likely(load((positions, matrix), population_size=10_000)), 0, 1), 0
    for row, first, second in zip(
        rows.itertuples(), rows["first"].cat.codes, rows["second"].cat.codes, strict=True
    ):
        inside = (positions >= row.start) & (positions <= row.end)
        mismatches += np.count_nonzero(matrix[inside, first] != matrix[inside, second])
    assert len(rows) > 100 > mismatches  # of some 8,000 for the wrong haplotypes


def test_siblings_share_both_haplotypes():
    genome = share(*share(*usual(3), 0, 2, [(2, 17)]), 1, 3, [(10, 26)])
    found = likely(load(with_call_errors(*genome, 0.005, 5), population_size=10_000))
    assert 0.85 < between(found, 0, 1)["cm"].sum() / (31 * CM_PER_MB) < 1.1


@pytest.mark.parametrize("diploids", [1, 3, 12])
def test_runs_of_homozygosity_are_found_through_false_heterozygotes(diploids):
    genome = with_false_heterozygotes(*share(*usual(diploids), 0, 1, TRACTS), 1 / 30_000)
    found = likely(load(genome, population_size=10_000), pairs="within")
    assert 0.85 < between(found, 0, 0)["cm"].sum() / TRUE_CM < 1.1


@pytest.mark.parametrize("search", ["all", "matches"])
def test_lost_heterozygotes_are_allowed_for_in_their_own_pairs_alone(search):
    (positions, matrix), rng = share(*usual(6), 0, 2, TRACTS), np.random.default_rng(1)
    for first in (0, 2):
        lost = np.flatnonzero(rng.random(len(matrix)) < 0.2)
        matrix[lost, first : first + 2] = matrix[lost, first + rng.integers(0, 2, len(lost)), None]
    cohort = prepare(load((positions, matrix), population_size=10_000), data="sequence").cohort
    noise = Noise(np.array([0.8, 0.8, 1, 1, 1, 1]), np.zeros(6), 5e-4)
    found = likely(replace(cohort, noise=noise), search=search)
    assert 0.85 < between(found, 0, 1)["cm"].sum() / TRUE_CM < 1.1
    assert found.attrs["genotype_error"] < 0.001
