"""`coalhmm ibd`."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from coalhmm.cli import options
from coalhmm.cli.inputs import cohort_options
from coalhmm.cli.work import plot_options, work_store
from coalhmm.errors import InputError


@click.command("ibd")
@options.out_option
@options.data_option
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
    type=click.Choice(["coalhmm", "hap-ibd"], case_sensitive=False),
    default="coalhmm",
    show_default=True,
    help="The table's columns.",
)
@click.option("--profile", is_flag=True, help="Cut segments into rows of nearly even probability.")
@plot_options
@cohort_options
@options.pairs_option
@click.option(
    "--search",
    type=click.Choice(["auto", "matches", "all"], case_sensitive=False),
    default="auto",
    show_default=True,
    help="Decode around long matches, or every pair everywhere, or whichever is quicker.",
)
@click.option("--genotype-error", type=float, metavar="P", help="For each allele.  [default: estimated]")
@click.option("--switch-rate", type=float, metavar="X", help="Phase switches a cM.  [default: estimated]")
@click.option(
    "--max-gap",
    type=float,
    metavar="BP",
    help="End segments at longer marker gaps.  [default: 0.5 cM or 1 Mb]",
)
@options.seed_option
@options.execution_options
def command(
    out: Path,
    form: str,
    choose_plot: Callable[[Path], Path | None],
    min_score: float | None,
    load_cohort: Callable[[], Any],
    execution: Any,
    **given: Any,
) -> None:
    """Find segments that are identical by descent, with their length, probability and age."""
    from coalhmm.analyses.ibd import find_ibd, write_segments
    from coalhmm.io.output import replacing

    if form == "hap-ibd" and given["profile"]:
        raise InputError("--profile needs scores, which --format hap-ibd lacks. Leave one of them out.")
    if min_score is not None or form == "hap-ibd":
        given["min_score"] = 0.5 if min_score is None else min_score
    plot = choose_plot(out.parent / f"{Path(out.name.removesuffix('.gz')).stem}.png")
    with work_store(out, [out, plot] if plot else [out], execution) as store, ExitStack() as files:
        segments = find_ibd(load_cohort(), **given, execution=execution, store=store)
        if segments is None:
            return
        write_segments(segments, files.enter_context(replacing(out, execution.force)), format=form)
        if plot:
            from coalhmm.plot.ibd import plot_ibd
            from coalhmm.plot.style import save

            save(plot_ibd(segments), files.enter_context(replacing(plot, execution.force)))
        if execution.progress and len(segments):
            likely = (segments["score"] >= 0.5).sum()
            click.echo(f"Found {len(segments):,} segments; {likely:,} score 0.5 or more.", err=True)
