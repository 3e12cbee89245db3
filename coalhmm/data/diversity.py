"""The simplest estimate of a population's size."""

import numpy as np

from coalhmm.data.cohort import Cohort
from coalhmm.data.history import SizeHistory


def watterson(cohort: Cohort) -> SizeHistory:
    """The constant size that explains the number of segregating sites in sequence data."""
    noise, theta = cohort.noise, 0.0
    lost, false_rate = (1 - noise.sensitivity.mean(), noise.false_rate.sum()) if noise else (0.0, 0.0)
    others = np.arange(1, len(cohort.samples.owner))
    # A lost heterozygote hides its site if it was the only one, and the rarer allele was the one dropped.
    expected = np.cumsum(1 / others) - lost * (1 + 1 / others) / 2
    weights = np.append([0.0, 0.0], 1 / np.maximum(expected, 0.01))
    for data in cohort.haplotypes:
        copies, observed = data.allele_counts
        theta += weights[observed[(copies > 0) & (copies < observed)]].sum()
        theta -= weights[-1] * false_rate * data.called.length
    # Half a site keeps the size above zero where nothing varies.
    return SizeHistory.constant(max(theta, 0.5) / (4 * cohort.exposure))
