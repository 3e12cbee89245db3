"""Which pairs to decode, and where to report them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.data.arrays import Array, Bools, Ints
from coalhmm.data.cohort import Cohort
from coalhmm.data.haplotypes import Haplotypes, Samples
from coalhmm.data.pairs import (
    ListedPairs,
    Pairs,
    PairsBetween,
    PairsWithin,
    RandomPairs,
    all_pairs,
    pairs_within_batches,
)
from coalhmm.errors import InputError
from coalhmm.io.contigs import look_up, rows_by_contig
from coalhmm.io.samples import choose_samples
from coalhmm.io.text import PathLike, listing, read_names, read_table

MOST_POSITIONS = 500_000_000
_PAIRS_CHECKED = 1 << 20


def choose_pairs(cohort: Cohort, pairs: Any = "all", seed: int = 1) -> Pairs:
    """Resolve a choice of pairs, and refuse those across individuals that lack phase.

    Args:
        pairs: `"all"`, `"within"`, a number to draw at random, `"batches:N"`, `"between:FILE,FILE"`, a
            file or list of pairs of haplotype names, a list of pairs of indices, or a `Pairs`.
    """
    chosen = _resolve(cohort, pairs, seed)
    if not len(chosen):
        raise InputError(
            f"There are no pairs to decode: {cohort.source} has {len(cohort.samples.owner)} haplotypes in "
            f"{len(cohort.samples.names)} samples. A haploid sample has no pair within it; see --pairs."
        )
    require_phase(cohort, chosen)
    return chosen


def _resolve(cohort: Cohort, pairs: Any, seed: int) -> Pairs:
    samples = cohort.samples
    if isinstance(pairs, int | np.integer) or (isinstance(pairs, str) and re.fullmatch(r"-?\d+", pairs)):
        every = all_pairs(samples)
        if not 0 < int(pairs) <= len(every):
            raise InputError(f"Cannot draw {int(pairs):,} pairs: {cohort.source} has {len(every):,}.")
        return RandomPairs(every, int(pairs), seed)
    if isinstance(pairs, str):
        form, _, rest = pairs.partition(":")
        if pairs.lower() == "all":
            return all_pairs(samples)
        if pairs.lower() == "within":
            return pairs_within_batches(samples, 1)
        if form.lower() == "batches":
            if not re.fullmatch(r"[1-9]\d{0,11}", rest):
                raise InputError(f"Batches need a number of individuals, as in batches:100, got {pairs!r}.")
            return pairs_within_batches(samples, int(rest))
        if form.lower() == "between":
            return _between(cohort, rest.split(","))
        if not Path(pairs).exists():
            raise InputError(
                f"Pairs are all, within, N, batches:N, between:FILE,FILE or a file, got {pairs!r}."
            )
    if isinstance(pairs, str | Path):
        return _read_pairs(pairs, samples)
    if hasattr(pairs, "take") and not hasattr(pairs, "shape"):
        return pairs
    return _listed(list(pairs), samples, "Pair", range(1, len(pairs) + 1))


def _between(cohort: Cohort, lists: list[str]) -> Pairs:
    if len(lists) != 2:
        raise InputError(f"Need two sample lists, as in between:a.txt,b.txt, got {len(lists)}.")
    names = cohort.samples.names
    one, other = (choose_samples(path, names, cohort.source) for path in lists)
    if shared := [names[sample] for sample in np.intersect1d(one, other)]:
        raise InputError(f"Both {lists[0]} and {lists[1]} list {listing(shared)}. The groups must differ.")
    return PairsBetween(*(np.flatnonzero(np.isin(cohort.samples.owner, group)) for group in (one, other)))


def _read_pairs(path: PathLike, samples: Samples) -> ListedPairs:
    table = read_names(path, {*samples.haplotype_names.tolist(), *samples.names})
    return _listed([table.cells(row) for row in range(len(table))], samples, f"{path}, line", table.lines)


def _listed(pairs: Sequence[Any], samples: Samples, where: str, numbers: Sequence[int]) -> ListedPairs:
    names = samples.haplotype_names.tolist()
    index = {name: i for i, name in enumerate(names)} | {i: i for i in range(len(names))}
    found = np.zeros((2, len(pairs)), np.int64)
    for row, (number, pair) in enumerate(zip(numbers, pairs, strict=True)):
        if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
            raise InputError(f"{where} {number}: expected two haplotypes, found {pair}.")
        for side, name in enumerate(pair):
            if name not in index:
                raise InputError(
                    f"{where} {number}: unknown haplotype {str(name)!r}. A haplotype is a sample's name "
                    f"with _1 or _2: {listing(names, 4)}."
                )
            found[side, row] = index[name]
        if found[0, row] == found[1, row]:
            raise InputError(f"{where} {number}: {names[found[0, row]]} is paired with itself.")
    return ListedPairs(*found)


def _needing_phase(pairs: Pairs, owner: Ints, unphased: Bools) -> Ints:
    """Unphased individuals that are paired with another; at least one of them, if there are any."""
    if isinstance(pairs, PairsWithin):
        ends = np.cumsum(pairs.sizes)
        across = np.repeat(owner[ends - pairs.sizes] != owner[ends - 1], pairs.sizes)
        paired = owner[np.flatnonzero(across)]
        return paired[unphased[paired]]
    if isinstance(pairs, PairsBetween) and not np.isin(owner[pairs.one], owner[pairs.other]).any():
        paired = owner[np.append(pairs.one, pairs.other)]
        return paired[unphased[paired]]
    for start in range(0, len(pairs), _PAIRS_CHECKED):
        both = owner[np.array(pairs.take(np.arange(start, min(len(pairs), start + _PAIRS_CHECKED))))]
        paired = both[:, both[0] != both[1]].ravel()
        if unphased[paired].any():
            return paired[unphased[paired]]
    return np.zeros(0, np.int64)


def require_phase(cohort: Cohort, pairs: Pairs) -> None:
    """Refuse pairs across individuals of whom one has no contig-wide phase."""
    shown: dict[int, str] = {}
    for contig in cohort.contigs:
        for individual, position in contig.haplotypes.unphased.items():
            if individual not in shown:
                shown[individual] = f"{contig.haplotypes.contig}:{position}"
    if not shown:
        return
    samples = cohort.samples
    needing = _needing_phase(pairs, samples.owner, np.isin(np.arange(len(samples.names)), list(shown)))
    if needing.size:
        raise InputError(
            f"{cohort.source}: sample {samples.names[needing[0]]!r} is unphased, or starts a new phase set, "
            f"at {shown[needing[0]]}, but pairs across individuals need phase along the whole contig "
            f"({len(shown):,} of {len(samples.names):,} samples lack it). Phase the file, give --pairs "
            "within, or choose phased samples with --samples or --pairs FILE."
        )


def choose_positions(cohort: Cohort, at: Any = "sites") -> list[Array]:
    """The sorted positions at which to report on each contig.

    Args:
        at: `"sites"`; a step in bases, whose multiples are taken; a file of positions, each after its
            contig's name if there are several; an array, for one contig; or arrays by contig name.
    """
    contigs = [contig.haplotypes for contig in cohort.contigs]
    if isinstance(at, str) and at.lower() == "sites":
        return [data.positions for data in contigs]
    if isinstance(at, str) and re.fullmatch(r"[-+]?[\d.]+(e\+?\d+)?", at.lower()) and at.count(".") < 2:
        at = float(at) if at.strip(".") else at
    if isinstance(at, int | float | np.number):
        return _steps(contigs, float(at))
    if isinstance(at, str | Path):
        if not Path(at).exists():
            raise InputError(f"Positions are sites, a step in bases or a file, got {str(at)!r}.")
        return _checked(contigs, _read_positions(at, contigs), str(at))
    if isinstance(at, Mapping):
        if unknown := at.keys() - {data.contig for data in contigs}:
            raise InputError(f"{cohort.source} has no contig {listing(unknown)}.")
        return _checked(contigs, [at.get(data.contig, []) for data in contigs], "at")
    per_contig = len(at) == len(contigs) and all(np.ndim(own) == 1 for own in at)
    return _checked(contigs, list(at) if per_contig else [at], "at")


def _steps(contigs: list[Haplotypes], step: float) -> list[Array]:
    if not (1 <= step < 2**53 and step % 1 == 0):
        raise InputError(f"The step between positions must be a whole number of bases, got {step:g}.")
    count = sum(data.end - data.start for data in contigs) / step
    if count > MOST_POSITIONS:
        raise InputError(f"A step of {step:g} gives {count:.2g} positions; the limit is {MOST_POSITIONS:,}.")
    positions = [
        int(step) * np.arange(int(np.ceil(data.start / step)), int(np.ceil(data.end / step)))
        for data in contigs
    ]
    if not any(len(own) for own in positions):
        raise InputError(f"No multiple of {step:,.0f} lies within the data. Choose a smaller step.")
    return positions


def _read_positions(path: PathLike, contigs: list[Haplotypes]) -> list[Array]:
    table = read_table(path, "positions")
    width = len(table.cells(0))
    table.refuse(table.widths() != min(width, 2), "expected a position, or a contig and a position")
    fractional = any(data.positions.dtype.kind == "f" for data in contigs)
    if width == 1:
        return [(table.numbers if fractional else table.whole_numbers)(0, "a position")]
    by_contig = rows_by_contig(table, 0)
    found = [look_up(by_contig, data.contig) for data in contigs]
    for own in set(by_contig.values()).difference(found):
        raise own.error(0, f"the input has no contig {own.cells(0)[0]!r}.")
    return [own.whole_numbers(1, "a position") if own else np.zeros(0, np.int64) for own in found]


def _checked(contigs: list[Haplotypes], listed: Sequence[Any], source: str) -> list[Array]:
    if len(listed) != len(contigs):
        raise InputError(f"{source}: the input has {len(contigs):,} contigs, so name each position's contig.")
    positions = []
    for data, own in zip(contigs, listed, strict=True):
        at = np.unique(own)
        if at.dtype.kind not in "iuf" or not ((at >= 0) & (at < 2**53)).all():
            raise InputError(f"{source}: positions must be finite numbers from 0, got {listing(at)}.")
        outside = (at < data.start) | (at >= data.end)
        if 2 * outside.sum() > len(at):
            raise InputError(
                f"{source}: {outside.sum():,} of {len(at):,} positions, such as {at[outside][0]}, lie outside "
                f"the data, {data.contig}:{data.start:.0f}-{data.end - 1:.0f}. Check the contig and build."
            )
        positions.append(at if (at % 1).any() else at.astype(np.int64))
    if not any(len(own) for own in positions):
        raise InputError(f"{source} lists no positions.")
    return positions
