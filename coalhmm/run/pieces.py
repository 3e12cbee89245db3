"""What a run of consecutive blocks adds to a result, and how such pieces are joined."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.data.arrays import Array
from coalhmm.run.plan import Plan
from coalhmm.run.workshop import Workshop, load_arrays, save_arrays

_FULL_BYTES = 32e6


def _joined(arrays: list[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


@dataclass
class Piece:
    """The sums, rows and per-pair totals of `blocks` on one part. Tracks go straight to the result."""

    part: int
    blocks: range
    sums: dict[str, Array] = field(default_factory=dict)
    lists: dict[str, list[Array]] = field(default_factory=dict)
    list_bytes: int = 0

    def add(self, plan: Plan, block: Mapping[str, Array]) -> None:
        for name in plan.names("sum"):
            if name in self.sums:
                self.sums[name] += block[name]
            else:
                self.sums[name] = block[name].astype(np.float64)
        for name in plan.names("total", "rows"):
            self.lists.setdefault(name, []).append(block[name])
            self.list_bytes += block[name].nbytes
        self.blocks = range(self.blocks.start, self.blocks.stop + 1)

    @property
    def is_full(self) -> bool:
        return self.list_bytes > _FULL_BYTES

    def arrays(self) -> dict[str, Array]:
        return self.sums | {name: _joined(values) for name, values in self.lists.items()}


class Pieces:
    """Finished pieces: in a workshop, where each appears only after its tracks, or else in memory."""

    def __init__(self, plan: Plan, workshop: Workshop | None) -> None:
        self.plan, self._workshop = plan, workshop
        self._held: dict[tuple[int, int], Piece] = {}
        self._saved: dict[int, dict[int, int]] = {part: {} for part in range(plan.parts)}
        for file in workshop.job.glob("*.npz") if workshop and workshop.job else ():
            part, start, stop = map(int, file.stem.split("-"))
            self._saved[part][start] = max(stop, self._saved[part].get(start, 0))

    def _runs(self, part: int) -> Iterator[range]:
        """Saved pieces that do not overlap. Sharding a job in two ways can leave some that do."""
        reached = 0
        for start, stop in sorted(self._saved[part].items()):
            if start >= reached:
                yield range(start, reached := stop)

    def missing(self, part: int, blocks: range) -> list[range]:
        edges = [0, *(edge for run in self._runs(part) for edge in (run.start, run.stop)), self.plan.blocks]
        gaps = zip(edges[::2], edges[1::2], strict=True)
        return [
            gap for start, stop in gaps if (gap := range(max(start, blocks.start), min(stop, blocks.stop)))
        ]

    def _file(self, part: int, blocks: range) -> Path:
        assert self._workshop
        return self._workshop.file(f"{part}-{blocks.start}-{blocks.stop}.npz")

    def _load(self, part: int, blocks: range) -> Piece:
        saved = load_arrays(self._file(part, blocks))
        lists = {name: [saved[name]] for name in self.plan.names("total", "rows")}
        size = sum(values[0].nbytes for values in lists.values())
        return Piece(part, blocks, {name: saved[name] for name in self.plan.names("sum")}, lists, size)

    def begin(self, part: int, block: int, earliest: int) -> Piece:
        """The piece that `block` adds to: a stopped run's, if it began at `earliest` or later."""
        for run in self._runs(part):
            if run.stop == block and run.start >= earliest and not (piece := self._load(part, run)).is_full:
                return piece
        return Piece(part, range(block, block))

    def save(self, piece: Piece) -> None:
        part, start, stop = piece.part, piece.blocks.start, piece.blocks.stop
        if not self._workshop:
            self._held[part, start] = piece
            return
        save_arrays(self._file(part, piece.blocks), piece.arrays())
        if (earlier := self._saved[part].get(start, stop)) != stop:
            self._file(part, range(start, earlier)).unlink(missing_ok=True)
        self._saved[part][start] = stop

    def __iter__(self) -> Iterator[Piece]:
        yield from self._held.values()
        yield from (self._load(part, run) for part in range(self.plan.parts) for run in self._runs(part))


def join(plan: Plan, pieces: Iterable[Piece], arrays: Mapping[str, Any]) -> dict[str, Array]:
    """Write sums and totals to `arrays`, and return the rows. `pieces` come by part, then by block."""
    rows: dict[str, list[Array]] = {name: [] for name in plan.names("rows")}
    sums: dict[str, Array] = {}
    for piece in pieces:
        values, pairs = piece.arrays(), plan.pairs_of(piece.blocks)
        for name in plan.names("sum"):
            if piece.blocks.start:
                sums[name] += values[name]
            else:
                sums[name] = values[name]
            if piece.blocks.stop == plan.blocks:
                arrays[name][plan.positions_of(piece.part)] = sums.pop(name)
        for name in plan.names("total"):
            arrays[name][pairs] = arrays[name][pairs] + values[name] if piece.part else values[name]
        for name, found in rows.items():
            found.append(values[name])
    return {name: _joined(found) for name, found in rows.items()}
