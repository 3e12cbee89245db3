"""`coalhmm mask`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

import coalhmm
from coalhmm.cli import options
from coalhmm.cli.delivery import delivering
from coalhmm.cli.inputs import cohort_options
from coalhmm.errors import InputError
from coalhmm.run.execution import Execution


@click.command("mask")
@options.out
@cohort_options
@options.execution
def command(out: Path, open_cohort: Any, execution: Execution) -> None:
    """Write the bases that the analyses of sequence take as called, as BED."""
    from coalhmm.io.tables import write_bed
    from coalhmm.io.text import bare_suffix

    if bare_suffix(out) != ".bed":
        raise InputError(f"{out} would hold a mask. End its name with .bed or .bed.gz.")
    if execution.shard:
        raise InputError("--shard does not apply to mask, which judges each base by the whole genome.")
    with delivering([out], execution) as job:
        table = coalhmm.called_bases(open_cohort())
        job.publish({out: partial(write_bed, table)}, table.attrs)
