"""What kind of variant a record's alleles describe."""

from functools import lru_cache
from typing import NamedTuple

MISSING, ABSENT = -1, -2  # in place of an allele's number; a haploid's second is absent
SNP, MANY_ALLELES, REFERENCE, OTHER, PADDED = range(5)
_ANY_OTHER_ALLELE = {"<NON_REF>", "<*>", "<X>", ".", ""}


class Trimmed(NamedTuple):
    offset: int
    ref: str
    alt: str


def is_base(allele: str) -> bool:
    return len(allele) == 1 and allele not in "*.-"


@lru_cache(maxsize=4096)
def kind_of(ref: str, alt: str) -> int:
    alts = alt.split(",")
    if _ANY_OTHER_ALLELE.issuperset(alts):
        return REFERENCE
    if not (is_base(ref) and any(map(is_base, alts))):
        return OTHER if trimmed(ref, alt) is None else PADDED
    return SNP if len(alts) == 1 else MANY_ALLELES


def trimmed(ref: str, alt: str) -> Trimmed | None:
    """The SNP in alleles that were padded to fit an indel or a haplotype. Other alleles become `*`.

    >>> trimmed("ACT", "AGT,A")
    Trimmed(offset=1, ref='C', alt='G,*')
    """
    ref, alts = ref.upper(), alt.upper().split(",")
    changes = [
        [at for at, base in enumerate(own) if base != ref[at]]
        if len(own) == len(ref) and own.isalpha()
        else []
        for own in alts
    ]
    offset = next((own[0] for own in changes if len(own) == 1), None)
    if offset is None or len(ref) == 1:
        return None
    bases = (own[offset] if changed == [offset] else "*" for own, changed in zip(alts, changes, strict=True))
    return Trimmed(offset, ref[offset], ",".join(bases))
