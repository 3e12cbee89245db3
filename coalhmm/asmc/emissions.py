"""The probability of what a pair shows at one step, given its coalescence interval."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coalhmm.asmc.csfs import csfs, log_factorials
from coalhmm.data.arrays import Floats, Ints
from coalhmm.data.cohort import Contig
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.history import SizeHistory
from coalhmm.simd import WIDEST_TABLE

_MOST_COPIES = 1000  # allele counts of larger samples are rescaled to this many haplotypes
_RAREST = 1e-30


@dataclass(frozen=True)
class Emissions:
    """Emission probabilities are `exp(log_tables[row, state, symbol] - exposure * rates[state])`.

    With `counts`, the symbol is a window's number of mismatches, there is a further factor
    `exposure**symbol / symbol!`, and `log_tables[1]` is `symbol * slopes`. Otherwise the symbol is the
    pair's copies of allele 1 at a site, or 3 if a call is missing, and the row is given by `site_rows`.
    Row 0 says nothing.
    """

    log_tables: Floats
    rates: Floats
    slopes: Floats
    counts: bool


def site_rows(data: Haplotypes) -> Ints:
    """Each site's row: its copies of allele 1, rescaled for missing calls; 0 if it does not vary."""
    copies, observed = data.allele_counts
    total = min(data.num_haplotypes, _MOST_COPIES)
    rescaled = np.clip(np.rint(copies * total / np.maximum(observed, 1)), 1, total - 1)
    return np.where((copies > 0) & (copies < observed), rescaled, 0).astype(np.int64)


def site_spectrum(contigs: Sequence[Contig]) -> Floats:
    """The number of varying sites in each of `site_rows`."""
    total = min(contigs[0].haplotypes.num_haplotypes, _MOST_COPIES)
    counts = np.bincount(np.concatenate([site_rows(c.haplotypes) for c in contigs]), minlength=total + 1)
    return np.append(0.0, counts[1:])


def window_emissions(means: Floats, false_rate: float, bin_exposure: float) -> Emissions:
    """Poisson mismatches.

    Args:
        false_rate: Mismatches that errors add, per unit of exposure.
        bin_exposure: Above zero, a mismatch stands for one or more in a bin of this exposure.
    """
    rates = 2 * means + false_rate
    slopes = np.log(np.expm1(np.minimum(rates * bin_exposure, 50)) / bin_exposure if bin_exposure else rates)
    tables: Floats = np.stack(
        [np.zeros((len(means), WIDEST_TABLE)), np.outer(slopes, np.arange(WIDEST_TABLE))]
    )
    return Emissions(tables, rates, slopes, counts=True)


def _projection(total: int, kept: int) -> Floats:
    """Hypergeometric `[x, y]`: P(y copies among `kept` haplotypes | x among `total`)."""
    f, x, y = log_factorials(total + 1), np.arange(total + 1)[:, None], np.arange(kept + 1)
    possible = (y <= x) & (kept - y <= total - x)
    left_out = np.where(possible, x - y, 0)
    log = f[x] + f[total - x] + f[kept] + f[total - kept] - f[total]
    log = log - f[y] - f[kept - y] - f[left_out] - f[total - kept - left_out]
    return np.exp(np.where(possible, log, -np.inf))


def ascertain(lengths: Floats, prior: Floats, spectrum: Floats) -> Floats:
    """From branch lengths to the probabilities at a site of an array with this spectrum."""
    samples = lengths.shape[2] + 1
    copies = np.arange(3)[:, None] + np.arange(samples - 1)
    neutral = np.bincount(copies.ravel(), np.tensordot(prior, lengths, 1).ravel())
    # The small addition gives frequencies that the array happens to lack a weight above zero.
    typed = (spectrum + 1e-3 * (np.arange(len(spectrum)) % (len(spectrum) - 1) > 0)) @ _projection(
        len(spectrum) - 1, samples
    )
    typed /= typed.sum()
    weight = np.zeros(samples + 1)
    weight[1:-1] = typed[1:-1] / neutral[1:-1]
    table = lengths * weight[copies]
    table *= typed[1:-1].sum() / table.sum(axis=(1, 2), keepdims=True)
    table[:, 0, 0], table[:, 2, -1] = typed[0], typed[-1]
    return table


def site_emissions(
    history: SizeHistory,
    starts: Floats,
    spectrum: Floats,
    *,
    samples: int,
    mutation_rate: float | None,
    folded: bool,
    pair_only: bool,
    genotype_error: float,
) -> Emissions:
    """CSFS emissions: for sequence data, or with no `mutation_rate` for an array."""
    lengths = csfs(history, starts, samples)
    rates = lengths.sum(axis=(1, 2))  # between sites the whole sample is monomorphic, not just the pair
    if folded:
        lengths, spectrum = (lengths + lengths[:, ::-1, ::-1]) / 2, (spectrum + spectrum[::-1]) / 2
    if mutation_rate is None:
        table, rates = ascertain(lengths, history.interval_masses(starts), spectrum), np.zeros_like(rates)
    else:
        table = mutation_rate * lengths
        table[:, 0, 0] = table[:, 2, -1] = 1.0
    if pair_only:
        differ = table[:, 1].sum(axis=1)[:, None, None]
        table = np.broadcast_to(np.hstack([1 - differ, 2 * differ, 1 - differ]) / 2, table.shape)

    # A larger sample takes the geometric mean over the subsamples that it could be cut down to.
    total = len(spectrum) - 1
    logs = np.log(np.maximum(table, _RAREST)) @ _projection(total - 2, samples - 2).T
    others = np.clip(np.arange(total + 1)[:, None] - np.arange(3), 0, total - 2)
    by_row = np.exp(logs[:, np.arange(3), others]).transpose(1, 0, 2)
    e = genotype_error
    miscalled = [[(1 - e) ** 2, 2 * e * (1 - e), e**2], [e * (1 - e), 1 - 2 * e * (1 - e), e * (1 - e)]]
    tables = np.zeros((total + 1, len(starts), 4))
    tables[1:, :, :3] = np.log(by_row[1:] @ np.array([*miscalled, miscalled[0][::-1]]))
    return Emissions(tables, rates, np.zeros_like(rates), counts=False)
