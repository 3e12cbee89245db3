"""The files of an annotation: a table, bedGraph tracks and S-LDSC's .annot.gz."""

import gzip
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TextIO

import numpy as np
import pandas as pd

from coalhmm.analyses.annotation.bim import Bim
from coalhmm.analyses.annotation.names import BASE, NORMALISED, choose_names
from coalhmm.data.cohort import Cohort
from coalhmm.errors import InputError
from coalhmm.io.contigs import canonical
from coalhmm.io.output import replacing
from coalhmm.io.text import PathLike, listing

_ROWS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Layout:
    """`annots` holds, for each .bim, the columns of its normalised file and of its raw one."""

    table: Path
    tracks: dict[str, Path]
    annots: list[dict[Path, list[str]]]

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
        annots = [
            {Path(f"{prefix}{part}.annot.gz"): normalised, Path(f"{prefix}.raw{part}.annot.gz"): names}
            for part in parts
        ]
        return cls(Path(f"{prefix}.tsv"), tracks, annots)

    @property
    def paths(self) -> list[Path]:
        return [self.table, *self.tracks.values(), *(path for own in self.annots for path in own)]


def _as_text(table: pd.DataFrame) -> Iterator[dict[str, list[str]]]:
    """Blocks of rows. Each number is formatted once for all files, several times faster than by `to_csv`."""
    for start in range(0, len(table), _ROWS_AT_ONCE):
        block = {}
        for name, column in table.iloc[start : start + _ROWS_AT_ONCE].items():
            values = column.tolist()
            if column.dtype.kind == "f":
                form = "%.15g\n" if name in ("position", "CM") else "%.6g\n"
                values = (form * len(values) % tuple(values)).replace("nan", "").splitlines()
            block[str(name)] = list(map(str, values)) if column.dtype.kind == "i" else values
        yield block


def _write_rows(file: TextIO, columns: Iterable[Sequence[str]]) -> None:
    file.write("\n".join(map("\t".join, zip(*columns, strict=True))) + "\n")


def _write_sites(table: pd.DataFrame, origin: int, file: TextIO, tracks: dict[str, TextIO]) -> None:
    starts = np.floor(table["position"]).astype(np.int64) - origin
    sites = table.assign(start=starts, end=starts + 1)
    sites["fresh"] = (starts >= 0) & ~sites.duplicated(["contig", "start"])  # bedGraph forbids overlaps
    file.write("\t".join(table.columns) + "\n")
    for block in _as_text(sites):
        _write_rows(file, (block[name] for name in table.columns))
        rows = zip(*(block[name] for name in ("contig", "start", "end", "fresh")), strict=True)
        bases = [fresh and f"{contig}\t{start}\t{end}\t" for contig, start, end, fresh in rows]
        for name, track in tracks.items():
            values = zip(bases, block[name], strict=True)
            track.write("".join([f"{base}{value}\n" for base, value in values if base and value]))


def write(
    layout: Layout, table: pd.DataFrame, cohort: Cohort, by_bim: Iterable[pd.DataFrame], force: bool
) -> None:
    """All files appear, or none."""
    with ExitStack() as stack:
        drafts = {path: stack.enter_context(replacing(path, force)) for path in layout.paths}

        def opened(path: Path) -> TextIO:
            return stack.enter_context(drafts[path].open("w", encoding="utf-8"))

        tracks = {name: opened(path) for name, path in layout.tracks.items()}
        _write_sites(table, cohort.contigs[0].haplotypes.origin, opened(layout.table), tracks)
        for snps, annots in zip(by_bim, layout.annots, strict=True):
            for path, names in annots.items():
                chosen = snps.assign(**{BASE: 1})[["CHR", "BP", "SNP", "CM", *names]]
                with gzip.open(drafts[path], "wt", 1, "utf-8") as file:
                    file.write("\t".join(chosen.columns) + "\n")
                    for block in _as_text(chosen):
                        _write_rows(file, block.values())
