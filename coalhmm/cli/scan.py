"""`coalhmm scan`."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from coalhmm.cli import options
from coalhmm.cli.inputs import cohort_options
from coalhmm.cli.work import plot_options, work_store


@click.command("scan")
@options.out_option
@options.data_option
@click.option(
    "--max-time",
    required=True,
    multiple=True,
    type=options.Commas(float),
    metavar="T[,T...]",
    help="Count the pairs that coalesce within T generations; 150 in the ASMC paper.",
)
@click.option("--window-cm", type=float, default=0.05, show_default=True, help="Width of a window.")
@click.option(
    "--null",
    type=click.Choice(["lognormal", "gamma", "normal"], case_sensitive=False),
    default="lognormal",
    show_default=True,
    help="The null's family. The paper's gamma, and normal for very small T, can give p too small.",
)
@click.option(
    "--neutral",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    multiple=True,
    metavar="BED",
    help="Fit the null on these regions.  [default: robustly, on all windows]",
)
@click.option("--alpha", type=float, default=0.05, show_default=True, help="Bonferroni level, for each T.")
@plot_options
@cohort_options
@options.pairs_option
@click.option("--times", metavar="N|log:N|recent|FILE", help="The time grid.  [default: 22, fine near 0]")
@click.option(
    "--emission",
    type=click.Choice(["pair", "csfs"], case_sensitive=False),
    help="On an array, pair reacts more to hard sweeps, but also to low diversity.  "
    "[default: csfs for arrays, else pair]",
)
@click.option("--genotype-error", type=float, default=0.0, metavar="P", help="Chance of a miscalled allele.")
@options.seed_option
@options.execution_options
def command(
    out: Path,
    max_time: tuple[tuple[float, ...], ...],
    neutral: tuple[Path, ...],
    choose_plot: Callable[[Path], Path | None],
    load_cohort: Callable[[], Any],
    execution: Any,
    **given: Any,
) -> None:
    """Scan for recent positive selection by the density of recent coalescence (DRC).

    Beside the windows in OUT.tsv, it writes the significant loci to OUT.loci.tsv.
    """
    from coalhmm.analyses.selection.scan import check_options, scan_selection
    from coalhmm.io.output import replacing
    from coalhmm.io.tables import beside

    given["max_time"] = check_options(sum(max_time, ()), given["window_cm"], given["null"], given["alpha"])
    plot = choose_plot(beside(out, suffix=".png"))
    outputs = [out, beside(out, ".loci"), *filter(None, [plot])]
    with work_store(out, outputs, execution) as store, ExitStack() as drafts:
        scan = scan_selection(
            load_cohort(), **given, neutral=neutral or None, execution=execution, store=store
        )
        if scan is None:
            return
        if plot:
            from coalhmm.plot.selection import plot_scan
            from coalhmm.plot.style import save

            save(plot_scan(scan), drafts.enter_context(replacing(plot, execution.force)))
        scan.write(out, force=execution.force)
