"""Find the segments of one group of pairs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coalhmm.analyses.ibd import jobs
from coalhmm.analyses.ibd.ages import QUANTILES, age_classes
from coalhmm.analyses.ibd.batches import call_jobs
from coalhmm.analyses.ibd.chain import Tables
from coalhmm.analyses.ibd.layout import Layout
from coalhmm.analyses.ibd.search import Index, find_matches
from coalhmm.analyses.ibd.settings import FREQUENT_SWITCHES, IbdSettings
from coalhmm.analyses.ibd.totals import added_up, pair_keys
from coalhmm.analyses.ibd.tracts import join_tracts, opened_by
from coalhmm.data.arrays import Array, Bools, Floats, Ints
from coalhmm.data.pairs import Pairs, PairsBetween
from coalhmm.simd import LANES

COLUMNS = (
    "first",
    "second",
    "contig",
    "start",
    "end",
    "cm",
    "score",
    "age",
    "tract_cm",
    "age_lower",
    "age_upper",
)
_ESTIMATES = COLUMNS[5:]
_LONG_MATCH = 0.06  # Morgans


@dataclass(frozen=True)
class Groups:
    """The tasks. They depend on the data alone, so every way of running gives one result.

    A group is `size` of the `listed` pairs, which are sorted. Or else it is about `size` haplotypes, of whole
    individuals, each paired with all later ones or with the other side of `between`.
    """

    owner: Ints
    partner: Ints
    size: int
    listed: Pairs | None = None
    between: PairsBetween | None = None

    @cached_property
    def _owners(self) -> Ints:
        return self.owner if self.between is None else self.owner[self.between.one]

    def __len__(self) -> int:
        return -(-len(self._owners if self.listed is None else self.listed) // self.size)

    @property
    def num_pairs(self) -> int:
        return len(self.listed or self.between or ()) or len(self.owner) * (len(self.owner) - 1) // 2

    def _place(self, group: int) -> int:
        """Among all pairs, early haplotypes have the most, so groups come from both ends in turn."""
        if self.listed is not None or self.between is not None:
            return group
        return len(self) - 1 - group // 2 if group % 2 else group // 2

    @cached_property
    def in_order(self) -> list[int]:
        """By their first haplotypes."""
        return sorted(range(len(self)), key=self._place)

    def haplotypes(self, group: int) -> range:
        """Their numbers, or their places in the first side of `between`."""
        owners, edges = self._owners, (self._place(group) + np.arange(2)) * self.size
        return range(
            *(np.searchsorted(owners, owners[at]) if at < len(owners) else len(owners) for at in edges)
        )

    def pairs(self, group: int) -> tuple[Ints, Ints]:
        if self.listed is not None:
            return self.listed.take(
                np.arange(group * self.size, min((group + 1) * self.size, len(self.listed)))
            )
        own = self.haplotypes(group)
        if self.between is not None:
            return self.between.take(np.arange(*len(self.between.other) * np.array([own.start, own.stop])))
        first, second = np.nonzero(np.arange(own.start, own.stop)[:, None] < np.arange(len(self.partner)))
        return own.start + first, second

    def as_asked(self, group: int, first: Ints, second: Ints) -> tuple[Ints, Ints, Bools]:
        """These pairs, the way round that they were given, and whether they were given at all."""
        count, is_asked = len(self.owner), np.ones(len(first), bool)
        if self.listed is not None:
            asked = np.ravel_multi_index(self.pairs(group), (count, count))
            as_given = np.isin(first * count + second, asked)
            is_asked = as_given | np.isin(second * count + first, asked)
        elif self.between is not None:
            as_given = np.isin(first, self.between.one)
        else:
            return first, second, is_asked
        return np.where(as_given, first, second), np.where(as_given, second, first), is_asked


@dataclass(frozen=True)
class Segments:
    """`steps` is (2, rows): the first and last. `tract` is the row that opens each row's tract.

    `ages` has a column for each of `QUANTILES`, and then each age class's share of the row's IBD.
    """

    first: Ints
    second: Ints
    steps: Ints
    score: Floats
    ages: Floats
    tract: Ints


@dataclass(frozen=True)
class IbdDecoder:
    """`kinds_of` gives each pair's history and class of noise, and `tables_for` the tables of those two."""

    settings: IbdSettings
    groups: Groups
    layout: Layout
    index: Index | None
    kinds_of: Callable[[Ints, Ints], Ints]
    tables_for: Callable[..., Tables]
    least_length: float  # Morgans
    counted: Bools  # the contigs that totals are taken over

    def _call(self, work: Ints, tables: Tables, coupled: bool) -> Floats:
        if coupled:
            lanes = jobs.quartets(jobs.in_batches(work, LANES // jobs.QUARTET), self.groups.partner)
        else:
            lanes, tables = jobs.in_batches(work, LANES), tables.uncoupled
        rows = call_jobs(tables, self.layout, lanes, self.settings.min_score, self.settings.profile)
        if self.settings.profile:
            return rows
        # At a tract's end, a few markers of the other haplotype match by chance and suggest a switch.
        start, last = rows[:, 2:4].T.astype(np.int64)
        head, morgans = opened_by(rows[:, 4] > 0), self.layout.morgans
        length = np.bincount(head, morgans[1, last] - morgans[0, start])
        usual_length = np.bincount(head, last - start + 1) * self.layout.mean_distance
        return rows[np.maximum(length, usual_length)[head] >= self.least_length]

    def segments(self, group: int) -> Segments:
        columns = 5 + len(QUANTILES) + len(age_classes(self.settings.max_time))
        partner, found = self.groups.partner, [np.zeros((0, columns))]
        if self.index is None:
            work = jobs.whole_length(*self.groups.pairs(group), partner, len(self.layout.run))
        else:
            own = self.groups.haplotypes(group)
            work = jobs.merged(find_matches(self.index, own.start, own.stop), partner)
            if self.settings.switch_rate >= FREQUENT_SWITCHES:
                long = int(_LONG_MATCH / max(self.layout.mean_distance, 1e-9))
                work = jobs.widened(work, partner, long, len(self.layout.run))
        kinds = np.vstack([self.kinds_of(work[:, 0], work[:, 1]), work[:, 4]])
        keys = np.ravel_multi_index(tuple(kinds), kinds.max(axis=1, initial=0) + 1)
        for example in np.unique(keys, return_index=True)[1] if len(self.layout.run) else ():
            *kind, coupled = kinds[:, example].tolist()
            found.append(self._call(work[keys == keys[example]], self.tables_for(*kind), bool(coupled)))
        rows = np.concatenate(found)
        (first, second), score = rows[:, :2].T.astype(np.int64), rows[:, 5]
        steps = rows[:, 2:4].T.astype(np.int64)
        if self.settings.profile or self.settings.switch_rate < FREQUENT_SWITCHES:
            tract = join_tracts(first, second, steps, score, partner, self.layout, self.settings.profile)
        else:
            tract = opened_by(rows[:, 4] > 0)
        return Segments(first, second, steps, score, rows[:, 6:], tract)

    @cached_property
    def _lengths(self) -> Floats:
        edges = np.searchsorted(self.layout.contig, np.arange(len(self.counted) + 1))
        return np.diff(self.layout.reach[:, edges]) * self.counted

    def _totals(self, found: Segments, kept: Ints) -> Mapping[str, Array]:
        """By age class: the cM that two individuals share, and the bases that one shares with itself."""
        kept = kept[self.counted[self.layout.contig[found.steps[0, kept]]]]
        owner, reach, (start, last) = self.groups.owner, self.layout.reach, found.steps[:, kept]
        one, other = owner[found.first[kept]], owner[found.second[kept]]
        length = np.where(
            one == other, reach[1, last + 1] - reach[1, start], reach[0, last + 1] - reach[0, start]
        )
        shared = (length * found.score[kept])[:, None] * found.ages[kept, len(QUANTILES) :]
        pair, cm = added_up(pair_keys(one, other, owner[-1] + 1)[one != other], shared[one != other])
        sample, bases = added_up(one[one == other], shared[one == other])
        return {
            "pair": pair,
            "pair_cm": cm,
            "sample": sample,
            "sample_bases": bases,
            "lengths": self._lengths,
        }

    def rows(self, group: int) -> Mapping[str, Array]:
        """A row for each segment, and the totals. A tract's rows are together; the first `opens_tract`."""
        found, layout = self.segments(group), self.layout
        (first, second, is_asked), (start, last) = (
            self.groups.as_asked(group, found.first, found.second),
            found.steps,
        )
        reach = layout.morgans[1, last]
        np.maximum.at(reach, found.tract, reach.copy())
        tract_cm = 100 * (reach - layout.morgans[0, start])[found.tract]
        order = np.lexsort((start, found.tract, found.second[found.tract], found.first[found.tract]))
        order = order[(is_asked & (tract_cm >= self.settings.min_cm))[order]]
        columns = {
            "first": first,
            "second": second,
            "contig": layout.contig[start],
            "start": layout.bases[0, start],
            "end": layout.bases[1, last],
            "cm": 100 * (layout.morgans[1, last] - layout.morgans[0, start]),
            "score": found.score,
            "tract_cm": tract_cm,
            **dict(zip(("age", "age_lower", "age_upper"), found.ages.T, strict=False)),
        }
        rows = {name: values[order] for name, values in columns.items()}
        rows |= {name: rows[name].astype(np.float32) for name in _ESTIMATES}
        opens = np.diff(found.tract[order], prepend=-1) != 0
        return {**rows, "opens_tract": opens, **self._totals(found, order)}
