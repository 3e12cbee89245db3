"""Tables 4 and S5: the MAP path against the posterior median.

The pairs of Table 1, decoded in continuous time with 100 bp windows, the true rates and the true history.
The paper's "Bayesian" estimate is the pointwise median of 200 sampled paths; ours is the exact median. The
paper sets these beside Table 1, whose errors are averaged over the posterior and so are larger. The like
comparison is with the Markov model's own posterior median, given here.
"""

import pandas as pd

import coalhmm
from coalhmm.bench import track_scores
from evaluation.framework import Claim, Size, means_table
from evaluation.papers.expected_errors import ERRORS, by_scenario, discretised, paper_pairs
from evaluation.papers.rows import POINTS, paired_percent, percent_above, row_claim
from simulations.single_pairs import SCENARIOS, WINDOW

CUT = "Scored at every tenth window; `--full` scores them all."
MAP, MEDIAN = "XSMC, MAP path", "XSMC, posterior median"
PUBLISHED = {
    ("err_a", MAP): ((6021.78, 234.36), (5040.54, 183.42), (11916.00, 293.34), (12060.40, 122.81)),
    ("err_a", MEDIAN): ((4422.97, 173.91), (3845.58, 139.81), (8636.69, 197.69), (8531.71, 78.97)),
    ("err_b", MAP): ((0.1332, 0.0048), (0.1224, 0.0041), (0.3388, 0.0035), (0.3447, 0.0029)),
    ("err_b", MEDIAN): ((0.1098, 0.0052), (0.1112, 0.0034), (0.2584, 0.0067), (0.2278, 0.0012)),
}


def measure(size: Size) -> pd.DataFrame:
    rows = []
    for scenario in SCENARIOS:
        pairs = paper_pairs(scenario, size)
        cohort, at = pairs.cohort(), pairs.windows[:: size(10, 10, 1)]
        exact = coalhmm.decode_xsmc(
            cohort,
            pairs="within",
            at=at,
            output=("map", "median"),
            window=WINDOW,
            execution=coalhmm.Execution(threads=1),
        )
        markov = discretised(cohort, 32, "csc", pairs="within", at=at, output="median")
        tracks = {MAP: exact["map"], MEDIAN: exact["median"], "Markov, posterior median": markov["median"]}
        for number, truth in enumerate(pairs.truth(at)):
            for estimate, track in tracks.items():
                scores = track_scores(track.values[number, None], truth[None])
                labels = {"scenario": scenario, "estimate": estimate, "replicate": number + 1}
                rows.append(labels | {error: scores[error] for error in ERRORS})
    return pd.DataFrame(rows)


def summary(table: pd.DataFrame) -> pd.DataFrame:
    return means_table(table, ["scenario", "estimate"], ERRORS)


def compare(table: pd.DataFrame) -> list[Claim]:
    reason = (
        "The authors use sampled paths, wider windows, an estimated rate and a constant prior. Which of "
        "these matters is not established."
    )
    gains = [
        Claim.near(
            f"Absolute error of the median above the MAP path's (%), scenario {scenario}",
            percent_above(median, best_path),
            paired_percent(table[table["scenario"] == scenario], "estimate", MEDIAN, MAP, "err_a"),
            tolerance=POINTS,
        ).testing("median")
        for scenario, (median, _), (best_path, _) in zip(
            SCENARIOS, PUBLISHED["err_a", MEDIAN], PUBLISHED["err_a", MAP], strict=True
        )
    ]
    return gains + [
        row_claim(
            f"{ERRORS[error]} in scenarios 1 to 4. {estimate}",
            cells,
            by_scenario(table[table["estimate"] == estimate], error),
            reason=reason,
        )
        for (error, estimate), cells in PUBLISHED.items()
    ]
