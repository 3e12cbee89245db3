"""`estimate_size_history`: Ne(t) from sequence data."""

import logging
from dataclasses import replace
from statistics import NormalDist
from typing import Any

import numpy as np

from coalhmm.analyses.size_history import chain, scales
from coalhmm.analyses.size_history.penalised import Fitted, fit_history
from coalhmm.analyses.size_history.result import SizeEstimate
from coalhmm.data.arrays import Floats
from coalhmm.data.cohort import Cohort
from coalhmm.data.diversity import watterson
from coalhmm.data.history import Prior, SizeHistory
from coalhmm.data.pairs import Pairs
from coalhmm.data.rates import RateMap
from coalhmm.errors import InputError, require_positive
from coalhmm.io.checks import require_sequence
from coalhmm.io.selection import choose_pairs
from coalhmm.io.text import listing
from coalhmm.run.execution import Execution
from coalhmm.version import __version__

logger = logging.getLogger(__name__)

METHODS = ("penalised", "xsmc")
SUPPORT = 10.0  # segments that must coalesce on each side of a reported time
_STEP = chain.RATIO**0.25  # rows so close that reading them as steps or as a line makes no difference
_RATE_WINDOWS = 1e6

Curve = tuple[Floats, Floats, Floats, Floats, SizeHistory]


class _TooLittleData(InputError):
    pass


def estimate_size_history(
    cohort: Cohort,
    *,
    pairs: Any = None,
    method: str = "penalised",
    rounds: int | None = None,
    level: float = 0.9,
    generation_time: float | None = None,
    seed: int = 1,
    execution: Execution | None = None,
) -> SizeEstimate:
    """Estimate diploid Ne through time. It needs the mutation rate, and uses a genetic map if there is one.

    Args:
        pairs: As for `decode_asmc`. By default those within individuals, which need no phase; if no sample
            is diploid, consecutive haplotypes two by two.
        method: `"penalised"` likelihood, or `"xsmc"`, the smoothed hazard of draws from XSMC's posterior.
            Only the latter uses the cohort's prior; without one, it starts from a constant size.
        rounds: For `"xsmc"`, how often to draw, each time under the last estimate; once by default.
        level: The probability of the pointwise band.
        generation_time: In years. It adds the column `years`.
        seed: For pairs chosen at random, and for the draws of `"xsmc"`.
    """
    execution = execution or Execution()
    check_options(method, rounds, level, generation_time)
    if execution.shard or execution.scheduler:
        raise InputError("Ne(t) is fitted on one machine, so it takes no shard and no scheduler.")
    require_sequence(cohort)
    chosen = _choose(cohort, pairs, seed)
    fitted = fit_history(cohort, chosen, execution, most_windows=_RATE_WINDOWS if method == "xsmc" else None)
    if fitted is None or fitted.supported(SUPPORT)[:-1].sum() < 2:
        raise _TooLittleData(
            f"{cohort.source}: the pairs' differences are too few, or too evenly spread, to give a size "
            "history. It needs a long stretch that recombines. For inbred lines, or haploids written as "
            "diploids, add --inbred."
        )
    rate = _mean_rate(cohort, fitted.rate_factor)
    parameters: dict[str, Any] = {"method": method, "pairs": len(chosen), "level": level, "seed": seed}
    parameters |= {"fitted_recombination_rate": rate, "version": __version__}
    if cohort.contigs[0].recombination is not None:
        parameters["map_factor"] = fitted.rate_factor
    if method == "penalised":
        generation, ne, lower, upper, history = _fitted_curve(fitted, level)
        parameters["roughness"] = round(fitted.fit.roughness, 4)
    else:
        if cohort.contigs[0].recombination is None:
            contigs = tuple(replace(contig, recombination=RateMap.flat(rate)) for contig in cohort.contigs)
            cohort = replace(cohort, contigs=contigs)
        prior = _first_prior(cohort, fitted)
        curve = _drawn_curve(cohort, chosen, prior, rounds or 1, level, seed, execution.threads)
        generation, ne, lower, upper, history = curve
        parameters["rounds"] = rounds or 1
    return SizeEstimate(
        generation=generation,
        ne=ne,
        lower=lower,
        upper=upper,
        history=history,
        recombination_rate=rate,
        generation_time=generation_time,
        parameters={**cohort.parameters, **parameters},
    )


