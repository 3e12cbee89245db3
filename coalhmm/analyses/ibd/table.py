"""The files of segments and of their totals."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from coalhmm.analyses.ibd.findings import IbdSegments
from coalhmm.errors import require_choice
from coalhmm.io.output import Files, publish
from coalhmm.io.tables import beside, write_blocks

TOTALS = (".pairs", ".roh")  # what the names of the tables beside the segments' add
_DECIMALS = {"cm": 4, "score": 4, "age": 1, "kinship": 7, "froh": 7}  # by a name's first word


def _as_hap_ibd(segments: pd.DataFrame) -> pd.DataFrame:
    """hap-ibd's eight columns: each sample and its haplotype (1 or 2), contig, start, end and cM."""
    columns = {}
    for side in ("first", "second"):
        names = segments[side].astype("category").cat
        parts = np.array([name.rsplit("_", 1) for name in names.categories], object).reshape(-1, 2)
        columns[f"{side}_sample"], columns[f"{side}_haplotype"] = parts[names.codes].T
    return pd.DataFrame(columns, segments.index).join(segments[["contig", "start", "end", "cm"]])


def _decimals(name: str) -> int | None:
    return _DECIMALS.get(name.removeprefix("tract_").split("_")[0])


_write = partial(write_blocks, digits=12, decimals=_decimals)


def segment_files(segments: Iterable[pd.DataFrame], path: str | Path, format: str) -> Files:
    require_choice("The format", format, ("coalhmm", "hap-ibd"))
    ours = format == "coalhmm"
    return {Path(path): partial(_write, segments if ours else map(_as_hap_ibd, segments), header=ours)}


def total_files(pairs: Iterable[pd.DataFrame], roh: pd.DataFrame, path: str | Path) -> Files:
    return {
        beside(path, word): partial(_write, own) for word, own in zip(TOTALS, (pairs, [roh]), strict=True)
    }


def write_segments(
    segments: pd.DataFrame, path: str | Path, *, format: str = "coalhmm", force: bool = False
) -> None:
    """Write `find_ibd`'s table with tabs, or commas if `path` ends in `.csv`; gzipped if it ends in `.gz`.

    The format `"hap-ibd"` has that program's columns and, like it, no header. A table that still has its
    totals gets them beside it, as from the command.
    """
    files = segment_files([segments], path, format)
    if isinstance(segments, IbdSegments):
        files = {**files, **total_files([segments.pairs], segments.roh, path)}
    publish(files, force=force, provenance=segments.attrs)
