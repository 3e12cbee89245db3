"""`coalhmm export`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import coalhmm
from coalhmm.cli import options
from coalhmm.cli.delivery import delivering
from coalhmm.cli.options import PATH, Commas, TakesPair, choice
from coalhmm.run.execution import Execution


@click.command("export", cls=TakesPair)
@click.argument("result", type=PATH)
@options.out
@click.option(
    "--format",
    type=choice("tsv", "csv", "bedgraph", "asmc"),
    help="asmc writes OUT.sumOverPairs.gz and OUT.intervalsInfo.  [default: by the suffix, or tsv]",
)
@click.option("--variable", type=Commas(str), default=(), help="What to write, such as mean,map or sums.")
@options.pair()
@options.force
def command(
    result: Path, out: Path, format: str | None, variable: Sequence[str], pair: Any, execution: Execution
) -> None:
    """Write a result as a table, as bedGraph (the mean over pairs) or as ASMC's files."""
    from coalhmm.analyses.export import export_files

    decoded = coalhmm.open_result(result)
    files = export_files(decoded, out, format, variable, pair)
    with delivering(list(files), execution) as job:
        job.publish(files, decoded.attrs)
