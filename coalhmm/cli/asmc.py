"""`coalhmm asmc`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import coalhmm
from coalhmm.cli import options
from coalhmm.cli.delivery import delivering
from coalhmm.cli.inputs import cohort_options
from coalhmm.cli.options import choice
from coalhmm.run.execution import Execution


@click.command("asmc")
@options.out
@options.data
@cohort_options
@options.pairs()
@options.at
@options.output(
    "mean, map, median, quantiles, below, posterior, viterbi, loglik, sums, mean_sums, below_sums, "
    "genotype_sums, genotype_mean_sums, genotype_pairs"
)
@options.quantiles
@options.thresholds
@options.times("log:16 for arrays, else log:20")
@options.emission
@click.option(
    "--transitions",
    type=choice("csc", "smc_prime", "smc", "renewal", "renewal_unbiased"),
    default="csc",
    show_default=True,
    help="The model of recombination.",
)
@options.window
@click.option("--csfs-samples", type=int, metavar="N", help="Haplotypes in the CSFS.  [default: up to 300]")
@options.genotype_error
@click.option("--exact", is_flag=True, help="Do not round genetic distances and exposures.")
@options.seed
@options.execution
def command(out: Path, open_cohort: Any, execution: Execution, **given: Any) -> None:
    """Decode coalescence times on a discrete grid, from array or sequence data."""
    with delivering([out], execution, kind="result") as job:
        coalhmm.decode_asmc(
            open_cohort(), **given, execution=replace(execution, reopen=False), store=job.store
        )
