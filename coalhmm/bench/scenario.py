"""What to simulate."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from coalhmm.bench.dataset import Data
from coalhmm.errors import InputError, require_positive

LIMITS = {
    "haplotypes": 2_000_000,
    "start": 10**10,
    "length": 2 * 10**9,
    "density": 1e6,
    "mutation_rate": 1e-2,
    "recombination_rate": 1e-2,
    "gene_conversion_rate": 1e-2,
    "gene_conversion_length": 1e9,
}


def _checked_number(name: str, value: Any, limit: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(f"A scenario's {name} must be a number, got {value!r}.")
    number = require_positive(
        f"A scenario's {name}",
        float(value),
        or_zero=name in ("start", "recombination_rate", "gene_conversion_rate"),
    )
    if number > limit:
        unit = " per base per generation" * name.endswith("rate")
        raise InputError(f"A scenario's {name} is {value:,}; the limit is {limit:,}{unit}.")
    if isinstance(limit, int) and number % 1:
        raise InputError(f"A scenario's {name} must be a whole number, got {value}.")
    return type(limit)(number)


@dataclass(frozen=True, eq=False, kw_only=True)
class Scenario:
    """A population, a stretch of genome and a way to observe it. `simulate` draws replicates.

    Attributes:
        data: "sequence" shows methods every variant; "array" only the ascertained ones.
        species: A stdpopsim ID. It gives whatever is not given below: the size and both rates.
        demography: A diploid size, a `SizeHistory`, a history or demes file, "MODEL[:POPULATION]"
            of the species, an `msprime.Demography` or a `demes.Graph`.
        populations: Where to sample, in equal shares. Needed if the demography has several.
        panmictic: Simulate one population that has the sampled population's pairwise history.
        haplotypes: Twice the number of diploid individuals.
        contig: The stdpopsim chromosome whose rates are used, and the chromosome read from a map.
        start, length: The stretch, in bases. Simulated coordinates count from `start`.
        mutation_rate: By default the stdpopsim model's, else the species'.
        recombination_rate: The flat rate, or the mean of a hotspot map, with the same defaults. A given
            map has its own, and its unmapped stretches get its mean.
        genetic_map: None or "flat", "hotspots" (seeded), a map file, a `RateMap` (ours or msprime's),
            or the ID of a stdpopsim map, which stdpopsim downloads.
        density: Array sites per Mb. Sequence data are scored at these sites too.
        ancestral: Tell methods that allele 0 is ancestral, which a VCF of real data does not.
        ancestry_model: msprime's `model`, such as "smc_prime" or `[sweep, "hudson"]`.
        gene_conversion_rate, gene_conversion_length: Tracts that start at a base in a generation, evenly
            along the stretch, and their mean length in bases. Methods are told of crossovers only.
        trees: A `tskit.TreeSequence`, or its file, to take as the truth instead of simulating one. It sets
            `haplotypes` and `length`, and is given mutations if it has none. The demography and the rates
            are then what methods are told.
    """

    name: str = "scenario"
    data: Data = "sequence"
    species: str | None = None
    demography: Any = None
    populations: tuple[str, ...] = ()
    panmictic: bool = False
    haplotypes: int = 300
    contig: str | None = None
    start: int = 0
    length: int = 30_000_000
    mutation_rate: float | None = None
    recombination_rate: float | None = None
    genetic_map: Any = None
    density: float = 225.0
    ancestral: bool = False
    ancestry_model: Any = "hudson"
    gene_conversion_rate: float = 0.0
    gene_conversion_length: float = 300.0
    trees: Any = None

    def __post_init__(self) -> None:
        for name, limit in LIMITS.items():
            if (value := getattr(self, name)) is not None or name not in (
                "mutation_rate",
                "recombination_rate",
            ):
                object.__setattr__(self, name, _checked_number(name, value, limit))
        for name in ("panmictic", "ancestral"):
            if not isinstance(getattr(self, name), bool):
                raise InputError(f"A scenario's {name} is true or false, got {getattr(self, name)!r}.")
        for name in ("name", "species", "contig"):  # a chromosome is often written as a number
            object.__setattr__(self, name, getattr(self, name) and str(getattr(self, name)))
        if isinstance(self.genetic_map, str) and self.genetic_map == "flat":
            object.__setattr__(self, "genetic_map", None)
        names = [str(name) for name in np.ravel(self.populations)]
        object.__setattr__(self, "populations", tuple(names))
        if self.data not in ("array", "sequence"):
            raise InputError(f'A scenario\'s data must be "array" or "sequence", got {self.data!r}.')
        if self.haplotypes % (2 * max(1, len(names))):
            raise InputError(
                f"{self.haplotypes} haplotypes do not make whole diploids, equally many in each population."
            )
        if self.panmictic and len(names) > 1:
            raise InputError(f"A panmictic scenario samples one population, got {', '.join(names)}.")
        if self.recombination_rate is not None and not self.sets_own_rate:
            raise InputError("Give a genetic map or a recombination rate, not both.")
        if self.start and self.sets_own_rate:
            raise InputError("A scenario's start needs a map file or a stdpopsim map to start on.")
        if self.gene_conversion_rate and self.gene_conversion_length < 1:
            raise InputError(
                f"A gene_conversion_length is a base or more, got {self.gene_conversion_length}."
            )
        if self.trees is not None:
            self._check_beside_trees()

    def _check_beside_trees(self) -> None:
        for what, is_set in {
            'genetic_map = "hotspots". Give the map or the rate that made them': self.has_hotspots,
            "gene conversion. Remove gene_conversion_rate": self.gene_conversion_rate,
            "an ancestry_model. Remove it": self.ancestry_model != "hudson",
        }.items():
            if is_set:
                raise InputError(f"A scenario's own trees are not simulated, so it cannot have {what}.")

    @property
    def sets_own_rate(self) -> bool:
        return self.genetic_map is None or self.has_hotspots

    @property
    def has_hotspots(self) -> bool:
        return isinstance(self.genetic_map, str) and self.genetic_map == "hotspots"


def standard(data: Data = "sequence", **changes: Any) -> Scenario:
    """Europeans: 300 haplotypes over 30 Mb, with hotspots. It needs no file and no download.

    The history is that of pairs in CEU under stdpopsim's `OutOfAfrica_4J17`.

    >>> standard("array", length=5e6).length
    5000000
    """
    scenario = Scenario(
        name=f"standard-{data}",
        data=data,
        species="HomSap",
        demography="OutOfAfrica_4J17:CEU",
        panmictic=True,
        mutation_rate=1.65e-8,
        genetic_map="hotspots",
    )
    scenario = replace(scenario, **changes)
    if scenario.sets_own_rate and scenario.recombination_rate is None:
        return replace(scenario, recombination_rate=1.66e-8)
    return scenario
