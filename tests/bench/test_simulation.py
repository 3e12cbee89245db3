from dataclasses import replace

import demes
import msprime
import numpy as np
import pytest

from coalhmm.bench import Scenario, simulate, standard
from coalhmm.bench.arrays import MAF_EDGES, MAF_SHARES
from coalhmm.bench.hotspots import hotspot_map
from coalhmm.bench.resolve import resolve
from coalhmm.data.history import SizeHistory
from coalhmm.errors import InputError
from tests.bench.helpers import SMALL, small


def test_haplotypes_are_the_trees_polymorphic_sites():
    dataset = small(mutation_rate=1e-6, length=50_000)
    genotypes = dataset.trees.genotype_matrix()
    variable = np.ptp(genotypes, axis=1) > 0
    assert len(genotypes) > 4096
    assert not variable.all()
    np.testing.assert_array_equal(dataset.haplotypes.matrix(), genotypes[variable])
    np.testing.assert_array_equal(dataset.haplotypes.positions, dataset.trees.sites_position[variable])


def test_an_array_is_part_of_the_sequence_with_the_stated_density_and_spectrum():
    shape = {"haplotypes": 300, "length": 1_000_000, "density": 500}
    array, sequence = small("array", **shape), small("sequence", **shape)
    np.testing.assert_array_equal(array.haplotypes.positions, sequence.positions)
    kept = np.isin(sequence.haplotypes.positions, array.positions)
    np.testing.assert_array_equal(array.haplotypes.matrix(), sequence.haplotypes.matrix()[kept])
    frequency = array.haplotypes.matrix().mean(axis=1)
    counts = np.histogram(np.minimum(frequency, 1 - frequency) + 1e-9, [0, *MAF_EDGES, 1])[0]
    assert counts.sum() == 500
    np.testing.assert_allclose(counts, 500 * np.array(MAF_SHARES), atol=1)


def test_times_and_diversity_follow_the_history():
    history = SizeHistory([0, 2000], [1500, 12_000])
    scenario = Scenario(**SMALL | {"demography": history, "haplotypes": 4, "length": 20e6})
    dataset = simulate(scenario, 3)
    truth = dataset.true_tmrca(*dataset.pairs(), np.arange(0, 20e6, 5000))
    assert truth.mean() == pytest.approx(history.mean_time, rel=0.1)
    assert (truth < 2000).mean() == pytest.approx(1 - history.survival(2000), abs=0.06)
    assert dataset.trees.diversity() == pytest.approx(2 * 1.5e-8 * truth.mean(), rel=0.05)


def test_hotspot_maps_are_seeded_uneven_and_simulated():
    one, again, other = (hotspot_map(5e6 + 7, 1.66e-8, seed) for seed in (1, 1, 2))
    assert one.at(5e6 + 7) == pytest.approx(1.66e-8 * (5e6 + 7))
    assert one.at(2e6) == again.at(2e6) != other.at(2e6)
    dataset = small(genetic_map="hotspots", length=2_000_000)
    edges = np.arange(0, 2e6 + 1, 2000)
    hottest = np.argsort(np.diff(dataset.genetic_map.at(edges)))[-50:]
    breakpoints = np.histogram(dataset.trees.breakpoints(as_array=True), edges)[0]
    assert breakpoints[hottest].sum() > 0.6 * breakpoints.sum()


def test_a_stretch_of_a_map_file_starts_at_zero(tmp_path):
    path = tmp_path / "two.map"
    path.write_text("1 a 0 1\n1 b 9 1000000\n2 c 0 0\n2 d 0.1 200000\n2 e 0.1 300000\n2 f 0.5 500000\n")
    changes = {"recombination_rate": None, "genetic_map": path, "start": 100_000, "length": 300_000}
    scenario = Scenario(**SMALL | changes, contig="chr2")
    dataset = simulate(scenario)
    np.testing.assert_allclose(dataset.genetic_map.at([0, 1e5, 2e5, 3e5]), [0, 5e-4, 5e-4, 2.5e-3])
    assert np.histogram(dataset.trees.breakpoints(as_array=True), [100_001, 199_999])[0] == 0
    with pytest.raises(InputError, match="maps 1, 2"):
        simulate(replace(scenario, contig=None))
    with pytest.raises(InputError, match="ends at 700,000"):
        simulate(replace(scenario, length=600_000))


