"""Decode many short jobs without returning to Python, whose overhead would outweigh them."""

from typing import NamedTuple

import numpy as np

from coalhmm.analyses.ibd.ages import Clock, date_calls
from coalhmm.analyses.ibd.calling import EDGE, call_segments
from coalhmm.analyses.ibd.chain import Tables
from coalhmm.analyses.ibd.jobs import QUARTET
from coalhmm.analyses.ibd.layout import Layout
from coalhmm.analyses.ibd.phase import copy_leads, cut_at_flips, untangle
from coalhmm.analyses.ibd.posterior import Tracks, Weights, make_tracks, young_posterior
from coalhmm.analyses.ibd.youngest import Youngest
from coalhmm.asmc.observe import write_genotypes, write_mismatches, write_shares_seen
from coalhmm.asmc.posterior import Scratch, make_scratch
from coalhmm.asmc.sweep import Batch, Chain
from coalhmm.data import bits
from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.data.mismatches import Windows
from coalhmm.jit import helper, kernel
from coalhmm.simd import LANES


class _Memory(NamedTuple):
    """`own` is for pairs, and `shared` for the youngest of each quartet."""

    scratch: Scratch
    batch: Batch
    own: Tracks
    shared: Tracks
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
    model: tuple[Chain, Weights, Clock],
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
    (chain, weights, clock), (alleles, unobserved, first_site) = model, sites
    scratch, whole, own, shared, flips, leads, calls = memory
    spare, below, count = np.zeros((4, LANES), np.uint32), np.empty(len(chain.rates)), 0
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
            young_posterior(youngest.chain, youngest, whole, weights, start, stop, scratch, shared)
            if not untangle(
                shown.symbols, youngest, shared.probability, looked_at, EDGE * least, flips, leads
            ):
                continue
        young_posterior(chain, None, whole, weights, start, stop, scratch, own)
        if youngest is not None:
            copy_leads(leads, stop - start, shared, own)
        found = call_segments(own.probability, run, start, looked_at, least, profile, calls)
        if found > len(calls):
            return number, count
        date_calls(clock, own.posteriors, start, calls[:found], below)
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
    own, shared = (make_tracks(size, len(tables.pair.rates)) for size in sizes)
    flips, leads = np.zeros((2, LANES // QUARTET, longest), np.int8)
    sites = observer.alleles.view(np.uint32), observer.unobserved.view(np.uint32), observer.first_site
    found, room = [], len(lanes) + 8 * longest
    while len(batches):
        memory = _Memory(
            scratch, whole, own, shared, flips, leads, np.empty((room, 4 + tables.clock.columns))
        )
        rows, room = np.empty((room, 6 + tables.clock.columns)), 2 * room
        done, count = _call_batches(
            tables[:3],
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
