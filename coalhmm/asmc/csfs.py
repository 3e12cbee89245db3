"""The conditioned sample frequency spectrum (CSFS), with no alternating sums.

The order of a coalescent's mergers is independent of its waiting times. So we find the expected time
spent with each number of lineages, below and above the pair's coalescence, and then deal descendants
to the lineages with Polya urns. Both passes through time use uniformisation.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from coalhmm.data.arrays import Array, Floats
from coalhmm.data.history import SizeHistory
from coalhmm.errors import InputError
from coalhmm.jit import kernel

MOST_SAMPLES = 1000
_EVENTS_PER_STEP = 50.0
_NEGLIGIBLE = 1e-40


class _Step(NamedTuple):
    lineages: int  # the most that can still be there
    size: float  # haploid
    weights: Floats  # Poisson probabilities of each number of uniformised events
    opens: int  # the interval that begins with this step, or -1


def log_factorials(count: int) -> Floats:
    return np.array([math.lgamma(k + 1) for k in range(count)])


def csfs(history: SizeHistory, starts: Floats, samples: int) -> Floats:
    """Expected branch lengths in generations, given that a pair coalesces in each interval.

    Entry `[i, d, u]` is the length above `d` of the pair and `u` of the other `samples - 2` haplotypes.

    >>> csfs(SizeHistory.constant(500), np.zeros(1), 2)[0, :, 0].round().tolist()
    [0.0, 2000.0, 0.0]
    """
    if not 2 <= samples <= MOST_SAMPLES:
        raise InputError(f"The CSFS needs from 2 to {MOST_SAMPLES} haplotypes, got {samples}.")
    return _csfs(
        *(tuple(values.tolist()) for values in (history.times, history.sizes, starts)), samples
    ).copy()


@functools.lru_cache(maxsize=8)
def _csfs(
    times: tuple[float, ...], sizes: tuple[float, ...], grid: tuple[float, ...], samples: int
) -> Floats:
    history, starts = SizeHistory(np.array(times), np.array(sizes)), np.array(grid)
    k = np.arange(samples + 1.0)
    merge_rate = k * (k - 1) / 2
    apart = (samples + 1) * (k - 1) / ((samples - 1) * (k + 1))  # P(pair still apart | k lineages)
    apart[:2] = 1.0
    below, lineages, steps = _towards_past(history, starts, merge_rate, apart)
    above = _towards_present(history, lineages / apart, steps, merge_rate)
    survives = np.exp(-np.diff(history.hazard(starts)))
    coalesces = -np.expm1(-np.diff(history.hazard(starts), append=np.inf))
    for i, share in enumerate(survives):
        later = len(above[i + 1])
        above[i][:later, :later] -= share * above[i + 1]
    above = [time / share for time, share in zip(above, coalesces, strict=True)]
    return np.maximum(_deal_descendants(below, above, apart / np.maximum(merge_rate, 1), samples), 0.0)


def _towards_past(
    history: SizeHistory, starts: Floats, merge_rate: Floats, apart: Floats
) -> tuple[Floats, Floats, list[_Step]]:
    """Time with k lineages below the pair's coalescence, and P(k lineages | pair apart) at `starts`."""
    most = len(merge_rate) - 1
    log_factorial = log_factorials(256)
    now, elapsed = np.zeros(most + 1), np.zeros(most + 1)
    now[most] = 1.0
    lineages, elapsed_at, discounted = np.zeros((3, len(starts), most + 1))
    cuts, steps = np.union1d(starts, history.times), []
    intervals = np.searchsorted(starts, cuts, "right") - 1
    survival = np.exp(history.hazard(starts)[intervals] - history.hazard(cuts))

    def poisson(mean: float, count: int) -> Floats:
        return np.exp(np.arange(count) * math.log(mean) - mean - log_factorial[:count])

    def tail(weights: Floats) -> Floats:
        return np.append(np.cumsum(weights[:0:-1])[::-1], 0.0)

    for cut, (i, size, alive) in enumerate(zip(intervals, 2 * history.size_at(cuts), survival, strict=True)):
        opens = i if cuts[cut] == starts[i] else -1
        if opens >= 0:
            lineages[i], elapsed_at[i] = now, elapsed
        if cut == len(cuts) - 1:
            at_least = np.cumsum((now / apart)[::-1])[::-1]
            discounted[i, 2:] += (alive * size * apart * at_least)[2:] / merge_rate[2:]
            steps.append(_Step(most, size, np.ones(1), opens))
            break
        left = (cuts[cut + 1] - cuts[cut]) / size
        while left > 0:
            fastest = merge_rate[most]
            length = min(left, _EVENTS_PER_STEP / fastest)
            count = int((fastest + 1) * length + 10 * math.sqrt((fastest + 1) * length) + 40)
            weights = poisson(fastest * length, count)
            path = _merge_repeatedly(now[: most + 1], merge_rate, count)
            patient = tail(poisson((fastest + 1) * length, count)) * (fastest / (fastest + 1)) ** np.arange(
                count
            )
            elapsed[: most + 1] += size / fastest * tail(weights) @ path
            discounted[i, : most + 1] += alive * size / (fastest + 1) * patient @ path
            now[: most + 1] = weights @ path
            steps.append(_Step(most, size, weights, opens))
            left, alive, opens = left - length, alive * math.exp(-length), -1
            while most > 2 and now[most] < _NEGLIGIBLE:
                now[most], most = 0.0, most - 1
    hazard = np.diff(history.hazard(starts), append=np.inf)[:, None]
    during = np.diff(elapsed_at, axis=0, append=elapsed_at[-1:])
    return elapsed_at + (discounted - np.exp(-hazard) * during) / -np.expm1(-hazard), lineages, steps


