"""Decode each pair with the errors of its own individuals."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.data.cohort import Cohort, Contig
from coalhmm.data.decoder import Decoder, Model
from coalhmm.data.noise import Noise
from coalhmm.prepare.mixed import MixedModel
from coalhmm.prepare.phase import within_individuals

_SEEN_STEP, _FALSE_STEP = 1.05, 1.4  # pairs whose rates differ by less share their tables


class PairNoise(NamedTuple):
    """The share of a pair's mismatches that is seen, and the error per allele that gives its false ones."""

    seen: float
    genotype_error: float
    is_within: bool

    def on(self, contig: Contig) -> Contig:
        data = within_individuals(contig.haplotypes) if self.is_within else contig.haplotypes
        return replace(contig.seeing(self.seen) if self.seen < 1 else contig, haplotypes=data)


def _rounded(values: Floats, step: float) -> Floats:
    """To a ladder that has the largest value on it."""
    top = max(values.max(), 1e-300)
    return (values > 0) * top * step ** np.rint(np.log(np.maximum(values, 1e-300) / top) / np.log(step))


@dataclass(frozen=True)
class NoiseClasses:
    """`table[is_within, group, group]` numbers one of `kinds`, for individuals in these `groups`."""

    kinds: list[PairNoise]
    table: Ints
    groups: Ints
    owner: Ints
    partner: int | None = None  # stands for a panel

    @classmethod
    def of(cls, cohort: Cohort) -> "NoiseClasses":
        count, unsure = len(cohort.samples.names), any(data.unsure is not None for data in cohort.haplotypes)
        noise = cohort.noise or Noise(np.ones(count), np.zeros(count), 0.0)
        rates = [_rounded(noise.sensitivity, _SEEN_STEP), _rounded(noise.false_rate, _FALSE_STEP)]
        levels, groups = np.unique(rates, axis=1, return_inverse=True)
        # Each group has a second member here, so that it has pairs across individuals too.
        within, one, other = np.indices((2, levels.shape[1], levels.shape[1]))
        other = np.where(within, one, other + levels.shape[1])
        seen, false = Noise(np.tile(levels[0], 2), np.tile(levels[1], 2), noise.diversity).of_pairs(
            one, other
        )
        error = (
            false
            / seen
            * sum(data.called.length for data in cohort.haplotypes)
            / max(2 * cohort.num_sites, 1)
        )
        every = np.reshape(
            [_rounded(seen, _SEEN_STEP), _rounded(error.clip(0, 0.4), _FALSE_STEP), within * unsure], (3, -1)
        )
        kinds, table = np.unique(every, axis=1, return_inverse=True)
        found = [PairNoise(seen, error, bool(within)) for seen, error, within in kinds.T.tolist()]
        return cls(found, table.reshape(within.shape), groups.ravel(), cohort.samples.owner)

    def __call__(self, first: Ints, second: Ints) -> Ints:
        one, other = self.owner[first], self.owner[second if self.partner is None else self.partner]
        return self.table[((one == other) & (self.partner is None)) * 1, self.groups[one], self.groups[other]]


def by_noise(
    cohort: Cohort, plain: Model, build: Callable[[float], Model], panel: Ints | None = None
) -> Model:
    """Decode each pair with `build(its genotype error)`, under the description of `plain`."""
    classes = NoiseClasses.of(cohort)
    if classes.kinds == [PairNoise(1, 0, False)]:
        return plain
    if panel is not None:
        ranked = panel[np.argsort(classes.groups[classes.owner[panel]], kind="stable")]
        classes = replace(classes, partner=int(ranked[len(ranked) // 2]))
    return MixedModel(
        classes, tuple(_Noisy(plain, build(kind.genotype_error), kind) for kind in classes.kinds)
    )


class _Noisy:
    def __init__(self, plain: Model, model: Model, noise: PairNoise) -> None:
        self.fields, self.batch, self.coordinates = plain.fields, plain.batch, plain.coordinates
        self.parameters: Mapping[str, Any] = plain.parameters
        self.model, self.noise = model, noise

    def prepare(self, contigs: Sequence[Contig], positions: Sequence[Array]) -> Decoder:
        return _OnDemand(self, contigs, positions)


@dataclass(frozen=True)
class _OnDemand:
    """A job may have no pair of this kind."""

    noisy: _Noisy
    contigs: Sequence[Contig]
    positions: Sequence[Array]

    @cached_property
    def decoder(self) -> Decoder:
        return self.noisy.model.prepare(list(map(self.noisy.noise.on, self.contigs)), self.positions)

    def decode(self, first: Ints, second: Ints) -> Mapping[str, Array]:
        return self.decoder.decode(first, second)
