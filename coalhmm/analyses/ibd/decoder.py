"""Find the segments of one group of pairs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from coalhmm.analyses.ibd import jobs
from coalhmm.analyses.ibd.batches import call_jobs
from coalhmm.analyses.ibd.chain import Tables
from coalhmm.analyses.ibd.layout import Layout
from coalhmm.analyses.ibd.search import Index, find_matches
from coalhmm.analyses.ibd.settings import FREQUENT_SWITCHES, IbdSettings
from coalhmm.analyses.ibd.tracts import join_tracts, opened_by
from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.data.pairs import Pairs
from coalhmm.simd import LANES


@dataclass(frozen=True)
class Groups:
    """The tasks. They depend on the data alone, so every way of running gives one result.

    A group is `size` of the `listed` pairs, or else `size` haplotypes, each paired with all later ones.
    """

    partner: Ints
    listed: Pairs | None
    size: int

    def __len__(self) -> int:
        return -(-len(self.partner if self.listed is None else self.listed) // self.size)

    def haplotypes(self, group: int) -> range:
        """Whole individuals. Early ones have the most pairs, so groups come from both ends in turn."""
        place = len(self) - 1 - group // 2 if group % 2 else group // 2
        edges = place * self.size, (place + 1) * self.size
        count = len(self.partner)
        return range(*(min(at, int(self.partner[at])) if at < count else count for at in edges))

    def pairs(self, group: int) -> tuple[Ints, Ints]:
        if self.listed is not None:
            return self.listed.take(
                np.arange(group * self.size, min((group + 1) * self.size, len(self.listed)))
            )
        own = np.array(self.haplotypes(group))
        first, second = np.nonzero(own[:, None] < np.arange(len(self.partner)))
        return own[first], second


@dataclass(frozen=True)
class Segments:
    """`steps` is (2, rows): the first and last. `tract` is the row that opens each row's tract."""

    first: Ints
    second: Ints
    steps: Ints
    score: Floats
    age: Floats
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
        head, morgans = opened_by(rows[:, 6] > 0), self.layout.morgans
        length = np.bincount(head, morgans[1, last] - morgans[0, start])
        usual_length = np.bincount(head, last - start + 1) * self.layout.mean_distance
        return rows[np.maximum(length, usual_length)[head] >= self.least_length]

    def segments(self, group: int) -> Segments:
        partner, found = self.groups.partner, [np.zeros((0, 7))]
        if self.index is None:
            work = jobs.whole_length(*self.groups.pairs(group), partner, len(self.layout.run))
        else:
            own = self.groups.haplotypes(group)
            work = jobs.merged(find_matches(self.index, own.start, own.stop), partner)
        kinds = np.vstack([self.kinds_of(work[:, 0], work[:, 1]), work[:, 4]])
        keys = np.ravel_multi_index(tuple(kinds), kinds.max(axis=1, initial=0) + 1)
        for example in np.unique(keys, return_index=True)[1] if len(self.layout.run) else ():
            *kind, coupled = kinds[:, example].tolist()
            found.append(self._call(work[keys == keys[example]], self.tables_for(*kind), bool(coupled)))
        rows = np.concatenate(found)
        first, second, score, age = *rows[:, :2].T.astype(np.int64), *rows[:, 4:6].T
        steps = rows[:, 2:4].T.astype(np.int64)
        if self.settings.profile or self.settings.switch_rate < FREQUENT_SWITCHES:
            tract = join_tracts(first, second, steps, score, partner, self.layout, self.settings.profile)
        else:
            tract = opened_by(rows[:, 6] > 0)
        return Segments(first, second, steps, score, age, tract)

    def rows(self, group: int) -> Mapping[str, Array]:
        """A row for each segment. Those of a tract follow one another, and the first `opens_tract`."""
        found, layout, count = self.segments(group), self.layout, len(self.groups.partner)
        first, second, (start, last) = found.first, found.second, found.steps
        reach = layout.morgans[1, last]
        np.maximum.at(reach, found.tract, reach.copy())
        tract_cm = 100 * (reach - layout.morgans[0, start])[found.tract]
        keep = tract_cm >= self.settings.min_cm
        if (
            self.groups.listed is not None
        ):  # keep the pairs that were asked for, the way round they were given
            asked = np.ravel_multi_index(self.groups.pairs(group), (count, count))
            as_given = np.isin(first * count + second, asked)
            keep &= as_given | np.isin(second * count + first, asked)
            first, second = np.where(as_given, [first, second], [second, first])
        order = np.lexsort((start, found.tract, found.second[found.tract], found.first[found.tract]))
        order = order[keep[order]]
        columns = {
            "first": first,
            "second": second,
            "contig": layout.contig[start],
            "start": layout.bases[0, start],
            "end": layout.bases[1, last],
            "cm": 100 * (layout.morgans[1, last] - layout.morgans[0, start]),
            "score": found.score,
            "age": found.age,
            "tract_cm": tract_cm,
        }
        rows = {name: values[order] for name, values in columns.items()}
        rows |= {name: rows[name].astype(np.float32) for name in ("cm", "score", "age", "tract_cm")}
        return rows | {"opens_tract": np.diff(found.tract[order], prepend=-1) != 0}
