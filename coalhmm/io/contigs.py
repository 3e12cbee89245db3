"""Contig names, which files spell in different ways, and regions."""

import re
from collections.abc import Iterable
from typing import NamedTuple, Self, TypeVar

from coalhmm.errors import InputError, listing
from coalhmm.io.text import Table

Value = TypeVar("Value")
UNNAMED = "1"  # what the only contig of a tree sequence is called


class ChosenName(str):
    """The name that a region gives to an unnamed contig, which may be spelled just like `UNNAMED`."""

    __slots__ = ()


def is_known(contig: str, named: bool) -> bool:
    """Whether the input or the user has said which contig this is."""
    return named or contig != UNNAMED or isinstance(contig, ChosenName)


def canonical(name: str) -> str:
    """One spelling for `chr2`, `Chr02` and `2`."""
    bare = re.sub(r"^(CHROMOSOME|CHROM|CHR)?_?0*(?=.)", "", name.upper())
    bare = bare[:-2] if re.fullmatch(r"\d+\.0", bare) else bare  # as a data frame may write it
    return "MT" if bare == "M" else bare


def rows_by_contig(table: Table, column: int) -> dict[str, Table]:
    """The rows of each contig, under its canonical name."""
    names = table.text(column)
    spelling = {name: canonical(name) for name in set(names)}
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(names):
        rows.setdefault(spelling[name], []).append(row)
    return {name: table if len(rows) == 1 else table.take(own) for name, own in rows.items()}


def look_up(
    by_contig: dict[str, Value], contig: str, *, named: bool = True, source: str = "A file beside it"
) -> Value | None:
    """A contig's entry in `source`. An input that does not name its contig takes the only entry."""
    if not named and contig == UNNAMED and len(by_contig) == 1:
        return next(iter(by_contig.values()))
    if by_contig and not is_known(contig, named):
        raise InputError(
            f"The input does not name its contig. {source} has the contigs {listing(by_contig)}. "
            "Say which one the input is with --region CONTIG."
        )
    name = canonical(contig)
    if name == "X" and name not in by_contig and "24" not in by_contig:
        name = "23"  # as PLINK and Eagle number the human X
    return by_contig.get(name)


class Region(NamedTuple):
    """Positions from `start` up to but not including `end`."""

    contig: str
    start: float = -float("inf")
    end: float = float("inf")

    @classmethod
    def parse(cls, text: str) -> Self:
        """From `chr2`, `chr2:1,000-2,000` (both ends included) or `chr2:1000-`."""
        if not isinstance(text, str):
            raise InputError(f"A region is text, such as 'chr2:1000-2000', got {text!r}.")
        contig, colon, span = text.strip().rpartition(":")
        if not colon:
            return cls(span)
        match = re.fullmatch(r"(\d{1,15})-(\d{0,15})", re.sub(r"[,_ ]", "", span))
        if not (match and contig) or (match[2] and int(match[2]) < int(match[1])):
            raise InputError(f"A region is CONTIG or CONTIG:FIRST-LAST with FIRST <= LAST, got {text!r}.")
        return cls(contig, int(match[1]), int(match[2]) + 1 if match[2] else float("inf"))

    def spelled_in(self, contigs: Iterable[str]) -> str | None:
        """The region's contig as a file spells it."""
        wanted = canonical(self.contig)
        return next((name for name in contigs if canonical(name) == wanted), None)


def name_of_unnamed(region: Region | None) -> str:
    return ChosenName(region.contig) if region else UNNAMED
