"""`coalhmm plot`."""

from pathlib import Path

import click

from coalhmm.cli.work import PICTURES
from coalhmm.errors import InputError


@click.command("plot")
@click.argument("result", type=click.Path(path_type=Path))
@click.option(
    "-o", "--out", type=click.Path(path_type=Path), help="PNG, PDF or SVG.  [default: RESULT's name.png]"
)
@click.option("--pair", default="0", metavar="N|FIRST,SECOND", help="Its number, from 0, or its haplotypes.")
@click.option("--region", metavar="CONTIG[:FIRST-LAST]", help="[default: the first contig]")
@click.option("--truth", type=click.Path(exists=True, path_type=Path), help="The simulation's .trees file.")
@click.option(
    "--paths", type=click.IntRange(0), default=10, show_default=True, help="The most sampled paths to show."
)
@click.option("--force", is_flag=True, help="Replace an existing picture.")
def command(
    result: Path, out: Path | None, pair: str, region: str | None, truth: Path | None, paths: int, force: bool
) -> None:
    """Plot one pair's coalescence times from a result of `asmc` or `xsmc`."""
    from coalhmm.io.output import check_free, replacing
    from coalhmm.run.store import open_result

    decoded, out = open_result(result), out or result.resolve().with_suffix(".png")
    if out.suffix.lower() not in PICTURES:
        raise InputError(f"{out}: a picture's name must end in {', '.join(PICTURES)}.")
    check_free(out, force)
    from coalhmm.plot.style import save
    from coalhmm.plot.tmrca import plot_tmrca

    chosen = int(pair) if pair.isdecimal() else [name.strip() for name in pair.split(",")]
    figure = plot_tmrca(decoded, chosen, region=region, truth=truth, paths=paths)
    with replacing(out, force) as temporary:
        save(figure, temporary)
    click.echo(f"Wrote {out}", err=True)
