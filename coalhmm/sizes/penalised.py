"""The penalised fit, from a cohort to a size history. It also gives the decoders their default prior."""

from dataclasses import dataclass

import numpy as np

from coalhmm.data.arrays import Bools, Floats
from coalhmm.data.cohort import Cohort
from coalhmm.data.diversity import watterson
from coalhmm.data.history import SizeHistory
from coalhmm.data.pairs import Pairs, RandomPairs, all_pairs, pairs_within_batches
from coalhmm.errors import InputError
from coalhmm.sizes import chain, scales
from coalhmm.sizes.chunks import Chunks
from coalhmm.sizes.fit import Anchor, Fit, fit
from coalhmm.sizes.genome import Genome
from coalhmm.sizes.likelihood import ALONE, Helpers, Likelihood

_PILOT_WINDOWS = 3e5
_PRIOR_WINDOWS = 5e5
_PRIOR_PAIRS = 32
_LEAST_GAIN = 3.0  # in log likelihood, over evenly spread differences


@dataclass(frozen=True, eq=False)
class Fitted:
    """A fit with its grid of times."""

    starts: Floats
    fit: Fit

    @property
    def log_sizes(self) -> Floats:
        return self.fit.at.point[:-1]

    @property
    def rate_factor(self) -> float:
        return float(np.exp(self.fit.at.point[-1]))

    def supported(self, segments: float) -> Bools:
        """The intervals with at least so many segments at or before them, and as many at or after."""
        jumps = self.fit.at.jumps
        return (np.cumsum(jumps) >= segments) & (np.cumsum(jumps[::-1])[::-1] >= segments)

    @property
    def history(self) -> SizeHistory:
        """Beyond the data the fit is all but level, so its first and last epochs reach out there."""
        keep = self.supported(min(1.0, self.fit.at.jumps.sum() / 3))
        return SizeHistory(np.append(0.0, self.starts[keep][1:]), np.exp(self.log_sizes[keep]))


def fit_history(
    genome: Genome,
    pairs: Pairs,
    helpers: Helpers = ALONE,
    *,
    memory: float = 250e6,
    most_windows: float | None = None,
) -> Fitted | None:
    """Fit a sample of the data; then, without `most_windows`, all of it.

    None if the differences are too few, or too evenly spread, to show more than one coalescence time.
    """
    ages = scales.rough_ages(genome, pairs)
    if ages.differences < scales.FEWEST_DIFFERENCES:
        return None
    starts = chain.grid(ages.mean / 400, ages.typical * 12)
    # Even a known rate is given some slack, since the SMC' with a smooth map sees too little recombination.
    anchor = Anchor(np.log(ages.mean / 2), 0.2 if genome.has_map else 3.0)
    chunks = Chunks(genome, pairs, ages.typical, most_windows=most_windows or _PILOT_WINDOWS)
    start = np.append(np.full(len(starts), anchor.log_size), 0.0)
    likelihood = Likelihood(chunks, starts, helpers)
    pilot = Fitted(starts, fit(likelihood, start, anchor))
    if pilot.fit.at.value < likelihood.uniform_value() + _LEAST_GAIN:
        return None
    if pilot.rate_factor < 2 and (chunks.is_whole or most_windows):  # otherwise the windows were too wide
        return pilot
    chunks = Chunks(
        genome,
        pairs,
        ages.typical,
        scale=max(pilot.rate_factor, 0.5),
        most_windows=most_windows or np.inf,
        memory=memory,
    )
    likelihood = Likelihood(chunks, starts, helpers)
    return Fitted(starts, fit(likelihood, pilot.fit.at.point, anchor, pilot.fit.roughness))


def _pairs_for_prior(cohort: Cohort) -> Pairs:
    """Random pairs, as the decoders meet them; without phase, those within individuals."""
    samples = cohort.samples
    pairs: Pairs = all_pairs(samples)
    if any(contig.haplotypes.unphased for contig in cohort.contigs):
        pairs = pairs_within_batches(samples, 1)
    if not len(pairs):
        raise InputError(
            f"{cohort.source} has no pair of haplotypes from which to estimate a size history. Give "
            "--demography or --population-size (in Python: demography or population_size)."
        )
    return RandomPairs(pairs, min(len(pairs), _PRIOR_PAIRS), seed=1)


def fit_prior(cohort: Cohort) -> SizeHistory:
    """A size history for decoding sequence data, from a bounded sample of it. The same input gives the same.

    With little data it is close to constant, and with almost no differences it is Watterson's estimate.
    """
    fitted = fit_history(Genome.of(cohort), _pairs_for_prior(cohort), most_windows=_PRIOR_WINDOWS)
    return watterson(cohort) if fitted is None else fitted.history
