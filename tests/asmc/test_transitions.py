import numpy as np
import pytest

from coalhmm.asmc.transitions import MODELS, transitions
from coalhmm.data.history import SizeHistory
from tests.asmc.plain import BOTTLENECK, dense_transitions


def expand(history, starts, morgans, model):
    found = transitions(history, starts, np.array([morgans]), model)
    leave, stay, enter = found.leave[0], found.stay[0], found.enter[0]
    ones = np.ones_like(leave)
    if found.rank_one:
        moves = np.outer(leave, enter)
    else:
        moves = np.triu(np.outer(leave, ones), 1) + np.tril(np.outer(ones, enter), -1)
    return (moves + np.diag(stay)) * history.interval_masses(starts)


def test_known_matrix():
    expected = [
        [0.87424569, 0.07949189, 0.04626243],
        [0.07931053, 0.76407977, 0.15660971],
        [0.07931053, 0.26988163, 0.65080784],
    ]
    found = expand(SizeHistory.constant(0.5), np.array([0, 0.5, 1.5]), 0.5, "csc")
    np.testing.assert_allclose(found, expected, atol=1e-8)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("morgans", [0, 1e-12, 1e-6, 1e-3, 0.3, np.inf])
def test_matches_matrix_exponentials(model, morgans):
    starts = np.append(0, np.geomspace(20, 2e5, 14))
    found = expand(BOTTLENECK, starts, morgans, model)
    np.testing.assert_allclose(found, dense_transitions(BOTTLENECK, starts, morgans, model), rtol=1e-6)
    np.testing.assert_allclose(found.sum(axis=1), 1, rtol=1e-9)
