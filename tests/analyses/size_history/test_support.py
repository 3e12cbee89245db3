"""Which times and which samples a history is reported for."""

import logging
from dataclasses import replace

import numpy as np
import pytest

import coalhmm
from coalhmm import InputError, SizeHistory, estimate_size_history
from coalhmm.data.cohort import Guidance
from coalhmm.sizes import penalised
from coalhmm.sizes.genome import Genome
from coalhmm.sizes.groups import distinct_groups
from coalhmm.sizes.likelihood import Likelihood
from tests.analyses.size_history.genomes import (
    BOTTLENECK,
    CONSTANT,
    RATE,
    as_called,
    calls,
    cohort,
    miscalled,
    psmcfa,
    with_heterozygotes,
)

WHOLE = [0, 20_000_000]
INBRED = SizeHistory(np.array([0, 20, 300]), np.array([30, 1_000, 20_000]))
GROWTH = SizeHistory(np.array([0, 500, 2_000, 4_000]), np.array([200_000, 30_000, 3_000, 12_000]))


def worst(found, size, since=2_000):
    return np.abs(found.ne[found.generation > since] / size - 1).max()


def reasons(found):
    return " ".join(own["reason"] for own in found.parameters["times_left_out"])


def clustered(count, sites, width, individuals=1):
    """The damage reaches the fit, as if the model of the call set had missed it."""
    rng = np.random.default_rng(1)
    added = rng.integers(0, WHOLE[1] - width, (count, 1)) + rng.integers(0, width, (count, sites))
    data = as_called(*with_heterozygotes(*calls(individuals=individuals), added.ravel()), WHOLE)
    return replace(data, guidance=Guidance(trust_calls=True, assume_sequence=True))


def groups_of(data):
    return distinct_groups(Genome.of(data), data.samples.first, data.samples.last)


@pytest.mark.parametrize("history", [CONSTANT, BOTTLENECK, INBRED, GROWTH])
@pytest.mark.parametrize("individuals", [1, 4])
def test_clean_data_lose_no_times(history, individuals):
    found = estimate_size_history(cohort(history, individuals=individuals))
    assert "predicts" not in reasons(found)
    assert found.generation[-1] > 80_000


def test_the_times_that_collapsed_repeats_bend_are_left_out(caplog):
    with caplog.at_level(logging.INFO, "coalhmm"):
        found = estimate_size_history(clustered(60, 100, 5_000, individuals=3))
    assert "dense in differences" in reasons(found)
    assert "are left out" in caplog.text
    assert worst(found, 10_000, 4_000) < 0.35
    assert found.history.size_at(300_000) == pytest.approx(10_000, rel=0.35)


def test_clusters_that_spoil_every_time_are_refused_after_few_passes(monkeypatch):
    passes, call = [], Likelihood.__call__
    monkeypatch.setattr(Likelihood, "__call__", lambda *args: passes.append(1) or call(*args))
    with pytest.raises(InputError, match=r"side by side.*--exclude-mask"):
        estimate_size_history(clustered(800, 4, 40))
    assert len(passes) < 130


def test_a_bounded_share_of_very_rich_data_is_fitted(monkeypatch):
    monkeypatch.setattr(penalised, "_AMPLE_WINDOWS", 6e5)
    monkeypatch.setattr(penalised, "_BASES_A_WINDOW", 1e6)
    found = estimate_size_history(cohort(individuals=12))
    assert 0.3 < found.parameters["share_fitted"] < 0.7
    assert worst(found, 10_000) < 0.35


@pytest.mark.parametrize("individuals", [1, 3])
def test_short_scaffolds_give_the_size_at_the_times_that_they_show(individuals):
    data = as_called(*calls(individuals=individuals), np.arange(0, 20_000_000, 15_000))
    assert min(own.num_sites for own in data.haplotypes) == 0
    found = estimate_size_history(data)
    assert "too short" in reasons(found)
    assert 1_500 < found.generation[0] < 4_000
    assert worst(found, 10_000) < 0.35


def test_a_psmcfas_homozygous_scaffolds_count(tmp_path):
    positions = calls(SizeHistory.constant(2_000), 3e7)[1]
    assert worst(estimate_size_history(psmcfa(tmp_path / "a.psmcfa", positions, 3e7, 500)), 2_000) < 0.35


@pytest.mark.parametrize(
    ("size", "recombination", "length"), [(100_000, 7 * RATE, 2e6), (500_000, RATE, 2e6)]
)
def test_bins_with_many_recombinations_give_the_size_and_the_rate(tmp_path, size, recombination, length):
    positions = calls(SizeHistory.constant(size), length, recombination=recombination, overlap=1)[1]
    found = estimate_size_history(psmcfa(tmp_path / "a.psmcfa", positions, length, int(length / 100)))
    assert worst(found, size) < 0.35
    assert found.recombination_rate == pytest.approx(recombination, rel=0.35)
    assert found.generation[-1] < 4 / (2 * 100 * RATE)


def test_a_psmcfa_without_a_heterozygote_is_refused(tmp_path):
    with pytest.raises(InputError, match="no heterozygous bin"):
        psmcfa(tmp_path / "a.psmcfa", np.zeros(0, int), 1e4, 50)


def test_times_younger_than_the_false_heterozygotes_are_left_out():
    found = estimate_size_history(miscalled([1.0], [1e-4]))
    assert "false heterozygotes" in reasons(found)
    assert found.generation[0] > 1e-4 / (2 * RATE)


def test_low_depth_splits_the_samples_only_where_it_is_not_known():
    data = miscalled([0.15, 1.0, 1.0], [0.0, 0.0, 0.0])
    assert not groups_of(data)
    assert [own.members.tolist() for own in groups_of(replace(data, noise=None))] == [[0], [1, 2]]


@pytest.mark.parametrize("share", [0.5, 0.9, 1.0])
def test_runs_of_homozygosity_do_not_split_the_samples(share):
    genotypes, positions = calls(individuals=3)
    in_run = (positions % 5e6 < share * 5e6) & (np.random.default_rng(1).random(len(positions)) > 0.01)
    genotypes[in_run, 1] = genotypes[in_run, 0]
    assert not groups_of(as_called(genotypes, positions, WHOLE))


@pytest.mark.parametrize(
    ("name", "mask"),
    [
        ("human/NA20787.chr21.vcf.gz", None),
        ("human/NA20787.chr21.vcf.gz", "chr21"),
        ("nonhuman/pinf_sc50.vcf.gz", None),
        pytest.param("human/shapeit4_reference.bcf", None, marks=pytest.mark.verify),
        pytest.param("human/shapeit4_reference.bcf", "chr20", marks=pytest.mark.verify),
    ],
)
def test_real_genomes_give_a_long_curve(shared_data, name, mask):
    keep = mask and shared_data / f"masks/pilot.b37.{mask}.bed.gz"
    found = estimate_size_history(coalhmm.load(shared_data / name, mutation_rate=1.25e-8, keep_mask=keep))
    assert found.generation[-1] > 100 * found.generation[0]


@pytest.mark.verify
@pytest.mark.parametrize("individuals", [1, 3, 12])
@pytest.mark.parametrize("scaffold", [15_000, 30_000_000])
def test_the_ends_of_the_reported_range_are_right(individuals, scaffold):
    edges = np.arange(0, 30_000_001, scaffold)
    each = (calls(length=3e7, individuals=individuals, seed=seed, overlap=1) for seed in range(501, 506))
    assert max(worst(estimate_size_history(as_called(*own, edges)), 10_000) for own in each) < 0.35
