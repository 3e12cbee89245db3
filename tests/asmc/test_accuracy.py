"""Seeded accuracy floors, and the mistakes that must break them."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import coalhmm
from coalhmm.asmc import emissions
from coalhmm.bench import perturb, simulate, standard, track_scores

SEEDS = (1, 2)
# Least pointwise r2, largest relative bias, largest Err_B, and least coverage of the 95% interval.
FLOORS = {
    ("asmc", "array", None): (0.44, 0.05, 0.336, 0.93),
    ("asmc", "sequence", None): (0.785, 0.04, 0.158, 0.945),
    ("asmc", "sequence", "csfs"): (0.765, 0.05, 0.21, 0.75),
    ("xsmc", "sequence", None): (0.76, 0.06, 0.168, 0.94),
}
KINSHIP_FLOORS = {"array": 0.755, "sequence": 0.95}


@cache
def dataset(data, seed):
    return simulate(standard(data, haplotypes=60, length=4e6), seed)


def scores(case, mislead=lambda own: own, seeds=SEEDS):
    (method, data, emission), found, truths = case, [], []
    for seed in seeds:
        own = mislead(dataset(data, seed))
        pairs = own.pairs(128 if method == "asmc" else 24)
        options = {
            "pairs": np.transpose(pairs).tolist(),
            "at": own.positions,
            "output": ("mean", "quantiles"),
        }
        options |= {"data": data, "emission": emission} if method == "asmc" else {}
        found.append(getattr(coalhmm, f"decode_{method}")(own.cohort, **options))
        truths.append(own.true_tmrca(*pairs))
    mean, truth = np.hstack([result["mean"] for result in found]), np.hstack(truths)
    low, _, high = np.hstack([result["quantiles"] for result in found]).transpose(2, 0, 1)
    covered = np.mean((low <= truth) & (truth <= high))
    errors = abs(mean.mean() / truth.mean() - 1), np.abs(np.log10(mean / truth)).mean()
    return track_scores(mean, truth)["pointwise_r2"], *errors, covered


def passes(case, found):
    r2, bias, err_b, coverage = FLOORS[case]
    return found[0] >= r2 and found[1] <= bias and found[2] <= err_b and found[3] >= coverage


@pytest.mark.parametrize("case", FLOORS, ids=str)
def test_accuracy_holds(case):
    found = scores(case)
    assert passes(case, found), found


@pytest.mark.parametrize("case", [case for case in FLOORS if case[2] is None], ids=str)
def test_a_doubled_recombination_rate_breaks_the_floor(case):
    assert not passes(case, scores(case, lambda own: perturb.recombination_rate_factor(own, 2)))


@pytest.mark.parametrize("case", [case for case in FLOORS if case[1] == "sequence"], ids=str)
def test_a_doubled_mutation_rate_breaks_the_floor(case):
    assert not passes(case, scores(case, lambda own: perturb.mutation_rate_factor(own, 2)))


def test_dropping_the_ascertainment_correction_breaks_the_floor(monkeypatch):
    def as_if_sequenced(lengths, prior, spectrum):
        table = lengths * 1.65e-8
        table[:, 0, 0] = table[:, 2, -1] = 1
        return table

    monkeypatch.setattr(emissions, "ascertain", as_if_sequenced)
    assert not passes(("asmc", "array", None), scores(("asmc", "array", None)))


def decoded(own, pairs, **options):
    chosen = np.transpose(own.pairs(pairs)).tolist()
    return coalhmm.decode_asmc(own.cohort, data=own.data, pairs=chosen, at=own.positions, **options)


def kinship_r2(own):
    return track_scores(decoded(own, 512)["mean"].values, own.true_tmrca(*own.pairs(512)))["kinship_r2"]


@pytest.mark.parametrize("data", KINSHIP_FLOORS)
def test_kinship_r2_holds_and_a_wrong_rate_breaks_it(data):
    right = [dataset(data, seed) for seed in SEEDS]
    wrong = [perturb.recombination_rate_factor(own, 10) for own in right]
    assert np.mean([*map(kinship_r2, wrong)]) < KINSHIP_FLOORS[data] <= np.mean([*map(kinship_r2, right)])


@pytest.mark.parametrize("data", ["array", "sequence"])
def test_the_map_does_not_depend_on_the_grid(data):
    even, *others = (
        decoded(dataset(data, 1), 64, output="map", times=grid)["map"].values
        for grid in (100, "log:100", "recent")
    )
    for other in others:
        assert np.mean(abs(np.log(other / even)) > np.log(1.5)) < 0.03
        assert other.mean() == pytest.approx(even.mean(), rel=0.02)


def test_missing_calls_leave_sequence_times_unbiased():
    case = ("asmc", "sequence", None)
    assert scores(case, lambda own: perturb.missing_calls(own, 0.2))[1] < 0.05


def test_each_pair_of_populations_gets_its_own_prior():
    scenario = standard(demography="OutOfAfrica_3G09", populations=("YRI", "CEU"), panmictic=False)
    own = simulate(replace(scenario, haplotypes=8, length=2e5), 1)
    pairs, options = [(0, 1), (0, 7), (6, 7), (1, 6)], {"data": "sequence", "times": [100, 1e3, 1e4, 5e4]}
    mixed = coalhmm.decode_asmc(own.cohort, pairs=pairs, output=("mean", "mean_sums"), **options)
    for row, history in enumerate(own.prior.history_of(*np.transpose(pairs))):
        cohort = own.cohort.with_history(own.prior.histories[history])
        alone = coalhmm.decode_asmc(cohort, pairs=pairs[row : row + 1], **options)
        np.testing.assert_allclose(mixed["mean"][row], alone["mean"][0], rtol=1e-4)
    assert len(own.prior.histories) == 3
    np.testing.assert_allclose(mixed["mean_sums"], mixed["mean"].sum("pair"), rtol=1e-5)
