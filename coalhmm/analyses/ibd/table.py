"""The table of segments."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from coalhmm.data.cohort import Cohort
from coalhmm.errors import InputError
from coalhmm.io.output import replacing
from coalhmm.io.text import bare_suffix

if TYPE_CHECKING:
    import xarray

_DECIMALS = {"cm": 4, "score": 4, "age": 1, "tract_cm": 4}


def segment_table(result: "xarray.Dataset", cohort: Cohort) -> pd.DataFrame:
    """Tracts in the order of their contig, pair and start. Names are categories, in the input's order."""
    own = {str(name).removeprefix("segment_"): values.values for name, values in result.data_vars.items()}
    names, contigs = cohort.samples.haplotype_names, [contig.haplotypes.contig for contig in cohort.contigs]
    changes = np.ones(len(own["contig"]), bool)
    changes[1:] = own["contig"][1:] != own["contig"][:-1]
    contig = pd.Index(contigs).get_indexer(own["contig"][changes])[np.cumsum(changes) - 1]
    head = np.flatnonzero(own["opens_tract"])[np.cumsum(own["opens_tract"]) - 1]
    order = np.lexsort((own["start"][head], own["other"][head], own["one"][head], contig))
    whole = all(contig.haplotypes.positions.dtype.kind == "i" for contig in cohort.contigs)
    table = pd.DataFrame(
        {
            "first": pd.Categorical.from_codes(own["one"][order], names),
            "second": pd.Categorical.from_codes(own["other"][order], names),
            "contig": pd.Categorical.from_codes(contig[order], contigs),
            **{name: own[name][order].astype(np.int64 if whole else np.float64) for name in ("start", "end")},
            **{name: own[name][order] for name in ("cm", "score", "age")},
            "tract": np.cumsum(own["opens_tract"][order]),
            "tract_cm": own["tract_cm"][order],
        }
    )
    table.attrs = dict(result.attrs)
    return table


def _as_hap_ibd(segments: pd.DataFrame) -> pd.DataFrame:
    """hap-ibd's eight columns: each sample and its haplotype (1 or 2), contig, start, end and cM."""
    columns = {}
    for side in ("first", "second"):
        names = segments[side].astype("category").cat
        parts = np.array([name.rsplit("_", 1) for name in names.categories], object).reshape(-1, 2)
        columns[f"{side}_sample"], columns[f"{side}_haplotype"] = parts[names.codes].T
    return pd.DataFrame(columns, segments.index).join(segments[["contig", "start", "end", "cm"]])


def write_segments(
    segments: pd.DataFrame, path: str | Path, *, format: str = "coalhmm", force: bool = False
) -> None:
    """Write `find_ibd`'s table with tabs, or commas if `path` ends in `.csv`; gzipped if it ends in `.gz`.

    The format `"hap-ibd"` has that program's columns and, like it, no header.
    """
    if format not in ("coalhmm", "hap-ibd"):
        raise InputError(f"The format is coalhmm or hap-ibd, got {format!r}.")
    table = segments.astype(dict.fromkeys(_DECIMALS, np.float64)).round(_DECIMALS)
    zipped: Any = {"method": "gzip", "compresslevel": 1} if str(path).lower().endswith(".gz") else None
    with replacing(path, force) as draft:
        (table if format == "coalhmm" else _as_hap_ibd(table)).to_csv(
            draft,
            sep="," if bare_suffix(path) == ".csv" else "\t",
            header=format == "coalhmm",
            index=False,
            compression=zipped,
        )
