"""Figure S2: posteriors under Markov and renewal transitions.

The pairs of Figure S1, with the renewal model as the authors ran it.
"""

import pandas as pd
from matplotlib.figure import Figure

from evaluation.framework import Size
from evaluation.papers.expected_errors import EXAMPLE_MODELS, discretised, example_pair
from evaluation.papers.tracks import heat_maps, posterior_rows
from simulations.single_pairs import SCENARIOS


def measure(size: Size) -> pd.DataFrame:
    parts = []
    for scenario, (title, *_) in SCENARIOS.items():
        pair, at = example_pair(scenario, size, points=400)
        for model, transitions in EXAMPLE_MODELS.items():
            result = discretised(pair.cohort(), 32, transitions, at=at, output="posterior")
            parts.append(posterior_rows(f"{title}: {model}", result, pair.truth(at)[0]))
    return pd.concat(parts)


def draw(table: pd.DataFrame) -> Figure:
    return heat_maps(table, columns=2, size=(5.2, 1.8), youngest=200)
