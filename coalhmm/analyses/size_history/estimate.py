"""`estimate_size_history`: Ne(t) from sequence data or an array."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from coalhmm.analyses.size_history.level import matching_diversity
from coalhmm.analyses.size_history.recent import STEP, Curve, curve_of, extended, of_array
from coalhmm.analyses.size_history.result import SizeEstimate
from coalhmm.data.arrays import Bools
from coalhmm.data.cohort import Cohort
from coalhmm.data.diversity import watterson
from coalhmm.data.fingerprint import fingerprint
from coalhmm.data.grids import geometric
from coalhmm.data.history import Prior, SizeHistory
from coalhmm.data.pairs import ListedPairs, Pairs
from coalhmm.data.rates import RateMap
from coalhmm.errors import InputError, listing, require_choice, require_positive
from coalhmm.prepare.entry import Prepared, Source, prepare
from coalhmm.run.execution import Execution
from coalhmm.run.tasks import Replaying
from coalhmm.run.workers import start_workers
from coalhmm.run.workshop import Store, working_in
from coalhmm.sizes import chain, scales, support
from coalhmm.sizes.genome import Genome
from coalhmm.sizes.groups import Group, distinct_groups
from coalhmm.sizes.penalised import Fitted, fit_history
from coalhmm.version import __version__

logger = logging.getLogger(__name__)

METHODS = ("penalised", "xsmc")
_RATE_WINDOWS = 1e6
_PAIRS_COMPARED = 5000


class _NoHistory(InputError):
    """`cause` sums up the message, for a list of samples."""

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause


@dataclass(frozen=True)
class Estimator:
    """Prepared data with checked options, and the workers to fit them on."""

    ready: Prepared
    genome: Genome
    method: str
    rounds: int
    level: float
    generation_time: float | None
    seed: int
    helpers: Replaying
    memory: float

    @cached_property
    def _compared(self) -> ListedPairs:
        return ListedPairs(*scales.spread(self.ready.pairs, _PAIRS_COMPARED))

    def _names(self, group: Group) -> list[str]:
        samples = self.ready.cohort.samples
        owner, haplotypes = samples.owner, samples.haplotype_names
        return [
            samples.names[owner[one]]
            if owner[one] == owner[other]
            else f"{haplotypes[one]}+{haplotypes[other]}"
            for one, other in zip(*self._compared.take(group.members), strict=True)
        ]

    def pooled(self, *, or_largest_group: bool = False) -> SizeEstimate:
        """One history for all pairs. Where they plainly have several, a refusal or the largest group's."""
        groups = distinct_groups(self.genome, self._compared.first, self._compared.second)
        if not groups:
            estimate, cohort = self._of(self.ready.pairs), self.ready.cohort
            # Other pairs may have been chosen for their populations, and then are not the cohort's.
            if self.method == "penalised" and cohort.parameters["pairs"] in ("within", "all"):
                estimate = extended(estimate, cohort, self.ready.genotype_error)
            return _announced(estimate)
        listed = "; ".join(f"{own.heterozygosity:.2g} in {listing(self._names(own), 6)}" for own in groups)
        ratio = groups[-1].heterozygosity / groups[0].heterozygosity
        found = (
            f"{self.ready.cohort.source}: the samples do not share one history. Outside runs of "
            f"homozygosity, their heterozygosity is {ratio:.0f}-fold apart: {listed}."
        )
        if not or_largest_group:
            raise InputError(
                f"{found} Choose one population with --samples, or give --each for every diploid's own "
                "history (in Python, estimate_each_sample)."
            )
        largest = max(groups, key=lambda own: len(own.members))
        logger.warning("%s The pooled history is that of %s alone.", found, listing(self._names(largest), 6))
        estimate = _announced(self._of(ListedPairs(*self._compared.take(largest.members))))
        notes = {"groups": list(map(self._names, groups)), "pooled_group": self._names(largest)}
        return replace(estimate, parameters={**estimate.parameters, **notes})

    def _masked_with_repeats(self) -> list[support.Omission]:
        """Stretches of half the density at which repeats were cut out reach it by chance."""
        cohort = self.ready.cohort
        if "densest_heterozygosity" not in cohort.parameters:
            return []
        rate = cohort.exposure / sum(data.called.length for data in cohort.haplotypes)
        reason = "stretches of that age are as dense as the many collapsed repeats, and went with them"
        return [support.Omission(cohort.parameters["densest_heterozygosity"] / (4 * rate), np.inf, reason)]

    def checked_fit(self, pairs: Pairs) -> tuple[Fitted, list[support.Omission], Bools]:
        """With the times that are left out, and the intervals that remain."""
        source, most_windows = self.ready.cohort.source, _RATE_WINDOWS if self.method == "xsmc" else None
        fitted = fit_history(self.genome, pairs, self.helpers, memory=self.memory, most_windows=most_windows)
        if fitted is None or support.informed(fitted).sum() < 2:
            raise _NoHistory(
                f"{source}: the pairs' differences are too few, or too evenly spread, to give a size "
                "history. It needs a long stretch that recombines. For inbred lines, or haploids written as "
                "diploids, add --inbred.",
                "too little data",
            )
        omitted = support.omissions(fitted) + self._masked_with_repeats()
        reported = support.informed(fitted) & support.outside(omitted, chain.middles(fitted.starts))
        if reported.sum() < 2:
            raise _nothing_left(source, omitted)
        if bent := [own.youngest for own in omitted if own.youngest and own.is_misfit]:
            fitted = fitted.freed_from(min(bent))
        return fitted, omitted, reported

    def _of(self, pairs: Pairs) -> SizeEstimate:
        return self.estimate(pairs, *self.checked_fit(pairs))

    def estimate(
        self, pairs: Pairs, fitted: Fitted, omitted: list[support.Omission], reported: Bools
    ) -> SizeEstimate:
        cohort = self.ready.cohort
        trusted = fitted.history(support.outside(omitted, chain.middles(fitted.starts)))
        rate = fitted.rate_factor * self.genome.recombination_rate
        parameters: dict[str, Any] = {"method": self.method, "pairs": len(pairs), "level": self.level}
        parameters |= {"fitted_recombination_rate": rate, "version": __version__}
        parameters["times_left_out"] = [
            {"from": own.youngest, "to": own.oldest if own.oldest < np.inf else None, "reason": own.reason}
            for own in omitted
        ]
        if self.genome.has_map:
            parameters["map_factor"] = fitted.rate_factor
        if self.method == "penalised":
            generation, ne, lower, upper = _fitted_curve(fitted, reported, self.level)
            history, parameters["share_fitted"] = trusted, round(fitted.likelihood.chunks.share, 4)
            parameters["roughness"] = round(fitted.fit.roughness, 4)
        else:
            contigs = (
                replace(own, recombination=own.recombination or RateMap.flat(rate)) for own in cohort.contigs
            )
            mapped, prior = replace(cohort, contigs=tuple(contigs)), _first_prior(cohort, trusted)
            (generation, ne, lower, upper), history = self._drawn_curve(mapped, pairs, prior, omitted)
            parameters["rounds"] = self.rounds
        estimate = SizeEstimate(
            generation=generation,
            ne=ne,
            lower=lower,
            upper=upper,
            history=history,
            recombination_rate=rate,
            generation_time=self.generation_time,
            parameters={**cohort.parameters, **parameters},
        )
        is_learnt = self.method == "penalised" and cohort.parameters.get("recombination_map") == "learnt"
        return matching_diversity(estimate, fitted) if is_learnt else estimate

    def of_each_sample(self) -> dict[str, SizeEstimate]:
        samples, estimates, failed = self.ready.cohort.samples, {}, defaultdict(list)
        for index in np.flatnonzero(samples.ploidy == 2):
            try:
                estimates[samples.names[index]] = self._of(
                    ListedPairs(samples.first[[index]], samples.last[[index]])
                )
            except _NoHistory as error:
                failed[error.cause].append(samples.names[index])
        causes = "; ".join(f"{cause} for {listing(names)}" for cause, names in failed.items())
        if not estimates:
            raise InputError(
                f"{self.ready.cohort.source} has no diploid sample with enough data for a history of its own"
                + (f": {causes}." if causes else ".")
            )
        if failed:
            logger.warning("Some samples have no history of their own: %s.", causes)
        return estimates

    def _drawn_curve(
        self, cohort: Cohort, pairs: Pairs, prior: SizeHistory, omitted: list[support.Omission]
    ) -> tuple[Curve, SizeHistory]:
        from coalhmm.analyses.size_history import draws

        for turn in range(self.rounds):
            drawn = draws.draw_times(cohort, pairs, prior, self.seed + turn, self.helpers)
            prior = draws.history_of(drawn)
        times = geometric(
            *np.quantile(drawn.times, [draws.SMOOTHING / 2, 1 - draws.SMOOTHING / 2]), ratio=STEP
        )
        times = times[support.outside(omitted, times)]
        if len(times) < 2:
            raise _nothing_left(cohort.source, omitted)
        ne = draws.smoothed_sizes(drawn.times, times)
        lower, upper = np.quantile(
            draws.bootstrap_sizes(drawn, times, self.seed), [(1 - self.level) / 2, (1 + self.level) / 2], 0
        )
        return (times, ne, np.minimum(lower, ne), np.maximum(upper, ne)), prior


