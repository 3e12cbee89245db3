"""What a file says about its own calls, beside the genotypes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from coalhmm.data.arrays import Array, Bools, Ints

DEEPEST = 255  # reads of one call; more say nothing new
AMPLE_READS = 12  # if nearly all heterozygotes have so many, no caller has lost any
FEWEST_READS = 3  # that make a base called, where a file lists every base


class Track(NamedTuple):
    """A value, or a row of values, at each of some positions."""

    at: Array
    values: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Evidence:
    """One contig's evidence. A track that the file does not give is None.

    Attributes:
        states_called: Whether the input lists the called bases, as a gVCF does, and not just the variants.
        depth: The mean depth of the calls at each SNP.
        call_reads: (SNPs, individuals, 2): at some SNPs, each call's reads, and those of ALT; 0 if unknown.
        failed: Of each SNP that failed FILTER: its copies of ALT, observed haplotypes and heterozygotes,
            and whether it is a transition.
        failed_share: Of the bases without a variant that the file lists, the share that failed FILTER.
    """

    states_called: bool = False
    depth: Track | None = None
    call_reads: Track | None = None
    failed: Track | None = None
    failed_share: float = 0.0

    def of_samples(self, individuals: Ints) -> "Evidence":
        if self.call_reads is None:
            return self
        return replace(self, call_reads=Track(self.call_reads.at, self.call_reads.values[:, individuals]))


NO_EVIDENCE = Evidence()


def joined_evidence(parts: Sequence[Evidence], shifts: Sequence[float] | Array) -> Evidence:
    """The evidence of stretches that follow one another once they are shifted."""

    def join(name: str) -> Track | None:
        tracks = [
            (own, shift) for part, shift in zip(parts, shifts, strict=True) if (own := vars(part)[name])
        ]
        if not tracks:
            return None
        at = np.concatenate([own.at + shift for own, shift in tracks])
        return Track(at, np.concatenate([own.values for own, _ in tracks]))

    return Evidence(
        states_called=all(part.states_called for part in parts),
        depth=join("depth"),
        call_reads=join("call_reads"),
        failed=join("failed"),
        failed_share=max(part.failed_share for part in parts),
    )


def base_codes(bases: Array) -> Array:
    """The character code of each single letter, in upper case."""
    return np.asarray(bases, "U1").view(np.uint32) & ~np.uint32(0x20)


def transitions(refs: Array, alts: Array) -> Bools:
    """
    >>> transitions(np.array(["A", "t", "C"]), np.array(["G", "C", "G"])).tolist()
    [True, True, False]
    """
    return np.isin(base_codes(refs) * base_codes(alts), (ord("A") * ord("G"), ord("C") * ord("T")))
