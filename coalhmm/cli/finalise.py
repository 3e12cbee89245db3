"""`coalhmm finalise`."""

import contextlib
import json
from pathlib import Path
from typing import Any

import click

import coalhmm
from coalhmm.cli import options
from coalhmm.cli.delivery import COMMAND_FILE
from coalhmm.cli.options import PATH
from coalhmm.run.execution import Execution


@click.command("finalise")
@click.argument("out", type=PATH)
@options.force
def command(out: Path, execution: Execution) -> None:
    """Join the shards of any command into its output OUT, or name the missing ones."""
    from coalhmm.run.workshop import Workshop, missing_shards

    jobs = [job for job in Workshop(out, execution).jobs() if not (job / "arrays").exists()]
    if not (jobs and (jobs[0] / COMMAND_FILE).exists()):
        coalhmm.finalise(out, force=execution.force)
        click.echo(f"Wrote {out}", err=True)
        return
    saved = json.loads((jobs[0] / COMMAND_FILE).read_text())
    count, (name, *words) = saved["shards"], saved["words"]
    if absent := [
        index for index in range(1, count + 1) if not (jobs[0] / f"shard-{index}-of-{count}").exists()
    ]:
        raise missing_shards(out, absent, count)
    # A table needs the input again, so the shards' command is repeated as a whole.
    root: Any = click.get_current_context().find_root()
    with (
        contextlib.chdir(saved["folder"]),
        root.command.get_command(root, name).make_context(name, list(words), root) as whole,
    ):
        whole.meta["words"] = saved["words"]
        whole.params.update(shard=None, scheduler=None, force=whole.params["force"] or execution.force)
        whole.command.invoke(whole)
