"""`estimate_splits`: split times and cross-coalescence rates from phased sequence."""

import logging
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from coalhmm.analyses.size_history.estimate import Estimator, check_options, estimating, in_words
from coalhmm.analyses.size_history.result import SizeEstimate
from coalhmm.analyses.split.design import Homes, choose_design, members
from coalhmm.analyses.split.result import Band, Interval, Split, SplitEstimates, half_time
from coalhmm.data.arrays import Floats
from coalhmm.data.cohort import missing_rate
from coalhmm.data.pairs import ListedPairs
from coalhmm.errors import InputError
from coalhmm.prepare.entry import Source, check_error, opened
from coalhmm.run.execution import Execution
from coalhmm.run.progress import progress_bar
from coalhmm.run.workshop import Store
from coalhmm.sizes import chain
from coalhmm.sizes.isolation import ACROSS, FIRST, SECOND, relative_rate
from coalhmm.sizes.penalised import Fitted
from coalhmm.sizes.scales import rough_ages
from coalhmm.sizes.split import SplitFit, SplitFits, fit_splits
from coalhmm.version import __version__

logger = logging.getLogger(__name__)

_DRAWS = 400
_PLAINLY_APART, _FEWEST_DIFFERENCES = 3.0, 2000
_ROWS = 4  # for each interval of the fit
_MARGIN = 4.0  # the table reaches at least this factor to either side of the split


def _require_one_population(estimator: Estimator, name: str, pairs: ListedPairs) -> None:
    """A sample of another species would pass for gene flow. Typical ages are not swayed by kinship."""
    each = [rough_ages(estimator.genome, ListedPairs(*pairs.take(np.array([i])))) for i in range(len(pairs))]
    ages = {i: own.typical for i, own in enumerate(each) if own.differences >= _FEWEST_DIFFERENCES}
    if ages and (ratio := max(ages.values()) / min(ages.values())) > _PLAINLY_APART:
        samples, odd = estimator.ready.cohort.samples, max(ages, key=ages.__getitem__)
        one, other = (samples.names[samples.owner[own[odd]]] for own in (pairs.first, pairs.second))
        raise InputError(
            f"The samples of {name} are not one population: the haplotypes of {one!r} and {other!r} differ "
            f"{ratio:.0f} times as much as some others. Check their populations."
        )


def _population(estimator: Estimator, name: str, pairs: ListedPairs) -> tuple[Fitted, SizeEstimate]:
    _require_one_population(estimator, name, pairs)
    try:
        fitted, omitted, reported = estimator.checked_fit(pairs)
    except InputError as error:
        raise InputError(f"Population {name}: {error}") from error
    for own in omitted:
        logger.info("The size of %s: %s", name, in_words(own))
    return fitted, estimator.estimate(pairs, fitted, omitted, reported)


def _time(fit: SplitFit, level: float) -> Interval:
    """The lower end is on a linear scale, so that it can reach the present."""
    margin = fit.error * NormalDist().inv_cdf((1 + level) / 2)
    return Interval(fit.time, fit.time * max(1 - margin, 0.0), fit.time * float(np.exp(margin)))


def _curves(rates: Floats) -> Floats:
    return np.array([np.minimum(relative_rate(rates), 1), rates[..., ACROSS, :]])


def _bands(fits: SplitFits, starts: Floats, level: float, seed: int) -> Floats:
    """(2, fields of `Band`, intervals): the relative and the absolute rate across the populations.

    The band of a clean split also holds the gene flow that the data could hide.
    """
    ends, rng = [_curves(fits.chosen.model.rates(fits.chosen.at.point, starts))], np.random.default_rng(seed)
    for fit in dict.fromkeys([fits.chosen, fits.flowing]):
        drawn = _curves(fit.drawn_rates(starts, _DRAWS, rng))
        ends += list(np.quantile(drawn, [(1 - level) / 2, (1 + level) / 2], axis=1))
    if fits.unsplit and not fits.is_split:
        ends.append(_curves(fits.unsplit.model.rates(fits.unsplit.at.point, starts)))
    return np.stack([ends[0], np.min(ends, axis=0), np.max(ends, axis=0)], axis=1)


