"""Size histories that other programs wrote: ASMC, PSMC, MSMC2, SMC++, Relate, and `coalhmm ne`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from coalhmm.data.arrays import Floats
from coalhmm.data.history import LARGEST_SIZE, SizeHistory
from coalhmm.errors import InputError, listing, require_positive
from coalhmm.io.maps import HIGHEST_RATE
from coalhmm.io.output import publish
from coalhmm.io.tables import format_rows, write_lines
from coalhmm.io.text import PathLike, Table, bare_suffix, read_rows, read_table

_SHARES_ALIKE = 1.25


@dataclass(frozen=True)
class ModelRate:
    """What a model says about the rate of mutation or of recombination.

    Attributes:
        fitted: The rate with which a published model was fitted.
        shares: By population, the share of the rate that takes effect under selfing or cloning.
        estimated: The rate that `coalhmm ne` found along with the history.
    """

    fitted: float | None = None
    shares: Mapping[str, float] = field(default_factory=dict)
    estimated: float | None = None

    def among(self, names: Iterable[str]) -> "ModelRate":
        return replace(self, shares={name: self.shares[name] for name in names if name in self.shares})

    @property
    def share(self) -> float:
        shares = list(self.shares.values()) or [1.0]
        if max(shares) > _SHARES_ALIKE * min(shares):
            raise InputError(
                f"The populations {listing(self.shares)} differ in selfing or cloning, so no one genetic map "
                "suits them all. Take one population at a time, as in FILE:POPULATION."
            )
        return float(np.mean(shares))


class Populations(NamedTuple):
    """A model of some populations: `between(a, b)` is the history of a pair with one lineage in each."""

    names: tuple[str, ...]
    between: Callable[[str, str], SizeHistory]
    mutation_rate: ModelRate = ModelRate()
    recombination_rate: ModelRate = ModelRate()

    def only(self, name: str) -> "Populations":
        return self._replace(names=(name,), recombination_rate=self.recombination_rate.among([name]))

    def with_record(self, record: Mapping[str, Any], source: object) -> "Populations":
        """With the recombination rate in the parameters that were saved with an estimate, if any."""
        rate = record.get("fitted_recombination_rate")
        if rate is not None and not (isinstance(rate, int | float) and 0 <= rate < HIGHEST_RATE):
            raise InputError(
                f"{source}: fitted_recombination_rate must be per base per generation, such as 1.2e-8, got "
                f"{rate!r}. Correct or remove it."
            )
        return self._replace(recombination_rate=replace(self.recombination_rate, estimated=rate))

    @classmethod
    def single(cls, history: SizeHistory) -> "Populations":
        return cls(("",), lambda *_: history)


@dataclass(frozen=True, kw_only=True)
class Units:
    """What the user said about the units that files leave out."""

    mutation_rate: float | None = None
    time_units: str | None = None
    generation_time: float | None = None
    bin_size: int = 100

    def __post_init__(self) -> None:
        if self.time_units not in (None, "generations", "years"):
            raise InputError(f"Time units are generations or years, got {self.time_units!r}.")
        if self.generation_time is not None:
            require_positive("The generation time", self.generation_time)
        if (self.time_units == "years") != (self.generation_time is not None):
            raise InputError("--time-units years and --generation-time go together: give both or neither.")

    def refuse_time_units(self, source: object) -> None:
        if self.time_units == "years":
            raise InputError(f"--time-units years does not apply to {source}, whose units are known.")

    def scale(self, path: PathLike) -> float:
        """The mutation rate, for a file whose times are in mutations per base."""
        self.refuse_time_units(path)
        if self.mutation_rate is None:
            raise InputError(f"{path} is scaled by the mutation rate. Give --mutation-rate or --species.")
        return self.mutation_rate


def write_demo(history: SizeHistory, path: PathLike, *, force: bool = False) -> None:
    """Write ASMC's `.demo`: the generation at which each epoch starts, and its haploid size."""
    rows = format_rows([history.times, 2 * history.sizes], "\t", 17)
    publish({Path(path): partial(write_lines, rows)}, force=force)


