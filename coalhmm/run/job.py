"""Run a model over pairs and contigs, and gather one result."""

import json
import logging
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from coalhmm.data.arrays import Array, Ints
from coalhmm.data.cohort import Cohort
from coalhmm.data.decoder import Decoder, FillsTracks, Model
from coalhmm.data.pairs import Pairs
from coalhmm.errors import InputError
from coalhmm.run.execution import Execution
from coalhmm.run.fingerprint import fingerprint
from coalhmm.run.plan import Plan, make_plan
from coalhmm.run.progress import pair_progress, readable_bytes, readable_time
from coalhmm.run.result import FORMAT_VERSION, PAIR_NAMES, MemoryResult, fixed_coordinates, with_name_fields
from coalhmm.run.store import Store, open_result
from coalhmm.run.workers import Workers, start_workers
from coalhmm.version import __version__

if TYPE_CHECKING:
    import xarray

logger = logging.getLogger(__name__)

Block = Mapping[str, Array]

_CHECKPOINT_SECONDS = 2.0
_CHECKPOINT_SHARE = 0.02  # of the running time, at most


def run(
    model: Model,
    cohort: Cohort,
    pairs: Pairs,
    positions: Sequence[Array],
    *,
    execution: Execution | None = None,
    store: str | Path | None = None,
    parameters: Mapping[str, Any] | None = None,
    unit: str = "pairs",
) -> "xarray.Dataset | None":
    """Decode `pairs`, reporting at `positions[i]` on contig `i`.

    The result is in memory, or with `store` in a Zarr folder, where the job can be resumed and sharded.
    A shard returns None. `parameters` are further attributes for the result.
    A model that finds its own pairs gives `unit` another name: `pairs` then only number its tasks.
    """
    execution = execution or Execution()
    if execution.shard and store is None:
        raise InputError("A shard needs a `store` to share with the other shards.")
    if not len(pairs):
        raise InputError(f"{cohort.source}: there is no pair of haplotypes to decode.")
    settings = json.loads(
        json.dumps({**model.parameters, **(parameters or {})}, default=lambda x: x.tolist())
    )
    attributes = {
        **cohort.parameters,
        **settings,
        f"number_of_{unit}": len(pairs),
        "units": "times in generations; sizes in diploid individuals; positions as in the input",
        "format_version": FORMAT_VERSION,
        "coalhmm_version": __version__,
    }
    plan = make_plan(model, cohort, len(pairs), positions, execution, attributes, unit)
    plan = with_name_fields(plan, cohort)
    coordinates = fixed_coordinates(model, cohort, positions)
    result: Store | MemoryResult
    if store is None:
        result = MemoryResult(plan, coordinates)
    else:
        prior = cohort.prior
        key = fingerprint(__version__, settings, model.fields, coordinates, cohort.contigs, prior, pairs)
        shards = execution.shard[1] if execution.shard else 1
        result = Store.start(Path(store), key, plan, coordinates, execution.force, shards)
    del coordinates
    try:
        with start_workers(execution) as workers:
            seconds = _Job(model, cohort, pairs, positions, execution, result, workers).decode_all()
    except InputError:
        if isinstance(result, Store):
            result.discard_if_empty()
        raise
    if execution.shard:
        return None
    if isinstance(result, MemoryResult):
        dataset = result.finish()
    else:
        path = result.finish(execution.force)
        if not execution.reopen:
            return None
        dataset = open_result(path)
    dataset.encoding["decoding_seconds"] = seconds  # processor time, without tables or writing; not stored
    return dataset


def _prepare(model: Model, contigs: Any, positions: Sequence[Array]) -> Decoder:
    return model.prepare(contigs, positions)


def _decode(decoder: Decoder, first: Ints, second: Ints, tracks: Mapping[str, Array]) -> tuple[Block, float]:
    start = time.thread_time()
    if isinstance(decoder, FillsTracks) and tracks:
        return decoder.decode_into(first, second, tracks), time.thread_time() - start
    return decoder.decode(first, second), time.thread_time() - start


def _seconds_to_decode(decoder: Decoder, first: Ints, second: Ints) -> float:
    decoder.decode(first[:1], second[:1])  # compiles
    return _decode(decoder, first, second, {})[1]


def _named(names: Array, indices: Array) -> Array:
    """`names[indices]`; a single name is not copied for each of millions of sampled segments."""
    return np.broadcast_to(names, indices.shape) if len(names) == 1 else names[indices]


