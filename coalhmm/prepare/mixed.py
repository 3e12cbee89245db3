"""A model for pairs that do not all share one prior, or one kind of noise."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from coalhmm.data.arrays import Array, Ints
from coalhmm.data.cohort import Contig
from coalhmm.data.decoder import Decoder, Field, Model
from coalhmm.data.history import Prior, SizeHistory


def by_prior(prior: Prior, build: Callable[[SizeHistory], Model]) -> Model:
    """A model that decodes each pair with `build(its own history)`. All must have the same fields."""
    models = tuple(map(build, prior.histories))
    return models[0] if len(models) == 1 else MixedModel(prior.history_of, models)


@dataclass(frozen=True)
class MixedModel:
    """`model_of(first, second)` numbers each pair's model."""

    model_of: Callable[[Ints, Ints], Ints]
    models: tuple[Model, ...]

    @property
    def fields(self) -> Mapping[str, Field]:
        return self.models[0].fields

    @property
    def batch(self) -> int:
        return self.models[0].batch

    @property
    def coordinates(self) -> Mapping[str, tuple[str, Array]]:
        """Those that all models share: an interval's mean time depends on the history."""
        return {
            name: (dim, values)
            for name, (dim, values) in self.models[0].coordinates.items()
            if all(np.array_equal(values, model.coordinates[name][1]) for model in self.models)
        }

    @property
    def parameters(self) -> Mapping[str, Any]:
        each = {name: [model.parameters[name] for model in self.models] for name in self.models[0].parameters}
        return {
            name: found[0] if found.count(found[0]) == len(found) else found for name, found in each.items()
        }

    def prepare(self, contigs: Sequence[Contig], positions: Sequence[Array]) -> Decoder:
        return _MixedDecoder(
            self.model_of, self.fields, [model.prepare(contigs, positions) for model in self.models]
        )


@dataclass(frozen=True)
class _MixedDecoder:
    model_of: Callable[[Ints, Ints], Ints]
    fields: Mapping[str, Field]
    decoders: Sequence[Decoder]

    def decode(self, first: Ints, second: Ints) -> Mapping[str, Array]:
        model = self.model_of(first, second)
        joined: dict[str, Array] = {}
        for used in np.unique(model):
            members = np.flatnonzero(model == used)
            for name, values in self.decoders[used].decode(first[members], second[members]).items():
                kind = self.fields[name].kind
                if kind == "sum":
                    joined[name] = joined.get(name, 0) + values
                elif kind == "rows":
                    rows = members[values] if name == "segment_pair" else values
                    joined[name] = np.concatenate([joined.get(name, rows[:0]), rows])
                else:
                    if name not in joined:
                        joined[name] = np.empty((len(first), *values.shape[1:]), values.dtype)
                    joined[name][members] = values
        if "segment_pair" in joined:
            order = np.argsort(joined["segment_pair"], kind="stable")
            joined |= {
                name: joined[name][order] for name, field in self.fields.items() if field.kind == "rows"
            }
        return joined
