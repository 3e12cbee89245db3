"""Heterozygotes that were lost for want of reads."""

from functools import cache

import numpy as np
from scipy import special

from coalhmm.data import bits
from coalhmm.data.arrays import Array, Bools, Floats, Ints, Words
from coalhmm.data.evidence import AMPLE_READS, DEEPEST, FEWEST_READS
from coalhmm.data.haplotypes import Haplotypes

_FEWEST_CALLS = 100
_NEGLIGIBLE = 0.02
_RULES = (0, 0), (1, 0), (1, 1), (2, 0), (2, 1), (2, 2), (3, 1), (3, 2), (3, 3)  # reads of ALT and of REF
_SAMPLES_FOR_THE_RULE, _ROUNDS = 16, 60
_WIDEST = 0.2  # the squared variation of depth along a genome; beyond it, the unseen part has no bound


def _detection(rules: Array, depths: Ints) -> Floats:
    """(rules, depths): the chance that a heterozygote has as many reads of each allele as a rule asks."""
    reads = np.arange(4)[:, None]
    fewer = np.cumsum(special.comb(depths, reads - 1) * 0.5**depths, axis=0)
    return np.where(depths >= rules.sum(axis=1, keepdims=True), 1 - fewer[rules].sum(axis=1), 0.0)


def _depth_distributions(counts: Floats, detection: Floats) -> Floats:
    """The negative binomial depths which, thinned by `detection`, give these counts at each depth."""
    depths, is_seen = np.arange(counts.shape[-1]), detection > 0
    complete = weighted = is_seen * counts / np.where(is_seen, detection, 1)
    for _ in range(_ROUNDS):
        shares = complete / np.maximum(complete.sum(axis=-1, keepdims=True), 1e-9)
        mean = np.maximum((shares * depths).sum(axis=-1, keepdims=True), 0.01)
        spread = np.clip(
            (shares * (depths - mean) ** 2).sum(axis=-1, keepdims=True) / mean - 1, 0, _WIDEST * mean
        )
        ratios = (mean + spread * depths[:-1]) / ((1 + spread) * depths[1:])
        fitted = np.insert(np.cumprod(ratios, axis=-1), 0, 1.0, axis=-1)
        fitted /= fitted.sum(axis=-1, keepdims=True)
        unseen = fitted * ~is_seen
        total = weighted.sum(axis=-1, keepdims=True) / np.maximum(
            1 - unseen.sum(axis=-1, keepdims=True), 1e-3
        )
        complete = weighted + unseen * total
    return fitted


def _fits(counts: Floats, expected: Floats) -> Floats:
    """The log likelihood under each rule of (individuals, depths) counts, given their totals."""
    shares = expected / np.maximum(expected.sum(axis=-1, keepdims=True), 1e-300)
    return special.xlogy(counts, np.maximum(shares, 1e-12)).sum(axis=(1, 2))


def _is_plain(depths: Array, alts: Array) -> Bools:
    """Whether the reads show a heterozygote so plainly that no caller or filter would doubt it."""
    refs = depths.astype(np.int64) - alts
    return (refs >= 2) & (alts >= 3 + (refs > 3)) & (np.minimum(refs, alts) >= 0.3 * depths)


@cache
def _chance_of_plain() -> Floats:
    depths, alts = np.arange(DEEPEST + 1)[:, None], np.arange(DEEPEST + 1)
    return (special.comb(depths, alts) * 0.5**depths * _is_plain(depths, alts)).sum(axis=1)


def _beside_others(heterozygotes: Floats, rules: Floats, calls: Floats) -> Floats:
    """The share that meets the likeliest rule. `calls` has the depths at sites found in other individuals."""
    shallow = np.s_[..., : AMPLE_READS + 1]  # repeats make the deep calls too often heterozygous
    rule = rules[_fits(heterozygotes[shallow], ((calls + 0.1) * np.maximum(rules, 1e-4))[shallow]).argmax()]
    return (calls * rule).sum(axis=1) / calls.sum(axis=1)


