"""The parts of a demes model that msprime lacks: linear growth, selfing and cloning."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from coalhmm.data.arrays import Floats
from coalhmm.errors import InputError

_GROWTH_IN_PIECE = 1.1  # an exponential then follows a line to about 0.1%
_FEWEST_SEXUAL = 10  # offspring a generation; with fewer, a clone's two copies drift apart


def _inbreeding(selfing_rate: float) -> float:
    return selfing_rate / (2 - selfing_rate)


def _plain_epochs(deme: Any) -> Iterator[dict[str, float]]:
    """Outcrossing, exponential epochs in which lineages of two individuals coalesce as they do in `deme`."""
    for epoch in deme.epochs:
        sizes, ends = np.array([epoch.start_size, epoch.end_size], np.float64), [epoch.end_time]
        if epoch.cloning_rate and (1 - epoch.cloning_rate) * sizes.min() < _FEWEST_SEXUAL:
            raise InputError(
                f"Deme {deme.name} has a cloning_rate of {epoch.cloning_rate:g}, so fewer than "
                f"{_FEWEST_SEXUAL} offspring a generation come from sex. No size history describes that."
            )
        if epoch.size_function == "linear" and sizes[0] != sizes[1]:
            pieces = int(np.ceil(np.ptp(np.log(sizes)) / np.log(_GROWTH_IN_PIECE)))
            sizes = np.geomspace(sizes[0], sizes[1], pieces + 1)
            ends = epoch.end_time + epoch.time_span * (sizes[1:] - sizes[-1]) / (sizes[0] - sizes[-1])
        sizes /= 1 + _inbreeding(epoch.selfing_rate)
        for start_size, end_size, end in zip(sizes[:-1].tolist(), sizes[1:].tolist(), ends, strict=True):
            yield {"start_size": start_size, "end_size": end_size, "end_time": float(end)}


def to_msprime(graph: Any) -> Any:
    import demes
    import msprime

    graph = graph.in_generations()
    plain = graph.asdict()
    for fields, deme in zip(plain["demes"], graph.demes, strict=True):
        fields["epochs"] = list(_plain_epochs(deme))
    try:
        graph = demes.Graph.fromdict(plain)
        demography = msprime.Demography.from_demes(graph)
    except ValueError as error:
        raise InputError(f"The demes model cannot be used: {error}") from error
    for deme in graph.demes:  # msprime misses a jump back to the size at which the later epoch ends
        for older, later in zip(deme.epochs, deme.epochs[1:], strict=False):
            if older.end_size == later.end_size != later.start_size:
                demography.add_population_parameters_change(
                    older.end_time, population=deme.name, initial_size=older.end_size
                )
    demography.sort_events()
    return demography


def outcrosses(graph: Any) -> bool:
    return not any(epoch.selfing_rate or epoch.cloning_rate for deme in graph.demes for epoch in deme.epochs)


def effective_crossovers(graph: Any, times: Floats) -> Floats:
    """(times, demes): the share of a map's crossovers that happen, and that join two different haplotypes."""
    shares = np.ones((len(times), len(graph.demes)))
    for column, deme in zip(shares.T, graph.in_generations().demes, strict=True):
        for epoch in deme.epochs:
            inside = (epoch.end_time <= times) & (times < epoch.start_time)
            column[inside] = (1 - epoch.cloning_rate) * (1 - _inbreeding(epoch.selfing_rate))
    return shares
