"""A comparison study, and its TOML file."""

import dataclasses
import difflib
import itertools
import math
import tomllib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from coalhmm.bench.isolation import DEFAULT_TIMEOUT
from coalhmm.bench.method import Method
from coalhmm.bench.outside import Command, Function
from coalhmm.bench.perturb import PERTURBATIONS
from coalhmm.bench.scenario import Scenario, standard
from coalhmm.bench.scoring import DEFAULT_METRICS, outputs_for
from coalhmm.bench.trial import as_method, check_parameters
from coalhmm.errors import InputError, require_positive
from coalhmm.io.text import open_text

DEFAULT_STUDY = Path(__file__).with_name("default.toml")
MOST_TRIALS = 1_000_000


@dataclass(frozen=True, eq=False)
class Entry:
    """A method with its parameters, under the name that results give it."""

    name: str
    method: Method
    parameters: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, kw_only=True)
class Study:
    """Every method on every replicate of every scenario, as simulated and under each perturbation.

    Attributes:
        perturbations: Each is a name from `perturb.PERTURBATIONS` with its value.
        seed: That of the first replicate; the others count up from it.
        pairs: "all", "within" or a number at random. Every method gets the same ones.
        max_time: The age in generations under which a pair counts as IBD.
        baseline: The method that the others are compared with; by default the first.
        timeout: Seconds by the clock after which a run is stopped and counts as failed.
    """

    scenarios: Sequence[Scenario]
    methods: Sequence[Entry]
    perturbations: Sequence[tuple[str, Any]] = ()
    metrics: Sequence[str] = DEFAULT_METRICS
    replicates: int = 3
    seed: int = 1
    pairs: int | str = 256
    max_time: float = 200.0
    baseline: str | None = None
    timeout: float = DEFAULT_TIMEOUT

    def __post_init__(self) -> None:
        for kind, names in {
            "scenarios": [scenario.name for scenario in self.scenarios],
            "methods": [entry.name for entry in self.methods],
            "metrics": list(self.metrics),
            "perturbations": ["", *(label({name: value}) for name, value in self.perturbations)],
        }.items():
            if not names:
                raise InputError(f"A study needs one or more {kind}.")
            if (most := Counter(names).most_common(1)[0])[1] > 1:
                raise InputError(f"Two {kind} are both {most[0]!r}. Give each once, or under its own name.")
        for name, least in {"replicates": 1, "seed": 0, "pairs": 1}.items():
            value = getattr(self, name)
            if not (type(value) is int and value >= least) and not (
                name == "pairs" and value in ("all", "within")
            ):
                raise InputError(f"{name} must be a whole number from {least}, got {value!r}.")
        for name in ("max_time", "timeout"):
            require_positive(name, _typed(getattr(self, name), int | float, name, "a number"))
        outputs_for(self.metrics)
        _check_keys([name for name, _ in self.perturbations], PERTURBATIONS, "perturbation")
        if self.baseline is not None:
            _check_keys([self.baseline], [entry.name for entry in self.methods], "method for the baseline")
        for entry in self.methods:
            check_parameters(entry.method, entry.parameters)
        if self.trials > MOST_TRIALS:
            raise InputError(f"The study has {self.trials:,} runs; the limit is {MOST_TRIALS:,}.")

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """Replicates, scenarios, conditions (as simulated, then each perturbation) and methods."""
        return self.replicates, len(self.scenarios), 1 + len(self.perturbations), len(self.methods)

    @property
    def trials(self) -> int:
        return math.prod(self.shape)

    @property
    def baseline_name(self) -> str:
        return self.baseline or self.methods[0].name


def label(values: Mapping[str, Any]) -> str:
    """
    >>> label({"times": 16, "length": 5e6, "prior": Path("data/CEU.demo")})
    'times=16, length=5000000, prior=CEU.demo'
    """

    def text(value: Any) -> str:
        return (
            f"{value:.12g}"
            if isinstance(value, float)
            else value.name
            if isinstance(value, Path)
            else str(value)
        )

    return ", ".join(f"{name}={text(value)}" for name, value in values.items())


def _check_keys(keys: Collection[str], known: Collection[str], what: str) -> None:
    for key in keys:
        if not isinstance(key, str) or key not in known:
            close = difflib.get_close_matches(str(key).lower(), known, 1)
            advice = f"Did you mean {close[0]!r}?" if close else f"Choose from {', '.join(known)}."
            raise InputError(f"There is no {what} {key!r}. {advice}")


