import itertools

import numpy as np
import pytest

from coalhmm import Haplotypes, Mask
from coalhmm.prepare.stretches import Lineup, best_runs
from tests.io.making import spans


def total(runs, gains, links, cost):
    return sum(gains[a : b + 1].sum() + links[a:b].sum() - cost for a, b in runs)


def every_choice(count):
    """Each item is outside, begins a run, or goes on with one."""
    for states in itertools.product("obg", repeat=count):
        text = "o" + "".join(states)
        if "og" not in text:
            begins = [at for at, state in enumerate(states) if state == "b"]
            yield [(at, count - 1 - len("".join(states[at + 1 :]).lstrip("g"))) for at in begins]


@pytest.mark.parametrize("seed", range(20))
def test_the_runs_are_the_best_of_all_choices(seed):
    rng = np.random.default_rng(seed)
    gains, links, cost = rng.normal(0.5, 1.5, 7), -rng.exponential(0.7, 6), rng.exponential()
    runs = best_runs(gains, links, cost)
    assert (np.diff(runs.ravel()) >= np.arange(runs.size - 1) % 2).all()
    best = max(total(choice, gains, links, cost) for choice in every_choice(7))
    assert total(runs, gains, links, cost) == pytest.approx(best)


def test_stretches_end_with_their_contig_and_return_to_its_coordinates():
    each = [Haplotypes.from_matrix([[0, 1]] * 2, at, span=(100, 200)) for at in ([150, 190], [105, 120])]
    genome = Lineup.of(each)
    found = genome.apart(genome.stretches(genome.data.positions, np.ones(4), 0.0, 1.0, margin=10))
    assert {number: spans(mask) for number, mask in found.items()} == {0: [(140, 200)], 1: [(100, 131)]}
    assert genome.silences()[2].tolist() == [50, 39, 9, 5, 14, 79]
    assert genome.apart(Mask.of([], [])) == {}
