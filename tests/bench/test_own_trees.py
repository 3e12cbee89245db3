"""A user's tree sequence as the truth, and gene conversion."""

import msprime
import numpy as np
import pytest

from coalhmm.bench import Scenario, evaluate, simulate
from coalhmm.data.rates import RateMap
from coalhmm.errors import InputError
from tests.bench.helpers import small

TOLD = {"demography": 10_000, "mutation_rate": 1.5e-8, "recombination_rate": 1e-8}


def ancestry(samples=5, **options):
    settings = {"population_size": 10_000, "sequence_length": 1e6, "recombination_rate": 1e-8} | options
    return msprime.sim_ancestry(samples, random_seed=3, **settings)


def test_a_file_of_trees_scores_as_the_simulation_that_made_it(tmp_path):
    small().trees.dump(path := tmp_path / "own.trees")
    own = simulate(Scenario(trees=str(path), **TOLD))
    np.testing.assert_array_equal(own.haplotypes.matrix(), small().haplotypes.matrix())
    assert evaluate(own, "asmc", pairs=9)["rmse"] == evaluate(small(), "asmc", pairs=9)["rmse"]


def test_bare_trees_get_new_mutations_in_each_replicate():
    trees = ancestry()
    one, other = (simulate(Scenario(trees=trees, **TOLD), seed) for seed in (1, 2))
    assert one.haplotypes.num_sites == pytest.approx(
        1.5e-8 * trees.segregating_sites(mode="branch") * 1e6, rel=0.1
    )
    assert one.haplotypes.positions.tolist() != other.haplotypes.positions.tolist()
    np.testing.assert_allclose(
        one.true_tmrca([0], [7])[0], [trees.at(x).tmrca(0, 7) for x in one.positions], rtol=1e-6
    )


def test_empty_flanks_are_cut_from_the_trees_and_the_map():
    trees = msprime.sim_mutations(ancestry(), 1e-6, discrete_genome=False, random_seed=1)
    rates = RateMap(np.array([0, 5e5, 1e6]), np.array([0, 0.001, 0.011]))
    told = TOLD | {"recombination_rate": None, "genetic_map": rates}
    own = simulate(Scenario(trees=trees.keep_intervals([[500_000, 900_000]]), **told))
    assert (own.haplotypes.end, own.genetic_map.mean_rate) == (400_000, pytest.approx(2e-8))
    assert np.diff(own.haplotypes.positions).min() == 1
    expected = [trees.at(x + 500_000).tmrca(0, 1) for x in own.positions]
    np.testing.assert_allclose(own.true_tmrca([0], [1])[0], expected, rtol=1e-6)


def test_an_individuals_haplotypes_stay_together():
    tables = ancestry(2).dump_tables()
    tables.nodes.individual = np.append([1, 0, 1, 0], tables.nodes.individual[4:]).astype(np.int32)
    own = simulate(Scenario(trees=(trees := tables.tree_sequence()), **TOLD))
    np.testing.assert_allclose(
        own.true_tmrca([0], [1])[0], [trees.at(x).tmrca(0, 2) for x in own.positions], rtol=1e-6
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (lambda: {"trees": ancestry(ploidy=1)}, "even number"),
        (lambda: {"trees": ancestry(end_time=100)}, "recapitate"),
        (
            lambda: {"trees": ancestry([msprime.SampleSet(2), msprime.SampleSet(1, time=500)])},
            "500 generations",
        ),
        (lambda: {"trees": __file__}, "not a whole tree sequence"),
        (lambda: {"trees": 3}, "a file or a tskit"),
        (lambda: {"trees": ancestry(), "genetic_map": "hotspots"}, "not simulated"),
        (lambda: {"gene_conversion_rate": -1}, "gene_conversion_rate"),
        (lambda: {"gene_conversion_rate": 1e-8, "gene_conversion_length": 0.5}, "a base or more"),
    ],
)
def test_a_mistake_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        simulate(Scenario(**TOLD, **settings()))


def test_gene_conversion_makes_short_tracts_that_methods_are_not_told_of():
    conversion = {"gene_conversion_rate": 5e-10, "gene_conversion_length": 50}  # so few that none overlap
    dataset = small(length=10**7, mutation_rate=1e-10, recombination_rate=0, **conversion)
    spans = np.diff(dataset.trees.breakpoints(as_array=True))
    assert len(spans) > 100
    assert np.quantile(spans, 0.25) == pytest.approx(50 * np.log(2), rel=0.2)  # every other span is a tract
    assert dataset.genetic_map.mean_rate == 0
