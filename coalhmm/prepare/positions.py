"""Where along each contig to report."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.data.arrays import Array
from coalhmm.data.cohort import Cohort
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.errors import InputError, listing
from coalhmm.io.contigs import look_up, rows_by_contig
from coalhmm.io.text import Table, read_table

log = logging.getLogger(__name__)
MOST_POSITIONS = 100_000_000
_MARGIN_IN_SITES = 20  # how far beyond the data a position may lie, in mean distances between sites


def position_chooser(at: Any = "sites") -> Callable[[Cohort], list[Array]]:
    """Check a choice of positions; return what gives a cohort's sorted positions on each contig.

    Args:
        at: `"sites"`; a step in bases, whose multiples are taken; a file of positions, each after its
            contig's name if there are several; an array, for one contig; or arrays by contig name.
    """
    if isinstance(at, str) and at.lower() == "sites":
        return lambda cohort: [data.positions for data in cohort.haplotypes]
    if isinstance(at, str) and re.fullmatch(r"[-+]?\d+\.?\d*(e\+?\d+)?", at.lower()):
        at = float(at)
    if isinstance(at, int | float | np.number):
        step = float(at)
        if not (1 <= step < 2**53 and step % 1 == 0):
            raise InputError(f"The step between positions must be a whole number of bases, got {step:g}.")
        return lambda cohort: _steps(cohort.haplotypes, step)
    if not isinstance(at, str | Path):
        return partial(_given, at)
    if not Path(at).exists():
        raise InputError(f"Positions are sites, a step in bases or a file, got {str(at)!r}.")
    table = read_table(at, "positions")
    width = min(len(table.cells(0)), 2)
    table.refuse(table.widths() != width, "expected a position, or a contig and a position")
    if width == 2 or not any("." in row for row in table.rows):  # a tree sequence may have fractional ones
        table.whole_numbers(width - 1, "a position")
    return lambda cohort: _checked(cohort, str(at), _by_contig(table, cohort.haplotypes), len(table))


def _given(at: Any, cohort: Cohort) -> list[Array]:
    names = [data.contig for data in cohort.haplotypes]
    if isinstance(at, Mapping):
        if unknown := at.keys() - set(names):
            raise InputError(f"{cohort.source} has no contig {listing(unknown)}.")
        return _checked(cohort, "at", [at.get(name, []) for name in names])
    per_contig = len(at) == len(names) and all(np.ndim(own) == 1 for own in at)
    return _checked(cohort, "at", list(at) if per_contig else [at])


def _steps(contigs: list[Haplotypes], step: float) -> list[Array]:
    count = sum(data.end - data.start for data in contigs) / step
    if count > MOST_POSITIONS:
        raise InputError(
            f"A step of {step:g} gives {count:.2g} positions; the limit is {MOST_POSITIONS:,}. Times change "
            "over hundreds of bases, so choose a longer step, or a --region."
        )
    positions = [
        int(step) * np.arange(int(np.ceil(data.start / step)), int(np.ceil(data.end / step)))
        for data in contigs
    ]
    if not any(len(own) for own in positions):
        raise InputError(f"No multiple of {step:,.0f} lies within the data. Choose a smaller step.")
    return positions


def _by_contig(table: Table, contigs: list[Haplotypes]) -> list[Array]:
    if len(table.cells(0)) == 1:
        fractional = any(data.positions.dtype.kind == "f" for data in contigs)
        return [(table.numbers if fractional else table.whole_numbers)(0, "a position")]
    by_contig = rows_by_contig(table, 0)
    found = [look_up(by_contig, data.contig, named=data.named, source=str(table.path)) for data in contigs]
    return [own.whole_numbers(1, "a position") if own else np.zeros(0, np.int64) for own in found]


def _checked(cohort: Cohort, source: str, listed: Sequence[Any], total: int | None = None) -> list[Array]:
    """Sorted and distinct, less the positions that the data say nothing about."""
    contigs = [contig.haplotypes for contig in cohort.contigs]
    if len(listed) != len(contigs):
        raise InputError(f"{source}: the input has {len(contigs):,} contigs, so name each position's contig.")
    positions, kept = [], 0
    for data, own in zip(contigs, listed, strict=True):
        at = np.ravel(own)
        if at.dtype.kind not in "iuf" or not ((at >= 0) & (at < 2**53)).all():
            raise InputError(f"{source}: positions must be finite numbers from 0, got {listing(at)}.")
        margin = _MARGIN_IN_SITES * (data.end - data.start) / max(data.num_sites, _MARGIN_IN_SITES)
        at = at[(at >= data.start - margin) & (at <= data.end + margin)]
        kept += len(at)
        positions.append(np.unique(at if (at % 1).any() else at.astype(np.int64)))
    total = total or sum(np.size(own) for own in listed)
    spans = listing((f"{data.contig}:{data.start:.0f}-{data.end - 1:.0f}" for data in contigs), 3)
    outside = f"{source}: {total - kept:,} of {total:,} positions lie outside the data ({spans})"
    if not kept or (2 * kept < total and not cohort.guidance.has_region):
        raise InputError(f"{outside}. Check the contig and the genome build.")
    if kept < total:
        log.warning("%s, and are left out.", outside)
    return positions
