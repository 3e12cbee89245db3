"""`coalhmm export`."""

from collections.abc import Sequence
from pathlib import Path

import click

from coalhmm.cli.options import Commas, out_option


@click.command("export")
@click.argument("result", type=click.Path(path_type=Path))
@out_option
@click.option(
    "--format",
    type=click.Choice(["tsv", "csv", "bedgraph", "asmc"], case_sensitive=False),
    help="asmc writes OUT.sumOverPairs.gz and OUT.intervalsInfo.  [default: by the suffix, or tsv]",
)
@click.option("--variable", type=Commas(str), default=(), help="What to write, such as mean,map or sums.")
@click.option("--pair", type=Commas(str), metavar="FIRST,SECOND", help="Write only this pair of haplotypes.")
@click.option("--force", is_flag=True, help="Replace existing files.")
def command(
    result: Path,
    out: Path,
    format: str | None,
    variable: Sequence[str],
    pair: Sequence[str] | None,
    force: bool,
) -> None:
    """Write a result as a table, as bedGraph (the mean over pairs) or as ASMC's files."""
    from coalhmm.io.export import export
    from coalhmm.run.store import open_result

    for path in export(open_result(result), out, format=format, variables=variable, pair=pair, force=force):
        click.echo(f"Wrote {path}", err=True)
