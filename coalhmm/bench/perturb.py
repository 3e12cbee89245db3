"""Ways to damage the data or mislead the methods. Each keeps the truth, and draws from the dataset's seed."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from coalhmm.bench.dataset import Dataset
from coalhmm.bench.resolve import one_history
from coalhmm.data import bits
from coalhmm.data.arrays import Array, Bools
from coalhmm.data.rates import RateMap
from coalhmm.errors import InputError, require_positive


def _number(name: str, value: Any, most: float = np.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= most:
        raise InputError(f"The perturbation {name} needs a number from 0 to {most:g}, got {value!r}.")
    return float(value)


def _hits(shape: tuple[int, ...], probability: float, rng: np.random.Generator) -> Bools:
    hits = np.zeros(shape, bool)
    hits.flat[rng.choice(hits.size, rng.binomial(hits.size, probability), replace=False)] = True
    return hits


def _with_matrix(dataset: Dataset, matrix: Array, **changes: Any) -> Dataset:
    missing = bits.pack((matrix < 0).T) if (matrix < 0).any() else None
    haplotypes = replace(dataset.haplotypes, alleles=bits.pack((matrix == 1).T), missing=missing, **changes)
    return replace(dataset, haplotypes=haplotypes)


def phase_switches(dataset: Dataset, rate: float) -> Dataset:
    """Swap an individual's haplotypes from a heterozygous site on, with this probability at each."""
    matrix, rng = dataset.haplotypes.matrix(), np.random.default_rng([dataset.seed, 10])
    copies = matrix.reshape(len(matrix), -1, 2)
    starts = _hits(copies.shape[:2], _number("phase_switches", rate, 1), rng)
    starts &= copies[..., 0] != copies[..., 1]
    swapped = np.logical_xor.accumulate(starts)
    copies[swapped] = copies[swapped][:, ::-1]
    earlier = dataset.switches or [np.zeros(0, np.int64)] * starts.shape[1]
    new = [dataset.haplotypes.positions[own] for own in starts.T]
    switches = tuple(np.sort(np.append(*both)) for both in zip(earlier, new, strict=True))
    return replace(_with_matrix(dataset, copies.reshape(matrix.shape)), switches=switches)


def genotype_errors(dataset: Dataset, rate: float) -> Dataset:
    """Flip each called allele, at the observed sites, with this probability."""
    matrix, rng = dataset.haplotypes.matrix(), np.random.default_rng([dataset.seed, 11])
    return _with_matrix(
        dataset, matrix ^ (_hits(matrix.shape, _number("genotype_errors", rate, 1), rng) & (matrix >= 0))
    )


def false_variants(dataset: Dataset, rate: float) -> Dataset:
    """Add singletons at new sites, at this rate for each base and haplotype. An array calls none."""
    own, rng = dataset.haplotypes, np.random.default_rng([dataset.seed, 12])
    count = rng.poisson(_number("false_variants", rate, 1e-3) * own.end * own.num_haplotypes)
    if dataset.data == "array":
        return dataset
    new = np.setdiff1d(rng.integers(0, int(own.end), count), own.positions)
    singletons = np.zeros((len(new), own.num_haplotypes), np.int8)
    singletons[np.arange(len(new)), rng.integers(0, own.num_haplotypes, len(new))] = 1
    positions = np.append(own.positions, new)
    order = np.argsort(positions)
    return _with_matrix(dataset, np.vstack([own.matrix(), singletons])[order], positions=positions[order])


def missing_calls(dataset: Dataset, rate: float) -> Dataset:
    """Drop each diploid call with this probability."""
    matrix, rng = dataset.haplotypes.matrix(), np.random.default_rng([dataset.seed, 13])
    dropped = _hits((len(matrix), matrix.shape[1] // 2), _number("missing_calls", rate, 1), rng)
    matrix[np.repeat(dropped, 2, axis=1)] = -1
    return _with_matrix(dataset, matrix)


def mutation_rate_factor(dataset: Dataset, factor: float) -> Dataset:
    """Tell methods a mutation rate that is this many times the true one."""
    factor = require_positive("mutation_rate_factor", _number("mutation_rate_factor", factor))
    return replace(dataset, mutation_rate=dataset.mutation_rate * factor)


def recombination_rate_factor(dataset: Dataset, factor: float) -> Dataset:
    """Tell methods a map that is this many times too long."""
    return replace(
        dataset, genetic_map=dataset.genetic_map.scaled(_number("recombination_rate_factor", factor))
    )


def map_noise(dataset: Dataset, fraction: float) -> Dataset:
    """Add or subtract, at random, this fraction of the genetic distance between neighbouring sites."""
    own, rng = dataset.haplotypes, np.random.default_rng([dataset.seed, 14])
    edges = np.union1d(own.positions, [own.start, own.end])
    noise = 1 + _number("map_noise", fraction, 1) * rng.choice([-1, 1], len(edges) - 1)
    distances = np.diff(dataset.genetic_map.at(edges)).clip(0) * noise
    return replace(dataset, genetic_map=RateMap(edges, np.append(0, np.cumsum(distances))))


def flat_map(dataset: Dataset, apply: bool = True) -> Dataset:
    """Tell methods only the mean recombination rate."""
    if not isinstance(apply, bool):
        raise InputError(f"The perturbation flat_map is true or false, got {apply!r}.")
    return replace(dataset, genetic_map=RateMap.flat(dataset.genetic_map.mean_rate)) if apply else dataset


def prior(dataset: Dataset, demography: Any) -> Dataset:
    """Tell methods another history (a diploid size, a file, a `SizeHistory`), or "auto" or "watterson"."""
    if isinstance(demography, str) and demography in ("auto", "watterson"):
        return replace(dataset, prior=demography)  # type: ignore[arg-type]
    return dataset.with_history(one_history(demography))


PERTURBATIONS: dict[str, Callable[[Dataset, Any], Dataset]] = {
    function.__name__: function  # type: ignore[misc]
    for function in (
        phase_switches,
        genotype_errors,
        false_variants,
        missing_calls,
        mutation_rate_factor,
        recombination_rate_factor,
        map_noise,
        flat_map,
        prior,
    )
}
