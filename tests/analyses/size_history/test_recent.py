"""Recent sizes from shared haplotypes: on arrays, as their prior, and at the young end of a sequence."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import msprime
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import coalhmm
from coalhmm import Cohort, Haplotypes, InputError, SizeHistory
from coalhmm.bench import Scenario, simulate, write_plink_map, write_vcf
from coalhmm.cli.main import main
from coalhmm.data.cohort import Contig
from coalhmm.data.rates import RateMap
from coalhmm.prepare.entry import prepare
from coalhmm.simd import LANES
from coalhmm.sizes import cells, recent, sharing
from simulations import recent_sizes

RATE, SIZE = 1e-8, 1500
TIMES = np.geomspace(15, 100, 12)
ALONE = coalhmm.Execution(threads=1)
EAGLE = Path(__file__).parents[4] / "shared/data/human/eagle_phased.vcf.gz"


@cache
def chromosome(seed, data="array", haplotypes=160):
    scenario = Scenario(
        data=data,
        demography=SIZE,
        haplotypes=haplotypes,
        length=4e7,
        density=100,
        mutation_rate=1e-8,
        recombination_rate=RATE,
    )
    return simulate(scenario, seed)


def cohort(change=lambda matrix, seed: matrix, ploidy=2, count=5):
    """Chromosomes of 40 cM. `change` takes and gives (sites, haplotypes) alleles."""
    contigs = []
    for seed in range(1, count + 1):
        data = chromosome(seed).haplotypes
        matrix = change(data.matrix(), seed)
        calls = Haplotypes.from_matrix(matrix, data.positions, contig=str(seed), ploidy=ploidy)
        contigs.append(Contig(calls, RateMap.flat(RATE)))
    return Cohort(tuple(contigs))


def sizes(data, **options):
    found = coalhmm.estimate_size_history(data, data="array", **options)
    assert found.generation[0] < TIMES[0] < TIMES[-1] < found.generation[-1]
    return np.interp(TIMES, found.generation, found.ne)


@cache
def clean():
    return sizes(cohort())


def test_an_array_shows_its_size_inside_the_band():
    found = coalhmm.estimate_size_history(cohort(), data="array", generation_time=2)
    assert list(found.to_frame()) == ["generation", "ne", "lower", "upper", "years"]
    np.testing.assert_allclose(clean(), SIZE, rtol=0.2)
    assert ((found.lower < SIZE) & (found.upper > SIZE)).all()
    assert np.interp(30, found.generation, found.upper / found.lower) < 1.8
    np.testing.assert_allclose(found.history.size_at(TIMES), clean(), rtol=0.05)
    assert found.history.mean_time == pytest.approx(2 * SIZE, rel=0.5)


def test_phase_plays_no_part():
    def unphased(matrix, seed):
        return np.sort(matrix.reshape(len(matrix), -1, 2)).reshape(matrix.shape)

    np.testing.assert_allclose(sizes(cohort(unphased)), clean(), rtol=1e-3)


def miscalled(matrix, seed, rate=0.002):
    return matrix ^ (np.random.default_rng(seed).random(matrix.shape) < rate)


def with_missing_calls(matrix, seed):
    absent = np.random.default_rng(seed).random((len(matrix), matrix.shape[1] // 2)) < 0.08
    return np.where(absent.repeat(2, axis=1), -1, matrix)


def with_failed_samples(matrix, seed):
    return np.hstack([matrix, np.full((len(matrix), 24), -1)])


def with_relatives(matrix, seed):
    """Adds a duplicate of one individual, and two children each of eight couples."""
    rng, added = np.random.default_rng(seed), [matrix[:, :2]]
    for parent in np.arange(2, 18).reshape(-1, 2).repeat(2, axis=0).ravel():
        copy = (rng.integers(2) + np.cumsum(rng.random(len(matrix)) < 0.4 / len(matrix))) % 2
        added.append(matrix[np.arange(len(matrix)), 2 * parent + copy, None])
    return np.hstack([matrix, *added])


@pytest.mark.parametrize("damage", [miscalled, with_missing_calls, with_failed_samples, with_relatives])
def test_damage_leaves_the_estimate(damage):
    assert abs(np.log(sizes(cohort(damage)) / clean()).mean()) < 0.1
    np.testing.assert_allclose(sizes(cohort(damage)), SIZE, rtol=0.2)


def test_a_stated_rate_of_miscalls_is_allowed_for():
    noisy = cohort(lambda matrix, seed: miscalled(matrix, seed, 0.008))
    np.testing.assert_allclose(sizes(noisy, genotype_error=0.008), SIZE, rtol=0.2)


def test_haploids_give_the_same_sizes():
    np.testing.assert_allclose(sizes(cohort(ploidy=1)), clean(), rtol=0.1)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: cohort(lambda matrix, _: matrix[:, :12]), "only 12 well-called"),
        (lambda: cohort(lambda matrix, _: matrix[:, ::2].repeat(2, axis=1)), "add --inbred"),
        (lambda: cohort(lambda matrix, _: 0 * matrix), "share too few"),
        (
            lambda: cohort(lambda matrix, s: np.random.default_rng(s).permuted(matrix, axis=1)),
            "share too few",
        ),
        (lambda: Cohort((replace(cohort().contigs[0], recombination=RateMap.flat(1e-10)),)), "map's units"),
    ],
)
def test_a_cohort_that_shows_nothing_is_refused(make, words):
    data = make()
    with pytest.raises(InputError, match=words):
        coalhmm.estimate_size_history(data, data="array")
    with pytest.raises(InputError, match=f"{words}.*--population-size"):
        coalhmm.decode_asmc(data, data="array", pairs=1)


def test_the_learnt_prior_finds_as_much_ibd_as_the_true_one_and_a_given_one_rules():
    def total(data):
        found = coalhmm.find_ibd(data, data="array", max_time=50, execution=ALONE)
        return (found["cm"] * found["score"]).sum()

    data = cohort(count=1)
    learnt = total(data)
    assert learnt == pytest.approx(total(data.with_history(SizeHistory.constant(SIZE))), rel=0.1)
    times = chromosome(1).true_tmrca(*np.triu_indices(160, 1), np.arange(2e5, 4e7, 4e5))
    assert learnt == pytest.approx(0.4 * np.count_nonzero(times < 50), rel=0.25)
    assert prepare(data.with_history(SizeHistory.constant(77)), data="array").prior.histories[0].sizes == [77]
    with pytest.raises(InputError, match="Watterson"):
        prepare(replace(data, prior="watterson"), data="array")


def test_the_commands_need_only_a_map(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dataset = chromosome(1)
    write_vcf(dataset.haplotypes, tmp_path / "in.vcf")
    write_plink_map(dataset.cohort.contigs[0], tmp_path / "in.map")

    def run(words):
        return CliRunner().invoke(main, [*words.split(), "in.vcf", "--data", "array", "--map", "in.map"])

    for words in (
        "ne -o ne.tsv",
        "ibd -o a.tsv --max-time 50 --no-plot",
        "ibd -o b.tsv --max-time 50 --no-plot --demography ne.yaml",
        "asmc -o b.zarr --pairs 2 --demography ne.yaml",
    ):
        assert (result := run(words)).exit_code == 0, result.output
    table = pd.read_csv("ne.tsv", sep="\t")
    assert list(table) == ["generation", "ne", "lower", "upper"]
    assert table["ne"].median() == pytest.approx(SIZE, rel=0.3)
    learnt, given = (pd.read_table(f"{name}.tsv").eval("cm * score").sum() for name in "ab")
    assert learnt == pytest.approx(given, rel=0.01)
    assert "cannot show the sizes behind" in run("asmc -o a.zarr --pairs 2").output
    assert "--each needs sequence" in run("ne -o c.tsv --each").output
    assert "for sequence data" in run("ne -o c.tsv --pairs 5").output


def test_a_cohorts_sequence_reaches_towards_the_present():
    dataset = chromosome(7, "sequence", 60)
    data = replace(dataset.cohort, prior=None)
    found, alone = (coalhmm.estimate_size_history(data, pairs=pairs) for pairs in (None, 4))
    assert found.generation[0] < 12 < alone.generation[0]
    assert found.generation[-1] > 3000
    assert (np.diff(np.log(found.generation)) > 0.02).all()
    np.testing.assert_allclose(
        np.interp(np.geomspace(15, 3000, 20), found.generation, found.ne), SIZE, rtol=0.3
    )
    np.testing.assert_allclose(found.history.size_at(found.generation), found.ne, rtol=0.15)
    assert ((found.lower < SIZE) & (found.upper > SIZE))[found.generation < 100].all()


@pytest.mark.skipif(not EAGLE.exists(), reason="needs the public files")
def test_real_europeans_have_grown():
    found = coalhmm.estimate_size_history(coalhmm.load(EAGLE, recombination_rate=1.9e-8), data="array")
    assert 3e4 < found.history.size_at(30) < 1e6
    assert found.history.size_at(30) > 3 * found.history.size_at(1000)


def plain_chances(data, rows):
    """The definition, for one contig without missing calls."""
    contig = data.contigs[0]
    sites, slots = cells._slots(contig)
    laid_out = cells.lay_out([contig], rows, 0.0)
    count, word = len(laid_out.scale), slots // 32
    genotypes = contig.haplotypes.matrix()[sites][:, rows].sum(axis=2)
    weight, frequency = laid_out.weights.ravel()[word], genotypes.mean(axis=1) / 2
    in_cell = word // len(cells.CLASSES) == np.arange(count)[:, None]
    scale = in_cell @ (weight * frequency * (1 - frequency)) * 2 * len(rows) / (2 * len(rows) - 1)
    sums, whole = np.zeros((2, sharing.BANDS)), np.zeros(sharing.BANDS)
    first, second = np.triu_indices(len(rows), 1)
    departures = genotypes - 2 * frequency[:, None]
    similarity = in_cell @ (weight[:, None] * departures[:, first] * departures[:, second])
    similarity += 2 * (1 + laid_out.inbreeding) * scale[:, None] / len(rows)
    opposite = in_cell @ (1.0 * (abs(genotypes[:, first] - genotypes[:, second]) == 2))
    breaks = opposite + np.vstack([opposite[1:], 0 * first]) >= 2
    for band, (near, far) in enumerate(zip(sharing.EDGES, sharing.EDGES[1:], strict=False)):
        for cell in range(count):
            product = similarity[cell] * similarity[cell + near : cell + far].sum(axis=0)
            between = breaks[cell + sharing.MARGIN + 1 : max(cell + near - sharing.MARGIN - 1, 0)]
            sums[:, band] += product.mean(), (product * ~between.any(axis=0)).mean()
            whole[band] += scale[cell] * scale[cell + near : cell + far].sum()
    return (sums / (4 * whole * (1 + max(laid_out.inbreeding, 0)) ** 2)).ravel()


def test_the_kernels_match_the_definition():
    data = cohort(lambda matrix, _: matrix[:, : 2 * LANES + 6], count=1)
    rows = cells.diploids(data)
    found = sharing.measure(cells.lay_out(data.contigs, rows, 0.0), len(rows))
    np.testing.assert_allclose(found.chances, plain_chances(data, rows), rtol=1e-3, atol=1e-6)


def test_the_gradient_is_that_of_the_likelihood():
    data = cohort(count=1)
    rows = cells.diploids(data)
    likelihood = recent._Likelihood.of(
        sharing.measure(cells.lay_out(data.contigs, rows, 0.0), len(rows)), 0.1, 3000
    )
    point = np.append(np.linspace(7, 8, len(recent.STARTS)), 0.1)
    nudged = [
        likelihood(point + own).value - likelihood(point - own).value for own in 1e-5 * np.eye(len(point))
    ]
    np.testing.assert_allclose(likelihood(point).gradient, np.divide(nudged, 2e-5), rtol=1e-4, atol=1e-6)


@pytest.mark.verify
@pytest.mark.parametrize("name", recent_sizes.HISTORIES)
def test_growth_and_a_crash_are_found_in_a_noisy_array(name):
    truth = recent_sizes.HISTORIES[name]
    data = recent_sizes.genome(truth, 300, 8, seed=50).cohort(300, errors=0.002, switches_per_cm=1)
    is_steady = truth.size_at(TIMES / 1.6) / truth.size_at(TIMES * 1.6) > 0.5
    np.testing.assert_allclose(sizes(data)[is_steady], truth.size_at(TIMES)[is_steady], rtol=0.3)


def test_old_times_behind_a_small_population_need_a_history():
    small = replace(cohort(), prior=None)
    for analysis in (coalhmm.decode_asmc, coalhmm.decode_joint, coalhmm.annotate):
        with pytest.raises(InputError, match="cannot show the sizes behind"):
            analysis(small, data="array", pairs=2)
    large = simulate(
        Scenario(
            data="array",
            demography=10_000,
            haplotypes=200,
            length=2e7,
            mutation_rate=1e-8,
            recombination_rate=RATE,
            ancestry_model=msprime.SMCK(1),
        )
    )
    found = coalhmm.decode_asmc(replace(large.cohort, prior=None), data="array", pairs=200)["mean"]
    assert found.mean() == pytest.approx(20_000, rel=0.3)
