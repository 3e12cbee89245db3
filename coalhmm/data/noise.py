"""How the calls of sequence data depart from the truth."""

from dataclasses import dataclass

import numpy as np

from coalhmm.data.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Noise:
    """Each individual's errors. Losses that all share are in the mutation map instead.

    Attributes:
        sensitivity: The share of its true heterozygotes that were called as such.
        false_rate: Its false heterozygotes for each called base.
        diversity: True differences between two haplotypes, for each called base.
    """

    sensitivity: Floats
    false_rate: Floats
    diversity: float

    def of_pairs(self, one: Ints, other: Ints) -> tuple[Floats, Floats]:
        """For pairs from these individuals: the share of mismatches seen, and false ones for each base.

        A lost heterozygote gives one haplotype the other's allele. Across individuals that makes as many
        mismatches as it hides.

        >>> noise = Noise(np.array([0.5, 1.0]), np.zeros(2), 1e-3)
        >>> [own.tolist() for own in noise.of_pairs(np.array([0, 0]), np.array([0, 1]))]
        [[0.5, 0.75], [0.0, 0.00025]]
        """
        seen = (self.sensitivity[one] + self.sensitivity[other]) / 2
        false = (self.false_rate[one] + self.false_rate[other]) / 2
        return seen, false + np.where(one == other, 0.0, (1 - seen) * self.diversity)
