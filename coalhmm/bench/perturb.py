"""Ways to damage the data or mislead the methods. Each draws from the dataset's seed."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any

import numpy as np

from coalhmm.bench.dataset import Dataset
from coalhmm.bench.resolve import one_history
from coalhmm.data import bits
from coalhmm.data.arrays import Array, Bools
from coalhmm.data.evidence import Track
from coalhmm.data.mask import Mask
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


def _of_sequence(damage: Callable[[Dataset, float], Dataset]) -> Callable[[Dataset, float], Dataset]:
    """An array does not suffer from it."""

    @wraps(damage)
    def damaged(dataset: Dataset, value: float) -> Dataset:
        _number(damage.__name__, value)
        return dataset if dataset.data == "array" else damage(dataset, value)

    return damaged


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


@_of_sequence
def false_variants(dataset: Dataset, rate: float) -> Dataset:
    """Add singletons at new sites, at this rate for each base and haplotype."""
    own, rng = dataset.haplotypes, np.random.default_rng([dataset.seed, 12])
    count = rng.poisson(_number("false_variants", rate, 1e-3) * own.end * own.num_haplotypes)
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


def _pieces(dataset: Dataset, name: str, share: float, length: int, rng: np.random.Generator) -> Mask:
    starts = np.arange(0, dataset.haplotypes.end, length)
    starts = starts[rng.random(len(starts)) < _number(name, share, 0.9)]
    return Mask.of(starts, starts + length) & dataset.haplotypes.called


def _as_called(dataset: Dataset, positions: Array, matrix: Array, **evidence: Track) -> Dataset:
    """As read from a VCF that lists only these variants."""
    records = np.column_stack([positions, positions + 1])
    evidence_now = replace(dataset.haplotypes.evidence, **evidence)  # type: ignore[arg-type]
    return _with_matrix(dataset, matrix, positions=positions, records=records, evidence=evidence_now)


def _without_sites(dataset: Dataset, gone: Bools, **evidence: Track) -> Dataset:
    own = dataset.haplotypes
    return _as_called(dataset, own.positions[~gone], own.matrix()[~gone], **evidence)


@_of_sequence
def uncalled_pieces(dataset: Dataset, share: float) -> Dataset:
    """Drop the variants of this share of the bases, in pieces of 5 kb, and give no mask."""
    pieces = _pieces(dataset, "uncalled_pieces", share, 5000, np.random.default_rng([dataset.seed, 15]))
    return _without_sites(dataset, pieces.contains(dataset.haplotypes.positions))


@_of_sequence
def blocks_without_reads(dataset: Dataset, share: float) -> Dataset:
    """The same in blocks of 20 kb, which the input shows to be uncalled, as a gVCF does."""
    blocks = _pieces(
        dataset, "blocks_without_reads", share, 20_000, np.random.default_rng([dataset.seed, 16])
    )
    own = dataset.haplotypes
    evidence = replace(own.evidence, states_called=True)
    return replace(dataset, haplotypes=replace(own.within(own.called - blocks), evidence=evidence))


@_of_sequence
def collapsed_repeats(dataset: Dataset, share: float) -> Dataset:
    """Give this share of the bases, in pieces of 2 kb, a second copy that differs at 2% of them."""
    own, rng = dataset.haplotypes, np.random.default_rng([dataset.seed, 17])
    pieces = _pieces(dataset, "collapsed_repeats", share, 2000, rng)
    new = np.setdiff1d(rng.integers(0, int(own.end), rng.poisson(0.02 * own.end)), own.positions)
    new = new[pieces.contains(new)]
    first = rng.integers(0, 2, (len(new), own.num_haplotypes // 2), np.int8)
    added = np.stack([first, 1 - first], axis=2).reshape(len(new), own.num_haplotypes)
    order = np.argsort(positions := np.append(own.positions, new))
    return _as_called(dataset, positions[order], np.vstack([own.matrix(), added])[order])


@_of_sequence
def low_depth(dataset: Dataset, depth: float) -> Dataset:
    """Call from so many reads on average. A heterozygote needs two of allele 1 and one of allele 0."""
    own, rng = dataset.haplotypes, np.random.default_rng([dataset.seed, 18])
    calls = own.matrix().reshape(own.num_sites, -1, 2)
    reads = rng.poisson(_number("low_depth", depth, 100), calls.shape[:2]).clip(1)
    alt, mixed = (
        rng.binomial(reads, calls.clip(0).mean(axis=2)),
        (calls.sum(axis=2) == 1) & (calls.min(axis=2) == 0),
    )
    calls[mixed & (alt < 2)], calls[mixed & (alt == reads)] = 0, 1
    matrix = calls.reshape(own.num_sites, -1)
    found = (matrix > 0).any(axis=1)
    at, both = own.positions[found], np.stack([reads, alt], axis=2)[found].astype(np.uint8)
    means = Track(at, reads[found].mean(axis=1))
    return _as_called(dataset, at, matrix[found], call_reads=Track(at, both), depth=means)


@_of_sequence
def failed_filter(dataset: Dataset, share: float) -> Dataset:
    """Let this share of the real SNPs fail FILTER, at random."""
    own, rng = dataset.haplotypes, np.random.default_rng([dataset.seed, 19])
    failed = rng.random(own.num_sites) < _number("failed_filter", share, 0.9)
    values = np.column_stack([*own.allele_counts, own.heterozygote_counts, np.zeros(own.num_sites, np.int64)])
    return _without_sites(dataset, failed, failed=Track(own.positions[failed], values[failed]))


@_of_sequence
def scaffolds(dataset: Dataset, length: float) -> Dataset:
    """Cut the genome into scaffolds of this many bases, and join them in a random order, with their truth."""
    own, step = dataset.haplotypes, round(_number("scaffolds", length))
    if step < 1000:
        raise InputError(f"The perturbation scaffolds needs a length of at least 1,000 bases, got {length}.")
    if own.records is not None or dataset.switches or own.called.length < own.end - own.start:
        raise InputError("The perturbation scaffolds takes no mask, and must come before all others.")
    count = int(own.end // step)
    places = np.append(np.random.default_rng([dataset.seed, 20]).permutation(count), count)

    def moved(positions: Array) -> Array:
        return places[(positions // step).astype(np.int64)] * step + positions % step

    tables = dataset.trees.dump_tables()
    edges = tables.edges.copy()
    first, stop = edges.left // step, np.ceil(edges.right / step)
    edge = np.repeat(np.arange(len(edges)), (stop - first).astype(np.int64))
    piece = first[edge] + np.arange(len(edge)) - np.searchsorted(edge, edge)
    left, right = (
        np.maximum(edges.left[edge], piece * step),
        np.minimum(edges.right[edge], (piece + 1) * step),
    )
    tables.edges.set_columns(moved(left), moved(left) + right - left, edges.parent[edge], edges.child[edge])
    tables.sites.position = moved(tables.sites.position)
    tables.sort()
    knots = np.union1d(dataset.genetic_map.positions, np.arange(count + 1) * step)
    knots = np.append(knots[(knots >= 0) & (knots < own.end)], own.end)
    order, morgans = np.argsort(starts := moved(knots[:-1])), np.diff(dataset.genetic_map.at(knots))
    shuffled = replace(
        dataset,
        trees=tables.tree_sequence(),
        positions=np.sort(moved(dataset.positions)),
        genetic_map=RateMap(np.append(starts[order], own.end), np.append(0, np.cumsum(morgans[order]))),
    )
    order = np.argsort(positions := moved(own.positions))
    return _with_matrix(shuffled, own.matrix()[order], positions=positions[order])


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
        uncalled_pieces,
        blocks_without_reads,
        collapsed_repeats,
        low_depth,
        failed_filter,
        scaffolds,
        mutation_rate_factor,
        recombination_rate_factor,
        map_noise,
        flat_map,
        prior,
    )
}
