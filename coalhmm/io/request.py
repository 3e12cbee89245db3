"""What every genotype reader is asked, and what it answers."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from coalhmm.data.arrays import Array
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.io.contigs import Region
from coalhmm.io.samples import SampleList


@dataclass(frozen=True, kw_only=True)
class Request:
    """`counts` gathers how many records each rule met; `progress` hears of each batch of records."""

    samples: SampleList | None = None
    region: Region | None = None
    inbred: bool = False
    ancestral: bool = False
    bin_size: int = 100
    progress: Callable[[int], None] | None = None
    counts: Counter[str] = field(default_factory=Counter)
    other_contigs: list[str] = field(default_factory=list)  # of inputs that lack the region's


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The contigs of one input.

    Attributes:
        records: If the input lists variants only, the (start, end) rows of its records on each contig.
            They show where variants were looked for. None if the input says what was called.
        listed_samples: How many samples the input holds, chosen or not.
        named: Whether the input names its contigs.
        populations: Each sample's population, where the input knows it.
    """

    contigs: Sequence[Haplotypes]
    records: Sequence[Array] | None = None
    listed_samples: int = 0
    named: bool = True
    populations: Mapping[str, str] = field(default_factory=dict)
