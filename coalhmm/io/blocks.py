"""Reference blocks of VCF 4.5, in which each sample's block has a length of its own."""

import numpy as np

from coalhmm.data.arrays import Array
from coalhmm.io.alleles import MISSING


class OpenBlocks:
    """Turns them into blocks that all samples share, as earlier versions have."""

    def __init__(self, num_samples: int) -> None:
        self._next = 1  # the first base that no record has described
        self._last = np.zeros(num_samples, np.int64)
        self._calls = np.zeros((num_samples, 3), np.int16)
        self._support = np.zeros((2, num_samples), np.int32)  # depth and quality

    def until(self, position: float) -> list[tuple[int, int, Array, Array]]:
        """The first base, last base, calls and support of the blocks before `position`."""
        found = []
        while self._next < position and (running := self._last >= self._next).any():
            last = int(min(self._last[running].min(), position - 1))
            calls = np.where(running[:, None], self._calls, np.int16(MISSING))
            found.append((self._next, last, calls, self._support.copy()))
            self._next = last + 1
        return found

    def add(
        self, position: int, last: int, calls: Array, lengths: Array | None, *support: Array | None
    ) -> None:
        """A sample inside its own block needs no call, so `calls` is filled in."""
        inside = (self._last >= position) & (calls[:, 0] == MISSING)
        calls[inside], self._next = self._calls[inside], last + 1
        if lengths is not None:
            begun = lengths[:, 0] > 0
            self._last[begun], self._calls[begun] = (
                position + lengths[begun, 0].astype(np.int64) - 1,
                calls[begun],
            )
            for kept, given in zip(self._support, support, strict=True):
                kept[begun] = -1 if given is None else given.ravel()[begun]
