"""Five stdpopsim species, each over a stretch that holds thousands of variants."""

from dataclasses import replace
from typing import Any

from coalhmm.bench import Dataset, Scenario, simulate, standard

ARRAY = "Human array"
POSITIONS = 1000  # at which methods are scored
# Species, model, bases and map. Only the human map has hotspots.
SPECIES = {
    "Human": ("HomSap", "OutOfAfrica_4J17:CEU", 4_000_000, "hotspots"),
    "Cattle": ("BosTau", "HolsteinFriesian_1M13", 4_000_000, None),
    "Dog": ("CanFam", None, 8_000_000, None),
    "Arabidopsis": ("AraTha", "SouthMiddleAtlas_1D17", 600_000, None),
    "Drosophila": ("DroMel", "African3Epoch_1S16", 100_000, None),
}


def sequences(name: str, seed: int, haplotypes: int, scale: float = 1.0) -> Dataset:
    species, model, length, genetic_map = SPECIES[name]
    scenario = Scenario(
        name=name,
        species=species,
        demography=model,
        haplotypes=haplotypes,
        length=round(length * scale),
        genetic_map=genetic_map,
        density=POSITIONS * 1e6 / length,
    )
    return simulate(scenario, seed)


def simulated(scenario: str, haplotypes: int, seed: int, scale: float) -> Dataset:
    """A species, `ARRAY` or "Constant", over 1 Mb of human sequence or its like, with ancestral alleles."""
    if scenario == ARRAY:
        dataset = simulate(standard("array", haplotypes=haplotypes, length=5e6 * scale), seed)
    elif scenario in SPECIES:
        dataset = sequences(scenario, seed, haplotypes, scale / 4)
    else:
        rates: dict[str, Any] = {"mutation_rate": 1.25e-8, "recombination_rate": 1e-8, "density": 250}
        constant = Scenario(demography=10_000, haplotypes=haplotypes, length=round(1e6 * scale), **rates)
        dataset = simulate(constant, seed)
    return replace(dataset, haplotypes=replace(dataset.haplotypes, ancestral=True))
