"""The arguments and options of every command that reads genotypes."""

import functools
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from coalhmm.cli.options import FILE, bundle, choice
from coalhmm.run.progress import progress_bar

_BYTES_WORTH_A_DISPLAY = 5e6


def _open(source: tuple[Path, ...], **given: Any) -> Any:
    """The input with its options and side files checked. An analysis reads it after checking its own."""
    from coalhmm.prepare.load import open_input

    options: dict[str, Any] = {
        name: list(value) or None if isinstance(value, tuple) else value for name, value in given.items()
    }
    large = sum(path.stat().st_size for path in source if path.is_file()) > _BYTES_WORTH_A_DISPLAY
    show = large and sys.stderr.isatty() and not click.get_current_context().params.get("quiet")
    unread = open_input(source, **options, progress=lambda records: counters[-1](records))
    counters: list[Callable[[float], None]] = []

    def read(check: Any) -> Any:
        with progress_bar(None, 0, show, "records read") as count:
            counters.append(count)
            return unread.read(check)

    return replace(unread, read=read)


def _option(*names: str, help: str, **settings: Any) -> click.Option:
    return click.Option(names, help=help, **settings)


# The command receives `open_cohort(**changes)`.
cohort_options = bundle(
    "open_cohort",
    lambda **given: functools.partial(_open, **given),
    click.Argument(
        ["source"], metavar="INPUT...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
    ),
    _option("--mutation-rate", type=float, metavar="X", help="Per base per generation."),
    _option("--mutation-map", type=FILE, multiple=True, help="bedGraph of mutation rates."),
    _option("--map", "genetic_map", type=FILE, multiple=True, help="Genetic map; repeat for more contigs."),
    _option(
        "--map-units",
        type=choice("cM", "M"),
        metavar="cM|M",
        help="If the map leaves doubt.",
    ),
    _option("--recombination-rate", type=float, metavar="X", help="The mean, per base per generation."),
    _option(
        "--learn-map/--no-learn-map",
        default=True,
        help="Without a map, learn local rates from the sample (the default), or keep one flat rate.",
    ),
    _option("--species", metavar="ID", help="Take the rates not given from stdpopsim, as for HomSap."),
    _option("--demography", metavar="FILE|MODEL[:POP]|auto|watterson", help="The size history, as prior."),
    _option("--population-size", type=float, metavar="N", help="A constant diploid size, as prior."),
    _option("--populations", type=FILE, help="Each sample's population, for a prior per pair."),
    _option(
        "--time-units",
        type=choice("generations", "years"),
        help="Of a history file that does not say.",
    ),
    _option(
        "--generation-time", type=float, metavar="YEARS", help="For times that are read or written in years."
    ),
    _option("--bin-size", type=int, metavar="BP", help="Of .psmcfa and .psmc files.  [default: 100]"),
    _option("--samples", type=FILE, help="Use these samples, one a line."),
    _option("--region", metavar="CONTIG[:FIRST-LAST]", help="Use this stretch."),
    _option("--keep-mask", type=FILE, multiple=True, metavar="BED", help="The bases that were called."),
    _option("--exclude-mask", type=FILE, multiple=True, metavar="BED", help="Bases to leave out."),
    _option("--sample-keep-masks", type=FILE, help="A sample and its keep-mask's path on each line."),
    _option("--sample-exclude-masks", type=FILE, help="The same, for exclude-masks."),
    _option(
        "--find-gaps/--no-find-gaps",
        default=True,
        help="Treat stretches without records as uncalled (the default).",
    ),
    _option("--ancestral", is_flag=True, help="REF is the ancestral allele."),
    _option("--inbred", is_flag=True, help="Take one haplotype from each sample."),
    _option("--assume-sequence", is_flag=True, help="Accept sequence data that look like an array."),
    _option("--trust-calls", is_flag=True, help="Infer no mask and no errors from the calls."),
)
