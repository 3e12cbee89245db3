from dataclasses import replace

import msprime
import numpy as np
import pytest

import coalhmm
from coalhmm import Execution, Haplotypes, InputError, estimate_size_history
from coalhmm.analyses.size_history import draws, estimate_each_sample
from coalhmm.bench import simulate, standard
from coalhmm.data.cohort import Cohort, Contig
from coalhmm.data.diversity import watterson
from coalhmm.data.mask import Mask
from coalhmm.data.pairs import ListedPairs
from coalhmm.data.rates import RateMap
from coalhmm.sizes.penalised import fit_prior
from tests.analyses.size_history.genomes import BOTTLENECK, CONSTANT, RATE, cohort, error, miscalled, trees


def changed(base, **changes):
    contig = base.contigs[0]
    return replace(base, contigs=(replace(contig, haplotypes=replace(contig.haplotypes, **changes)),))


def coverage(found, truth):
    true = truth.size_at(found.generation)
    return np.mean((found.lower <= true) & (true <= found.upper))


def test_constant_size_and_the_recombination_rate_are_recovered():
    found = estimate_size_history(cohort())
    assert error(found, CONSTANT) < 0.1
    assert coverage(found, CONSTANT) > 0.9
    assert np.median(found.upper / found.lower) < 1.8
    assert found.recombination_rate == pytest.approx(RATE, rel=0.2)
    assert 300 < found.generation[0] < 2_000
    assert 100_000 < found.generation[-1] < 300_000


@pytest.mark.parametrize("recombination", [RATE / 5, pytest.param(3 * RATE, marks=pytest.mark.verify)])
def test_a_bottleneck_is_found_whatever_the_unknown_rate(recombination):
    found = estimate_size_history(cohort(BOTTLENECK, 5e7, recombination=recombination))
    assert found.history.size_at(8_000) == pytest.approx(4_000, rel=0.35)
    assert found.history.size_at(60_000) == pytest.approx(20_000, rel=0.25)
    assert found.recombination_rate == pytest.approx(recombination, rel=0.25)


def test_doubling_the_mutation_rate_halves_sizes_and_times():
    one, other = (estimate_size_history(cohort(options={"mutation_rate": k * RATE})) for k in (1, 2))
    np.testing.assert_allclose(one.ne, 2 * other.ne, rtol=1e-3)
    np.testing.assert_allclose(one.generation, 2 * other.generation, rtol=1e-3)


def test_a_genetic_map_is_used():
    edges = np.cumsum([0, *[48_000, 2_000] * 400])
    hotspots = msprime.RateMap(position=edges, rate=np.tile([1e-9, 3e-7], 400))
    data = [trees.__wrapped__(recombination=hotspots, seed=seed) for seed in (2, 3, 4)]
    mapped, flat = (
        estimate_size_history(
            Cohort(tuple(coalhmm.load(own, mutation_rate=RATE, **rate).contigs[0] for own in data))
        )
        for rate in ({"genetic_map": hotspots}, {"recombination_rate": hotspots.mean_rate})
    )
    assert error(mapped, CONSTANT) < 0.1
    assert mapped.parameters["map_factor"] == pytest.approx(1, abs=0.2)
    assert flat.parameters["map_factor"] < 0.5


def test_a_samples_own_mask_counts_like_the_shared_one():
    starts = np.arange(0, 2e7, 5_000)
    seen = Mask.of(starts, starts + 1_000)
    shared = estimate_size_history(cohort(options={"keep_mask": seen, "assume_sequence": True}))
    base = cohort(options={"assume_sequence": True})
    own = estimate_size_history(changed(base, uncalled={0: ~seen & base.contigs[0].haplotypes.called}))
    assert error(shared, CONSTANT) < 0.2
    times = np.geomspace(2e3, 1e5, 20)  # the shared mask shortens the contig, which moves the windows
    np.testing.assert_allclose(own.history.size_at(times), shared.history.size_at(times), rtol=0.03)


