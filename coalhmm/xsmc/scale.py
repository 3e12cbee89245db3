"""The width of a window, from the scaled rates."""

import numpy as np

from coalhmm.data.cohort import Cohort
from coalhmm.errors import InputError, require_positive

EVENTS_PER_WINDOW = 0.125  # mutations and recombinations, of a pair of mean age
MOST_WINDOWS = 200_000_000
_USUAL_WINDOWS = 30_000_000


def mean_rates(cohort: Cohort) -> tuple[float, float]:
    """Of mutation and recombination, per base and generation."""
    totals = np.zeros(3)
    for contig in cohort.contigs:
        span = np.array([contig.haplotypes.start, contig.haplotypes.end])
        totals += np.ptp([contig.mutation_map.at(span), contig.genetic_map.at(span), span], axis=1)
    return float(totals[0] / totals[2]), float(totals[1] / totals[2])


def choose_window(cohort: Cohort, given: float | None, events_per_base: float, haplotypes: int = 1) -> float:
    """By default 1, 2 or 5 times a power of ten. A panel has longer segments, and so longer windows."""
    longest = max(contig.haplotypes.end - contig.haplotypes.start for contig in cohort.contigs)
    least = cohort.contigs[0].haplotypes.bin_size
    if given is None:
        ideal = min(EVENTS_PER_WINDOW * np.sqrt(haplotypes) / max(events_per_base, 1e-12), longest / 20)
        fractional = cohort.contigs[0].haplotypes.positions.dtype.kind == "f"
        choices = np.outer(10.0 ** np.arange(-12 * fractional, 9), [least, 2 * least, 5 * least]).ravel()
        choices = choices[choices * _USUAL_WINDOWS >= longest]
        return float(choices[np.abs(np.log(choices / ideal)).argmin()])
    if longest / require_positive("The window", given) > MOST_WINDOWS:
        raise InputError(
            f"Windows of {given:g} bases cut a contig into {longest / given:.2g}; the limit is "
            f"{MOST_WINDOWS:,}. Choose a wider window, or a --region."
        )
    if least > 1 and given % least:
        raise InputError(
            f"The input is in bins of {least} bases, so the window must be a multiple, got {given:g}."
        )
    return float(given)