def _alone(heterozygotes: Floats, rules: Floats, absent: Floats, states_called: bool) -> Floats:
    """The same from the heterozygotes' own depths. `absent` is the share of the calls that are missing."""
    below, depths = np.cumsum(heterozygotes.sum(axis=0)) / heterozygotes.sum(), np.arange(DEEPEST + 1)
    least, most = int(np.argmax(below > 1e-3)), max(AMPLE_READS, int(np.searchsorted(below, 0.999))) + 1
    counts, rules = (
        heterozygotes[:, :most],
        (rules * (depths >= least))[..., :most],
    )  # a filter may ask for depth
    some = counts[:: 1 + len(counts) // _SAMPLES_FOR_THE_RULE]
    rule = rules[_fits(some, _depth_distributions(some, rules) * np.maximum(rules, 1e-4)).argmax()]
    fitted = _depth_distributions(counts, rule)
    # What is missing or masked for want of reads is allowed for already.
    allowed = np.minimum(absent, fitted[:, :least].sum(axis=1))
    if states_called:
        allowed = np.maximum(allowed, fitted[:, :FEWEST_READS].sum(axis=1))
    return (fitted * rule).sum(axis=1) / (1 - allowed)


def sensitivities(data: Haplotypes) -> Floats:
    """The share of each individual's heterozygotes, among its calls that are not missing, that were found.

    A caller needs some reads of each allele, and how many shows in how rarely its heterozygotes are shallow.
    Real callers lose more than such a rule says. But depths also say how often a heterozygote has ample reads
    of both alleles, so the number of those says how many there are in all.
    """
    found, track = np.ones(len(data.samples.names)), data.evidence.call_reads
    if track is None or not (data.num_sites and len(track.at)):
        return found
    if not ((track.values[:: 1 + len(track.at) // 5000, :, 0] < AMPLE_READS).mean(axis=0) > 0.02).any():
        return found
    site = np.searchsorted(data.positions, track.at).clip(None, data.num_sites - 1)
    rows = np.flatnonzero(data.positions[site] == track.at)
    (depths, alts), site = np.ascontiguousarray(track.values.take(rows, axis=0).T), site[rows]

    def flags(words: Words | None) -> Bools:
        if words is None:
            return np.zeros(depths.shape, bool)
        return bits.unpack(bits.take_sites(words, data.num_sites, site), len(site))

    def by_depth(chosen: Bools) -> Floats:
        each = zip(depths, chosen & (depths > 0), strict=True)  # 0 stands for unknown
        return np.array([np.bincount(own[its], minlength=DEEPEST + 1) for own, its in each], np.float64)

    mixed = flags(data.heterozygous)
    heterozygotes = by_depth(mixed)
    totals = heterozygotes.sum(axis=1)
    judged = (totals >= _FEWEST_CALLS) & (heterozygotes[:, :AMPLE_READS].sum(axis=1) > 0.05 * totals)
    if not judged.any():
        return found
    carries = flags(data.alleles[data.samples.first] | data.alleles[data.samples.last])
    absent = flags(data.uncalled_sites)
    in_others = (carries.sum(axis=0) > carries) & ~absent
    calls = by_depth(in_others)

    def share_that(counted: Bools, rules: Floats, whom: Bools) -> Floats:
        """Of all true heterozygotes."""
        shares = np.ones(len(found))
        if (anchored := whom & (calls.sum(axis=1) >= 10 * _FEWEST_CALLS)).any():
            shares[anchored] = _beside_others(by_depth(counted & in_others)[anchored], rules, calls[anchored])
        if (alone := whom & ~anchored).any():
            missing = absent[alone].mean(axis=1)
            shares[alone] = _alone(by_depth(counted)[alone], rules, missing, data.evidence.states_called)
        return shares

    found = share_that(mixed, _detection(np.array(_RULES), np.arange(DEEPEST + 1))[:, None], judged)
    mixed &= alts.any(axis=0)
    plain, totals = mixed.copy(), mixed.sum(axis=1)
    plain[mixed] = _is_plain(depths[mixed], alts[mixed])
    if (judged := judged & (plain.sum(axis=1) >= _FEWEST_CALLS)).any():
        count = np.maximum(plain.sum(axis=1), 1)
        by_reads = share_that(plain, _chance_of_plain()[None, None], judged) * totals / count
        is_lower = judged & (by_reads * (1 + 1.5 / np.sqrt(count)) < found)  # skewed reads would raise it
        found[is_lower] = by_reads[is_lower]
    return np.where(found > 1 - _NEGLIGIBLE, 1.0, found)
