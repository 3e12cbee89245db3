"""Tables 2, S2 and S3: Markov against renewal transitions, by quartile of the true time.

The runs of Table 1. Quartiles are those of the distinct true times of a scenario, so the youngest holds
the most windows. The authors' renewal model draws new times from the prior, which is too young: that is
why it beats the Markov model in the young quartiles and loses in the old ones. The table compares with the
model as they ran it; the picture adds their eq. 6.
"""

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from evaluation.framework import Claim, Size, panels
from evaluation.papers.curves import published_points
from evaluation.papers.expected_errors import AUTHORS_RENEWAL as RENEWAL
from evaluation.papers.expected_errors import (
    ERRORS,
    MARKOV_REASON,
    TRANSITIONS,
    by_scenario,
    errors_by_quartile,
)
from evaluation.papers.looks import BARS, GREYS, LINES, legend, method_colours
from evaluation.papers.rows import row_claim
from simulations.single_pairs import SCENARIOS

MARKOV, QUARTILES = "Markov", (1, 2, 3, 4)
TABLE_2 = {
    (MARKOV, 1): ((2840.79, 124.42), (2219.61, 101.38), (6820.01, 245.65), (6672.23, 88.84)),
    (RENEWAL, 1): ((2887.14, 129.53), (2273.91, 100.00), (5292.75, 180.86), (5256.89, 55.12)),
    (MARKOV, 2): ((6524.06, 131.61), (6106.74, 122.89), (13346.56, 35.50), (13465.23, 57.68)),
    (RENEWAL, 2): ((6604.09, 117.57), (6123.72, 107.90), (11463.27, 38.05), (11665.01, 35.60)),
    (MARKOV, 3): ((10543.82, 239.47), (9716.04, 219.67), (18831.10, 64.05), (18957.97, 67.16)),
    (RENEWAL, 3): ((10454.31, 249.99), (9528.27, 225.84), (19538.07, 72.65), (19682.76, 71.76)),
    (MARKOV, 4): ((17242.02, 460.92), (16362.35, 471.86), (33016.17, 212.12), (33526.33, 226.10)),
    (RENEWAL, 4): ((16959.09, 505.93), (16341.50, 601.40), (40181.58, 263.39), (40141.12, 279.70)),
}
TABLE_S2 = {
    (MARKOV, 1): ((0.1479, 0.0056), (0.1328, 0.0033), (0.3212, 0.0020), (0.3080, 0.0022)),
    (RENEWAL, 1): ((0.1563, 0.0045), (0.1413, 0.0034), (0.3299, 0.0057), (0.3119, 0.0018)),
    (MARKOV, 2): ((0.1279, 0.0023), (0.1253, 0.0023), (0.2755, 0.0016), (0.2863, 0.0016)),
    (RENEWAL, 2): ((0.1373, 0.0024), (0.1336, 0.0024), (0.3277, 0.0019), (0.3480, 0.0022)),
    (MARKOV, 3): ((0.1255, 0.0029), (0.1242, 0.0036), (0.2826, 0.0020), (0.2857, 0.0022)),
    (RENEWAL, 3): ((0.1324, 0.0033), (0.1293, 0.0039), (0.3769, 0.0024), (0.3857, 0.0024)),
    (MARKOV, 4): ((0.1197, 0.0036), (0.1216, 0.0032), (0.3168, 0.0026), (0.3178, 0.0021)),
    (RENEWAL, 4): ((0.1247, 0.0040), (0.1278, 0.0036), (0.4546, 0.0029), (0.4568, 0.0023)),
}
TABLE_S3 = {
    (MARKOV, 1): ((25878.20, 951.37), (28103.76, 1075.15), (27807.96, 580.26), (27659.64, 233.24)),
    (MARKOV, 2): ((12037.56, 646.81), (10589.40, 702.38), (10931.92, 331.94), (11149.32, 143.83)),
    (MARKOV, 3): ((7917.24, 461.61), (7231.24, 509.98), (7200.76, 178.59), (7119.12, 95.21)),
    (MARKOV, 4): ((4167.00, 360.71), (4075.60, 272.09), (4059.36, 124.89), (4071.92, 90.72)),
}
PUBLISHED = {"err_a": TABLE_2, "err_b": TABLE_S2, "windows": TABLE_S3}


def measure(size: Size) -> pd.DataFrame:
    return errors_by_quartile(size)


def compare(table: pd.DataFrame) -> list[Claim]:
    limits = "The quartiles' limits depend on the genomes drawn, and the standard errors leave that out."
    return [
        row_claim(
            f"{ERRORS[metric]}, Q{quartile}. {model}" if metric in ERRORS else f"Windows in Q{quartile}",
            cells,
            by_scenario(table[(table["model"] == model) & (table["quartile"] == quartile)], metric),
            reason=MARKOV_REASON if model == MARKOV and metric in ERRORS else limits,
        )
        for metric, rows in PUBLISHED.items()
        for (model, quartile), cells in rows.items()
    ]


def draw(table: pd.DataFrame) -> Figure:
    figure, axes = panels(8, columns=4, size=(2.7, 2.5), sharex=True)
    places, palette = iter(axes), method_colours(TRANSITIONS)
    for error, label in ERRORS.items():
        for scenario, own in table.groupby("scenario"):
            ax = next(places)
            sns.lineplot(own, x="quartile", y=error, hue="model", palette=palette, ax=ax, **LINES)
            for model, grey in zip((MARKOV, RENEWAL), GREYS, strict=True):
                cells = [PUBLISHED[error][model, quartile][scenario - 1] for quartile in QUARTILES]
                published_points(ax, QUARTILES, cells, grey, f"{model.split(',')[0]}, published")
            ylabel = (label + " (generations)" * (error == "err_a")) * (scenario == 1)
            ax.set(xticks=QUARTILES, xlabel="Quartile of the true time", ylabel=ylabel)
            ax.set_title(SCENARIOS[scenario][0].replace(", ", ",\n") * (error == "err_a"))
    legend(figure, BARS, TRANSITIONS, columns=5)
    return figure
