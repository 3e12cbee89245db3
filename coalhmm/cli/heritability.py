"""`coalhmm heritability`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

import coalhmm
from coalhmm import plot
from coalhmm.cli import options
from coalhmm.cli.delivery import delivering, table_names
from coalhmm.cli.options import PATH, Commas
from coalhmm.errors import InputError
from coalhmm.run.execution import Execution


@click.command("heritability")
@click.argument("results", nargs=-1, required=True, type=PATH)
@options.out
@click.option(
    "--annot",
    required=True,
    multiple=True,
    type=Commas(str),
    metavar="PREFIX[,...]",
    help="What ldsc.py had as --ref-ld or --ref-ld-chr.",
)
@click.option("--frq", required=True, metavar="PREFIX", help="What it had as --frqfile or --frqfile-chr.")
@click.option("--quintiles", type=Commas(str), help="Annotations to split.  [default: ASMC's]")
@click.option(
    "--before",
    multiple=True,
    type=PATH,
    metavar="RESULTS",
    help="A run without ASMC's annotations, outlined in the plot; repeat for each trait.",
)
@options.plot
@options.force
def command(out: Path, before: Sequence[Path], picture_of: Any, execution: Execution, **given: Any) -> None:
    """Summarise S-LDSC's .results files: tau*, its meta-analysis, and heritability by quintile.

    Run ldsc.py --h2 with --overlap-annot --print-coefficients --print-delete-vals for each trait. This
    writes tau* to OUT.tsv and the quintiles to OUT.quintiles.tsv.
    """
    from coalhmm.io.tables import write_table

    if before and not picture_of(out):
        raise InputError("--before only adds to the plot, so it does not go with --no-plot.")
    given["annot"], paths = sum(given["annot"], ()), table_names(out, ".quintiles")
    with delivering(paths, execution, picture_of(out)) as job:
        found = coalhmm.partition_heritability(**given)
        model = {"annot": given["annot"], "frq": given["frq"], "quintiles": ()}
        earlier = coalhmm.partition_heritability(before, **model) if before else None
        files = {
            paths[0]: partial(write_table, found.effects),
            paths[1]: partial(write_table, found.quintiles),
        }
        job.publish(files, given, lambda: plot.plot_heritability(found, earlier))
