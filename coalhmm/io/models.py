"""Demographic models (msprime, demes, stdpopsim), reduced to the coalescence rate of a pair."""

import warnings
from collections import Counter
from functools import cache
from typing import Any

import numpy as np

from coalhmm.data.history import LARGEST_SIZE, SizeHistory
from coalhmm.errors import InputError, listing
from coalhmm.io import demes_graphs
from coalhmm.io.history_files import ModelRate, Populations
from coalhmm.io.text import PathLike, open_text

_STEPS, _STEPS_PER_EPOCH = 960, 8
_LAST_SURVIVORS = 1e-10


def find_species(name: str) -> Any:
    import stdpopsim

    every = list(stdpopsim.all_species())
    for species in every:
        if name.lower() in (species.id.lower(), species.name.lower(), species.common_name.lower()):
            return species
    raise InputError(f"Unknown species {name!r}. stdpopsim has {listing((s.id for s in every), 99)}.")


def catalogue_model(name: str, species: Any) -> Populations:
    import stdpopsim

    among = [species] if species else stdpopsim.all_species()
    models = [(own, model) for own in among for model in own.demographic_models]
    found = [(own, model) for own, model in models if model.id.lower() == name.lower()]
    if len(found) > 1:
        raise InputError(f"{listing(own.id for own, _ in found)} each have a model {name}. Give --species.")
    if not found:
        known = f" Those of {species.id} are {listing((m.id for _, m in models), 99)}." if species else ""
        raise InputError(
            f"The demography {name!r} is not a file, a stdpopsim model, auto or watterson.{known}"
        )
    return from_model(found[0][1], ploidy=found[0][0].ploidy)


def read_demes(path: PathLike) -> Any:
    """The `demes.Graph` in a file."""
    import demes

    with open_text(path) as file:
        text = file.read()
    try:
        return demes.loads(text)
    except Exception as error:  # demes and its YAML parser raise many kinds
        raise InputError(f"{path} is not a valid demes model: {' '.join(str(error).split())}") from error


def from_model(model: Any, ploidy: int = 2) -> Populations:
    """From an `msprime.Demography`, a `demes.Graph` or a `stdpopsim.DemographicModel`."""
    import msprime

    demography = getattr(model, "model", model)
    if hasattr(model, "demes"):
        demography = demes_graphs.to_msprime(model)
    if not isinstance(demography, msprime.Demography):
        raise InputError(f"Cannot use a {type(model).__name__} as a demography.")
    if any("Bottleneck" in type(event).__name__ for event in demography.events):
        raise InputError("An instantaneous bottleneck has no coalescence rate. Use a short, small epoch.")
    try:
        debugger = demography.debug()
    except (ValueError, msprime._msprime.InputError) as error:
        raise InputError(f"The demography is not valid: {error}") from error
    living = tuple(
        population.name
        for population, now in zip(demography.populations, debugger.epochs[0].populations, strict=True)
        if now.active and now.start_size > 0 and not population.default_sampling_time
    )

    @cache
    def between(one: str, other: str) -> SizeHistory:
        history = _pair_history(debugger, one, other)
        return history if ploidy == 2 else SizeHistory(history.times, history.sizes * ploidy / 2)

    shares = {}
    if hasattr(model, "demes") and not demes_graphs.outcrosses(model):
        shares = {name: _effective_share(model, debugger, name, between(name, name)) for name in living}
    mutation, recombination = (getattr(model, f"{kind}_rate", None) for kind in ("mutation", "recombination"))
    found = Populations(living, between, ModelRate(mutation), ModelRate(recombination, shares))
    return (
        found.with_record(model.metadata, "The demes model's metadata") if hasattr(model, "demes") else found
    )


def _effective_share(graph: Any, debugger: Any, name: str, history: SizeHistory) -> float:
    """The share of crossovers that take effect, averaged over the branches that join a pair."""
    events = [epoch.start_time for epoch in debugger.epochs]
    edges = np.union1d(history.time_of_hazard(np.linspace(0, 12, 241)), events)
    middles = (edges[1:] + edges[:-1]) / 2
    homes = debugger.lineage_probabilities(middles)[:, debugger.demography[name].id]
    shares = (homes * demes_graphs.effective_crossovers(graph, middles)).sum(axis=1)
    return float(np.average(shares, weights=history.survival(middles) * np.diff(edges)))


def _pair_history(debugger: Any, one: str, other: str) -> SizeHistory:
    """Epochs that keep the pair's chance of not having coalesced at each of their edges."""
    events = np.array([epoch.start_time for epoch in debugger.epochs], np.float64)
    last = debugger.epochs[-1]
    oldest = [population.start_size for population in last.populations if population.active]
    migration = np.asarray(last.migration_matrix)
    horizon = 2 * events[-1] + 40 * sum(oldest) + 10 / migration[migration > 0].min(initial=np.inf)
    grid = np.geomspace(min(1.0, horizon / 1e4), horizon, _STEPS + 1)
    steps = np.union1d(grid, events)
    with warnings.catch_warnings(action="ignore"):  # the rate, which is not used, turns NaN in the far past
        _, survival = debugger.coalescence_rate_trajectory(
            steps, dict(Counter([one, other])), double_step_validation=False
        )
    alive = survival > _LAST_SURVIVORS
    edges = alive & np.isin(steps, np.union1d(grid[::_STEPS_PER_EPOCH], events))
    times, hazard = steps[edges], -np.log(survival[edges])
    if len(times) < 2 or (alive[-1] and survival[-1] > 0.5):
        raise InputError(f"In this demography, lineages from {one} and {other} may never coalesce.")
    sizes = 0.5 / np.maximum(np.diff(hazard) / np.diff(times), 0.5 / LARGEST_SIZE)
    changes = np.append(True, np.abs(np.diff(np.log(sizes))) > 1e-6)
    return SizeHistory(times[:-1][changes], np.array([float(f"{size:.8g}") for size in sizes[changes]]))
