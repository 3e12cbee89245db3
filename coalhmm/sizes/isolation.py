"""Two populations that come from one, and the coalescence rates of their pairs.

A point holds, in this order: the log size of the first population, of the second and of their ancestor in
each interval; with gene flow, minus the log of (migration rate times split time) in each interval; the log
factor on the genetic map for each kind of pair; and the log of the split time.
"""

from dataclasses import dataclass

import numpy as np

from coalhmm.data.arrays import Floats
from coalhmm.sizes.chain import regridded, widths_of

FIRST, SECOND, ACROSS = KINDS = range(3)  # of pair
ANCESTOR, ISOLATION = 2, 3  # the curves after those of FIRST and SECOND
_SQUARINGS = 5
_LEAST_HAZARD, _MOST_HAZARD = 1e-12, 200.0  # in an interval


def relative_rate(rates: Floats) -> Floats:
    """The rate of pairs across populations over the mean of those within, from (..., KINDS, intervals)."""
    return 2 * rates[..., ACROSS, :] / (rates[..., FIRST, :] + rates[..., SECOND, :])


def migrating_hazards(coalescence: Floats, migration: Floats) -> Floats:
    """(..., KINDS, intervals): the hazard that a pair of each kind meets in each interval.

    Args:
        coalescence: (..., 2, intervals): each population's rate times the interval's length.
        migration: (..., intervals): the same for a lineage's moves to the other population.
    """
    parts = 2**_SQUARINGS
    moved = -np.expm1(-2 * migration / parts) / 2
    both, one, neither = moved**2, moved * (1 - moved), (1 - moved) ** 2
    moves = np.stack([neither, both, 2 * one, both, neither, 2 * one, one, one, both + neither], axis=-1)
    half = np.exp(-np.minimum(coalescence, _MOST_HAZARD) / (2 * parts)).swapaxes(-1, -2)
    half = np.concatenate([half, np.ones_like(half[..., :1])], axis=-1)
    steps = half[..., :, None] * moves.reshape(*moved.shape, 3, 3) * half[..., None, :]
    steps = np.linalg.matrix_power(steps, parts)
    where, surviving = np.eye(3), []
    for step in np.moveaxis(steps, -3, 0):
        where = where @ step
        surviving.append(where.sum(axis=-1))
        where = where / surviving[-1][..., None]
    return -np.log(np.stack(surviving, axis=-1))


@dataclass(frozen=True, eq=False)
class Isolation:
    """A clean split or, if it `flows`, one after which lineages migrate, as often each way."""

    starts: Floats
    flows: bool

    def curve(self, number: int) -> slice:
        return slice(number * len(self.starts), (number + 1) * len(self.starts))

    def factor(self, kind: int) -> int:
        return (3 + self.flows) * len(self.starts) + kind

    def curves(self, points: Floats) -> Floats:
        return points[..., : self.factor(0)].reshape(*points.shape[:-1], -1, len(self.starts))

    def _unpacked(self, points: Floats, starts: Floats) -> tuple[Floats, Floats, Floats]:
        """Each population's coalescence rate, the migration rate, and the time apart in each interval."""
        curves, time = regridded(self.curves(points), self.starts, starts), np.exp(points[..., -1:])
        migration = np.exp(-curves[..., ISOLATION, :]) / time if self.flows else 0 * curves[..., 0, :]
        return 0.5 * np.exp(-curves[..., :3, :]), migration, np.clip(time - starts, 0, widths_of(starts))

    def rates(self, points: Floats, starts: Floats) -> Floats:
        """(..., KINDS, intervals): the mean coalescence rate of each kind of pair, on any grid."""
        (rates, migration, apart), widths = self._unpacked(points, starts), widths_of(starts)
        hazards = rates * apart[..., None, :]
        hazards[..., ACROSS, :] = 0
        if self.flows:
            hazards = migrating_hazards(hazards[..., :2, :], migration * apart)
        hazards += (rates[..., ANCESTOR, :] * (widths - apart))[..., None, :]
        return np.maximum(hazards, _LEAST_HAZARD) / widths

    def migrated(self, points: Floats, share: float = 1.0) -> Floats:
        """The chance that a lineage has migrated at all, within this `share` of the time since the split."""
        migration = self._unpacked(points, self.starts)[1]
        spent = np.clip(share * np.exp(points[..., -1:]) - self.starts, 0, widths_of(self.starts))
        return -np.expm1(-(migration * spent).sum(axis=-1))
