"""A family bred from simulated founders, with what its members really share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import msprime
import numpy as np
from numpy.typing import NDArray

import coalhmm
from coalhmm import Cohort, Haplotypes
from coalhmm.bench import Data, Dataset, Scenario, simulate
from simulations.noise import with_noise

FOUNDERS, SIZE, RATE = 12, 10_000, 1.25e-8
# Each child's parents. 12 and 13 are siblings, 14 and 15 first cousins, and the last three are inbred.
PARENTS = [(0, 1), (0, 1), (12, 2), (13, 3), (14, 4), (0, 5), (14, 15), (12, 17), (12, 13)]
_GRID = 50_000  # bases between the places at which the truth is taken


def expected_kinship() -> NDArray[np.float64]:
    kinship = np.eye(FOUNDERS + len(PARENTS)) / 2
    for child, (mother, father) in enumerate(PARENTS, FOUNDERS):
        kinship[child, :child] = kinship[:child, child] = kinship[[mother, father], :child].mean(axis=0)
        kinship[child, child] = (1 + kinship[mother, father]) / 2
    return kinship


def founders(data: Data, length: float, seed: int) -> Dataset:
    """One chromosome, with hotspots. `data` does not change the trees."""
    scenario = Scenario(
        data=data,
        demography=SIZE,
        haplotypes=2 * FOUNDERS,
        length=length,
        mutation_rate=RATE,
        recombination_rate=RATE,
        genetic_map="hotspots",
        ancestry_model=msprime.SMCK(1),
    )
    return simulate(scenario, seed)


def _descent(morgans: NDArray, rng: np.random.Generator) -> NDArray:
    """(places, haplotypes): the founder's haplotype that each one copies."""
    copied = [np.full(len(morgans), founder, np.int8) for founder in range(2 * FOUNDERS)]
    for parent in np.ravel(PARENTS):
        crossovers = np.sort(rng.uniform(0, morgans.max(), rng.poisson(morgans.max())))
        second = (np.searchsorted(crossovers, morgans) + rng.integers(2)) % 2
        copied.append(np.where(second, copied[2 * parent + 1], copied[2 * parent]))
    return np.column_stack(copied)


@dataclass(frozen=True)
class Family:
    """`copied` is as from `_descent`, at places that each stand for `cm`; `founder_times` is their TMRCA."""

    chromosomes: Sequence[Dataset]
    copied: NDArray
    cm: NDArray
    founder_times: NDArray

    def cohort(self, errors: float = 0.0, switches_per_cm: float = 0.0) -> Cohort:
        noisy = [with_noise(own, errors, switches_per_cm).cohort for own in self.chromosomes]
        contigs = tuple(own.contigs[0] for own in noisy)
        return replace(noisy[0], contigs=contigs)

    def truth(self, max_time: float) -> NDArray[np.float64]:
        """Realised kinship, with F_ROH on the diagonal. A `max_time` of 0 counts the pedigree alone."""
        count, places = self.copied.shape[1] // 2, np.arange(len(self.cm))[:, None, None]
        is_ibd = (self.founder_times <= max_time)[places, self.copied[:, :, None], self.copied[:, None]]
        shares = np.einsum("p,pab->ab", self.cm / self.cm.sum(), is_ibd)
        realised = shares.reshape(count, 2, count, 2).mean(axis=(1, 3))
        np.fill_diagonal(realised, is_ibd[:, ::2, 1::2].mean(axis=0).diagonal())
        return realised


def founder_times(dataset: Dataset) -> NDArray:
    """(places, haplotypes, haplotypes)."""
    places = np.arange(_GRID / 2, dataset.haplotypes.end, _GRID)
    times, (first, second) = np.zeros((len(places), *[2 * FOUNDERS] * 2), np.float32), dataset.pairs("all")
    times[:, first, second] = times[:, second, first] = dataset.true_tmrca(first, second, places).T
    return times


def breed(chromosomes: Sequence[Dataset], times: NDArray, seed: int) -> Family:
    """From the `founders` of each chromosome, and their joined `founder_times`."""
    bred, copied, cm = [], [], []
    for number, own in enumerate(chromosomes, 1):
        data, edges = own.haplotypes, np.arange(0, own.haplotypes.end + 1, _GRID)
        places = np.append(edges[1:] - _GRID / 2, data.positions)
        morgans = own.genetic_map.at(np.append(places, data.end))
        descent = _descent(morgans, np.random.default_rng([seed, number]))[:-1]
        matrix = np.take_along_axis(data.matrix(), descent[len(edges) - 1 :], axis=1)
        calls = Haplotypes.from_matrix(matrix, data.positions, contig=str(number), span=(0, data.end))
        bred.append(replace(own, haplotypes=calls, seed=1000 * seed + number))
        copied.append(descent[: len(edges) - 1])
        cm.append(100 * np.diff(own.genetic_map.at(edges)))
    return Family(bred, np.concatenate(copied), np.concatenate(cm), times)


def estimates(cohort: Cohort, data: Data, max_time: float) -> NDArray[np.float64]:
    """In the form of `Family.truth`."""
    found = coalhmm.find_ibd(cohort, data=data, max_time=max_time, execution=coalhmm.Execution(threads=1))
    assert found is not None
    matrix, pairs = np.diag(found.roh["froh"]), found.pairs
    first, second = pairs["first"].cat.codes, pairs["second"].cat.codes
    matrix[first, second] = matrix[second, first] = pairs["kinship"]
    return matrix
