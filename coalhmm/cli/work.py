"""What the commands that write tables share: a plot, and a work store to resume and shard with."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from coalhmm.cli.options import bundle
from coalhmm.errors import InputError

PICTURES = (".png", ".pdf", ".svg")


def _plot_chooser(plot: Path | None, no_plot: bool) -> Callable[[Path], Path | None]:
    if no_plot and plot:
        raise InputError("Give --plot or --no-plot, not both.")
    if plot and plot.suffix.lower() not in PICTURES:
        raise InputError(f"End the name of the plot with {', '.join(PICTURES)}; got {plot}.")
    return lambda default: None if no_plot else plot or default


# The command receives `choose_plot(default)`, which gives the picture's path or None.
plot_options = bundle(
    "choose_plot",
    _plot_chooser,
    click.Option(
        ["--plot"],
        type=click.Path(path_type=Path),
        metavar="FILE",
        help="PNG, PDF or SVG.  [default: OUT as .png]",
    ),
    click.Option(["--no-plot"], is_flag=True, help="Draw no plot."),
)


def check_outputs(files: Sequence[Path], force: bool) -> None:
    from coalhmm.io.output import check_free

    given = click.get_current_context().params
    read = (given[name] for name in given.keys() - {"out", "plot"})
    paths = (path for value in read for path in (value if isinstance(value, tuple) else [value]))
    inputs = {path.resolve() for path in paths if isinstance(path, Path)}
    if len({file.resolve() for file in files} - inputs) < len(files):
        raise InputError("Each output needs a name of its own, apart from the other outputs and the inputs.")
    for file in files:
        check_free(file, force)


@contextmanager
def work_store(out: Path, files: Sequence[Path], execution: Any) -> Iterator[Path]:
    """Refuse `files` that exist, then yield `OUT.zarr`, which is removed once the block has written them."""
    from coalhmm.run.store import check_store

    check_outputs(files, execution.force)
    out.parent.mkdir(parents=True, exist_ok=True)
    store = out.with_name(f"{out.name}.zarr")
    check_store(store, execution.force)
    yield store
    if execution.shard:
        click.echo("Shard done. After the last one, run the same command without --shard.", err=True)
        return
    shutil.rmtree(store.resolve(), ignore_errors=True)
    if execution.progress:
        from coalhmm.io.text import listing

        click.echo(f"Wrote {listing(files)}", err=True)
