import numpy as np
import pytest

from coalhmm.bench import Scenario, run_method, simulate, standard
from evaluation.papers.expected_errors import discretised, expected_errors
from simulations.dense_hmm import dense_matrix
from simulations.single_pairs import SinglePairs, scenario_pairs
from simulations.uneven_sites import genic_array, in_gene, with_monomorphic_sites


@pytest.fixture(scope="module")
def pairs():
    return scenario_pairs(4, [1, 2, 3], 50_000)


@pytest.fixture(scope="module")
def sequence():
    return simulate(standard(haplotypes=20, length=600_000, density=100), 1)


def test_dense_baseline_is_the_decoders_model():
    rates = {"mutation_rate": 1e-8, "recombination_rate": 1e-8}
    dataset = simulate(Scenario(demography=10_000, haplotypes=6, length=100_000, **rates), 1)
    model = {"times": 12, "window": 250}
    dense = run_method(dataset, dense_matrix, model, pairs=8)
    ours = run_method(dataset, "asmc", model | {"transitions": "renewal", "exact": True}, pairs=8)
    np.testing.assert_allclose(dense.estimate.mean, ours.estimate.mean, rtol=1e-3)


def test_replicates_decode_together_as_they_do_alone(pairs):
    options = {"pairs": "within", "at": pairs.windows, "output": "mean"}
    together = discretised(pairs.cohort(), 32, "csc", **options)["mean"].values
    last = SinglePairs(pairs.trees[-1:], pairs.mutation_rate, pairs.recombination_rate, pairs.history)
    alone = discretised(last.cohort(), 32, "csc", **options)["mean"].values
    np.testing.assert_allclose(together[-1], alone[0], rtol=1e-4)


def test_expected_errors_follow_their_definition(pairs):
    at = pairs.windows[::50]
    result = discretised(pairs.cohort(), 32, "csc", pairs="within", at=at, output="posterior")
    means = result["interval_mean"].values
    found = expected_errors(pairs.cohort(), at, pairs.truth(at), 32, "csc")
    for trees, posterior, errors in zip(pairs.trees, result["posterior"].values, found, strict=True):
        for position, masses, row in zip(at, posterior, errors.to_numpy(), strict=True):
            time = trees.at(position).tmrca(0, 1)
            np.testing.assert_allclose(
                row, np.abs([means - time, np.log10(means / time)]) @ masses, rtol=1e-4
            )


def test_a_quarter_of_the_markers_come_from_genes(sequence):
    array = genic_array(sequence)
    assert array.haplotypes.num_sites == len(sequence.positions)
    assert 0.25 <= in_gene(array.positions).mean() < 0.4


def test_added_sites_are_monomorphic_and_keep_the_variants(sequence):
    denser = with_monomorphic_sites(sequence, 50).haplotypes
    varies = denser.matrix().any(axis=1)
    assert denser.num_sites == 600_000 / 50
    np.testing.assert_array_equal(denser.positions[varies], sequence.haplotypes.positions)
    np.testing.assert_array_equal(denser.matrix()[varies], sequence.haplotypes.matrix())