def read_history_file(path: PathLike, units: Units) -> Populations:
    suffix = bare_suffix(path)
    if suffix == ".psmc":
        return _psmc(path, units)
    if suffix == ".coal":
        units.refuse_time_units(path)
        return _relate(path)
    if suffix == ".json":
        raise InputError(f"{path}: for an SMC++ model, give the table from `smc++ plot --csv`.")
    table = read_table(path, "times and sizes")
    if table.find("left_time_boundary") is not None:
        return _msmc(table, units)
    if None not in (table.find("x"), table.find("y"), table.find("label")):
        return _smcpp(table, units)
    time, size = table.find(r"generations?|years?|time"), table.find(r"ne|diploid.*")
    if suffix == ".demo":
        table.refuse(table.widths() != 2, "expected a generation and a haploid size")
        return Populations.single(_sizes(table, 0, 1, units, per_individual=2))
    if time is None or size is None:
        raise InputError(
            f"{path} does not give its units. Head its columns `generation` and `ne` (diploid), or end its "
            "name with .demo (generations, haploid size), .psmc, .coal (Relate) or .yaml (demes)."
        )
    if table.header[time].startswith("generation"):
        units.refuse_time_units(path)
    elif units.time_units is None or (table.header[time] != "time" and units.time_units != "years"):
        raise _needs_time_units(path)
    return Populations.single(_sizes(table, time, size, units))


def _needs_time_units(path: PathLike) -> InputError:
    return InputError(
        f"{path} does not give its times in known units. Give --time-units generations, or --time-units "
        "years with --generation-time."
    )


def _sizes(table: Table, time: int, size: int, units: Units, per_individual: int = 1) -> SizeHistory:
    times, sizes = table.numbers(time, "a time"), table.numbers(size, "a population size")
    table.refuse(sizes <= 0, "a population size must be above zero")
    return _history(table, times / (units.generation_time or 1), sizes / per_individual)


def _history(table: Table, times: Floats, sizes: Floats) -> SizeHistory:
    """The first size also holds back to the present. Of rows with one time, the last counts."""
    table.refuse(np.diff(times, prepend=0) < 0, "times must be zero or more, and increase")
    last = np.append(np.diff(times) > 0, True)
    return SizeHistory(np.append(0, times[last][1:]), sizes[last])


def _from_rates(table: Table, times: Floats, rates: Floats) -> SizeHistory:
    """From coalescence rates per generation. Epochs beyond the data (0 or NaN) take the last known rate."""
    known = np.flatnonzero(rates > 0)
    if not known.size or (rates < 0).any() or np.isinf(rates).any():
        raise table.error(0, "coalescence rates must be finite, zero or more, and not all zero.")
    rates = np.nan_to_num(rates[: known[-1] + 1])
    with np.errstate(divide="ignore", over="ignore"):
        return _history(table, times[: len(rates)], 0.5 / rates)


def _psmc(path: PathLike, units: Units) -> Populations:
    """The last round of the first run. Any later runs are bootstraps, as PSMC's manual appends them."""
    table = read_rows(path)
    tags = np.array(table.text(0), str)
    rounds = np.flatnonzero(tags == "RD")
    restarts = rounds[1:][np.diff(table.take(rounds).numbers(1, "a round")) <= 0]
    tags = tags[: min(restarts, default=len(tags))]
    thetas, ends = np.flatnonzero(tags == "TR"), np.flatnonzero(tags == "//")
    if not (thetas.size and ends.size and ends[-1] > thetas[-1] and "RS" in tags[thetas[-1] :]):
        raise InputError(f"{path} is not the output of a finished PSMC run: its last round is incomplete.")
    theta = require_positive(f"{path}: theta", table.take(thetas[-1:]).numbers(1, "theta")[0])
    size = theta / (4 * units.scale(path) * units.bin_size)
    rows = table.take(thetas[-1] + np.flatnonzero(tags[thetas[-1] :] == "RS"))
    return Populations.single(
        _history(rows, 2 * size * rows.numbers(2, "a time"), size * rows.numbers(3, "a size"))
    )


def _lookup(path: PathLike, histories: dict[tuple[str, str], Callable[[], SizeHistory]]) -> Populations:
    def between(one: str, other: str) -> SizeHistory:
        make = histories.get((one, other)) or histories.get((other, one))
        if make is None:
            raise InputError(f"{path} has no history for pairs between {one} and {other}.")
        return make()

    return Populations(tuple(dict.fromkeys(name for pair in histories for name in pair)), between)


