"""The XSMC paper's errors of a discretised posterior, and its four scenarios scored by them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import coalhmm
from evaluation.framework import Size, shared
from simulations.single_pairs import SCENARIOS, WINDOW, SinglePairs, paper_grid, scenario_pairs

ERRORS = {"err_a": "Absolute error", "err_b": "Absolute log₁₀ error"}
AUTHORS_RENEWAL = "Renewal, as the authors ran it"
TRANSITIONS = {"Markov": "csc", AUTHORS_RENEWAL: "renewal_unbiased", "Renewal, as in eq. 6": "renewal"}
EXAMPLE_MODELS = {"Markov": "csc", "Renewal": "renewal_unbiased"}
MARKOV_REASON = (
    "The authors' code takes each row of the Markov matrix at its interval's upper end, not its mean, which "
    "overstates recombination."
)
_TOGETHER = 16  # posteriors in memory at once


def paper_pairs(scenario: int, size: Size) -> SinglePairs:
    return scenario_pairs(scenario, size.seeds(3, 25), size(2e5, 5e6))


def example_pair(scenario: int, size: Size, points: int) -> tuple[SinglePairs, Any]:
    """One of the scenario's pairs, and positions over as much of it as a plot can show."""
    length = size(200_000, 5_000_000)
    shown = length if scenario <= 2 else min(length, 500_000)
    return scenario_pairs(scenario, [7], length), (2 * np.arange(points) + 1) * shown // (2 * points)


def discretised(cohort: Any, intervals: int, transitions: str, **options: Any) -> Any:
    """The paper's hidden Markov model: Poisson mismatches in windows, and a log-spaced grid."""
    model = {"data": "sequence", "window": WINDOW, "times": paper_grid(intervals), "exact": True}
    return coalhmm.decode_asmc(
        cohort, transitions=transitions, execution=coalhmm.Execution(threads=1), **model, **options
    )


def expected_errors(
    cohort: Any, positions: Any, truth: Any, intervals: int, transitions: str
) -> Iterator[pd.DataFrame]:
    """For each replicate, both errors at each position, averaged over the posterior."""
    for start in range(0, len(truth), _TOGETHER):
        numbers = range(len(truth))[start : start + _TOGETHER]
        pairs = [(2 * number, 2 * number + 1) for number in numbers]
        result = discretised(cohort, intervals, transitions, pairs=pairs, at=positions, output="posterior")
        means = result["interval_mean"].values
        for number, posterior in zip(numbers, result["posterior"].values, strict=True):
            distinct, which = np.unique(truth[number], return_inverse=True)
            losses = np.abs(
                [means - distinct[:, None], np.log10(means / distinct[:, None])], dtype=np.float32
            )
            errors = np.einsum("pi,epi->pe", posterior, losses.take(which, axis=1))
            yield pd.DataFrame(errors, columns=list(ERRORS), dtype=float)


@shared
def errors_by_quartile(size: Size) -> pd.DataFrame:
    """Quartiles are those of the distinct true times, pooled over a scenario's replicates."""
    parts = []
    for scenario in SCENARIOS:
        pairs = paper_pairs(scenario, size)
        cohort, truth = pairs.cohort(), pairs.truth(pairs.windows)
        quartile = 1 + np.digitize(truth, np.quantile(np.unique(truth), [0.25, 0.5, 0.75]))
        for model, transitions in TRANSITIONS.items():
            for number, errors in enumerate(expected_errors(cohort, pairs.windows, truth, 32, transitions)):
                groups = errors.groupby(quartile[number])
                means = groups.mean().assign(windows=groups.size()).reset_index(names="quartile")
                parts.append(means.assign(scenario=scenario, model=model, replicate=number + 1))
    return pd.concat(parts)[["scenario", "model", "replicate", "quartile", "windows", *ERRORS]]


def by_scenario(table: pd.DataFrame, column: str) -> list[pd.Series]:
    return [table.loc[table["scenario"] == scenario, column] for scenario in SCENARIOS]
