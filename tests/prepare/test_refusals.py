"""Call sets that cannot be mended."""

import msprime
import numpy as np
import pytest

import coalhmm
from coalhmm import Haplotypes, InputError, Mask, load
from coalhmm.bench import perturb
from coalhmm.prepare.entry import as_sequence
from tests.io.making import only, phased, record
from tests.prepare.damaged import RATES, SIZE, clean, gvcf_records, read, sites_of


def cohort_of(positions, matrix, keep=slice(None), **options):
    return load(Haplotypes.from_matrix(matrix[keep], positions[keep]), **RATES | options)


@pytest.mark.parametrize("data", ["sequence", "array"])
def test_missing_calls_in_place_of_the_reference_or_everywhere(data):
    positions, matrix = sites_of(clean(3))
    reference = (matrix[:, ::2] + matrix[:, 1::2] == 0).repeat(2, axis=1)
    for missing, message in ((reference, "no 0/0 calls.*merged"), (True, "every call")):
        cohort = cohort_of(positions, np.where(missing, -1, matrix), population_size=SIZE)
        with pytest.raises(InputError, match=message):
            coalhmm.decode_asmc(cohort, data=data)
        assert coalhmm.inspect(cohort).refusal
    as_sequence(perturb.missing_calls(clean(3), 0.5).cohort)


def merged_cohorts(split, dropout):
    positions, matrix = sites_of(clean(12))
    for cohort in (matrix[:, : 2 * split], matrix[:, 2 * split :]):
        cohort[~cohort.any(axis=1)] = -1
    matrix[(np.random.default_rng(4).random((len(matrix), 12)) < dropout).repeat(2, axis=1)] = -1
    return positions, matrix


@pytest.mark.parametrize(("split", "dropout"), [(6, 0), (2, 0.05), (9, 0.15)])
def test_cohorts_that_were_called_apart_and_merged(split, dropout):
    with pytest.raises(InputError, match="called apart"):
        as_sequence(cohort_of(*merged_cohorts(split, dropout)))


def test_samples_of_one_cohort_from_a_merged_file(tmp_path):
    positions, matrix = (own[:6000] for own in merged_cohorts(6, 0))
    calls = ([call.replace("-1", ".") for call in phased(row)] for row in matrix)
    records = [record(at, own) for at, own in zip(positions, calls, strict=True)]
    names = read(tmp_path, records).samples.names
    with pytest.raises(InputError, match="called apart"):
        as_sequence(read(tmp_path, records, samples=names[:3]))


