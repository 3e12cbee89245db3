"""`coalhmm annotate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import coalhmm
from coalhmm import plot
from coalhmm.cli import options
from coalhmm.cli.delivery import delivering
from coalhmm.cli.inputs import cohort_options
from coalhmm.cli.options import FILE, Commas
from coalhmm.run.execution import Execution


@click.command("annotate")
@options.out
@options.data
@click.option(
    "--bim",
    type=FILE,
    multiple=True,
    help="Write S-LDSC's .annot.gz for this PLINK file's SNPs; repeat for each chromosome.",
)
@click.option(
    "--columns",
    type=Commas(str),
    default="avg,het,minor,major,log_minor_major",
    show_default=True,
    help="What goes into the bedGraph and .annot.gz files. Add base for S-LDSC's column of ones.",
)
@options.plot
@cohort_options
@options.pairs()
@options.times("as for asmc")
@options.genotype_error
@options.seed
@options.execution
def command(
    out: Path,
    bim: Sequence[Path],
    columns: Sequence[str],
    picture_of: Any,
    open_cohort: Any,
    execution: Execution,
    **given: Any,
) -> None:
    """Annotate sites with mean coalescence times, a measure of background selection.

    It writes OUT.tsv and bedGraph tracks, and with --bim, OUT.annot.gz and OUT.raw.annot.gz.
    """
    from coalhmm.analyses.annotation.bim import read_bim
    from coalhmm.analyses.annotation.files import Layout

    bims = [read_bim(path) for path in bim]
    layout = Layout.of(out, bims, columns)
    with delivering(layout.paths, execution, picture_of(layout.table)) as job:
        found = coalhmm.annotate(open_cohort(), **given, bim=bims, execution=execution, store=job.store)
        if found:
            job.publish(found.files(layout), found.parameters, lambda: plot.plot_annotation(found))
