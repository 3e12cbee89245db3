"""Oxford haps/sample, as SHAPEIT, Eagle, ASMC and Relate write them."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from coalhmm.data.arrays import Array, Ints
from coalhmm.errors import InputError
from coalhmm.io.assembly import assemble
from coalhmm.io.contigs import name_of_unnamed
from coalhmm.io.reading import Reading, ReadOptions
from coalhmm.io.records import ABSENT, MISSING, Record
from coalhmm.io.samples import choose_samples, unique_names
from coalhmm.io.text import open_text, read_rows

_INVALID = -3
_CODES = np.full(256, _INVALID, np.int16)
_CODES[list(b"01?.-")] = 0, 1, MISSING, MISSING, ABSENT


def read(path: Path, options: ReadOptions) -> Reading:
    listed = _sample_names(path)
    chosen = choose_samples(options.samples, listed, path)
    with open_text(path) as text:
        openings = [line.split(None, 1)[0].split(":")[0] for line in islice(filter(str.strip, text), 3)]
    named = len(set(openings)) < 3 and not {"---", "."} & set(openings)  # else the column holds SNP IDs
    contig = None if named else name_of_unnamed(options.region)
    records = _records(path, len(listed), chosen, contig)
    return assemble(path, records, [listed[i] for i in chosen], options, len(listed)).changed(named=named)


def _sample_names(path: Path) -> list[str]:
    stem = re.sub(r"\.haps?(\.b?gz)?$", "", str(path), flags=re.IGNORECASE)
    beside = [Path(f"{stem}.{end}") for end in ("sample", "samples", "sample.gz", "samples.gz")]
    found = next(filter(Path.exists, beside), None)
    if found is None:
        raise InputError(f"{path} needs its samples in {beside[0]} or {beside[1]}.")
    table = read_rows(found)
    types = next((row for row in range(min(len(table), 9)) if table.cells(row)[:2] == ["0", "0"]), None)
    if types is None:
        raise InputError(f"{found} must begin with the lines 'ID_1 ID_2 missing' and '0 0 0'.")
    table = table.take(range(types + 1, len(table)))
    return unique_names(table.text(0), table.text(1))


def _calls(text: str, count: int) -> Array | None:
    """Calls from a line's alleles, where `*` marks an unphased one; None if they are not `count` pairs."""
    calls = np.ones((count, 3), np.int16)
    letters = text[::2]
    if len(text) != 4 * count - 1 or text[1::2].strip(" "):
        cells = text.split()
        letters = "".join(cell.removesuffix("*") for cell in cells)
        if len(cells) != 2 * count:
            return None
        calls[:, 2] = [not cell.endswith("*") for cell in cells[1::2]]
    if len(letters) != 2 * count or not letters.isascii():
        return None
    alleles = _CODES.take(np.frombuffer(letters.encode(), np.uint8))
    calls[:, 0], calls[:, 1] = alleles[::2], alleles[1::2]
    return None if alleles.min() == _INVALID else calls


def _records(path: Path, count: int, chosen: Ints, contig: str | None) -> Iterator[Record]:
    every = np.array_equal(chosen, np.arange(count))
    with open_text(path) as text:
        for number, line in enumerate(text, 1):
            if not (cells := line.rstrip().split(None, 5)):
                continue
            calls = _calls(cells[5], count) if len(cells) == 6 else None
            if calls is None or not re.fullmatch(r"[0-9]{1,15}", cells[2]):
                raise InputError(
                    f"{path}, line {number}: expected contig, ID, position, two alleles and {2 * count} "
                    f"calls of 0, 1 or ? for {count} samples, found {len(line.split())} columns."
                )
            name, position = contig or cells[0].split(":")[0], int(cells[2])
            yield name, position, position, cells[1], cells[3], cells[4], calls if every else calls[chosen]
