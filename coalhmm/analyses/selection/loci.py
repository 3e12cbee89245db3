"""Significant windows, merged into loci."""

import numpy as np
import pandas as pd

from coalhmm.data.arrays import Floats, Ints

COLUMNS = ["contig", "start", "end", "windows", "top_position", "top_id", "drc", "p"]


def merge_loci(
    windows: pd.DataFrame, peak: Ints, threshold: float, sites: pd.DataFrame, drc: Floats
) -> pd.DataFrame:
    """A locus runs from the first to the last window of one `peak` with p below `threshold`.

    `sites` has the `window` (its row), `position` and `id` of each site that has a `drc`.
    """
    significant = np.flatnonzero(windows["p"].to_numpy() < threshold)
    loci = []
    for rows in np.split(significant, np.flatnonzero(np.diff(peak[significant])) + 1):
        if rows.size:
            own = windows.iloc[rows]
            first, stop = sites["window"].searchsorted([rows[0], rows[-1] + 1])
            top = sites.iloc[first + drc[first:stop].argmax()]
            place = own["contig"].iloc[0], own["start"].min(), own["end"].max()
            loci.append((*place, len(own), top["position"], top["id"], own["drc"].max(), own["p"].min()))
    return pd.DataFrame(loci, columns=COLUMNS)