def estimate_each_sample(cohort: Cohort, **options: Any) -> dict[str, SizeEstimate]:
    """`estimate_size_history` for each diploid alone, by name. Those with too little data are left out."""
    require_sequence(cohort)
    cohort = replace(cohort, parameters={**cohort.parameters, "assume_sequence": True})
    samples, estimates, scant = cohort.samples, {}, []
    for name, ploidy, stop in zip(samples.names, samples.ploidy, np.cumsum(samples.ploidy), strict=True):
        if ploidy == 2:
            try:
                estimates[name] = estimate_size_history(cohort, pairs=[(stop - 2, stop - 1)], **options)
            except _TooLittleData:
                scant.append(name)
    if not estimates:
        raise InputError(f"{cohort.source} has no diploid sample with enough data for a history of its own.")
    if scant:
        logger.warning("Too little data for a history of their own: %s.", listing(scant))
    return estimates


def check_options(method: str, rounds: int | None, level: float, generation_time: float | None) -> None:
    if method not in METHODS:
        raise InputError(f"The method is {' or '.join(METHODS)}, got {method!r}.")
    if rounds is not None and method != "xsmc":
        raise InputError("--rounds goes with --method xsmc; the penalised fit runs until it converges.")
    if rounds is not None and rounds not in range(1, 1001):
        raise InputError(f"Need a whole number of rounds from 1 to 1,000, got {rounds}.")
    if not 0 < level < 1:
        raise InputError(f"The band's level must lie between 0 and 1, as in 0.9; got {level}.")
    if generation_time is not None:
        require_positive("The generation time", generation_time)


def _choose(cohort: Cohort, pairs: Any, seed: int) -> Pairs:
    ploidy = cohort.samples.ploidy
    if pairs is None and (ploidy == 1).all() and len(ploidy) > 1:
        pairs = [(first, first + 1) for first in range(0, len(ploidy) - 1, 2)]
    elif pairs is None and (ploidy == 1).any() and (ploidy > 1).any():
        logger.info(
            "Leaving out %d haploid samples, which have no pair within; see --pairs.", sum(ploidy == 1)
        )
    return choose_pairs(cohort, "within" if pairs is None else pairs, seed)


def _mean_rate(cohort: Cohort, factor: float) -> float:
    ends = [np.array([contig.haplotypes.start, contig.haplotypes.end]) for contig in cohort.contigs]
    morgans = sum(np.ptp(scales.genetic_map(c).at(own)) for c, own in zip(cohort.contigs, ends, strict=True))
    return float(factor * morgans / np.ptp(ends, axis=1).sum())


def _times(youngest: float, oldest: float) -> Floats:
    return np.geomspace(youngest, oldest, round(np.log(oldest / youngest) / np.log(_STEP)) + 1)


def _fitted_curve(fitted: Fitted, level: float) -> Curve:
    middles = chain.middles(fitted.starts)
    times = _times(*middles[:-1][fitted.supported(SUPPORT)[:-1]][[0, -1]])
    ne, error = (
        np.interp(np.log(times), np.log(middles), own) for own in (fitted.log_sizes, fitted.fit.errors)
    )
    margin = error * NormalDist().inv_cdf((1 + level) / 2)
    return times, np.exp(ne), np.exp(ne - margin), np.exp(ne + margin), fitted.history


def _first_prior(cohort: Cohort, fitted: Fitted) -> SizeHistory:
    if cohort.prior == "auto":
        return fitted.history
    if not isinstance(cohort.prior, Prior):
        return watterson(cohort)
    if len(cohort.prior.histories) > 1:
        raise InputError("One history is estimated for all pairs, so give one prior: add :POPULATION to it.")
    return cohort.prior.histories[0]


def _drawn_curve(
    cohort: Cohort, pairs: Pairs, prior: SizeHistory, rounds: int, level: float, seed: int, threads: int
) -> Curve:
    from coalhmm.analyses.size_history import draws

    for turn in range(rounds):
        drawn = draws.draw_times(cohort, pairs, prior, seed + turn, threads)
        prior = draws.history_of(drawn)
    times = _times(*np.quantile(drawn.times, [draws.SMOOTHING / 2, 1 - draws.SMOOTHING / 2]))
    ne = draws.smoothed_sizes(drawn.times, times)
    lower, upper = np.quantile(
        draws.bootstrap_sizes(drawn, times, seed), [(1 - level) / 2, (1 + level) / 2], 0
    )
    return times, ne, np.minimum(lower, ne), np.maximum(upper, ne), prior
