"""The one writer of tables, and the names of the files that go with a table."""

import gzip
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from coalhmm.data.arrays import Array
from coalhmm.errors import InputError
from coalhmm.io.text import FORMULA, PathLike, bare_suffix

if TYPE_CHECKING:
    import pandas

_VALUES_AT_ONCE = 1 << 15
_EXACT = {"position", "start", "end", "top_position", "cm", "CM", "max_time"}  # places, not estimates
_OTHER_FORMATS = re.compile(
    r"\.(bed|bedgraph|bg|bdg|bw|bigwig|bb|bigbed|wig|gff3?|vcf|bcf|xlsx?|ods|parquet|feather|h5|hdf5|nc|np[yz]|rds"
    r"|pkl|json|ya?ml|demo|psmc|trees|zarr|png|pdf|svg|jpe?g|html?|zip|tar|bz2|xz|zst)"
)


def beside(table: PathLike, word: str = "", suffix: str | None = None) -> Path:
    """A name that goes with a table's.

    >>> beside("a.1.tsv.gz", ".loci").name, beside("a.1", suffix=".png").name
    ('a.1.loci.tsv.gz', 'a.1.png')
    """
    path = Path(table)
    known = bare_suffix(path) in (".tsv", ".csv", ".txt")
    cut = path.name.lower().rindex(bare_suffix(path)) if known else len(path.name)
    return path.parent / (path.name[:cut] + word + (suffix or path.name[cut:] or ".tsv"))


def separator_of(path: PathLike) -> str:
    """Commas for a .csv, and tabs otherwise. A name that promises another format is refused."""
    if _OTHER_FORMATS.fullmatch(bare_suffix(path)) or str(path).lower().endswith(".bgz"):
        raise InputError(
            f"{path} would hold a table, but its name promises another format. End it with .tsv or .csv, "
            "perhaps followed by .gz."
        )
    return "," if bare_suffix(path) == ".csv" else "\t"


@lru_cache(maxsize=1 << 16)
def text_cell(separator: str, value: Any) -> str:
    """Text that stays text: it is no formula to a spreadsheet, and no comment to R."""
    text = str(value)
    if separator == "," and FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if re.search(f'[{separator}"#\r\n]', text) else text


class _Written(np.ndarray):
    """Cells that are text already."""


def _cells(column: Array, separator: str, digits: int) -> tuple[str, list[Any]]:
    if isinstance(column, _Written):
        return "%s", column.tolist()
    if column.dtype.kind != "f":
        values = column.tolist()
        return "%s", values if column.dtype.kind in "iub" else list(
            map(partial(text_cell, separator), values)
        )
    form = f"%.{min(digits, 7) if column.itemsize == 4 else digits}g"
    if np.isnan(column).any():
        return "%s", ["" if value != value else form % value for value in column.tolist()]
    return form, column.tolist()


def format_rows(
    arrays: Sequence[Array],
    separator: str,
    digits: int | Sequence[int] = 12,
    starts: Iterable[str] | None = None,
) -> Iterator[str]:
    """Arrays side by side, a line for each of their rows, after that row's text in `starts`. NaN is empty."""
    precision = np.broadcast_to(digits, len(arrays)).tolist()
    flat = [(own.reshape(len(own), -1), n) for own, n in zip(arrays, precision, strict=True) if own.size]
    texts = iter(starts or itertools.repeat(""))
    step = max(1, _VALUES_AT_ONCE // max(1, sum(array.shape[1] for array, _ in flat)))
    for start in range(0, len(arrays[0]), step):
        block = (
            _cells(column, separator, n) for array, n in flat for column in array[start : start + step].T
        )
        forms, columns = zip(*block, strict=True)
        rows = zip(itertools.islice(texts, len(columns[0])), *columns, strict=True)
        yield "".join(map(("%s" + separator.join(forms) + "\n").__mod__, rows))


def header_line(names: Iterable[Any], separator: str) -> str:
    return separator.join(text_cell(separator, name) for name in names) + "\n"


def write_lines(lines: Iterable[str], path: Path) -> None:
    """Gzipped if the name ends in .gz."""
    zipped = path.suffix.lower() == ".gz"
    with gzip.open(path, "wt", 1, "utf-8") if zipped else path.open("w", encoding="utf-8") as file:
        file.writelines(lines)


def _column(column: "pandas.Series", separator: str, digits: int, decimals: int | None) -> Array:
    """Categories and rounded numbers repeat, so each is spelled only once."""
    if decimals is None and column.dtype != "category":
        return column.to_numpy()
    column = column if decimals is None else column.astype(np.float64).round(decimals)
    codes, distinct = column.factorize(use_na_sentinel=False)
    form, values = _cells(np.asarray(distinct), separator, digits)
    return np.array([form % value for value in values], object)[codes].view(_Written)


def write_blocks(
    blocks: Iterable["pandas.DataFrame"],
    path: Path,
    *,
    header: bool = True,
    digits: int = 6,
    decimals: Callable[[str], int | None] = lambda name: None,
) -> None:
    """Like `write_table`, for a table that comes in blocks of rows. `decimals` rounds columns by name."""
    separator = separator_of(path)

    def lines() -> Iterator[str]:
        for number, table in enumerate(blocks):
            if header and not number:
                yield header_line(table.columns, separator)
            precision = [15 if name in _EXACT else digits for name in table.columns]
            columns = zip(table.items(), precision, strict=True)
            arrays = [_column(own, separator, n, decimals(str(name))) for (name, own), n in columns]
            yield from format_rows(arrays, separator, precision)

    write_lines(lines(), path)


def write_table(table: "pandas.DataFrame", path: Path, *, header: bool = True, digits: int = 6) -> None:
    """Estimates to so many `digits`, and places in full."""
    write_blocks([table], path, header=header, digits=digits)


def write_bed(table: "pandas.DataFrame", path: Path) -> None:
    write_lines(format_rows([column.to_numpy() for _, column in table.items()], "\t"), path)


def bedgraph_places(contigs: Array, positions: Array, origin: int) -> tuple[Array, Array]:
    """The positions that bedGraph can hold, which forbids overlaps, and the first three cells of each."""
    starts = np.floor(positions).astype(np.int64) - origin
    fresh = np.append(True, (starts[1:] != starts[:-1]) | (contigs[1:] != contigs[:-1]))
    kept = np.flatnonzero(fresh & (starts >= 0))
    places = zip(contigs[kept].tolist(), starts[kept].tolist(), strict=True)
    return kept, np.array([f"{contig}\t{start}\t{start + 1}\t" for contig, start in places], object)


def write_bedgraph(places: tuple[Array, Array], values: Array, path: Path, digits: int = 6) -> None:
    """One base for each of `bedgraph_places` that has a value."""
    values = values[places[0]]
    known = np.isfinite(values)
    write_lines(format_rows([values[known]], "\t", digits, places[1][known].tolist()), path)
