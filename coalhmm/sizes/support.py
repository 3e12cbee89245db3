"""The times that a fit must not report: those that the data cannot show, and those where it does not hold."""

from typing import NamedTuple

import numpy as np

from coalhmm.data.arrays import Bools, Floats
from coalhmm.sizes.chain import middles
from coalhmm.sizes.penalised import Fitted
from coalhmm.sizes.replica import Tallies, compare
from coalhmm.sizes.scales import spread

_SEGMENTS = 10.0  # that must coalesce on each side of a reported time
_OLD_SEGMENTS, _OLD_SHARE = 500.0, 0.05  # the oldest so many, or this share if it is less
_OLD_ERROR = 0.3  # in log Ne
_FULL_BIN = 4.0  # expected differences at which nearly every bin is heterozygous
_PAIRS_AVERAGED = 10_000

# Real genomes always depart from the model a little, so a misfit must be both sure and large.
_STANDARD_ERRORS = 3.5
_DENSE_MARGIN, _SILENT_MARGIN, _CLUSTER_MARGIN = 1.5, 2.0, 1.8
_DENSE = 4.0  # times the mean density of differences
_LEAST_MISPLACED = 1e-3  # of the genome
_SWAY, _MOST_SWAY = 20.0, 0.4  # the share of genome whose times are bent, for each share that is misplaced
_SILENCE_REACH = 3.0  # a silent stretch speaks of times up to that at which it expects so many differences
_WIDER = 3  # doublings of a window, beyond the reach of a cluster
_MASK = "Give an --exclude-mask of repeats and of poorly called stretches."


class Omission(NamedTuple):
    """Generations from `youngest` to `oldest` are left out. One end is always 0 or infinite."""

    youngest: float
    oldest: float
    reason: str
    remedy: str = _MASK
    is_misfit: bool = False


def informed(fitted: Fitted) -> Bools:
    """The intervals in which enough segments coalesce.

    Old segments are short and hard to date, so their number alone does not show that a size is known.
    """
    jumps, enough = fitted.fit.at.jumps, fitted.supported(_SEGMENTS, _SEGMENTS)
    enough[-1] = False  # it has no end
    is_known = fitted.supported(0, min(_OLD_SEGMENTS, _OLD_SHARE * jumps.sum())) | (
        fitted.fit.errors < _OLD_ERROR
    )
    return enough & np.logical_or.accumulate((enough & is_known)[::-1])[::-1]


def _hidden(fitted: Fitted) -> list[Omission]:
    chunks, times, omitted = fitted.likelihood.chunks, middles(fitted.starts), []
    genome = chunks.genome
    seen, false_time = genome.call_errors(*spread(chunks.pairs, _PAIRS_AVERAGED))
    # A contig that expects no difference at some time looks the same at every younger one.
    exposures = genome.exposures
    showing = np.array([exposures[2 * time * seen.mean() * exposures >= 1].sum() for time in times])
    is_shown = np.cumsum(fitted.fit.at.jumps) * showing / exposures.sum() >= _SEGMENTS
    if not is_shown.all():
        oldest = fitted.starts[is_shown.argmax()] if is_shown.any() else np.inf
        omitted.append(
            Omission(
                0.0,
                float(oldest),
                "the contigs are too short to show them",
                "Call the variants on a longer assembly.",
            )
        )
    if (floor := float(np.median(false_time))) > 0:
        omitted.append(
            Omission(
                0.0,
                floor,
                "false heterozygotes outnumber the true ones of that age",
                "Filter the calls more strictly.",
            )
        )
    if chunks.bin_exposure:
        youngest = _FULL_BIN / (2 * chunks.bin_exposure * seen.mean())
        omitted.append(
            Omission(
                float(youngest),
                np.inf,
                "nearly every bin of that age is heterozygous",
                "Give the VCF, or narrower bins.",
            )
        )
    return omitted


