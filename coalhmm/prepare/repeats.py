"""Collapsed repeats and clustered miscalls.

Where the reference has one copy and the genome two, the copies' differences are called as heterozygotes:
more densely than any coalescence time gives, in nearly every individual, and at twice the usual depth.
"""

import numpy as np

from coalhmm.data import bits
from coalhmm.data.arrays import Array, Floats
from coalhmm.data.mask import NOTHING, Mask
from coalhmm.prepare.stretches import Lineup

_RUN, _FEWEST_HETEROZYGOTES = 12, 200
_OLD = 6.0  # times the usual heterozygosity: about the oldest thousandth of a genome
_LEAST_OLD = 2.5e-3  # for each base; a small population may keep the diversity of a large ancestor
_TAIL = 0.04  # of the heterozygotes: the most from an old density to half as much again
_DENSER = 3.5  # a repeat's heterozygotes, over those of an old stretch
_SURE, _LIKELY = 14.0, 3.0  # log odds that a stretch needs: alone, and at least where repeats abound
_MOST_REPEATS = 0.15  # of the bases; more are a feature of the genome, as in a hybrid
_SHARED, _FEW_BASES = 1 / 3, 0.005
_MOST, _FEWEST_DIPLOIDS = 0.8, 3
_DEEP, _SHALLOW, _READ = 1.6, 0.4, 150  # times the usual depth; bases within which depths are alike


def _usual_density(at: Array) -> float:
    """About the heterozygosity outside runs of homozygosity, even if most heterozygotes are in repeats."""
    return _RUN / max(1.0, float(np.quantile(np.diff(at[::_RUN]), 0.8)))


def _old_density(at: Array) -> float:
    """Where the heterozygosity of old stretches has tailed off. Repeats lie apart, beyond that."""
    densities = np.sort(_RUN / np.maximum(at[_RUN:] - at[:-_RUN], 1)[:: 1 + len(at) // 4000])
    ladder = max(_OLD * _usual_density(at), _LEAST_OLD) * 2 ** (np.arange(40) / 4)
    below, beyond = np.searchsorted(densities, [ladder, 1.5 * ladder])
    return float(ladder[np.argmax(beyond - below <= _TAIL * below)])


def _denser_than(genome: Lineup, at: Array, old: float, cost: float) -> Mask:
    """A site stands for one or more differences in its bin, which is a single base unless it is PSMC's."""
    size, rates = genome.data.bin_size, np.array([old, _DENSER * old])
    gain, decay = np.diff(np.log(np.expm1(rates * size)))[0], np.diff(rates)[0]
    margin = max(size, 1 / rates[1])
    return genome.stretches(at, np.full(len(at), gain), -decay * np.diff(at), cost + decay * size, margin)


def _dense(genome: Lineup, at: Array, usual: Array, age: float = _OLD) -> Mask:
    """The stretches where the sites `at` are too dense. The sites `usual` show what is normal."""

    def old(sites: Array) -> float:
        return age / _OLD * _old_density(sites)

    sure = _denser_than(genome, at, old(usual), _SURE)
    rest = usual[~sure.contains(usual)] if sure.length else usual
    if len(sure.starts) < 3 + len(usual) / 20_000 or len(rest) < _FEWEST_HETEROZYGOTES:
        return sure
    for _ in range(3):  # the more repeats there are, the less evidence the next one needs
        cost = np.clip(np.log(len(rest) / max(len(sure.starts), 1)), _LIKELY, _SURE)
        sure = _denser_than(genome, at, old(rest), float(cost))
        rest = usual[~sure.contains(usual)]
        if len(rest) < _FEWEST_HETEROZYGOTES:
            break
    return sure if sure.length < _MOST_REPEATS * genome.data.called.length else NOTHING


def _shared_heterozygotes(genome: Lineup, typical: int) -> Mask:
    """Few genealogies make everyone heterozygous, so such sites need not be as dense."""
    data = genome.data
    diploids = data.samples.ploidy == 2
    mixed, seen = data.heterozygote_counts, np.full(data.num_sites, diploids.sum())
    if data.uncalled_sites is not None:
        seen -= bits.column_sums(data.uncalled_sites[diploids], data.num_sites)
    is_shared, own = (
        (seen >= _FEWEST_DIPLOIDS) & (mixed >= _MOST * seen),
        bits.ones(data.heterozygous[typical]),
    )
    at, usual = data.positions[is_shared], data.positions[own[~is_shared[own]]]
    if not at.size or len(usual) < _FEWEST_HETEROZYGOTES:
        return NOTHING
    reached, every = (len(np.unique(sites // (2 / _usual_density(usual)))) for sites in (at, usual))
    if reached > every / 2:  # as among clones or siblings
        return NOTHING
    return _dense(genome, at, usual, float(np.clip(_OLD + np.log(reached / every), 2, _OLD)))


def repeats(genome: Lineup) -> tuple[Mask, dict[int, Mask]]:
    """The stretches to leave out for everyone, and those for some individuals only."""
    data, counts, own = genome.data, bits.row_sums(genome.data.heterozygous), {}
    judged = sorted(np.flatnonzero(counts >= _FEWEST_HETEROZYGOTES).tolist(), key=counts.__getitem__)
    shared = _shared_heterozygotes(genome, judged[len(judged) // 2]) if judged else NOTHING
    elsewhere = bits.pack(~shared.contains(data.positions))
    for individual in judged:
        at = data.positions[bits.ones(data.heterozygous[individual] & elsewhere)]
        if len(at) >= _FEWEST_HETEROZYGOTES and (found := _dense(genome, at, at)).length:
            own[individual] = found
    if not own:
        return shared, {}
    starts, ends = np.hstack([(mask.starts, mask.ends) for mask in own.values()])
    union = Mask.of(starts, ends)
    common = np.bincount(np.searchsorted(union.starts, starts, "right") - 1) >= _SHARED * len(judged)
    shared |= Mask(union.starts[common], union.ends[common])
    if (union - shared).length < _FEW_BASES * data.called.length:  # a mask for each would slow decoding
        return shared | union, {}
    return shared, {individual: mask - shared for individual, mask in own.items()}


def odd_depths(genome: Lineup) -> Mask:
    """Stretches with far more reads than the genome has, or far fewer than their contig."""
    if (track := genome.data.evidence.depth) is None:
        return NOTHING
    inside = genome.data.called.contains(track.at)
    at, depths = track.at[inside], np.log(track.values[inside], dtype=np.float64)
    if len(at) < _FEWEST_HETEROZYGOTES:
        return NOTHING
    steps = np.diff(at, prepend=-np.inf)
    apart = steps >= np.median(steps)  # a repeat's many sites are close together
    low, usual, high = np.quantile(depths[apart], [0.16, 0.5, 0.84])
    spread, weights = max(0.15, (high - low) / 2), np.minimum(steps / _READ, 1)

    def beyond(excess: Floats) -> Mask:
        gains = weights * np.clip(excess * np.log(2) / spread**2, -3, 3)
        return genome.stretches(at, gains, -np.diff(at) / (10 * np.median(steps[apart])), 10.0, _READ / 3)

    owner = genome.owner(at)
    means = np.bincount(owner, weights * depths) / np.maximum(np.bincount(owner, weights), 1e-9)
    return beyond(depths - usual - np.log(_DEEP)) | beyond(
        np.minimum(means, usual)[owner] + np.log(_SHALLOW) - depths
    )