def _typed(value: Any, kind: Any, name: str, description: str) -> Any:
    if not isinstance(value, kind) or isinstance(value, bool):
        raise InputError(f"{name} must be {description}, got {value!r}.")
    return value


def _grid(table: dict[str, Any], fixed: Collection[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each combination of the table's `grid`, with the ending that it adds to a name."""
    grid = _typed(table.get("grid", {}), dict, "grid", "a table of lists")
    for name, values in grid.items():
        if not isinstance(values, list) or not values or name in fixed:
            raise InputError(f"grid.{name} must be a list of values, and {name} not set elsewhere.")
    if math.prod(map(len, grid.values())) > MOST_TRIALS:
        raise InputError(f"A grid has more than {MOST_TRIALS:,} combinations.")
    for values in itertools.product(*grid.values()):
        point = dict(zip(grid, values, strict=True))
        yield f" ({label(point)})" if point else "", point


def _beside(folder: Path, value: Any) -> Any:
    """A file named in a study lies relative to the study."""
    return folder / value if isinstance(value, str) and (folder / value).is_file() else value


def _scenarios(table: dict[str, Any], folder: Path) -> Iterator[Scenario]:
    fixed = {key: value for key, value in table.items() if key not in ("grid", "base")}
    _check_keys([table.get("base", "standard")], ["standard"], "base scenario")
    for ending, point in _grid(table, fixed):
        values = fixed | point
        _check_keys(values, [each.name for each in dataclasses.fields(Scenario)], "scenario setting")
        values |= {
            key: _beside(folder, values[key])
            for key in ("demography", "genetic_map", "trees")
            if key in values
        }
        scenario = (standard if "base" in table else Scenario)(**values)
        yield dataclasses.replace(scenario, name=scenario.name + ending)


def _entries(table: dict[str, Any], folder: Path) -> Iterator[Entry]:
    kinds = ("method", "function", "command")
    _check_keys(table, ("name", *kinds, "data", "parameters", "grid"), "method setting")
    if sum(kind in table for kind in kinds) > 1:
        raise InputError("A method is one of `method`, `function` and `command`, not several.")
    name = _typed(table.get("name", table.get("method")), str, "A method's name", "text")
    fixed = _typed(table.get("parameters", {}), dict, "parameters", "a table")
    run: Function | Command | None = None
    if "function" in table:
        run = Function(_typed(table["function"], str, "function", "text"), folder)
        run.check()
    elif "command" in table:
        words = _typed(table["command"], list, "command", "a list of the program and its arguments")
        run = Command(tuple(map(str, words)), folder)
    method = Method(name, run, version=run.version) if run else as_method(str(table.get("method", name)))
    if "data" in table:
        _check_keys([table["data"]], method.data, f"kind of data, for {name}, called")
        method = dataclasses.replace(method, data=(table["data"],))
    for ending, point in _grid(table, fixed):
        if isinstance(run, Command):
            run.check(fixed | point)
        yield Entry(name + ending, method, fixed | point)


def read_study(path: str | Path) -> Study:
    """Read and check a study's TOML file. Nothing is simulated or run."""
    with open_text(path) as file:
        text, folder = file.read(), Path(path).resolve().parent
    try:
        settings = tomllib.loads(text)
        _check_keys(settings, [each.name for each in dataclasses.fields(Study)], "study setting")
        for key, expand, short in (("scenarios", _scenarios, "base"), ("methods", _entries, "name")):
            given = _typed(settings.get(key, []), list, key, f"a list, or tables headed [[{key}]]")
            tables = [each if isinstance(each, dict) else {short: each} for each in given]
            settings[key] = [item for table in tables for item in expand(table, folder)]
        given = _typed(settings.get("perturbations", {}), dict, "perturbations", "one [perturbations] table")
        if empty := [name for name, values in given.items() if values == []]:
            raise InputError(f"The perturbation {empty[0]} has no value.")
        settings["perturbations"] = [
            (name, _beside(folder, value))
            for name, values in given.items()
            for value in (values if isinstance(values, list) else [values])
        ]
        metrics = _typed(settings.get("metrics", DEFAULT_METRICS), list | tuple, "metrics", "a list")
        settings["metrics"] = tuple(map(str, metrics))
        return Study(**settings)
    except (InputError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path}: {error}") from None
