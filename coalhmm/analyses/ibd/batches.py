"""Decode many short jobs without returning to Python, whose overhead would outweigh them."""

from typing import NamedTuple

import numpy as np

from coalhmm import simd
from coalhmm.analyses.ibd.calling import EDGE, call_segments
from coalhmm.analyses.ibd.chain import Tables
from coalhmm.analyses.ibd.jobs import QUARTET
from coalhmm.analyses.ibd.layout import Layout
from coalhmm.analyses.ibd.phase import copy_leads, cut_at_flips, untangle
from coalhmm.analyses.ibd.posterior import Weights, young_posterior
from coalhmm.analyses.ibd.youngest import Youngest, shared_posterior
from coalhmm.asmc.observe import write_genotypes, write_mismatches, write_shares_seen
from coalhmm.asmc.posterior import Scratch, make_scratch
from coalhmm.asmc.sweep import Batch, Chain
from coalhmm.data import bits
from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.data.mismatches import Windows
from coalhmm.jit import helper, kernel
from coalhmm.simd import LANES


class _Memory(NamedTuple):
    """`own` and `shared` are (2, steps, lanes): the probabilities and the ages of pairs, and of quartets."""

    scratch: Scratch
    batch: Batch
    own: Array
    shared: Array
    flips: Array
    leads: Array
    calls: Floats


@helper
def _stretch(whole: Windows, first_site: Ints, start: int, stop: int) -> Windows:
    """Enough of `whole` to give the exposures of these steps."""
    low, high = max(0, first_site[start] - 1) // bits.WORD, first_site[stop] // bits.WORD + 1
    return Windows(
        whole.alleles,
        whole.unobserved,
        whole.no_calls[:, low:high],
        whole.site_window,
        whole.window_edges[start : stop + 1],
        whole.site_edges[low * bits.WORD :],
        whole.mask_edges,
        whole.mask_rows,
    )


@kernel
def _call_batches(
    model: tuple[Chain, Weights],
    youngest: Youngest | None,
    sites: tuple[Array, Array, Ints],
    windows: Windows | None,
    run: Ints,
    batches: Ints,
    memory: _Memory,
    least: float,
    profile: bool,
    rows: Floats,
) -> tuple[int, int]:
    """Returns the numbers of batches and of `rows` written. It stops at a batch that they cannot hold."""
    (chain, weights), (alleles, unobserved, first_site) = model, sites
    scratch, whole, own, shared, flips, leads, calls = memory
    spare, count = np.zeros((4, LANES), np.uint32), 0
    for number in range(len(batches)):
        first, second = batches[number, 0], batches[number, 1]
        start, stop = batches[number, 2].min(), batches[number, 3].max()
        shown = Batch(whole.symbols[start:stop], whole.seen[start:stop], whole.irregular[start:stop])
        if chain.counts:
            shown.symbols.fill(0)
            shown.irregular.fill(False)
            write_mismatches(alleles, unobserved, first, second, first_site[start:], spare, shown)
        else:
            write_genotypes(alleles, unobserved, first, second, first_site[start:stop], spare, shown.symbols)
        if windows is not None:
            write_shares_seen(_stretch(windows, first_site, start, stop), first, second, shown)
        looked_at = batches[number, 2:4] - start
        if youngest is not None:
            shared_posterior(youngest, whole, weights, start, stop, scratch, shared[0], shared[1])
            if not untangle(shown.symbols, youngest, shared[0], looked_at, EDGE * least, flips, leads):
                continue
        young_posterior(chain, whole, weights, start, stop, scratch, own[0], own[1])
        if youngest is not None:
            for track in range(2):
                copy_leads(leads, stop - start, shared[track], own[track])
        found = call_segments(own[0], own[1], run, start, looked_at, least, profile, calls)
        if found > len(calls):
            return number, count
        found = cut_at_flips(calls[:found], flips, start, batches[number], rows[count:])
        if count + found > len(rows):
            return number, count
        count += found
    return len(batches), count


def call_jobs(tables: Tables, layout: Layout, lanes: Ints, least: float, profile: bool) -> Floats:
    """The rows of `cut_at_flips`. Each `LANES` jobs make one batch."""
    idle = np.tile(lanes[-1] * [1, 1, 1, 0, 0], (-len(lanes) % LANES, 1))
    batches = np.vstack([lanes, idle]).reshape(-1, LANES, 5).transpose(0, 2, 1).copy()
    longest = int((batches[:, 3].max(axis=1) - batches[:, 2].min(axis=1)).max())
    steps, observer = len(layout.run), layout.observer
    whole = Batch(
        np.zeros((steps, LANES), np.uint8),
        np.zeros((steps * (observer.windows is not None), LANES), np.uint16),
        np.zeros(steps, np.bool_),
    )
    scratch = make_scratch(longest, len(tables.pair.rates), 0, LANES)
    sizes = longest, longest * (tables.youngest is not None)
    own, shared = (simd.aligned(2 * size).reshape(2, size, LANES) for size in sizes)
    flips, leads = np.zeros((2, LANES // QUARTET, longest), np.int8)
    sites = observer.alleles.view(np.uint32), observer.unobserved.view(np.uint32), observer.first_site
    found, room = [], len(lanes) + 8 * longest
    while len(batches):
        memory = _Memory(scratch, whole, own, shared, flips, leads, np.empty((room, 5)))
        rows, room = np.empty((room, 7)), 2 * room
        done, count = _call_batches(
            tables[:2],
            tables.youngest,
            sites,
            observer.windows,
            layout.run,
            batches,
            memory,
            least,
            profile,
            rows,
        )
        found.append(rows[:count])
        batches = batches[done:]
    return np.concatenate(found)