@contextmanager
def estimating(
    cohort: Source,
    *,
    pairs: Any = None,
    method: str = "penalised",
    rounds: int | None = None,
    level: float = 0.9,
    generation_time: float | None = None,
    genotype_error: float | None = None,
    seed: int = 1,
    execution: Execution | None = None,
    store: Store = None,
) -> Iterator[Estimator]:
    execution = execution or Execution()
    check_options(method, rounds, level, generation_time, execution)
    ready = prepare(
        cohort, data="sequence", pairs=pairs, genotype_error=genotype_error, seed=seed, needs_map=False
    )
    if pairs is None and 0 < (haploids := sum(ready.cohort.samples.ploidy == 1)) < len(
        ready.cohort.samples.names
    ):
        logger.info("Leaving out %d haploid samples, which have no pair within; see --pairs.", haploids)
    genome = Genome.of(ready.cohort)
    with working_in(store, execution) as workshop, start_workers(execution) as workers:
        if workshop:
            workshop.begin(fingerprint(__version__, genome), {})
        helpers = Replaying(workers, workshop)
        try:
            yield Estimator(
                ready,
                genome,
                method,
                rounds or 1,
                level,
                generation_time,
                seed,
                helpers,
                execution.max_memory,
            )
        except InputError:
            if workshop:  # a refused fit must not stand in the corrected command's way
                workshop.clear()
            raise


