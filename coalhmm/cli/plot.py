"""`coalhmm plot`."""

from pathlib import Path
from typing import Any

import click

import coalhmm
from coalhmm import plot
from coalhmm.cli import options
from coalhmm.cli.delivery import delivering
from coalhmm.cli.options import PATH, TakesPair
from coalhmm.run.execution import Execution


@click.command("plot", cls=TakesPair)
@click.argument("result", type=PATH)
@click.option("-o", "--out", type=PATH, help="PNG, PDF or SVG.  [default: RESULT's name.png]")
@options.pair(default="0")
@click.option("--region", metavar="CONTIG[:FIRST-LAST]", help="[default: the first contig]")
@click.option("--truth", type=click.Path(exists=True, path_type=Path), help="The simulation's .trees file.")
@click.option(
    "--paths", type=click.IntRange(0), default=10, show_default=True, help="The most sampled paths to show."
)
@options.force
def command(result: Path, out: Path | None, execution: Execution, **given: Any) -> None:
    """Plot one pair's coalescence times from a result of `asmc` or `xsmc`."""
    from coalhmm.io.tables import beside

    default = (
        result.resolve().with_suffix(".png")
        if result.suffix == ".zarr"
        else beside(result.resolve(), suffix=".png")
    )
    with delivering([], execution, out or default, kind="files") as job:
        job.publish({}, draw=lambda: plot.plot_tmrca(coalhmm.open_result(result), **given))
