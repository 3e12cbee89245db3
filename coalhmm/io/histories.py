"""Size histories from any file, model or object, and the prior that they give each pair."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from coalhmm.data.history import SizeHistory
from coalhmm.errors import InputError, listing
from coalhmm.io import models
from coalhmm.io.history_files import Populations, Units, read_history_file
from coalhmm.io.text import bare_suffix


def size_history(
    demography: Any,
    populations: str | Sequence[str] | None = None,
    *,
    species: str | None = None,
    mutation_rate: float | None = None,
    time_units: str | None = None,
    generation_time: float | None = None,
    bin_size: int = 100,
) -> SizeHistory:
    """The diploid size history, in generations, that gives a pair of lineages its coalescence rate.

    Args:
        demography: A file or a stdpopsim model's ID, either with `:POPULATION` if need be; a
            `SizeHistory`, `msprime.Demography`, `demes.Graph` or `stdpopsim.DemographicModel`.
        populations: The population of both lineages, or of each.
        mutation_rate: Scales the output of PSMC and MSMC2.
        time_units: `"generations"` or `"years"` (with `generation_time`), for a file that does not say.
        bin_size: The bases in each bin of a PSMC run.

    >>> round(float(size_history("OutOfAfrica_3G09:CEU").size_at(20_000)), -2)
    7300.0
    """
    units = Units(
        mutation_rate=mutation_rate, time_units=time_units, generation_time=generation_time, bin_size=bin_size
    )
    model = open_demography(demography, models.find_species(species) if species else None, units)
    wanted = [populations] if isinstance(populations, str) else list(populations or model.names)
    if len(wanted) not in ((1, 2) if populations else (1,)):
        raise InputError(f"Name one population, or one for each lineage, of {listing(model.names, 20)}.")
    return model.between(spelled(wanted[0], model), spelled(wanted[-1], model))


def spelled(name: str, model: Populations) -> str:
    for known in (name, *model.names):
        if known in model.names and known.lower() == name.lower():
            return known
    if model.names == ("",):
        raise InputError(f"The demography is a single history, so it has no population {name!r}.")
    raise InputError(
        f"The demography has no present-day population {name!r}, only {listing(model.names, 20)}."
    )


def open_demography(demography: Any, species: Any, units: Units) -> Populations:
    """The populations of any demography. After `:POPULATION`, only that one."""
    if not isinstance(demography, str | Path):
        units.refuse_time_units("the demography")
        is_history = isinstance(demography, SizeHistory)
        return Populations.single(demography) if is_history else models.from_model(demography)
    name, population = str(demography), ""
    if ":" in name and not Path(name).exists():
        name, _, population = name.rpartition(":")
    if not (Path(name).is_file() or Path(name).suffix or len(Path(name).parts) > 1):
        units.refuse_time_units(name)
        model = models.catalogue_model(name, species)
    elif bare_suffix(name) in (".yaml", ".yml"):
        units.refuse_time_units(name)
        model = models.from_model(models.read_demes(name))
    else:
        model = read_history_file(name, units)
    if not model.names:
        raise InputError(f"{name} holds no present-day population.")
    return model.only(spelled(population, model)) if population else model