def estimate_size_history(
    cohort: Source,
    *,
    data: str = "sequence",
    pairs: Any = None,
    method: str = "penalised",
    rounds: int | None = None,
    level: float = 0.9,
    generation_time: float | None = None,
    genotype_error: float | None = None,
    seed: int = 1,
    execution: Execution | None = None,
    store: Store = None,
) -> SizeEstimate:
    """Estimate diploid Ne through time.

    Sequence needs the mutation rate, and uses a genetic map if there is one. An array needs only the map, and
    shows the last few hundred generations. A cohort's sequence with a map shows those too.

    Only times at which the fit holds are reported; `parameters["times_left_out"]` explains the others.
    Samples that plainly do not share a history are refused: see `estimate_each_sample`.

    Args:
        data: `"sequence"` if every variant of the called bases is there, `"array"` for ascertained SNPs.
        pairs: As for `decode_asmc`. By default those within individuals, which need no phase; if no sample
            is diploid, consecutive haplotypes two by two.
        method: `"penalised"` likelihood, or `"xsmc"`, the smoothed hazard of draws from XSMC's posterior.
            Only the latter uses the cohort's prior; without one, it starts from a constant size.
        rounds: For `"xsmc"`, how often to draw, each time under the last estimate; once by default.
        level: The probability of the pointwise band.
        generation_time: In years. It adds the column `years`.
        seed: For pairs chosen at random, and for the draws of `"xsmc"`.
        store: A name under which to keep the work, so that a stopped fit resumes.
    """
    options = dict(locals())
    require_choice("data", options.pop("data"), ("array", "sequence"))
    if data == "sequence":
        with estimating(**options) as estimator:
            return estimator.pooled()
    check_options(method, rounds, level, generation_time, execution)
    if pairs is not None or method != "penalised":
        raise InputError(
            "--pairs and --method are for sequence data. On an array all individuals are compared; choose "
            "them with --samples."
        )
    ready = prepare(cohort, data=data, pairs=None, genotype_error=genotype_error, seed=seed)
    return of_array(ready.cohort, genotype_error, level, generation_time)


