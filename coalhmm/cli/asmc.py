"""`coalhmm asmc`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from coalhmm.cli import options
from coalhmm.cli.inputs import cohort_options


@click.command("asmc")
@options.out_option
@options.data_option
@cohort_options
@options.pairs_option
@options.at_option
@click.option(
    "--output",
    type=options.Commas(str.lower),
    default="mean",
    show_default=True,
    help="Any of mean, map, median, quantiles, below, posterior, viterbi, loglik, sums, mean_sums, "
    "below_sums, genotype_sums, genotype_mean_sums, genotype_pairs.",
)
@click.option("--quantiles", type=options.Commas(float), help="Their levels.  [default: 0.025,0.5,0.975]")
@click.option(
    "--thresholds", type=options.Commas(float), default=(), help="Each t of P(T < t), in generations."
)
@click.option(
    "--times",
    metavar="N|log:N|recent|FILE",
    help="The time grid: N quantiles, N widening intervals, the paper's 160, or boundaries.  "
    "[default: log:16 for arrays, else log:20]",
)
@click.option(
    "--emission",
    type=click.Choice(["pair", "csfs"], case_sensitive=False),
    help="Use the pair's mismatches only, or allele frequencies too.  [default: csfs for arrays, else pair]",
)
@click.option(
    "--transitions",
    type=click.Choice(["csc", "smc_prime", "smc", "renewal", "renewal_unbiased"], case_sensitive=False),
    default="csc",
    show_default=True,
    help="The model of recombination.",
)
@click.option(
    "--window", type=float, metavar="BP", help="Even windows.  [default: from the rates and the map]"
)
@click.option("--csfs-samples", type=int, metavar="N", help="Haplotypes in the CSFS.  [default: up to 300]")
@click.option("--genotype-error", type=float, default=0.0, metavar="P", help="Chance of a miscalled allele.")
@click.option("--exact", is_flag=True, help="Do not round genetic distances and exposures.")
@options.seed_option
@options.execution_options
def command(out: Path, load_cohort: Callable[[], Any], execution: Any, **given: Any) -> None:
    """Decode coalescence times on a discrete grid, from array or sequence data."""
    from coalhmm.analyses.decode_asmc import decode_asmc
    from coalhmm.run.store import check_store

    check_store(out, execution.force)
    decode_asmc(load_cohort(), **given, execution=replace(execution, reopen=False), store=out)
    options.say_written(out, execution)
