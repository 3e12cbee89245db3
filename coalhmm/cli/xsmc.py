"""`coalhmm xsmc`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import coalhmm
from coalhmm.cli import options
from coalhmm.cli.delivery import delivering
from coalhmm.cli.inputs import cohort_options
from coalhmm.cli.options import FILE
from coalhmm.run.execution import Execution


@click.command("xsmc")
@options.out
@options.output(
    "mean, median, quantiles, below, posterior, sums, loglik, map (the MAP path); with a panel, also "
    "neighbour and neighbours"
)
@options.pairs(None)
@options.at
@options.quantiles
@options.thresholds
@options.times("log:32, for posterior and sums")
@options.window
@options.gamma_mixture
@click.option(
    "--paths", type=click.IntRange(0), default=0, metavar="K", help="Draw K paths from the posterior."
)
@click.option("--penalty", type=float, metavar="BETA", help="Report the best path at this cost a breakpoint.")
@click.option("--panel", type=FILE, help="Find nearest neighbours among these samples or haplotypes.")
@click.option("--focal", type=FILE, help="Whose neighbours to find.  [default: all outside the panel]")
@click.option("--refine", type=float, default=1.0, metavar="X", help="Use X times the quadrature nodes.")
@cohort_options
@options.genotype_error
@options.seed
@options.execution
def command(out: Path, open_cohort: Any, execution: Execution, **given: Any) -> None:
    """Decode sequence data in continuous time: posteriors, paths and nearest neighbours."""
    with delivering([out], execution, kind="result") as job:
        coalhmm.decode_xsmc(
            open_cohort(), **given, execution=replace(execution, reopen=False), store=job.store
        )
