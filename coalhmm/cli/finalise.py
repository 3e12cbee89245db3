"""`coalhmm finalise`."""

from pathlib import Path

import click


@click.command("finalise")
@click.argument("result", type=click.Path(path_type=Path))
@click.option("--force", is_flag=True, help="Replace an existing result.")
def command(result: Path, force: bool) -> None:
    """Join the shards of a job into RESULT, or name the missing ones."""
    from coalhmm.run.store import finalise

    finalise(result, force=force)
    click.echo(f"Wrote {result}", err=True)
