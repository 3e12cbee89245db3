"""The table of segments."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from coalhmm.analyses.ibd.tracts import opened_by
from coalhmm.data.arrays import Array
from coalhmm.data.cohort import Cohort
from coalhmm.errors import require_choice
from coalhmm.io.output import Files, publish
from coalhmm.io.tables import write_table

_DECIMALS = {"cm": 4, "score": 4, "age": 1, "tract_cm": 4}


def segment_table(
    found: Iterable[tuple[int, Mapping[str, Array]]], edges: Sequence[int], cohort: Cohort
) -> pd.DataFrame:
    """Tracts in the order of their contig, pair and start. Names are categories, in the input's order.

    `found` has the rows of each task, with the number of its group of contigs, which have these `edges`.
    """
    blocks = [{**rows, "contig": rows["contig"] + edges[part]} for part, rows in found]
    own = {name: np.concatenate([rows.pop(name) for rows in blocks]) for name in list(blocks[0])}
    names, contigs = cohort.samples.haplotype_names, [data.contig for data in cohort.haplotypes]
    head = opened_by(own["opens_tract"])
    order = np.lexsort((own["start"][head], own["second"][head], own["first"][head], own["contig"]))
    whole = all(contig.haplotypes.positions.dtype.kind == "i" for contig in cohort.contigs)
    return pd.DataFrame(
        {
            "first": pd.Categorical.from_codes(own["first"][order], names),
            "second": pd.Categorical.from_codes(own["second"][order], names),
            "contig": pd.Categorical.from_codes(own["contig"][order], contigs),
            **{name: own[name][order].astype(np.int64 if whole else np.float64) for name in ("start", "end")},
            **{name: own[name][order] for name in ("cm", "score", "age")},
            "tract": np.cumsum(own["opens_tract"][order]),
            "tract_cm": own["tract_cm"][order],
        }
    )


def _as_hap_ibd(segments: pd.DataFrame) -> pd.DataFrame:
    """hap-ibd's eight columns: each sample and its haplotype (1 or 2), contig, start, end and cM."""
    columns = {}
    for side in ("first", "second"):
        names = segments[side].astype("category").cat
        parts = np.array([name.rsplit("_", 1) for name in names.categories], object).reshape(-1, 2)
        columns[f"{side}_sample"], columns[f"{side}_haplotype"] = parts[names.codes].T
    return pd.DataFrame(columns, segments.index).join(segments[["contig", "start", "end", "cm"]])


def segment_files(segments: pd.DataFrame, path: str | Path, format: str) -> Files:
    require_choice("The format", format, ("coalhmm", "hap-ibd"))
    table, ours = segments.astype(dict.fromkeys(_DECIMALS, np.float64)).round(_DECIMALS), format == "coalhmm"
    return {Path(path): partial(write_table, table if ours else _as_hap_ibd(table), header=ours, digits=12)}


def write_segments(
    segments: pd.DataFrame, path: str | Path, *, format: str = "coalhmm", force: bool = False
) -> None:
    """Write `find_ibd`'s table with tabs, or commas if `path` ends in `.csv`; gzipped if it ends in `.gz`.

    The format `"hap-ibd"` has that program's columns and, like it, no header.
    """
    publish(segment_files(segments, path, format), force=force, provenance=segments.attrs)
