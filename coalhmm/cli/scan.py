"""`coalhmm scan`."""

from pathlib import Path
from typing import Any

import click

import coalhmm
from coalhmm import plot
from coalhmm.cli import options
from coalhmm.cli.delivery import delivering, table_names
from coalhmm.cli.inputs import cohort_options
from coalhmm.cli.options import FILE, Commas, choice
from coalhmm.run.execution import Execution


@click.command("scan")
@options.out
@options.data
@click.option(
    "--max-time",
    required=True,
    multiple=True,
    type=Commas(float),
    metavar="T[,T...]",
    help="Count the pairs that coalesce within T generations; 150 in the ASMC paper.",
)
@click.option("--window-cm", type=float, default=0.05, show_default=True, help="Width of a window.")
@click.option(
    "--null",
    type=choice("lognormal", "gamma", "normal"),
    default="lognormal",
    show_default=True,
    help="The null's family. The paper's gamma, and normal for very small T, can give p too small.",
)
@click.option(
    "--neutral",
    type=FILE,
    multiple=True,
    metavar="BED",
    help="Fit the null on these regions.  [default: robustly, on all windows]",
)
@click.option("--alpha", type=float, default=0.05, show_default=True, help="Bonferroni level, for each T.")
@options.plot
@cohort_options
@options.pairs()
@options.times("22 intervals, fine near 0")
@options.emission
@options.genotype_error
@options.seed
@options.execution
def command(out: Path, picture_of: Any, open_cohort: Any, execution: Execution, **given: Any) -> None:
    """Scan for recent positive selection by the density of recent coalescence (DRC).

    Beside the windows in OUT.tsv, it writes the significant loci to OUT.loci.tsv.
    """
    given |= {"max_time": sum(given["max_time"], ()), "neutral": given["neutral"] or None}
    with delivering(table_names(out, ".loci"), execution, picture_of(out)) as job:
        if scan := coalhmm.scan_selection(open_cohort(), **given, execution=execution, store=job.store):
            job.publish(scan.files(out), scan.parameters, lambda: plot.plot_scan(scan))
