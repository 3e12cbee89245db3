from dataclasses import replace

import msprime
import numpy as np
import pytest
from numpy.testing import assert_allclose

import coalhmm
from coalhmm import Execution, GammaMixture, InputError, decode_xsmc, path_table, paths_at
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.history import Prior, SizeHistory
from coalhmm.data.mask import Mask

RATES = {"mutation_rate": 1.4e-8, "recombination_rate": 1.4e-8, "assume_sequence": True}
EVERYTHING = {"output": ("mean", "median", "map", "loglik", "posterior"), "thresholds": [500], "paths": 2}


def simulated(seed, contig, length=200_000):
    trees = msprime.sim_ancestry(
        3, population_size=1e4, sequence_length=length, recombination_rate=1.4e-8, random_seed=seed
    )
    trees = msprime.sim_mutations(trees, 1.4e-8, random_seed=seed)
    return Haplotypes.from_matrix(
        trees.genotype_matrix() > 0, trees.sites_position, contig=contig, span=(0, length)
    )


@pytest.fixture(scope="module")
def cohort():
    return coalhmm.load([simulated(2, "a"), simulated(3, "b")], population_size=1e4, **RATES)


def identical(length, **options):
    data = Haplotypes.from_matrix(np.zeros((0, 2)), [], span=(0, length))
    return coalhmm.load(data, **RATES | {"population_size": 1e4} | options)


def test_paths_depend_only_on_seed_pair_and_contig(cohort, tmp_path):
    def paths(own, **options):
        table = path_table(decode_xsmc(own, **{"window": 200, "paths": 3} | options))
        chosen = table.query(
            "first == 'sample1_1' and haplotype == 'sample2_2' and contig == 'b' and path >= 0"
        )
        assert len(chosen) > 100
        return chosen.drop(columns="pair").reset_index(drop=True)

    usual = paths(cohort, execution=Execution(threads=2))
    alone = replace(cohort, contigs=cohort.contigs[1:])
    assert usual.equals(paths(alone, pairs=[(2, 5)], at=5000, output=("map", "median"), thresholds=[300]))
    assert usual.equals(
        paths(cohort, store=tmp_path / "out.zarr", execution=Execution(threads=1, max_memory=1e6))
    )
    assert not usual.equals(paths(cohort, seed=2))


def test_contigs_and_pairs_are_joined(cohort):
    options = {"output": ("mean", "map", "loglik", "posterior", "sums"), "window": 200}
    whole = decode_xsmc(cohort, **options)
    parts = [decode_xsmc(replace(cohort, contigs=(contig,)), **options) for contig in cohort.contigs]
    for name in ("mean", "map"):
        assert np.array_equal(whole[name], np.hstack([part[name] for part in parts]))
    assert_allclose(whole.loglik, parts[0].loglik + parts[1].loglik)
    assert_allclose(whole.sums, whole.posterior.sum("pair"), rtol=1e-5)
    assert_allclose(whole.posterior.sum("interval"), 1, rtol=1e-5)
    assert np.array_equal(paths_at(whole, contig="b").generations[:, 0], parts[1]["map"])


def test_each_pair_follows_its_own_history(cohort):
    histories = SizeHistory.constant(5e3), SizeHistory.constant(2e4)
    prior = Prior(histories, np.array([0, 0, 1, 1, 1, 1]), np.array([[0, 1], [1, 1]]))
    mixed = decode_xsmc(replace(cohort, prior=prior), pairs=[(2, 3), (0, 1)], window=200, **EVERYTHING)
    for row, pair in enumerate([(2, 3), (0, 1)]):
        alone = decode_xsmc(cohort.with_history(histories[1 - row]), pairs=[pair], window=200, **EVERYTHING)
        assert_allclose(mixed["mean"][row], alone["mean"][0], rtol=1e-5)
        assert np.array_equal(path_table(mixed, pair=row).generations, alone.segment_generations)


def test_identical_haplotypes_over_100_mb():
    found = decode_xsmc(identical(1e8), at=10_000_000, **EVERYTHING)
    one_segment = 1 / (4 * 1.4e-8 * 1e8)
    assert ((found["mean"][0, 1:] > one_segment) & (found["mean"][0, 1:] < 3 * one_segment)).all()
    assert (found["map"] == 0).all()
    assert (found.below[0, 1:] > 0.999).all()
    assert np.isfinite(found.loglik).all()
    assert paths_at(found, [5e7]).generations.max() < 100 * one_segment


def test_a_masked_megabase_returns_to_the_prior():
    cohort = coalhmm.load(
        simulated(4, "a", 1_400_000), population_size=1e4, exclude_mask=Mask.of(2e5, 12e5), **RATES
    )
    found = decode_xsmc(cohort, pairs=[(0, 1)], at=[700_000], window=20, **EVERYTHING)
    assert_allclose(found["mean"], 2e4, rtol=0.02)
    assert_allclose(found["median"], 2e4 * np.log(2), rtol=0.02)
    assert np.isfinite(found.segment_generations).all()


@pytest.mark.parametrize("window", [100, 400])
def test_without_data_whole_windows_raise_the_mean_by_half_their_rho(window):
    found = decode_xsmc(identical(2e6, exclude_mask=Mask.of(100, 2e6)), at=[1e6], window=window)
    assert_allclose(found["mean"] / 2e4 - 1, 4e4 * 1.4e-8 * window / 2, rtol=0.05)


