from dataclasses import replace
from functools import cache
from itertools import pairwise

import msprime
import numpy as np

import coalhmm
from coalhmm import Haplotypes, SizeHistory
from coalhmm.data.cohort import Cohort, Contig
from coalhmm.data.noise import Noise
from coalhmm.data.rates import RateMap

RATE = 1.5e-8
CONSTANT = SizeHistory.constant(10_000)
BOTTLENECK = SizeHistory(np.array([0, 4_000, 15_000]), np.array([20_000, 4_000, 20_000]))


@cache
def trees(history=CONSTANT, length=2e7, individuals=1, seed=2, recombination=RATE, overlap=2e4):
    demography = msprime.Demography.isolated_model(history.sizes[:1])
    for time, size in zip(history.times[1:], history.sizes[1:], strict=True):
        demography.add_population_parameters_change(time, initial_size=size)
    ancestry = msprime.sim_ancestry(
        individuals,
        demography=demography,
        sequence_length=length,
        recombination_rate=recombination,
        model=msprime.SMCK(overlap),
        random_seed=seed,
    )
    return msprime.sim_mutations(ancestry, rate=RATE, random_seed=seed)


def cohort(*args, options=None, **kwargs):
    return coalhmm.load(trees(*args, **kwargs), **{"mutation_rate": RATE} | (options or {}))


def calls(*args, **kwargs):
    data = trees(*args, **kwargs)
    return np.minimum(data.genotype_matrix(), 1), data.sites_position.astype(int)


def as_called(genotypes, positions, edges):
    """A cohort with a contig between each two edges."""
    cuts, rates = np.searchsorted(positions, edges), RateMap.flat(RATE)
    each = (
        Haplotypes.from_matrix(
            genotypes[a:b], positions[a:b] - left, contig=str(left), span=(0, right - left)
        )
        for (a, b), (left, right) in zip(pairwise(cuts), pairwise(edges), strict=True)
    )
    return Cohort(tuple(Contig(data, None, rates) for data in each))


def with_heterozygotes(genotypes, positions, added):
    """Every diploid is heterozygous at the added positions."""
    at, rows = np.unique(np.append(positions, added), return_index=True)
    return np.vstack([genotypes, np.tile([0, 1], (len(added), genotypes.shape[1] // 2))])[rows], at


def psmcfa(path, positions, length, bins_in_a_scaffold):
    letters = np.full(int(length // 100), "T")
    letters[positions // 100] = "K"
    rows = enumerate(letters.reshape(-1, bins_in_a_scaffold))
    path.write_text("".join(f">s{number}\n{''.join(row)}\n" for number, row in rows))
    return coalhmm.load(path, mutation_rate=RATE)


def miscalled(sensitivity, false_rate, length=2e7):
    """Diploids that lost heterozygotes and gained false ones, each at its own rates."""
    data, rng = trees(length=length, individuals=len(sensitivity)), np.random.default_rng(1)
    alleles = np.minimum(data.genotype_matrix(), 1).reshape(data.num_sites, -1, 2)
    kept = np.take_along_axis(alleles, rng.integers(0, 2, (*alleles.shape[:2], 1)), axis=2)
    alleles = np.where((rng.random(alleles.shape[:2]) < sensitivity)[..., None], alleles, kept)
    carriers = np.repeat(np.arange(len(false_rate)), rng.poisson(np.multiply(false_rate, length)))
    false = np.eye(2 * len(false_rate), dtype=int)[2 * carriers]
    at, rows = np.unique(
        np.append(data.sites_position, rng.integers(0, length, len(false))), return_index=True
    )
    genotypes = np.vstack([alleles.reshape(len(alleles), -1), false])[rows]
    damaged = Haplotypes.from_matrix(genotypes, at, span=(0, length))
    noise = Noise(np.array(sensitivity), np.array(false_rate), 40_000 * RATE)
    return replace(coalhmm.load(damaged, mutation_rate=RATE), noise=noise)


def error(estimate, truth):
    return np.sqrt(np.mean(np.log(estimate.ne / truth.size_at(estimate.generation)) ** 2))