@dataclass
class _Job:
    model: Model
    cohort: Cohort
    pairs: Pairs
    positions: Sequence[Array]
    execution: Execution
    result: Store | MemoryResult
    workers: Workers

    def __post_init__(self) -> None:
        self.plan: Plan = self.result.plan
        self.own_blocks = self.plan.blocks_of(self.execution.shard)
        self.todo = [
            (part, gap)
            for part in range(self.plan.parts)
            for gap in self.result.missing(part, self.own_blocks)
        ]
        sites = np.cumsum([0, *(contig.haplotypes.num_sites + 1 for contig in self.cohort.contigs)])
        self.share = np.diff(sites[list(self.plan.contig_edges)]) / sites[-1]
        self.contig_names = np.array([contig.haplotypes.contig for contig in self.cohort.contigs])
        self._prepared: tuple[int, Any] = -1, None

    def _decoder(self, part: int) -> Any:
        """A future of the part's decoder. Only the latest is kept, so memory stays flat."""
        if self._prepared[0] != part:
            contigs = self.plan.contigs_of(part)
            cut = self.cohort.contigs[contigs], self.positions[contigs]
            self._prepared = part, self.workers.submit(_prepare, self.model, *cut)
        return self._prepared[1]

    def _count(self, blocks: range) -> int:
        span = self.plan.pairs_of(blocks)
        return max(0, span.stop - span.start)

    def _announce(self, left: float) -> None:
        plan, total = self.plan, self._count(self.own_blocks)
        size = readable_bytes(plan.bytes_of("track", "total", "sum"))
        size = f"up to {size}{' and a table of segments' * bool(plan.names('rows'))}"
        resumed = f", {total - left:,.0f} of them done already" if left < total - 0.5 else ""
        job = f"Decoding {total:,} pair{'s' * (total != 1)}{resumed}, "
        job += f"reporting at {plan.sizes['position']:,} positions."
        if plan.unit != "pairs":  # they differ too much in size for a trial
            logger.info("%s", f"Decoding {total:,} {plan.unit}{resumed}.")
            return
        if not self.todo:
            logger.info("%s", job)
            return
        part = self.todo[0][0]
        trial = self.pairs.take(np.arange(min(self.model.batch, plan.block)))
        if left * plan.parts <= 8 * len(trial[0]):  # a trial would take as long as the job
            logger.info("%s Too few to time beforehand; output %s.", job, size)
            return
        seconds = self.workers.submit(_seconds_to_decode, self._decoder(part), *trial).result()
        seconds *= left / len(trial[0]) / self.share[part] / self.workers.count()
        logger.info("%s Expected: about %s; output %s.", job, readable_time(seconds), size)

    def _decoded(self) -> Iterator[tuple[int, int, tuple[Ints, Ints], Block, float]]:
        """Results in the order of the tasks, with only a few under way at once."""
        plan, waiting = self.plan, deque[Any]()
        in_place = isinstance(self.result, MemoryResult) and self.workers.share_memory
        fitting = self.execution.max_memory // max(1, plan.task_bytes("track", "sum", pairs=plan.block))
        ahead = 0.0
        for part, gap in self.todo:
            for block in gap:
                if not ahead or block % 256 == 0:  # a cluster can grow or shrink
                    ahead = max(1, min(2 * self.workers.count(), fitting))
                while len(waiting) >= ahead:
                    yield *waiting[0][:3], *waiting.popleft()[3].result()
                span = plan.pairs_of(range(block, block + 1))
                pairs = self.pairs.take(np.arange(span.start, span.stop))
                names = plan.names("track") if in_place else []
                tracks = {name: self.result.arrays[name][span, plan.positions_of(part)] for name in names}
                waiting.append(
                    (part, block, pairs, self.workers.submit(_decode, self._decoder(part), *pairs, tracks))
                )
        while waiting:
            yield *waiting[0][:3], *waiting.popleft()[3].result()

    def _place(self, part: int, block: int, pairs: tuple[Ints, Ints], found: Block) -> dict[str, Array]:
        """Write a block's tracks and names; return the rest, with its segments named."""
        plan, arrays, names = self.plan, self.result.arrays, self.cohort.samples.haplotype_names
        span, rest = plan.pairs_of(range(block, block + 1)), dict(found)
        for name in plan.names("track"):
            if name in rest:
                arrays[name][span, plan.positions_of(part)] = rest.pop(name)
        for name, haplotypes in zip(PAIR_NAMES, pairs, strict=True):
            if plan.name_type and part == 0:
                arrays[name][span] = names[haplotypes]
            if f"segment_{name}" in plan.fields:
                rest[f"segment_{name}"] = _named(names[haplotypes], found["segment_pair"])
        if plan.names("rows"):
            rest["segment_pair"] = found["segment_pair"].astype(np.int64) + span.start
            rest["segment_contig"] = _named(self.contig_names[plan.contigs_of(part)], found["segment_contig"])
        return rest

    def decode_all(self) -> float:
        """Decode what is left to do; return the processor seconds that it took."""
        total = self._count(self.own_blocks)
        left = sum(self._count(gap) * self.share[part] for part, gap in self.todo)
        if self.execution.progress:
            self._announce(left)
        last_blocks = {(part, gap.stop - 1) for part, gap in self.todo}
        piece, decoding, due = None, 0.0, time.monotonic() + _CHECKPOINT_SECONDS
        with pair_progress(total, total - left, self.execution.progress, self.plan.unit) as count_pairs:
            for part, block, pairs, found, seconds in self._decoded():
                decoding += seconds
                piece = piece or self.result.begin(part, block, self.own_blocks.start)
                piece.add(self.plan, self._place(part, block, pairs, found))
                del found
                count_pairs(len(pairs[0]) * self.share[part])
                closed = piece.is_full or (part, block) in last_blocks
                if closed or time.monotonic() > due:
                    now = time.monotonic()
                    self.result.save(piece)
                    due = time.monotonic() + max(
                        _CHECKPOINT_SECONDS, (time.monotonic() - now) / _CHECKPOINT_SHARE
                    )
                    piece = None if closed else piece
        return decoding
