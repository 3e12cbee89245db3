"""The level of a history that was fitted on a learnt map.

What such a map misses makes the fitted times a few percent too young. The mean time is known from the
pairs' diversity whatever the map is, so all times and sizes are stretched to agree with it.
"""

from dataclasses import replace

import numpy as np

from coalhmm.analyses.size_history.result import SizeEstimate
from coalhmm.data.history import SizeHistory
from coalhmm.sizes.kernel import FULL
from coalhmm.sizes.penalised import Fitted

_MOST_STRETCH = 1.1  # a wider gap has another cause, such as a few very old stretches


def _mean_time(fitted: Fitted) -> float:
    """Of the pairs and windows that were fitted, from their differences alone."""
    chunks, true, seen = fitted.likelihood.chunks, 0.0, 0.0
    for batch in chunks.batches():
        hits, codes, _ = batch.codes.sum(axis=0)
        exposure = 2 * codes * chunks.exposure / FULL
        true, seen = true + hits.sum() - batch.false_time @ exposure, seen + exposure.sum()
    return true / seen


def matching_diversity(estimate: SizeEstimate, fitted: Fitted) -> SizeEstimate:
    stretch = float(
        np.clip(_mean_time(fitted) / fitted.history().mean_time, 1 / _MOST_STRETCH, _MOST_STRETCH)
    )
    rate = estimate.recombination_rate / stretch
    record = {
        "fitted_recombination_rate": rate,
        "map_factor": fitted.rate_factor / stretch,
        "stretch": stretch,
    }
    return replace(
        estimate,
        generation=estimate.generation * stretch,
        ne=estimate.ne * stretch,
        lower=estimate.lower * stretch,
        upper=estimate.upper * stretch,
        history=SizeHistory(estimate.history.times * stretch, estimate.history.sizes * stretch),
        recombination_rate=rate,
        parameters={**estimate.parameters, **record},
    )
