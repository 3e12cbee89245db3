"""Ki and Terhorst's estimator: draws from XSMC's posterior, then a smoothed Nelson-Aalen hazard."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from coalhmm.data.arrays import Floats, Ints
from coalhmm.data.cohort import Cohort, Contig
from coalhmm.data.grids import geometric
from coalhmm.data.history import SizeHistory
from coalhmm.data.outputs import Request
from coalhmm.data.pairs import Pairs
from coalhmm.errors import InputError
from coalhmm.sizes.genome import Genome
from coalhmm.sizes.likelihood import ALONE, Helpers
from coalhmm.sizes.scales import spread
from coalhmm.xsmc.model import XsmcModel
from coalhmm.xsmc.scale import choose_window, mean_rates

DRAWS = 100_000
SMOOTHING = 0.02  # the share of the draws under the kernel
_MOST_PATHS = 100
_SEGMENTS = 3e6  # in all paths together, unless one path for each pair has more
_PAIRS_AVERAGED = 10_000
_BLOCKS = 100
_BOOTSTRAPS = 200


class Draws(NamedTuple):
    """Coalescence times at random called bases, sorted, with the block of genome of each."""

    times: Floats
    blocks: Ints


def _on_contig(
    model: XsmcModel, pairs: Pairs, spans: Floats, numbered: tuple[int, Contig]
) -> list[tuple[Floats, Floats]]:
    index, contig = numbered
    data, decoder, found = contig.haplotypes, model.prepare([contig], [np.zeros(0)]), []
    rng = np.random.default_rng([model.seed, index])
    count = int(np.ceil(DRAWS * spans[index] / spans.sum() / len(pairs)))
    for pair in range(len(pairs)):
        first, second = pairs.take(np.array([pair]))
        paths = decoder.decode(first, second)
        reach = np.cumsum(paths["segment_end"] - paths["segment_start"])
        along = np.sort(rng.random(count)) * reach[-1]
        row = np.searchsorted(reach, along)
        position = paths["segment_end"][row] - (reach[row] - along)
        seen = data.called_for(first[0], second[0]).contains(position)
        offset = spans[:index].sum() - data.start
        found.append((paths["segment_generations"][row[seen]], position[seen] + offset))
    return found


def draw_times(
    cohort: Cohort, pairs: Pairs, prior: SizeHistory, seed: int, helpers: Helpers = ALONE
) -> Draws:
    # One decoder serves all pairs, so it takes their mean errors.
    seen, false_time = Genome.of(cohort).call_errors(*spread(pairs, _PAIRS_AVERAGED))
    contigs = (replace(contig, mutation=contig.mutation_map.scaled(seen.mean())) for contig in cohort.contigs)
    cohort = replace(cohort, contigs=tuple(contigs), noise=None)
    mutation, recombination = mean_rates(cohort)
    spans = np.array([contig.haplotypes.end - contig.haplotypes.start for contig in cohort.contigs])
    segments = len(pairs) * (len(spans) + 2 * prior.mean_time * recombination * spans.sum())
    model = XsmcModel(
        prior=prior,
        window=choose_window(cohort, None, 2 * prior.mean_time * (mutation + recombination)),
        request=Request(()),
        paths=int(np.clip(_SEGMENTS / segments, 1, _MOST_PATHS)),
        seed=seed,
        false_time=float(np.average(false_time, weights=seen)),
    )

    found = helpers.map(partial(_on_contig, model, pairs, spans), enumerate(cohort.contigs))
    parts = [part for own in found for part in own]
    times, positions = np.concatenate(parts, axis=1)
    if len(times) < 20 / SMOOTHING:
        raise InputError(
            f"Too little of {cohort.source} is called for --method xsmc. Use the default method."
        )
    order = np.argsort(times)
    return Draws(times[order], np.minimum(positions[order] * _BLOCKS // spans.sum(), _BLOCKS - 1).astype(int))


def smoothed_sizes(draws: Floats, times: Floats, weights: Floats | None = None) -> Floats:
    """Diploid Ne at `times`: Nelson-Aalen increments over the gaps between sorted `draws`, both smoothed.

    >>> draws = np.sort(np.random.default_rng(1).exponential(20_000, 100_000))
    >>> bool(np.allclose(smoothed_sizes(draws, np.array([2e3, 2e4])), 10_000, rtol=0.1))
    True
    """
    weights = np.ones(len(draws)) if weights is None else weights
    at_risk = np.cumsum(weights[::-1])[::-1]
    increments, gaps = weights / np.maximum(at_risk, 1), np.diff(draws, prepend=0.0)
    half = round(SMOOTHING * len(draws) / 2)
    kernel = np.hamming(2 * half + 1)
    centres = np.minimum(np.searchsorted(draws, times), len(draws) - 1)

    def smooth(values: Floats) -> Floats:
        return np.lib.stride_tricks.sliding_window_view(np.pad(values, half), len(kernel))[centres] @ kernel

    return smooth(gaps) / (2 * np.maximum(smooth(increments), 1e-12))


def history_of(draws: Draws) -> SizeHistory:
    youngest, oldest = np.quantile(draws.times, [0.001, 0.999])
    edges = geometric(youngest, oldest, count=41)
    return SizeHistory(
        np.append(0.0, edges[1:-1]), smoothed_sizes(draws.times, np.sqrt(edges[1:] * edges[:-1]))
    )


def bootstrap_sizes(draws: Draws, times: Floats, seed: int) -> Floats:
    """(replicates, times): the estimate from blocks of genome drawn with replacement."""
    used, block = np.unique(draws.blocks, return_inverse=True)
    copies = np.random.default_rng(seed).multinomial(
        len(used), np.full(len(used), 1 / len(used)), _BOOTSTRAPS
    )
    return np.array([smoothed_sizes(draws.times, times, own[block].astype(float)) for own in copies])
