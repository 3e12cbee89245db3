"""Tables 1 and S1: Markov against renewal transitions.

25 pairs of 5 Mb in each of four scenarios, on 32 intervals with 100 bp windows. Scenarios 1 and 2 have
r = 1e-9 and 3 and 4 have 1.4e-8; 1 and 3 have a constant size and 2 and 4 a recent expansion. Errors are
averaged over the posterior, so they exceed those of a point estimate such as Table 4's. The authors' renewal
model draws new times from the prior, not from the length-biased prior of their eq. 6; both are shown. The
paper finds renewal the better model where recombination is high.
"""

import pandas as pd

from evaluation.framework import Claim, Size, means_table
from evaluation.papers.expected_errors import (
    AUTHORS_RENEWAL,
    ERRORS,
    MARKOV_REASON,
    by_scenario,
    errors_by_quartile,
)
from evaluation.papers.rows import POINTS, paired_percent, percent_above, row_claim
from simulations.single_pairs import SCENARIOS

PUBLISHED = {
    ("err_a", "Markov"): ((6075.50, 215.59), (5187.24, 187.27), (12037.25, 298.71), (12112.81, 106.44)),
    ("err_a", AUTHORS_RENEWAL): ((6068.04, 209.11), (5187.49, 184.34), (11476.92, 282.36), (11571.28, 97.99)),
    ("err_b", "Markov"): ((0.1362, 0.0035), (0.1281, 0.0024), (0.3051, 0.0013), (0.3006, 0.0014)),
    ("err_b", AUTHORS_RENEWAL): ((0.1437, 0.0026), (0.1359, 0.0025), (0.3451, 0.0046), (0.3422, 0.0014)),
}


def measure(size: Size) -> pd.DataFrame:
    table = errors_by_quartile(size).set_index(["scenario", "model", "replicate"])
    windows, runs = table["windows"], table.index.names
    sums = table[list(ERRORS)].mul(windows, axis=0).groupby(runs, sort=False).sum()
    return sums.div(windows.groupby(runs, sort=False).sum(), axis=0).reset_index()


def summary(table: pd.DataFrame) -> pd.DataFrame:
    return means_table(table, ["scenario", "model"], ERRORS)


def cost_of_renewal(table: pd.DataFrame, error: str, scenario: int) -> Claim:
    renewal, markov = (PUBLISHED[error, model][scenario - 1][0] for model in (AUTHORS_RENEWAL, "Markov"))
    published, wins = percent_above(renewal, markov), error == "err_a" and scenario > 2
    return Claim.near(
        f"{ERRORS[error]} of renewal above Markov's (%), scenario {scenario}",
        published,
        paired_percent(table[table["scenario"] == scenario], "model", AUTHORS_RENEWAL, "Markov", error),
        tolerance=abs(published) / 2 if wins else POINTS,  # a claimed lead must be told from none
        reason=MARKOV_REASON,
    ).testing("renewal wins" if wins else "renewal")


def compare(table: pd.DataFrame) -> list[Claim]:
    costs = [cost_of_renewal(table, error, scenario) for error in ERRORS for scenario in SCENARIOS]
    return costs + [
        row_claim(
            f"{ERRORS[error]} in scenarios 1 to 4. {model}",
            cells,
            by_scenario(table[table["model"] == model], error),
            reason=MARKOV_REASON * (model == "Markov"),
        )
        for (error, model), cells in PUBLISHED.items()
    ]
