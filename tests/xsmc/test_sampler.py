from collections import Counter

import numpy as np
import pytest
from scipy import stats

from coalhmm import path_table, paths_at
from coalhmm.xsmc import sampler
from tests.xsmc.plain import CONSTANT, EPOCHS, MIXTURE, WINDOW, random_case

MODELS = [(1, CONSTANT), (1, EPOCHS), (1, MIXTURE), (3, EPOCHS)]


@pytest.mark.parametrize("uneven", [False, True])
@pytest.mark.parametrize(("size", "prior"), MODELS)
def test_segmentations_come_at_their_exact_frequencies(size, prior, uneven):
    case, paths = random_case(size, 6, size, prior, uneven=uneven, theta=1.0, rho=0.7), 40_000
    table = path_table(case.decode(output=(), paths=paths))
    drawn = Counter(np.bincount(table.path, 2 ** (table.start // WINDOW)).tolist())
    exact = {sum(2**start for start, _ in cut): p * paths for cut, p in case.enumerated(1)[-1].items()}
    common = [key for key, expected in exact.items() if expected > 5]
    assert all(exact[key] > 1e-3 for key in drawn)
    statistic = sum((drawn[key] - exact[key]) ** 2 / exact[key] for key in common)
    assert stats.chi2.sf(statistic, len(common)) > 1e-4


@pytest.mark.parametrize("rho", [0.005, 0.1, 3.0])
@pytest.mark.parametrize(("size", "prior"), MODELS)
def test_times_and_haplotypes_follow_the_exact_marginals(size, prior, rho):
    case, paths = random_case(4, 60, size, prior, uneven=True, rho=rho), 10_000
    chosen = [0, 13, 31, 59]
    drawn = paths_at(case.decode(output=(), paths=paths), case.centres[chosen])
    x, _, _, posterior = case.on_grid(cells=1500)
    for column, window in enumerate(chosen):
        times, mass = drawn.generations.values[0, :, column], posterior[window].sum(axis=0)
        assert len(np.unique(times)) > 0.99 * paths
        assert stats.kstest(np.interp(times, x, np.cumsum(mass) - mass / 2), "uniform").pvalue > 1e-4
        shares = np.bincount(drawn.haplotype.values[0, :, column], minlength=size) / paths
        assert np.abs(shares - posterior[window].sum(axis=1)).max() < 4 * 0.5 / np.sqrt(paths)


def test_a_lone_path_follows_the_posterior():
    case = random_case(1, 40_000, prior=EPOCHS, theta=0.2, rho=0.2)
    found = case.decode(quantiles=[0.1, 0.5, 0.9], paths=1)
    below = paths_at(found).generations.values[0, 0, :, None] < found.quantiles.values[0]
    blocks = below.reshape(40, -1, 3).mean(axis=1)
    assert (np.abs(blocks.mean(axis=0) - [0.1, 0.5, 0.9]) < 4 * blocks.std(axis=0) / np.sqrt(40)).all()


def test_paths_tile_the_contig_across_chunks(monkeypatch):
    monkeypatch.setattr(sampler, "_CHUNK", 50)
    table = path_table(random_case(2, 300, 2).decode(output=(), paths=70))
    assert table.path.nunique() == 70
    for _, path in table.groupby("path"):
        assert np.array_equal(np.append(path.start, 300 * WINDOW), np.append(0, path.end))
        assert (path.end > path.start).all()
