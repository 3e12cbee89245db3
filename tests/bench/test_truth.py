import msprime
import numpy as np
import pytest

from coalhmm.bench.truth import Truth
from coalhmm.errors import InputError
from tests.bench.helpers import small


@pytest.mark.parametrize("count", [2, 3, 4, 17, 33])
@pytest.mark.parametrize("model", ["hudson", msprime.BetaCoalescent(alpha=1.1)], ids=["binary", "polytomies"])
def test_every_pair_matches_tskit(count, model):
    trees = msprime.sim_ancestry(
        count, ploidy=1, sequence_length=100, recombination_rate=0.02, model=model, random_seed=count
    )
    positions = np.random.default_rng(count).permutation([*range(0, 100, 3), 99, 99])
    first, second = np.nonzero(~np.eye(count, dtype=bool))
    expected = [
        [tree.tmrca(a, b) for a, b in zip(first, second, strict=True)] for tree in map(trees.at, positions)
    ]
    np.testing.assert_array_equal(Truth(trees, positions).tmrca(first, second), np.float32(expected).T)


def test_blocks_cover_the_pairs_in_order(monkeypatch):
    monkeypatch.setattr("coalhmm.bench.dataset._VALUES_IN_BLOCK", 5000)
    dataset = small()
    pairs = dataset.pairs()
    blocks = list(dataset.true_blocks(*pairs))
    assert len(blocks) > 2
    whole = dataset.true_tmrca(*pairs)
    np.testing.assert_array_equal(np.vstack([truth for _, truth in blocks]), whole)
    np.testing.assert_array_equal(whole[blocks[1][0]], blocks[1][1])


@pytest.mark.parametrize(("first", "second"), [([0], [0]), ([0], [20]), ([-1], [1]), ([0, 1], [2])])
def test_impossible_pairs_are_refused(first, second):
    with pytest.raises(InputError, match="two different haplotypes"):
        small().true_tmrca(first, second)


def test_trees_that_cannot_answer_are_refused():
    with pytest.raises(InputError, match="simulated stretch"):
        Truth(small().trees, np.array([500_000]))
    unfinished = msprime.sim_ancestry(10, population_size=100, end_time=5, random_seed=1)
    with pytest.raises(InputError, match="not coalesced"):
        Truth(unfinished, np.array([0]))
