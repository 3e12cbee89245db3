"""Find where pairs might be IBD, without looking at every pair.

Haplotypes that are equal over a window of markers are linked in a list. Each such match is extended to
its ends, and then past miscalled alleles and phase switches for as long as that pays.
"""

from typing import NamedTuple

import numpy as np

from coalhmm.analyses.ibd.layout import Layout
from coalhmm.data import bits
from coalhmm.data.arrays import Array, Floats, Ints, Words
from coalhmm.data.mismatches import mismatch_word
from coalhmm.data.pairs import PairsBetween
from coalhmm.jit import bare_kernel, helper, kernel

_LEAST_EVIDENCE = 3.0  # mismatches that an unrelated pair expects in a window
_EVIDENCE_SHARE = 0.7  # of a usual window's, which a window across a hotspot needs too
_LONGEST = 0.02  # Morgans; longer matches are rare, so demanding them would only lose tracts
_MOST_BREAKS = 0.7  # errors, switches and missing calls expected in the shortest match
_NATS_PER_EVIDENCE = 0.7  # below 1, since linkage makes chance matches longer than independence would
_PATIENCE = 1.5  # extension stops this many miscalled alleles below its best score
_SEQUENCE_MARKERS_PER_MORGAN = 30_000
_SEQUENCE_LEAST_DIVERSITY = 0.1
_TRIM = 1.0  # by chance, a match outruns its tract by about this much evidence at each end
_SEED, _WHOLE = 0.5, 0.8  # the shares of the shortest tract that an exact and an extended match need
_MARGIN = 8  # markers


class Index(NamedTuple):
    """The markers that are searched, and the haplotypes that match in each window of them."""

    alleles: Words
    unobserved: Words  # no rows if every call is there
    morgans: Floats  # (2, markers): where a tract may be taken to start and end if a match does here
    evidence: Floats  # (markers + 1,): the mismatches that an unrelated pair expects before each marker
    windows: Ints  # (windows, 4): the first marker and the end of the window, and of its run
    following: Array  # (windows, haplotypes) int32: the next haplotype that matches, or -1
    firsts: Ints  # the haplotypes whose matches are sought
    steps: Ints  # (markers, 2): the steps to decode from and up to, if a match starts or ends here
    partner: Ints
    shortest: float  # Morgans
    error_cost: float  # nats
    switch_cost: float


def _markers(layout: Layout) -> tuple[Ints, Floats]:
    """All of an array's sites that vary. Of sequence, common ones: the rest mostly add errors."""
    diversity = layout.data.differences
    chosen = np.flatnonzero(diversity > 0)
    if layout.observer.step_site is None:
        chosen = np.flatnonzero(diversity >= _SEQUENCE_LEAST_DIVERSITY)
        cell = np.floor(layout.site_morgans[chosen] * _SEQUENCE_MARKERS_PER_MORGAN)
        chosen = chosen[np.unique(cell, return_index=True)[1]]
    return chosen, diversity[chosen]


@kernel
def _windows(
    morgans: Floats, evidence: Floats, run_edges: Ints, length: float, least: float, out: Ints
) -> int:
    """Windows of this genetic length and `least` evidence, each starting in the middle of the last."""
    count = 0
    for run in range(len(run_edges) - 1):
        start, end = run_edges[run], run_edges[run + 1]
        stop = start
        while stop < end:
            stop = middle = start + 1
            while stop < end:
                reach = min(
                    (morgans[stop] - morgans[start]) / length,
                    (evidence[stop] - evidence[start]) / least,
                )
                if reach >= 1:
                    break
                stop += 1
                middle = stop if reach < 0.5 else middle
            while start > run_edges[run] and evidence[stop] - evidence[start] < least:
                start -= 1
            out[count, 0], out[count, 1], out[count, 2], out[count, 3] = start, stop, run_edges[run], end
            start, count = middle, count + 1
    return count


