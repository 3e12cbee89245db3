"""Heterozygotes of unknown phase. A few are missing across individuals; many rule such pairs out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from coalhmm.data import bits
from coalhmm.data.haplotypes import Haplotypes

MOST_UNSURE = 0.05  # of a sample's heterozygotes; hiding more would make its times too young
_MANY = 20


def with_phase_judged(contigs: Sequence[Haplotypes]) -> list[Haplotypes]:
    """Move the samples with many such heterozygotes, in all or on one contig, from `unsure` to `unphased`."""
    if all(data.unsure is None for data in contigs):
        return list(contigs)
    mixed = [bits.row_sums(data.heterozygous) for data in contigs]
    unsure = [0 * mixed[0] if data.unsure is None else bits.row_sums(data.unsure) for data in contigs]
    overall, judged = np.sum(unsure, axis=0) > MOST_UNSURE * np.sum(mixed, axis=0), []
    for data, count, total in zip(contigs, unsure, mixed, strict=True):
        if data.unsure is None:
            judged.append(data)
            continue
        lacking = (count > 0) & (overall | (count > _MANY + 2 * MOST_UNSURE * total))
        unphased = dict(data.unphased)
        if lacking.any():
            word = (data.unsure[lacking] != 0).argmax(axis=1)
            lowest = data.unsure[lacking, word]
            at = data.positions[word * bits.WORD + np.bitwise_count(~lowest & (lowest - np.uint64(1)))]
            for sample, position in zip(np.flatnonzero(lacking).tolist(), at.tolist(), strict=True):
                unphased[sample] = min(position, unphased.get(sample, position))
        rest = data.unsure * ~lacking[:, None] if count[~lacking].any() else None
        judged.append(replace(data, unphased=unphased, unsure=rest))
    return judged


def across_individuals(data: Haplotypes) -> Haplotypes:
    """With the `unsure` calls missing."""
    if data.unsure is None:
        return data
    hidden = data.unsure[data.samples.owner]
    return replace(
        data,
        alleles=data.alleles & ~hidden,
        missing=hidden if data.missing is None else data.missing | hidden,
    )


def within_individuals(data: Haplotypes) -> Haplotypes:
    """The inverse of `across_individuals`, but for the order of the alleles."""
    if data.unsure is None or data.missing is None:
        return data
    alleles, missing = data.alleles.copy(), data.missing & ~data.unsure[data.samples.owner]
    alleles[data.samples.first] &= ~data.unsure
    alleles[data.samples.last] |= data.unsure
    return replace(data, alleles=alleles, missing=missing if missing.any() else None)
