"""`coalhmm ibd`."""

from pathlib import Path
from typing import Any

import click

from coalhmm import plot
from coalhmm.cli import options
from coalhmm.cli.delivery import delivering, table_names
from coalhmm.cli.inputs import cohort_options
from coalhmm.cli.options import choice
from coalhmm.errors import InputError
from coalhmm.run.execution import Execution


@click.command("ibd")
@options.out
@options.data
@click.option(
    "--max-time", required=True, type=float, metavar="T", help="IBD is a TMRCA under T generations."
)
@click.option(
    "--min-score",
    type=float,
    metavar="P",
    help="Leave out less probable segments.  [default: 0.1; 0.5 for --format hap-ibd, which has no scores]",
)
@click.option("--min-cm", type=float, default=0.0, metavar="CM", help="Leave out shorter tracts.")
@click.option(
    "--format",
    "form",
    type=choice("coalhmm", "hap-ibd"),
    default="coalhmm",
    show_default=True,
    help="The table's columns.",
)
@click.option("--profile", is_flag=True, help="Cut segments into rows of nearly even probability.")
@options.plot
@cohort_options
@options.pairs()
@click.option(
    "--search",
    type=choice("auto", "matches", "all"),
    default="auto",
    show_default=True,
    help="Decode around long matches, or every pair everywhere, or whichever is quicker.",
)
@options.genotype_error
@click.option("--switch-rate", type=float, metavar="X", help="Phase switches a cM.  [default: estimated]")
@click.option(
    "--max-gap",
    type=float,
    metavar="BP",
    help="End segments at longer marker gaps.  [default: 0.5 cM or 1 Mb]",
)
@options.seed
@options.execution
def command(
    out: Path, form: str, picture_of: Any, open_cohort: Any, execution: Execution, **given: Any
) -> None:
    """Find segments that are identical by descent, with their length, probability and age.

    Kinship goes beside them in OUT.pairs.tsv, and each sample's F_ROH in OUT.roh.tsv.
    """
    from coalhmm.analyses.ibd.find import decode_ibd
    from coalhmm.analyses.ibd.table import TOTALS, segment_files, total_files

    if form == "hap-ibd" and given["profile"]:
        raise InputError("--profile needs scores, which --format hap-ibd lacks. Leave one of them out.")
    if given["min_score"] is None:
        given["min_score"] = 0.5 if form == "hap-ibd" else 0.1
    with delivering(table_names(out, *TOTALS), execution, picture_of(out)) as job:
        found = decode_ibd(open_cohort(), job.store, execution, **given)
        if found is None:
            return
        files = {**segment_files(found.segments(), out, form), **total_files(found.pairs(), found.roh(), out)}
        job.publish(files, found.parameters, lambda: plot.plot_ibd(found.longest()))
        if execution.progress and (count := found.counts.sum()):
            click.echo(f"Found {count:,} segments; {found.likely:,} score 0.5 or more.", err=True)
