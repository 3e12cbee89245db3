"""Single diploid genomes under the size histories of the XSMC paper's Figure 1, and under others."""

from dataclasses import dataclass

import msprime
import numpy as np
import stdpopsim
import tskit

import coalhmm
from coalhmm import Cohort

PAPER_RATE = 1.4e-8
EXACT_WITHIN = 1e5  # bases; the full coalescent takes time quadratic in the length


@dataclass(frozen=True)
class History:
    demography: msprime.Demography
    population: str
    mutation_rate: float
    recombination_rate: float

    @property
    def truth(self) -> coalhmm.SizeHistory:
        """The size that gives a pair its coalescence rate, which under migration is not the census."""
        return coalhmm.size_history(self.demography, self.population)


def _steps(*epochs: tuple[float, float]) -> History:
    demography = msprime.Demography.isolated_model([epochs[0][1]])
    for time, size in epochs[1:]:
        demography.add_population_parameters_change(time, initial_size=size)
    return History(demography, "pop_0", PAPER_RATE, PAPER_RATE)


def catalogue(species_id: str, model_id: str, population: str) -> History:
    species = stdpopsim.get_species(species_id)
    model = species.get_demographic_model(model_id)
    mutation_rate = model.mutation_rate or species.genome.mean_mutation_rate
    return History(model.model, population, mutation_rate, species.genome.mean_recombination_rate)


def _zigzag() -> History:
    """As the paper ran it: a fifth of today's sizes (stdpopsim 0.1.2), and little recombination."""
    demography = catalogue("HomSap", "Zigzag_1S14", "generic").demography.copy()
    for holder in (*demography.populations, *demography.events):
        if holder.initial_size is not None:
            holder.initial_size /= 5
    return History(demography, "generic", PAPER_RATE, 1e-9)


HISTORIES = {
    "constant": lambda: _steps((0, 1e4)),
    "growth": lambda: _steps((0, 1e6), (1_000, 5e3), (2_000, 2e4)),
    "zigzag": _zigzag,
    "human": lambda: catalogue("HomSap", "OutOfAfrica_3G09", "CEU"),
    "cattle": lambda: catalogue("BosTau", "HolsteinFriesian_1M13", "Holstein_Friesian"),
}


def genome(history: History, length: float, seed: int, individuals: int = 1) -> tskit.TreeSequence:
    ancestry_seed, mutation_seed = np.random.default_rng(seed).integers(1, 2**32, 2)
    trees = msprime.sim_ancestry(
        {history.population: individuals},
        demography=history.demography,
        sequence_length=length,
        recombination_rate=history.recombination_rate,
        model=msprime.SMCK(EXACT_WITHIN),
        random_seed=ancestry_seed,
    )
    return msprime.sim_mutations(
        trees,
        rate=history.mutation_rate,
        model=msprime.BinaryMutationModel(),
        discrete_genome=False,
        random_seed=mutation_seed,
    )


def as_cohort(trees: tskit.TreeSequence, history: History, *, give_rate: bool = False) -> Cohort:
    """What a method is told: the genotypes, the mutation rate and perhaps the recombination rate."""
    span = 0, trees.sequence_length
    return coalhmm.load(
        coalhmm.Haplotypes.from_matrix(trees.genotype_matrix(), trees.sites_position, span=span),
        mutation_rate=history.mutation_rate,
        recombination_rate=history.recombination_rate if give_rate else None,
        learn_map=False,  # the true map is flat
        find_gaps=False,
    )
