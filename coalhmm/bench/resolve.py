"""A scenario's names and files, turned into msprime's input and the true prior."""

import itertools
from dataclasses import dataclass, replace
from importlib.metadata import version
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.bench.cache import PACKAGE, cached, source_digest
from coalhmm.bench.own_trees import own_trees
from coalhmm.bench.scenario import Scenario
from coalhmm.data.history import Prior, SizeHistory
from coalhmm.data.rates import RateMap
from coalhmm.errors import InputError, listing, require_positive
from coalhmm.io.contigs import look_up
from coalhmm.io.demes_graphs import to_msprime
from coalhmm.io.histories import size_history
from coalhmm.io.history_files import ModelRate
from coalhmm.io.maps import ANY_CONTIG, as_rate_map, read_genetic_map
from coalhmm.io.models import find_species, from_model, read_demes
from coalhmm.io.output import check_input
from coalhmm.io.text import bare_suffix


@dataclass(frozen=True, eq=False)
class Setup:
    """`samples` counts diploids by population, and `genetic_map` runs from 0 to the scenario's length."""

    demography: Any
    samples: dict[str, int]
    prior: Prior
    mutation_rate: float
    genetic_map: RateMap
    trees: Any = None


def resolve(scenario: Scenario, cache: Path | None = None) -> Setup:
    """Cached, because importing stdpopsim and solving a structured model take seconds."""
    if scenario.trees is not None:
        return _around_own_trees(scenario, cache)
    files = [Path(x) for x in (scenario.demography, scenario.genetic_map) if _is_file(x)]
    for file in files:
        check_input(file)  # a cached result would skip the readers
    code = source_digest([Path(__file__), PACKAGE / "io"])
    scenario_key = replace(scenario, name="", data="array", density=1, ancestral=False, ancestry_model=None)
    return cached(
        "setups", (scenario_key, files, code, version("stdpopsim")), lambda: _resolve(scenario), folder=cache
    )


def _around_own_trees(scenario: Scenario, cache: Path | None) -> Setup:
    trees, left = own_trees(scenario.trees)
    start = 0 if scenario.sets_own_rate else scenario.start + left
    sizes = {"haplotypes": trees.num_samples, "start": start, "length": int(trees.sequence_length)}
    setup = resolve(replace(scenario, trees=None, **sizes), cache)
    if len(setup.samples) > 1:
        raise InputError(f"With its own trees, scenario {scenario.name} must name just one population.")
    return replace(setup, trees=trees)


def _is_file(value: Any) -> bool:
    return isinstance(value, Path) or (isinstance(value, str) and Path(value).is_file())


def one_history(demography: Any) -> SizeHistory:
    """Of a diploid size, or of whatever `size_history` reads."""
    if isinstance(demography, SizeHistory):
        return demography
    if isinstance(demography, Real):
        return SizeHistory.constant(require_positive("A population size", float(demography)))
    return size_history(demography)


def _single_population(history: SizeHistory) -> Any:
    import msprime

    demography = msprime.Demography.isolated_model([history.sizes[0]])
    for time, size in zip(history.times[1:], history.sizes[1:], strict=True):
        demography.add_population_parameters_change(time, initial_size=size)
    return demography


def _catalogue(find: Any, name: str) -> Any:
    try:
        return find(name)
    except ValueError as error:
        raise InputError(f"stdpopsim: {error}") from error


