"""What a job tells its user."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


def readable_bytes(count: float) -> str:
    """
    >>> readable_bytes(1_230_000)
    '1.2 MB'
    """
    power = min((len(str(int(count))) - 1) // 3, 5)
    return f"{count / 1000**power:.{min(power, 1)}f} {['bytes', 'kB', 'MB', 'GB', 'TB', 'PB'][power]}"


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
def pair_progress(total: float, done: float, show: bool, unit: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that counts decoded pairs. A pair done on a third of the genome counts a third."""
    if not show:
        yield lambda pairs: None
        return
    from rich import console, progress

    columns = (
        progress.BarColumn(),
        progress.TextColumn("{task.completed:,.0f} of {task.total:,.0f} " + unit),
        progress.TimeElapsedColumn(),
        progress.TextColumn("gone,"),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), refresh_per_second=4) as bar:
        task = bar.add_task("", total=total, completed=int(done))
        yield lambda pairs: bar.advance(task, pairs)
        bar.update(task, completed=total)
