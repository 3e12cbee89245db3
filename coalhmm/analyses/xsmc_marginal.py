"""One pair's posterior at one position, in full."""

from typing import Any

import numpy as np

from coalhmm.analyses.decode_xsmc import check_model, resolve_scale
from coalhmm.data.windows import window_of
from coalhmm.errors import InputError, listing
from coalhmm.prepare.entry import Source, prepare
from coalhmm.prepare.noisy import NoiseClasses
from coalhmm.xsmc.marginal import Marginal
from coalhmm.xsmc.nodes import quadrature
from coalhmm.xsmc.observations import Track
from coalhmm.xsmc.posterior import without_errors
from coalhmm.xsmc.prior import Density, GammaMixture


def xsmc_marginal(
    cohort: Source,
    pair: tuple[Any, Any],
    position: float,
    *,
    contig: str | None = None,
    window: float | None = None,
    prior: GammaMixture | None = None,
    genotype_error: float | None = None,
) -> Marginal:
    """The posterior of a pair of haplotype names or numbers. The options are those of `decode_xsmc`."""
    check_model(cohort, prior, window)
    ready = prepare(cohort, data="sequence", pairs=[pair], genotype_error=genotype_error)
    first, second = ready.pairs.take(np.arange(1))
    named = {own.haplotypes.contig: own for own in ready.cohort.contigs}
    if contig is None and len(named) == 1:
        contig = next(iter(named))
    if contig not in named:
        raise InputError(f"Choose a contig among {listing(named)}, got {contig!r}.")
    data = named[contig].haplotypes
    if not data.start <= position < data.end:
        raise InputError(f"Position {position} lies outside {contig}:{data.start:.0f}-{data.end - 1:.0f}.")
    histories, _, bases = resolve_scale(ready, prior, window, 1)
    density = Density.of(prior or histories.histories[histories.history_of(first, second)[0]])
    classes = NoiseClasses.of(ready.cohort)
    noise = classes.kinds[classes(first, second)[0]]
    track = Track.of(noise.on(named[contig]), bases, density.unit)
    seen, index = track.observe(int(first[0]), second), int(window_of(track.edges, np.array(position)))
    if false_time := ready.false_time(noise.genotype_error) / density.unit:
        rule = quadrature(density, 1, seen.theta, seen.rho, np.zeros(0), false_time=false_time)
        seen = without_errors(seen, rule, false_time)
    parameters = {"pair": pair, "contig": contig, "position": position, "window": bases}
    return Marginal(seen, density, track.edges, index, {**ready.cohort.parameters, **parameters})
