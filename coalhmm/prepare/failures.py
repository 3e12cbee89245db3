"""Records that failed FILTER: where they run together, and how many of the rest were real SNPs."""

import numpy as np

from coalhmm.data.arrays import Floats, Ints
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.mask import NOTHING, Mask
from coalhmm.prepare.stretches import Lineup

_FEWEST_FAILED, _NEGLIGIBLE = 30, 0.02
_BAD_STRETCH = 0.95  # the share of its records that fail


def failed_runs(genome: Lineup) -> Mask:
    """Stretches in which nearly every record failed FILTER, or has hardly a call."""
    data, track = genome.data, genome.data.evidence.failed
    if track is None and data.missing is None:
        return NOTHING
    observed, owner = data.allele_counts[1], genome.owner(data.positions)
    best = np.zeros(len(genome.starts), np.int64)
    np.maximum.at(best, owner, observed)
    failed = (
        np.zeros(0)
        if track is None
        else track.at[data.called.contains(track.at) | data.evidence.states_called]
    )
    at = np.append(data.positions, failed)
    order = np.argsort(at, kind="stable")
    at, is_bad = at[order], np.append(5 * observed < best[owner], np.ones(len(failed), bool))[order]
    usual = (np.count_nonzero(is_bad[1:] & ~is_bad[:-1]) + 1) / (np.count_nonzero(~is_bad) + 2)
    if not is_bad.any() or usual > 0.8:
        return NOTHING
    gains = np.log([(1 - _BAD_STRETCH) / (1 - usual), _BAD_STRETCH / max(usual, 0.01)])[is_bad * 1]
    return genome.stretches(at, gains, 0.0, 12.0)


def _frequency_classes(copies: Ints, observed: Ints, heterozygotes: Ints) -> Floats:
    """The shares of invariant sites, singletons, other sites, and those with too many heterozygotes."""
    classes = np.minimum(np.minimum(copies, observed - copies), 2)
    classes[(observed >= 6) & (heterozygotes >= 0.4 * observed)] = 3
    return np.bincount(classes, minlength=4) / len(classes)


def passing_share(data: Haplotypes, transition_share: float | None) -> float:
    """The share of the real SNPs that passed FILTER.

    Real SNPs are like those that passed. Errors are transitions one time in three, and are mostly
    singletons or shared by all. Each difference limits how many of the failed records can be real.
    """
    if (track := data.evidence.failed) is None or not data.num_sites:
        return 1.0
    beside = (data.called.contains(track.at + step) for step in (-1, 0, 1))  # a gVCF leaves out its own base
    copies, observed, heterozygotes, is_transition = track.values[np.any(list(beside), axis=0)].T
    if len(copies) < _FEWEST_FAILED:
        return 1.0
    passed = _frequency_classes(*data.allele_counts, data.heterozygote_counts)
    failed = _frequency_classes(copies, observed, heterozygotes)
    ratios = (failed + np.sqrt(failed * (1 - failed) / len(copies)))[passed > 0.15] / passed[passed > 0.15]
    real = min(1.0, ratios.min())
    if transition_share is not None and transition_share > 0.45:
        real = min(real, max(0.0, (is_transition.mean() - 1 / 3) / (transition_share - 1 / 3)))
    share = (
        data.num_sites / (data.num_sites + real * len(copies)) / (1 - min(data.evidence.failed_share, 0.9))
    )
    return share if share < 1 - _NEGLIGIBLE else 1.0
