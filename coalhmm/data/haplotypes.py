"""The alleles of a sample on one contig."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from coalhmm.data import bits
from coalhmm.data.arrays import Array, Floats, Ints, Words
from coalhmm.data.evidence import NO_EVIDENCE, Evidence
from coalhmm.data.mask import Mask
from coalhmm.errors import InputError

PLANES = ("alleles", "missing", "unsure")  # the fields of `Haplotypes` that hold a bit for each site


@dataclass(frozen=True, eq=False)
class Samples:
    """Individuals, whose haplotypes are consecutive rows named `SAMPLE_1`, `SAMPLE_2`, ...

    `nodes` has each haplotype's node, if they come from a tree sequence.
    """

    names: tuple[str, ...]
    ploidy: Ints
    nodes: Ints | None = None

    @cached_property
    def first(self) -> Ints:
        """Each individual's first haplotype."""
        return self.last + 1 - self.ploidy

    @cached_property
    def last(self) -> Ints:
        """Each individual's last haplotype, which for a haploid is its first."""
        return np.cumsum(self.ploidy) - 1

    @cached_property
    def rows(self) -> dict[str | int, int]:
        """The row of each haplotype, by its name and by its number: its node, or else the row itself."""
        numbers = range(len(self.owner)) if self.nodes is None else self.nodes.tolist()
        keys = self.haplotype_names.tolist(), numbers
        return {key: row for own in keys for row, key in enumerate(own)}

    @cached_property
    def owner(self) -> Ints:
        """The individual of each haplotype."""
        return np.repeat(np.arange(len(self.names)), self.ploidy)

    @cached_property
    def haplotype_names(self) -> Array:
        copies = zip(self.names, self.ploidy, strict=True)
        return np.array([f"{name}_{copy + 1}" for name, count in copies for copy in range(count)])


