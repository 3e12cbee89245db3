"""What a pair of sequences shows in each window: its mismatches, and how much could have been seen.

*Exposure* is the mutation rate summed over called bases, so a pair that coalesced `t` generations ago
expects `2 t exposure` mismatches. A missing call hides the bases nearer to its site than to any other:
if a tenth of the variants are missing, a tenth of the exposure goes too, and times stay unbiased.
"""

from typing import NamedTuple, Protocol

import numpy as np

from coalhmm.data import bits
from coalhmm.data.arrays import Array, Floats, Ints, Words
from coalhmm.data.cohort import Contig
from coalhmm.data.windows import window_of
from coalhmm.jit import helper, kernel


class Windows(NamedTuple):
    """One contig cut into windows, as arrays for kernels. `*_edges` are in cumulative exposure."""

    alleles: Words
    unobserved: Words  # no rows if every call is there
    no_calls: Words  # the missing calls outside the haplotype's own mask; no rows if there are none
    site_window: Ints
    window_edges: Floats
    site_edges: Floats  # what a missing call hides
    mask_edges: Floats  # (intervals, 2): each haplotype's uncalled stretches, one after another
    mask_rows: Ints  # (haplotypes, 2): its first and past-the-last row of `mask_edges`

    @property
    def is_complete(self) -> bool:
        """Whether every pair has the same exposure, `np.diff(window_edges)`."""
        return not len(self.unobserved)


def cut(contig: Contig, edges: Floats) -> Windows:
    data = contig.haplotypes

    def exposure(positions: Array) -> Floats:
        return contig.mutation_map.within(data.called, positions)

    none = np.zeros((0, data.alleles.shape[1]), np.uint64)
    no_calls, site_edges = none, np.zeros(0)
    if data.missing is not None:
        no_calls = data.missing if data.masked is None else data.missing & ~data.masked
        middles = (data.positions[1:] + data.positions[:-1] + 1) / 2
        site_edges = exposure(np.concatenate([[data.start], middles, [data.end]]))
    stretches = [np.zeros((0, 2))]
    rows, used = np.zeros((len(data.samples.names), 2), np.int64), 0
    for individual, mask in data.uncalled.items():
        stretches.append(exposure(np.clip(np.column_stack([mask.starts, mask.ends]), data.start, data.end)))
        rows[individual] = used, used + len(mask.starts)
        used += len(mask.starts)
    return Windows(
        alleles=data.alleles,
        unobserved=none if data.unobserved is None else data.unobserved,
        no_calls=no_calls,
        site_window=window_of(edges, data.positions),
        window_edges=exposure(edges),
        site_edges=site_edges,
        mask_edges=np.concatenate(stretches),
        mask_rows=rows[data.samples.owner],
    )


class Packed(Protocol):
    @property
    def alleles(self) -> Words: ...
    @property
    def unobserved(self) -> Words: ...


@helper
def mismatch_word(sites: Packed, first: int, second: int, word: int) -> np.uint64:
    differ = sites.alleles[first, word] ^ sites.alleles[second, word]
    if len(sites.unobserved):
        differ &= ~(sites.unobserved[first, word] | sites.unobserved[second, word])
    return differ


@kernel
def count_mismatches(windows: Windows, first: int, second: int, out: Array) -> None:
    """Write the pair's number of observed mismatches in each window."""
    out[:] = 0
    for word in range(windows.alleles.shape[1]):
        differ = mismatch_word(windows, first, second, word)
        while differ:
            out[windows.site_window[word * bits.WORD + bits.lowest_one(differ)]] += 1
            differ = bits.without_lowest_one(differ)


@kernel
def pair_exposure(windows: Windows, first: int, second: int, out: Array) -> None:
    """Write the exposure of each window that is left after the pair's missing calls and masks."""
    edges, masks, cells, no_calls = (
        windows.window_edges,
        windows.mask_edges,
        windows.site_edges,
        windows.no_calls,
    )
    for window in range(len(out)):
        out[window] = edges[window + 1] - edges[window]
    row_a, stop_a = windows.mask_rows[first, 0], windows.mask_rows[first, 1]
    row_b, stop_b = windows.mask_rows[second, 0], windows.mask_rows[second, 1]
    words = no_calls.shape[1] if len(no_calls) else 0
    word, pending, window, hidden_to = -1, np.uint64(0), 0, edges[0]
    while True:  # merge three sorted streams of hidden stretches
        while not pending and word + 1 < words:
            word += 1
            pending = no_calls[first, word] | no_calls[second, word]
        site = word * bits.WORD + bits.lowest_one(pending)
        from_site = cells[site] if pending else np.inf
        from_a = masks[row_a, 0] if row_a < stop_a else np.inf
        from_b = masks[row_b, 0] if row_b < stop_b else np.inf
        left = min(from_site, from_a, from_b)
        if left == np.inf:
            return
        if left == from_site:
            right, pending = cells[site + 1], bits.without_lowest_one(pending)
        elif left == from_a:
            right, row_a = masks[row_a, 1], row_a + 1
        else:
            right, row_b = masks[row_b, 1], row_b + 1
        left = max(left, hidden_to)
        while left < right and window < len(out):
            upto = min(right, edges[window + 1])
            if upto > left:
                rest = out[window] - (upto - left)
                out[window] = rest if rest > 1e-6 * (edges[window + 1] - edges[window]) else 0.0
                left = upto
            if left < right:
                window += 1
        hidden_to = max(hidden_to, right)
