"""What every genotype reader is asked, and what it answers."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from coalhmm.data.haplotypes import Haplotypes
from coalhmm.io.contigs import Region
from coalhmm.io.samples import SampleList


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """`counts` gathers how many records each rule met; `progress` hears of each batch of records.

    `check_samples` sees the chosen samples' names before any genotype is read.
    """

    samples: SampleList | None = None
    region: Region | None = None
    inbred: bool = False
    ancestral: bool = False
    bin_size: int = 100
    progress: Callable[[int], None] | None = None
    check_samples: Callable[[Sequence[str]], None] = lambda names: None
    counts: Counter[str] = field(default_factory=Counter)
    other_contigs: list[str] = field(default_factory=list)  # of inputs that lack the region's


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The contigs of one input.

    Attributes:
        listed_samples: How many samples the input holds, chosen or not.
        populations: Each sample's population, where the input knows it.
        lengths: Of the contigs that the input declares, with or without records; 0 where it gives none.
    """

    contigs: Sequence[Haplotypes]
    listed_samples: int = 0
    populations: Mapping[str, str] = field(default_factory=dict)
    lengths: Mapping[str, int] = field(default_factory=dict)

    def changed(self, **changes: Any) -> "Reading":
        return replace(self, contigs=[replace(data, **changes) for data in self.contigs])
