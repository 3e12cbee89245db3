"""From a scenario and a seed to a dataset."""

import inspect
import itertools
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.bench.arrays import ascertain
from coalhmm.bench.cache import cached, code_of
from coalhmm.bench.dataset import Dataset
from coalhmm.bench.hotspots import hotspot_map
from coalhmm.bench.resolve import resolve
from coalhmm.bench.scenario import Scenario
from coalhmm.data import bits
from coalhmm.data.haplotypes import Haplotypes, Samples
from coalhmm.data.mask import Mask
from coalhmm.data.rates import RateMap
from coalhmm.errors import InputError


def simulate(scenario: Scenario, seed: int = 1, *, cache: Path | None = None) -> Dataset:
    """One replicate. Scenarios that differ only in `data` or `density` share their trees.

    Args:
        cache: A folder that keeps simulations; by default the one named by `COALHMM_CACHE`, if any.
    """
    if seed < 0:
        raise InputError(f"A seed must be zero or more, got {seed}.")
    setup = resolve(scenario, cache)
    genetic_map = setup.genetic_map
    if scenario.has_hotspots:
        genetic_map = hotspot_map(scenario.length, genetic_map.mean_rate, seed)
    if setup.trees is None:
        options = {"model": scenario.ancestry_model}
        if scenario.gene_conversion_rate:
            options["gene_conversion_rate"] = scenario.gene_conversion_rate
            options["gene_conversion_tract_length"] = scenario.gene_conversion_length
        job = (setup.demography, setup.samples, genetic_map, setup.mutation_rate, options, seed)
        trees, sequence = cached("trees", (job, _versions()), lambda: _run_msprime(*job), folder=cache)
    else:
        trees = setup.trees if setup.trees.num_mutations else _mutated(setup.trees, setup.mutation_rate, seed)
        sequence = variants_of(trees)
    contig = (scenario.contig or "1").removeprefix("chr")
    sequence = replace(sequence, contig=contig, ancestral=scenario.ancestral)
    count = max(1, round(scenario.density * trees.sequence_length / 1e6))
    chosen = ascertain(sequence, count, np.random.default_rng([seed, 2]))
    return Dataset(
        name=scenario.name,
        seed=seed,
        data=scenario.data,
        trees=trees,
        haplotypes=sequence.take_sites(chosen) if scenario.data == "array" else sequence,
        positions=sequence.positions[chosen],
        genetic_map=genetic_map,
        mutation_rate=setup.mutation_rate,
        prior=setup.prior,
        true_history=setup.prior.histories[0],
    )


def _versions() -> list[str]:
    return [
        version("msprime"),
        *(code_of(inspect.getsource(function)) for function in (_run_msprime, _seeds, _mutated, variants_of)),
    ]


def _seeds(seed: int) -> list[int]:
    """Of the ancestry and of the mutations."""
    return np.random.default_rng([seed, 0]).integers(1, 2**32, 2).tolist()


def _run_msprime(
    demography: Any,
    samples: dict[str, int],
    genetic_map: RateMap,
    rate: float,
    options: dict[str, Any],
    seed: int,
) -> tuple[Any, Haplotypes]:
    import msprime

    rates = np.diff(genetic_map.cumulative) / np.diff(genetic_map.positions)
    try:
        trees = msprime.sim_ancestry(
            samples,
            demography=demography,
            recombination_rate=msprime.RateMap(position=genetic_map.positions, rate=rates),
            random_seed=_seeds(seed)[0],
            **options,
        )
    except (ValueError, msprime._msprime.InputError, msprime._msprime.LibraryError) as error:
        raise InputError(f"msprime cannot simulate this scenario: {error}") from error
    trees = _mutated(trees, rate, seed)
    return trees, variants_of(trees)


def _mutated(trees: Any, rate: float, seed: int) -> Any:
    import msprime

    # With two alleles, a base that mutates twice is still a site that every method can read.
    two_alleles = msprime.MatrixMutationModel(["A", "T"], [1, 0], [[0, 1], [1, 0]])
    return msprime.sim_mutations(trees, rate=rate, model=two_alleles, random_seed=_seeds(seed)[1])


def variants_of(trees: Any) -> Haplotypes:
    """The polymorphic sites of a simulation of diploids, with any derived allele as 1."""
    count, variants = trees.num_samples, trees.variants(copy=False)
    words = [np.zeros((count, 0), np.uint64)]
    while rows := [variant.genotypes > 0 for variant in itertools.islice(variants, 64 * bits.WORD)]:
        words.append(bits.pack(np.ascontiguousarray(np.transpose(rows))))
    haplotypes = Haplotypes(
        contig="1",
        samples=Samples(tuple(f"tsk_{i}" for i in range(count // 2)), np.full(count // 2, 2)),
        positions=trees.sites_position.astype(np.int64),
        alleles=np.hstack(words),
        start=0,
        end=int(trees.sequence_length),
        called=Mask.of([0], [trees.sequence_length]),
        origin=0,
        ancestral=True,
    )
    return haplotypes.take_sites(haplotypes.allele_counts[0] % count > 0)
