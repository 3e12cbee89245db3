"""The SMC' along a genome as a reversible Markov chain on a fixed grid of times.

Per Morgan, the SMC' moves from time `s` to time `t` at the rate `pi(t) h(min(s, t))`, where `pi` is the
density of coalescence times. Averaging `h` over each interval keeps that form, so a step costs O(states),
and `pi` stays exactly stationary however coarse the grid or the windows are.
"""

from typing import NamedTuple

import numpy as np

from coalhmm.data.arrays import Floats
from coalhmm.data.grids import geometric

RATIO = 1.3  # of each interval's end to its start
_MOST_HAZARD = 25.0  # keeps every state's probability within reach of float32


class Jumps(NamedTuple):
    """A step goes from `i` to `j < i` with probability `damping[i] * down[j]`, and to `j > i` with
    probability `down[i] / mass[i] * damping[j] * mass[j]`. `leaving[i]` is the sum of both.
    """

    mass: Floats
    down: Floats
    damping: Floats
    leaving: Floats

    @property
    def matrix(self) -> Floats:
        """(..., from, to), with zeros on the diagonal."""
        lower = self.damping[..., None] * self.down[..., None, :]
        upper = (self.down / self.mass)[..., None] * (self.damping * self.mass)[..., None, :]
        return np.tril(lower, -1) + np.triu(upper, 1)


def grid(youngest: float, oldest: float) -> Floats:
    """Starts of the intervals: 0, `youngest`, and so on up to `oldest`."""
    steps = int(np.ceil(np.log(oldest / youngest) / np.log(RATIO)))
    return np.append(0.0, geometric(youngest, youngest * RATIO**steps, count=steps + 1))


def middles(starts: Floats) -> Floats:
    """The time that stands for each interval."""
    return np.append(starts[1] / 2, starts[1:] * np.sqrt(RATIO))


def chain(starts: Floats, log_sizes: Floats, morgans: Floats | float) -> Jumps:
    """The step across `morgans`. `log_sizes` (..., states) and `morgans` (..., 1) broadcast."""
    widths = np.diff(starts, append=starts[-1] * RATIO)
    hazard = np.cumsum(widths * 0.5 * np.exp(-log_sizes), axis=-1)
    hazard = hazard / (1 + (hazard / _MOST_HAZARD) ** 4) ** 0.25 + 1e-7 * np.arange(1, len(starts) + 1)
    own = np.diff(hazard, axis=-1, prepend=0.0)
    beyond = np.exp(-hazard)
    beyond[..., -1] = 0.0
    mass = np.exp(own - hazard) - beyond

    # `loose` is the branch length below a time whose cut lineage has not yet coalesced again.
    flux, loose = np.empty_like(mass), np.zeros(mass.shape[:-1])
    kept = -np.expm1(-2 * own)
    for i, width in enumerate(widths):
        gained = (width / (2 * own[..., i]) - loose) * kept[..., i]
        flux[..., i] = width - gained
        loose = loose + gained
    down = flux * morgans

    # A window has room for one jump. Damping both directions by the older state keeps the chain reversible.
    below = np.cumsum(down, axis=-1) - down
    jumps = np.maximum.accumulate(below + down + down / mass * beyond, axis=-1)
    damping = 1 / np.hypot(1, jumps)
    reach = damping * mass
    above = np.cumsum(reach[..., ::-1], axis=-1)[..., ::-1]
    above = np.concatenate([above[..., 1:], np.zeros_like(above[..., :1])], axis=-1)
    return Jumps(mass, down, damping, damping * below + down / mass * above)
