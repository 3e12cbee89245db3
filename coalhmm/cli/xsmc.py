"""`coalhmm xsmc`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from coalhmm.cli.inputs import cohort_options
from coalhmm.cli.options import (
    Commas,
    at_option,
    execution_options,
    mixture_option,
    out_option,
    pairs_option,
    say_written,
    seed_option,
    window_option,
)

_NAMES = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("xsmc")
@out_option
@click.option(
    "--output",
    type=Commas(str),
    default="mean",
    show_default=True,
    help="Of mean, median, quantiles, below, posterior, sums, loglik, map (the MAP path); with a panel, "
    "also neighbour and neighbours.",
)
@pairs_option
@at_option
@click.option("--quantiles", type=Commas(float), help="Levels to report.  [default: 0.025,0.5,0.975]")
@click.option("--thresholds", type=Commas(float), default=(), help="Report P(T < t) at these generations.")
@click.option(
    "--times", metavar="N|log:N|recent|FILE", help="The intervals of posterior and sums.  [default: log:32]"
)
@window_option
@mixture_option
@click.option(
    "--paths", type=click.IntRange(0), default=0, metavar="K", help="Draw K paths from the posterior."
)
@click.option("--penalty", type=float, metavar="BETA", help="Report the best path at this cost a breakpoint.")
@click.option("--panel", type=_NAMES, help="Find nearest neighbours among these samples or haplotypes.")
@click.option("--focal", type=_NAMES, help="Whose neighbours to find.  [default: all outside the panel]")
@click.option("--refine", type=float, default=1.0, metavar="X", help="Use X times the quadrature nodes.")
@cohort_options
@seed_option
@execution_options
def command(out: Path, load_cohort: Callable[[], Any], execution: Any, pairs: str, **options: Any) -> None:
    """Decode sequence data in continuous time: posteriors, paths and nearest neighbours."""
    from coalhmm.analyses.decode_xsmc import decode_xsmc
    from coalhmm.run.store import check_store

    check_store(out, execution.force)
    given = click.get_current_context().get_parameter_source("pairs") != click.core.ParameterSource.DEFAULT
    execution = replace(execution, reopen=False)
    decode_xsmc(load_cohort(), pairs=pairs if given else None, execution=execution, store=out, **options)
    say_written(out, execution)
