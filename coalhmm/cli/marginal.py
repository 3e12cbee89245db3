"""`coalhmm marginal`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

import coalhmm
from coalhmm.cli import options
from coalhmm.cli.delivery import delivering, table_names
from coalhmm.cli.inputs import cohort_options
from coalhmm.cli.options import Commas, TakesPair
from coalhmm.run.execution import Execution


@click.command("marginal", cls=TakesPair)
@options.out
@options.pair(required=True)
@click.option("--position", required=True, type=float, metavar="BP", help="Where to look.")
@click.option("--contig", help="Its contig, if there are several.")
@click.option(
    "--generations", type=Commas(float), help="Times of the density.  [default: 1 to 1e7, 100 a power of ten]"
)
@click.option(
    "--tolerance", type=float, default=1e-9, show_default=True, help="The mixture's weight to leave out."
)
@options.window
@options.gamma_mixture
@cohort_options
@options.genotype_error
@options.force
def command(
    out: Path,
    generations: Sequence[float],
    tolerance: float,
    open_cohort: Any,
    execution: Execution,
    **given: Any,
) -> None:
    """Write XSMC's posterior density of one pair at one position, and its forward mixture of gammas."""
    import pandas as pd

    from coalhmm.data.grids import geometric
    from coalhmm.io.tables import write_table
    from coalhmm.xsmc.marginal import check_times, check_tolerance

    times, paths = check_times(generations or geometric(1, 1e7, count=701)), table_names(out, ".forward")
    check_tolerance(tolerance)
    with delivering(paths, execution) as job:
        marginal = coalhmm.xsmc_marginal(open_cohort(), **given)
        density = pd.DataFrame({"generations": times, "density": marginal.density(times)})
        mixture = marginal.forward_mixture(tolerance)
        job.publish(
            {paths[0]: partial(write_table, density), paths[1]: partial(write_table, mixture)},
            marginal.parameters,
        )
