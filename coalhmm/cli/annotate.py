"""`coalhmm annotate`."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from coalhmm.cli import options
from coalhmm.cli.inputs import cohort_options
from coalhmm.cli.work import plot_options, work_store


@click.command("annotate")
@options.out_option
@options.data_option
@click.option(
    "--bim",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    multiple=True,
    help="Write S-LDSC's .annot.gz for this PLINK file's SNPs; repeat for each chromosome.",
)
@click.option(
    "--columns",
    type=options.Commas(str),
    default="avg,het,minor,major,log_minor_major",
    show_default=True,
    help="What goes into the bedGraph and .annot.gz files. Add base for S-LDSC's column of ones.",
)
@plot_options
@cohort_options
@options.pairs_option
@click.option("--times", metavar="N|log:N|recent|FILE", help="The time grid, as for asmc.")
@click.option("--genotype-error", type=float, default=0.0, metavar="P", help="Chance of a miscalled allele.")
@options.seed_option
@options.execution_options
def command(
    out: Path,
    bim: Sequence[Path],
    columns: Sequence[str],
    choose_plot: Callable[[Path], Path | None],
    load_cohort: Callable[[], Any],
    execution: Any,
    **given: Any,
) -> None:
    """Annotate sites with mean coalescence times, a measure of background selection.

    It writes OUT.tsv and bedGraph tracks, and with --bim, OUT.annot.gz and OUT.raw.annot.gz.
    """
    from coalhmm.analyses.annotation import annotate
    from coalhmm.analyses.annotation.bim import read_bim, report_matches
    from coalhmm.analyses.annotation.files import Layout
    from coalhmm.io.output import replacing

    bims, plot = [read_bim(path) for path in bim], choose_plot(Path(f"{out}.png"))
    layout = Layout.of(out, bims, columns)
    outputs = [layout.table, *filter(None, [plot]), *layout.paths[1:]]
    with work_store(layout.table, outputs, execution) as store, ExitStack() as drafts:
        cohort = load_cohort()
        for own in bims:
            report_matches(own, cohort)
        annotation = annotate(cohort, **given, execution=execution, store=store)
        if annotation is None:
            return
        if plot:
            from coalhmm.plot.annotation import plot_annotation
            from coalhmm.plot.style import save

            save(plot_annotation(annotation), drafts.enter_context(replacing(plot, execution.force)))
        annotation.write(out, bim=bims, columns=columns, force=execution.force)
