"""The penalised fit, from a cohort to a size history. It also gives the decoders their default prior."""

from dataclasses import dataclass, replace

import numpy as np

from coalhmm.data.arrays import Bools, Floats
from coalhmm.data.cohort import Cohort
from coalhmm.data.diversity import watterson
from coalhmm.data.history import SizeHistory
from coalhmm.data.pairs import Pairs, RandomPairs, all_pairs, pairs_within_batches
from coalhmm.errors import InputError
from coalhmm.sizes import chain, scales
from coalhmm.sizes.bins import BinLikelihood
from coalhmm.sizes.chunks import Chunks
from coalhmm.sizes.fit import Anchor, Fit, fit
from coalhmm.sizes.genome import Genome
from coalhmm.sizes.likelihood import ALONE, Helpers, Likelihood

_PILOT_WINDOWS = 3e5
_PRIOR_WINDOWS = 5e5
_PRIOR_PAIRS = 32
# A diverse species needs many narrow windows, but past so many, more of them hardly narrow the band.
_AMPLE_WINDOWS = 1.2e7
_BASES_A_WINDOW, _PAIRS_ALLOWED_FOR = 100, 30  # a long genome, or more pairs, raise that limit
_REHEARSAL = 0.1  # a share of the windows whose fit saves passes over all of them
_SMOOTH = 0.1  # a roughness
_WIDE_BIN = 0.5  # recombinations that a pair of typical age expects in a bin
_LEAST_GAIN = 3.0  # in log likelihood, over evenly spread differences


@dataclass(frozen=True, eq=False)
class Fitted:
    """A fit with the data that it was made on."""

    likelihood: Likelihood
    fit: Fit

    @property
    def starts(self) -> Floats:
        return self.likelihood.starts

    @property
    def log_sizes(self) -> Floats:
        return self.fit.at.point[:-1]

    @property
    def rate_factor(self) -> float:
        return float(np.exp(self.fit.at.point[-1]))

    def supported(self, before: float, after: float) -> Bools:
        """The intervals with at least so many segments at or before them, and so many at or after."""
        jumps = self.fit.at.jumps
        return (np.cumsum(jumps) >= before) & (np.cumsum(jumps[::-1])[::-1] >= after)

    def freed_from(self, time: float) -> "Fitted":
        """Fitted again, so that the swings of older times do not roughen the younger ones."""
        anchor = replace(self.fit.anchor, free_from=int(np.searchsorted(self.starts, time)))
        return replace(self, fit=fit(self.likelihood, self.fit.at.point, anchor, _SMOOTH))

    def history(self, trusted: Bools | bool = True) -> SizeHistory:
        """The first and last `trusted` epochs reach out beyond the data, where the fit is all but level."""
        segments = min(1.0, self.fit.at.jumps.sum() / 3)
        keep = self.supported(segments, segments) & trusted
        return SizeHistory(np.append(0.0, self.starts[keep][1:]), np.exp(self.log_sizes[keep]))


def ample_windows(genome: Genome, pairs: Pairs) -> float:
    return max(_AMPLE_WINDOWS, max(len(pairs), _PAIRS_ALLOWED_FOR) * genome.called_bases / _BASES_A_WINDOW)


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
    start = np.append(np.full(len(starts), anchor.log_size), 0.0)

    def laid_out(windows: float, scale: float, is_wide: bool) -> Likelihood:
        chunks = Chunks(genome, pairs, ages.typical, scale=scale, most_windows=windows, memory=memory)
        return (BinLikelihood if is_wide else Likelihood)(chunks, starts, helpers)

    likelihood = laid_out(most_windows or _PILOT_WINDOWS, 1.0, False)
    pilot = Fitted(likelihood, fit(likelihood, start, anchor))
    if pilot.fit.at.value < likelihood.uniform_value() + _LEAST_GAIN:
        return None
    scale = max(pilot.rate_factor, 0.5)
    in_a_bin = 2 * ages.typical * pilot.rate_factor * genome.recombination_rate * genome.bin_size
    if is_wide := genome.bin_size > 1 and in_a_bin > _WIDE_BIN:
        likelihood = laid_out(_PILOT_WINDOWS, scale, True)
        pilot = Fitted(likelihood, fit(likelihood, np.append(start[:-1], np.log(scale)), anchor))
    # A much higher rate than was expected means that the windows were too wide.
    if (is_wide or scale < 2) and (likelihood.chunks.share == 1 or most_windows):
        return pilot
    ample = ample_windows(genome, pairs)
    stages = [most_windows or ample]
    rehearsal = _REHEARSAL * min(ample, likelihood.chunks.windows / likelihood.chunks.share * (1 + scale) / 2)
    if not most_windows and rehearsal > 2 * _PILOT_WINDOWS:
        stages.insert(0, rehearsal)
    found = pilot.fit
    for windows in stages:
        likelihood = laid_out(windows, scale, is_wide)
        found = fit(likelihood, found.at.point, anchor, found.roughness)
    return Fitted(likelihood, found)


def pairs_for_prior(cohort: Cohort) -> Pairs:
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
    fitted = fit_history(Genome.of(cohort), pairs_for_prior(cohort), most_windows=_PRIOR_WINDOWS)
    return watterson(cohort) if fitted is None else fitted.history()