@kernel
def _link(
    alleles: Words, windows: Ints, order: Ints, listed: int, keys: Words, latest: Array, following: Array
) -> None:
    """Fill `following`, through a hash table `latest` whose size is a power of two.

    The first `listed` haplotypes of `order` join the front of their lists. The others only point to them.
    """
    for window in range(len(windows)):
        start, last = windows[window, 0], windows[window, 1] - 1
        latest[:] = -1
        for place, haplotype in enumerate(order):
            key = np.uint64(0)
            for word in range(start >> 6, (last >> 6) + 1):
                value = alleles[haplotype, word]
                if word == start >> 6:
                    value &= ~np.uint64(0) << np.uint64(start & 63)
                if word == last >> 6:
                    value &= ~np.uint64(0) >> np.uint64(63 - (last & 63))
                for term in (value, np.uint64(0)):
                    key = (key ^ (key >> np.uint64(32)) ^ term) * np.uint64(0x9E3779B97F4A7C15)
            keys[haplotype] = key
            slot = np.int64(key >> np.uint64(32)) & (len(latest) - 1)
            while latest[slot] >= 0 and keys[latest[slot]] != key:
                slot = (slot + 1) & (len(latest) - 1)
            following[window, haplotype] = latest[slot]
            if place < listed:
                latest[slot] = haplotype


def build_index(
    layout: Layout,
    partner: Ints,
    shortest: float,
    error: float,
    switch: float,
    between: PairsBetween | None = None,
) -> Index:
    """An index that finds every exact match of half of `shortest` Morgans, if it holds enough markers.

    In noisy data it looks for shorter ones, so that a tract still holds an unbroken match.

    Args:
        error, switch: The chance of a miscalled allele, and of a switch at a heterozygous site.
        between: Match one group only with another.
    """
    data, (chosen, diversity) = layout.data, _markers(layout)
    alleles = filled = bits.take_sites(data.alleles, data.num_sites, chosen)
    unobserved = alleles[:0]
    if data.unobserved is not None:  # the commoner allele stands in for a missing one
        copies, observed = data.allele_counts
        unobserved = bits.take_sites(data.unobserved, data.num_sites, chosen)
        filled = (alleles & ~unobserved) | (unobserved & bits.pack((2 * copies > observed)[chosen]))
    step = np.searchsorted(layout.observer.first_site, chosen, "right") - 1
    morgans, evidence, run = layout.site_morgans[chosen], np.append(0, np.cumsum(diversity)), layout.run[step]
    run_edges = np.append(np.flatnonzero(np.diff(run, prepend=-2)), len(chosen))
    windows = np.empty((len(chosen), 4), np.int64)
    length = max(layout.mean_distance * len(layout.run), 1e-12)
    missing = 1 - data.allele_counts[1][chosen] / data.num_haplotypes
    breaks = 2 * error * len(chosen) + diversity @ (2 * switch + missing)  # of a tract along all of `length`
    shortest = min(shortest, _LONGEST, _MOST_BREAKS * length / float(breaks) if breaks > 1 else np.inf)
    usual = evidence[-1] * min(shortest / 3 / length, 1)
    least = max(_LEAST_EVIDENCE, _EVIDENCE_SHARE * usual)
    windows = windows[: _windows(morgans, evidence, run_edges, shortest / 3, least, windows)].copy()
    following = np.empty((len(windows), len(alleles)), np.int32)
    table = np.empty(2 << len(alleles).bit_length(), np.int32)
    firsts = np.arange(len(alleles)) if between is None else between.one
    listed = firsts if between is None else between.other
    order = np.append(listed[::-1], np.setdiff1d(firsts, listed))
    _link(filled, windows, order, len(listed), np.empty(len(alleles), np.uint64), table, following)

    # A match that reaches the last marker of a run is decoded to the run's end.
    step_edges = np.append(np.flatnonzero(np.diff(layout.run, prepend=-2)), len(layout.run))
    place, steps = np.searchsorted(step_edges, step, "right"), np.column_stack([step, step + 1])
    starts, lasts = run_edges[:-1], run_edges[1:] - 1
    steps[starts, 0], steps[lasts, 1] = step_edges[place[starts] - 1], step_edges[place[lasts]]
    inward = np.searchsorted(evidence, [evidence[:-1] + _TRIM, evidence[1:] - _TRIM]) - 1
    sizes = np.diff(run_edges)
    morgans = morgans[np.clip(inward, np.repeat(starts, sizes), np.repeat(lasts, sizes))]
    costs = -np.log(np.maximum([2 * error, switch], [1e-4, 1e-300]))
    return Index(
        alleles, unobserved, morgans, evidence, windows, following, firsts, steps, partner, shortest, *costs
    )


