"""`coalhmm marginal`."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from coalhmm.cli.inputs import cohort_options
from coalhmm.cli.options import Commas, mixture_option, out_option, window_option
from coalhmm.cli.work import check_outputs


@click.command("marginal")
@out_option
@click.option("--pair", required=True, nargs=2, metavar="FIRST SECOND", help="Two haplotype names.")
@click.option("--position", required=True, type=float, metavar="BP", help="Where to look.")
@click.option("--contig", help="Its contig, if there are several.")
@click.option(
    "--generations", type=Commas(float), help="Times of the density.  [default: 1 to 1e7, 100 a power of ten]"
)
@click.option(
    "--tolerance", type=float, default=1e-9, show_default=True, help="The mixture's weight to leave out."
)
@window_option
@mixture_option
@cohort_options
@click.option("--force", is_flag=True, help="Replace existing tables.")
def command(
    out: Path,
    generations: tuple[float, ...] | None,
    tolerance: float,
    load_cohort: Callable[[], Any],
    force: bool,
    **options: Any,
) -> None:
    """Write XSMC's posterior density of one pair at one position, and its forward mixture of gammas."""
    import numpy as np
    import pandas as pd

    from coalhmm import xsmc_marginal
    from coalhmm.io.output import replacing
    from coalhmm.io.tables import beside, write_table

    paths = out, beside(out, ".forward")
    check_outputs(paths, force)
    marginal = xsmc_marginal(load_cohort(), **options)
    times = generations or np.logspace(0, 7, 701)
    density = pd.DataFrame({"generations": times, "density": marginal.density(times)})
    mixture = marginal.forward_mixture(tolerance)
    mixture["start"] = mixture["start"].map("{:.15g}".format)  # a position, so not to be rounded
    with ExitStack() as files:
        for table, path in zip((density, mixture), paths, strict=True):
            write_table(table, files.enter_context(replacing(path, force)))
