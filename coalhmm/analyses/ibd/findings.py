"""A finished job's tables, put together a block at a time so that none need fit in memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from coalhmm.analyses.ibd.decoder import COLUMNS, Groups
from coalhmm.analyses.ibd.totals import Totals, added_up
from coalhmm.analyses.ibd.tracts import opened_by
from coalhmm.data.arrays import Array, Floats, Ints

Rows = Mapping[str, Array]
LIKELY = 0.5
_ROWS_AT_ONCE = 1 << 18


class IbdSegments(pd.DataFrame):
    """The table of segments, with its totals. What is derived from it is a plain `DataFrame`.

    Attributes:
        pairs: `first`, `second`, `cm` and `kinship`, for the pairs of individuals that share any segment.
        roh: `sample` and `froh`. Both tables go on with the same figures by age class.
    """

    _metadata = ["pairs", "roh"]  # noqa: RUF012
    pairs: pd.DataFrame
    roh: pd.DataFrame


def _joined(blocks: Sequence[Rows]) -> Rows:
    return {name: np.concatenate([rows[name] for rows in blocks]) for name in blocks[0]}


def _in_blocks(each: Iterable[Rows], column: str, most: float) -> Iterator[Rows]:
    """Joined until they have `most` rows."""
    held, count = [], 0
    for rows in each:
        held.append(rows)
        if (count := count + len(rows[column])) >= most:
            yield _joined(held)
            held, count = [], 0
    if held:
        yield _joined(held)


@dataclass(frozen=True)
class Findings:
    """Each table can be gone through more than once.

    Attributes:
        load: What `IbdDecoder.rows` gave for a part and a group.
        edges: The contigs at which the parts start and end.
        counts: Each contig's number of segments.
        likely: The number of all that score `LIKELY` or more.
        homozygous: (individuals, age classes), in bases.
    """

    load: Callable[[int, int], Rows]
    edges: Sequence[int]
    groups: Groups
    counts: Ints
    likely: int
    homozygous: Floats
    totals: Totals
    parameters: Mapping[str, Any]

    @cached_property
    def _types(self) -> Mapping[str, Any]:
        cohort = self.totals.cohort
        whole = all(data.positions.dtype.kind == "i" for data in cohort.haplotypes)
        return {
            "haplotype": pd.CategoricalDtype(cohort.samples.haplotype_names),
            "contig": pd.CategoricalDtype([data.contig for data in cohort.haplotypes]),
            "position": np.int64 if whole else np.float64,
        }

    def _rows_on(self, part: int, low: int, high: int) -> Iterator[Rows]:
        for group in self.groups.in_order:
            rows = self.load(part, group)
            contig = rows["contig"] + self.edges[part]
            kept = (low <= contig) & (contig < high)
            yield {name: rows[name][kept] for name in (*COLUMNS, "opens_tract")} | {"contig": contig[kept]}

    def _blocks(self, most: float) -> Iterator[Rows]:
        """Groups come in the table's order within a contig. Contigs with few rows are sorted together."""
        for part, (low, end) in enumerate(pairwise(self.edges)):
            while low < end:
                high = low + max(1, int(np.searchsorted(self.counts[low:end].cumsum(), most, "right")))
                yield from _in_blocks(
                    self._rows_on(part, low, high), "first", np.inf if high > low + 1 else most
                )
                low = high

    def segments(self) -> Iterator[pd.DataFrame]:
        """Tracts in the order of their contig, pair and start. Names are categories, in the input's order."""
        types, tracts = self._types, 0
        for own in _in_blocks(self._blocks(_ROWS_AT_ONCE), "first", _ROWS_AT_ONCE):
            head = opened_by(own["opens_tract"])
            order = np.lexsort((own["start"][head], own["second"][head], own["first"][head], own["contig"]))
            columns: dict[str, Any] = {name: own[name][order] for name in COLUMNS}
            for name, kind in (("first", "haplotype"), ("second", "haplotype"), ("contig", "contig")):
                columns[name] = pd.Categorical.from_codes(columns[name], dtype=types[kind])
            columns |= {name: columns[name].astype(types["position"]) for name in ("start", "end")}
            table = pd.DataFrame(columns)
            table.insert(COLUMNS.index("tract_cm"), "tract", tracts + np.cumsum(own["opens_tract"][order]))
            tracts += int(own["opens_tract"].sum())
            yield table

    def _shared_by(self, group: int) -> Rows:
        each = (self.load(part, group) for part in range(len(self.edges) - 1))
        keys, cm = zip(*((rows["pair"], rows["pair_cm"]) for rows in each), strict=True)
        both = added_up(np.concatenate(keys), np.concatenate(cm)) if keys[1:] else (keys[0], cm[0])
        return dict(zip(("pair", "pair_cm"), both, strict=True))

    def pairs(self) -> Iterator[pd.DataFrame]:
        """In the input's order. A list may name the same two individuals in any of its groups."""
        groups, each = self.groups, map(self._shared_by, self.groups.in_order)
        firsts = () if groups.between is None else groups.owner[groups.between.one]
        for rows in _in_blocks(each, "pair", _ROWS_AT_ONCE if groups.listed is None else np.inf):
            keys, cm = rows["pair"], rows["pair_cm"]
            if groups.listed is not None:
                keys, cm = added_up(keys, cm)
            yield self.totals.pairs(keys, cm, firsts)

    def roh(self) -> pd.DataFrame:
        return self.totals.roh(self.homozygous)

    def longest(self, most: int = _ROWS_AT_ONCE) -> pd.DataFrame:
        """The segments of the longest tracts, enough for a plot. `attrs["segments"]` counts all."""
        blocks = self.segments()
        table = next(blocks)
        for block in blocks:
            table = pd.concat([table, block], ignore_index=True).nlargest(most, "tract_cm").sort_index()
        table.attrs = {**self.parameters, "segments": int(self.counts.sum())}
        return table

    def in_memory(self) -> IbdSegments:
        table = IbdSegments(pd.concat(self.segments(), ignore_index=True))
        table.pairs, table.roh = pd.concat(self.pairs(), ignore_index=True), self.roh()
        table.attrs = dict(self.parameters)
        return table
