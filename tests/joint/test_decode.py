"""The pooled decoder as users call it."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import tskit
from click.testing import CliRunner

import coalhmm
from coalhmm import Execution, Haplotypes, InputError, Mask, decode_asmc, decode_joint, joint_trees, load
from coalhmm.bench import Scenario, perturb, simulate
from coalhmm.bench.truth import Truth
from coalhmm.cli.main import main
from coalhmm.joint import layout, pooling
from tests.io.making import HEADER, phased, record, records_of, write_vcf

RATES = {"mutation_rate": 1.25e-8, "recombination_rate": 1e-8}
TOLD = {**RATES, "population_size": 10_000, "learn_map": False}
OPTIONS = ["--data=sequence", "--mutation-rate=1.25e-8", "--recombination-rate=1e-8", "--population-size=1e4"]


@cache
def sample(haplotypes=20, length=300_000, data="sequence", seed=7):
    shape = {"haplotypes": haplotypes, "length": length, "data": data}
    return simulate(Scenario(demography=10_000, ancestral=data == "sequence", **shape, **RATES), seed)


def means(cohort, **options):
    return decode_joint(cohort, **{"data": "sequence", "at": 2000} | options)["mean"].values


@pytest.mark.parametrize(
    ("haplotypes", "length", "data", "most"),
    [(30, 1_000_000, "sequence", 0.93), (150, 500_000, "sequence", 0.93), (100, 4_000_000, "array", 1)],
)
def test_pooling_beats_asmc_and_stays_calibrated(haplotypes, length, data, most):
    dataset = sample(haplotypes, length, data)
    pairs = dataset.pairs(60)
    options = {
        "data": data,
        "pairs": list(zip(*pairs, strict=True)),
        "at": dataset.positions,
        "quantiles": (0.025, 0.975),
    }
    pooled, alone = (decode(dataset.cohort, **options) for decode in (decode_joint, decode_asmc))
    truth = dataset.true_tmrca(*pairs)
    errors, log_errors = np.transpose(
        [
            [np.std(own["mean"].values - truth), np.std(np.log(own["mean"].values / truth))]
            for own in (pooled, alone)
        ]
    )
    lower, upper = pooled["quantiles"].values.transpose(2, 0, 1)
    assert errors[0] < errors[1]  # a few very old stretches decide this one
    assert log_errors[0] < most * log_errors[1]
    assert 0.92 < np.mean((lower <= truth) & (truth <= upper)) < 0.98


def test_outputs_agree_with_the_posterior():
    names = "mean,map,median,quantiles,below,posterior,sums,mean_sums,below_sums"
    found = decode_joint(sample().cohort, data="sequence", pairs=30, at=7000, output=names, thresholds=[5000])
    posterior = found["posterior"]
    np.testing.assert_allclose(posterior.sum("interval"), 1, atol=1e-5)
    np.testing.assert_allclose(found["mean"], posterior @ found["interval_mean"], rtol=1e-4)
    young = posterior.where(found["interval_end"] <= 5000, 0).sum("interval")
    np.testing.assert_allclose(found["below"][..., 0], young, atol=1e-5)
    for total, track in (("sums", "posterior"), ("mean_sums", "mean"), ("below_sums", "below")):
        np.testing.assert_allclose(found[total], found[track].sum("pair"), rtol=1e-4, atol=1e-5)
    np.testing.assert_array_equal(found["median"], found["quantiles"].sel(level=0.5))
    assert (found["quantiles"].diff("level") > 0).all()
    assert np.mean((found["median"] < 5000) == (young > 0.5)) > 0.97
    assert np.isin(found["map"], found["interval_mean"].astype(np.float32)).all()


def test_a_pair_does_not_depend_on_the_others_asked_for_or_on_threads_or_memory(monkeypatch):
    cohort = sample(150, 500_000).cohort
    every = means(cohort, pairs=[(0, 1), (149, 3), (5, 80)], execution=Execution(threads=2))
    monkeypatch.setattr(pooling, "_KEPT_BYTES", 1)
    np.testing.assert_allclose(
        means(cohort, pairs=[(3, 149)], execution=Execution(threads=1))[0], every[1], rtol=1e-4
    )


def test_pieces_of_a_contig_give_the_whole(monkeypatch):
    whole = means(sample().cohort, pairs=20)
    np.testing.assert_allclose(means(sample().cohort, pairs=20, at=[150_000])[:, 0], whole[:, 75], rtol=0.01)
    monkeypatch.setattr(layout, "WINDOWS_IN_A_PIECE", 100)
    np.testing.assert_allclose(means(sample().cohort, pairs=20), whole, rtol=0.01)
    monkeypatch.setattr(layout, "_MOST_FLANK", 60)  # so that the contig is really cut
    assert np.median(abs(means(sample().cohort, pairs=20) / whole - 1)) < 0.01


def test_contigs_do_not_leak_into_each_other():
    one, other = (replace(sample(seed=seed).haplotypes, contig=f"c{seed}", named=True) for seed in (7, 8))
    both = means(load([one, other], **TOLD), pairs=20)
    np.testing.assert_allclose(both[:, 150:], means(load(other, **TOLD), pairs=20), rtol=0.01)


def test_no_pair_coalesces_before_its_populations_meet():
    import msprime

    model = msprime.Demography.isolated_model([5000, 5000, 10_000])
    model.add_population_split(8000, derived=[0, 1], ancestral=2)
    dataset = simulate(
        Scenario(demography=model, populations=("pop_0", "pop_1"), haplotypes=16, length=200_000, **RATES)
    )
    found = decode_joint(dataset.cohort, data="sequence", pairs=[(0, 15), (0, 1)], thresholds=[7900])["below"]
    assert found[0].max() < 1e-3 < found[1].max()


def test_what_cannot_be_pooled_is_refused(tmp_path):
    with pytest.raises(InputError, match="needs 4 haplotypes"):
        means(sample(2).cohort)
    data = sample().haplotypes
    unphased = [line.replace("|", "/") for line in records_of(data.positions + 1, data.matrix())]
    with pytest.raises(InputError, match="phase"):
        means(load(write_vcf(tmp_path / "in.vcf", unphased), **TOLD), pairs="within")


def test_ancestral_alleles_are_read_from_the_file(tmp_path):
    data = sample().haplotypes
    swapped = np.random.default_rng(1).random(data.num_sites) < 0.4
    rows = zip(data.positions + 1, data.matrix() ^ swapped[:, None], swapped, strict=True)
    records = [record(at, phased(row), info="AA=c|||" if swap else "AA=A") for at, row, swap in rows]
    header = HEADER + '##INFO=<ID=AA,Number=1,Type=String,Description="">\n'
    read = load(write_vcf(tmp_path / "aa.vcf", records, header=header), **TOLD)
    path = write_vcf(tmp_path / "plain.vcf", records_of(data.positions + 1, data.matrix()))
    told, untold = (means(load(path, ancestral=known, **TOLD), pairs=20) for known in (True, False))
    np.testing.assert_allclose(means(read, pairs=20), told, rtol=1e-4)
    assert abs(untold / told - 1).max() > 0.1
    assert [site.ancestral_state for site in joint_trees(read, data="sequence").sites()] == [
        "AC"[int(own)] for own in swapped
    ]


@pytest.mark.parametrize("data", ["sequence", "array"])
def test_trees_hold_the_data_and_follow_the_mean_times(data):
    dataset = perturb.missing_calls(sample(20, 300_000 if data == "sequence" else 2_000_000, data), 0.02)
    trees, given = joint_trees(dataset.cohort, data=data), dataset.haplotypes.matrix()
    assert (trees.time_units, trees.num_samples) == ("generations", 20)
    assert all(tree.num_roots == 1 for tree in trees.trees())
    np.testing.assert_array_equal(trees.genotype_matrix(alleles=("0", "1"))[given >= 0], given[given >= 0])
    assert trees.num_mutations < 1.2 * trees.num_sites
    assert trees.num_nodes < 0.6 * 19 * trees.num_trees
    at = np.linspace(0, trees.sequence_length - 1, 500).round()
    times = Truth(trees, at).tmrca(*dataset.pairs("all"))
    assert np.corrcoef(times.ravel(), means(dataset.cohort, data=data, at=at).ravel())[0, 1] > 0.9
    assert trees.pair_coalescence_counts().sum() == pytest.approx(190)
    assert trees.diversity(mode="branch") == pytest.approx(2 * times.mean(), rel=0.1)
    assert "<svg" in trees.first().draw_svg()


def test_trees_leave_out_uncalled_stretches_and_take_one_contig():
    masked = load(sample().haplotypes, exclude_mask=Mask.of([100_000], [150_000]), **TOLD)
    trees = joint_trees(masked, data="sequence")
    assert (trees.at(125_000).num_edges, trees.at(90_000).num_edges) == (0, 38)
    contigs = [Haplotypes.from_matrix([[0, 1, 1, 0]], [5], contig=name) for name in "ab"]
    with pytest.raises(InputError, match="--region"):
        joint_trees(load(contigs, **TOLD), data="sequence")


def test_the_command_writes_a_result_and_trees(tmp_path):
    data, (out, written) = sample().haplotypes, (tmp_path / "out.zarr", tmp_path / "out.trees")
    path = write_vcf(tmp_path / "in.vcf", records_of(data.positions + 1, data.matrix()))

    def call(*words):
        return CliRunner().invoke(main, ["joint", str(path), *OPTIONS, "--at=2000", *map(str, words)])

    assert call("-o", out, "--trees", written).exit_code == 0
    result, trees = coalhmm.open_result(out), tskit.load(written)
    np.testing.assert_array_equal(result["mean"], means(load(path, population_size=1e4, **RATES)))
    assert result.attrs["method"] == "joint"
    assert [own.metadata["name"] for own in trees.individuals()] == [f"s{i}" for i in range(10)]
    assert "coalhmm" in trees.provenance(0).record
    for words, message in (
        (["--trees", written], "exists"),
        (["--trees", tmp_path / "x.vcf"], "end in .trees"),
        (["--trees", tmp_path / "x.trees", "--shard=1/2"], "--shard"),
    ):
        refused = call("-o", tmp_path / "other.zarr", *words)
        assert (refused.exit_code, message in refused.output) == (1, True)
    assert {own.name for own in tmp_path.iterdir()} == {"in.vcf", "out.zarr", "out.trees"}
