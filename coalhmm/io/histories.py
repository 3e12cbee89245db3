"""Size histories from any file, model or object, and the prior that they give each pair."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from itertools import combinations_with_replacement
from pathlib import Path
from typing import Any

from coalhmm.data.history import SizeHistory
from coalhmm.errors import InputError, listing
from coalhmm.io import models
from coalhmm.io.history_files import Populations, Units, read_history_file
from coalhmm.io.output import provenance_path, read_record
from coalhmm.io.text import bare_suffix

logger = logging.getLogger(__name__)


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
    if not populations and len(wanted) > 1 and isinstance(demography, str | Path):
        raise InputError(
            f"Name one population of {demography}, as in {demography}:{wanted[0]}. "
            f"It has {listing(wanted, 20)}."
        )
    if len(wanted) not in ((1, 2) if populations else (1,)):
        raise InputError(f"Name one population, or one for each lineage, of {listing(model.names, 20)}.")
    return model.between(spelled(wanted[0], model), spelled(wanted[-1], model))


def pair_histories(
    demography: Any, populations: Sequence[str] | None = None, *, species: str | None = None, **units: Any
) -> dict[tuple[str, str], SizeHistory]:
    """The history of pairs within each population of a model and across each two, by their names.

    Args:
        demography: As for `size_history`. MSMC2's combined file calls its populations 0 and 1, and
            `FILE:A,B` gives them names. A single history without a population has the key `("", "")`.
        populations: Keep only these. If there are two, and the model has two others, it takes their names.
        units: `mutation_rate`, `time_units`, `generation_time` and `bin_size`, as for `size_history`.

    >>> list(pair_histories("OutOfAfrica_3G09", ["YRI", "CEU"]))
    [('YRI', 'YRI'), ('YRI', 'CEU'), ('CEU', 'CEU')]
    """
    source, labels = demography, []
    if isinstance(demography, str | Path) and not Path(demography).exists():
        name, _, ending = str(demography).rpartition(":")
        if name and "," in ending:
            source, labels = name, [own.strip() for own in ending.split(",")]
    model = open_demography(source, models.find_species(species) if species else None, Units(**units))
    names = _matched(
        model, labels, populations, demography if isinstance(demography, str | Path) else "The model"
    )
    found = {}
    for one, other in combinations_with_replacement(names, 2):
        with nullcontext() if one == other else suppress(InputError):  # they may have been fitted apart
            found[one, other] = model.between(names[one], names[other])
    return found


def _matched(
    model: Populations, labels: list[str], wanted: Sequence[str] | None, source: object
) -> dict[str, str]:
    """The model's name for each of ours."""
    known = {name.lower(): name for name in model.names}
    if labels and not all(label.lower() in known for label in labels):
        if not len(labels) == len(set(labels)) == len(model.names):
            raise InputError(
                f"{source}: give one distinct name for each of the file's {len(known)} populations."
            )
        names = dict(zip(labels, model.names, strict=True))
    else:
        names = {label: known[label.lower()] for label in labels or model.names}
    if wanted is None or len(names) == 1:
        return names
    ours = {label.lower(): name for label, name in names.items()}
    found = {own: ours[own.lower()] for own in wanted if own.lower() in ours}
    if not (found or labels) and len(wanted) == len(names) == 2:
        found = dict(zip(wanted, model.names, strict=True))
        logger.info("%s: taking its populations %s and %s to be %s and %s.", source, *model.names, *wanted)
    if not found or len(found) < len(labels):
        raise InputError(
            f"{source} has the populations {listing(names, 20)}, but the samples are from "
            f"{listing(wanted, 20)}. Say which they are, in the file's order, as in "
            f"FILE:{','.join(wanted[: len(names)])}."
        )
    return found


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
        record = provenance_path(Path(name))
        model = read_history_file(name, units).with_record(read_record(record), record)
    if not model.names:
        raise InputError(f"{name} holds no present-day population.")
    return model.only(spelled(population, model)) if population else model
