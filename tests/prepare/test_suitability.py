import numpy as np
import pytest

from coalhmm import Haplotypes, InputError, load
from coalhmm.data.mask import Mask
from coalhmm.prepare.callset import model_call_set
from coalhmm.prepare.entry import as_sequence
from tests.io.making import RATES, record, simulated, write_vcf


def why_not_sequence(cohort):
    return model_call_set(cohort).not_sequence


def cohort_of(positions, matrix, keep=slice(None), **options):
    return load(Haplotypes.from_matrix(matrix[keep], positions[keep]), **options)


@pytest.mark.parametrize("case", [(1, 2e7, 10_000), (2, 1e7, 10_000), (20, 2e6, 10_000), (20, 2e7, 500)])
def test_true_sequence_passes_with_few_samples_or_a_small_population(case):
    assert why_not_sequence(cohort_of(*simulated(*case))) is None
    assert why_not_sequence(cohort_of(*simulated(*case), **RATES | {"population_size": case[2]})) is None


def test_a_wrong_prior_alone_does_not_condemn_tightly_linked_sites():
    assert why_not_sequence(cohort_of(*simulated(20, 2e7, 500), **RATES)) is None


def test_thinned_sites_are_refused_unless_the_user_insists():
    data, keep = simulated(20, 2e6), slice(None, None, 12)
    with pytest.raises(InputError, match=r"recombined, as on an array.*--data array.*--assume-sequence"):
        as_sequence(cohort_of(*data, keep))
    as_sequence(cohort_of(*data, keep, assume_sequence=True))


def test_one_thinned_sample_is_refused_by_the_prior():
    assert "predict 0.0006" in why_not_sequence(cohort_of(*simulated(1, 2e7), slice(None, None, 15), **RATES))


def test_a_frequency_filter_is_refused():
    positions, matrix = simulated(20, 2e6)
    assert "spectrum" in why_not_sequence(cohort_of(positions, matrix, abs(matrix.mean(axis=1) - 0.5) < 0.44))


def test_pruned_sites_are_refused():
    positions, matrix = simulated(20, 2e6)
    scores, kept = (matrix - matrix.mean(1, keepdims=True)) / matrix.std(1, keepdims=True), [0]
    for site in range(len(matrix)):
        if abs(scores[kept[-50:]] @ scores[site] / 40).max() ** 2 < 0.8:
            kept.append(site)
    with pytest.raises(InputError, match="does not look like sequence"):
        as_sequence(cohort_of(positions, matrix, kept))


def test_rad_tags_need_their_mask():
    positions, matrix = simulated(2, 1e7)
    tags = Mask.of(starts := np.arange(0, 1e7, 5000), starts + 300)
    assert "RAD" in why_not_sequence(cohort_of(positions, matrix, tags.contains(positions)))
    assert why_not_sequence(cohort_of(positions, matrix, keep_mask=tags)) is None


def test_single_short_loci_are_rad(tmp_path):
    records = [record(at, "0|1", contig=f"tag{tag}") for tag in range(150) for at in (20, 70)]
    assert "single short loci" in why_not_sequence(load(write_vcf(tmp_path / "a.vcf", records)))
