"""A simulated cohort with planted sweeps and varying local Ne, in place of the UK Biobank and GoNL."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import coalhmm
from coalhmm import Cohort
from coalhmm.bench import hotspot_map
from simulations import sweeps

# The selection on the middle of each chromosome, in turn.
PLANTED: tuple[dict[str, Any], ...] = (
    {"s": 0},
    {"s": 0.1},
    {"s": 0},
    {"s": 0.03, "began": 200},
    {"s": 0},
    {"s": 0.05, "stopped": 100},
    {"s": 0},
    {"s": 0.05, "began": 200},
)


@dataclass(frozen=True, eq=False)
class SimulatedCohort:
    chromosomes: list[sweeps.Chromosome]

    def load(self, data: str) -> Cohort:
        """What an analysis is told. The prior is the history without any local change."""
        variants = [own.haplotypes for own in self.chromosomes]
        return coalhmm.load(
            variants if data == "sequence" else [sweeps.on_array(own, [i]) for i, own in enumerate(variants)],
            genetic_map={own.haplotypes.contig: own.genetic_map for own in self.chromosomes},
            mutation_rate=sweeps.MUTATION_RATE,
            demography=sweeps.europeans(),
        )

    def sites(self) -> pd.DataFrame:
        """Every variant, with the truth about it and the annotations that need no decoding."""
        return pd.concat(map(_sites, self.chromosomes), ignore_index=True)


def diversity(data: coalhmm.Haplotypes, positions: NDArray, width: float) -> NDArray:
    """Differences per base between two haplotypes, in a window centred on each position."""
    copies, count = data.allele_counts[0], data.num_haplotypes
    total = np.append(0, np.cumsum(2 * copies * (count - copies) / (count * (count - 1))))
    low, high = (np.clip(positions + side * width / 2, data.start, data.end) for side in (-1, 1))
    return (total[data.positions.searchsorted(high)] - total[data.positions.searchsorted(low)]) / (high - low)


def _sites(own: sweeps.Chromosome) -> pd.DataFrame:
    at = own.haplotypes.positions
    return pd.DataFrame(
        {
            "contig": own.haplotypes.contig,
            "position": at,
            "cm": 100 * own.genetic_map.at(at),
            "true_tmrca": own.mean_tmrca(at),
            "size_factor": own.factors[np.searchsorted(own.edges, at, "right") - 1],
            "allele_age": own.allele_age,
            "diversity": diversity(own.haplotypes, at, 20_000),
            "recombination_rate": (own.genetic_map.at(at + 10_000) - own.genetic_map.at(at - 10_000))
            / 20_000,
        }
    )


def simulate_cohort(
    seed: int, *, chromosomes: int, length: int, haplotypes: int, planted: bool
) -> SimulatedCohort:
    """Europeans, with hotspots and local sizes; with `planted`, the sweeps of `PLANTED` too."""
    return SimulatedCohort(
        [
            sweeps.chromosome(
                [seed, number],
                haplotypes=haplotypes,
                length=length,
                frequency=sweeps.trajectory(sweeps.europeans(), **PLANTED[planted * number % len(PLANTED)]),
                genetic_map=hotspot_map(length, sweeps.RECOMBINATION_RATE, 100 * seed + number),
                local_sizes=True,
                name=str(number + 1),
            )
            for number in range(chromosomes)
        ]
    )
