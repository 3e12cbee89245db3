"""Tables 3 and S4 and Figure S3: the demographic prior.

Pairs from three histories, each decoded with each history as its prior, on 64 intervals under the renewal
model as the authors ran it (see Table 1). Errors are averaged over the posterior. As in the authors' code,
the rates are those of chromosome 22, the constant size is 10,000 diploids, and the zigzag has a fifth of the
sizes that stdpopsim gives it today. The picture shows the histories and their steps.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from evaluation.framework import Claim, Size, colours, panels
from evaluation.papers.expected_errors import ERRORS, expected_errors
from evaluation.papers.looks import legend
from evaluation.papers.rows import POINTS, paired_percent, percent_above, row_claim
from simulations.single_pairs import MODELS, model_pairs, stepped_history, true_history

CUT = "16 pairs of 5 Mb, scored at every tenth window; `--full` has the paper's 25 of 51 Mb."
PUBLISHED = {
    ("err_a", "Africa"): ((10144.40, 19.76), (10359.75, 20.84), (10663.13, 20.19)),
    ("err_a", "Zigzag"): ((5507.79, 132.03), (4962.75, 120.63), (5700.60, 137.21)),
    ("err_a", "Constant"): ((11584.24, 259.28), (11764.86, 263.18), (11898.49, 266.09)),
    ("err_b", "Africa"): ((0.3293, 0.0004), (0.3934, 0.0005), (0.3549, 0.0004)),
    ("err_b", "Zigzag"): ((0.3678, 0.0041), (0.3548, 0.0042), (0.3788, 0.0038)),
    ("err_b", "Constant"): ((0.3496, 0.0068), (0.3955, 0.0059), (0.3679, 0.0064)),
}


def measure(size: Size) -> pd.DataFrame:
    rows, priors = [], {name: stepped_history(name) for name in MODELS}
    for model in MODELS:
        pairs = model_pairs(model, size.seeds(2, 16, 25), size(2e5, 5e6, 51_304_566))
        at = pairs.windows[::10]
        truth = pairs.truth(at)
        for prior, history in priors.items():
            found = expected_errors(pairs.cohort(history), at, truth, 64, "renewal_unbiased")
            for replicate, errors in enumerate(found, 1):
                rows.append({"model": model, "prior": prior, "replicate": replicate, **errors.mean()})
    return pd.DataFrame(rows)


def compare(table: pd.DataFrame) -> list[Claim]:
    costs = []
    for model in MODELS:
        printed = {prior: value for prior, (value, _) in zip(MODELS, PUBLISHED["err_a", model], strict=True)}
        wrong, own = [prior for prior in MODELS if prior != model], table[table["model"] == model]
        costs.append(
            row_claim(
                f"Absolute error above the true prior's (%), under {model}, with priors {', '.join(wrong)}",
                [percent_above(printed[prior], printed[model]) for prior in wrong],
                [paired_percent(own, "prior", prior, model, "err_a") for prior in wrong],
                tolerance=POINTS,
            ).testing("prior")
        )
    return costs + [
        row_claim(
            f"{ERRORS[error]}, simulated under {model}, with priors {', '.join(MODELS)}",
            cells,
            [table.loc[(table["model"] == model) & (table["prior"] == prior), error] for prior in MODELS],
        )
        for (error, model), cells in PUBLISHED.items()
    ]


def draw(table: pd.DataFrame) -> Figure:
    figure, (ax,) = panels(1, size=(5.5, 3.2))
    times = np.geomspace(10, 1e6, 2000)
    for model, colour in colours(table["model"]).items():
        ax.plot(times, true_history(model).size_at(times), color=colour, linewidth=2.5, alpha=0.3)
        ax.plot(times, stepped_history(model).size_at(times), color=colour, linewidth=1, label=model)
    ax.set(xscale="log", yscale="log", xlabel="Generations ago", ylabel="Diploid population size")
    legend(figure, "Pale: the history. Dark: its steps, used as the prior")
    return figure
