"""The arguments and options of every command that reads genotypes."""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from coalhmm.cli.options import bundle

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_BYTES_WORTH_A_DISPLAY = 5e6


def _load(source: tuple[Path, ...], **given: Any) -> Any:
    from coalhmm.io.load import load

    options: dict[str, Any] = {
        name: list(value) or None if isinstance(value, tuple) else value for name, value in given.items()
    }
    context = click.get_current_context(silent=True)
    quiet = (context and context.params.get("quiet")) or not sys.stderr.isatty()
    if quiet or sum(path.stat().st_size for path in source if path.is_file()) < _BYTES_WORTH_A_DISPLAY:
        return load(source, **options)
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    columns = SpinnerColumn(), "Reading: {task.completed:,.0f} records", TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as display:
        return load(
            source, **options, progress=functools.partial(display.advance, display.add_task("", total=None))
        )


def _loader(**given: Any) -> Callable[[], Any]:
    return functools.partial(_load, **given)


def _option(*names: str, help: str, **settings: Any) -> click.Option:
    return click.Option(names, help=help, **settings)


cohort_options = bundle(
    "load_cohort",
    _loader,
    click.Argument(
        ["source"], metavar="INPUT...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
    ),
    _option("--mutation-rate", type=float, metavar="X", help="Per base per generation."),
    _option("--mutation-map", type=_FILE, multiple=True, help="bedGraph of mutation rates."),
    _option("--map", "genetic_map", type=_FILE, multiple=True, help="Genetic map; repeat for more contigs."),
    _option(
        "--map-units",
        type=click.Choice(["cM", "M"], case_sensitive=False),
        metavar="cM|M",
        help="If the map leaves doubt.",
    ),
    _option("--recombination-rate", type=float, metavar="X", help="Per base per generation."),
    _option("--species", metavar="ID", help="Take the rates not given from stdpopsim, as for HomSap."),
    _option("--demography", metavar="FILE|MODEL[:POP]|auto|watterson", help="The size history, as prior."),
    _option("--population-size", type=float, metavar="N", help="A constant diploid size, as prior."),
    _option("--populations", type=_FILE, help="Each sample's population, for a prior per pair."),
    _option(
        "--time-units",
        type=click.Choice(["generations", "years"], case_sensitive=False),
        help="Of a history file that does not say.",
    ),
    _option("--generation-time", type=float, metavar="YEARS", help="Goes with --time-units years."),
    _option("--bin-size", type=int, metavar="BP", help="Of .psmcfa and .psmc files.  [default: 100]"),
    _option("--samples", type=_FILE, help="Use these samples, one a line."),
    _option("--region", metavar="CONTIG[:FIRST-LAST]", help="Use this stretch."),
    _option("--keep-mask", type=_FILE, multiple=True, metavar="BED", help="The bases that were called."),
    _option("--exclude-mask", type=_FILE, multiple=True, metavar="BED", help="Bases to leave out."),
    _option("--sample-keep-masks", type=_FILE, help="A sample and its keep-mask's path on each line."),
    _option("--sample-exclude-masks", type=_FILE, help="The same, for exclude-masks."),
    _option(
        "--find-gaps/--no-find-gaps",
        default=True,
        help="Treat long stretches without records as uncalled (the default).",
    ),
    _option("--ancestral", is_flag=True, help="REF is the ancestral allele."),
    _option("--inbred", is_flag=True, help="Take one haplotype from each sample."),
    _option("--assume-sequence", is_flag=True, help="Accept sequence data that look like an array."),
)
