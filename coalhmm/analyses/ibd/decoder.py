"""Find the segments of one group of pairs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from coalhmm import simd
from coalhmm.analyses.ibd import jobs
from coalhmm.analyses.ibd.calling import call_segments
from coalhmm.analyses.ibd.layout import Layout
from coalhmm.analyses.ibd.posterior import QUARTET, Weights, young_posterior
from coalhmm.analyses.ibd.search import Index, find_matches
from coalhmm.analyses.ibd.settings import IbdSettings
from coalhmm.analyses.ibd.tracts import join_tracts
from coalhmm.asmc.posterior import make_scratch
from coalhmm.asmc.sweep import UNLINKED, Chain
from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.data.decoder import Field
from coalhmm.data.history import Prior
from coalhmm.data.pairs import Pairs
from coalhmm.simd import LANES

FIELDS = {
    f"segment_{name}": Field(("segment",), units, dtype)
    for name, units, dtype in (
        ("one", "", "int32"),
        ("other", "", "int32"),
        ("start", "bases", "float64"),
        ("end", "bases", "float64"),
        ("cm", "cM", "float32"),
        ("score", "probability", "float32"),
        ("age", "generations", "float32"),
        ("tract_cm", "cM", "float32"),
        ("opens_tract", "", "bool"),
    )
}


@dataclass(frozen=True)
class Groups:
    """The runner's tasks. They depend on the data alone, so every way of running gives one result.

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
    """`chains` and `weights` have an entry for each history of the prior."""

    settings: IbdSettings
    groups: Groups
    layout: Layout
    index: Index | None
    prior: Prior
    chains: Sequence[Chain]
    weights: Sequence[Weights]

    def _call(self, work: Ints, history: int, coupled: bool) -> Iterator[Floats]:
        """Rows of two haplotypes, first and last step, score and age."""
        layout, chain, weights = self.layout, self.chains[history], self.weights[history]
        weights = weights if coupled else weights._replace(switch=0.0)
        longest = int(work[:, 3].max() - work[:, 2].min())
        scratch = make_scratch(longest, len(chain.rates), 0, LANES)
        probability, ages = simd.aligned(longest), simd.aligned(longest)
        for own in jobs.batches(work, LANES // QUARTET if coupled else LANES):
            start, stop = own[:, 2].min(), own[:, 3].max()
            lanes = jobs.quartets(own, self.groups.partner) if coupled else own
            steps = chain.steps[start : stop + 1].copy()
            steps[0, 0] = steps[-1, 0] = UNLINKED
            part = chain._replace(steps=steps, exposures=chain.exposures[start:stop])
            batch = layout.observe(lanes[:, 0].copy(), lanes[:, 1].copy(), start, stop)
            young_posterior(part, batch, weights, scratch, probability, ages)
            looked_at = layout.run[start:stop], lanes[:, 2:4] - start
            rows = call_segments(
                probability, ages, *looked_at, self.settings.min_score, self.settings.profile
            )
            rows[:, 1:3] += start
            yield np.hstack([lanes[rows[:, 0].astype(np.int64), :2], rows[:, 1:]])

    def segments(self, group: int) -> Segments:
        partner, found = self.groups.partner, [np.zeros((0, 6))]
        if self.index is None:
            work = jobs.whole_length(*self.groups.pairs(group), partner, len(self.layout.run))
        else:
            own = self.groups.haplotypes(group)
            work = jobs.merged(find_matches(self.index, own.start, own.stop), partner)
        kind = 2 * self.prior.history_of(work[:, 0], work[:, 1]) + work[:, 4]
        for each in np.unique(kind).tolist() if len(self.layout.run) else ():
            found += self._call(work[kind == each], each // 2, bool(each % 2))
        rows = np.concatenate(found)
        first, second, score, age = *rows[:, :2].T.astype(np.int64), *rows[:, 4:].T
        steps = rows[:, 2:4].T.astype(np.int64)
        tract = join_tracts(first, second, steps, score, partner, self.layout, self.settings.profile)
        return Segments(first, second, steps, score, age, tract)

    def _rows(self, group: int) -> dict[str, Array]:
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
            "one": first,
            "other": second,
            "contig": layout.contig[start],
            "start": layout.bases[0, start],
            "end": layout.bases[1, last],
            "cm": 100 * (layout.morgans[1, last] - layout.morgans[0, start]),
            "score": found.score,
            "age": found.age,
            "tract_cm": tract_cm,
        }
        rows = {f"segment_{name}": values[order] for name, values in columns.items()}
        rows["segment_opens_tract"] = np.diff(found.tract[order], prepend=-1) != 0
        return rows | {name: rows[name].astype(field.dtype) for name, field in FIELDS.items()}

    def decode(self, first: Ints, second: Ints) -> Mapping[str, Array]:
        """The runner gives the number of one group."""
        (group,) = first.tolist()
        rows = self._rows(group)
        return rows | {"segment_pair": np.zeros(len(rows["segment_cm"]), np.int64)}