@pytest.mark.parametrize("form", ["msprime", "demes", "file"])
def test_each_pair_of_populations_gets_its_own_history(form, tmp_path):
    model = msprime.Demography()
    for name, size in {"A": 1000, "B": 3000, "root": 2000}.items():
        model.add_population(name=name, initial_size=size)
    model.add_population_split(time=5000, derived=["A", "B"], ancestral="root")
    demes.dump(model.to_demes(), tmp_path / "model.yaml")
    demography = {"msprime": model, "demes": model.to_demes(), "file": str(tmp_path / "model.yaml")}[form]
    dataset = simulate(Scenario(**SMALL | {"demography": demography}, populations=("B", "A")))
    first, second = np.array([0, 10, 0]), np.array([9, 19, 10])
    within_b, within_a, across = (dataset.prior.histories[i] for i in dataset.prior.history_of(first, second))
    assert [within_b.size_at(100), within_a.size_at(100)] == pytest.approx([3000, 1000], rel=1e-3)
    assert across.mean_time == pytest.approx(9000, rel=1e-2)
    youngest = dataset.true_tmrca(first, second).min(axis=1)
    assert youngest[:2].max() < 5000 < youngest[2]


def test_a_species_gives_its_models_mutation_rate_and_its_chromosomes_recombination_rate():
    setup = resolve(Scenario(species="HomSap", demography="OutOfAfrica_3G09:CEU", contig="chr20"))
    assert setup.mutation_rate == 2.35e-8
    assert setup.genetic_map.mean_rate == pytest.approx(1.6789e-8, rel=1e-3)
    assert setup.samples == {"CEU": 150}
    plain = resolve(Scenario(species="CanFam"))
    assert (plain.mutation_rate, plain.prior.histories[0].mean_time) == pytest.approx((4e-9, 26_000))


def test_the_standard_scenario_is_one_european_population():
    dataset = simulate(standard("array", haplotypes=10, length=2e5))
    assert dataset.trees.num_populations == 1
    assert dataset.true_history.size_at(1500) < 5000 < dataset.true_history.size_at(10)
    assert (dataset.mutation_rate, dataset.genetic_map.mean_rate) == pytest.approx((1.65e-8, 1.66e-8))


