"""Figure 1A: one pair's posterior, from sequence and from array data.

The first two haplotypes of the European simulation over its first 3 Mb, on 48 widening intervals.
Both posteriors are narrow where the pair is closely related; the array's spreads out over older times.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import coalhmm
from evaluation.framework import Size
from evaluation.papers.accuracy import inputs as inputs
from evaluation.papers.accuracy import workload
from evaluation.papers.tracks import heat_maps, posterior_rows

PANELS = {"sequence": "Sequence", "array": "Array, 225 sites per Mb"}


def measure(size: Size) -> pd.DataFrame:
    positions, parts = np.arange(1500, size(1_000_000, 3_000_000), 3000), []
    for data, title in PANELS.items():
        dataset = workload(data, 1, size)
        result = coalhmm.decode_asmc(
            dataset.cohort, data=data, pairs=[(0, 1)], at=positions, output="posterior", times="log:48"
        )
        parts.append(posterior_rows(title, result, dataset.true_tmrca([0], [1], positions)[0]))
    return pd.concat(parts)


def draw(table: pd.DataFrame) -> Figure:
    return heat_maps(table, columns=1, size=(9, 2.3), youngest=100)
