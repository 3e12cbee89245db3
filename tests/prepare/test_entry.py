"""Every analysis takes the same input in the same way."""

import subprocess
import sys

import numpy as np
import pytest

import coalhmm
from coalhmm import Haplotypes, InputError, Mask, load
from tests.io.making import RATES, simulated

ANALYSES = {
    "asmc": lambda c: coalhmm.decode_asmc(c, data="sequence", pairs=8, at=100_000)["mean"].values,
    "xsmc": lambda c: coalhmm.decode_xsmc(c, pairs=2, at=100_000)["mean"].values,
    "marginal": lambda c: coalhmm.xsmc_marginal(c, (0, 5), 1_500_000).density([10, 1e3, 1e5]),
    "ibd": lambda c: coalhmm.find_ibd(c, data="sequence", max_time=400)[["start", "end", "score"]].values,
    "scan": lambda c: coalhmm.scan_selection(c, data="sequence", max_time=400).windows["drc"].values,
    "annotate": lambda c: coalhmm.annotate(c, data="sequence").table["ASMC_avg"].values,
    "ne": lambda c: coalhmm.estimate_size_history(c).ne,
    "inspect": lambda c: coalhmm.inspect(c).called_bases,
}


@pytest.mark.parametrize("name", ANALYSES)
def test_a_hole_in_a_matrix_is_uncalled_for_every_analysis(name):
    positions, matrix = simulated(10, 3e6)
    keep = (positions < 1e6) | (positions > 2e6)
    data = Haplotypes.from_matrix(matrix[keep], positions[keep], span=(0, 3e6))
    hole = Mask.of(positions[positions < 1e6][-1] + 1, positions[positions > 2e6][0])
    found, told = (ANALYSES[name](load(data, exclude_mask=mask, **RATES)) for mask in (None, hole))
    np.testing.assert_allclose(found, told, rtol=1e-4)


def scattered_trees():
    """Individual 0 has the nodes 0 and 2, and individual 1 has 1 and 3."""
    import msprime

    trees = msprime.sim_ancestry(
        2, sequence_length=2e5, population_size=1e4, recombination_rate=1e-8, random_seed=3
    )
    tables = msprime.sim_mutations(trees, rate=1.5e-8, random_seed=3).dump_tables()
    tables.nodes.individual = np.append([0, 1, 0, 1], tables.nodes.individual[4:]).astype(np.int32)
    return tables.tree_sequence()


def test_numbers_are_the_nodes_of_a_tree_sequence():
    cohort = load(scattered_trees(), **RATES)
    result = coalhmm.decode_asmc(cohort, data="sequence", pairs=[(0, 1)])
    assert (result["first"].item(), result["second"].item()) == ("tsk_0_1", "tsk_1_1")
    near = coalhmm.decode_xsmc(cohort, panel=[1, 3], focal=[2], output="neighbours")
    assert (near["first"].item(), near["haplotype"].values.tolist()) == ("tsk_0_2", ["tsk_1_1", "tsk_1_2"])
    with pytest.raises(InputError, match="its node"):
        coalhmm.decode_asmc(
            load(scattered_trees(), samples=["tsk_1"], **RATES), data="sequence", pairs=[(0, 1)]
        )


@pytest.mark.parametrize("name", sorted(ANALYSES.keys() - {"inspect"}))
def test_a_tree_sequence_or_a_path_is_told_to_call_load(tmp_path, name):
    scattered_trees().dump(tmp_path / "a.trees")
    for source in (scattered_trees(), tmp_path / "a.trees"):
        assert coalhmm.inspect(source).ploidy == {"tsk_0": 2, "tsk_1": 2}
        with pytest.raises(InputError, match=r"call coalhmm\.load"):
            ANALYSES[name](source)


def test_more_positions_than_memory_would_hold_are_refused_at_once():
    data = Haplotypes.from_matrix([[0, 1]], [5], span=(0, 449e6))
    with pytest.raises(InputError, match="the limit is 100,000,000"):
        coalhmm.decode_asmc(load(data, **RATES), data="sequence", at=1)


@pytest.mark.verify
def test_type_checkers_see_the_public_names(tmp_path):
    script = "import coalhmm\nreveal_type(coalhmm.load('a'))\ncoalhmm.load('a', mutation=1)"
    command = [sys.executable, "-m", "mypy", "-c", script]
    found = subprocess.run(command, capture_output=True, text=True).stdout
    assert '"coalhmm.data.cohort.Cohort"' in found
    assert 'Unexpected keyword argument "mutation"' in found


@pytest.mark.parametrize("name", sorted(ANALYSES.keys() - {"marginal"}))
def test_contigs_without_a_site_or_without_a_usable_base_do_no_harm(name):
    positions, matrix = simulated(10, 3e6)
    empty = Haplotypes.from_matrix(matrix[:0], [], contig="empty", span=(0, 2000))
    repeat = Haplotypes.from_matrix(np.tile([0, 1], (100, 10)), np.arange(100) * 40, contig="repeat")
    whole = Haplotypes.from_matrix(matrix, positions, contig="whole")
    cohort = load([empty, repeat, whole], **RATES)
    assert set(coalhmm.called_bases(cohort)["contig"]) == {"empty", "whole"}
    assert np.isfinite(np.asarray(ANALYSES[name](cohort), float)).all()