def test_the_cache_returns_the_same_data_and_notices_every_change(tmp_path):
    scenario = Scenario(**SMALL)
    simulate(scenario, cache=tmp_path)
    again = simulate(replace(scenario, data="array", name="other"), cache=tmp_path)
    np.testing.assert_array_equal(again.haplotypes.matrix(), small("array").haplotypes.matrix())
    assert len(list(tmp_path.glob("trees/*.pickle"))) == 1
    changes = [{"demography": 9000}, {"mutation_rate": 1e-8}, {"genetic_map": "hotspots"}, {"haplotypes": 4}]
    changes += [
        {"ancestry_model": msprime.SmcApproxCoalescent()},
        {"ancestry_model": msprime.StandardCoalescent()},
    ]
    for change in changes:
        simulate(replace(scenario, **change), cache=tmp_path)
    simulate(scenario, 2, cache=tmp_path)
    assert len(list(tmp_path.glob("trees/*.pickle"))) == 2 + len(changes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"haplotypes": 5}, "whole diploids"),
        ({"length": "5Mb"}, "must be a number"),
        ({"length": 10.5}, "whole number"),
        ({"length": 1e12}, "limit"),
        ({"haplotypes": 10**8}, "limit"),
        ({"mutation_rate": 1.25}, "per base"),
        ({"data": "wgs"}, '"array" or "sequence"'),
        ({"mutation_rate": None}, "needs a mutation_rate or a species"),
        ({"recombination_rate": None}, "needs a recombination_rate or a species"),
        ({"demography": None}, "needs a demography or a species"),
        ({"demography": "missing.demo"}, "is not a file"),
        ({"demography": -5}, "above zero"),
        ({"genetic_map": "chr2.map"}, "not both"),
        ({"genetic_map": 5, "recombination_rate": None}, "A genetic map is"),
        ({"populations": ["CEU"]}, "has only one"),
        ({"start": 1000}, "needs a map"),
        ({"panmictic": "no"}, "true or false"),
        ({"species": "HomSap", "demography": "OutOfAfrica_3G09"}, "YRI, CEU, CHB"),
        ({"species": "HomSap", "demography": "OutOfAsia"}, "OutOfAfrica_3G09"),
        ({"ancestry_model": "wright"}, "msprime cannot simulate"),
    ],
)
def test_a_faulty_scenario_is_refused_with_its_cause(change, message):
    with pytest.raises(InputError, match=message):
        simulate(Scenario(**SMALL | change))


def test_a_model_with_its_own_recombination_rate_is_simulated_at_it():
    cattle = Scenario(species="BosTau", demography="HolsteinFriesian_1B16", contig="5")
    assert resolve(cattle).genetic_map.mean_rate / 3.66e-9 == pytest.approx(1)
    assert resolve(replace(cattle, recombination_rate=1e-8)).genetic_map.mean_rate / 1e-8 == pytest.approx(1)


def test_linear_growth_and_selfing_are_simulated():
    builder = demes.Builder(defaults={"epoch": {"selfing_rate": 0.5}})
    line = {"end_size": 8000, "size_function": "linear"}
    builder.add_deme("P", epochs=[{"start_size": 4000, "end_time": 1000}, line])
    setup = resolve(Scenario(demography=builder.resolve(), mutation_rate=1e-8, recombination_rate=3e-8))
    sizes = setup.demography.debug().population_size_trajectory([0, 500, 2000])[:, 0]
    np.testing.assert_allclose(sizes, [6000, 4500, 3000], rtol=2e-3)
    assert setup.genetic_map.mean_rate / 2e-8 == pytest.approx(1)


@pytest.mark.parametrize("start", [0, 15_500_000, 29_500_000])
def test_an_unmapped_start_recombines_as_it_does_for_a_map_file(tmp_path, start):
    path = tmp_path / "late.txt"
    path.write_text("chr pos rate cM\n22 16000000 1 0\n22 30000000 2 14\n22 50000000 0 54\n")
    stretch = SMALL | {"recombination_rate": None, "start": start, "length": 1e6}
    from_file, from_object = (
        resolve(Scenario(**stretch | {"genetic_map": given})).genetic_map.at([2e5, 6e5, 1e6])
        for given in (path, msprime.RateMap.read_hapmap(path, rate_col=2))
    )
    np.testing.assert_allclose(from_object, from_file)
    assert from_object[0] >= 0.00199


def test_a_catalogue_map_has_its_mean_rate_in_holes_and_beyond_its_end(monkeypatch):
    padded = msprime.RateMap(position=[0, 1e5, 2e5, 3e5, 4e5], rate=[1e-8, np.nan, 3e-8, 0])
    monkeypatch.setattr("stdpopsim.GeneticMap.get_chromosome_map", lambda self, contig: padded)
    scenario = Scenario(species="HomSap", contig="22", genetic_map="HapMapII_GRCh38", length=4e5)
    np.testing.assert_allclose(
        np.diff(resolve(scenario).genetic_map.at(padded.position)), [1e-3, 2e-3, 3e-3, 2e-3]
    )