def _msmc(table: Table, units: Units) -> Populations:
    rate = units.scale(table.path)
    times = table.numbers(table.header.index("left_time_boundary"), "a time") / rate
    histories: dict[tuple[str, str], Callable[[], SizeHistory]] = {}
    for column, name in enumerate(table.header):
        if name == "lambda" or (name.startswith("lambda_") and len(name) == 9):
            rates = table.numbers(column, "a coalescence rate") * rate
            histories[name[7:8], name[8:9]] = partial(_from_rates, table, times, rates)
    if not histories:
        raise InputError(f"{table.path} has no lambda column, only {listing(table.header)}.")
    return _lookup(table.path, histories)


def _smcpp(table: Table, units: Units) -> Populations:
    if units.time_units is None:
        raise _needs_time_units(table.path)
    if (kind := table.find("plot_type")) is not None:
        table = table.take(row for row, text in enumerate(table.text(kind)) if text.lower() == "path")
    label, x, y = (table.header.index(name) for name in ("label", "x", "y"))
    number = table.find("plot_num")
    keys = list(zip(table.text(label), table.text(label if number is None else number), strict=True))
    curves = [(name, table.take(rows)) for (name, _), rows in groupby(range(len(table)), keys.__getitem__)]
    found: dict[tuple[str, str], list[SizeHistory]] = {}
    for place, (name, rows) in enumerate(curves):
        history = _sizes(rows, x, y, units)
        first = curves[place - 1][0]
        if first != name and place and _ends_at_split(history, older := found[first, first][-1]):
            apart = SizeHistory(np.array([0, history.times[-1]]), np.full(2, LARGEST_SIZE))
            found.setdefault((first, name), []).append(_continued(apart, older))
            history = _continued(history, older)
        found.setdefault((name, name), []).append(history)

    def only(pair: tuple[str, str]) -> SizeHistory:
        if len({(own.times.tobytes(), own.sizes.tobytes()) for own in found[pair]}) > 1:
            raise InputError(
                f"{table.path} has {len(found[pair])} curves for {pair[1]}. Plot one model alone."
            )
        return found[pair][0]

    return _lookup(table.path, {pair: partial(only, pair) for pair in found})


def _ends_at_split(history: SizeHistory, previous: SizeHistory) -> bool:
    """SMC++ cuts a split's second curve short, with a point off its geometric grid that repeats the size."""
    times, sizes = history.times, history.sizes
    if len(times) < 2 or times[-1] >= previous.times[-1] or sizes[-1] != sizes[-2]:
        return False
    return len(times) < 4 or not np.isclose(times[-1] / times[-2], times[-2] / times[-3], rtol=1e-4)


def _continued(recent: SizeHistory, older: SizeHistory) -> SizeHistory:
    """`recent` up to its last time, and `older` from then on."""
    times = np.append(recent.times[-1], older.times[older.times > recent.times[-1]])
    return SizeHistory(
        np.append(recent.times[:-1], times), np.append(recent.sizes[:-1], older.size_at(times))
    )


def _relate(path: PathLike) -> Populations:
    table = read_rows(path)
    if len(table) < 3:
        raise InputError(f"{path} is not a Relate .coal file: it needs groups, epochs and rows of rates.")

    def numbers(row: int) -> Table:
        cells = table.cells(row)
        return Table(path, [], cells, [table.lines[row]] * len(cells))

    groups, epochs = table.cells(0), numbers(1)
    times = epochs.numbers(0, "a time")
    histories: dict[tuple[str, str], Callable[[], SizeHistory]] = {}
    for row in range(2, len(table)):
        values = numbers(row).numbers(0, "a coalescence rate", finite=False)
        if len(values) - len(times) not in (1, 2) or not set(values[:2]) <= set(range(len(groups))):
            raise table.error(row, f"expected two group numbers and a rate for each of {len(times)} epochs.")
        pair = groups[int(values[0])], groups[int(values[1])]
        histories[pair] = partial(_from_rates, epochs, times, values[2:])
    return _lookup(path, histories)