def test_missing_calls_do_not_bias_the_size():
    data = trees(length=4e6, individuals=10)
    genotypes = np.minimum(data.genotype_matrix(), 1)
    genotypes[np.random.default_rng(1).random(genotypes.shape) < 0.15] = -1
    gappy = Haplotypes.from_matrix(genotypes, data.sites_position, span=(0, 4e6))
    assert error(estimate_size_history(coalhmm.load(gappy, mutation_rate=RATE)), CONSTANT) < 0.15


def test_each_samples_lost_and_false_heterozygotes_are_allowed_for():
    data = miscalled([0.4, 0.7, 1.0], [0.0, 2e-5, 1e-4])
    assert error(estimate_size_history(data), CONSTANT) < 0.12
    assert max(error(own, CONSTANT) for own in estimate_each_sample(data).values()) < 0.2
    assert fit_prior(data).mean_time == pytest.approx(20_000, rel=0.1)
    assert watterson(data).mean_time == pytest.approx(20_000, rel=0.1)


def test_one_sample_at_low_depth_gives_the_right_size_by_every_estimator(monkeypatch):
    monkeypatch.setattr(draws, "_MOST_PATHS", 10)
    data = miscalled([0.5], [2e-5])
    for history in (watterson(data), fit_prior(data), estimate_size_history(data, method="xsmc").history):
        assert history.mean_time == pytest.approx(20_000, rel=0.1)


def test_every_contig_counts():
    short = [cohort(length=1e6, seed=seed).contigs[0] for seed in range(2, 22)]
    few, many = (estimate_size_history(Cohort(tuple(short[:count]))) for count in (2, 20))
    assert error(many, CONSTANT) < 0.12
    assert np.median(many.upper / many.lower) < np.median(few.upper / few.lower)
    assert many.generation[0] < few.generation[0] / 2


def test_repeating_a_pair_does_not_narrow_the_band():
    once, often = (estimate_size_history(cohort(), pairs=[(0, 1)] * count) for count in (1, 6))
    widths = [np.log(np.interp(2e4, own.generation, own.upper / own.lower)) for own in (once, often)]
    assert widths[1] == pytest.approx(widths[0], rel=0.2)


def test_haploids_are_paired_and_diploids_can_be_fitted_alone():
    data = trees(length=4e6, individuals=3)
    haploid = Haplotypes.from_matrix(data.genotype_matrix() > 0, data.sites_position, ploidy=1, span=(0, 4e6))
    assert estimate_size_history(coalhmm.load(haploid, mutation_rate=RATE)).parameters["pairs"] == 3
    diploid = cohort(length=4e6, individuals=3)
    each = estimate_each_sample(diploid)
    assert tuple(each) == diploid.samples.names
    np.testing.assert_array_equal(
        each[diploid.samples.names[1]].ne, estimate_size_history(diploid, pairs=[(2, 3)]).ne
    )


