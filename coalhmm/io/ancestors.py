"""Ancestral alleles, from `INFO/AA`."""

from array import array
from collections import defaultdict
from dataclasses import replace

import numpy as np

from coalhmm.data.haplotypes import Haplotypes
from coalhmm.io.reading import Reading

_BASES = frozenset("ACGT")


class Ancestors:
    """The bases that the records name, in either case, and alone or as in 1000 Genomes' `a|||`."""

    def __init__(self) -> None:
        self.positions: dict[str, array[int]] = defaultdict(lambda: array("q"))
        self.bases: dict[str, bytearray] = defaultdict(bytearray)

    def note(self, contig: str, position: int, ref: str, text: object) -> None:
        if len(ref) == 1 and isinstance(text, str) and (base := text.partition("|")[0].upper()) in _BASES:
            self.positions[contig].append(position)
            self.bases[contig].append(ord(base))

    def _labelled(self, data: Haplotypes) -> Haplotypes:
        at, bases = np.asarray(self.positions[data.contig]), np.frombuffer(self.bases[data.contig], "S1")
        if not len(at):
            return data
        row = np.minimum(np.searchsorted(at, data.positions), len(at) - 1)
        ancestors = np.where(at[row] == data.positions, bases[row], b"").astype("U1")
        return replace(data, labels={**data.labels, "ancestral": ancestors})

    def added_to(self, reading: Reading) -> Reading:
        return replace(reading, contigs=list(map(self._labelled, reading.contigs))) if self.bases else reading
