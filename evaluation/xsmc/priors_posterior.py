"""Figure S4: posteriors under three demographic priors.

The first 360 kb of one pair from each history of Table 3, decoded with each as its prior.
"""

import pandas as pd
from matplotlib.figure import Figure

from evaluation.framework import Size
from evaluation.papers.expected_errors import discretised
from evaluation.papers.tracks import heat_maps, posterior_rows
from simulations.single_pairs import MODELS, model_pairs, stepped_history


def measure(size: Size) -> pd.DataFrame:
    parts = []
    for model in MODELS:
        pair = model_pairs(model, [1], 1e6)
        at = pair.windows[: size(600, 3600) : 12]
        for prior in MODELS:
            cohort = pair.cohort(stepped_history(prior))
            result = discretised(cohort, 64, "renewal_unbiased", at=at, output="posterior")
            parts.append(posterior_rows(f"{model} data, {prior} prior", result, pair.truth(at)[0]))
    return pd.concat(parts)


def draw(table: pd.DataFrame) -> Figure:
    return heat_maps(table, columns=3, size=(3.7, 2.1), youngest=100)