def test_data_without_recombination_are_refused():
    with pytest.raises(InputError, match="too evenly spread"):
        estimate_size_history(cohort(length=1e7, recombination=0))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "psmc"}, "one of penalised, xsmc"),
        ({"rounds": 2}, "goes with --method xsmc"),
        ({"method": "xsmc", "rounds": 0}, "whole number"),
        ({"level": 90}, "between 0 and 1"),
        ({"generation_time": float("nan")}, "generation time"),
        ({"execution": Execution(shard=(1, 2))}, "--shard does not apply"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        estimate_size_history(cohort(), **options)


def test_smoothed_hazard_recovers_the_history_of_its_draws():
    times = np.sort(BOTTLENECK.quantile(np.random.default_rng(1).random(100_000)))
    at = np.array([2e3, 8e3, 4e4])
    np.testing.assert_allclose(draws.smoothed_sizes(times, at), BOTTLENECK.size_at(at), rtol=0.08)


def test_the_papers_estimator_sees_a_bottleneck_and_iterates_from_its_last_estimate(monkeypatch):
    monkeypatch.setattr(draws, "_MOST_PATHS", 10)
    data = cohort(BOTTLENECK, options={"recombination_rate": RATE, "population_size": 20_000})
    once, twice = (estimate_size_history(data, method="xsmc", rounds=rounds) for rounds in (1, 2))
    assert once.history.size_at(6_000) < 7_000
    assert once.history.size_at(40_000) == pytest.approx(20_000, rel=0.2)
    again = estimate_size_history(data.with_history(once.history), method="xsmc", seed=2)
    np.testing.assert_array_equal(twice.ne, again.ne)


def test_prior_is_deterministic_and_follows_the_history():
    data = cohort(BOTTLENECK, 5e6, 10)
    prior = fit_prior(data)
    np.testing.assert_array_equal(prior.sizes, fit_prior(data).sizes)
    assert prior.mean_time == pytest.approx(BOTTLENECK.mean_time, rel=0.2)
    assert prior.size_at(8_000) < prior.size_at(50_000) / 2.5
    assert 20 <= len(prior.times) <= 35


def test_prior_uses_no_phase_that_is_not_there():
    data = trees(length=2e6, individuals=5)
    phased = np.minimum(data.genotype_matrix(), 1)
    priors = []
    for genotypes in (phased, np.sort(phased.reshape(-1, 5, 2)).reshape(-1, 10)):
        own = Haplotypes.from_matrix(genotypes, data.sites_position, span=(0, 2e6))
        contig = Contig(replace(own, unphased={3: 1}), None, RateMap.flat(RATE))
        priors.append(fit_prior(Cohort((contig,))))
    np.testing.assert_array_equal(priors[0].sizes, priors[1].sizes)


def test_prior_of_inbred_lines_comes_from_pairs_across_them():
    data = trees(length=2e6, individuals=5)
    doubled = np.repeat(data.genotype_matrix() > 0, 2, axis=1)
    lines = Haplotypes.from_matrix(doubled, data.sites_position, span=(0, 2e6))
    assert fit_prior(coalhmm.load(lines, mutation_rate=RATE)).mean_time == pytest.approx(20_000, rel=0.25)


@pytest.mark.parametrize("sites", [0, 50])
def test_prior_of_identical_haplotypes_is_wattersons(sites):
    data = Haplotypes.from_matrix(np.ones((sites, 4)), np.arange(sites), span=(0, 1e5))
    same = Cohort((Contig(data, None, RateMap.flat(RATE)),))
    assert fit_prior(same).sizes.tolist() == watterson(same).sizes.tolist()


def test_prior_of_a_short_region_is_nearly_constant():
    spans = [np.ptp(np.log(fit_prior(cohort(length=3e5, individuals=10, seed=s)).sizes)) for s in range(2, 8)]
    assert np.median(spans) < 0.4


def test_prior_needs_two_haplotypes():
    data = Haplotypes.from_matrix(np.ones((3, 1)), [1, 2, 3], ploidy=1)
    with pytest.raises(InputError, match="--demography"):
        fit_prior(Cohort((Contig(data, None, RateMap.flat(RATE)),)))


def test_agrees_with_psmc_on_a_human_chromosome(shared_data):
    found = estimate_size_history(
        coalhmm.load(shared_data / "smc/NA12878_chr22.psmcfa", mutation_rate=1.25e-8)
    )
    psmc = coalhmm.size_history(shared_data / "smc/NA12878_chr22.psmc", mutation_rate=1.25e-8)
    assert error(found, psmc) < 0.25
    assert coverage(found, psmc) > 0.9


@pytest.mark.verify
def test_bands_cover_the_truth():
    found = [estimate_size_history(cohort(BOTTLENECK, 5e7, seed=seed)) for seed in range(101, 111)]
    assert np.mean([coverage(own, BOTTLENECK) for own in found]) > 0.8


@pytest.mark.verify
def test_decoding_with_the_fitted_prior_is_as_good_as_with_the_truth():
    dataset = simulate(standard("sequence", length=5e6, haplotypes=100), 1)
    first, second = dataset.pairs(128)
    truth, errors = dataset.true_tmrca(first, second), []
    for data in (dataset.cohort, replace(dataset.cohort, prior="auto")):
        result = coalhmm.decode_asmc(
            data, data="sequence", pairs=ListedPairs(first, second), at=dataset.positions
        )
        errors.append(np.sqrt(np.mean((result["mean"].values - truth) ** 2)))
    assert errors[1] < 1.03 * errors[0]
