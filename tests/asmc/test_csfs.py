import numpy as np
import pytest

from coalhmm.asmc.csfs import csfs
from coalhmm.data.history import SizeHistory


def test_known_table():
    found = csfs(SizeHistory([0, 0.3], [0.5, 1.0]), np.array([0, 0.5]), 4)[0]
    expected = [[0, 2.0011845, 0.47156148], [0.314488, 0.06971972, 0.01022394], [0.70464863, 1.23074613, 0]]
    np.testing.assert_allclose(found, expected, atol=1e-7)


@pytest.mark.parametrize("samples", [2, 3, 7, 60])
def test_branches_between_the_pair_sum_to_twice_its_time(samples):
    rng = np.random.default_rng(samples)
    history = SizeHistory(np.append(0, np.sort(rng.uniform(0, 5e3, 5))), 10 ** rng.uniform(2.5, 6, 6))
    starts = np.append(0, np.geomspace(10, 1e4, 12))
    lengths = csfs(history, starts, samples)
    np.testing.assert_allclose(lengths[:, 1].sum(axis=1), 2 * history.interval_means(starts), rtol=1e-6)


def test_averages_to_the_neutral_spectrum():
    history, starts, n = SizeHistory.constant(5000), np.append(0, np.geomspace(50, 5e4, 9)), 41
    mean = np.tensordot(history.interval_masses(starts), csfs(history, starts, n), 1)
    spectrum = np.bincount((np.arange(3)[:, None] + np.arange(n - 1)).ravel(), mean.ravel())
    np.testing.assert_allclose(spectrum[1:n], 20_000 / np.arange(1, n), rtol=1e-10)


def test_equals_the_reference_table(shared_data):
    lines = [line.split() for line in (shared_data / "asmc/30-100-2000_CEU.csfs").read_text().splitlines()]
    history = SizeHistory(np.array(lines[0][1:], float), np.array(lines[1][1:], float) / 2)
    heads = [row for row, line in enumerate(lines) if line[:1] == ["Interval:"]]
    reference = np.array([lines[row + 1 : row + 4] for row in heads], float)
    found = 1.65e-8 * csfs(history, np.array([float(lines[row][1]) for row in heads]), 300)
    found[:, 0, 0] = 1 - found.sum(axis=(1, 2))
    np.testing.assert_allclose(found, reference, atol=1e-10, rtol=0)
