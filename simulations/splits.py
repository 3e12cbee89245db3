"""Two populations that split, for the tests and the gallery."""

from collections.abc import Mapping
from typing import Any

import msprime
import numpy as np
import tskit

from coalhmm import Haplotypes

MUTATION_RATE, RECOMBINATION_RATE = 1.25e-8, 1e-8


def split_model(
    time: float, flow: float = 0.0, sizes: tuple[float, float, float] = (1e4,) * 3
) -> msprime.Demography:
    """`flow` is the migration rate times `time`. `sizes` are those of A, B and their ancestor."""
    model = msprime.Demography()
    for name, size in zip(("A", "B", "ancestor"), sizes, strict=True):
        model.add_population(name=name, initial_size=size)
    model.set_symmetric_migration_rate(["A", "B"], flow / time)
    model.add_population_split(time, derived=["A", "B"], ancestral="ancestor")
    return model


def trees(
    model: msprime.Demography, diploids: Mapping[str, int], length: float, seed: int
) -> tskit.TreeSequence:
    """Under the exact coalescent with recombination."""
    options: dict[str, Any] = {"sequence_length": length, "recombination_rate": RECOMBINATION_RATE}
    ancestry = msprime.sim_ancestry(dict(diploids), demography=model, random_seed=seed, **options)
    return msprime.sim_mutations(ancestry, MUTATION_RATE, random_seed=seed, model="binary")


def genomes(
    model: msprime.Demography, megabases: int, seed: int, diploids: Mapping[str, int] | None = None
) -> tuple[list[Haplotypes], dict[str, str]]:
    """Contigs of 5 Mb, and each sample's population. By default, two diploids from each of A and B."""
    diploids = diploids or {"A": 2, "B": 2}
    homes = {f"{home}{number}": home for home, count in diploids.items() for number in range(count)}
    contigs = []
    for number, own_seed in enumerate(np.random.default_rng(seed).integers(1, 2**31, megabases // 5)):
        own = trees(model, diploids, 5e6, own_seed)
        shape: dict[str, Any] = {"contig": str(number + 1), "samples": list(homes), "span": (0, 5e6)}
        contigs.append(Haplotypes.from_matrix(own.genotype_matrix(), own.sites_position, **shape))
    return contigs, homes


def true_rccr(model: msprime.Demography, times: Any) -> Any:
    one, other, across = (
        model.debug().coalescence_rate_trajectory(np.append(0, times), own, double_step_validation=False)[0][
            1:
        ]
        for own in ({"A": 2}, {"B": 2}, {"A": 1, "B": 1})
    )
    return 2 * across / (one + other)
