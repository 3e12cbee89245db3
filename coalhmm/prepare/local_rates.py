"""From the changes of coalescence time that pairs show at each step to a factor on that step's distance.

The factor is a product over three scales. Each has a gamma prior around the scale above it, and is there
only as far as the changes vary more than those of an even map do.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from coalhmm.data.arrays import Array, Bools, Floats

BROAD, MIDDLE, FINE = 243, 27, 3  # steps to each side
_VARIANCES = {BROAD: 0.25, MIDDLE: 0.17, FINE: 2.5}  # of the factors, where there are hotspots
_OUTSTANDING_VARIANCES = {BROAD: 1.0, MIDDLE: 0.5}  # around a region that stands out from an even map
_LEAST_NOISE = 1e-6  # where the pairs show nothing, rounding must not pass for a signal
_ROUNDS = 6
_INDEPENDENT_PAIRS = 4.0  # that a sample's pairs are worth, since they share one genealogy
_TOLD = 0.3  # of what the changes would say if all were known; a round moves this much further than EM's
_STEEPEST_FALL = 0.3  # of the mean rate, in a round
_UNEVEN = 1.45  # times the variance on an even map, which is only roughly that of independent steps
_CLUSTER, _BLOCKS = 9, 30  # steps that a hotspot affects; stretches that give a standard error
_HOTSPOT_ERRORS, _OUTSTANDING = 1.5, 5.0  # standard errors that show hotspots, or a single uneven region
_MEDIAN_SQUARE, _SPREAD_MARGIN = 0.455, 8.0  # of a standard Normal; about three errors of that median
_HIDDEN = 1.5  # fitted to simulations on human maps
_HOTTEST, _SHARPNESS = 10.0, 3  # a hotspot takes missing length by this power of its factor, up to a limit

# For factors, each step's changes seen and expected, as means over half of the pairs or (None) over all.
Counter = Callable[[Floats, int | None], Floats]


def nearby(values: Array, reach: int) -> Floats:
    """Sums whose weights fall evenly from 1 to 0 at `reach` steps away.

    >>> nearby(np.array([0.0, 0.0, 2.0, 0.0]), 2).tolist()
    [0.0, 1.0, 2.0, 1.0]
    """
    running = np.cumsum(np.pad(values, (reach, reach - 1)), dtype=np.float64)
    running = np.cumsum(np.append(0.0, running[reach:] - running[:-reach]))
    return (running[reach:] - running[:-reach]) / reach


def _local_rate(counts: Floats) -> Floats:
    return nearby(counts[0], BROAD) / np.maximum(nearby(counts[1], BROAD), 1e-9)


def _surplus(counts: Floats) -> Floats:
    """Changes seen beyond those expected at the rate of the region."""
    return counts[0] - counts[1] * _local_rate(counts)


def _has_hotspots(halves: list[Floats], has_mean: bool) -> bool:
    """On an even map, two halves of a sample share only single recombinations, which do not cluster."""
    one, other = map(_surplus, halves)
    clustered = nearby(one, _CLUSTER) * nearby(other, _CLUSTER) / _CLUSTER

    def exceeds(ratio: float) -> bool:
        blocks = np.array([block.sum() for block in np.array_split(clustered - ratio * one * other, _BLOCKS)])
        return bool(blocks.mean() > _HOTSPOT_ERRORS * blocks.std() / np.sqrt(_BLOCKS))

    # A bottleneck blurs one recombination over more steps, as it does what the halves do not share.
    apart = one - other
    blur = np.mean(nearby(apart, _CLUSTER) ** 2) / _CLUSTER / max(np.mean(apart**2), _LEAST_NOISE**2)
    # Without a mean, false hotspots would also make the whole map several times too long.
    return exceeds(_UNEVEN) and (has_mean or exceeds(0.95 * blur))


def _uneven_regions(counts: Floats, known: Bools, may_differ: Bools) -> dict[int, Array]:
    """The variances of a map without hotspots: what all regions show, and more where one stands out."""
    noise = np.mean(nearby(_surplus(counts), MIDDLE) ** 2) / (MIDDLE * counts[1].mean())
    rate, noise = _local_rate(counts), max(noise, _LEAST_NOISE)
    z = (rate - np.median(rate[known])) * np.sqrt(np.maximum(nearby(counts[1], BROAD), 0) / noise)
    stands_out = nearby(abs(z) > _OUTSTANDING, BROAD) > 0
    spread = np.median(z[known] ** 2) / _MEDIAN_SQUARE
    is_uneven = spread > _UNEVEN + _SPREAD_MARGIN * np.sqrt(BROAD / known.sum())
    return {
        reach: may_differ * np.where(stands_out, variance, is_uneven * _VARIANCES[BROAD] * (reach == BROAD))
        for reach, variance in _OUTSTANDING_VARIANCES.items()
    }


@dataclass(frozen=True)
class Factors:
    """`background` is `whole` without the finest scale."""

    whole: Floats
    background: Floats

    def likely_mean(self, morgans: Floats) -> float:
        """Where none is known. Hotspots hide more length the more they add to that of the best even map."""
        mean = float(self.whole @ morgans / morgans.sum())
        return mean + _HIDDEN * max(mean - 1, 0) * bool((self.whole > self.background).any())

    def with_mean(self, mean: float, morgans: Floats) -> Floats:
        """Past some strength all hotspots look alike, so the length that is missing belongs in them."""
        missing = mean * morgans.sum() - self.whole @ morgans
        heat = self.background**2 * np.clip(self.whole / self.background - 1, 0, _HOTTEST) ** _SHARPNESS
        if missing > 0 and heat @ morgans > 0:
            return self.whole + heat * missing / (heat @ morgans)
        return self.whole * mean * morgans.sum() / (self.whole @ morgans)


def learn_factors(count: Counter, known: Bools, may_differ: Bools, has_mean: bool) -> Factors | None:
    """None if the data do not demand any.

    Only the steps that are `known` count. Without hotspots, only those that `may_differ` get a factor.
    """
    whole = background = np.ones(len(known))
    halves = [count(whole, half) * known for half in (0, 1)]
    counts = (halves[0] + halves[1]) / 2
    variances: Mapping[int, Any] = (
        _VARIANCES if _has_hotspots(halves, has_mean) else _uneven_regions(counts, known, may_differ)
    )
    del halves
    if not np.any(variances[BROAD]):
        return None
    for turn in range(_ROUNDS):
        seen, expected = _INDEPENDENT_PAIRS * (count(whole, None) * known if turn else counts)
        observed, exposure = seen - (1 - _TOLD) * expected, _TOLD * expected / whole
        whole = np.full(len(known), max(observed.sum(), _STEEPEST_FALL * exposure @ whole) / exposure.sum())
        for reach, variance in variances.items():
            gained, due = (np.maximum(nearby(own, reach), 0) for own in (observed, exposure * whole))
            whole = whole * (1 + variance * gained) / (1 + variance * due)
            background = whole if reach > FINE else background
    return Factors(whole, background)
