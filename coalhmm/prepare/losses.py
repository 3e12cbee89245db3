"""Real variants that a call set lacks: heterozygotes with too few reads, and SNPs that failed FILTER."""

import numpy as np
from scipy import special

from coalhmm.data import bits
from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.data.evidence import DEEPEST, FEWEST_READS
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.mask import NOTHING, Mask
from coalhmm.prepare.stretches import Lineup

_FEWEST_CALLS, _FEWEST_FAILED = 100, 30
_AMPLE_READS = 12  # if nearly all heterozygotes have so many, no caller has lost any
_NEGLIGIBLE = 0.02
_RULES = (0, 0), (1, 0), (1, 1), (2, 0), (2, 1), (2, 2), (3, 1), (3, 2), (3, 3)  # reads of ALT and of REF
_SAMPLES_FOR_THE_RULE, _ROUNDS = 16, 60
_BAD_STRETCH = 0.95  # the share of its records that fail


def _detection(rules: Array, depths: Ints) -> Floats:
    """(rules, depths): the chance that a heterozygote has as many reads of each allele as a rule asks."""
    reads = np.arange(4)[:, None]
    fewer = np.cumsum(special.comb(depths, reads - 1) * 0.5**depths, axis=0)
    return np.where(depths >= rules.sum(axis=1, keepdims=True), 1 - fewer[rules].sum(axis=1), 0.0)


def _depth_distributions(counts: Floats, detection: Floats) -> Floats:
    """The negative binomial depths which, thinned by `detection`, give these counts at each depth."""
    depths, complete = np.arange(counts.shape[-1]), counts + 0 * detection
    for _ in range(_ROUNDS):
        shares = complete / complete.sum(axis=-1, keepdims=True)
        mean = np.maximum((shares * depths).sum(axis=-1, keepdims=True), 0.01)
        spread = np.maximum((shares * (depths - mean) ** 2).sum(axis=-1, keepdims=True) / mean - 1, 0)
        ratios = (mean + spread * depths[:-1]) / ((1 + spread) * depths[1:])
        fitted = np.insert(np.cumprod(ratios, axis=-1), 0, 1.0, axis=-1)
        fitted /= fitted.sum(axis=-1, keepdims=True)
        lost = fitted * (1 - detection)
        complete = counts + lost * counts.sum(axis=-1, keepdims=True) / (
            1.001 - lost.sum(axis=-1, keepdims=True)
        )
    return fitted


def sensitivities(data: Haplotypes) -> Floats:
    """The share of each individual's heterozygotes, among its calls that are not missing, that were found.

    A caller needs some reads of each allele, so the heterozygotes that it finds are too rarely shallow.
    Their depths show how many it needs, which is the same for all individuals, and how many it lost.
    """
    found, track = np.ones(len(data.samples.names)), data.evidence.call_depths
    if track is None or not data.num_sites:
        return found
    site = np.searchsorted(data.positions, track.at).clip(None, data.num_sites - 1)
    is_site = data.positions[site] == track.at
    mixed = bits.unpack(bits.take_sites(data.heterozygous, data.num_sites, site[is_site]), is_site.sum())
    each = zip(track.values[is_site].T, mixed, strict=True)
    counts = np.array([np.bincount(depths[own], minlength=DEEPEST + 1) for depths, own in each], np.float64)
    counts[:, 0] = 0  # stands for unknown
    totals = counts.sum(axis=1)
    judged = np.flatnonzero(
        (totals >= _FEWEST_CALLS) & (counts[:, :_AMPLE_READS].sum(axis=1) > 0.05 * totals)
    )
    if not judged.size:
        return found
    below = np.cumsum(counts[judged].sum(axis=0)) / totals[judged].sum()
    counts, least = (
        counts[judged, : max(_AMPLE_READS, int(np.searchsorted(below, 0.999))) + 1],
        np.argmax(below > 1e-3),
    )
    depths = np.arange(counts.shape[1])
    rules = _detection(np.array(_RULES), depths)
    rules = np.vstack([rules[0], rules * (depths >= least)])[:, None]  # a filter may ask for some depth too
    some = counts[:: 1 + len(counts) // _SAMPLES_FOR_THE_RULE]
    seen = _depth_distributions(some, rules) * np.maximum(rules, 1e-4) * (depths > 0)
    fits = special.xlogy(some, np.maximum(seen / seen.sum(axis=-1, keepdims=True), 1e-12)).sum(axis=(1, 2))
    rule = rules[fits.argmax()] if fits.argmax() else rules[1]
    fitted = _depth_distributions(counts, rule)
    # What is missing or masked for want of reads is allowed for already.
    absent = 0 if data.uncalled_sites is None else bits.row_sums(data.uncalled_sites[judged]) / data.num_sites
    allowed = np.minimum(absent, fitted[:, :least].sum(axis=1))
    if data.evidence.states_called:
        allowed = np.maximum(allowed, fitted[:, : min(least, FEWEST_READS)].sum(axis=1))
    found[judged] = (fitted * rule).sum(axis=1) / (1 - allowed)
    return np.where(found > 1 - _NEGLIGIBLE, 1.0, found)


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
    gains: Floats = np.where(
        is_bad, np.log(_BAD_STRETCH / max(usual, 0.01)), np.log((1 - _BAD_STRETCH) / (1 - usual))
    )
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
