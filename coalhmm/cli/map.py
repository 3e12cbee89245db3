"""`coalhmm map`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

import coalhmm
from coalhmm.cli import options
from coalhmm.cli.delivery import delivering, table_names
from coalhmm.cli.inputs import cohort_options
from coalhmm.errors import InputError
from coalhmm.run.execution import Execution


@click.command("map")
@options.out
@click.option(
    "--data",
    type=options.choice("array", "sequence"),
    default="sequence",
    show_default=True,
    help="Chosen SNPs, or every variant of the called bases.",
)
@cohort_options
@options.genotype_error
@options.execution
def command(out: Path, open_cohort: Any, execution: Execution, **given: Any) -> None:
    """Write the genetic map that the analyses learn from the sample, in a form that --map reads."""
    from coalhmm.io.tables import write_table

    if execution.shard:
        raise InputError("--shard does not apply to map, which judges each rate by the whole genome.")
    with delivering(table_names(out), execution) as job:
        table = coalhmm.recombination_map(open_cohort(), **given)
        job.publish({out: partial(write_table, table)}, table.attrs)
        if execution.progress and table.attrs.get("recombination_map") != "learnt":
            click.echo("No local rates were learnt, so the map holds the rates given or fitted.", err=True)
