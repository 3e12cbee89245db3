"""Simulated genomes with planted tracts and errors. Matrices are (sites, haplotypes)."""

from functools import cache

import msprime
import numpy as np

import coalhmm

RATE, LENGTH = 1.25e-8, 30_000_000
CM_PER_MB = 1.25


def bottleneck(share, time):
    """This share of the pairs coalesce within a hundred generations of `time`."""
    demography = msprime.Demography.isolated_model([50_000])
    demography.add_population_parameters_change(time, initial_size=50 / -np.log(1 - share))
    demography.add_population_parameters_change(time + 100, initial_size=10_000)
    return demography


def cold_map(factor=0.0):
    return msprime.RateMap(position=[0, 5e6, 8e6, LENGTH], rate=[RATE, factor * RATE, RATE])


def simulate(seed, diploids=12, demography=None, recombination=None):
    ancestry = msprime.sim_ancestry(
        diploids,
        demography=demography or msprime.Demography.isolated_model([10_000]),
        recombination_rate=recombination or msprime.RateMap.uniform(LENGTH, RATE),
        model=msprime.SMCK(1),
        random_seed=seed,
    )
    trees = msprime.sim_mutations(ancestry, RATE, model=msprime.BinaryMutationModel(), random_seed=seed)
    return trees.sites_position.astype(np.int64), trees.genotype_matrix().astype(np.int8)


_usual = cache(simulate)


def usual(diploids):
    """The first two individuals of this seed have no ancestor in common within 100 generations."""
    positions, matrix = _usual(42)
    return positions, matrix[:, : 2 * diploids].copy()


def share(positions, matrix, source, target, megabases):
    for start, end in megabases:
        inside = (positions >= start * 1e6) & (positions < end * 1e6)
        matrix[inside, target] = matrix[inside, source]
    return positions, matrix


def with_false_heterozygotes(positions, matrix, rate, individual=0, seed=1):
    rng = np.random.default_rng(seed)
    new = np.zeros((rng.poisson(rate * LENGTH), matrix.shape[1]), np.int8)
    new[:, 2 * individual + 1] = 1
    positions, rows = np.unique(np.append(positions, rng.integers(0, LENGTH, len(new))), return_index=True)
    return positions, np.vstack([matrix, new])[rows]


def with_call_errors(positions, matrix, error, switches_per_mb, seed=1):
    rng, varies = np.random.default_rng(seed), matrix.any(axis=1)
    positions, copies = positions[varies], matrix[varies].reshape(varies.sum(), -1, 2)
    chance = np.diff(positions, prepend=0) * switches_per_mb / 1e6
    swapped = rng.poisson(chance[:, None], copies.shape[:2]).cumsum(axis=0) % 2 == 1
    copies[swapped] = copies[swapped][:, ::-1]
    return positions, (copies ^ (rng.random(copies.shape) < error)).reshape(len(positions), -1)


def as_array(positions, matrix, per_mb=225):
    common = np.flatnonzero(np.abs(matrix.mean(axis=1) - 0.5) < 0.45)
    kept = np.sort(np.random.default_rng(1).choice(common, per_mb * LENGTH // 10**6, replace=False))
    return positions[kept], matrix[kept]


def haplotypes(positions, matrix, span=(0, LENGTH), **options):
    kept = (matrix > 0).any(axis=1) & (positions >= span[0]) & (positions < span[1])
    return coalhmm.Haplotypes.from_matrix(matrix[kept], positions[kept], span=span, **options)


def load(source, **options):
    source = haplotypes(*source) if isinstance(source, tuple) else source
    return coalhmm.load(source, **{"mutation_rate": RATE, "recombination_rate": RATE} | options)
