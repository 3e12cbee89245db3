from functools import cache

from coalhmm.bench import Scenario, simulate

SMALL = {
    "demography": 10_000,
    "haplotypes": 20,
    "length": 500_000,
    "mutation_rate": 1.5e-8,
    "recombination_rate": 1e-8,
}


@cache
def small(data="sequence", seed=1, **changes):
    return simulate(Scenario(data=data, **SMALL | changes), seed)
