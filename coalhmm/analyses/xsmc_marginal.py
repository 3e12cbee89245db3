"""One pair's posterior at one position, in full."""

from typing import Any

import numpy as np

from coalhmm.analyses.decode_xsmc import resolve_scale
from coalhmm.data.cohort import Cohort
from coalhmm.data.windows import window_of
from coalhmm.errors import InputError
from coalhmm.io.selection import choose_pairs
from coalhmm.io.text import listing
from coalhmm.xsmc.marginal import Marginal
from coalhmm.xsmc.observations import Track
from coalhmm.xsmc.prior import Density, GammaMixture


def xsmc_marginal(
    cohort: Cohort,
    pair: tuple[Any, Any],
    position: float,
    *,
    contig: str | None = None,
    window: float | None = None,
    prior: GammaMixture | None = None,
) -> Marginal:
    """The posterior of a pair of haplotype names or indices. See `decode_xsmc` for `window` and `prior`."""
    first, second = choose_pairs(cohort, [pair]).take(np.arange(1))
    named = {own.haplotypes.contig: own for own in cohort.contigs}
    if contig is None and len(named) == 1:
        contig = next(iter(named))
    if contig not in named:
        raise InputError(f"Choose a contig among {listing(named)}, got {contig!r}.")
    data = named[contig].haplotypes
    if not data.start <= position < data.end:
        raise InputError(f"Position {position} lies outside {contig}:{data.start:.0f}-{data.end - 1:.0f}.")
    histories, _, bases = resolve_scale(cohort, prior, window, 1)
    density = Density.of(prior or histories.histories[histories.history_of(first, second)[0]])
    track = Track.of(named[contig], bases, density.unit)
    index = int(window_of(track.edges, np.array(position)))
    return Marginal(track.observe(int(first[0]), second), density, track.edges, index)
