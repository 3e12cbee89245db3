"""Figure S1: Viterbi paths under Markov and renewal transitions.

One pair from each scenario of Table 1, with the renewal model as the authors ran it.
Where recombination is high, only the first 500 kb are shown.
"""

import pandas as pd
from matplotlib.figure import Figure

from evaluation.framework import Size
from evaluation.papers.expected_errors import EXAMPLE_MODELS, discretised, example_pair
from evaluation.papers.looks import BLUES, legend
from evaluation.papers.tracks import TRUTH, track_panels
from simulations.single_pairs import SCENARIOS


def measure(size: Size) -> pd.DataFrame:
    parts = []
    for scenario, (title, *_) in SCENARIOS.items():
        pair, at = example_pair(scenario, size, points=1000)
        paths = {
            model: discretised(pair.cohort(), 32, transitions, at=at, output="viterbi")["viterbi"].values[0]
            for model, transitions in EXAMPLE_MODELS.items()
        }
        parts.append(pd.DataFrame({"panel": title, "position": at, "truth": pair.truth(at)[0], **paths}))
    return pd.concat(parts).round()


def draw(table: pd.DataFrame) -> Figure:
    figure, drawn = track_panels(table, 1, (9, 1.7))
    for own, ax in drawn:
        ax.plot(own["kb"], own["truth"], **TRUTH | {"linewidth": 0.6})
        for model, width, colour in zip(EXAMPLE_MODELS, (3, 1), BLUES[1:], strict=True):
            ax.plot(own["kb"], own[model], drawstyle="steps-mid", linewidth=width, color=colour, label=model)
    legend(figure, ours=EXAMPLE_MODELS)
    return figure