def test_a_missing_call_is_neither_match_nor_mismatch():
    def mean(call):
        data = Haplotypes.from_matrix([[0, 0], [call, 0], [0, 0]], [1000, 9000, 19_000], span=(0, 20_000))
        return decode_xsmc(coalhmm.load(data, population_size=1e4, **RATES))["mean"].values[0, 1]

    assert mean(0) < mean(-1)
    assert mean(-1) != pytest.approx(mean(1), rel=0.01)


def test_default_window_follows_the_scaled_rates():
    human = decode_xsmc(identical(1e5), at=[0]).attrs["window"]
    fly = decode_xsmc(identical(1e5, population_size=1e6), at=[0]).attrs["window"]
    assert (human, fly) == (100, 1)


def test_a_genome_of_unit_length_gets_fractional_windows():
    data = simulated(2, "a", 100_000)
    small = Haplotypes.from_matrix(data.matrix(), (data.positions + 0.5) / 1e5, span=(0, 1))
    rates = {"mutation_rate": 1.4e-3, "recombination_rate": 1.4e-3}
    found = decode_xsmc(coalhmm.load(small, population_size=1e4, **RATES | rates))
    assert_allclose(
        found["mean"], decode_xsmc(coalhmm.load(data, population_size=1e4, **RATES))["mean"], rtol=1e-4
    )


def test_wattersons_size_on_request(cohort):
    sites = sum(contig.haplotypes.num_sites for contig in cohort.contigs)
    found = decode_xsmc(replace(cohort, prior="watterson"), pairs=1)
    assert_allclose(found.attrs["prior_sizes"], [sites / (137 / 60) / (4 * 1.4e-8 * 4e5)], rtol=0.01)


def test_panel_by_name(cohort, tmp_path):
    (tmp_path / "panel.csv").write_bytes(b"\xef\xbb\xbfsample\r\nsample2\r\n\r\nsample0_2\r\n")
    found = decode_xsmc(cohort, panel=tmp_path / "panel.csv", output=("neighbours", "map"))
    assert found["first"].values.tolist() == ["sample0_1", "sample1_1", "sample1_2"]
    assert found.haplotype.values.tolist() == ["sample2_1", "sample2_2", "sample0_2"]
    assert set(path_table(found).haplotype) == set(found.haplotype.values)
    assert_allclose(found.neighbours.sum("haplotype"), 1, rtol=1e-5)


def test_a_copy_in_the_panel_is_the_neighbour(cohort):
    data = cohort.contigs[0].haplotypes
    copied = replace(cohort.contigs[0], haplotypes=replace(data, alleles=data.alleles[[0, 1, 2, 0, 4, 5]]))
    found = decode_xsmc(
        replace(cohort, contigs=(copied,)), panel=[1, 2, 3, 4], focal=[0], output="neighbour,map"
    )
    assert (found.neighbour == 2).all()
    assert path_table(found).haplotype.tolist() == ["sample1_2"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "mode"}, "no output 'mode'"),
        ({"output": ()}, "Need an output"),
        ({"output": "below"}, "thresholds"),
        ({"output": "neighbours"}, "Give a panel"),
        ({"quantiles": [0.5, 1]}, "between 0 and 1"),
        ({"thresholds": [np.nan]}, "thresholds"),
        ({"times": 20}, "posterior and sums"),
        ({"window": 0}, "above zero"),
        ({"window": 1e-6}, "limit"),
        ({"paths": -1}, "paths"),
        ({"paths": 10**8}, "limit"),
        ({"penalty": np.nan}, "penalty"),
        ({"refine": 0}, "refine"),
        ({"focal": [0]}, "go with a panel"),
        ({"panel": [1], "pairs": "all"}, "--focal"),
        ({"panel": [1, 2], "focal": [2]}, "both focal"),
        ({"panel": range(6)}, "every haplotype"),
        ({"panel": [6]}, "from 0 to 5"),
        ({"panel": ["sample1", "sample1_2"]}, "more than once"),
        ({"panel": ["nobody"]}, "unknown sample"),
        ({"panel": "reference.vcf.gz"}, "holds genotypes"),
        ({"prior": GammaMixture([1], [1], [1e-4])}, "one prior"),
    ],
)
def test_bad_options_are_refused(cohort, options, message):
    with pytest.raises(InputError, match=message):
        decode_xsmc(cohort, **options)


def test_a_panel_needs_phase(cohort):
    contig = cohort.contigs[0]
    unphased = replace(contig, haplotypes=replace(contig.haplotypes, unphased={2: 77}))
    with pytest.raises(InputError, match="unphased"):
        decode_xsmc(replace(cohort, contigs=(unphased,)), panel=["sample2"])


def test_binned_input_is_not_biased_by_saturation():
    """A bin says only that it has one or more differences."""
    rng, time, bins = np.random.default_rng(1), 1e5, 20_000
    positions = 100 * np.flatnonzero(rng.poisson(2 * 1.4e-8 * 100 * time, bins))
    data = Haplotypes.from_matrix(np.tile([0, 1], (len(positions), 1)), positions, span=(0, 100 * bins))
    cohort = coalhmm.load(
        replace(data, bin_size=100), population_size=5e4, **RATES | {"recombination_rate": 0}
    )
    assert_allclose(decode_xsmc(cohort, at=[0])["mean"], time, rtol=0.04)
