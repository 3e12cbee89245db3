"""`--compare`: other programs' histories, to draw beside an estimate."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import coalhmm
from coalhmm.errors import InputError


def _has_suffix(source: Path, suffix: str) -> bool:
    """Also before `.gz` or `:POPULATION`."""
    return suffix in source.name.lower()


def for_reading(given: dict[str, Any]) -> dict[str, Any]:
    """Withhold from `load` the units that are meant only for the output or for --compare."""
    if given["compare"] and given["no_plot"]:
        raise InputError("--compare adds to the plot, so it does not go with --no-plot.")
    withheld: dict[str, Any] = {}
    if not given["demography"] and any(_has_suffix(source, ".csv") for source in given["compare"]):
        withheld["time_units"] = None
    if given["time_units"] != "years" or withheld:
        withheld["generation_time"] = None
    if any(_has_suffix(source, ".psmc") for source in given["compare"]) and not any(
        _has_suffix(source, ".psmcfa") for source in given["source"]
    ):
        withheld["bin_size"] = None
    return withheld


def compared(given: dict[str, Any], unread: Any, populations: Sequence[str] | None = None) -> dict[str, Any]:
    """The `pair_histories` of each source, by a name for the legend."""
    sources, found = given["compare"], {}
    distinct = len({source.name for source in sources}) == len(sources)
    for source in sources:
        units = given["time_units"] if _has_suffix(source, ".csv") else None
        found[source.name if distinct else str(source)] = coalhmm.pair_histories(
            str(source),
            populations,
            species=given["species"],
            mutation_rate=unread.mutation_rate,
            time_units=units,
            generation_time=given["generation_time"] if units == "years" else None,
            bin_size=given["bin_size"] or 100,
        )
    return found
