"""Five stdpopsim species, each over a stretch that holds thousands of variants."""

from coalhmm.bench import Dataset, Scenario, simulate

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
