"""Which pairs to decode. `choose_positions` says where to report them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.data.arrays import Bools, Ints
from coalhmm.data.cohort import Cohort
from coalhmm.data.haplotypes import Samples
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
from coalhmm.io.positions import choose_positions
from coalhmm.io.samples import choose_samples
from coalhmm.io.text import PathLike, listing, read_names

__all__ = ["choose_pairs", "choose_positions", "require_phase"]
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
