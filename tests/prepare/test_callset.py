"""Each kind of damage is found, and clean data are left alone."""

from dataclasses import replace

import msprime
import numpy as np
import pytest

import coalhmm
from coalhmm import Haplotypes, Mask, SizeHistory, load
from coalhmm.bench import perturb
from coalhmm.data.evidence import Evidence, Track
from coalhmm.prepare.callset import model_call_set
from tests.io.making import only, phased, record, records_of, spans
from tests.prepare.damaged import RATE, RATES, SIZE, clean, read, scaffold_file, sites_of


def left_out(cohort, reason):
    return model_call_set(cohort).left_out.get(reason, {}).get(0, Mask.of([], []))


def mean_time(cohort, decode=coalhmm.decode_asmc, **options):
    options |= {"data": "sequence"} if decode is coalhmm.decode_asmc else {}
    return decode(cohort, at=5000, **options)["mean"].values.mean(axis=1)


def as_listed(positions, matrix, **changes):
    """As read from a VCF of variants."""
    data = Haplotypes.from_matrix(matrix, positions)
    return replace(data, records=np.column_stack([positions, positions + 1]), **changes)


@pytest.mark.parametrize("diploids", [1, 3, 12])
@pytest.mark.parametrize(
    "history",
    [
        SIZE,
        SizeHistory([0, 400, 700], [8000, 250, 30_000]),
        SizeHistory([0, 4000, 6000], [20_000, 500, 60_000]),
    ],
    ids=["constant", "recent bottleneck", "old bottleneck"],
)
def test_clean_data_are_left_alone(diploids, history):
    calls = model_call_set(load(as_listed(*sites_of(clean(diploids, 1e7, 5, history))), **RATES))
    assert sum(own["bases"] for own in calls.usable().parameters["left_out"].values()) < 20_000
    assert (calls.cohort.noise, calls.kept_share) == (None, 1)


@pytest.mark.parametrize(("diploids", "share"), [(1, 0.015), (3, 0.025), (12, 0.01)])
def test_collapsed_repeats_are_left_out(diploids, share):
    damaged = perturb.collapsed_repeats(clean(diploids), share)
    false = np.setdiff1d(damaged.haplotypes.positions, clean(diploids).haplotypes.positions)
    found = left_out(damaged.cohort, "repeats")
    assert found.contains(false).mean() > 0.99
    assert found.length < 2 * share * 1e7
    assert not model_call_set(load(damaged.haplotypes, trust_calls=True)).left_out


def test_miscalls_that_cluster_in_one_sample_are_hidden_for_it_alone():
    positions, matrix = sites_of(clean(12))
    clusters = Mask.of(starts := np.arange(1e5, 1e7, 2e5), starts + 3000)
    new = np.setdiff1d(np.add.outer(starts, np.arange(0, 3000, 40)).astype(int), positions)
    order = np.argsort(every := np.append(positions, new))
    added = np.tile(np.arange(24) == 8, (len(new), 1))
    data = only(model_call_set(load(as_listed(every[order], np.vstack([matrix, added])[order]))).cohort)
    assert (clusters & data.called_for(8)).length < 0.01 * clusters.length
    assert (clusters & data.called_for(0)).length > 0.95 * clusters.length


@pytest.mark.parametrize("diploids", [1, 3])
def test_tight_clusters_of_miscalls_are_hidden(diploids):
    positions, matrix = sites_of(clean(diploids))
    rng = np.random.default_rng(8)
    new = np.setdiff1d(rng.integers(1, 1e7 - 50, (400, 1)) + rng.integers(0, 50, (400, 4)), positions)
    order = np.argsort(every := np.append(positions, new))
    added = np.tile(np.arange(2 * diploids) == 1, (len(new), 1))
    cohort = load(as_listed(every[order], np.vstack([matrix, added])[order]), **RATES)
    called = only(model_call_set(cohort).cohort).called_for(0)
    assert called.contains(new).mean() < 0.03
    assert called.length > 0.98e7
    assert coalhmm.estimate_size_history(cohort).history.mean_time == pytest.approx(2 * SIZE, rel=0.12)


def test_one_genome_with_many_repeats_has_no_size_at_the_times_that_went_with_them():
    found = coalhmm.estimate_size_history(perturb.collapsed_repeats(clean(1, 2e7), 0.02).cohort)
    assert 30_000 < found.generation[-1] < 80_000
    assert "repeats" in found.parameters["times_left_out"][-1]["reason"]


def test_depth_alone_shows_a_repeat_or_a_deletion():
    positions, matrix = sites_of(clean(1))
    odd = Mask.of([2e6, 6e6], [2.1e6, 6.1e6])
    means = np.where(odd.contains(positions), np.where(positions < 4e6, 64, 6), 30)
    depth = Track(positions, np.random.default_rng(1).poisson(means).clip(1))
    found = left_out(load(as_listed(positions, matrix, evidence=Evidence(depth=depth))), "depth")
    assert found.contains(positions[odd.contains(positions)]).mean() > 0.95
    assert (found - odd).length < 10_000


