"""The SNPs of a PLINK .bim file, and which of our sites each one is."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from coalhmm.data.arrays import Array, Bools, Floats, Ints
from coalhmm.data.cohort import Cohort
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.errors import InputError, listing
from coalhmm.io.contigs import canonical, look_up
from coalhmm.io.text import PathLike, read_table

logger = logging.getLogger(__name__)

REACH = 50_000  # bases from a site within which it lends its ASMC_avg
_ENOUGH_TO_JUDGE, _LEAST_SHARED = 200, 0.05  # two genome builds share under 1% of their SNPs' positions
_BASE_BIT = {"A": 1, "C": 2, "G": 4, "T": 8}
_OTHER_STRAND = np.array([int(f"{bits:04b}"[::-1], 2) for bits in range(16)])
_UNSTATED = ("0", ".", "N", "1", "2")


@dataclass(frozen=True, eq=False)
class Bim:
    """`alleles` has a bit for each base named, or is -1 for a variant that is not a SNP."""

    path: PathLike
    contig: Array
    name: Array
    cm: Floats
    position: Ints
    alleles: Ints


def _base_bits(alleles: Array) -> Ints:
    codes, distinct = pd.factorize(np.asarray(alleles, object))
    bits = [_BASE_BIT.get(name.upper(), 0 if name.upper() in _UNSTATED else -1) for name in distinct]
    return np.array(bits, np.int64)[codes]


def read_bim(path: PathLike) -> Bim:
    table = read_table(path, "SNPs")
    table.refuse(table.widths() != 6, "a .bim row is chromosome, SNP, cM, position and two alleles")
    order = [table.find(name) for name in (r"#?chr(om)?", r"snp|rsid|id", r"cm", r"bp|pos(ition)?")]
    if any(found not in (None, place) for place, found in enumerate(order)):
        raise InputError(f"{path}: the columns must begin CHR, SNP, CM, BP, found {listing(table.header)}.")
    contig, name, one, other = (np.array(table.text(column), object) for column in (0, 1, 4, 5))
    cm, position = table.numbers(2, "a genetic position"), table.whole_numbers(3, "a position")
    return Bim(path, contig, name, cm, position, _base_bits(one) | _base_bits(other))


def _same_alleles(theirs: Ints, data: Haplotypes, sites: Ints) -> Bools:
    """In either order and on either strand. Alleles that one side does not state are taken to agree."""
    if not {"ref", "alt"} <= data.labels.keys():
        return theirs >= 0
    ours = (_base_bits(data.labels["ref"][sites]) | _base_bits(data.labels["alt"][sites])).clip(0)
    agree = [np.bitwise_count(theirs | own) <= 2 for own in (ours, _OTHER_STRAND[ours])]
    return (theirs >= 0) & (agree[0] | agree[1])


def match_sites(bim: Bim, cohort: Cohort) -> tuple[Ints, Ints]:
    """For each row, the same site and the nearest within `REACH`, counted over all contigs; else -1."""
    same, nearest = np.full((2, len(bim.position)), -1)
    spelling = {name: canonical(name) for name in set(bim.contig)}
    rows_of = pd.Series(bim.position).groupby(pd.Series(bim.contig).map(spelling)).indices
    before = comparable = shared = 0
    for data in (contig.haplotypes for contig in cohort.contigs):
        rows = look_up(rows_of, data.contig, named=data.named)
        if rows is not None and data.num_sites:
            at, sites = bim.position[rows], data.positions
            site = np.searchsorted((sites[1:] + sites[:-1]) / 2, at)
            distance = abs(sites[site] - at)
            nearest[rows] = np.where(distance <= REACH, before + site, -1)
            is_same = (distance == 0) & _same_alleles(bim.alleles[rows], data, site)
            same[rows] = np.where(is_same, before + site, -1)
            comparable += min((distance <= REACH).sum(), ((sites >= at.min()) & (sites <= at.max())).sum())
            shared += is_same.sum()
        before += data.num_sites
    if (nearest < 0).all():
        contigs = listing(contig.haplotypes.contig for contig in cohort.contigs)
        raise InputError(
            f"No SNP of {bim.path} (chromosome {listing(rows_of)}) lies within {REACH:,} bases of a site of "
            f"{cohort.source} (contig {contigs}). Give the .bim of the same region."
        )
    if comparable >= _ENOUGH_TO_JUDGE and shared < _LEAST_SHARED * comparable:
        raise InputError(
            f"{bim.path} and {cohort.source} share only {shared:,} SNPs where {comparable:,} could match. "
            "Check that both use the same genome build and count positions from the same base."
        )
    return same, nearest


def report_matches(bim: Bim, cohort: Cohort) -> None:
    """Say how each row will be filled, or refuse the file. It needs no decoding."""
    same, nearest = match_sites(bim, cohort)
    counts = (same >= 0).sum(), ((same < 0) & (nearest >= 0)).sum(), (nearest < 0).sum()
    logger.info(
        "%s: %s SNPs are sites of the input, %s take ASMC_avg from the nearest site, and %s have none "
        "in reach and take the means.",
        bim.path,
        *(f"{count:,}" for count in counts),
    )
