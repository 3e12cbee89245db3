"""Long neutral genomes, for the null distribution of the selection scan."""

from dataclasses import replace
from typing import Any

import msprime
import numpy as np

from coalhmm import Cohort, SizeHistory
from coalhmm.bench import Data, simulate, standard

_STEPS = np.arange(0, 401, 20)
# Each is a history and a number of haplotypes. Only the growing one's sequence data, with
# seeds 1 to 3, had a part in choosing a default null.
POPULATIONS: dict[str, tuple[Any, int]] = {
    "European": ("OutOfAfrica_2T12:EUR", 200),
    "growing": (SizeHistory(_STEPS, np.geomspace(50_000, 2_500, len(_STEPS))), 150),
    "bottlenecked": (SizeHistory(np.array([0, 30, 80]), np.array([1_500, 300, 4_000])), 100),
}


def neutral_genome(
    population: str, seed: int, contigs: int, haplotypes: int | None = None, data: Data = "array"
) -> Cohort:
    """Contigs of 10 Mb and 16.6 cM, each with hotspots of its own, under the SMC'."""
    demography, usual = POPULATIONS[population]
    scenario = standard(
        data,
        demography=demography,
        panmictic=isinstance(demography, str),
        haplotypes=haplotypes or usual,
        length=10e6,
        ancestry_model=msprime.SMCK(1),
        mutation_rate=6e-9,  # enough for an array to choose from, and quicker
    )
    parts = [simulate(scenario, 1000 * seed + number).cohort for number in range(contigs)]
    named = (
        replace(part.contigs[0], haplotypes=replace(part.contigs[0].haplotypes, contig=str(number)))
        for number, part in enumerate(parts, 1)
    )
    return replace(parts[0], contigs=tuple(named))
