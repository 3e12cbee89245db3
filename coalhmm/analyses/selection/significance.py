"""P-values from a null that is fitted with the significant loci left out."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from coalhmm.analyses.selection.null import FAMILIES, LogNormal, LogNormalOfTail, Null, effective_count
from coalhmm.data.arrays import Bools, Floats, Ints

FEWEST_WINDOWS = 100
FEWEST_PAIRS = 0.5  # expected to coalesce in a window; below this, DRC jumps with each single pair
_LEVEL_TO_LEAVE_OUT = 0.05
_MOST_ROUNDS = 30


@dataclass(frozen=True, eq=False)
class Tested:
    """`used` marks the windows behind `null`; `sparse`, that `p` is bounded by a Poisson count's."""

    p: Floats
    null: Null
    used: Bools
    independent: float
    sparse: bool


def excursions(drc: Floats, level: float, stretch: Ints) -> Ints:
    """A label for each run of windows above `level` within a `stretch`; -1 for the other windows.

    >>> excursions(np.array([2, 0, 2, 2, 2]), 1, np.array([0, 0, 0, 0, 1])).tolist()
    [0, -1, 1, 1, 2]
    """
    above = drc > level
    return np.where(above, np.cumsum(~above) + stretch, -1)


def _varies(values: Floats) -> bool:
    low, median, high = np.quantile(values, [0.15, 0.5, 0.9])
    return bool(min(median - low, high - median) > 1e-6 * median)


def assess(
    drc: Floats,
    stretch: Ints,
    *,
    pairs: int,
    family: str,
    emission: str = "csfs",
    neutral: Bools | None = None,
) -> Tested | None:
    """Fit, leave out the peaks that are significant, and fit again until nothing changes.

    Without `neutral`, the first fit uses only the lower half of the windows, so that a large sweep
    cannot hide itself. None if there are too few windows to fit, or they are alike.
    """
    candidates = np.ones(len(drc), np.bool_) if neutral is None else neutral
    if candidates.sum() < FEWEST_WINDOWS or not _varies(drc[candidates]):
        return None
    fit = (LogNormalOfTail if (family, emission) == ("lognormal", "pair") else FAMILIES[family]).fit
    used, independent = candidates, effective_count(drc[candidates])
    null = LogNormal.rough(drc) if neutral is None else fit(drc[used], independent, pairs)
    peak = excursions(drc, np.median(drc[used]), stretch)
    typical = np.median(drc[used])
    tried: set[bytes] = set()

    def as_a_count() -> Floats:
        return special.gammainc(pairs * drc, pairs * typical)

    for _ in range(_MOST_ROUNDS):
        # A peak must also stand out from the noise of the fit (Student's t) and of a count of pairs.
        allowing_for_fit = special.stdtr(independent, special.ndtri(null.tail(drc)))
        outlying = np.maximum(allowing_for_fit, as_a_count()) < _LEVEL_TO_LEAVE_OUT / len(drc)
        kept = candidates & ~np.isin(peak, peak[outlying & (peak >= 0)])
        if kept.tobytes() in tried or (tried and not _varies(drc[kept])):
            break
        tried.add(kept.tobytes())
        used = kept if _varies(drc[kept]) else used
        typical, independent = drc[used].mean(), effective_count(drc[used])
        null = fit(drc[used], independent, pairs)
    sparse = bool(pairs * typical < FEWEST_PAIRS)
    p = np.maximum(null.tail(drc), as_a_count()) if sparse else null.tail(drc)
    return Tested(p.clip(np.finfo(np.float64).tiny, 1), null, used, independent, sparse)
