"""How much of a site's evidence is its own.

ASMC takes sites to be independent given the coalescence time. Two haplotypes that share a rare allele
also share every allele in full linkage with it, so it counts one fact several times.
"""

import numpy as np

from coalhmm.data import bits
from coalhmm.data.arrays import Floats, Words
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.jit import kernel

NEIGHBOURS = 64  # on each side
_MOST_HAPLOTYPES = 1024
_ROWS = bits.WORD


@kernel
def _add_copies(carriers: Words, counts: Floats, total: int, copies: Floats) -> None:
    for site in range(len(carriers)):
        for other in range(max(0, site - NEIGHBOURS), site):
            both = 0
            for word in range(carriers.shape[1]):
                both += bits.count_ones(carriers[site, word] & carriers[other, word])
            a, b = counts[site], counts[other]
            r2 = (total * both - a * b) ** 2 / max(a * (total - a) * b * (total - b), 1.0)
            copies[site] += r2**4
            copies[other] += r2**4


def copies_of_each_site(data: Haplotypes) -> Floats:
    """1, plus the sum of r² to the fourth power over its neighbours: only near-duplicates count."""
    sample = data.alleles[:: -(-data.num_haplotypes // _MOST_HAPLOTYPES)]
    groups = (sample[start : start + _ROWS] for start in range(0, len(sample), _ROWS))
    carriers = np.hstack([bits.pack(bits.unpack(group, data.num_sites).T.copy()) for group in groups])
    copies = np.ones(data.num_sites)
    _add_copies(carriers, bits.column_sums(sample, data.num_sites).astype(np.float64), len(sample), copies)
    return copies
