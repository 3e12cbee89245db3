"""Where a diploid sample is haploid, as a male is on X outside its pseudoautosomal parts."""

from collections.abc import Mapping

import numpy as np

from coalhmm.data import bits
from coalhmm.data.arrays import Array, Bools, Floats
from coalhmm.data.cohort import Cohort
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.mask import Mask

Absent = Mapping[int, Mask]  # by row, where a second haplotype does not exist
_CHANCE_RUNS = 1e-3  # for each sample


def haploid_stretches(data: Haplotypes, cohort: Cohort, borders: Floats) -> Absent:
    """The runs of calls with only a first allele, if the input had haploid calls in diploid samples.

    A haploid call is held like `0|.`. Chance gives as many of those as of `.|0`, and they are left to be
    imputed. A stretch ends between two calls: at the median of the `borders` there, or else half way.
    """
    if data.missing is None or not cohort.parameters.get("records", {}).get("mixed_ploidy"):
        return {}
    found, borders = {}, np.sort(borders)
    for row in data.samples.last[data.samples.ploidy == 2].tolist():
        if not (data.missing[row] & ~data.missing[row - 1]).any():
            continue
        no_first, no_second = bits.unpack(data.missing[row - 1 : row + 1], data.num_sites)
        called = ~(no_first & no_second)
        at, single = data.positions[called], no_second[called]
        starts, stops = np.flatnonzero(np.diff(single, prepend=False, append=False)).reshape(-1, 2).T
        chance, lengths = no_first[called].sum() / max(1, (~single).sum()), stops - starts
        real = ((lengths > 1) & (len(at) * chance**lengths < _CHANCE_RUNS)) | (lengths == len(at))
        if real.any():
            found[row] = Mask.of(*([_edge(at, i, borders) for i in own[real]] for own in (starts, stops)))
    return found


def _edge(positions: Array, site: int, borders: Floats) -> float:
    """Where the ploidy changes before this site."""
    if site in (0, len(positions)):
        return np.inf if site else -np.inf
    low, high = np.searchsorted(borders, positions[site - 1 : site + 1], "right")
    return float(borders[(low + high) // 2] if high > low else positions[site - 1 : site + 1].mean())


def absent_at(absent: Absent, haplotypes: int, positions: Array) -> Bools:
    """(haplotypes, positions)"""
    flags = np.zeros((haplotypes, len(positions)), bool)
    for row, mask in absent.items():
        flags[row] = mask.contains(positions)
    return flags
