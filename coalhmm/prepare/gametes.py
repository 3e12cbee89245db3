"""Tell a sweep from a cold region on an array, where both give long matches.

In a sweep, as many neighbouring SNPs show all four gametes as elsewhere. In a cold region few do.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from coalhmm.data.arrays import Bools, Floats
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.prepare.linkage import recombined, varying
from coalhmm.prepare.local_rates import BROAD, nearby

_COMMON = 0.05  # a minor allele frequency
_SWEEP = 100  # sites to each side
_UNUSUAL = 4.0  # standard errors
_ROUNDS = 8


@dataclass(frozen=True)
class Gametes:
    """For the common SNPs of all contigs: whether each shows four gametes with the next, and the mean.

    Both are 0 at the other sites.
    """

    broken: Floats
    usual: Floats

    @classmethod
    def of(cls, contigs: Sequence[Haplotypes]) -> Self:
        each = [np.zeros((2, data.num_sites)) for data in contigs]
        for data, (broken, compared) in zip(contigs, each, strict=True):
            if len(common := varying(data, _COMMON)) > 1:
                broken[common[:-1]], compared[common[:-1]] = recombined(data, common), 1
        broken, compared = np.hstack(each)
        return cls(broken, compared * broken.sum() / max(compared.sum(), 1))

    def _errors(self) -> Floats:
        """By how many standard errors more are broken than usual, in the region around each site."""
        broken, usual = (np.sqrt(np.maximum(nearby(own, BROAD), 0)) for own in (self.broken, self.usual))
        return 2 * (broken - usual)

    def unusual(self) -> Bools:
        """The sites in and beside regions where far more or fewer are broken than usual."""
        return nearby(abs(self._errors()) > _UNUSUAL, BROAD) > 0

    def without_sweeps(self, factors: Floats, morgans: Floats) -> Floats:
        """Raise the regions that are colder than the gametes allow, within an error, and keep the mean."""
        broken, length = nearby(self.broken, _SWEEP) + 1, factors @ morgans
        allowed = np.minimum((broken + np.sqrt(broken)) / (nearby(self.usual, _SWEEP) + 1), 1)
        allowed[self._errors() < -_UNUSUAL] = 0  # plainly cold
        least = allowed * nearby(morgans, _SWEEP) * length / morgans.sum()
        for _ in range(_ROUNDS):
            factors = factors * np.maximum(least / np.maximum(nearby(factors * morgans, _SWEEP), 1e-9), 1)
            factors = factors * length / (factors @ morgans)
        return factors
