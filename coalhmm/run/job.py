"""Run a model over pairs and contigs, and gather one result."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from coalhmm.data.arrays import Array, Ints
from coalhmm.data.cohort import Cohort
from coalhmm.data.decoder import Decoder, FillsTracks, Model
from coalhmm.data.fingerprint import fingerprint
from coalhmm.data.pairs import Pairs
from coalhmm.errors import readable_bytes
from coalhmm.io.output import plain
from coalhmm.io.results import FORMAT_VERSION, open_result
from coalhmm.run.execution import Execution
from coalhmm.run.pieces import Pieces
from coalhmm.run.plan import Plan, make_plan
from coalhmm.run.progress import progress_bar, readable_time
from coalhmm.run.result import PAIR_NAMES, MemoryResult, fixed_coordinates, with_name_fields
from coalhmm.run.store import StoredResult, lay_out
from coalhmm.run.workers import Workers, start_workers
from coalhmm.run.workshop import Store, working_in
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
    store: Store = None,
    parts: Sequence[int] = (),
) -> "xarray.Dataset | None":
    """Decode `pairs`, reporting at `positions[i]` on contig `i`.

    The result is in memory, or with `store` in a Zarr folder, where the job can be resumed and sharded.
    So can sums over pairs, in a `Workshop` that is not to become a result. A shard returns None.
    `parts` are the edges of the groups of contigs that are prepared together, if the default will not do.
    """
    execution = execution or Execution()
    attributes = {
        **cohort.parameters,
        **plain(model.parameters),
        "number_of_pairs": len(pairs),
        "units": "times in generations; sizes in diploid individuals; positions as in the input",
        "format_version": FORMAT_VERSION,
        "coalhmm_version": __version__,
    }
    plan = make_plan(model, cohort, len(pairs), positions, execution, attributes, parts)
    plan = with_name_fields(plan, cohort)
    coordinates = fixed_coordinates(model, cohort, positions)
    with working_in(store, execution, is_result=True) as workshop:
        result: StoredResult | MemoryResult | None = None
        if workshop:
            decisive = (
                plain(model.parameters),
                model.fields,
                coordinates,
                cohort.contigs,
                cohort.prior,
                cohort.noise,
                pairs,
            )
            shards = execution.shard[1] if execution.shard else 1
            record = {
                "plan": asdict(plan),
                "coordinates": [*coordinates],
                "shards": shards,
                "force": execution.force,
            }
            arrays = partial(lay_out, plan, coordinates, shards) if workshop.is_result else None
            record = workshop.begin(fingerprint(__version__, decisive), record, arrays)
            plan = Plan.restored(record["plan"])
            result = StoredResult(workshop, record) if workshop.is_result else None
        result, pieces = result or MemoryResult(plan, coordinates), Pieces(plan, workshop)
        with start_workers(execution) as workers:
            seconds = _Job(model, cohort, pairs, positions, execution, result, pieces, workers).decode_all()
        if execution.shard:
            return None
        finished = result.finish(pieces)
    if isinstance(finished, Path) and not execution.reopen:
        return None
    dataset = open_result(finished) if isinstance(finished, Path) else finished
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
    decoder.decode(first, second)  # compiles, and fills caches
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
    result: StoredResult | MemoryResult
    pieces: Pieces
    workers: Workers

    def __post_init__(self) -> None:
        self.plan: Plan = self.result.plan
        self.own_blocks = self.execution.share_of(self.plan.blocks)
        self.todo = [
            (part, gap)
            for part in range(self.plan.parts)
            for gap in self.pieces.missing(part, self.own_blocks)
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

    def _pairs(self, block: int) -> tuple[Ints, Ints]:
        span = self.plan.pairs_of(range(block, block + 1))
        return self.pairs.take(np.arange(span.start, span.stop))

    def _call(self, part: int, block: int) -> tuple[Any, ...]:
        plan, in_place = self.plan, isinstance(self.result, MemoryResult) and self.workers.share_memory
        place = plan.pairs_of(range(block, block + 1)), plan.positions_of(part)
        tracks = {name: self.result.arrays[name][place] for name in plan.names("track") if in_place}
        return _decode, self._decoder(part), *self._pairs(block), tracks

    def _tasks(self) -> Iterator[tuple[int, int]]:
        return ((part, block) for part, gap in self.todo for block in gap)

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
        fitting = self.execution.max_memory / max(
            1, self.plan.task_bytes("track", "sum", pairs=self.plan.block)
        )
        results = self.workers.in_order(starmap(self._call, self._tasks()), max(1, fitting // 1))
        with progress_bar(total, total - left, self.execution.progress, "pairs") as count_pairs:
            for part, block in self._tasks():
                (found, seconds), pairs = next(results), self._pairs(block)
                decoding += seconds
                piece = piece or self.pieces.begin(part, block, self.own_blocks.start)
                piece.add(self.plan, self._place(part, block, pairs, found))
                del found
                count_pairs(len(pairs[0]) * self.share[part])
                closed = piece.is_full or (part, block) in last_blocks
                if closed or time.monotonic() > due:
                    now = time.monotonic()
                    self.pieces.save(piece)
                    due = time.monotonic() + max(
                        _CHECKPOINT_SECONDS, (time.monotonic() - now) / _CHECKPOINT_SHARE
                    )
                    piece = None if closed else piece
        return decoding
