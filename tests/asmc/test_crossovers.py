"""The changes that a step shows, against dense matrices."""

import numpy as np
import pytest

from coalhmm import Haplotypes, load
from coalhmm.asmc import crossovers, posterior
from coalhmm.asmc.crossovers import ChangeCounter
from coalhmm.asmc.model import AsmcModel
from coalhmm.asmc.settings import Settings
from coalhmm.data.joined import join
from coalhmm.data.outputs import Request
from tests.asmc.plain import BOTTLENECK, dense_transitions

STARTS, MUTATION, WINDOW, STEPS = np.array([0, 500, 3000, 15_000, 60_000.0]), 1e-8, 1000, 30
MEANS, PRIOR = BOTTLENECK.interval_means(STARTS), BOTTLENECK.interval_masses(STARTS)


def weighted_slope(morgans):
    """The derivative by log distance, each change weighted by its younger time; rows still sum to zero."""
    ahead, behind = (dense_transitions(BOTTLENECK, STARTS, morgans * np.exp(side)) for side in (1e-3, -1e-3))
    younger = np.minimum.outer(MEANS, MEANS) / BOTTLENECK.mean_time
    slope = (ahead - behind) / 2e-3 / (younger + crossovers._YOUNG) * (1 - np.eye(len(STARTS)))
    return slope - np.diag(slope.sum(axis=1))


def plain_changes(mismatches, morgans):
    emissions = np.exp(-2 * MEANS * MUTATION * WINDOW) * MEANS ** mismatches[:, None]
    matrices = [dense_transitions(BOTTLENECK, STARTS, own) for own in morgans]
    forward, backward, found = [PRIOR * emissions[0]], emissions[-1], []
    for matrix, emission in zip(matrices, emissions[1:], strict=True):
        forward.append(forward[-1] / forward[-1].sum() @ matrix * emission)
    for step in reversed(range(len(morgans))):
        joint = np.outer(forward[step], backward) / (forward[step] @ matrices[step] @ backward)
        terms = joint * weighted_slope(morgans[step])
        found.append([terms.sum() - np.trace(terms), -np.trace(terms)])
        backward = matrices[step] @ backward * emissions[step]
        backward /= backward.sum()
    return np.transpose(found[::-1])


@pytest.mark.parametrize("cache_bytes", [1, 500_000])
def test_changes_match_dense_matrices(cache_bytes, monkeypatch):
    monkeypatch.setattr(posterior, "_CACHE_BYTES", cache_bytes)  # with checkpoints, and without
    rng = np.random.default_rng(1)
    positions, matrix = np.sort(rng.choice(STEPS * WINDOW, 50, replace=False)), rng.random((50, 4)) < 0.3
    data = Haplotypes.from_matrix(matrix, positions, span=(0, STEPS * WINDOW))
    cohort = load(data, mutation_rate=MUTATION, recombination_rate=1e-8)
    settings = Settings(data="sequence", emission="pair", window=WINDOW, exact=True)
    model = AsmcModel.build(cohort, BOTTLENECK, STARTS, settings, Request(("sums",)))
    _, chain, observer = model.lay_out(join(cohort.contigs, [np.zeros(0)], with_mutation=True))
    counter = ChangeCounter.of(BOTTLENECK, STARTS, "csc")
    morgans = counter.shortest * crossovers._RATIO ** rng.integers(200, 300, STEPS - 1)
    first, second = np.array([0, 0, 2]), np.array([1, 3, 3])

    found = counter.count(chain, observer, morgans, first, second)
    differences = (
        np.bincount(positions // WINDOW, own, STEPS) for own in (matrix[:, first] != matrix[:, second]).T
    )
    expected = sum(plain_changes(own, morgans) for own in differences)
    np.testing.assert_allclose(found / found.sum(), expected / expected.sum(), rtol=5e-3, atol=1e-6)

    morgans[7] = np.inf
    assert counter.count(chain, observer, morgans, first, second)[:, 7].tolist() == [0, 0]
