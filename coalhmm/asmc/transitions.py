"""The change in a pair's coalescence interval over a genetic distance, in O(intervals) numbers."""

from dataclasses import dataclass

import numpy as np

from coalhmm.data.arrays import Floats
from coalhmm.data.history import SizeHistory
from coalhmm.errors import InputError
from coalhmm.jit import helper, kernel

# Rates of the two-locus chain A (linked), B, C (one or both lineages split), D (second locus has
# coalesced), in units of the coalescence rate: B -> A, and B -> C in units of the distance.
_CHAINS = {"csc": (1.0, 1.0), "smc_prime": (1.0, 0.0), "smc": (0.0, 0.0)}
_RECIPROCALS = 1 / np.maximum(np.arange(30), 1)
MODELS = (*_CHAINS, "renewal", "renewal_unbiased")


@dataclass(frozen=True)
class Transitions:
    """One matrix A for each distance. Arrays are (distances, intervals); `prior` is each interval's mass.

    Coalescent models: `A[i, j] = prior[j] * (leave[i] if i < j else stay[j] if i == j else enter[j])`.
    Renewal models (`rank_one`): `A[i, j] = prior[j] * (leave[i] * enter[j] + (i == j) * stay[j])`.
    """

    leave: Floats
    stay: Floats
    enter: Floats
    rank_one: bool


def transitions(history: SizeHistory, starts: Floats, morgans: Floats, model: str = "csc") -> Transitions:
    """Transitions between the intervals that begin at `starts`. An infinite distance forgets the past.

    `renewal` draws new times from the length-biased prior t pi(t); `renewal_unbiased` from pi(t).
    """
    if model not in MODELS:
        raise InputError(f"Unknown transition model {model!r}; choose from {', '.join(MODELS)}.")
    prior, means = history.interval_masses(starts), history.interval_means(starts)
    unlinked = np.isinf(morgans)
    distance = np.where(unlinked, 0.0, morgans)
    rank_one = model not in _CHAINS
    if rank_one:
        breaks = 2 * distance[:, None] * means
        leave, stay = -np.expm1(-breaks), np.exp(-breaks) / prior
        enter = np.ones_like(leave) * (means / (prior @ means) if model == "renewal" else 1.0)
    else:
        cuts = np.union1d(np.union1d(starts, means), history.times[history.times < means[-1]])
        states = np.empty((3, len(distance), len(cuts)))
        _follow_chain(distance, np.diff(cuts), history.rates[history.epoch(cuts)], *_CHAINS[model], states)
        linked, split, coalesced = states[:, :, np.searchsorted(cuts, means)]
        at_starts = states[2][:, np.searchsorted(cuts, starts)]
        hazard = history.hazard(means)
        within = -np.expm1(hazard - np.append(history.hazard(starts[1:]), np.inf))
        leave = split * np.exp(hazard)
        stay = (linked + split * within + coalesced - at_starts) / prior
        enter = np.maximum(np.diff(at_starts, append=at_starts[:, -1:]), 0.0) / prior
    leave[unlinked], stay[unlinked], enter[unlinked] = 1.0, float(not rank_one), 1.0
    return Transitions(leave, stay, enter, rank_one)


@helper
def _evolve(
    a: float, b: float, c: float, g: float, eta: float, back: float, apart: float
) -> tuple[float, ...]:
    """The chain after one short unit of time, by Taylor series; the last value is the flow into D."""
    sum_a, sum_b, sum_c, sum_d = a, b, c, 0.0
    for term in range(1, 30):
        share = _RECIPROCALS[term]
        sum_d += eta * (b + c) * share
        a, b, c = (
            (back * eta * b - 2 * g * a) * share,
            (2 * g * a - (eta + back * eta + apart * g) * b + 4 * eta * c) * share,
            (apart * g * b - 5 * eta * c) * share,
        )
        sum_a, sum_b, sum_c = sum_a + a, sum_b + b, sum_c + c
        if abs(a) + abs(b) + abs(c) <= 1e-11 * sum_b:
            break
    return sum_a, sum_b, sum_c, sum_d


@kernel
def _follow_chain(
    morgans: Floats, widths: Floats, rates: Floats, back: float, apart: float, out: Floats
) -> None:
    """Write the probabilities of A, of B or C, and of D at every cut of time, for every distance."""
    power = np.empty((2, 3, 4))
    for row in range(len(morgans)):
        a, b, c, d = 1.0, 0.0, 0.0, 0.0
        for cut in range(len(widths) + 1):
            out[0, row, cut], out[1, row, cut], out[2, row, cut] = a, b + c, d
            if cut == len(widths):
                break
            g, eta, halvings = morgans[row] * widths[cut], rates[cut] * widths[cut], 0
            while 2 * g + 5 * eta > 1:
                g, eta, halvings = g / 2, eta / 2, halvings + 1
            if not halvings:
                a, b, c, gained = _evolve(a, b, c, g, eta, back, apart)
                d += gained
                continue
            m, spare = power[0], power[1]
            for i in range(3):
                m[i, 0], m[i, 1], m[i, 2], m[i, 3] = _evolve(
                    1.0 * (i == 0), 1.0 * (i == 1), 1.0 * (i == 2), g, eta, back, apart
                )
            for _ in range(halvings):
                for i in range(3):
                    for j in range(4):
                        spare[i, j] = m[i, 0] * m[0, j] + m[i, 1] * m[1, j] + m[i, 2] * m[2, j]
                    spare[i, 3] += m[i, 3]
                m, spare = spare, m
            a, b, c, d = (
                a * m[0, 0] + b * m[1, 0] + c * m[2, 0],
                a * m[0, 1] + b * m[1, 1] + c * m[2, 1],
                a * m[0, 2] + b * m[1, 2] + c * m[2, 2],
                a * m[0, 3] + b * m[1, 3] + c * m[2, 3] + d,
            )