def test_a_batch_without_reads_in_many_short_stretches_is_not_merged():
    positions, matrix = sites_of(clean(12))
    matrix[np.random.default_rng(4).random(40_000)[positions // 300] < 0.2, :12] = -1
    as_sequence(cohort_of(positions, matrix))


@pytest.mark.parametrize("loss", ["calls", "ends"])
def test_a_gvcf_that_lost_its_invariant_bases(tmp_path, loss):
    records = gvcf_records(*sites_of(clean(1, 1e6)), 1e6, Mask.of([], []))
    if loss == "calls":
        records = [line.replace("0/0:30", "./.:30") for line in records]
    else:
        records = [line.replace("END=", "X=") for line in records]
    with pytest.raises(InputError, match="taken the invariant records"):
        as_sequence(read(tmp_path, records))


def test_snps_that_a_filter_spared_among_uncalled_bases_are_left_out(tmp_path):
    positions, matrix = sites_of(clean(1, 2e6))
    records = gvcf_records(positions, matrix, 2e6, Mask.of([], []))
    records[:600] = [line.replace("0/0:30", "./.:30") for line in records[:600]]
    data = only(as_sequence(read(tmp_path, records)))
    assert data.num_sites == pytest.approx((positions >= data.positions[0]).sum(), abs=5)
    assert data.num_sites < len(positions) - 290


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("choice", ["random", "common"])
def test_seven_hundred_snps_a_megabase_are_not_sequence(choice, seed):
    positions, matrix = sites_of(clean(30, 2e7))
    weights = matrix.std(axis=1) ** (2 * (choice == "common"))
    keep = np.random.default_rng(seed).choice(
        len(positions), 14_000, replace=False, p=weights / weights.sum()
    )
    for rates in ({}, {"recombination_rate": None}):
        with pytest.raises(InputError, match="recombined, as on an array"):
            as_sequence(cohort_of(positions, matrix, np.sort(keep), **rates))


@pytest.mark.parametrize(("diploids", "length", "size"), [(4, 1e7, SIZE), (15, 5e5, 200_000)])
def test_pruning_shows_in_few_samples_and_in_a_diverse_species(diploids, length, size):
    positions, matrix = sites_of(clean(diploids, length, 3, size))
    dosage, kept = matrix[:, ::2] + matrix[:, 1::2], [0]
    scores = (dosage - dosage.mean(1, keepdims=True)) / (dosage.std(1, keepdims=True) + 1e-9)
    for site in range(len(matrix)):
        if (
            abs(scores[[own for own in kept[-50:] if site - own < 50] or [0]] @ scores[site] / diploids).max()
            ** 2
            < 0.6
        ):
            kept.append(site)
    with pytest.raises(InputError, match="after pruning"):
        as_sequence(cohort_of(positions, matrix, np.unique(kept)))


def test_a_frequency_filter_shows_in_few_samples_but_inbred_lines_pass():
    positions, matrix = sites_of(clean(12))
    with pytest.raises(InputError, match="begins abruptly at 2 copies"):
        as_sequence(cohort_of(positions, matrix, abs(matrix.mean(axis=1) - 0.5) < 0.45))
    as_sequence(cohort_of(positions, matrix[:, :12].repeat(2, axis=1)))


@pytest.mark.parametrize("size", [3000, 5000])
def test_a_small_population_with_many_miscalls_is_no_array(size):
    as_sequence(perturb.genotype_errors(clean(40, 1e7, 4, size, quick=True), 0.005).cohort)


def test_a_patchy_genome_is_no_rad():
    positions, matrix = sites_of(clean(10, 5e6, 3, 50_000))
    rng = np.random.default_rng(4)
    edges = np.cumsum(rng.lognormal(np.tile([5.5, 6.5], 6000), 1.2))
    data = only(as_sequence(cohort_of(positions, matrix, np.searchsorted(edges, positions) % 2 == 0)))
    assert data.num_sites / data.called.length == pytest.approx(len(positions) / 5e6, rel=0.35)


@pytest.mark.parametrize(
    "decode", [coalhmm.decode_xsmc, lambda c, **o: coalhmm.decode_asmc(c, data="sequence", **o)]
)
def test_a_prior_that_the_diversity_contradicts(decode):
    for size in (100, 1e6):
        with pytest.raises(InputError, match=r"mean TMRCA of [\d,]+ generations, but the prior has"):
            decode(cohort_of(*sites_of(clean(3)), population_size=size))
    decode(cohort_of(*sites_of(clean(3)), population_size=2500), pairs=1, at=1e6)


def test_ancient_samples_in_a_tree_sequence():
    samples = [msprime.SampleSet(2), msprime.SampleSet(1, time=2000)]
    trees = msprime.sim_ancestry(samples, population_size=SIZE, sequence_length=1e5, random_seed=1)
    trees = msprime.sim_mutations(trees, rate=1e-8, random_seed=1)
    with pytest.raises(InputError, match="tsk_2 lived up to 2,000 generations ago"):
        load(trees)
    assert load(trees, samples=["tsk_0", "tsk_1"]).num_sites


def test_deaminated_dna(tmp_path):
    (positions, matrix), rng = sites_of(clean(3, 2e6)), np.random.default_rng(5)
    changes = rng.choice(
        ["AG", "GA", "CT", "TC"] * 4 + ["AC", "AT", "CA", "CG", "GC", "GT", "TA", "TG"], len(matrix)
    )
    lines = {
        at: record(at, phased(row), ref=a, alt=b)
        for at, row, (a, b) in zip(positions, matrix, changes, strict=True)
    }
    as_sequence(read(tmp_path, list(lines.values())))
    lines |= {at: record(at, "0|0 0|1 0|0", ref="C", alt="T") for at in rng.integers(1, 2e6, 1500)}
    with pytest.raises(InputError, match="sample s1 are C>T or G>A"):
        as_sequence(read(tmp_path, [lines[at] for at in sorted(lines)]))


def test_too_few_reads():
    with pytest.raises(InputError, match="so few reads"):
        as_sequence(perturb.low_depth(clean(3), 1.5).cohort)
