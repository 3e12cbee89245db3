"""Lists of samples, and tables that say something about each sample."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from coalhmm.data.arrays import Ints
from coalhmm.errors import InputError, listing
from coalhmm.io.text import PathLike, Table, read_names

SampleList = PathLike | Iterable[str]


def require_distinct(names: Sequence[str], source: object) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{source}: duplicate sample {listing(repeated)}. Name each sample once.")


def unique_names(families: list[str], names: list[str]) -> list[str]:
    """PLINK's individual IDs, or `FAMILY_ID` if they repeat."""
    if len(set(names)) == len(names):
        return names
    return [f"{family}_{name}" for family, name in zip(families, names, strict=True)]


def read_sample_table(path: PathLike, names: Sequence[str]) -> tuple[Table, int]:
    """A table and its column of sample names: the one that holds most of `names`."""
    known = set(names)
    table = read_names(path, known)
    columns = range(table.widths().min())
    return table, max(columns, key=lambda column: len(known.intersection(table.text(column))))


def choose_samples(wanted: SampleList | None, names: Sequence[str], source: object) -> Ints:
    """The index in `names` of each wanted sample, in the order asked for."""
    require_distinct(names, source)
    if wanted is None:
        return np.arange(len(names))
    index = {name: i for i, name in enumerate(names)}
    if isinstance(wanted, str | Path):
        table, column = read_sample_table(wanted, names)
        listed, where = table.text(column), str(wanted)
        for row, name in enumerate(listed):
            cells = table.cells(row)
            if name not in index and " ".join(cells) in index:
                listed[row] = " ".join(cells)
            elif len(index.keys() & cells) > 1:
                raise table.error(row, "found several samples. List one sample a line.")
    else:
        listed, where = list(wanted), "The sample list"
    if not listed:
        raise InputError("The sample list is empty.")
    require_distinct(listed, where)
    if unknown := [repr(name) for name in listed if name not in index]:
        raise InputError(
            f"{where}: unknown sample {listing(unknown)}. The samples of {source} are {listing(names)}."
        )
    return np.array([index[name] for name in listed])
