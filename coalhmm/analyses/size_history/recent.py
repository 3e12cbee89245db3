"""Ne of the last few hundred generations: what an array shows, and the young end of a sequence's curve."""

import logging
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from coalhmm.analyses.size_history.result import SizeEstimate
from coalhmm.data.arrays import Floats
from coalhmm.data.cohort import Cohort
from coalhmm.data.grids import geometric
from coalhmm.data.history import SizeHistory
from coalhmm.errors import InputError
from coalhmm.prepare.recent import WORK_FOR_ESTIMATE, Learnt, NoRecentHistory, learn_recent
from coalhmm.sizes import chain
from coalhmm.sizes.recent import STARTS, TIMES
from coalhmm.version import __version__

logger = logging.getLogger(__name__)

STEP = chain.RATIO**0.25  # rows so close that reading them as steps or as a line makes no difference
_LEAST_SEEN = 0.95  # of the heterozygotes; lost ones look like the ends of shared haplotypes

Curve = tuple[Floats, Floats, Floats, Floats]


def curve_of(middles: Floats, log_sizes: Floats, errors: Floats, span: Floats, level: float) -> Curve:
    """Times across the `span`, with the sizes and their band."""
    times = geometric(span[0], span[-1], ratio=STEP)
    ne, error = (np.interp(np.log(times), np.log(middles), own) for own in (log_sizes, errors))
    margin = error * NormalDist().inv_cdf((1 + level) / 2)
    return times, np.exp(ne), np.exp(ne - margin), np.exp(ne + margin)


def _curve(learnt: Learnt, level: float) -> Curve:
    if related := learnt.fit.sharing.related:
        logger.info("Pairs of close relatives, left out of the recent sizes: %s.", f"{related:,}")
    return curve_of(TIMES, learnt.fit.log_sizes, learnt.fit.errors, TIMES[learnt.supported], level)


def of_array(
    cohort: Cohort, genotype_error: float | None, level: float, generation_time: float | None
) -> SizeEstimate:
    try:
        learnt = learn_recent(cohort, genotype_error, WORK_FOR_ESTIMATE)
    except NoRecentHistory as cause:
        raise InputError(f"{cohort.source} gives no size history: {cause}.") from None
    generation, ne, lower, upper = _curve(learnt, level)
    bases = sum(data.end - data.start for data in cohort.haplotypes)
    parameters = {"method": "penalised", "level": level, "version": __version__, "times_left_out": []}
    return SizeEstimate(
        generation=generation,
        ne=ne,
        lower=lower,
        upper=upper,
        history=learnt.history,
        recombination_rate=sum(contig.morgans for contig in cohort.contigs) / bases,
        generation_time=generation_time,
        parameters={
            **cohort.parameters,
            **parameters,
            **learnt.parameters,
            "pairs": learnt.fit.sharing.pairs,
        },
    )


def _young_share(times: Floats, start: float, end: float) -> Floats:
    """1 before the older curve's `start`, 0 after the younger one's `end`, and falling evenly between."""
    if start >= end:
        return np.where(times < start, 1.0, 0.0)
    return np.clip(np.log(end / times) / np.log(end / start), 0, 1)


def extended(estimate: SizeEstimate, cohort: Cohort, genotype_error: float | None) -> SizeEstimate:
    """A sequence's estimate with the more recent times that its cohort shows, if there are any."""
    has_map = all(contig.recombination for contig in cohort.contigs)
    if not has_map or (cohort.noise is not None and cohort.noise.sensitivity.mean() < _LEAST_SEEN):
        return estimate
    try:
        # False heterozygotes are rare variants, which play no part here.
        learnt = learn_recent(cohort, genotype_error or 0.0, WORK_FOR_ESTIMATE)
    except NoRecentHistory as cause:
        logger.debug("Shared haplotypes add no recent times, since %s.", cause)
        return estimate
    young = _curve(learnt, estimate.parameters["level"])
    old = estimate.generation, estimate.ne, estimate.lower, estimate.upper
    start, end = old[0][0], young[0][-1]
    if start <= young[0][0]:
        return estimate

    def blended(times: Floats, recent: Floats, older: Floats) -> Floats:
        share = _young_share(times, start, end)
        return np.exp(share * np.log(recent) + (1 - share) * np.log(older))

    times = np.append(young[0][young[0] < start / STEP**0.5], old[0])
    ne, lower, upper = (
        blended(times, np.interp(times, young[0], one), np.interp(times, old[0], other))
        for one, other in zip(young[1:], old[1:], strict=True)
    )
    before, middles = estimate.history, TIMES[learnt.supported][:-1]
    later = np.append(STARTS[learnt.supported][-1], before.times[before.times > end])
    sizes = blended(middles, np.interp(middles, young[0], young[1]), before.size_at(middles))
    history = SizeHistory(
        np.concatenate([[0], STARTS[learnt.supported][1:-1], later]), np.append(sizes, before.size_at(later))
    )
    left_out = [
        {**own, "from": max(own["from"], end)}
        for own in estimate.parameters["times_left_out"]
        if (own["to"] or np.inf) > end
    ]
    notes = {**learnt.parameters, "shared_haplotypes_until": end, "times_left_out": left_out}
    return replace(
        estimate,
        generation=times,
        ne=ne,
        lower=lower,
        upper=upper,
        history=history,
        parameters={**estimate.parameters, **notes},
    )