@kernel
def _merge_repeatedly(start: Floats, merge_rate: Floats, count: int) -> Floats:
    """The lineage count's distribution after 0, 1, ... uniformised events that spare the pair."""
    most = len(start) - 1
    path = np.zeros((count, most + 1))
    for k in range(2, most + 1):
        path[0, k] = start[k]
    for event in range(1, count):
        arriving = 0.0
        for k in range(most, 1, -1):
            leaving = path[event - 1, k] * (merge_rate[k] - 1) / merge_rate[most]
            path[event, k] = path[event - 1, k] - leaving + arriving
            arriving = leaving
    return path


def _towards_present(
    history: SizeHistory, weight: Floats, steps: list[_Step], merge_rate: Floats
) -> list[Floats]:
    """For each interval's start, `[k, j]`: time with j lineages, summed over k or more lineages then."""
    inverse = np.append([0.0, 0.0], 1 / merge_rate[2:])
    steady = np.tril(np.broadcast_to(inverse, (len(inverse),) * 2))
    ahead = 2 * history.sizes[-1] * steady
    above = []
    for most, size, weights, opens in reversed(steps):
        corner = np.s_[: most + 1, : most + 1]
        excess = ahead[corner] - size * steady[corner]
        _mix_rows(excess, merge_rate, weights[: np.flatnonzero(weights > 1e-18)[-1] + 1])
        ahead[corner] = size * steady[corner] + excess
        if opens >= 0:
            above.append(np.cumsum((weight[opens, : most + 1, None] * ahead[corner])[::-1], axis=0)[::-1])
    return above[::-1]


@kernel
def _mix_rows(matrix: Floats, merge_rate: Floats, weights: Floats) -> None:
    """Replace the lower triangle by its weighted mean over 0, 1, ... uniformised mergers.

    It goes row by row, with the row before kept for every event count, so the work stays in cache.
    """
    most = len(matrix) - 1
    before, row = np.zeros((len(weights), most + 1)), np.zeros(most + 1)
    for m in range(2, most + 1):
        share, total = merge_rate[m] / merge_rate[most], matrix[m]
        for j in range(m + 1):
            row[j], total[j] = total[j], 0.0
        for event in range(len(weights)):
            weight, fewer = weights[event], before[event]
            for j in range(m + 1):
                value = row[j]
                total[j] += weight * value
                row[j] = value + share * (fewer[j] - value)
                fewer[j] = value


def _deal_descendants(below: Floats, above: list[Floats], merger_weight: Floats, n: int) -> Floats:
    log_factorial = log_factorials(2 * n + 4)

    def urn(drawn: Array, draws: Any, own: Any, rest: Any) -> Floats:
        """Beta-binomial: P(`own` balls gain `drawn` of `draws` new ones, against `rest` balls)."""
        x = np.clip(drawn, 0, draws)
        f: Array = log_factorial
        log = f[draws] + f[own + rest - 1] - f[own - 1] - f[rest - 1] - f[draws + own + rest - 1]
        log = log + f[x + own - 1] + f[draws - x + rest - 1] - f[x] - f[draws - x]
        return np.exp(log) * (x == drawn)

    lengths = np.zeros((len(below), 3, n - 1))
    u, k = np.arange(n - 1), np.arange(2, n + 1)[:, None]
    lengths[:, 1] = below[:, 2:] @ (2 * urn(u, n - k, 2, k))
    lengths[:, 0] = below[:, 2:] @ ((k - 2) * urn(u - 1, n - k, 1, k + 1))
    for last in range(3, n + 1):  # the pair's merger took `last` lineages to one fewer
        time = (
            np.array([matrix[last, 2:last] for matrix in above if len(matrix) > last]) * merger_weight[last]
        )
        j, c, gained = np.arange(2, last)[:, None], np.arange(1, last - 1), np.arange(n - last + 1)
        rows = c[:, None]
        for d, sizes, spread, shift in (
            (0, (j - 1) * urn(c - 1, last - 1 - j, 1, j), urn(gained, n - last, rows, last + 2 - rows), 0),
            (2, urn(c - 1, last - 1 - j, 2, j - 1), urn(gained, n - last, rows + 3, last - 1 - rows), -1),
        ):
            by_total = np.zeros((len(c), n - 1))
            by_total[rows - 1, rows + shift + gained] = spread
            lengths[: len(time), d] += time @ sizes @ by_total
    return lengths
