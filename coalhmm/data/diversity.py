"""The simplest estimate of a population's size."""

import numpy as np

from coalhmm.data.cohort import Cohort
from coalhmm.data.history import SizeHistory
from coalhmm.errors import InputError


def watterson(cohort: Cohort) -> SizeHistory:
    """The constant size that explains the number of segregating sites in sequence data."""
    theta = exposure = 0.0
    for contig in cohort.contigs:
        data = contig.haplotypes
        copies, observed = data.allele_counts
        harmonic = np.append([0.0, 0.0], np.cumsum(1 / np.arange(1, data.num_haplotypes)))
        theta += (1 / harmonic[observed[(copies > 0) & (copies < observed)]]).sum()
        exposure += np.diff(contig.mutation_map.within(data.called, [data.start, data.end]))[0]
    if not exposure:
        raise InputError(f"{cohort.source}: no called base can mutate, so its diversity is unknown.")
    # Half a site keeps the size above zero where nothing varies.
    return SizeHistory.constant(max(theta, 0.5) / (4 * exposure))
