from functools import cache

import msprime
import numpy as np

import coalhmm
from coalhmm import SizeHistory

RATE = 1.5e-8
CONSTANT = SizeHistory.constant(10_000)
BOTTLENECK = SizeHistory(np.array([0, 4_000, 15_000]), np.array([20_000, 4_000, 20_000]))


@cache
def trees(history=CONSTANT, length=2e7, individuals=1, seed=2, recombination=RATE):
    demography = msprime.Demography.isolated_model(history.sizes[:1])
    for time, size in zip(history.times[1:], history.sizes[1:], strict=True):
        demography.add_population_parameters_change(time, initial_size=size)
    ancestry = msprime.sim_ancestry(
        individuals,
        demography=demography,
        sequence_length=length,
        recombination_rate=recombination,
        model=msprime.SMCK(2e4),
        random_seed=seed,
    )
    return msprime.sim_mutations(ancestry, rate=RATE, random_seed=seed)


def cohort(*args, options=None, **kwargs):
    return coalhmm.load(trees(*args, **kwargs), **{"mutation_rate": RATE} | (options or {}))


def error(estimate, truth):
    return np.sqrt(np.mean(np.log(estimate.ne / truth.size_at(estimate.generation)) ** 2))
