"""Arrays of large cohorts over several chromosomes, under recent changes in size."""

from dataclasses import dataclass, replace

import numpy as np

from coalhmm import Cohort, Samples, SizeHistory
from coalhmm.bench import Dataset, Scenario, simulate
from simulations.noise import with_noise

RATE, CHROMOSOME = 1.66e-8, 30_120_000  # 50 cM
# A small population before this time keeps the simulation cheap. It leaves more linkage than humans have.
DEEP_PAST, DEEP_SIZE = 1000, 2000
IBD_TIMES, COUNTED = (50, 100), 64


def _history(times: np.ndarray, sizes: np.ndarray) -> SizeHistory:
    return SizeHistory(np.append(times, DEEP_PAST), np.append(sizes, DEEP_SIZE))


_STEPS = np.arange(0, 201, 2)
HISTORIES = {
    "Constant": _history(np.array([0]), np.array([10_000])),
    "Growth": _history(_STEPS, np.maximum(100_000 * 20 ** (-(_STEPS + 1) / 200), 5000)),
    "Crash": _history(np.array([0, 30]), np.array([1000, 10_000])),
}


@dataclass(frozen=True)
class Genome:
    """`ibd_cm` is what all pairs of the first `COUNTED` diploids share, under each of `IBD_TIMES`."""

    chromosomes: list[Dataset]
    ibd_cm: np.ndarray

    def cohort(self, diploids: int, errors: float = 0.001, switches_per_cm: float = 0.1) -> Cohort:
        """The first individuals, with miscalls and phase switches, and with only their map."""
        noisy = (with_noise(_first(own, diploids), errors, switches_per_cm) for own in self.chromosomes)
        return Cohort(tuple(replace(own.cohort.contigs[0], mutation=None) for own in noisy))


def _first(dataset: Dataset, diploids: int) -> Dataset:
    own = dataset.haplotypes
    samples = Samples(own.samples.names[:diploids], own.samples.ploidy[:diploids])
    return replace(dataset, haplotypes=replace(own, samples=samples, alleles=own.alleles[: 2 * diploids]))


def _shared_cm(dataset: Dataset, diploids: int) -> np.ndarray:
    length = dataset.genetic_map.at(dataset.haplotypes.end)
    places = dataset.genetic_map.reaching(length * (np.arange(100) + 0.5) / 100)  # each a 100th of it
    times = dataset.true_tmrca(*np.triu_indices(2 * diploids, 1), places)
    return np.array([np.count_nonzero(times < limit) * length for limit in IBD_TIMES])


def genome(history: SizeHistory, diploids: int, chromosomes: int, seed: int) -> Genome:
    """Each chromosome has 50 cM, hotspots and 225 SNPs a Mb."""
    scenario = Scenario(
        data="array",
        demography=history,
        haplotypes=2 * diploids,
        length=CHROMOSOME,
        mutation_rate=5e-9,
        recombination_rate=RATE,
        genetic_map="hotspots",
    )

    found, shared = [], np.zeros(len(IBD_TIMES))
    for number in range(chromosomes):
        dataset = simulate(scenario, 100 * seed + number)
        shared += _shared_cm(dataset, min(COUNTED, diploids))
        named = replace(dataset.haplotypes, contig=str(number + 1))
        found.append(replace(dataset, haplotypes=named, trees=None))
    return Genome(found, shared)
