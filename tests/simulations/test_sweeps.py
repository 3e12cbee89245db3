import msprime
import numpy as np
import pytest

from coalhmm import SizeHistory
from coalhmm.data.rates import RateMap
from simulations import sweep_statistics, sweeps

LENGTH, RATE, SIZE = 2_000_000, 1e-8, 2000
PLACES = np.array([0.5, 0.55, 0.65, 0.95]) * LENGTH


def coalesced(trees, time):
    """At each place, the share of pairs that have a common ancestor by `time`."""
    shares = []
    for tree in map(trees.at, PLACES):
        tops = [
            u
            for u in tree.nodes()
            if tree.time(u) < time and (tree.parent(u) < 0 or tree.time(tree.parent(u)) >= time)
        ]
        sizes = np.array([tree.num_samples(u) for u in tops])
        shares.append((sizes * (sizes - 1)).sum() / (trees.num_samples * (trees.num_samples - 1)))
    return shares


def genealogies(s, count):
    history, rng = SizeHistory.constant(SIZE), np.random.default_rng(1)
    path = sweeps.trajectory(history, s)
    for _ in range(count):
        yield sweeps.recent_genealogy(history, RateMap.flat(RATE), LENGTH, 40, LENGTH // 2, path, rng)[0]


def test_without_selection_pairs_coalesce_at_the_usual_rate():
    shares = [coalesced(trees, 400) for trees in genealogies(0, 25)]
    assert np.mean(shares) == pytest.approx(-np.expm1(-400 / (2 * SIZE)), rel=0.1)


@pytest.mark.verify
def test_a_hard_sweep_matches_msprimes():
    sweep = msprime.SweepGenicSelection(
        position=LENGTH // 2, start_frequency=0.5 / SIZE, end_frequency=sweeps.FREQUENCY, s=0.1, dt=1e-6
    )
    theirs = msprime.sim_ancestry(
        20,
        population_size=SIZE,
        sequence_length=LENGTH,
        recombination_rate=RATE,
        model=[sweep, "hudson"],
        num_replicates=150,
        random_seed=1,
    )
    ours, expected = (
        np.mean([coalesced(trees, 400) for trees in own], axis=0) for own in (genealogies(0.1, 150), theirs)
    )
    np.testing.assert_allclose(ours, expected, atol=0.035)


def test_ihs_and_sds_favour_the_swept_allele():
    pytest.importorskip("allel")
    swept, neutral = (
        sweeps.chromosome(
            [1], haplotypes=300, length=10**6, frequency=sweeps.trajectory(sweeps.europeans(), s)
        )
        for s in (0.1, 0)
    )
    shape = sweep_statistics.tip_shape(neutral)
    assert (
        abs(sweep_statistics.causal_sds(neutral, 500_000, shape))
        < 0.6
        < sweep_statistics.causal_sds(swept, 500_000, shape)
    )
    assert (
        abs(sweep_statistics.causal_ihs(neutral, 500_000)) < 0.6 < sweep_statistics.causal_ihs(swept, 500_000)
    )
