"""Which panel haplotype is the nearest neighbour at each typed site: XSMC with one window a site.

Two things differ from the trunk model of `decode_xsmc`. The panel's lineages merge with one another, so
the neighbour's time has the coalescent's long tail. And a mismatch can be an error as well as a mutation.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from coalhmm.analyses.imputation.matching import Typed
from coalhmm.data.arrays import Array
from coalhmm.data.grids import geometric
from coalhmm.data.history import SizeHistory
from coalhmm.data.mismatches import Windows
from coalhmm.simd.doubles import LANES, aligned
from coalhmm.xsmc import forward
from coalhmm.xsmc.nodes import Cells, Nodes
from coalhmm.xsmc.observations import LEAST_RHO, Observations, observe
from coalhmm.xsmc.posterior import Query, new_summaries, summarise

# Typed SNPs are mostly common and so old: close neighbours differ at them less often than their time says.
_LEAST_SHARE = 0.1
_FITTED_HAPLOTYPES = 8
_USUAL_SIZE, _MOST_DOUBLINGS = 1e4, 10
_NONE = np.zeros(0, np.int64)
_NO_CELLS = Cells(_NONE, _NONE, np.zeros(0), np.zeros((0, 1)))


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Called with typed sites and a target haplotype, it gives (sites, panel haplotypes) probabilities."""

    history: SizeHistory
    error: float

    def _nodes(self, size: int, theta: float) -> Nodes:
        hazard = geometric(0.04 / size, 4, count=LANES)
        lineages = 1 / (1 - (1 - 1 / size) * np.exp(-hazard / 2))
        weight = hazard * np.exp(-hazard) * lineages**3  # the density, in log hazard, of joining one of them
        time = self.history.time_of_hazard(hazard) / self.history.mean_time
        rows = aligned(4 * LANES).reshape(4, -1)
        rows[:] = (
            time,
            np.log(time + self.error / theta),
            weight / weight.sum(),
            weight * time / (weight @ time),
        )
        rows[2:] /= size
        return Nodes(*rows)

    def _chain(self, typed: Typed, target: int) -> tuple[Observations, Nodes, forward.Checkpoints]:
        sites, size = len(typed.morgans), typed.panel_size
        theta = max(typed.share, _LEAST_SHARE) * max(typed.heterozygosity, 1e-3)
        unobserved = typed.alleles[:0] if typed.unobserved is None else typed.unobserved
        edges, no_masks = np.arange(sites + 1.0), np.zeros((len(typed.alleles), 2), np.int64)
        windows = Windows(
            typed.alleles, unobserved, unobserved, np.arange(sites), edges, edges, np.zeros((0, 2)), no_masks
        )
        rho = np.maximum(
            2 * self.history.mean_time * np.diff(typed.morgans, append=typed.morgans[-1]), LEAST_RHO
        )
        seen = observe(windows, np.full(sites, theta), rho, theta, size + target, np.arange(size))
        nodes = self._nodes(size, theta)
        return seen, nodes, forward.new_checkpoints(seen, nodes)

    def log_likelihood(self, typed: Typed, target: int) -> float:
        return forward.run_forward(*self._chain(typed, target))

    def __call__(self, typed: Typed, target: int) -> Array:
        seen, nodes, saved = self._chain(typed, target)
        query = Query(np.arange(len(typed.morgans)), 1.0, np.zeros(0), _NONE, _NONE)
        out = new_summaries(query, typed.panel_size)
        summarise(seen, nodes, _NO_CELLS, saved, query, out)
        return out.neighbours


def fit_size(typed: Typed, error: float) -> float:
    """The constant size, to a factor of two, under which a few target haplotypes are most likely."""
    targets = len(typed.alleles) - typed.panel_size
    chosen = np.unique(np.linspace(0, targets - 1, _FITTED_HAPLOTYPES).astype(np.int64)).tolist()

    @cache
    def score(doublings: int) -> float:
        model = Neighbours(SizeHistory.constant(_USUAL_SIZE * 2.0**doublings), error)
        return sum(model.log_likelihood(typed.seen_by(target), target) for target in chosen)

    best, step = 0, 1 if score(1) > score(0) else -1
    while abs(best) < _MOST_DOUBLINGS and score(best + step) > score(best) + 1:
        best += step
    return _USUAL_SIZE * 2.0**best
