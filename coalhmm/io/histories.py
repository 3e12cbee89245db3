"""Size histories from any file, model or object, and the prior that they give each pair."""

from collections.abc import Mapping, Sequence
from itertools import combinations_with_replacement
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.data.haplotypes import Samples
from coalhmm.data.history import Prior, SizeHistory
from coalhmm.errors import InputError
from coalhmm.io import models
from coalhmm.io.history_files import Populations, Units, read_history_file, write_demo
from coalhmm.io.samples import read_sample_table
from coalhmm.io.text import PathLike, bare_suffix, listing

__all__ = ["open_demography", "pair_priors", "size_history", "write_demo"]
MOST_POPULATIONS = 50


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
    return model.between(_spelled(wanted[0], model), _spelled(wanted[-1], model))


def _spelled(name: str, model: Populations) -> str:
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
        model = models.read_demes(name)
    else:
        model = read_history_file(name, units)
    if not model.names:
        raise InputError(f"{name} holds no present-day population.")
    return model._replace(names=(_spelled(population, model),)) if population else model


def _read_populations(path: PathLike, samples: Samples, model: Populations) -> dict[str, str]:
    """From the column that names the model's populations best, as a panel file has several."""
    table, column = read_sample_table(path, samples.names)
    chosen, known = set(samples.names), {name.lower() for name in model.names}
    table = table.take(row for row, name in enumerate(table.text(column)) if name in chosen)
    columns = [own for own in range(max(2, table.widths().min(initial=99))) if own != column]
    best = max(columns, key=lambda own: sum(cell.lower() in known for cell in table.text(own)))
    homes: dict[str, str] = {}
    for row, (name, home) in enumerate(zip(table.text(column), table.text(best), strict=True)):
        if homes.setdefault(name, home) != home:
            raise table.error(row, f"sample {name!r} is in both {homes[name]} and {home}.")
    return homes


def pair_priors(
    model: Populations, samples: Samples, given: PathLike | Mapping[str, str] | None, own: Mapping[str, str]
) -> Prior:
    """Each pair's history, by the populations that were `given` or else by the input's `own`."""
    if len(model.names) == 1:
        if given is not None:
            raise InputError("--populations needs a demography of several populations, without :POPULATION.")
        return Prior((model.between(*model.names * 2),))
    homes = own if given is None else given
    if not isinstance(homes, Mapping):
        homes = _read_populations(homes, samples, model)
    if given is None and not homes:
        raise InputError(
            f"The demography has the populations {listing(model.names, 20)}. Add :POPULATION to it for one "
            "common prior, or give each sample's with --populations FILE."
        )
    if homeless := [name for name in samples.names if name not in homes]:
        raise InputError(f"No population is given for sample {listing(homeless)}.")
    spelling = {home: _spelled(home, model) for home in sorted({homes[name] for name in samples.names})}
    names, home = np.unique([spelling[homes[name]] for name in samples.names], return_inverse=True)
    if len(names) > MOST_POPULATIONS:
        raise InputError(f"The samples are from {len(names)} populations; the limit is {MOST_POPULATIONS}.")
    table = np.zeros((len(names), len(names)), np.int64)
    histories: list[SizeHistory] = []
    for one, other in combinations_with_replacement(range(len(names)), 2):
        table[one, other] = table[other, one] = len(histories)
        histories.append(model.between(str(names[one]), str(names[other])))
    return Prior(tuple(histories), home[samples.owner], table) if len(names) > 1 else Prior(tuple(histories))
