"""`coalhmm heritability`."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import click

from coalhmm.cli import options
from coalhmm.cli.work import check_outputs, plot_options
from coalhmm.errors import InputError


@click.command("heritability")
@click.argument("results", nargs=-1, required=True, type=click.Path(path_type=Path))
@options.out_option
@click.option(
    "--annot",
    required=True,
    multiple=True,
    type=options.Commas(str),
    metavar="PREFIX[,...]",
    help="What ldsc.py had as --ref-ld or --ref-ld-chr.",
)
@click.option("--frq", required=True, metavar="PREFIX", help="What it had as --frqfile or --frqfile-chr.")
@click.option("--quintiles", type=options.Commas(str), help="Annotations to split.  [default: ASMC's]")
@click.option(
    "--before",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="RESULTS",
    help="A run without ASMC's annotations, outlined in the plot; repeat for each trait.",
)
@plot_options
@click.option("--force", is_flag=True, help="Replace existing files.")
def command(
    results: Sequence[Path],
    out: Path,
    annot: tuple[tuple[str, ...], ...],
    frq: str,
    quintiles: Sequence[str] | None,
    before: Sequence[Path],
    choose_plot: Callable[[Path], Path | None],
    force: bool,
) -> None:
    """Summarise S-LDSC's .results files: tau*, its meta-analysis, and heritability by quintile.

    Run ldsc.py --h2 with --overlap-annot --print-coefficients --print-delete-vals for each trait. This
    writes tau* to OUT.tsv and the quintiles to OUT.quintiles.tsv.
    """
    from coalhmm.analyses.annotation import partition_heritability
    from coalhmm.io.output import replacing
    from coalhmm.io.tables import beside, write_table

    plot = choose_plot(beside(out, suffix=".png"))
    if before and not plot:
        raise InputError("--before only adds to the plot, so it does not go with --no-plot.")
    outputs = [out, beside(out, ".quintiles"), *filter(None, [plot])]
    check_outputs(outputs, force)
    found = partition_heritability(results, annot=sum(annot, ()), frq=frq, quintiles=quintiles)
    earlier = partition_heritability(before, annot=sum(annot, ()), frq=frq, quintiles=()) if before else None
    with ExitStack() as stack:
        drafts = [stack.enter_context(replacing(path, force)) for path in outputs]
        write_table(found.effects, drafts[0])
        write_table(found.quintiles, drafts[1])
        if plot:
            from coalhmm.plot.annotation import plot_heritability
            from coalhmm.plot.style import save

            save(plot_heritability(found, earlier), drafts[2])
    click.echo(f"Wrote {', '.join(map(str, outputs))}", err=True)
