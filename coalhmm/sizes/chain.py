"""The SMC' along a genome as a reversible Markov chain on a fixed grid of times.

Per Morgan, the SMC' moves from time `s` to time `t` at the rate `pi(t) h(min(s, t))`, where `pi` is the
density of coalescence times. Averaging `h` over each interval keeps that form, so a step costs O(states),
and `pi` stays exactly stationary however coarse the grid or the windows are.
"""

from typing import NamedTuple

import numpy as np

from coalhmm.data.arrays import Floats, Ints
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
    return np.append(starts[1] / 2, np.sqrt(starts[1:] * (starts + widths_of(starts))[1:]))


def subdivided(starts: Floats, parts: Ints | int) -> Floats:
    """With each interval but the first and the last cut into so many `parts`, equal in log time."""
    inner = zip(starts[1:-1], starts[2:], np.broadcast_to(parts, len(starts))[1:-1], strict=True)
    return np.hstack(
        [0.0, *(start * (end / start) ** (np.arange(n) / n) for start, end, n in inner), starts[-1]]
    )


def regridded(values: Floats, starts: Floats, onto: Floats) -> Floats:
    """`values` (..., intervals of `starts`) in the intervals of `onto`, by lines in log time."""
    known, wanted = np.log(middles(starts)), np.log(middles(onto))
    return values @ np.array([np.interp(wanted, known, own) for own in np.eye(len(starts))])


def widths_of(starts: Floats) -> Floats:
    return np.diff(starts, append=starts[-1] * RATIO)


def _hazard(widths: Floats, log_sizes: Floats) -> Floats:
    """Up to the end of each interval."""
    hazard = np.cumsum(widths * 0.5 * np.exp(-log_sizes), axis=-1)
    return hazard / (1 + (hazard / _MOST_HAZARD) ** 4) ** 0.25 + 1e-7 * np.arange(1, len(widths) + 1)


def chain(starts: Floats, log_sizes: Floats, morgans: Floats | float, homes: Floats | None = None) -> Jumps:
    """The step across `morgans`. `log_sizes` (..., states) and `morgans` (..., 1) broadcast.

    Args:
        homes: (lineages, ..., states): for a pair from two populations, the log size within each. It sets
            how soon a cut lineage rejoins its own branch.
    """
    widths = widths_of(starts)
    hazard = _hazard(widths, log_sizes)
    own = np.diff(hazard, axis=-1, prepend=0.0)
    beyond = np.exp(-hazard)
    beyond[..., -1] = 0.0
    mass = np.exp(own - hazard) - beyond

    # `loose` is the branch length below a time whose cut lineage has not yet coalesced again.
    either = own + (own[None] if homes is None else np.diff(_hazard(widths, homes), axis=-1, prepend=0.0))
    flux, loose = np.empty_like(either), np.zeros(either.shape[:-1])
    kept = -np.expm1(-either)
    for i, width in enumerate(widths):
        gained = (width / either[..., i] - loose) * kept[..., i]
        flux[..., i] = width - gained
        loose = loose + gained
    down = (2 * own / either * flux).mean(axis=0) * morgans

    # A window has room for one jump. Damping both directions by the older state keeps the chain reversible.
    below = np.cumsum(down, axis=-1) - down
    jumps = np.maximum.accumulate(below + down + down / mass * beyond, axis=-1)
    damping = 1 / np.hypot(1, jumps)
    reach = damping * mass
    above = np.cumsum(reach[..., ::-1], axis=-1)[..., ::-1]
    above = np.concatenate([above[..., 1:], np.zeros_like(above[..., :1])], axis=-1)
    return Jumps(mass, down, damping, damping * below + down / mass * above)
