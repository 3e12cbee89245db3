"""Significant windows, merged into loci."""

import numpy as np
import pandas as pd

from coalhmm.data.arrays import Bools, Floats, Ints

COLUMNS = ["contig", "start", "end", "windows", "top_position", "top_id", "drc", "p"]


def in_doubt(drc: Floats, peak: Ints, suspect: Bools) -> Bools:
    """The windows of each `peak` whose highest one is `suspect`.

    >>> in_doubt(np.array([3, 2, 0, 2, 3]), np.array([0, 0, -1, 1, 1]), np.arange(5) % 3 == 0).tolist()
    [True, True, False, False, False]
    """
    is_top = drc == pd.Series(drc).groupby(peak).transform("max").to_numpy()
    return np.isin(peak, peak[is_top & suspect & (peak >= 0)])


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
