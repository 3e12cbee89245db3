"""The simplest estimate of a population's size."""

import numpy as np

from coalhmm.data.cohort import Cohort
from coalhmm.data.history import SizeHistory


def watterson(cohort: Cohort) -> SizeHistory:
    """The constant size that explains the number of segregating sites in sequence data."""
    theta = 0.0
    for contig in cohort.contigs:
        data = contig.haplotypes
        copies, observed = data.allele_counts
        harmonic = np.append([0.0, 0.0], np.cumsum(1 / np.arange(1, data.num_haplotypes)))
        theta += (1 / harmonic[observed[(copies > 0) & (copies < observed)]]).sum()
    # Half a site keeps the size above zero where nothing varies.
    return SizeHistory.constant(max(theta, 0.5) / (4 * cohort.exposure))
