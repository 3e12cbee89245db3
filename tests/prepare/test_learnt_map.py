"""Local recombination rates, learnt where no map is given."""

from dataclasses import replace
from functools import cache

import msprime
import numpy as np
import pytest

import coalhmm
from coalhmm import Haplotypes, InputError, RateMap, load
from coalhmm.bench import Scenario, perturb, simulate
from coalhmm.prepare.entry import prepare
from coalhmm.prepare.local_rates import nearby
from simulations import sweeps

RATE, LENGTH = 1.25e-8, 6_000_000
RATES = {"mutation_rate": RATE, "recombination_rate": RATE}


@cache
def dataset(genetic_map="hotspots", haplotypes=40, length=LENGTH, seed=31):
    rates = {"mutation_rate": RATE} if isinstance(genetic_map, RateMap) else RATES
    shape = {"haplotypes": haplotypes, "length": length, "genetic_map": genetic_map}
    return simulate(Scenario(demography=1e4, ancestry_model=msprime.SMCK(1), **shape, **rates), seed)


def prepared(source, *, data="sequence", pairs="within", **told):
    return prepare(load(source, **(told or RATES)), data=data, pairs=pairs).cohort


def learnt(source, **options):
    return prepared(source, **options).contigs[0].genetic_map


def rate_in(genetic_map, start, end):
    return np.ptp(genetic_map.at([start, end])) / (end - start)


def rmse(truth, **told):
    cohort, pairs = load(truth.haplotypes, mutation_rate=RATE, population_size=1e4, **told), truth.pairs(256)
    at = np.arange(0, truth.haplotypes.end, 3000)
    found = coalhmm.decode_asmc(cohort, data="sequence", pairs=list(zip(*pairs, strict=True)), at=at)["mean"]
    return np.sqrt(np.mean((found.values - truth.true_tmrca(*pairs, at)) ** 2))


def likeness(one, other, start=0, end=LENGTH):
    edges = np.arange(start, end, 20_000)
    return np.corrcoef(*(np.log(np.diff(own.at(edges))) for own in (one, other)))[0, 1]


def with_cold_region(length, rate):
    edges = np.array([0, length / 2 - 1e6, length / 2 + 1e6, length])
    return RateMap(edges, np.append(0, np.cumsum(np.diff(edges) * rate * np.array([1, 0.05, 1]))))


@pytest.mark.parametrize("reach", [1, 2, 9, 40])
def test_nearby_is_a_triangular_sum(reach):
    values = np.random.default_rng(reach).normal(size=30)
    weights = np.maximum(1 - abs(np.subtract.outer(range(30), range(30))) / reach, 0)
    np.testing.assert_allclose(nearby(values, reach), weights @ values, atol=1e-12)


@pytest.mark.parametrize("told", [{"recombination_rate": RATE}, {}], ids=["mean", "no rate"])
def test_half_of_the_lost_accuracy_is_won_back(told):
    truth = dataset(length=20_000_000)
    best, flat = (
        rmse(truth, genetic_map=truth.genetic_map),
        rmse(truth, recombination_rate=RATE, learn_map=False),
    )
    assert flat > 1.05 * best
    assert rmse(truth, **told) < (best + flat) / 2


def test_the_map_keeps_the_mean_and_is_recorded():
    cohort = prepared(dataset().haplotypes)
    assert cohort.parameters["recombination_map"] == "learnt"
    assert cohort.contigs[0].morgans == pytest.approx(RATE * LENGTH, rel=0.005)
    assert likeness(cohort.contigs[0].genetic_map, dataset().genetic_map) > 0.6


@pytest.mark.parametrize("data", ["sequence", "array"])
def test_a_flat_map_stays_flat(data):
    truth = dataset(None)
    calls = truth.haplotypes
    calls = calls.take_sites(np.isin(calls.positions, truth.positions)) if data == "array" else calls
    cohort = prepared(calls, data=data, **RATES, population_size=1e4)
    assert cohort.contigs[0].genetic_map.is_only_a_rate
    assert "recombination_map" not in cohort.parameters


def test_a_given_map_a_small_sample_and_the_option_are_left_alone():
    calls, flat = dataset().haplotypes, RateMap.flat(RATE)
    assert learnt(calls, mutation_rate=RATE, genetic_map=flat) is flat
    assert learnt(calls, **RATES, learn_map=False).is_only_a_rate
    assert learnt(dataset(haplotypes=6).haplotypes).is_only_a_rate


def test_a_benchmark_learns_only_where_it_hides_the_map():
    assert not dataset(None).cohort.guidance.learn_map
    assert prepare(perturb.flat_map(dataset()).cohort, data="sequence").cohort.parameters["recombination_map"]


def test_one_genome_without_a_rate_gets_a_fitted_one():
    cohort = prepared(dataset(None, 2, 30_000_000).haplotypes, mutation_rate=RATE)
    assert cohort.parameters["recombination_map"] == "fitted"
    assert cohort.contigs[0].genetic_map.mean_rate == pytest.approx(RATE, rel=0.25)


