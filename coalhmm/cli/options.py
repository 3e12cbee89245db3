"""Options that several commands share."""

import csv
import functools
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from coalhmm.errors import InputError
from coalhmm.run.execution import Execution

Command = Callable[..., Any]


def bundle(
    name: str, build: Callable[..., Any], *parameters: click.Parameter
) -> Callable[[Command], Command]:
    """Add `parameters` to a command, which receives `build(**their values)` as the argument `name`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def bundled(**values: Any) -> Any:
            own = {str(parameter.name): values.pop(str(parameter.name)) for parameter in parameters}
            return command(**values, **{name: build(**own)})

        inherited = getattr(command, "__click_params__", [])
        vars(bundled)["__click_params__"] = [*inherited, *reversed(parameters)]
        return bundled

    return decorate


class Commas(click.ParamType):
    """A comma-separated list."""

    name = "a,b,..."

    def __init__(self, item: Any) -> None:
        self.item = click.types.convert_type(item)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Sequence[Any]:
        if not isinstance(value, str):
            return value
        return tuple(self.item.convert(part.strip(), param, ctx) for part in value.split(","))


def _bytes(text: str) -> float:
    match = re.fullmatch(r"(\d+\.?\d*)\s*([kmgt]?)(i?)b?", text.strip().lower())
    if not match:
        raise ValueError(f"{text!r} is not a size such as 500M or 2GB")
    return float(match[1]) * (1024 if match[3] else 1000) ** " kmgt".index(match[2] or " ")


def shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text.strip())
    if not match:
        raise ValueError(f"{text!r} is not I/N, such as 3/10")
    return int(match[1]), int(match[2])


def _mixture(text: str) -> Any:
    from coalhmm.xsmc.prior import GammaMixture

    parts = [part.split(":") for part in text.split(",")]
    if any(len(part) != 3 for part in parts):
        raise ValueError(f"{text!r} is not a list of WEIGHT:SHAPE:RATE, such as 0.5:1:1e-4,0.5:3:1e-4")
    columns: list[Any] = [list(map(float, column)) for column in zip(*parts, strict=True)]
    return GammaMixture(*columns)


def _pair(text: str) -> int | list[str]:
    return int(text) if text.isdecimal() else [name.strip() for name in next(csv.reader([text]))]


class TakesPair(click.Command):
    """`--pair FIRST SECOND` is `--pair FIRST,SECOND`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        at = args.index("--pair") + 1 if "--pair" in args[:-2] else 0
        if at and not (
            args[at].isdecimal()
            or "," in args[at]
            or args[at + 1].startswith("-")
            or Path(args[at + 1]).exists()
        ):
            args = [*args[:at], f"{args[at]},{args[at + 1]}", *args[at + 2 :]]
        return super().parse_args(ctx, args)


def _execution(quiet: bool = False, **given: Any) -> Execution:
    return Execution(
        progress=not quiet, **{name: value for name, value in given.items() if value is not None}
    )


def _plot_chooser(plot: Path | None, no_plot: bool) -> Callable[[Path], Path | None]:
    from coalhmm.io.tables import beside

    if no_plot and plot:
        raise InputError("Give --plot or --no-plot, not both.")
    return lambda table: None if no_plot else plot or beside(table, suffix=".png")


def choice(*names: str) -> click.Choice[str]:
    return click.Choice(names, case_sensitive=False)


PATH = click.Path(path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

_force = click.Option(["--force"], is_flag=True, help="Replace existing results.")
_quiet = click.Option(["--quiet"], is_flag=True, help="Show no progress.")
force = bundle("execution", _execution, _force, _quiet)
execution = bundle(
    "execution",
    _execution,
    click.Option(["--threads"], type=int, help="Threads to work on.  [default: every core]"),
    click.Option(
        ["--max-memory"], type=_bytes, metavar="SIZE", help="For the work under way.  [default: 250M]"
    ),
    click.Option(["--shard"], type=shard, metavar="I/N", help="Run only part I (from 1) of N."),
    click.Option(["--scheduler"], metavar="ADDRESS", help="Run on this Dask scheduler."),
    _force,
    _quiet,
)
# The command receives `picture_of(table)`, which gives the picture's path or None.
plot = bundle(
    "picture_of",
    _plot_chooser,
    click.Option(["--plot"], type=PATH, metavar="FILE", help="PNG, PDF or SVG.  [default: OUT as .png]"),
    click.Option(["--no-plot"], is_flag=True, help="Draw no plot."),
)
out = click.option("-o", "--out", required=True, type=PATH, help="Where to write.")
seed = click.option("--seed", type=click.IntRange(0), default=1, help="Random seed.  [default: 1]")
data = click.option(
    "--data",
    required=True,
    type=choice("array", "sequence"),
    help="Chosen SNPs, or every variant of the called bases.",
)
at = click.option(
    "--at", default="sites", help="Report at the sites (the default), every BP bases, or at those in a FILE."
)
window = click.option("--window", type=float, metavar="BP", help="Bases a window.  [default: from the rates]")
quantiles = click.option(
    "--quantiles", type=Commas(float), help="Levels to report.  [default: 0.025,0.5,0.975]"
)
thresholds = click.option(
    "--thresholds", type=Commas(float), default=(), help="Report P(T < t) at these generations."
)
genotype_error = click.option(
    "--genotype-error",
    type=float,
    metavar="P",
    help="The chance that an allele is miscalled.  [default: estimated]",
)
emission = click.option(
    "--emission",
    type=choice("pair", "csfs"),
    help="Use the pair's mismatches only, or allele frequencies too.  [default: csfs for arrays, else pair]",
)
gamma_mixture = click.option(
    "--gamma-mixture",
    "prior",
    type=_mixture,
    metavar="WEIGHT:SHAPE:RATE,...",
    help="A prior in place of a size history. Rates are per generation.",
)


def pair(**settings: Any) -> Any:
    text = "Two haplotypes or, in a result, the pair's number from 0."
    return click.option("--pair", type=_pair, metavar="FIRST,SECOND", help=text, **settings)


def pairs(default: str | None = "all", shown: str = "all") -> Any:
    return click.option(
        "--pairs",
        default=default,
        help="all, within (individuals), N (at random), batches:N (of N individuals), between:FILE,FILE "
        f"(two sample lists), or a FILE with two haplotype names a line.  [default: {shown}]",
    )


def times(shown: str) -> Any:
    text = "The time grid: N quantiles, N widening intervals, the ASMC paper's 160, or boundaries."
    return click.option("--times", metavar="N|log:N|recent|FILE", help=f"{text}  [default: {shown}]")


def output(names: str) -> Any:
    return click.option(
        "--output", type=Commas(str), default="mean", help=f"Any of {names}.  [default: mean]"
    )
