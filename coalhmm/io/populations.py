"""The table that gives each sample's population."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from coalhmm.errors import InputError, listing
from coalhmm.io.samples import read_sample_table
from coalhmm.io.text import PathLike, Table

_HEADINGS = (r"pop(ulation)?s?([ _.-]?(name|id|code|label))?", r"group|clu?st(er)?|deme|(sub)?species")
_SEXES = {"m", "f", "u", "male", "female", "unknown"}
_REMEDY = "Give a sample and its population on each line, with a tab between them."


def _plain(name: str) -> str:
    """Names that differ only in how they were typed are one population."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".").split())


def _population_column(table: Table, samples: int) -> int:
    """The one that is headed so, or else the only one that sorts the samples into groups."""
    for pattern in _HEADINGS:
        if (column := table.find(pattern)) not in (None, samples):
            return column
    columns = [own for own in range(max(2, table.widths().max())) if own != samples]
    cells = {
        own: [(table.cells(row) + [""] * own)[own].lower() for row in range(len(table))] for own in columns
    }
    groupings = [
        own
        for own in columns
        if len(set(cells[own])) > 1 and cells[own] != [name.lower() for name in table.text(samples)]
    ]
    if len(groupings) > 1:
        groupings = [own for own in groupings if not set(cells[own]) <= _SEXES] or groupings
    if len(groupings) > 1:
        groupings = [own for own in groupings if len(set(cells[own])) < len(table)] or groupings
    if len({tuple(map(cells[own].index, cells[own])) for own in groupings}) > 1:
        raise InputError(
            f"{table.path}: columns {listing(own + 1 for own in groupings)} could each be the population. "
            f"Head one of them `population`, or keep two columns. {_REMEDY}"
        )
    return (groupings or columns)[0]


def _without_heading(table: Table, samples: int, known: set[str]) -> Table:
    """A first row is a heading if it names no known sample, and none of its cells recurs below it."""
    first, rest = table.cells(0), table.take(range(1, len(table)))
    below = {cell for row in range(len(rest)) for cell in rest.cells(row)}
    if first[samples] in known or below.intersection(filter(None, first)):
        return table
    return replace(rest, header=[cell.lower() for cell in first])


def read_populations(path: PathLike, names: Sequence[str]) -> dict[str, str]:
    """Each listed sample's population, in the file's order. `names` are the samples of the input."""
    table, samples = read_sample_table(path, names)
    known = set(names)
    if not known.intersection(table.text(samples)):
        raise InputError(f"{path} names none of the input's samples, which are {listing(names)}. {_REMEDY}")
    table = _without_heading(table, samples, known)
    if table.widths().max() < 2:
        raise table.error(0, f"found no population beside {table.rows[0]!r}. {_REMEDY}")
    column, homes = _population_column(table, samples), dict[str, str]()
    for row, name in enumerate(table.text(samples)):
        home = "".join(table.cells(row)[column : column + 1])
        if name in known and (not home or re.fullmatch(r"#(N/A|\w+[?!])", home)):
            raise table.error(row, f"sample {name!r} has no population. Give it one, or delete the line.")
        if home and _plain(homes.setdefault(name, home)) != _plain(home):
            raise table.error(row, f"sample {name!r} is in both {homes[name]} and {home}.")
    spelling: dict[str, str] = {}
    return {name: spelling.setdefault(_plain(home), home) for name, home in homes.items()}
