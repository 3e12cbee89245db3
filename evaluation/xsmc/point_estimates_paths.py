"""Figure S5: sampled paths, their median and the MAP path.

The pairs of Figure S1, in continuous time. The MAP path misses short segments, which the median follows.
"""

import pandas as pd
from matplotlib.figure import Figure

import coalhmm
from evaluation.framework import Size
from evaluation.papers.expected_errors import example_pair
from evaluation.papers.looks import BLUES, legend
from evaluation.papers.tracks import TRUTH, track_panels
from simulations.single_pairs import SCENARIOS, WINDOW

CUT = "20 sampled paths are drawn; `--full` has the paper's 200."


def measure(size: Size) -> pd.DataFrame:
    parts = []
    for scenario, (title, *_) in SCENARIOS.items():
        pair, at = example_pair(scenario, size, points=800)
        result = coalhmm.decode_xsmc(
            pair.cohort(), at=at, output=("map", "median"), paths=size(3, 20, 200), window=WINDOW
        )
        drawn = coalhmm.paths_at(result)["generations"][0].drop_sel(path=-1)
        columns = {"panel": title, "position": at, "truth": pair.truth(at)[0]}
        columns |= {name: result[name].values[0] for name in ("map", "median")}
        parts.append(pd.DataFrame(columns | {f"path_{i}": path for i, path in enumerate(drawn.values)}))
    return pd.concat(parts).round()


def draw(table: pd.DataFrame) -> Figure:
    figure, drawn = track_panels(table, 1, (9, 1.8))
    for own, ax in drawn:
        paths = own.filter(like="path_")
        style = {"color": BLUES[1], "alpha": 0.25, "linewidth": 0.4, "drawstyle": "steps-mid"}
        ax.plot(own["kb"], paths.to_numpy(), **style)
        ax.plot([], [], color=BLUES[1], label="Sampled paths")
        ax.plot(own["kb"], own["median"], color=BLUES[0], linewidth=1.1, label="Posterior median")
        ax.plot(own["kb"], own["map"], drawstyle="steps-mid", color=BLUES[2], linewidth=1.5, label="MAP path")
        ax.plot(own["kb"], own["truth"], **TRUTH | {"linewidth": 0.6})
        ax.set_ylim(table["truth"].min() / 3, table["truth"].max() * 3)
    legend(figure, ours=["Sampled paths", "Posterior median", "MAP path"])
    return figure
