"""The sites of a target beside those of a panel."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from coalhmm.analyses.imputation.ploidy import Absent, absent_at, haploid_stretches
from coalhmm.data import bits
from coalhmm.data.arrays import Array, Bools, Floats, Ints, Words
from coalhmm.data.cohort import Cohort, Contig
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.errors import InputError, listing
from coalhmm.io.contigs import canonical, is_known, look_up
from coalhmm.prepare.phase import across_individuals

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Typed:
    """Consecutive sites that both have. Rows are the panel's haplotypes and then the target's.

    Attributes:
        share: Of the panel's sites on the contig, those that are typed.
        heterozygosity: The panel's mean, at the contig's typed sites.
        absent: Bits of the panel's second haplotypes where their samples are haploid.
    """

    alleles: Words
    unobserved: Words | None
    morgans: Floats
    panel_size: int
    share: float
    heterozygosity: float
    absent: Words | None = None

    def seen_by(self, target: int) -> "Typed":
        """With absent haplotypes differing from this target. As missing calls they would suit any target."""
        if self.absent is None or self.unobserved is None:
            return self
        alleles, unobserved = self.alleles.copy(), self.unobserved.copy()
        alleles[: self.panel_size] |= self.absent & ~alleles[self.panel_size + target]
        unobserved[: self.panel_size] &= ~self.absent
        return replace(self, alleles=alleles, unobserved=unobserved, absent=None)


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
    absent_in_target: Absent
    absent_in_panel: Absent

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
        absent = None
        if self.absent_in_panel:
            at = self.panel.positions[self.in_panel[span]]
            absent = bits.pack(absent_at(self.absent_in_panel, self.panel.num_haplotypes, at))
        return Typed(
            alleles=bits.pack(np.vstack(alleles)) & ~unobserved,
            unobserved=unobserved if unobserved.any() else None,
            morgans=self.morgans[self.in_panel[span]],
            panel_size=self.panel.num_haplotypes,
            share=len(self.in_panel) / self.panel.num_sites,
            heterozygosity=float(np.mean(2 * frequency * (1 - frequency))),
            absent=absent,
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
    matched = Matched(target, panel, morgans, in_target[kept], in_panel[kept], swapped[kept], {}, {})
    return matched, int((~kept).sum())


def _numberings(data: Haplotypes, other: Haplotypes) -> list[Haplotypes]:
    """Beside a VCF, a tree sequence's coordinate may be POS - 1, or POS itself as in tskit and tsinfer."""
    if data.origin >= other.origin:
        return [data]
    return [
        replace(data, positions=np.floor(data.positions).astype(np.int64)),
        replace(data, positions=np.round(data.positions).astype(np.int64), origin=other.origin),
    ]


def _reference(data: Haplotypes, target: Cohort, panel: Cohort, by_name: dict[str, Contig]) -> Contig:
    """The panel's contig for one of the target's."""
    first = panel.contigs[0].haplotypes
    if not is_known(first.contig, first.named):
        if len(target.contigs) == 1:
            return panel.contigs[0]
        raise InputError(
            f"The panel {panel.source} does not name its contig, and {target.source} has the contigs "
            f"{listing(own.haplotypes.contig for own in target.contigs)}. Say which one the panel is with "
            "--region CONTIG."
        )
    if found := look_up(by_name, data.contig, named=data.named, source=f"The panel {panel.source}"):
        return found
    raise InputError(
        f"{target.source} has contig {data.contig}, but the panel {panel.source} has only "
        f"{listing(own.haplotypes.contig for own in panel.contigs)}. "
        "Give a panel for each contig, or choose one with --region."
    )


def _with_ploidy(matched: Matched, target: Cohort, panel: Cohort) -> Matched:
    in_panel = haploid_stretches(matched.panel, panel, np.zeros(0))
    borders = np.concatenate([[], *(np.append(own.starts, own.ends) for own in in_panel.values())])
    in_target = haploid_stretches(
        matched.target, target, borders + matched.target.origin - matched.panel.origin
    )
    return replace(matched, absent_in_target=in_target, absent_in_panel=in_panel)


def match(target: Cohort, panel: Cohort) -> list[Matched]:
    """Every contig of the target. The genetic map is the panel's, or else the target's."""
    _require_phase(target)
    _require_phase(panel)
    panel = panel.with_haplotypes(map(across_individuals, panel.haplotypes))
    references = {canonical(contig.haplotypes.contig): contig for contig in panel.contigs}
    found, clashes = [], 0
    for contig in target.contigs:
        data = contig.haplotypes
        reference = _reference(data, target, panel, references)
        if not is_known(data.contig, data.named):
            data = replace(data, contig=reference.haplotypes.contig)
        morgans = (reference if reference.recombination else contig).genetic_map.at(
            reference.haplotypes.positions
        )
        ways = product(_numberings(data, reference.haplotypes), _numberings(reference.haplotypes, data))
        matched, clashing = max((_match(*way, morgans) for way in ways), key=lambda own: len(own[0].in_panel))
        if len(matched.in_panel) < max(1, 0.2 * min(data.num_sites, matched.panel.num_sites), 9 * clashing):
            raise InputError(
                f"Only {len(matched.in_panel):,} of the {data.num_sites:,} SNPs of {target.source} on "
                f"{data.contig} are in the panel with the same alleles ({clashing:,} more have others). "
                "Check that the genome build and the strand are the panel's."
            )
        found.append(_with_ploidy(matched, target, panel))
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
