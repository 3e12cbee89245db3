"""The one way out: check every name, hold the work so that it resumes, and put whole files in place."""

import json
import os
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coalhmm import plot
from coalhmm.errors import InputError, listing
from coalhmm.io.output import Files, check_free, check_input, claiming, provenance_path, publish
from coalhmm.run.execution import Execution

if TYPE_CHECKING:
    from coalhmm.run.workshop import Workshop

PICTURES = (".png", ".pdf", ".svg")
COMMAND_FILE = "command.json"
_NAME_OUTPUTS = ("out", "plot", "demes", "trees")


@dataclass(frozen=True)
class Delivery:
    store: "Workshop"
    picture: Path | None

    def publish(self, files: Files, provenance: Mapping[str, Any] | None = None, draw: Any = None) -> None:
        """`draw()` makes the figure, if one is wanted."""
        pictures = {self.picture: lambda path: plot.save(draw(), path)} if self.picture else {}
        words = click.get_current_context().meta.get("words", [])
        record = None if provenance is None else {"command": shlex.join(["coalhmm", *words]), **provenance}
        publish({**files, **pictures}, force=self.store.execution.force, provenance=record)


def end_shard(workshop: "Workshop", out: Path, index: int, count: int) -> None:
    """Keep what `coalhmm finalise` needs to repeat the command, and say so."""
    command = {"words": click.get_current_context().meta["words"], "folder": os.getcwd(), "shards": count}
    publish({workshop.file(COMMAND_FILE): partial(Path.write_text, data=json.dumps(command))}, force=True)
    workshop.file(f"shard-{index}-of-{count}").touch()
    click.echo(f"Shard done. After the last one, run: coalhmm finalise {shlex.quote(str(out))}", err=True)


@contextmanager
def delivering(
    paths: Sequence[Path], execution: Execution, picture: Path | None = None, *, kind: str = "tables"
) -> Iterator[Delivery]:
    """`kind` is "tables", which get their provenance beside them; other "files"; or one Zarr "result"."""
    from coalhmm.run.workshop import Workshop, check_store

    if picture and picture.suffix.lower() not in PICTURES:
        raise InputError(f"{picture}: a picture's name must end in {', '.join(PICTURES)}.")
    outputs, given = [*paths, *filter(None, [picture])], click.get_current_context().params
    check: Callable[[], None] = partial(check_free, outputs, execution.force, provenance=kind == "tables")
    if kind == "result":
        check = partial(check_store, outputs[0], execution.force)
    with claiming([*outputs, *[provenance_path(outputs[0])] * (kind == "tables")]):
        for name in given.keys() - _NAME_OUTPUTS:
            for value in given[name] if isinstance(given[name], tuple) else [given[name]]:
                if isinstance(value, Path):
                    check_input(value)
        check()
        with Workshop(outputs[0], execution, is_result=kind == "result") as workshop:
            check()  # another process may have finished meanwhile
            yield Delivery(workshop, picture)
            if execution.shard:
                end_shard(workshop, outputs[0], *execution.shard)
                return
            workshop.clear()
    if execution.progress:
        click.echo(f"Wrote {listing(outputs)}", err=True)


def table_names(out: Path, *words: str) -> list[Path]:
    """A table, and those that go beside it."""
    from coalhmm.io.tables import beside, separator_of

    separator_of(out)
    return [out, *(beside(out, word) for word in words)]