def _described(fits: SplitFits, sizes: list[SizeEstimate], level: float, seed: int) -> Split:
    fit, starts = fits.chosen, chain.subdivided(fits.chosen.model.starts, _ROWS)
    times, time = chain.middles(starts), _time(fit, level)
    relative, across = _bands(fits, starts, level, seed)
    relative = relative.round(6)
    across = across * (relative > 0)
    half, latest, earliest = (half_time(times, own) for own in relative)
    youngest = min((half or fit.time) / _MARGIN, *(own.generation[0] for own in sizes))
    oldest = max(fit.time * _MARGIN, *(own.generation[-1] for own in sizes))
    shown = (times >= max(youngest, starts[1])) & (times <= min(oldest, starts[-1]))
    rates = fit.model.rates(fit.at.point, starts)[:, shown]
    return Split(
        generation=times[shown],
        rccr=Band(*relative[:, shown]),
        cross_rate=Band(*across[:, shown]),
        first_rate=rates[FIRST],
        second_rate=rates[SECOND],
        model="no split" if not fits.is_split else "gene flow" if fit.model.flows else "clean split",
        time=time if fits.is_split else time._replace(lower=0.0),
        half_time=Interval(half, earliest, latest),
        clean_time=_time(fits.clean, level),
        flow_time=_time(fits.flowing, level),
        evidence=fits.gain,
        migrated=float(fit.model.migrated(fit.at.point)),
    )


def estimate_splits(
    cohort: Source,
    populations: Homes,
    *,
    level: float = 0.9,
    generation_time: float | None = None,
    genotype_error: float | None = None,
    seed: int = 1,
    execution: Execution | None = None,
    store: Store = None,
) -> SplitEstimates:
    """Date the split of each two populations, and test for gene flow after it.

    It needs phased, haploid or inbred sequence and the mutation rate, and uses a genetic map if there is one.

    Args:
        populations: Each sample's population by its name, or a file of them. Other samples are left out.
        level: The probability of the intervals and of the pointwise bands.
        generation_time: In years. It adds columns in years.
        seed: For the choice of pairs from large samples, and for the bands.
        store: A name under which to keep the work, so that a stopped fit resumes.
    """
    unread, execution = opened(cohort), execution or Execution()
    if not unread.has_rate["mutation"]:
        raise missing_rate("mutation")
    check_options("penalised", None, level, generation_time, execution)
    check_error(genotype_error)
    read = unread.read(lambda samples: members(populations, samples.names))
    # A map learnt from a mixed sample takes the split for cold regions, which makes it young and leaky.
    read = replace(read, guidance=replace(read.guidance, learn_map=False))
    design, fitted, sizes, splits = choose_design(read, populations, seed), {}, {}, {}
    with (
        estimating(
            read,
            pairs=design.pairs,
            level=level,
            generation_time=generation_time,
            genotype_error=genotype_error,
            seed=seed,
            execution=execution,
            store=store,
        ) as estimator,
        progress_bar(len(design.across), 0, execution.progress, "splits") as count,
    ):
        for name, pairs in design.within.items():
            fitted[name], sizes[name] = _population(estimator, name, pairs)
        for names, pairs in design.across.items():
            fits = fit_splits([fitted[name] for name in names], pairs, execution.max_memory)
            if fits is None:
                raise InputError(
                    f"{read.source}: the samples of {' and '.join(names)} share too few called bases to date "
                    "their split. Call the variants of all samples together."
                )
            splits[names] = _described(fits, [sizes[name] for name in names], level, seed)
            count(1)
    notes = {
        "populations": design.samples,
        "pairs": len(design.pairs),
        "level": level,
        "version": __version__,
    }
    for note in "times_left_out", "fitted_recombination_rate":
        notes[note] = {name: own.parameters[note] for name, own in sizes.items()}
    return SplitEstimates(
        sizes=sizes,
        splits=splits,
        generation_time=generation_time,
        parameters={**estimator.ready.cohort.parameters, **notes},
    )
