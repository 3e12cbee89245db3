"""Collapsed repeats and clustered miscalls.

Where the reference has one copy and the genome two, the copies' differences are called as heterozygotes:
more densely than any coalescence time gives, in nearly every individual, and at twice the usual depth.
"""

from typing import NamedTuple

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
_CAUTION = 2.2  # log odds, for the old stretches that are dense by chance
_TIGHT, _MOST_TIGHT, _FEWEST_CLUSTERS = 0.03, 0.45, 30  # in usual distances between heterozygotes; a share
_MOST_REPEATS = 0.15  # of the bases; more are a feature of the genome, as in a hybrid
_SHARED, _FEW_BASES = 1 / 3, 0.005
_MOST, _FEWEST_DIPLOIDS = 0.8, 3
_DEEP, _SHALLOW, _READ = 1.6, 0.4, 150  # times the usual depth; bases within which depths are alike


class Repeats(NamedTuple):
    """What to leave out for everyone, and for some; and above which heterozygosity true stretches go too."""

    shared: Mask
    own: dict[int, Mask]
    densest: float


def _usual_density(at: Array) -> float:
    """About the heterozygosity outside runs of homozygosity, even if most heterozygotes are in repeats."""
    spans = np.sort(np.diff(at[::_RUN]))
    return _RUN / max(1.0, float(spans[len(spans) * 4 // 5]))


def _old_density(at: Array) -> float:
    """Where the heterozygosity of old stretches has tailed off. Repeats lie apart, beyond that."""
    densities = np.sort(_RUN / np.maximum(at[_RUN:] - at[:-_RUN], 1)[:: 1 + len(at) // 4000])
    ladder = max(_OLD * _usual_density(at), _LEAST_OLD) * 2 ** (np.arange(40) / 4)
    below, beyond = np.searchsorted(densities, [ladder, 1.5 * ladder])
    return float(ladder[np.argmax(beyond - below <= _TAIL * below)])


def _denser_than(genome: Lineup, at: Array, old: float, dense: float, cost: float) -> Mask:
    """A site stands for one or more differences in its bin, which is a single base unless it is PSMC's."""
    size, rates = genome.data.bin_size, np.array([old, dense])
    gain, decay = np.diff(np.log(np.expm1(rates * size)))[0], np.diff(rates)[0]
    # A stretch takes in any site that is this near, so it must take these bases whether they hold one or not.
    margin = gain / decay
    return genome.stretches(at, np.full(len(at), gain), -decay * np.diff(at), cost + decay * size, margin)


def _dense(genome: Lineup, at: Array, usual: Array, age: float = _OLD) -> tuple[Mask, float]:
    """The stretches where the sites `at` are too dense. The sites `usual` show what is normal.

    Also gives the density above which true stretches may be among them; infinite unless repeats abound.
    """

    def old(sites: Array) -> float:
        return age / _OLD * _old_density(sites)

    least = old(usual)
    sure = _denser_than(genome, at, least, _DENSER * least, _SURE)
    rest = usual[~sure.contains(usual)] if sure.length else usual
    if len(sure.starts) < 3 + len(usual) / 20_000 or len(rest) < _FEWEST_HETEROZYGOTES:
        return sure, np.inf
    # Repeats abound, so the next one needs less evidence, if it is as dense as these.
    inside = np.diff(at)[sure.contains(at[1:]) & sure.contains(at[:-1])]
    dense, found = np.log(2) / max(np.median(inside), 1), sure
    for _ in range(3):
        cost = np.log(len(rest) / max(len(found.starts), len(sure.starts))) + _CAUTION
        least = old(usual[~(found | sure).contains(usual)])
        found = _denser_than(genome, at, least, max(dense, 2 * least), float(np.clip(cost, _LIKELY, _SURE)))
    overlap = sure & found
    missed = ~np.isin(np.arange(len(sure.starts)), np.searchsorted(sure.starts, overlap.starts, "right") - 1)
    found |= Mask(sure.starts[missed], sure.ends[missed])
    return (found, least) if found.length < _MOST_REPEATS * genome.data.called.length else (NOTHING, np.inf)


def _clusters(at: Array) -> Mask:
    """Misaligned reads give a few heterozygotes side by side, which are too few to tell one by one.

    By chance, three sites are a sixteenth as often within a distance as within four times that distance.
    """
    tight, spans = _TIGHT / _usual_density(at), at[2:] - at[:-2]
    first = np.flatnonzero(spans <= tight)
    if len(first) < _FEWEST_CLUSTERS or len(first) < _MOST_TIGHT * np.count_nonzero(spans <= 4 * tight):
        return NOTHING
    return Mask.of(at[first] - round(tight / 2), at[first + 2] + 1 + round(tight / 2))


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
    return _dense(genome, at, usual, float(np.clip(_OLD + np.log(reached / every), 2, _OLD)))[0]


def repeats(genome: Lineup) -> Repeats:
    data, counts = genome.data, bits.row_sums(genome.data.heterozygous)
    judged = sorted(np.flatnonzero(counts >= _FEWEST_HETEROZYGOTES).tolist(), key=counts.__getitem__)
    shared = _shared_heterozygotes(genome, judged[len(judged) // 2]) if judged else NOTHING
    elsewhere, found = bits.pack(~shared.contains(data.positions)), {}
    for individual in judged:
        at = data.positions[bits.ones(data.heterozygous[individual] & elsewhere)]
        mask, density = _dense(genome, at, at) if len(at) >= _FEWEST_HETEROZYGOTES else (NOTHING, np.inf)
        rest = at[~mask.contains(at)] if mask.length else at
        if len(rest) >= _FEWEST_HETEROZYGOTES and (clusters := _clusters(rest)).length:
            mask |= clusters & data.called
        found[individual] = mask, density
    if not (own := {individual: mask for individual, (mask, _) in found.items() if mask.length}):
        return Repeats(shared, {}, np.inf)
    densest = sorted(density for _, density in found.values())[len(found) // 2]
    starts, ends = np.hstack([(mask.starts, mask.ends) for mask in own.values()])
    union = Mask.of(starts, ends)
    common = np.bincount(np.searchsorted(union.starts, starts, "right") - 1) >= _SHARED * len(judged)
    shared |= Mask(union.starts[common], union.ends[common])
    if (union - shared).length < _FEW_BASES * data.called.length:  # a mask for each would slow decoding
        return Repeats(shared | union, {}, densest)
    return Repeats(shared, {individual: mask - shared for individual, mask in own.items()}, densest)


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
        return genome.stretches(at, gains, -np.diff(at) / (10 * np.median(steps[apart])), 10.0, 2 * _READ)

    owner = genome.owner(at)
    means = np.bincount(owner, weights * depths) / np.maximum(np.bincount(owner, weights), 1e-9)
    return beyond(depths - usual - np.log(_DEEP)) | beyond(
        np.minimum(means, usual)[owner] + np.log(_SHALLOW) - depths
    )
