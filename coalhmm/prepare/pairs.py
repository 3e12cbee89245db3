"""Which pairs to decode."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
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
from coalhmm.errors import InputError, listing
from coalhmm.io.samples import choose_samples
from coalhmm.io.text import PathLike, bare_suffix, read_names

_PAIRS_CHECKED = 1 << 20


@dataclass(frozen=True)
class Panel:
    """Each focal haplotype (by default, all outside the panel) against all `members`."""

    members: Any
    focal: Any = None

    def rows(self, samples: Samples, source: str) -> tuple[Ints, Ints]:
        members = choose_haplotypes(samples, source, self.members, "The panel")
        focal = np.setdiff1d(np.arange(len(samples.owner)), members)
        if self.focal is not None:
            focal = choose_haplotypes(samples, source, self.focal, "The focal list")
        if not len(focal):
            raise InputError("The panel holds every haplotype. Leave out those whose neighbours you want.")
        if len(both := samples.haplotype_names[np.intersect1d(focal, members)]):
            raise InputError(f"{listing(both)} cannot be both focal and in the panel.")
        return focal, members


def choose_pairs(cohort: Cohort, pairs: Any = "all", seed: int = 1) -> Pairs:
    """Resolve a choice of pairs, and refuse those across individuals that lack phase."""
    chosen = resolve_pairs(cohort.samples, cohort.source, pairs, seed)
    if not len(chosen):
        raise InputError(
            f"There are no pairs to decode: {cohort.source} has {len(cohort.samples.owner)} haplotypes in "
            f"{len(cohort.samples.names)} samples. A haploid sample has no pair within it; see --pairs."
        )
    require_phase(cohort, chosen)
    return chosen


def resolve_pairs(samples: Samples, source: str, pairs: Any, seed: int) -> Pairs:
    """`pairs` is as for `decode_asmc`, a `Pairs`, a `Panel`, or None for pairs that share no haplotype."""
    if pairs is None:
        twos = (samples.ploidy == 1).all()
        return PairsWithin(np.full(len(samples.owner) // 2, 2)) if twos else pairs_within_batches(samples, 1)
    if isinstance(pairs, Panel):
        return PairsBetween(*pairs.rows(samples, source))
    if isinstance(pairs, int | np.integer) or (isinstance(pairs, str) and re.fullmatch(r"-?\d+", pairs)):
        every = all_pairs(samples)
        if not 0 < int(pairs) <= len(every):
            raise InputError(f"Cannot draw {int(pairs):,} pairs: {source} has no more than {len(every):,}.")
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
            return _between(samples, source, rest.split(","))
        if not Path(pairs).exists():
            raise InputError(
                f"Pairs are all, within, N, batches:N, between:FILE,FILE or a file, got {pairs!r}."
            )
    if isinstance(pairs, str | Path):
        return _read_pairs(pairs, samples)
    if hasattr(pairs, "take") and not hasattr(pairs, "shape"):
        return pairs
    return _listed(list(pairs), samples, "Pair", range(1, len(pairs) + 1))


def _between(samples: Samples, source: str, lists: list[str]) -> Pairs:
    if len(lists) != 2:
        raise InputError(f"Need two sample lists, as in between:a.txt,b.txt, got {len(lists)}.")
    names = samples.names
    one, other = (choose_samples(path, names, source) for path in lists)
    if shared := [names[sample] for sample in np.intersect1d(one, other)]:
        raise InputError(f"Both {lists[0]} and {lists[1]} list {listing(shared)}. The groups must differ.")
    return PairsBetween(*(np.flatnonzero(np.isin(samples.owner, group)) for group in (one, other)))


def _read_pairs(path: PathLike, samples: Samples) -> ListedPairs:
    table = read_names(path, {*samples.haplotype_names.tolist(), *samples.names})
    return _listed([table.cells(row) for row in range(len(table))], samples, f"{path}, line", table.lines)


def _listed(pairs: Sequence[Any], samples: Samples, where: str, numbers: Sequence[int]) -> ListedPairs:
    names, index = samples.haplotype_names.tolist(), samples.rows
    found = np.zeros((2, len(pairs)), np.int64)
    for row, (number, pair) in enumerate(zip(numbers, pairs, strict=True)):
        if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
            raise InputError(f"{where} {number}: expected two haplotypes, found {pair}.")
        for side, name in enumerate(pair):
            if name not in index:
                raise InputError(
                    f"{where} {number}: unknown haplotype {str(name)!r}. A haplotype is a sample's name "
                    f"with _1 or _2 ({listing(names, 4)}), or its number: in a tree sequence, its node."
                )
            found[side, row] = index[name]
        if found[0, row] == found[1, row]:
            raise InputError(f"{where} {number}: {names[found[0, row]]} is paired with itself.")
    return ListedPairs(*found)


def choose_haplotypes(samples: Samples, source: str, wanted: Any, what: str) -> Ints:
    """From a file or list of names, where a sample stands for all its haplotypes, or from indices."""
    count = len(samples.owner)
    rows = {name: [row] for row, name in enumerate(samples.haplotype_names.tolist())}
    rows |= {
        name: list(range(a, b + 1))
        for name, a, b in zip(samples.names, samples.first, samples.last, strict=True)
    }
    if isinstance(wanted, str) and wanted in rows:
        wanted = [wanted]
    if isinstance(wanted, str | Path) and bare_suffix(wanted) in (".vcf", ".bcf"):
        raise InputError(
            f"{what} is a list of the input's samples or haplotypes, but {wanted} holds genotypes. "
            "Merge them into the input, or see `coalhmm impute`."
        )
    if not isinstance(wanted, str | Path) and (chosen := np.ravel(wanted)).dtype.kind in "iu":
        if not (len(chosen) and samples.rows.keys() >= set(chosen.tolist())):
            raise InputError(
                f"{what} needs indices from 0 to {count - 1} or, in a tree sequence, sample nodes; got "
                f"{listing(chosen) or 'none'}."
            )
        chosen = np.array([samples.rows[number] for number in chosen.tolist()])
    else:
        groups = list(rows.values())
        chosen = np.concatenate([groups[index] for index in choose_samples(wanted, list(rows), source)])
    if len(repeated := samples.haplotype_names[np.bincount(chosen, minlength=count) > 1]):
        raise InputError(f"{what} holds {listing(repeated)} more than once.")
    return chosen.astype(np.int64)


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


def crosses_individuals(pairs: Pairs, samples: Samples) -> bool:
    return bool(_needing_phase(pairs, samples.owner, np.ones(len(samples.names), bool)).size)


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
