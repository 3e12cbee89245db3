"""What a job tells its user."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


def readable_time(seconds: float) -> str:
    """
    >>> readable_time(0.2), readable_time(5400)
    ('1 s', '90 min')
    """
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"


@contextmanager
def progress_bar(
    total: float | None, done: float, show: bool, unit: str
) -> Iterator[Callable[[float], None]]:
    """Yield a function that counts what is done. Without a `total`, the display goes when it ends."""
    if not show:
        yield lambda amount: None
        return
    from rich import console, progress

    known = total is not None
    counted = "{task.completed:,.0f} " + "of {task.total:,.0f} " * known + unit
    columns: list[Any] = [progress.BarColumn(), counted, progress.TimeElapsedColumn(), "gone"]
    columns += ["and", progress.TimeRemainingColumn(), "left"] * known
    screen = console.Console(stderr=True)
    with progress.Progress(*columns, console=screen, refresh_per_second=4, transient=not known) as bar:
        task = bar.add_task("", total=total, completed=int(done))
        yield lambda amount: bar.advance(task, amount)
        bar.update(task, completed=total)