@pytest.mark.parametrize(("diploids", "share"), [(12, 0.2), (12, 0.35), (3, 0.3)])
def test_short_uncalled_pieces_are_found_unless_the_user_gives_a_mask(diploids, share):
    damaged = perturb.uncalled_pieces(clean(diploids, 2e7), share)
    kept = damaged.haplotypes.num_sites / clean(diploids, 2e7).haplotypes.num_sites
    assert 1 - left_out(damaged.cohort, "gaps").length / 2e7 == pytest.approx(kept, rel=0.07)
    assert not left_out(load(damaged.haplotypes, keep_mask=Mask.of([0], [2e7])), "gaps").length


def test_a_gap_of_twenty_kilobases_is_found_among_a_dozen_samples():
    positions, matrix = sites_of(clean(12))
    holes = Mask.of(starts := np.arange(2e5, 1e7, 4e5), starts + 20_000)
    kept = ~holes.contains(positions)
    found = left_out(load(as_listed(positions[kept], matrix[kept])), "gaps")
    assert (found & holes).length > 0.9 * holes.length
    assert (found - holes).length < 0.1 * holes.length


def against_a_reference(diploids, history=SIZE):
    """The last haplotype is the reference, so that homozygotes are listed too."""
    positions, matrix = sites_of(clean(3, 2e7, 6, history, quick=True))
    matrix = matrix[:, : 2 * diploids] ^ matrix[:, -1:]
    return positions[matrix.any(axis=1)], matrix[matrix.any(axis=1)]


@pytest.mark.parametrize("diploids", [1, 2])
def test_one_or_two_samples_show_how_many_silences_are_gaps(diploids):
    positions, matrix = against_a_reference(diploids)
    holes = Mask.of(starts := np.arange(1e5, 2e7, 2e5), starts + 22_000)
    kept = ~holes.contains(positions)
    cohort = load(as_listed(positions[kept], matrix[kept]), **RATES)
    assert left_out(cohort, "gaps").length == pytest.approx(holes.length, rel=0.25)
    found = coalhmm.estimate_size_history(cohort)
    assert found.ne[found.generation > 2000] == pytest.approx(SIZE, rel=0.35)


@pytest.mark.parametrize("diploids", [1, 2])
@pytest.mark.parametrize("start", [400, 4000])
def test_the_silences_of_a_bottleneck_are_no_gaps(diploids, start):
    history = SizeHistory([0, start, 1.6 * start], [15_000, start / 3, 40_000])
    assert not left_out(load(as_listed(*against_a_reference(diploids, history))), "gaps").length


def test_a_sweep_is_no_gap():
    sweep = msprime.SweepGenicSelection(
        position=2e6, start_frequency=5e-5, end_frequency=0.9999, s=0.2, dt=1e-6
    )
    trees = msprime.sim_ancestry(
        6,
        population_size=SIZE,
        sequence_length=4e6,
        recombination_rate=RATE,
        model=[sweep, "hudson"],
        random_seed=4,
    )
    cohort = load(msprime.sim_mutations(trees, rate=RATE, random_seed=4), **RATES)
    assert np.diff(only(cohort).positions).max() > 40_000
    assert not model_call_set(cohort).left_out


@pytest.mark.parametrize(
    ("inside", "is_gap"), [("nothing", True), ("homozygotes", False), ("mutation", False)]
)
def test_one_sample_tells_a_run_of_homozygosity_from_a_gap(inside, is_gap):
    positions, matrix = sites_of(clean(2 if inside == "homozygotes" else 1, 2e7))
    matrix, run = matrix[:, :2], (positions > 5e6) & (positions < 8e6)
    matrix[run] = matrix[run][:, :1] * (inside == "homozygotes")
    matrix[np.searchsorted(positions, 6e6), 1] |= inside == "mutation"
    listed = matrix.any(axis=1)
    assert (left_out(load(as_listed(positions[listed], matrix[listed])), "gaps").length >= 3e6) == is_gap


@pytest.mark.parametrize(("starts", "length"), [([7.75e6], 5e5), ([2e6, 7e6, 12e6, 17e6], 1.5e5)])
def test_a_stretch_that_lacks_most_snps_gives_no_locus(starts, length):
    positions, matrix = sites_of(clean(30, 2e7))
    kept = ~Mask.of(starts, np.add(starts, length)).contains(positions) | (
        np.random.default_rng(2).random(len(positions)) < 0.12
    )
    data = as_listed(positions[kept], matrix[kept])
    loci = [
        len(coalhmm.scan_selection(cohort, data="sequence", max_time=(150, 1000), pairs=1000).loci)
        for cohort in (
            load(data, population_size=SIZE, trust_calls=trust, learn_map=False, **RATES)
            for trust in (True, False)
        )
    ]
    assert loci[0] > loci[1] == 0


