"""What a run of consecutive blocks adds to a result, and how such pieces are joined."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from coalhmm.data.arrays import Array
from coalhmm.run.plan import Plan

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