@helper
def _mismatch(index: Index, one: int, other: int, marker: int, limit: int, way: int) -> int:
    """The first mismatch from `marker` on, going right (`way` 1) or left (-1); or else `limit`."""
    while (limit - marker) * way > 0:
        found, offset = mismatch_word(index, one, other, marker >> 6), marker & 63
        if way > 0:
            found >>= np.uint64(offset)
            if found:
                return min(limit, marker + bits.lowest_one(found))
            marker += 64 - offset
        else:
            found <<= np.uint64(63 - offset)
            if found:
                return max(limit, marker - bits.leading_zeros(found))
            marker -= offset + 1
    return limit


@helper
def _extend(index: Index, one: int, other: int, at: int, limit: int, way: int) -> tuple[int, int, bool]:
    """Go on past the mismatch `at`. Returns the best end, the end of the trial, and whether it switched."""
    best_end, best, score, switched, best_switched = at, 0.0, 0.0, False, False
    while at != limit and score > best - _PATIENCE * index.error_cost:
        gain, end, choice = -np.inf, at, 0
        for option in range(3):
            a = index.partner[one] if option == 1 else one
            b = index.partner[other] if option == 2 else other
            if option and (a == b or (a == one and b == other)):
                continue
            reached = _mismatch(index, a, b, at if option else at + way, limit, way)
            own = _NATS_PER_EVIDENCE * abs(
                index.evidence[reached + (way < 0)] - index.evidence[at + (way < 0)]
            )
            own -= index.switch_cost if option else index.error_cost
            if own > gain and reached != at:
                gain, end, choice = own, reached, option
        one = index.partner[one] if choice == 1 else one
        other = index.partner[other] if choice == 2 else other
        at, score, switched = end, score + gain, switched or choice > 0
        if score > best:
            best_end, best, best_switched = at, score, switched
    return best_end, at, best_switched


@bare_kernel
def _search(index: Index, low: int, high: int, reached: Ints, out: Ints) -> int:
    """Write candidates to `out` while it has room, and count them all."""
    count = 0
    for number in range(low, high):
        one, base = index.firsts[number], (number - low) * len(index.evidence)  # `reached` needs no clearing
        for window in range(len(index.windows)):
            start, stop = index.windows[window, 0], index.windows[window, 1]
            before, after = index.windows[window, 2] - 1, index.windows[window, 3]
            other = one
            while index.following[window, other] >= 0:
                other = index.following[window, other]
                if reached[other] >= base + stop:
                    continue
                left = _mismatch(index, one, other, start - 1, before, -1)
                right = _mismatch(index, one, other, stop, after, 1)
                reached[other] = base + right
                if index.morgans[1, right - 1] - index.morgans[0, left + 1] < index.shortest * _SEED:
                    continue
                left, far_left, switched_left = _extend(index, one, other, left, before, -1)
                right, far_right, switched_right = _extend(index, one, other, right, after, 1)
                if index.morgans[1, right - 1] - index.morgans[0, left + 1] < index.shortest * _WHOLE:
                    continue
                if not switched_right:
                    reached[other] = base + right
                if count < len(out):
                    out[count, 0], out[count, 1] = min(one, other), max(one, other)
                    out[count, 4] = switched_left or switched_right
                    out[count, 2] = index.steps[max(far_left - _MARGIN, before + 1), 0]
                    out[count, 3] = index.steps[min(far_right + _MARGIN, after - 1), 1]
                count += 1
    return count


def find_matches(index: Index, low: int, high: int) -> Ints:
    """The matches of `index.firsts[low:high]` with later haplotypes, or with those of the other group.

    Each row has the two haplotypes, the steps to decode from and up to, and whether the phase switched.
    """
    room = 1 << 20
    while True:
        found = np.empty((room, 5), np.int64)
        room = _search(index, low, high, np.zeros(len(index.alleles), np.int64), found)
        if room <= len(found):
            return found[:room]
