"""What each two individuals share in all, and what each shares with itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from coalhmm.analyses.ibd.ages import age_classes
from coalhmm.data import bits
from coalhmm.data.arrays import Array, Bools, Floats, Ints
from coalhmm.data.cohort import Cohort
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.pairs import Pairs
from coalhmm.io.contigs import canonical

_NOT_AUTOSOMES = ("X", "Y", "Z", "W", "MT")
_LEAST_CALLED = 0.1  # of a contig's sites, for an individual to have that contig
_PAIRS_AT_ONCE = 1 << 16


def pair_keys(one: Ints, other: Ints, count: int) -> Ints:
    """A number for each pair of individuals, whichever way round it is."""
    return np.minimum(one, other) * count + np.maximum(one, other)


def added_up(keys: Ints, values: Floats) -> tuple[Ints, Floats]:
    """The distinct keys in order, and the sum of each one's rows."""
    order = np.argsort(keys, kind="stable")
    heads = np.flatnonzero(np.diff(keys[order], prepend=-1))
    return keys[order[heads]], np.add.reduceat(values[order], heads)


def counted_contigs(cohort: Cohort, shortest: float) -> Bools:
    """The autosomes that are long enough for a tract of `shortest` Morgans; or else the best there are."""
    autosome = np.array([canonical(data.contig) not in _NOT_AUTOSOMES for data in cohort.haplotypes])
    counted, morgans = autosome | ~autosome.any(), np.array([contig.morgans for contig in cohort.contigs])
    return counted & (morgans >= min(shortest, morgans[counted].max() / 2))


def _is_absent(data: Haplotypes) -> Bools:
    if data.uncalled_sites is None:
        return np.zeros(len(data.samples.names), bool)
    return bits.row_sums(data.uncalled_sites) > (1 - _LEAST_CALLED) * data.num_sites


@dataclass(frozen=True)
class Totals:
    """Turns sums of segments into shares of the genome.

    Attributes:
        lengths: (2, contigs): the cM and the bases in which segments were counted.
        listed: The pairs of haplotypes that were decoded, unless they are all those of their individuals.
        within: Whether those hold each individual's own.
    """

    cohort: Cohort
    max_time: float
    lengths: Floats
    listed: Pairs | None
    within: bool

    @cached_property
    def _absences(self) -> tuple[Ints, Bools]:
        """The contigs that some individual lacks, and (individuals, those contigs) who does."""
        each = {int(at): _is_absent(self.cohort.haplotypes[at]) for at in np.flatnonzero(self.lengths[0])}
        contigs = np.array([at for at, absent in each.items() if absent.any()], np.int64)
        shape = len(contigs), len(self.cohort.samples.names)
        return contigs, np.array([each[at] for at in contigs], bool).reshape(shape).T

    @cached_property
    def _listed_pairings(self) -> tuple[Ints, Floats]:
        assert self.listed is not None
        samples, sums = self.cohort.samples, []
        for start in range(0, len(self.listed), _PAIRS_AT_ONCE):
            first, second = self.listed.take(np.arange(start, min(start + _PAIRS_AT_ONCE, len(self.listed))))
            keys = pair_keys(samples.owner[first], samples.owner[second], len(samples.names))
            sums.append(added_up(keys, np.ones(len(keys))))
        return added_up(*map(np.concatenate, zip(*sums, strict=True)))

    def _most(self, one: Ints, other: Ints, lengths: Floats) -> Floats:
        """What these individuals would share if all that was decoded were IBD; NaN if nothing was."""
        ploidy, (contigs, absent) = self.cohort.samples.ploidy, self._absences
        if self.listed is None:
            own = self.within * ploidy[one] * (ploidy[one] - 1) / 2
            pairings = np.where(one == other, own, ploidy[one] * ploidy[other])
        else:
            keys, (known, counts) = pair_keys(one, other, len(ploidy)), self._listed_pairings
            place = np.minimum(np.searchsorted(known, keys), len(known) - 1)
            pairings = np.where(known[place] == keys, counts[place], 0)
        length = np.full(len(one), np.delete(lengths, contigs).sum())
        for contig, lacks in zip(contigs, absent.T, strict=True):
            length += lengths[contig] * ~(lacks[one] | lacks[other])
        return np.where(pairings * length > 0, pairings * length, np.nan)

    def _by_class(self, values: Mapping[str, Floats]) -> dict[str, Array]:
        classes = [f"{low:g}_{high:g}" for low, high in pairwise(age_classes(self.max_time))]
        return {name: own.sum(axis=1) for name, own in values.items()} | {
            f"{name}_{ages}": column
            for name, own in values.items()
            for ages, column in zip(classes, own.T, strict=True)
        }

    def _named(self, individuals: Ints) -> pd.Categorical:
        return pd.Categorical.from_codes(individuals, dtype=self._names)

    @cached_property
    def _names(self) -> pd.CategoricalDtype:
        return pd.CategoricalDtype(self.cohort.samples.names)

    def pairs(self, keys: Ints, cm: Floats, firsts: Sequence[int] | Ints = ()) -> pd.DataFrame:
        """From the `pair_keys` and each class's cM. An individual of `firsts` is named first."""
        one, other = np.divmod(keys, len(self.cohort.samples.names))
        if len(firsts):
            one, other = np.where(np.isin(other, firsts), [other, one], [one, other])
            order = np.lexsort((other, one))
            one, other, cm = one[order], other[order], cm[order]
        kinship = cm / self._most(one, other, self.lengths[0])[:, None]
        names = {"first": self._named(one), "second": self._named(other)}
        return pd.DataFrame(names | self._by_class({"cm": cm, "kinship": kinship}))

    def roh(self, bases: Floats) -> pd.DataFrame:
        """From each individual's bases in each class."""
        each = np.arange(len(bases))
        shares = bases / self._most(each, each, self.lengths[1])[:, None]
        return pd.DataFrame({"sample": self._named(each)} | self._by_class({"froh": shares}))
