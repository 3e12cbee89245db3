"""Genetic maps (PLINK, HapMap, IMPUTE, gmap, Eagle) and mutation maps (bedGraph), as files."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from coalhmm.data.rates import RateMap
from coalhmm.errors import InputError
from coalhmm.io.contigs import canonical, rows_by_contig
from coalhmm.io.masks import bed_intervals
from coalhmm.io.text import PathLike, Table, read_table

if TYPE_CHECKING:
    import pandas

ANY_CONTIG = ""
HIGHEST_RATE = 1e-2  # per base per generation; more is a slip of units
_LOWEST_PLAUSIBLE, _HIGHEST_PLAUSIBLE = 0.03, 1e5  # cM/Mb
_LAYOUTS = (
    "contig ID cM bp (PLINK), contig bp rate cM (HapMap, Eagle), bp rate cM (IMPUTE) or bp contig cM (gmap)"
)


class MapRows(NamedTuple):
    """The rows of one contig, which are parsed only if it is needed."""

    table: Table
    position: int
    distance: int

    def parse(self, units: str | None) -> RateMap:
        """`units` is `"cM"` or `"M"`; without it, centimorgans unless the header or their size says not."""
        table = self.table
        bases = table.whole_numbers(self.position, "a position")
        distance = table.numbers(self.distance, "a genetic position")
        table.refuse(bases < 0, "a position must be zero or more")
        order = np.lexsort((distance, bases))
        falls = np.zeros(len(order), bool)
        falls[order[1:]] = np.diff(distance[order]) < 0
        table.refuse(falls, "the genetic position (cM) decreases along the contig, but must be cumulative")
        bases, first = np.unique(bases[order], return_index=True)
        distance = distance[order][first]
        if len(bases) < 2:
            raise table.error(0, "a map needs two or more positions on each contig.")
        if distance[-1] == distance[0]:
            raise InputError(
                f"{table.path}: every genetic position is {distance[0]:g} cM (zero length), as PLINK writes "
                "when it has no map. Give a real map, or --recombination-rate."
            )
        heading = table.header[self.distance] if self.distance < len(table.header) else ""
        if re.search(r"\(m\)|(?<!centi)morgan", heading):
            units = units or "M"
        rate = (distance[-1] - distance[0]) / (bases[-1] - bases[0]) * 1e6
        too_low = rate < _LOWEST_PLAUSIBLE and bases[-1] - bases[0] > 1e5 and "cm" not in heading
        if units is None and (too_low or rate > _HIGHEST_PLAUSIBLE):
            raise InputError(
                f"{table.path}: read as centimorgans, its mean rate is {rate:.2g} cM/Mb. "
                "Say which unit it uses with --map-units cM or --map-units M."
            )
        return RateMap(bases.astype(np.float64), distance / (1 if units == "M" else 100))


def _columns_by_name(table: Table) -> tuple[int | None, int, int] | None:
    position = table.find(r"(?!.*(cm|gen|morgan))(.*pos.*|.*\bbp\b.*|bp.*|phys.*)")
    distance = table.find(r"(?!.*(rate|mb))(.*cm.*|.*map.*|.*morgans?.*|gen.*(pos|dist).*)")
    if position is None or distance is None or len(table.header) != len(table.cells(0)):
        return None
    return table.find(r"#?(chr|chrom|chromosome|contig|scaffold)"), position, distance


def _columns_by_content(table: Table) -> tuple[int | None, int, int]:
    sample = table.take(range(0, len(table), max(1, len(table) // 200)))
    width = len(table.cells(0))

    def largest(column: int) -> float:
        """The largest value, if the column could hold positions."""
        try:
            return float(sample.whole_numbers(column, "").max())
        except InputError:
            return -1

    if width == 6 or (width == 4 and largest(3) >= largest(1)):
        return 0, 3, 2
    if width == 4:
        return 0, 1, 3
    if width == 2 and largest(0) > largest(1):
        return None, 0, 1
    if width == 3 and largest(1) > max(largest(0), largest(2)):
        return 0, 1, 2
    if width == 3 and largest(0) > largest(2):
        return (None if _holds_rates(table) else 1), 0, 2
    raise table.error(0, f"expected the columns {_LAYOUTS}, found {' '.join(table.cells(0))[:80]!r}.")


def _holds_rates(table: Table) -> bool:
    """Whether the middle column of three is a rate (IMPUTE) rather than a contig (gmap)."""
    middle = set(table.text(1))
    if not all(re.fullmatch(r"[-+\d.,eE]+", cell) for cell in middle):
        return False
    if not all(cell.isdecimal() and cell != "0" for cell in middle):
        return True
    steps = table.numbers(1, "a rate")[:-1] * np.diff(table.whole_numbers(0, "a position")) / 1e6
    return bool(np.allclose(steps, np.diff(table.numbers(2, "a genetic position")), rtol=1e-3))


def read_genetic_map(path: PathLike) -> dict[str, MapRows]:
    """The rows of each contig. Without a contig column, the file's name (`chr21`) may say which it is."""
    table = read_table(path, "rows of a genetic map")
    table.refuse(table.widths() != len(table.cells(0)), f"expected {len(table.cells(0))} columns")
    contig, position, distance = _columns_by_name(table) or _columns_by_content(table)
    if contig is not None:
        return {name: MapRows(own, position, distance) for name, own in rows_by_contig(table, contig).items()}
    named = re.search(r"(?<![a-z])chr_?(\d+[a-z]?|[xyzw])(?![a-z\d])", Path(path).name.lower())
    return {canonical(named[1]) if named else ANY_CONTIG: MapRows(table, position, distance)}


