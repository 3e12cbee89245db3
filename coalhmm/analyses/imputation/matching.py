"""The sites of a target beside those of a panel."""

import logging
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coalhmm.data import bits
from coalhmm.data.arrays import Array, Bools, Floats, Ints, Words
from coalhmm.data.cohort import Cohort
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.errors import InputError, listing
from coalhmm.io.contigs import canonical

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Typed:
    """Consecutive sites that both have. Rows are the panel's haplotypes and then the target's.

    Attributes:
        share: Of the panel's sites on the contig, those that are typed.
        heterozygosity: The panel's mean, at the contig's typed sites.
    """

    alleles: Words
    unobserved: Words | None
    morgans: Floats
    panel_size: int
    share: float
    heterozygosity: float


def bit_columns(words: Words, sites: Ints) -> Bools:
    """(haplotypes, sites), unpacking only the words that hold them."""
    used, place = np.unique(sites // bits.WORD, return_inverse=True)
    return bits.unpack(words[:, used], len(used) * bits.WORD)[:, place * bits.WORD + sites % bits.WORD]


@dataclass(frozen=True, eq=False)
class Matched:
    """Target site `in_target[i]` is panel site `in_panel[i]`, perhaps with its alleles `swapped`."""

    target: Haplotypes
    panel: Haplotypes
    morgans: Floats  # at the panel's sites
    in_target: Ints
    in_panel: Ints
    swapped: Bools

    @cached_property
    def frequency(self) -> Floats:
        copies, observed = self.panel.allele_counts
        return copies / np.maximum(observed, 1)

    def typed(self, span: slice) -> Typed:
        sides = (self.panel, self.in_panel[span]), (self.target, self.in_target[span])
        alleles = [bit_columns(data.alleles, sites) for data, sites in sides]
        alleles[1] ^= self.swapped[span]
        unseen = [
            np.zeros_like(own) if data.unobserved is None else bit_columns(data.unobserved, sites)
            for own, (data, sites) in zip(alleles, sides, strict=True)
        ]
        unobserved, frequency = bits.pack(np.vstack(unseen)), self.frequency[self.in_panel]
        return Typed(
            alleles=bits.pack(np.vstack(alleles)) & ~unobserved,
            unobserved=unobserved if unobserved.any() else None,
            morgans=self.morgans[self.in_panel[span]],
            panel_size=self.panel.num_haplotypes,
            share=len(self.in_panel) / self.panel.num_sites,
            heterozygosity=float(np.mean(2 * frequency * (1 - frequency))),
        )


def _require_phase(cohort: Cohort) -> None:
    for data in (contig.haplotypes for contig in cohort.contigs):
        for individual, position in data.unphased.items():
            raise InputError(
                f"{cohort.source}: sample {data.samples.names[individual]!r} is unphased, or starts a new "
                f"phase set, at {data.contig}:{position}. Imputation needs haplotypes: phase the file first."
            )


def _letters(data: Haplotypes, sites: Ints) -> list[Array]:
    return [np.char.upper(data.labels[name][sites].astype(str)) for name in ("ref", "alt")]


def _match(target: Haplotypes, panel: Haplotypes, morgans: Floats) -> tuple[Matched, int]:
    """Also the number of shared positions whose alleles differ."""
    at = target.positions - target.origin, panel.positions - panel.origin
    _, in_target, in_panel = np.intersect1d(*at, return_indices=True)
    same, swapped = np.ones(len(in_panel), bool), np.zeros(len(in_panel), bool)
    if "ref" in target.labels and "ref" in panel.labels:
        (ref, alt), (panel_ref, panel_alt) = _letters(target, in_target), _letters(panel, in_panel)
        same = (ref == panel_ref) & (alt == panel_alt)
        swapped = (ref == panel_alt) & (alt == panel_ref) & ~same
    kept = same | swapped
    return Matched(target, panel, morgans, in_target[kept], in_panel[kept], swapped[kept]), int((~kept).sum())


def match(target: Cohort, panel: Cohort) -> list[Matched]:
    """Every contig of the target. The genetic map is the panel's, or else the target's."""
    _require_phase(target)
    _require_phase(panel)
    references = {canonical(contig.haplotypes.contig): contig for contig in panel.contigs}
    found, clashes = [], 0
    for contig in target.contigs:
        data = contig.haplotypes
        if (reference := references.get(canonical(data.contig))) is None:
            names = listing(own.haplotypes.contig for own in panel.contigs)
            raise InputError(
                f"{target.source} has contig {data.contig}, but the panel {panel.source} has only {names}. "
                "Give a panel for each contig, or choose one with --region."
            )
        morgans = (reference if reference.recombination else contig).genetic_map.at(
            reference.haplotypes.positions
        )
        matched, clashing = _match(data, reference.haplotypes, morgans)
        if len(matched.in_panel) < max(1, 0.2 * min(data.num_sites, matched.panel.num_sites), 9 * clashing):
            raise InputError(
                f"Only {len(matched.in_panel):,} of the {data.num_sites:,} SNPs of {target.source} on "
                f"{data.contig} are in the panel with the same alleles ({clashing:,} more have others). "
                "Check that the genome build and the strand are the panel's."
            )
        found.append(matched)
        clashes += clashing
    if left := sum(own.target.num_sites - len(own.in_target) for own in found):
        note = (
            "%s: %s SNPs are not in the panel (%s of them are, with other alleles), and are kept as they are."
        )
        logger.warning(note, target.source, f"{left:,}", f"{clashes:,}")
    if swaps := sum(int(own.swapped.sum()) for own in found):
        logger.info(
            "%s: %s SNPs have REF and ALT exchanged, and get the panel's.", target.source, f"{swaps:,}"
        )
    return found
