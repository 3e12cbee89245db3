"""How alike neighbouring SNPs are, which shows whether others were left out between them.

Low density alone proves nothing, since small populations and sweeps have it too. But there, neighbouring
sites share a genealogy just as often as elsewhere, whereas thinning puts recombinations between them.
"""

from typing import NamedTuple

import numpy as np

from coalhmm.data.arrays import Bools, Ints
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.mask import NOTHING, Mask
from coalhmm.prepare.stretches import Lineup

_SITES_COMPARED, _SAMPLES_COMPARED, _NEIGHBOURS = 5000, 200, 5
FEWEST_HAPLOTYPES = 10
_THIN = 0.25  # of the usual density
_SPREAD = 0.6  # recombinations between neighbouring SNPs show as this power of their distance


class Doubt(NamedTuple):
    """The least log odds of thinning by linkage, and the least share of common SNPs over the genome's."""

    odds: float
    common: float


LIKELY, POSSIBLE = Doubt(1, 0.75), Doubt(-1, 0.6)


class Copies(NamedTuple):
    """Of so many SNPs, how many have a near copy (r2 > 0.9) among the next few, and among distant ones."""

    sites: int
    near: int
    far: int


def _calls(data: Haplotypes, sites: Ints) -> tuple[Bools, Bools, Ints]:
    """Alleles and whether they were seen, as (2, individuals, sites), for some individuals, which follow."""
    count = len(data.samples.names)
    chosen = np.unique(np.linspace(0, count - 1, min(count, _SAMPLES_COMPARED)).astype(np.int64))
    rows = np.array([data.samples.first[chosen], data.samples.last[chosen]])[..., None]

    def at_sites(words: np.ndarray) -> Bools:
        return words.view(np.uint8)[rows, sites >> 3] & (1 << (sites & 7)).astype(np.uint8) != 0

    alleles = at_sites(np.ascontiguousarray(data.alleles))
    seen = (
        np.ones_like(alleles) if data.unobserved is None else ~at_sites(np.ascontiguousarray(data.unobserved))
    )
    return alleles, seen, chosen


def varying(data: Haplotypes, least: float = 0.0) -> Ints:
    """The sites that vary or, given a `least` minor allele frequency, those with two copies or more."""
    copies, observed = data.allele_counts
    return np.flatnonzero(
        np.minimum(copies, observed - copies) >= np.maximum(1 + (least > 0), least * observed)
    )


def some_of(sites: Ints) -> Ints:
    """Runs of 100 from along the whole list."""
    if len(sites) <= _SITES_COMPARED:
        return sites
    starts = np.linspace(0, len(sites) - 100, _SITES_COMPARED // 100).astype(np.int64)
    return sites[(starts[:, None] + np.arange(100)).ravel()]


def recombined(data: Haplotypes, sites: Ints, least: int = 1) -> Bools:
    """Whether each of these sites shows all four gametes with the next, each at `least` so often."""
    alleles, seen, chosen = _calls(data, sites)
    unsure = (alleles[0] != alleles[1]) & np.isin(chosen, list(data.unphased))[:, None]
    known = seen[..., 1:] & seen[..., :-1] & ~(unsure[:, 1:] & unsure[:, :-1])
    gamete = alleles[..., 1:] * np.uint8(2) + alleles[..., :-1]
    rarest = np.min([((gamete == kind) & known).sum(axis=(0, 1)) for kind in range(4)], axis=0)
    return rarest >= max(0.02 * len(chosen), least)


def copies(data: Haplotypes, sites: Ints) -> Copies:
    alleles, seen, _ = _calls(data, sites)
    dosage, typed = alleles.sum(axis=0, dtype=np.float32), seen[0] & seen[1]
    dosage -= (dosage * typed).sum(axis=0) / np.maximum(typed.sum(axis=0, dtype=np.float32), 1)
    dosage *= typed
    dosage /= np.maximum(np.linalg.norm(dosage, axis=0), 1e-9)

    neighbours = _NEIGHBOURS if len(dosage) >= 10 else 1  # few samples keep few SNPs in a pruning window

    def copied(distance: int) -> int:
        others = (np.roll(dosage, distance + step, axis=1) for step in range(1, neighbours + 1))
        return int(np.any([np.einsum("is,is->s", dosage, own) ** 2 > 0.9 for own in others], axis=0).sum())

    return Copies(len(sites), copied(0), copied(len(sites) // 2))


def usually_recombined(haplotypes: int, ratio: float, least: int = 1) -> float:
    """The share of common neighbours that have `recombined`, at this ratio of recombination to mutation.

    It is fitted to simulations of 10 to 100 haplotypes at constant size.
    """
    count = np.clip(haplotypes, 10, 200)
    return float((0.0172 * np.log(count) if least == 1 else 0.024 * np.log(count / 12)) * ratio**0.8)


def thinned(genome: Lineup, ratio: float, doubt: Doubt = LIKELY) -> Mask:
    """Stretches where only a small share of the SNPs was called.

    They keep the genome's share of common SNPs, which a short genealogy lacks.
    """
    data = genome.data
    if data.num_haplotypes < FEWEST_HAPLOTYPES or len(common := varying(data, 0.1)) < 500:
        return NOTHING
    steps = np.diff(genome.called_before(data.positions))
    links = np.log(_THIN) + (1 - _THIN) * np.minimum(steps / steps.mean(), 8)
    sparse = genome.stretches(data.positions, np.zeros(data.num_sites), links, 20.0)
    sites = common[sparse.contains(data.positions[common])]
    if len(sites) < 2:
        return NOTHING
    stretch = np.searchsorted(sparse.starts, data.positions[sites], "right") - 1
    within = stretch[1:] == stretch[:-1]
    pairs, broken = (
        np.bincount(stretch[1:], own, len(sparse.starts))
        for own in (within, within & recombined(data, sites))
    )
    usual = max(
        usually_recombined(data.num_haplotypes, ratio), recombined(data, some_of(common)).mean(), 0.01
    )
    usual, ends = min(usual, 0.9), np.array([sparse.starts, sparse.ends])
    every = np.diff(np.searchsorted(data.positions, ends), axis=0)[0]
    every = np.maximum(every, 1)
    further = np.maximum(np.diff(genome.called_before(ends), axis=0)[0] / (every * steps.mean()), 1)
    log_linked = further**_SPREAD * np.log1p(-usual)
    odds = broken * np.log(-np.expm1(log_linked) / usual) + (pairs - broken) * (log_linked - np.log1p(-usual))
    is_thinned = (odds > doubt.odds) & (pairs + 1 > doubt.common * every * len(common) / data.num_sites)
    return Mask(sparse.starts[is_thinned], sparse.ends[is_thinned])