def _resolve(scenario: Scenario) -> Setup:
    import demes
    import msprime

    species, chromosome = None, None
    if scenario.species:
        species = find_species(scenario.species)
        if scenario.contig:
            chromosome = _catalogue(species.genome.get_chromosome, scenario.contig)
    demography, names, mutation_rate = scenario.demography, scenario.populations, scenario.mutation_rate
    recombination = ModelRate()
    if demography is None:
        if species is None:
            raise InputError(f"Scenario {scenario.name} needs a demography or a species.")
        demography = species.population_size * species.ploidy / 2
    elif _is_file(demography) and bare_suffix(demography) in (".yaml", ".yml"):
        demography = read_demes(demography)
    elif isinstance(demography, str) and not _is_file(demography):
        if species is None:
            raise InputError(f"{demography} is not a file. If it is a stdpopsim model, give its species.")
        if species.ploidy != 2:
            raise InputError(f"Only models of diploids are simulated, and {species.id} is not diploid.")
        model_id, _, population = demography.partition(":")
        if population and names:
            raise InputError(f"Name the population in {demography} or in `populations`, not in both.")
        model = _catalogue(species.get_demographic_model, model_id)
        demography, names = model.model, names or tuple(filter(None, population.split(",")))
        mutation_rate = mutation_rate or model.mutation_rate
        recombination = ModelRate(model.recombination_rate)
    if isinstance(demography, demes.Graph):
        demography, recombination = to_msprime(demography), from_model(demography).recombination_rate

    if isinstance(demography, msprime.Demography):
        names = _sampled(demography, names)
        prior = _true_prior(demography, names, scenario.haplotypes)
    elif names:
        raise InputError(f"Scenario {scenario.name} names populations, but its demography has only one.")
    else:
        prior = Prior((one_history(demography),))
    share = recombination.among(names).share
    if scenario.panmictic or not names:
        demography, names = _single_population(prior.histories[0]), ("pop_0",)

    rates = {"mutation_rate": mutation_rate, "recombination_rate": scenario.recombination_rate}
    for name in list(rates)[: 1 + scenario.sets_own_rate]:
        if rates[name] is None and species is None:
            raise InputError(f"Scenario {scenario.name} needs a {name} or a species.")
        if rates[name] is None and species is not None:
            rates[name] = getattr(chromosome, name) if chromosome else getattr(species.genome, f"mean_{name}")
    if recombination.fitted and scenario.recombination_rate is None and rates["recombination_rate"]:
        rates["recombination_rate"] = recombination.fitted  # unless the chromosome does not recombine
    whole = (
        RateMap.flat(rates["recombination_rate"] or 0) if scenario.sets_own_rate else _map(scenario, species)
    )
    return Setup(
        demography,
        dict.fromkeys(names, scenario.haplotypes // 2 // len(names)),
        prior,
        require_positive("The mutation rate", rates["mutation_rate"] or 0),
        _stretch(whole, scenario).scaled(share),
    )


def _sampled(demography: Any, names: tuple[str, ...]) -> tuple[str, ...]:
    known = [population.name for population in demography.populations]
    if not names and len(known) == 1:
        return tuple(known)
    if not names or len(set(names) & set(known)) < len(names):
        raise InputError(f"Sample different populations from {', '.join(known)}; got {list(names)}.")
    if late := [name for name in names if demography[name].default_sampling_time]:
        raise InputError(f"Population {late[0]} does not live in the present, so cannot be sampled.")
    return names


def _true_prior(demography: Any, names: tuple[str, ...], haplotypes: int) -> Prior:
    couples = list(itertools.combinations_with_replacement(range(len(names)), 2))
    histories = tuple(size_history(demography, populations=(names[i], names[j])) for i, j in couples)
    if len(names) == 1:
        return Prior(histories)
    table = np.zeros((len(names), len(names)), np.int64)
    for number, (i, j) in enumerate(couples):
        table[i, j] = table[j, i] = number
    return Prior(histories, np.repeat(np.arange(len(names)), haplotypes // len(names)), table)


def _map(scenario: Scenario, species: Any) -> RateMap:
    given = scenario.genetic_map
    if _is_file(given):
        rows = read_genetic_map(given)
        only = next(iter(rows.values())) if len(rows) == 1 else None
        own = rows.get(ANY_CONTIG, look_up(rows, scenario.contig)) if scenario.contig else only
        if own is None:
            raise InputError(f"{given} maps {listing(rows)}. Give one of those as the contig.")
        return own.parse(None)
    if isinstance(given, str):
        if species is None or scenario.contig is None:
            raise InputError(f"{given} is not a file. If it is a stdpopsim map, give its species and contig.")
        given = _catalogue_map(species, given, scenario.contig)
    if isinstance(given, RateMap):
        return given
    if not hasattr(given, "mass"):
        raise InputError(f'A genetic map is a file, "hotspots", a stdpopsim ID or a RateMap, got {given!r}.')
    return RateMap(given.position, as_rate_map(given).at(given.position))


def _catalogue_map(species: Any, name: str, contig: str) -> Any:
    """stdpopsim pads a map to the chromosome's end with a rate of zero, which here means unknown."""
    import msprime

    padded = _catalogue(species.get_genetic_map, name).get_chromosome_map(contig)
    if padded.rate[-1] or not padded.total_mass:
        return padded
    return msprime.RateMap(position=padded.position, rate=np.append(padded.rate[:-1], np.nan))


def _stretch(whole: RateMap, scenario: Scenario) -> RateMap:
    start, end = scenario.start, scenario.start + scenario.length
    if not whole.is_flat and end > whole.positions[-1] + 1:
        raise InputError(f"The stretch ends at {end:,}, but the genetic map at {whole.positions[-1]:,.0f}.")
    inner = whole.positions[: 0 if whole.is_flat else None]
    edges = np.unique(np.clip(np.append(inner, [start, end]), start, end))
    return RateMap(edges - start, np.maximum.accumulate(whole.at(edges) - whole.at(start)))
