"""BED files, and the tables that name one for each sample."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from coalhmm.data.arrays import Ints
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.mask import Mask
from coalhmm.errors import InputError, listing
from coalhmm.io.contigs import canonical, look_up, rows_by_contig
from coalhmm.io.samples import read_sample_table
from coalhmm.io.text import PathLike, Table, read_table

log = logging.getLogger(__name__)
MaskSource = PathLike | Iterable[PathLike] | Mask
SampleMasks = PathLike | Mapping[str, MaskSource]


def bed_intervals(table: Table) -> tuple[Ints, Ints]:
    starts, ends = table.whole_numbers(1, "a start"), table.whole_numbers(2, "an end")
    table.refuse((starts < 0) | (ends < starts), "a BED interval needs 0 <= start <= end")
    return starts, ends


def read_bed(path: PathLike) -> Table:
    """The rows of a BED file, less its `track` and `browser` lines."""
    table = read_table(path, "BED intervals", may_be_empty=True)
    if (table.find(r"(chrom_?)?start") or 1) != 1 or (table.find(r"(chrom_?)?end") or 2) != 2:
        raise InputError(f"{path}: the columns must be contig, start, end, found {listing(table.header)}.")
    return table.take(i for i, row in enumerate(table.rows) if not row.startswith(("track\t", "browser\t")))


@dataclass(frozen=True)
class Bed:
    """The union of some BED files, or one `Mask` in the input's own coordinates for every contig."""

    name: str
    by_contig: dict[str, Mask] = field(default_factory=dict)
    everywhere: Mask | None = None

    @classmethod
    def read(cls, source: MaskSource) -> "Bed":
        if isinstance(source, Mask):
            return cls("the mask", everywhere=source)
        paths = [source] if isinstance(source, str | Path) else list(source)
        by_contig: dict[str, Mask] = {}
        for path in paths:
            for contig, table in rows_by_contig(read_bed(path), 0).items():
                mask = Mask.of(*bed_intervals(table))
                by_contig[contig] = mask | by_contig[contig] if contig in by_contig else mask
        return cls(listing(paths), by_contig)

    def on(self, data: Haplotypes) -> Mask | None:
        mask = look_up(self.by_contig, data.contig, named=data.named, source=f"The mask {self.name}")
        return self.everywhere if mask is None else mask.shifted(data.origin)

    def check(self, contigs: Sequence[Haplotypes], *, keep: bool) -> None:
        """Refuse a mask of other contigs. An exclude-mask may well have nothing on some, or be empty."""
        if keep and not self.everywhere and not any(mask.length for mask in self.by_contig.values()):
            raise InputError(f"The keep-mask {self.name} is empty, so it would keep nothing.")
        if not self.by_contig or any(self.on(data) for data in contigs):
            return
        message = (
            f"The mask {self.name} is for contig {listing(self.by_contig)}, but the input has "
            f"{listing(data.contig for data in contigs)}."
        )
        alike = _naming(canonical(contigs[0].contig)) in map(_naming, self.by_contig)
        if keep or len(self.by_contig) == 1 or not (contigs[0].named and alike):
            raise InputError(f"{message} Give the mask of the same contigs.")
        log.warning("%s It excludes nothing.", message)


def _naming(contig: str) -> str:
    """What the contigs of one assembly have in common."""
    return re.sub(r"\d+|^(MT|[XYZW])$", "0", contig)


def read_sample_masks(source: SampleMasks | None, names: Sequence[str]) -> dict[int, Bed]:
    if source is None:
        return {}
    if not isinstance(source, Mapping):
        table, column = read_sample_table(source, names)
        files: dict[str, Any] = {}
        for name, file in zip(table.text(column), table.text(0 if column else 1), strict=True):
            files.setdefault(name, []).append(Path(source).parent / file)
        source = files
    index = {name: i for i, name in enumerate(names)}
    if unknown := [name for name in source if name not in index]:
        raise InputError(f"There is a mask for the unknown or unchosen sample {listing(unknown)}.")
    return {index[name]: Bed.read(files) for name, files in source.items()}
