"""The names of the files of an annotation: a table, bedGraph tracks and S-LDSC's .annot.gz."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from coalhmm.analyses.annotation.bim import Bim
from coalhmm.analyses.annotation.names import BASE, NORMALISED, choose_names
from coalhmm.errors import InputError, listing
from coalhmm.io.contigs import canonical
from coalhmm.io.text import PathLike


@dataclass(frozen=True)
class Layout:
    """`annots` holds, for the normalised and the raw file of each .bim, that .bim and the columns."""

    table: Path
    tracks: dict[str, Path]
    annots: dict[Path, tuple[Bim, list[str]]]

    @classmethod
    def of(cls, prefix: PathLike, bims: Sequence[Bim], columns: Sequence[str]) -> Self:
        names = choose_names(columns)
        if BASE in names and not bims:
            raise InputError("The column base exists only in .annot.gz files, so give --bim too.")
        parts = [f".{canonical(bim.contig[0])}" * (len(bims) > 1) for bim in bims]
        if len(set(parts)) < len(parts) or not all(re.fullmatch(r"[\w.-]*", part) for part in parts):
            raise InputError(
                "With several .bim files, each output is named after the first chromosome of one, so these "
                f"must be different, plain names; got {listing(bim.contig[0] for bim in bims)}."
            )
        normalised = [name if name == BASE else name + NORMALISED for name in names]
        tracks = {name: Path(f"{prefix}.{name}.bedGraph") for name in (*names, *normalised) if name != BASE}
        annots = {
            Path(f"{prefix}{kind}{part}.annot.gz"): (bim, chosen)
            for part, bim in zip(parts, bims, strict=True)
            for kind, chosen in (("", normalised), (".raw", names))
        }
        return cls(Path(f"{prefix}.tsv"), tracks, annots)

    @property
    def paths(self) -> list[Path]:
        return [self.table, *self.tracks.values(), *self.annots]