@dataclass(frozen=True, eq=False, kw_only=True)
class Haplotypes:
    """Biallelic sites at one bit per allele (see `bits`).

    Attributes:
        positions: The input's own, sorted; int64 unless the input has fractional positions.
        alleles: (haplotypes, words). A missing call is 0 here.
        missing: Like `alleles`, set at missing calls; None if there are none.
        start, end: The half-open stretch that the data describe.
        called: The bases where a variant would have been seen. Every site lies inside.
        uncalled: Further bases where an individual, given by index, was not seen.
        unphased: For each individual without contig-wide phase, a position that shows it.
        unsure: (individuals, words), set at the few heterozygotes of the others whose phase is not known.
        origin: The position of a contig's first base: 1 for VCF, 0 for tree sequences.
        ancestral: Whether allele 0 is known to be the ancestral one.
        bin_size: Above 1, a site stands for "one or more differences in this many bases" (psmcfa).
        named: Whether the input names the contig. A tree sequence does not.
        records: If the input lists variants only, the (start, end) of each of its records, used or not.
        labels: Per-site text (`id`, `ref`, `alt`), where the input has it.
        evidence: Depths and failed records, where the input has them.
    """

    contig: str
    samples: Samples
    positions: Array
    alleles: Words
    start: float
    end: float
    called: Mask
    missing: Words | None = None
    uncalled: Mapping[int, Mask] = field(default_factory=dict)
    unphased: Mapping[int, int] = field(default_factory=dict)
    unsure: Words | None = None
    origin: int = 1
    ancestral: bool = False
    bin_size: int = 1
    named: bool = True
    records: Array | None = None
    labels: Mapping[str, Array] = field(default_factory=dict)
    evidence: Evidence = NO_EVIDENCE

    @classmethod
    def from_matrix(
        cls,
        genotypes: ArrayLike,
        positions: ArrayLike,
        *,
        contig: str | None = None,
        samples: Sequence[str] | None = None,
        ploidy: int = 2,
        span: tuple[float, float] | None = None,
        ancestral: bool = False,
    ) -> Self:
        """From a (sites, haplotypes) matrix of phased 0, 1 and -1 (missing), as tskit gives.

        `span` is the half-open stretch that was sequenced; by default, first site to last.
        """
        matrix, at = np.asarray(genotypes), np.asarray(positions)
        if (
            matrix.ndim != 2
            or at.shape != matrix.shape[:1]
            or matrix.shape[1] % ploidy
            or not matrix.shape[1]
        ):
            raise InputError(
                f"Need a (sites, haplotypes) matrix with {ploidy} haplotypes a sample and one position "
                f"a site, got shapes {matrix.shape} and {at.shape}."
            )
        if not ((matrix == 0) | (matrix == 1) | (matrix == -1)).all():
            raise InputError(f"Alleles must be 0, 1 or -1 (missing), got {np.unique(matrix)[:8]}.")
        if not (np.isfinite(at).all() and (at[1:] >= at[:-1]).all()):
            raise InputError("Positions must be finite and sorted.")
        if span is None and not at.size:
            raise InputError("There are no sites; give `span` to say which bases were sequenced.")
        start, end = span or (at[0], at[-1] + 1)
        if not start < end or (at.size and not start <= at[0] <= at[-1] < end):
            raise InputError(f"The span [{start}, {end}) must be non-empty and hold every position.")
        count = matrix.shape[1] // ploidy
        names = tuple(samples) if samples is not None else tuple(f"sample{i}" for i in range(count))
        if not len(set(names)) == len(names) == count:
            raise InputError(f"Need {count} distinct sample names, got {len(set(names))} in {len(names)}.")
        return cls(
            contig=contig or "1",
            named=contig is not None,
            samples=Samples(names, np.full(count, ploidy)),
            positions=at.astype(np.int64 if (at % 1 == 0).all() else np.float64),
            alleles=bits.pack((matrix == 1).T),
            missing=bits.pack((matrix < 0).T) if (matrix < 0).any() else None,
            start=start,
            end=end,
            called=Mask.of([start], [end]),
            origin=0,
            ancestral=ancestral,
        )

    @property
    def num_sites(self) -> int:
        return len(self.positions)

    @property
    def num_haplotypes(self) -> int:
        return len(self.alleles)

    @cached_property
    def masked(self) -> Words | None:
        """Bits of the sites that lie in each haplotype's own `uncalled` mask."""
        if not self.uncalled:
            return None
        words = np.zeros_like(self.alleles)
        for individual, mask in self.uncalled.items():
            words[self.samples.owner == individual] = bits.pack(mask.contains(self.positions))
        return words

    @cached_property
    def unobserved(self) -> Words | None:
        """Bits of the calls that are missing or masked; None if there are none."""
        if self.masked is None or self.missing is None:
            return self.missing if self.masked is None else self.masked
        return self.missing | self.masked

    @cached_property
    def allele_counts(self) -> tuple[Ints, Ints]:
        """At each site, the copies of allele 1 and the number of observed haplotypes."""
        if self.unobserved is None:
            return bits.column_sums(self.alleles, self.num_sites), np.full(
                self.num_sites, self.num_haplotypes
            )
        copies = bits.column_sums(self.alleles & ~self.unobserved, self.num_sites)
        return copies, self.num_haplotypes - bits.column_sums(self.unobserved, self.num_sites)

    @cached_property
    def heterozygous(self) -> Words:
        """(individuals, words): the bits of each one's observed heterozygotes."""
        first, last = self.samples.first, self.samples.last
        differ = self.alleles[first] ^ self.alleles[last]
        return differ if self.uncalled_sites is None else differ & ~self.uncalled_sites

    @cached_property
    def heterozygote_counts(self) -> Ints:
        return bits.column_sums(self.heterozygous, self.num_sites)

    @cached_property
    def uncalled_sites(self) -> Words | None:
        """(individuals, words): the bits of the sites at which one lacks an allele."""
        unseen = self.unobserved
        return None if unseen is None else unseen[self.samples.first] | unseen[self.samples.last]

    @property
    def differences(self) -> Floats:
        """At each site, the chance that two observed haplotypes differ."""
        copies, observed = self.allele_counts
        return 2 * copies * (observed - copies) / np.maximum(observed * (observed - 1), 1)

    def called_for(self, *haplotypes: int) -> Mask:
        """The bases at which all of these haplotypes were called."""
        called = self.called
        for individual in set(self.samples.owner[list(haplotypes)].tolist()) & self.uncalled.keys():
            called -= self.uncalled[individual]
        return called

    def matrix(self, haplotypes: Array | slice = slice(None)) -> Array:
        """Unpack to (sites, haplotypes) int8, with -1 where unobserved."""
        rows = bits.unpack(self.alleles[haplotypes], self.num_sites).astype(np.int8)
        if self.unobserved is not None:
            rows[bits.unpack(self.unobserved[haplotypes], self.num_sites)] = -1
        return rows.T

    def within(self, called: Mask) -> "Haplotypes":
        """With these called bases, and only the sites inside them."""
        inside = called.contains(self.positions)
        return replace(self if inside.all() else self.take_sites(inside), called=called)

    def between(self, start: float, end: float) -> "Haplotypes":
        """A half-open stretch, at a cost that does not grow with the rest."""
        first, last = np.searchsorted(self.positions, [start, end]) // bits.WORD
        sites = slice(first * bits.WORD, (last + 1) * bits.WORD)
        planes = {name: getattr(self, name) for name in PLANES}
        cut: dict[str, Any] = {
            name: own[:, first : last + 1] for name, own in planes.items() if own is not None
        }
        labels = {name: values[sites] for name, values in self.labels.items()}
        near = replace(self, **cut, positions=self.positions[sites], labels=labels, start=start, end=end)
        return near.take_sites((near.positions >= start) & (near.positions < end)).within(
            self.called & Mask.of([start], [end])
        )

    def take_sites(self, keep: Array) -> "Haplotypes":
        """The sites `keep` (indices or truth values). The called bases stay as they are."""
        planes: dict[str, Any] = {
            name: bits.take_sites(words, self.num_sites, keep)
            for name in PLANES
            if (words := getattr(self, name)) is not None
        }
        return replace(
            self,
            **planes,
            positions=self.positions[keep],
            labels={name: values[keep] for name, values in self.labels.items()},
        )
