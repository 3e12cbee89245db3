"""The XSMC paper's independent pairs of genomes: four scenarios, and three histories for its priors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import msprime
import numpy as np
import tskit

import coalhmm
from coalhmm import SizeHistory
from simulations.size_histories import HISTORIES, PAPER_RATE, History, catalogue, genome

WINDOW = 100
_CONSTANT = SizeHistory.constant(10_000)
_EXPANSION = SizeHistory(np.array([0, 1000, 10**3.5]), np.array([1e6, 5e3, 1e4]))
# Name, diploid sizes and recombination rate.
SCENARIOS = {
    1: ("Constant, low recombination", _CONSTANT, 1e-9),
    2: ("Expansion, low recombination", _EXPANSION, 1e-9),
    3: ("Constant, high recombination", _CONSTANT, PAPER_RATE),
    4: ("Expansion, high recombination", _EXPANSION, PAPER_RATE),
}
_MODELS = {
    "Africa": lambda: catalogue("HomSap", "Africa_1T12", "AFR"),
    "Zigzag": HISTORIES["zigzag"],
    "Constant": HISTORIES["constant"],
}
MODELS = tuple(_MODELS)


def paper_grid(intervals: int) -> Any:
    """As the authors' code has it. Their text ends the 32-interval grid at 100,000 generations."""
    return np.append(0, np.geomspace(10, 1e6, intervals - 1))


@dataclass(frozen=True)
class SinglePairs:
    """Independent replicates, each a tree sequence of two haplotypes."""

    trees: Sequence[tskit.TreeSequence]
    mutation_rate: float
    recombination_rate: float
    history: SizeHistory

    @property
    def windows(self) -> Any:
        """The middle of each window."""
        return np.arange(WINDOW // 2, int(self.trees[0].sequence_length), WINDOW)

    def cohort(self, prior: SizeHistory | None = None) -> Any:
        """Each replicate as one individual, so that `pairs="within"` decodes them all together."""
        positions = np.concatenate([trees.sites_position for trees in self.trees])
        owner = np.repeat(np.arange(len(self.trees)), [trees.num_sites for trees in self.trees])
        order = np.argsort(positions)
        matrix = np.zeros((len(positions), 2 * len(self.trees)), np.int8)
        matrix[np.arange(len(positions)), 2 * owner[order]] = 1
        return coalhmm.load(
            coalhmm.Haplotypes.from_matrix(matrix, positions[order], span=(0, self.trees[0].sequence_length)),
            mutation_rate=self.mutation_rate,
            recombination_rate=self.recombination_rate,
            learn_map=False,  # the pairs are independent, and the rate is the true map
            demography=prior or self.history,
            find_gaps=False,
            assume_sequence=True,
        )

    def truth(self, positions: Any) -> Any:
        """(replicates, positions) generations."""
        rows = []
        for trees in self.trees:
            times = np.array([tree.time(tree.root) for tree in trees.trees()])
            rows.append(times[np.searchsorted(trees.breakpoints(as_array=True), positions, "right") - 1])
        return np.array(rows)


def scenario_pairs(number: int, seeds: Sequence[int], length: float) -> SinglePairs:
    _, history, rate = SCENARIOS[number]
    demography = msprime.Demography.isolated_model(history.sizes[:1])
    for time, size in zip(history.times[1:], history.sizes[1:], strict=True):
        demography.add_population_parameters_change(time, initial_size=size)
    model = History(demography, "pop_0", PAPER_RATE, rate)
    return SinglePairs([genome(model, length, seed) for seed in seeds], PAPER_RATE, rate, history)


def _on_chromosome_22(name: str) -> History:
    """With the rates of stdpopsim 0.1.2. The authors' text says chromosome 20."""
    return replace(_MODELS[name](), mutation_rate=1.29e-8, recombination_rate=1.4445e-8)


def stepped_history(name: str) -> SizeHistory:
    """A model's size at the start of each of 64 intervals, held through the interval."""
    times = paper_grid(64)
    return SizeHistory(times, _MODELS[name]().demography.debug().population_size_trajectory(times)[:, 0])


def model_pairs(name: str, seeds: Sequence[int], length: float) -> SinglePairs:
    model = _on_chromosome_22(name)
    trees = [genome(model, length, seed) for seed in seeds]
    return SinglePairs(trees, model.mutation_rate, model.recombination_rate, stepped_history(name))


def true_history(name: str) -> SizeHistory:
    return _MODELS[name]().truth
