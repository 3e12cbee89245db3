"""The work store of a command that writes tables, which lets it be resumed and sharded."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click


@contextmanager
def work_store(out: Path, files: Sequence[Path], execution: Any) -> Iterator[Path]:
    """Refuse `files` that exist, then yield `OUT.zarr`, which is removed once the block has written them."""
    from coalhmm.io.output import check_free
    from coalhmm.run.store import check_store

    for file in files:
        check_free(file, execution.force)
    out.parent.mkdir(parents=True, exist_ok=True)
    store = out.with_name(f"{out.name}.zarr")
    check_store(store, execution.force)
    yield store
    if execution.shard:
        click.echo("Shard done. After the last one, run the same command without --shard.", err=True)
        return
    shutil.rmtree(store.resolve(), ignore_errors=True)
    if execution.progress:
        click.echo(f"Wrote {', '.join(map(str, files))}", err=True)
