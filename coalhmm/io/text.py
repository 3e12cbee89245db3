"""The one reader of people's text tables: any common separator, titles, comments and blank rows."""

import csv
import gzip
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

import numpy as np

from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.errors import InputError
from coalhmm.io.output import check_input

PathLike = str | Path
FORMULA = re.compile(r"[=+@\t\r-]")  # how a cell begins if a spreadsheet would work it out
_ROWS_SNIFFED = 50
_LARGEST_WHOLE = 2**53
_NUMBER_LIKE = re.compile(r"[-+]?[.,]?\d(\S|\s\d)*|[-+]?(nan|inf)", re.IGNORECASE)
_GROUPED = re.compile(r"[1-9]\d{0,2}((,\d{3})+\.\d+|(,\d{3}){2,}|(['\s]\d{3})+(\.\d+)?)")  # beyond doubt
_GROUPED_BEFORE_COMMA = re.compile(r"[1-9]\d{0,2}([.'\s]\d{3})+,\d+")
_DECIMAL_COMMA = re.compile(r"(?<![^\t])-?[\d.' \xa0]*\d,(\d{1,2}|\d{4,})(?![^\t])")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(DIV/0|VALUE|REF|NUM|NULL)!)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([,.' \xa0\u202f])\d{3}(\1\d{3})*")


@contextmanager
def open_text(path: PathLike) -> Iterator[TextIO]:
    """Open UTF-8 text, gzipped if its name says so. A fault while reading becomes an `InputError`."""
    check_input(path)
    opener = gzip.open if str(path).lower().endswith((".gz", ".bgz")) else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not UTF-8 text. Save it as UTF-8; if it is gzipped, end its name with .gz."
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is truncated or is not gzip ({error}). Copy it again.") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def bare_suffix(path: PathLike) -> str:
    """The suffix in lower case, without any `.gz`."""
    return Path(re.sub(r"\.b?gz$", "", Path(path).name.lower())).suffix


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of cells. `header` holds the column names in lower case, or nothing."""

    path: PathLike
    header: Sequence[str]
    rows: Sequence[str]  # cells joined by tabs, which takes a fifth of the memory of lists
    lines: Sequence[int]

    def __len__(self) -> int:
        return len(self.rows)

    def cells(self, row: int) -> list[str]:
        return self.rows[row].split("\t")

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {problem}")

    def refuse(self, bad: Array, problem: str) -> None:
        """Raise at the first row that is `bad`, quoting it."""
        if bad.any():
            row = int(bad.argmax())
            raise self.error(row, f"{problem}, found {' '.join(self.cells(row))[:80]!r}.")

    def take(self, rows: Iterable[int]) -> "Table":
        chosen = list(rows)
        return replace(self, rows=[self.rows[i] for i in chosen], lines=[self.lines[i] for i in chosen])

    def widths(self) -> Ints:
        return np.array([row.count("\t") + 1 for row in self.rows], np.int64)

    def find(self, pattern: str) -> int | None:
        """The first column whose whole name matches."""
        return next((i for i, name in enumerate(self.header) if re.fullmatch(pattern, name)), None)

    def text(self, column: int) -> list[str]:
        try:
            return [row.split("\t", column + 1)[column] for row in self.rows]
        except IndexError:
            self.refuse(self.widths() <= column, f"expected at least {column + 1} columns")
            raise

    def groups(self, column: int) -> dict[str, "Table"]:
        """The rows of each value of a column."""
        rows: dict[str, list[int]] = {}
        for row, name in enumerate(self.text(column)):
            rows.setdefault(name, []).append(row)
        return {name: self if len(rows) == 1 else self.take(own) for name, own in rows.items()}

    def numbers(self, column: int, what: str, *, finite: bool = True) -> Floats:
        """A column of numbers, written with decimal points or decimal commas."""
        cells = self.text(column)
        self._refuse_points_of_thousands(cells, what)
        with suppress(ValueError):
            values = np.array(cells, np.float64)
            if not finite or np.isfinite(values).all():
                return values
        cells = [re.sub(r"[,'\s]", "", cell) if _GROUPED.fullmatch(cell) else cell for cell in cells]
        cells = [re.sub(r"[.'\s]", "", own) if _GROUPED_BEFORE_COMMA.fullmatch(own) else own for own in cells]
        commas = [row for row, cell in enumerate(cells) if "," in cell]
        if commas and all(_THOUSANDS.fullmatch(cells[row]) for row in commas):
            raise self.error(
                commas[0], f"the comma in {cells[commas[0]]!r} is ambiguous. Write {what} without commas."
            )
        if commas and not any("." in cell for cell in cells):
            cells = [cell.replace(",", ".") for cell in cells]
        return self._convert(cells, column, what, finite)

    def _refuse_points_of_thousands(self, cells: list[str], what: str) -> None:
        """In a table with decimal commas, 12.500 may well be twelve thousand five hundred."""
        row = next((row for row, cell in enumerate(cells) if "." in cell and "," not in cell), None)
        if row is None or not _THOUSANDS.fullmatch(cells[row]):
            return
        if any("," in line and _DECIMAL_COMMA.search(line) for line in self.rows):
            raise self.error(row, f"the point in {cells[row]!r} is ambiguous. Write {what} without grouping.")

    def whole_numbers(self, column: int, what: str) -> Ints:
        """A column of positions, which may be written as 1000000, 1e+06 or 1,000,000."""
        cells = self.text(column)
        try:
            values = np.array(cells, np.int64).astype(np.float64)
        except (ValueError, OverflowError):
            for row, cell in enumerate(cells):
                if grouped := _THOUSANDS.fullmatch(cell):
                    if grouped[1] == "." and not grouped[2]:
                        raise self.error(row, f"{cell!r} is ambiguous. Write {what} in digits.") from None
                    cells[row] = cell.replace(grouped[1], "")
            values = self._convert(cells, column, what, True)
        self.refuse((values % 1 != 0) | (abs(values) >= _LARGEST_WHOLE), f"{what} must be a whole number")
        return values.astype(np.int64)

    def _convert(self, cells: list[str], column: int, what: str, finite: bool) -> Floats:
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            with suppress(ValueError):
                values[row] = float(cell)
                if not finite or np.isfinite(values[row]):
                    continue
            raise self.error(row, f"expected {what} in column {column + 1}, found {cell[:40]!r}.")
        return values


def _splitter(sample: list[str]) -> Callable[[str], list[str]]:
    """Split by the separator that most of the `sample` lines use."""

    def common(mark: str) -> bool:
        return 2 * sum(mark in line.strip() for line in sample) >= len(sample)

    last = sample[-1]
    commas_separate = last.count(",") + 1 >= len(last.split())
    separator = next((mark for mark in "\t;" + "," * commas_separate + "|" if common(mark)), None)

    def split(line: str) -> list[str]:
        if separator is None or separator not in line:
            return [cell.strip('",;') for cell in line.split()]
        cells = line.split(separator)
        if '"' in line:
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        return [cell.strip().replace("\t", " ") for cell in cells]

    return split


def _uncommented(line: str, known: Collection[str]) -> str:
    """A `#` at the start or after a space opens a comment, unless it opens a `known` name or `#N/A`."""
    for mark in re.finditer(r'^[\s,;"]*(#)| (#)', line) if "#" in line else ():
        rest = line[mark.end() - 1 :]
        if _SPREADSHEET_ERROR.match(rest):
            continue
        if not any(re.split(ends, rest)[0].strip() in known for ends in (r'[\s,;|"]', r'[\t,;|"]')):
            return line[: mark.start()]
    return line


def read_rows(path: PathLike, known: Collection[str] = ()) -> Table:
    """Every row that is neither blank nor a `#` comment. A comment just above the first is the header."""
    rows: list[str] = []
    lines, comment = [], ""
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            kept = _uncommented(line.rstrip("\n"), known)
            bare = kept.strip(' \t\n\r,;"\xa0\x1a')
            if bare and not bare.startswith("sep="):
                rows.append(kept)
                lines.append(number)
            elif "#" in line and not rows:
                comment = line.strip().lstrip("# ")
    if not rows:
        return Table(path, [], [], [])
    split = _splitter(rows[-_ROWS_SNIFFED:])
    untidy = re.compile(r"[^\w.+\t-]").search
    for row, line in enumerate(rows):
        rows[row] = ("\t".join(split(line)) if untidy(line) else line).rstrip("\t")
    while all(row.startswith("\t") for row in rows[-_ROWS_SNIFFED:]):  # an empty first column
        rows = [row.removeprefix("\t") for row in rows]
    return Table(path, [name.lower() for name in split(comment)], rows, lines)


def _from_row(table: Table, first: int) -> Table:
    """Drop the title and header above row `first`, and later copies of the header."""
    if not first:
        return table
    header = table.rows[first - 1]
    kept = table.take(row for row in range(first, len(table)) if table.rows[row] != header)
    return replace(kept, header=header.lower().split("\t"))


def _full(table: Table, what: str) -> Table:
    if not len(table):
        raise InputError(f"{table.path} is empty: it holds no {what}.")
    return table


def read_table(path: PathLike, what: str = "rows of numbers", *, may_be_empty: bool = False) -> Table:
    """A table with at least one column of numbers. Rows above the first number are title and header."""
    table = read_rows(path)

    def numeric(row: int) -> set[int]:
        return {i for i, cell in enumerate(table.cells(row)) if _NUMBER_LIKE.fullmatch(cell)}

    columns = set().union(*map(numeric, range(len(table))[-_ROWS_SNIFFED:][-max(1, len(table) // 2) :]))

    def is_data(row: int) -> bool:
        return 2 * len(numeric(row) & columns) >= max(1, len(columns))

    first = next(filter(is_data, range(len(table))), len(table))
    width = len(table.cells(first)) if first < len(table) else 0
    while first and len(table.cells(first - 1)) == width and numeric(first - 1) & columns:
        first -= 1  # a row with a slip of the pen is not a header
    if first == len(table) > 1:
        raise table.error(first - 1, f"expected {what}, found {table.rows[-1][:60]!r}.")
    table = _from_row(table, first)
    if (
        len(table.header) < width - 1
        or len(table.header) > max(table.take(range(len(table))[:9]).widths(), default=0) + 2
    ):
        table = replace(table, header=[])  # a title or a remark
    return table if may_be_empty else _full(table, what)


_HEADING = re.compile(
    r"((sample|individual|indiv|ind|haplotype|hap|first|second|family|[fi]?id|name)s?[ _.-]?)+[12ab]?|x|v1"
)


def read_names(path: PathLike, known: Collection[str]) -> Table:
    """A table of sample or haplotype names. A header such as `sample`, and titles, may lie above."""
    table = read_rows(path, known)
    marked = re.compile(rf"(?<![^\t])'(?={FORMULA.pattern})")  # as our own CSV files mark text
    table, first = replace(table, rows=[marked.sub("", row) for row in table.rows]), 0
    for row in range(min(len(table), _ROWS_SNIFFED)):
        cells = table.cells(row)
        if any(cell in known for cell in cells):
            titles = table.take(range(first, row))
            if all(len(title.split()) > 1 for title in titles.rows) and len(cells) not in titles.widths():
                first = row if len(titles) else first
            break
        if _HEADING.fullmatch(cells[0].lower()):
            first = row + 1
    return _full(_from_row(table, first), "names")