def mutation_rates(table: Table, origin: int, elsewhere: float | None) -> RateMap:
    """From one contig's bedGraph rows. Bases between them get `elsewhere`, or else the mean rate."""
    starts, ends = bed_intervals(table)
    rates = table.numbers(3, "a mutation rate")
    table.refuse(
        (rates <= 0) | (rates >= HIGHEST_RATE), "expected a rate per base per generation, above zero"
    )
    table.refuse(ends == starts, "an interval must not be empty")
    order = np.argsort(starts)
    overlaps = np.zeros(len(order), bool)
    overlaps[order[1:]] = starts[order[1:]] < ends[order[:-1]]
    table.refuse(overlaps, "intervals must not overlap")
    edges = np.union1d(starts, ends)
    filled = np.full(len(edges) - 1, elsewhere or np.average(rates, weights=ends - starts))
    filled[np.searchsorted(edges, starts)] = rates
    return RateMap((edges + origin).astype(np.float64), np.append(0, np.cumsum(filled * np.diff(edges))))


def as_rate_map(source: Any) -> RateMap:
    """Ours from an `msprime.RateMap`. Its unknown stretches get the mean rate."""
    if isinstance(source, RateMap):
        return source
    if not hasattr(source, "missing"):
        raise InputError(f"A map is a path, an msprime.RateMap or a coalhmm RateMap, got {type(source)}.")
    known = np.flatnonzero(~source.missing)
    rates = np.where(source.missing, source.mean_rate, source.rate)[known[0] : known[-1] + 1]
    positions = source.position[known[0] : known[-1] + 2]
    return RateMap(positions, np.append(0, np.cumsum(rates * np.diff(positions))))


def map_table(maps: Mapping[str, RateMap]) -> "pandas.DataFrame":
    """HapMap's columns, for maps whose positions are whole. A row's rate holds up to the next row."""
    import pandas as pd

    rates = [np.append(np.diff(own.cumulative) / np.diff(own.positions), 0) for own in maps.values()]
    return pd.DataFrame(
        {
            "contig": np.repeat(np.array(list(maps), object), list(map(len, rates))),
            "position": np.concatenate([own.positions for own in maps.values()]).astype(np.int64),
            "rate_cm_per_mb": 1e8 * np.concatenate(rates),
            "cm": 100 * np.concatenate([own.cumulative for own in maps.values()]),
        }
    )