@pytest.mark.parametrize("with_alleles", [True, False])
@pytest.mark.parametrize(("diploids", "depth"), [(1, 5), (1, 8), (3, 4), (12, 7)])
def test_lost_heterozygotes_are_counted(diploids, depth, with_alleles):
    damaged = perturb.low_depth(clean(diploids), depth)
    damaged.haplotypes.evidence.call_reads.values[..., 1] *= with_alleles
    found, true = (
        np.bitwise_count(own.haplotypes.heterozygous).sum(axis=1) for own in (damaged, clean(diploids))
    )
    np.testing.assert_allclose(
        model_call_set(damaged.cohort).cohort.noise.sensitivity, found / true, rtol=0.06
    )


@pytest.mark.parametrize("decode", [coalhmm.decode_asmc, coalhmm.decode_xsmc])
def test_each_pair_is_decoded_with_the_depths_of_its_own_samples(tmp_path, decode):
    dataset, rng = clean(3), np.random.default_rng(6)
    positions, matrix = sites_of(dataset)
    calls = matrix.reshape(len(matrix), 3, 2)
    reads = rng.poisson([4, 40, 7], calls.shape[:2])
    alt = rng.binomial(reads, calls.mean(axis=2))
    calls[(alt < 2) & (alt < reads)], calls[alt == reads], calls[reads == 0] = 0, 1, 0
    records = [
        record(at, [f"{call}:{d}" for call, d in zip(phased(row), own, strict=True)], fields="GT:DP")
        for at, row, own in zip(positions, matrix, reads, strict=True)
    ]
    pairs = [(0, 1), (2, 3), (4, 5), (0, 2), (1, 4)]
    cohort = read(tmp_path, records, population_size=SIZE)
    found, expected = (mean_time(own, decode, pairs=pairs) for own in (cohort, dataset.cohort))
    np.testing.assert_allclose(found, expected, rtol=0.1)
    assert set(coalhmm.inspect(cohort).lost_heterozygotes) == {"s0", "s2"}
    assert (
        mean_time(read(tmp_path, records, population_size=SIZE, trust_calls=True), decode, pairs=pairs[:1])
        < 0.8 * expected[0]
    )


@pytest.mark.parametrize(("errors", "real"), [("none", 0.3), ("singletons", 0), ("transversions", 0.15)])
def test_failed_records_are_counted_as_far_as_they_are_real(tmp_path, errors, real):
    (positions, matrix), rng = sites_of(clean(5)), np.random.default_rng(7)
    failed = rng.random(len(positions)) < 0.3
    false = failed & (rng.random(len(positions)) >= real / 0.3)
    if errors == "singletons":
        matrix[false] = np.arange(10) == 3
    is_transition = rng.random(len(positions)) < np.where(false & (errors == "transversions"), 1 / 3, 2 / 3)
    records = [
        record(at, phased(row), alt="CG"[int(kind)], filter="LowQual" if fails else "PASS")
        for at, row, kind, fails in zip(positions, matrix, is_transition, failed, strict=True)
    ]
    calls = model_call_set(read(tmp_path, records))
    assert calls.kept_share == pytest.approx(0.7 / (0.7 + real), rel=0.04)
    assert calls.cohort.contigs[0].mutation.mean_rate == pytest.approx(RATE * calls.kept_share)


def test_runs_of_failed_records_and_of_missing_calls_are_left_out(tmp_path):
    positions, matrix = sites_of(clean(1))
    records = records_of(positions, matrix)
    records[1000:1020] = records_of(positions[1000:1020], matrix[1000:1020], filter="LowQual")
    records[3000:3020] = records_of(positions[3000:3020], matrix[3000:3020] * 0 - 1)
    expected = [(positions[first], positions[first + 19] + 1) for first in (1000, 3000)]
    assert spans(left_out(read(tmp_path, records), "failed")) == expected


@pytest.mark.parametrize("size", [2000, 15_000])
def test_scaffolds_are_called_whole_with_or_without_a_variant(tmp_path, size):
    unread = "##contig=<ID=other,length=90000000>\n" + "".join(
        f"##contig=<ID=d{n},length=600>\n" for n in range(500)
    )
    path = scaffold_file(tmp_path, *sites_of(clean(1, 6e6)), 6e6, size, unread)
    cohort = load(path, population_size=SIZE, **RATES)
    assert any(not data.num_sites for data in cohort.haplotypes)
    assert coalhmm.inspect(cohort).called_bases == pytest.approx(6e6, rel=0.003)
    for decode in (coalhmm.decode_asmc, coalhmm.decode_xsmc):
        options = {"data": "sequence"} if decode is coalhmm.decode_asmc else {}
        means = decode(cohort, at=1000, **options)["mean"].values
        assert means.mean() == pytest.approx(mean_time(clean(1, 6e6).cohort, decode)[0], rel=0.05)


def test_results_record_what_was_left_out_and_why():
    damaged = perturb.low_depth(perturb.collapsed_repeats(clean(3), 0.02), 6)
    notes = coalhmm.decode_asmc(damaged.cohort, data="sequence", pairs=1, at=1e6).attrs
    assert notes["left_out"]["repeats"]["bases"] > 1e5
    assert len(notes["lost_heterozygotes"]) == 3
