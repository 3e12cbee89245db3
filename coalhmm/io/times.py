"""Time grids: the start of each interval, in generations, one a line."""

import numpy as np

from coalhmm.data.arrays import Floats
from coalhmm.io.text import PathLike, bare_suffix, read_table


def read_times(path: PathLike) -> Floats:
    """Interval starts from 0, out of a `.disc` or `.intervalsInfo` file. A final `inf` is left out."""
    table = read_table(path, "times")
    if bare_suffix(path) != ".intervalsinfo":
        table.refuse(table.widths() > 1, "expected one time a line, with a decimal point if any")
    times = table.numbers(0, "a time in generations", finite=False)
    table.refuse(~(times >= 0), "a time must be zero or more")
    table.refuse(np.append(False, times[1:] <= times[:-1]), "times must increase")
    return np.union1d(0.0, times[np.isfinite(times)])
