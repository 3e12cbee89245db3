"""The most probable path in continuous time, by functional pruning.

With the times held fixed, the log probability is linear in the place of a breakpoint as long as the
rates stay the same and neither haplotype has a mark. So a best breakpoint lies beside a mark of one of
its two haplotypes or beside a change of rate, and no other is tried.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.jit import bare_kernel, helper
from coalhmm.xsmc.envelope import EPOCH, OLDEST, PIECE, YOUNGEST, challenge, peak
from coalhmm.xsmc.observations import Observations
from coalhmm.xsmc.prior import Density
from coalhmm.xsmc.segments import Segments

_ROOM = 48  # for the pieces of an envelope; the search starts again with more if it needs to
_LINK = np.dtype([("boundary", "i4"), ("haplotype", "i4"), ("previous", "i8"), ("time", "f8")])


class _Search(NamedTuple):
    pieces: Array  # (haplotypes, 2, room): each envelope moves between two rows
    row: Ints
    size: Ints
    bound: Floats  # no less than each haplotype's best value, which only a fresh segment can raise
    challenged: Ints  # the last boundary at which each was offered a fresh segment
    spare: Array  # two pieces
    links: Array  # the best segment that ends at each boundary tried; its piece's `start` counts these


@helper
def _observe(seen: Observations, search: _Search, window: int) -> None:
    for mark in range(seen.first_mark[window], seen.first_mark[window + 1]):
        haplotype, count = seen.haplotype[mark], seen.mismatches[mark]
        theta = seen.exposure[mark] if len(seen.exposure) else seen.theta[window]
        constant = count * math.log(theta) if count else 0.0
        if count > 1:
            constant -= math.lgamma(count + 1.0)
        pieces = search.pieces[haplotype, search.row[haplotype]]
        for index in range(search.size[haplotype]):
            piece = pieces[index]
            piece.constant += constant
            piece.power += count
            piece.offset += seen.theta[window] - theta


@helper
def _best(search: _Search, epochs: Array, reach: float, extra_power: float, likely: int, link: Any) -> float:
    """Fill `link` with the best segment that ends here. Trying the likely haplotype first rules out most."""
    best, bound = -np.inf, search.bound
    for turn in range(len(bound) + 1):
        haplotype = turn - 1 if turn else likely
        if bound[haplotype] <= best:
            continue
        pieces = search.pieces[haplotype, search.row[haplotype]]
        value, time, start = peak(pieces, search.size[haplotype], epochs, reach, extra_power)
        bound[haplotype] = value
        if value > best:
            best, link.haplotype, link.time, link.previous = value, haplotype, time, start
    return best


@helper
def _is_marked(seen: Observations, haplotype: int, first: int, stop: int) -> bool:
    found = False
    for mark in range(first, stop):
        found |= seen.haplotype[mark] == haplotype
    return found


@bare_kernel
def _search(
    seen: Observations, epochs: Array, log_mean: float, bonus: float, search: _Search
) -> tuple[int, float]:
    """The number of links and the best log probability; no links if an envelope ran out of room."""
    theta, rho, first_mark = seen.theta, seen.rho, seen.first_mark
    fresh, whole = search.spare[0], search.spare[1:]
    ceiling = peak(whole, 1, epochs, 0.0, 2.0)[0]
    reach, links, likely = 0.0, 0, 0
    last_rho, calm_rho, log_weight, restless = -1.0, 0.0, 0.0, False
    for boundary in range(1, len(theta)):
        before = boundary - 1
        reach += theta[before] + rho[before]
        if rho[before] != last_rho:
            last_rho, log_weight = rho[before], math.log(rho[before]) + bonus - log_mean
            # Where a segment of one empty window can pay for itself, any boundary may be a breakpoint.
            restless = last_rho > calm_rho and log_weight + peak(whole, 1, epochs, -last_rho, 2.0)[0] > 0
            calm_rho = calm_rho if restless else max(calm_rho, last_rho)
        everyone = (
            restless
            or boundary == 1
            or boundary == len(theta) - 1
            or theta[before] != theta[boundary]
            or not rho[before - 1] == last_rho == rho[boundary]
        )
        first, stop = first_mark[before], first_mark[boundary + 1]
        if first == stop and not everyone:
            continue
        _observe(seen, search, before)
        link = search.links[links]
        fresh.constant = _best(search, epochs, reach - last_rho, 1.0, likely, link) + log_weight
        fresh.offset, fresh.start, link.boundary, likely = reach, links, boundary, link.haplotype
        links += 1
        everyone = everyone or _is_marked(seen, likely, first, stop)
        for index in range(seen.haplotypes if everyone else stop - first):
            haplotype = index if everyone else seen.haplotype[first + index]
            if search.challenged[haplotype] == boundary:
                continue
            count, rows, row = search.size[haplotype], search.pieces[haplotype], search.row[haplotype]
            if 2 * count + 1 > search.pieces.shape[2]:
                return 0, 0.0
            search.size[haplotype] = challenge(rows[row], count, fresh, rows[row ^ 1])
            search.row[haplotype] ^= 1
            search.challenged[haplotype] = boundary
            search.bound[haplotype] = max(search.bound[haplotype], fresh.constant + ceiling)
    _observe(seen, search, len(theta) - 1)
    for haplotype in range(seen.haplotypes):
        search.bound[haplotype] = np.inf
    search.links[links].boundary = len(theta)
    return links + 1, _best(search, epochs, reach + theta[-1], 0.0, likely, search.links[links])


@bare_kernel
def _trace(links: Array, chosen: Array) -> None:
    link = len(links) - 1
    while link >= 0:
        chosen[link] = True
        link = links[link].previous


def _epochs(density: Density, haplotypes: int) -> Array:
    low, high, log_scale, _, rate = density.pieces
    used = (high > YOUNGEST) & (low < OLDEST)
    high = np.minimum(high[used], OLDEST)
    return np.rec.fromarrays(
        [high, np.log(high), log_scale[used] - np.log(haplotypes), rate[used]], EPOCH
    ).view(EPOCH, np.ndarray)


def map_path(
    seen: Observations, density: Density, edges: Floats, bonus: float = 0.0
) -> tuple[Segments, float]:
    """The path, numbered -1, and its log density with the data. Each breakpoint gains `bonus`."""
    size, room, found = seen.haplotypes, _ROOM, 0
    while not found:
        search = _Search(
            pieces=np.zeros((size, 2, room + 1), PIECE),
            row=np.zeros(size, np.int64),
            size=np.ones(size, np.int64),
            bound=np.full(size, np.inf),
            challenged=np.zeros(size, np.int64),
            spare=np.array([(OLDEST, np.log(OLDEST), 0, power, 0, -1) for power in (1, 0)], PIECE),
            links=np.empty(len(seen.theta), _LINK),
        )
        search.pieces[:, 0, 0] = search.spare[1]
        found, score = _search(seen, _epochs(density, size), np.log(density.mean), bonus, search)
        room *= 4
    chosen = np.zeros(found, np.bool_)
    _trace(search.links[:found], chosen)
    links = search.links[:found][chosen]
    ends = edges[links["boundary"]]
    generations = np.where(links["time"] > YOUNGEST, links["time"] * density.unit, 0).astype(np.float32)
    path = np.full(len(links), -1, np.int32)
    return Segments(np.append(edges[0], ends[:-1]), ends, generations, links["haplotype"].copy(), path), score
