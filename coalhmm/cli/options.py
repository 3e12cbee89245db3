"""Options that several commands share."""

import functools
import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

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


def _shard(text: str) -> tuple[int, int]:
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


def _execution(quiet: bool, **given: Any) -> Any:
    from coalhmm.run.execution import Execution

    return Execution(
        progress=not quiet, **{name: value for name, value in given.items() if value is not None}
    )


execution_options = bundle(
    "execution",
    _execution,
    click.Option(["--threads"], type=int, help="Threads to decode on.  [default: every core]"),
    click.Option(["--max-memory"], type=_bytes, metavar="SIZE", help="Memory for blocks.  [default: 250M]"),
    click.Option(["--shard"], type=_shard, metavar="I/N", help="Run only part I (from 1) of N."),
    click.Option(["--scheduler"], metavar="ADDRESS", help="Run on this Dask scheduler."),
    click.Option(["--force"], is_flag=True, help="Replace an existing result."),
    click.Option(["--quiet"], is_flag=True, help="Show no progress."),
)


def say_written(out: Path, execution: Any) -> None:
    if execution.shard:
        click.echo(f"Shard done. After the last one, run: coalhmm finalise {shlex.quote(str(out))}", err=True)
    elif execution.progress:
        click.echo(f"Wrote {out}", err=True)


out_option = click.option(
    "-o", "--out", required=True, type=click.Path(path_type=Path), help="Where to write."
)
seed_option = click.option(
    "--seed", type=click.IntRange(0), default=1, show_default=True, help="Random seed."
)
data_option = click.option(
    "--data",
    required=True,
    type=click.Choice(["array", "sequence"], case_sensitive=False),
    help="Ascertained SNPs, or every variant of the called bases.",
)
pairs_option = click.option(
    "--pairs",
    default="all",
    show_default=True,
    help="all, within (individuals), N (at random), batches:N (of N individuals), between:FILE,FILE "
    "(two sample lists), or a FILE with two haplotype names a line.",
)
window_option = click.option(
    "--window", type=float, metavar="BP", help="Bases a window.  [default: from the scaled rates]"
)
mixture_option = click.option(
    "--gamma-mixture",
    "prior",
    type=_mixture,
    metavar="WEIGHT:SHAPE:RATE,...",
    help="A prior in place of a size history. Rates are per generation.",
)
at_option = click.option(
    "--at",
    default="sites",
    show_default=True,
    help="Report at the sites, every BP bases, or at the positions in a FILE.",
)
