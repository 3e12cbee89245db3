import numpy as np
import pytest

from coalhmm.bench import perturb
from coalhmm.errors import InputError
from tests.bench.helpers import small


def test_after_phase_switches_the_truth_follows_the_copied_genome():
    clean = small()
    switched = perturb.phase_switches(perturb.phase_switches(clean, 0.1), 0.03)
    before, after = clean.haplotypes.matrix(), switched.haplotypes.matrix()
    assert (before != after).any()
    np.testing.assert_array_equal(before[:, ::2] + before[:, 1::2], after[:, ::2] + after[:, 1::2])
    sites = clean.haplotypes.positions
    both_heterozygous = (before[:, 0] != before[:, 1]) & (before[:, 2] != before[:, 3])
    truth = switched.true_tmrca([0], [2], sites)[0]
    for site in np.flatnonzero(both_heterozygous):
        sources = [h + int(after[site, h] != before[site, h]) for h in (0, 2)]
        assert truth[site] == np.float32(clean.trees.at(sites[site]).tmrca(*sources))
    assert (truth != clean.true_tmrca([0], [2], sites)[0])[both_heterozygous].any()


def test_damage_comes_at_the_stated_rates():
    clean = small(length=2_000_000)
    before = clean.haplotypes.matrix()
    switches = sum(map(len, perturb.phase_switches(clean, 0.1).switches))
    assert switches / (before[:, ::2] != before[:, 1::2]).sum() == pytest.approx(0.1, rel=0.1)
    flipped = perturb.genotype_errors(clean, 0.05).haplotypes.matrix()
    assert (flipped != before).mean() == pytest.approx(0.05, rel=0.06)
    gapped = perturb.missing_calls(clean, 0.2).haplotypes.matrix()
    assert (gapped < 0).mean() == pytest.approx(0.2, rel=0.05)
    np.testing.assert_array_equal(gapped[:, ::2] < 0, gapped[:, 1::2] < 0)
    np.testing.assert_array_equal(gapped[gapped >= 0], before[gapped >= 0])
    noisy = perturb.false_variants(clean, 5e-5).haplotypes
    new = ~np.isin(noisy.positions, clean.haplotypes.positions)
    assert new.sum() == pytest.approx(5e-5 * 2e6 * 20, rel=0.1)
    assert (noisy.matrix()[new].sum(axis=1) == 1).all()
    np.testing.assert_array_equal(noisy.matrix()[~new], before)


def test_misleading_changes_what_methods_are_told_and_not_the_truth():
    clean = small(genetic_map="hotspots")
    sites = clean.haplotypes.positions
    ratios = np.diff(perturb.map_noise(clean, 0.3).genetic_map.at(sites)) / np.diff(
        clean.genetic_map.at(sites)
    )
    assert set(ratios.round(5)) == {0.7, 1.3}
    assert perturb.mutation_rate_factor(clean, 2).cohort.contigs[0].mutation.mean_rate == 3e-8
    assert perturb.recombination_rate_factor(clean, 3).genetic_map.mean_rate == pytest.approx(3e-8)
    assert perturb.flat_map(clean).genetic_map.at(1234) == pytest.approx(1234e-8)
    misled = perturb.prior(clean, 500)
    assert (misled.cohort.prior.histories[0].mean_time, misled.true_history.mean_time) == (1000, 20_000)


@pytest.mark.parametrize("value", [-0.1, 1.5, "1%", True, float("nan")])
def test_a_probability_is_checked(value):
    with pytest.raises(InputError, match="from 0 to 1"):
        perturb.missing_calls(small(), value)


def test_scaffolds_take_their_truth_and_their_map_with_them():
    clean = small(genetic_map="hotspots")
    joined = perturb.scaffolds(clean, 7000)
    before, after = clean.haplotypes, joined.haplotypes

    def by_site(dataset):
        at, genetic = dataset.haplotypes.positions, dataset.genetic_map.at
        truth = dataset.true_tmrca([0, 2], [1, 5], at).T
        morgans = (1e12 * (genetic(at) - genetic(at - at % 7000))).round()
        return sorted(map(tuple, np.column_stack([at % 7000, dataset.haplotypes.matrix(), truth, morgans])))

    assert not np.array_equal(before.positions, after.positions)
    np.testing.assert_allclose(by_site(joined), by_site(clean), atol=1)
    np.testing.assert_array_equal(np.sort(joined.trees.sites_position), joined.trees.sites_position)
    with pytest.raises(InputError, match="before all others"):
        perturb.scaffolds(perturb.phase_switches(clean, 0.1), 7000)
