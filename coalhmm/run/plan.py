"""How a job is cut into tasks: groups of contigs (*parts*) by blocks of pairs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from coalhmm.data.arrays import Array
from coalhmm.data.cohort import Cohort
from coalhmm.data.decoder import Field, Model
from coalhmm.run.execution import Execution

_SITES_PER_PART = 200_000  # short contigs are decoded together, up to about this many sites
_CONTIGS_PER_PART = 1000  # each may bring tables of its own
_BATCH_SITES_PER_TASK = 1_000_000  # batches times sites: under a second of work
_TRACK_BYTES_PER_TASK = 32e6


@dataclass(frozen=True)
class Plan:
    """The shape of a job. An unfinished store keeps it, so every shard and rerun cuts the job alike.

    Attributes:
        sizes: The length of every dimension but `segment`.
        contig_edges, position_edges: Part `p` holds the contigs and positions from edge `p` to edge `p + 1`.
        name_type: The dtype of haplotype names, if the result has a value for each pair.
    """

    fields: Mapping[str, Field]
    sizes: Mapping[str, int]
    block: int
    contig_edges: Sequence[int]
    position_edges: Sequence[int]
    attributes: Mapping[str, Any]
    name_type: str = ""

    @classmethod
    def restored(cls, saved: Mapping[str, Any]) -> "Plan":
        """From the JSON of its `asdict`."""
        fields = {name: Field(**own | {"dims": tuple(own["dims"])}) for name, own in saved["fields"].items()}
        return cls(**{**saved, "fields": fields})

    @property
    def parts(self) -> int:
        return len(self.contig_edges) - 1

    @property
    def blocks(self) -> int:
        return -(-self.sizes["pair"] // self.block)

    def names(self, *kinds: str) -> list[str]:
        return [name for name, field in self.fields.items() if field.kind in kinds]

    def contigs_of(self, part: int) -> slice:
        return slice(*self.contig_edges[part : part + 2])

    def positions_of(self, part: int) -> slice:
        return slice(*self.position_edges[part : part + 2])

    def pairs_of(self, blocks: range) -> slice:
        return slice(blocks.start * self.block, min(blocks.stop * self.block, self.sizes["pair"]))

    def shape(self, field: Field) -> tuple[int, ...]:
        return tuple(self.sizes.get(dim, 0) for dim in field.dims)

    def bytes_of(self, *kinds: str, **sizes: int) -> int:
        """The size of all fields of these kinds, with some dimensions cut down to `sizes`."""
        lengths = {"segment": 0, **self.sizes, **sizes}
        fields = [self.fields[name] for name in self.names(*kinds)]
        return sum(np.dtype(f.dtype).itemsize * math.prod(lengths[dim] for dim in f.dims) for f in fields)

    def task_bytes(self, *kinds: str, pairs: int) -> int:
        return self.bytes_of(*kinds, pair=pairs, position=int(np.diff(self.position_edges).max()))


def contig_parts(loads: Sequence[int], most: int | None = None) -> list[int]:
    """The edges of groups of contigs that have these numbers of sites."""
    edges, held = [0], 0
    for index, load in enumerate(loads):
        if held and (held + load > (most or _SITES_PER_PART) or index - edges[-1] == _CONTIGS_PER_PART):
            edges.append(index)
            held = 0
        held += max(1, load)
    return [*edges, len(loads)]


def make_plan(
    model: Model,
    cohort: Cohort,
    pairs: int,
    positions: Sequence[Array],
    execution: Execution,
    attributes: Mapping[str, Any],
    contig_edges: Sequence[int] = (),
) -> Plan:
    loads = [max(1, data.num_sites, len(at)) for data, at in zip(cohort.haplotypes, positions, strict=True)]
    contig_edges = list(contig_edges) or contig_parts(loads)
    position_edges = np.cumsum([0, *map(len, positions)])[contig_edges].tolist()
    sizes = {dim: len(values) for dim, values in model.coordinates.values()}
    sizes |= {"pair": pairs, "position": position_edges[-1]}

    def plan(block: int) -> Plan:
        return Plan(model.fields, sizes, block, contig_edges, position_edges, attributes)

    per_pair = max(1, plan(1).task_bytes("track", pairs=1))
    workers = execution.threads * (execution.shard[1] if execution.shard else 1)
    batches = min(
        _BATCH_SITES_PER_TASK // int(np.add.reduceat(loads, contig_edges[:-1]).max()),
        int(_TRACK_BYTES_PER_TASK // (per_pair * model.batch)),
        pairs // (8 * max(2, workers) * model.batch),  # enough tasks to keep every worker busy to the end
    )
    block = min(pairs, max(1, batches) * model.batch)
    fitting = int(execution.max_memory // ((execution.threads + 1) * per_pair))
    if fitting < block:
        block = fitting - fitting % model.batch or max(1, fitting)
    return plan(block)
