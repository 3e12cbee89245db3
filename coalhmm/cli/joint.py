"""`coalhmm joint`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import coalhmm
from coalhmm.cli import options
from coalhmm.cli.delivery import delivering
from coalhmm.cli.inputs import cohort_options
from coalhmm.run.execution import Execution


@click.command("joint")
@options.out
@click.option(
    "--trees",
    type=click.Path(path_type=Path),
    metavar="OUT.trees",
    help="Also write a tree sequence of the sample, for one contig.",
)
@options.data
@cohort_options
@options.pairs()
@options.at
@options.output("mean, map, median, quantiles, below, posterior, sums, mean_sums, below_sums")
@options.quantiles
@options.thresholds
@options.times("log:16 for arrays, else log:20")
@options.genotype_error
@options.seed
@options.execution
def command(out: Path, trees: Path | None, open_cohort: Any, execution: Execution, **given: Any) -> None:
    """Decode coalescence times most accurately, from the whole phased sample."""
    with delivering([out, *filter(None, [trees])], execution, kind="result") as job:
        coalhmm.decode_joint(
            open_cohort(), **given, execution=replace(execution, reopen=False), store=job.store, trees=trees
        )