def estimate_each_sample(cohort: Source, **options: Any) -> dict[str, SizeEstimate]:
    """`estimate_size_history` for each diploid alone, by name. Those that give none are left out."""
    with estimating(cohort, **options) as estimator:
        return estimator.of_each_sample()


def check_options(
    method: str, rounds: int | None, level: float, generation_time: float | None, execution: Execution | None
) -> None:
    if execution and execution.shard:
        raise InputError("--shard does not apply to Ne(t), since each pass of the fit needs all the data.")
    require_choice("The method", method, METHODS)
    if rounds is not None and method != "xsmc":
        raise InputError("--rounds goes with --method xsmc; the penalised fit runs until it converges.")
    if rounds is not None and rounds not in range(1, 1001):
        raise InputError(f"Need a whole number of rounds from 1 to 1,000, got {rounds}.")
    if not 0 < level < 1:
        raise InputError(f"The band's level must lie between 0 and 1, as in 0.9; got {level}.")
    if generation_time is not None:
        require_positive("The generation time", generation_time)


def in_words(times: support.Omission) -> str:
    if times.youngest and times.oldest < np.inf:
        span = f"{times.youngest:,.0f} to {times.oldest:,.0f}"
        return f"Times from {span} generations are left out: {times.reason}."
    if times.youngest:
        return f"Times over {times.youngest:,.0f} generations are left out: {times.reason}."
    if times.oldest < np.inf:
        return f"Times under {times.oldest:,.0f} generations are left out: {times.reason}."
    return f"All times are left out: {times.reason}."


def _nothing_left(source: str, omitted: list[support.Omission]) -> _NoHistory:
    words = [*map(in_words, omitted), *dict.fromkeys(own.remedy for own in omitted)]
    return _NoHistory(
        f"{source} gives no size history that can be trusted. {' '.join(words)}", "no history fits"
    )


def _announced(estimate: SizeEstimate) -> SizeEstimate:
    for own in estimate.parameters["times_left_out"]:
        logger.info("%s", in_words(support.Omission(own["from"], own["to"] or np.inf, own["reason"])))
    if (share := estimate.parameters.get("share_fitted", 1)) < 1:
        logger.info("The data are so rich that the fit used only %.2g%% of them.", 100 * share)
    return estimate


def _fitted_curve(fitted: Fitted, reported: Bools, level: float) -> Curve:
    middles = chain.middles(fitted.starts)
    return curve_of(middles, fitted.log_sizes, fitted.fit.errors, middles[reported], level)


def _first_prior(cohort: Cohort, fitted: SizeHistory) -> SizeHistory:
    if cohort.prior == "auto":
        return fitted
    if not isinstance(cohort.prior, Prior):
        return watterson(cohort)
    if len(cohort.prior.histories) > 1:
        raise InputError("One history is estimated for all pairs, so give one prior: add :POPULATION to it.")
    return cohort.prior.histories[0]