def test_a_rate_that_the_data_cannot_show_is_asked_for():
    with pytest.raises(InputError, match=r"too few differences.*--recombination-rate"):
        prepared(Haplotypes.from_matrix([[0, 1]], [5], span=(0, 1000)), mutation_rate=RATE)
    with pytest.raises(InputError, match="No recombination rate"):
        prepared(dataset().haplotypes, data="array", population_size=1e4)


def test_the_map_is_the_same_for_any_pairs_or_prior():
    calls = dataset().haplotypes
    unsure = np.zeros_like(calls.heterozygous)
    unsure[:, ::40] = calls.heterozygous[:, ::40]
    calls = replace(calls, unsure=unsure)
    one, other = learnt(calls), learnt(calls, pairs=3, **RATES, population_size=500)
    np.testing.assert_array_equal([one.positions, one.cumulative], [other.positions, other.cumulative])


def test_unphased_genotypes_show_the_map():
    calls = replace(perturb.phase_switches(dataset(), 0.5).haplotypes, unphased=dict.fromkeys(range(20), 1))
    assert likeness(learnt(calls), dataset().genetic_map) > 0.6


def test_a_gap_gets_the_mean_rate():
    found = learnt(dataset().haplotypes, **RATES, exclude_mask=coalhmm.Mask.of([2e6], [3e6]))
    assert rate_in(found, 2.1e6, 2.9e6) == pytest.approx(RATE)


def test_each_contig_without_a_map_gets_its_own():
    truth, edges = dataset(), [0, 1e6, 3e6, 3_000_500, LENGTH]
    at, matrix = truth.haplotypes.positions, truth.haplotypes.matrix()
    contigs = [
        Haplotypes.from_matrix(
            matrix[(a <= at) & (at < b)], at[(a <= at) & (at < b)], contig=name, span=(a, b)
        )
        for name, a, b in zip("abcd", edges, edges[1:], strict=False)
    ]
    found = {
        own.haplotypes.contig: own.genetic_map
        for own in prepared(contigs, **RATES, genetic_map={"a": truth.genetic_map}).contigs
    }
    assert found["a"] is truth.genetic_map
    assert likeness(found["b"], truth.genetic_map, 1e6, 3e6) > 0.6
    assert likeness(found["d"], truth.genetic_map, 3.1e6) > 0.6


def european(data, seed, length, selection, genetic_map=None):
    frequency = sweeps.trajectory(sweeps.europeans(), selection, began=200)
    calls = sweeps.chromosome(
        [seed], haplotypes=60, length=length, frequency=frequency, genetic_map=genetic_map
    )
    return calls.haplotypes if data == "sequence" else sweeps.on_array(calls.haplotypes, [seed])


def scan(calls, data, **told):
    rates = {"mutation_rate": sweeps.MUTATION_RATE, "recombination_rate": sweeps.RECOMBINATION_RATE}
    cohort = load(calls, **rates, demography=sweeps.europeans(), **told)
    return coalhmm.scan_selection(cohort, data=data, max_time=150, pairs=960)


@pytest.mark.parametrize("data", ["sequence", "array"])
def test_a_cold_region_gives_no_locus(data):
    calls = european(data, 41, 20_000_000, 0, with_cold_region(2e7, sweeps.RECOMBINATION_RATE))
    found, flat = (scan(calls, data, learn_map=learns) for learns in (True, False))
    inside = [own.windows["drc"][abs(own.windows["start"] - 1e7) < 1e6].mean() for own in (found, flat)]
    assert inside[1] > 3 * flat.windows["drc"].median()
    assert inside[0] < 2 * found.windows["drc"].median()
    assert found.loci.empty


@pytest.mark.parametrize("data", ["sequence", "array"])
def test_a_sweep_is_not_taken_for_a_cold_region(data):
    calls = european(data, 42, 20_000_000, 0.1)
    found, told = (scan(calls, data, learn_map=learns).windows for learns in (True, False))
    assert told["drc"].max() > 4 * told["drc"].median()
    assert found["drc"].max() > 0.8 * told["drc"].max()


@pytest.mark.verify
def test_ne_is_within_four_percent():
    times, logs = np.geomspace(1e3, 5e4, 50), []
    for seed in range(51, 55):
        estimate = coalhmm.estimate_size_history(
            load(dataset(length=30_000_000, seed=seed).haplotypes, **RATES)
        )
        logs.append(np.log(estimate.history.size_at(times) / 1e4))
    assert np.exp(np.mean(logs)) == pytest.approx(1, abs=0.04)


def test_without_a_rate_a_crash_or_a_deep_split_is_not_taken_for_hotspots():
    split = msprime.Demography.isolated_model([10_000, 5000, 10_000])
    split.add_population_split(30_000, derived=[0, 1], ancestral=2)
    crash = coalhmm.SizeHistory([0, 25], [30, 10_000])
    for model in ({"demography": crash}, {"demography": split, "populations": ("pop_0", "pop_1")}):
        scenario = Scenario(haplotypes=24, length=1.5e7, ancestry_model=msprime.SMCK(1), **model, **RATES)
        found = prepared(simulate(scenario, 9).haplotypes, mutation_rate=RATE)
        assert found.parameters["mean_recombination_rate"] == pytest.approx(RATE, rel=0.35)
