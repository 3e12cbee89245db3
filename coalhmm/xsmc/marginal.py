"""The posterior of one pair in one window as a function of time, and its forward mixture of gammas."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from coalhmm.data.arrays import Floats
from coalhmm.errors import InputError
from coalhmm.simd.doubles import LANES
from coalhmm.xsmc import forward
from coalhmm.xsmc.nodes import Nodes, Quadrature, quadrature
from coalhmm.xsmc.observations import Observations
from coalhmm.xsmc.posterior import Query, new_summaries, summarise
from coalhmm.xsmc.prior import Density, Pieces

if TYPE_CHECKING:
    import pandas

_REFINE = 4.0
_TRACE = 1e-14  # the weight of a node that only watches
_STARTS_AT_ONCE = 2048


def check_times(generations: ArrayLike) -> Floats:
    times = np.asarray(generations, np.float64)
    if not ((times >= 0) & (times < np.inf)).all():
        raise InputError(f"Times must be finite and zero or more, got {times}.")
    return times


def check_tolerance(tolerance: float) -> None:
    if not 0 <= tolerance < 1:
        raise InputError(f"The tolerance must be from 0 to below 1, got {tolerance}.")


def _log_integrals(pieces: Pieces, shape: Floats, rate: Floats) -> Floats:
    """Of `x**(shape - 1) exp(-rate x)` over each piece, differencing whichever tail is the smaller."""
    from scipy.special import gammainc, gammaincc, gammaln

    low, high = rate * pieces.low, rate * pieces.high
    upper, lower = (
        gammaincc(shape, low) - gammaincc(shape, high),
        gammainc(shape, high) - gammainc(shape, low),
    )
    with np.errstate(divide="ignore"):
        return gammaln(shape) - shape * np.log(rate) + np.log(np.where(low > shape, upper, lower).clip(0))


@dataclass(frozen=True, eq=False)
class Marginal:
    """`coalhmm.xsmc_marginal` makes one. `edges` are those of all the contig's windows."""

    seen: Observations
    prior: Density
    edges: Floats
    window: int
    parameters: Mapping[str, Any]

    @cached_property
    def _rule(self) -> Quadrature:
        return quadrature(self.prior, 1, self.seen.theta, self.seen.rho, np.zeros(0), _REFINE)

    def density(self, generations: ArrayLike) -> Floats:
        """The posterior density, per generation, given the whole contig."""
        times = check_times(generations)
        # The recursions are exact at any time, so nodes too light to matter can ride along at these.
        x = np.pad(times.ravel() / self.prior.unit, (0, -times.size % LANES)).clip(1e-100)
        weight, size = _TRACE * np.exp(self.prior.log_density(x)), len(self._rule.nodes.time)
        nodes = Nodes(*np.hstack([self._rule.nodes, (x, np.log(x), weight, weight * x / self.prior.mean)]))
        cells = self._rule.cells._replace(first_node=size + np.arange(times.size + 1))
        each = np.arange(1, times.size + 1)
        query = Query(np.array([self.window]), self.prior.unit, np.zeros(0), each[:0], each)
        out = new_summaries(query, 0)
        summarise(self.seen, nodes, cells, forward.new_checkpoints(self.seen, nodes), query, out)
        return out.intervals.astype(np.float64).reshape(times.shape) / (_TRACE * self.prior.unit)

    def forward_mixture(self, tolerance: float = 1e-9) -> "pandas.DataFrame":
        """The distribution given the data up to and including this window: Theorem 4 of the XSMC paper.

        A row is a gamma distribution (`shape`, `rate` per generation) cut to the generations from `low` to
        `high`, with the `weight` that the segment began at position `start` and lies there. The lightest
        rows, together under `tolerance`, are left out.
        """
        import pandas

        check_tolerance(tolerance)
        seen, pieces, unit, stop = self.seen, self.prior.pieces, self.prior.unit, self.window + 1
        log_starts = np.zeros(stop + 1)
        forward.weigh_starts(
            seen, self._rule.nodes, forward.new_checkpoints(seen, self._rule.nodes), log_starts
        )
        counts = np.zeros(len(seen.theta))
        counts[np.diff(seen.first_mark) > 0] = seen.mismatches
        terms = np.zeros((3, stop))
        terms[0], terms[1] = counts[:stop], seen.theta[:stop] + np.append(seen.rho[: stop - 1], 0)
        for window in np.flatnonzero(terms[0]):
            terms[2, window] = counts[window] * math.log(seen.theta[window]) - math.lgamma(counts[window] + 1)
        power, decay, constant = np.cumsum(terms[:, ::-1], axis=1)[:, ::-1]
        constant = constant + log_starts[:-1] - log_starts[-1]
        power[1:], constant[1:] = power[1:] + 1, constant[1:] - np.log(self.prior.mean)

        tables: list[Floats] = []
        left = 1.0
        while stop and (left > tolerance / 2 or not tolerance):
            start = np.arange(max(0, stop - _STARTS_AT_ONCE), stop)[:, None]
            shape, rate = power[start] + pieces.power + 1, decay[start] + pieces.rate
            weight = np.exp(constant[start] + pieces.log_scale + _log_integrals(pieces, shape, rate))
            columns = self.edges[start], weight, shape, rate / unit, pieces.low * unit, pieces.high * unit
            tables.insert(0, np.stack(np.broadcast_arrays(*columns), axis=-1)[weight > 0])
            stop, left = int(start[0, 0]), left - weight.sum()
        rows = np.concatenate(tables)
        order = np.argsort(rows[:, 1])
        kept = np.sort(order[np.cumsum(rows[order, 1]) > tolerance / 2])
        return pandas.DataFrame(rows[kept], columns=["start", "weight", "shape", "rate", "low", "high"])
