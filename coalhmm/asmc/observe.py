"""From packed haplotypes to one symbol for each step and pair."""

from dataclasses import dataclass

import numpy as np

from coalhmm.asmc.sweep import ALL_SEEN, Batch
from coalhmm.data import bits
from coalhmm.data.arrays import Array, Ints, Words
from coalhmm.data.mismatches import Windows, pair_exposure
from coalhmm.jit import bare_kernel, helper, kernel
from coalhmm.simd import LANES, TABLE, pointer

_HALF = bits.WORD // 2  # 32-bit words match the width of a lane


@helper
def _gather(alleles: Array, unobserved: Array, first: Ints, second: Ints, word: int, lanes: Array) -> None:
    """Rows of `lanes`: where one haplotype has allele 1, where both have, and where a call is missing."""
    for lane in range(len(first)):
        a, b = alleles[first[lane], word], alleles[second[lane], word]
        hidden = (
            unobserved[first[lane], word] | unobserved[second[lane], word]
            if len(unobserved)
            else np.uint32(0)
        )
        lanes[0, lane], lanes[1, lane], lanes[2, lane] = (a ^ b) & ~hidden, a & b, hidden


@bare_kernel
def write_genotypes(
    alleles: Array, unobserved: Array, first: Ints, second: Ints, sites: Array, lanes: Array, out: Array
) -> None:
    """Row `r` of `out` gets the pairs' genotypes at site `sites[r]`; it is left alone if that is -1."""
    loaded = -1
    for row in range(len(sites)):
        if sites[row] < 0:
            continue
        word, shift = sites[row] // _HALF, np.uint32(sites[row] % _HALF)
        if word != loaded:
            _gather(alleles, unobserved, first, second, word, lanes)
            loaded = word
        target = pointer(out, row * len(first))
        for lane in range(len(first)):
            low, high = lanes[0, lane] | lanes[2, lane], lanes[1, lane] | lanes[2, lane]
            target[lane] = (np.uint32(low >> shift) & 1) + 2 * (np.uint32(high >> shift) & 1)


@bare_kernel
def write_mismatches(
    alleles: Array, unobserved: Array, first: Ints, second: Ints, first_site: Ints, lanes: Array, batch: Batch
) -> None:
    loaded, total = -1, pointer(lanes, 3 * LANES)
    for step in range(len(batch.irregular)):
        site, stop = first_site[step], first_site[step + 1]
        if site == stop:
            continue
        for lane in range(LANES):
            total[lane] = 0
        while site < stop:
            word = site // _HALF
            if word != loaded:
                _gather(alleles, unobserved, first, second, word, lanes)
                loaded = word
            upto = min(stop, (word + 1) * _HALF)
            inside = np.uint32(((1 << (upto - site)) - 1) << (site % _HALF))
            for lane in range(LANES):
                total[lane] += bits.count_ones(np.uint32(lanes[0, lane] & inside))
            site = upto
        target, any_bits = pointer(batch.symbols, step * len(first)), np.uint32(0)
        for lane in range(len(first)):
            target[lane] = min(total[lane], np.uint32(255))
            any_bits = np.uint32(any_bits | total[lane])
        batch.irregular[step] = any_bits >= TABLE


@kernel
def write_shares_seen(windows: Windows, first: Ints, second: Ints, batch: Batch) -> None:
    edges, steps = windows.window_edges, len(batch.irregular)
    exposure, group = np.empty(steps), np.empty((min(16, len(first)), steps), np.uint16)
    for start in range(0, len(first), len(group)):  # a group of pairs at a time, to write whole cache lines
        size = min(len(group), len(first) - start)
        for member in range(size):
            pair_exposure(windows, first[start + member], second[start + member], exposure)
            for step in range(steps):
                whole = edges[step + 1] - edges[step]
                group[member, step] = int(ALL_SEEN * exposure[step] / whole + 0.5) if whole > 0 else ALL_SEEN
        for step in range(steps):
            for member in range(size):
                batch.seen[step, start + member] = group[member, step]
                batch.irregular[step] |= group[member, step] != ALL_SEEN


def _rows(count: int, pairs: int, dtype: type) -> Array:
    """Zeros, with enough spare rows for a whole vector to be read from the last one."""
    return np.zeros((count + -(-LANES // pairs), pairs), dtype)


@dataclass(frozen=True)
class Observer:
    """Step `s` shows the sites `first_site[s : s + 2]`: as a count of mismatches, or else as one genotype."""

    alleles: Words
    unobserved: Words  # no rows if every call is there
    first_site: Ints
    step_site: Ints | None  # the one site of each step, or -1; None to count mismatches
    windows: Windows | None  # None if all pairs have the same exposure

    def _halves(self) -> tuple[Array, Array]:
        return self.alleles.view(np.uint32), self.unobserved.view(np.uint32)

    def genotypes(self, first: Ints, second: Ints, sites: Ints) -> Array:
        """Copies of allele 1 in each pair, (sites + spare, pairs); 3 where a call is missing."""
        found = _rows(len(sites), len(first), np.uint8)
        write_genotypes(*self._halves(), first, second, sites, np.zeros((4, LANES), np.uint32), found)
        return found

    def batch(self, first: Ints, second: Ints) -> Batch:
        steps, pairs = len(self.first_site) - 1, len(first)
        seen = np.zeros((0, pairs), np.uint16) if self.windows is None else _rows(steps, pairs, np.uint16)
        if self.step_site is not None:
            batch = Batch(self.genotypes(first, second, self.step_site), seen, np.zeros(steps, np.bool_))
        else:
            batch = Batch(_rows(steps, pairs, np.uint8), seen, np.zeros(steps, np.bool_))
            write_mismatches(
                *self._halves(), first, second, self.first_site, np.zeros((4, LANES), np.uint32), batch
            )
        if self.windows is not None:
            write_shares_seen(self.windows, first, second, batch)
        return batch