def _departs(data: Floats, replica: Floats, replicas: int, margin: float) -> Bools:
    """Whether sums over regions (the first axis) differ by more than the margin, and more than by chance."""
    found, expected = data.sum(axis=0), replica.sum(axis=0)
    variance = np.maximum(((data - replica) ** 2).sum(axis=0), replicas * len(replica) * replica.var(axis=0))
    is_large = (found > margin * expected) | (expected > margin * found)
    return is_large & ((found - expected) ** 2 > _STANDARD_ERRORS**2 * variance)


def _clusters(tallies: Tallies) -> list[Omission]:
    """The fit explains clusters by a huge recombination rate, which spoils every time."""
    (close, wide), (replica_close, replica_wide) = tallies.neighbours[..., [0, _WIDER]].transpose(0, 2, 1)
    expected = replica_close * wide.sum() / max(replica_wide.sum(), 1)
    if not (close.sum() > expected.sum() > 0 and _departs(close, expected, 1, _CLUSTER_MARGIN)):
        return []
    reason = (
        f"differences lie side by side {close.sum() / expected.sum():.1f} times as often as the best history "
        "predicts, as misaligned reads and split multi-base variants make them"
    )
    return [
        Omission(0.0, np.inf, reason, "Give an --exclude-mask of the clusters of variants.", is_misfit=True)
    ]


def _stretches(tallies: Tallies, starts: Floats, mass: Floats) -> list[Omission]:
    """Dense stretches bear on the oldest times, and stretches without a difference on the youngest."""
    data, replica = tallies.exposure
    found, expected = tallies.exposure.sum(axis=1) / np.maximum(data.sum(axis=(0, 2)), 1e-300)[:, None]
    ages = tallies.differences.sum(axis=(0, 1)) / np.maximum(2 * tallies.exposure.sum(axis=(0, 1)), 1e-300)
    times, omitted = middles(starts), []
    outbred = times > mass @ times / 10
    is_dense = ages > _DENSE * np.average(times[outbred], weights=mass[outbred])
    is_dense[:, 0] = False
    misplaced = np.abs(found - expected) * is_dense * _departs(data, replica, tallies.replicas, _DENSE_MARGIN)
    if misplaced.max() > _LEAST_MISPLACED:
        worst = np.unravel_index(misplaced.argmax(), misplaced.shape)
        is_bent = np.cumsum(mass[::-1])[::-1] < min(_SWAY * misplaced[worst], _MOST_SWAY)
        reason = (
            f"one kind of stretch dense in differences makes up {found[worst]:.2%} of the data, where the "
            f"best history predicts {expected[worst]:.2%}; collapsed repeats and miscalls do that"
        )
        omitted += [Omission(float(start), np.inf, reason, is_misfit=True) for start in starts[is_bent][:1]]
    silent = np.flatnonzero(_departs(data[..., 0], replica[..., 0], tallies.replicas, _SILENT_MARGIN))
    for width in silent[:1]:
        reason = (
            f"long stretches without a difference make up {found[width, 0]:.2%} of the data, where the best "
            f"history predicts {expected[width, 0]:.2%}; uncalled stretches and recent inbreeding do that"
        )
        omitted.append(Omission(0.0, float(_SILENCE_REACH * ages[width, 0]), reason, is_misfit=True))
    return omitted


def outside(omitted: list[Omission], times: Floats) -> Bools:
    is_in = [(own.youngest <= times) & (times < own.oldest) for own in omitted]
    return ~np.any([np.zeros(len(times), bool), *is_in], axis=0)


def omissions(fitted: Fitted) -> list[Omission]:
    """What is left out of the `informed` times."""
    point = fitted.fit.at.point
    tallies, mass = compare(fitted.likelihood, point), fitted.likelihood.chain_at(point).mass
    omitted = _clusters(tallies) or _hidden(fitted) + _stretches(tallies, fitted.starts, mass)
    times = middles(fitted.starts)[informed(fitted)]
    return [own for own in omitted if not outside([own], times).all()]
