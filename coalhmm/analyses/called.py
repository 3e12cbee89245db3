"""The bases that the analyses of sequence take as called."""

from typing import TYPE_CHECKING

import numpy as np

from coalhmm.prepare.entry import Source, as_sequence, read_cohort

if TYPE_CHECKING:
    import pandas


def called_bases(cohort: Source) -> "pandas.DataFrame":
    """A BED table: `contig`, and half-open `start` and `end` from 0. Its `attrs` say what was left out.

    With several samples it holds the bases that they share; each may have further missing calls and masks.

    >>> import coalhmm
    >>> called_bases(coalhmm.Haplotypes.from_matrix([[0, 1]], [5], span=(0, 100))).values.tolist()
    [['1', 0, 100]]
    """
    import pandas as pd

    cohort = as_sequence(read_cohort(cohort))
    every, is_alone = cohort.haplotypes, len(cohort.samples.names) == 1
    masks = [(data.called_for(0) if is_alone else data.called).shifted(-data.origin) for data in every]
    table = pd.DataFrame(
        {
            "contig": np.repeat([str(data.contig) for data in every], [len(mask.starts) for mask in masks]),
            "start": np.floor(np.concatenate([mask.starts for mask in masks])).clip(0).astype(np.int64),
            "end": np.ceil(np.concatenate([mask.ends for mask in masks])).astype(np.int64),
        }
    )
    table.attrs.update(cohort.parameters)
    return table
