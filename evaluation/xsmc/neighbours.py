"""Tables 5 and 6: nearest neighbours by XSMC and by the Li-Stephens model.

A focal haplotype against panels of 2 to 100, with the rates of chromosomes 10 and 13 and Ne = 10,000. At
each segregating site, `agree` is the share where the two methods' haplotypes are equally related to the
focal one, `closer` the share of the rest where XSMC's is the closer, and `nearest` and `rival_nearest` the
shares where XSMC's and Li-Stephens' is a true nearest neighbour. Li-Stephens switches at 4 Ne r / panel
size; the paper's baseline switched far more often. Paths are set against paths, as in the
paper, and each site's most probable haplotype against the same.
"""

import numpy as np
import pandas as pd

import coalhmm
from coalhmm.bench import Dataset, LiStephens, Scenario, Unavailable, neighbour_scores, simulate
from evaluation.framework import Claim, Size, means_table
from evaluation.papers.rows import SHARE, row_claim

CUT = "5 replicates of 2 Mb; `--full` has 25 of 5 Mb."
SIZE, MUTATION_RATE = 10_000, 1.29e-8
RECOMBINATION_RATES = {"chr10": 1.3365e-8, "chr13": 1.0915e-8}
PANELS = (2, 4, 10, 25, 100)
SCORES = ("agree", "closer", "nearest", "rival_nearest")
PUBLISHED = {
    ("agree", "chr10"): (
        (0.9042, 0.0031),
        (0.6653, 0.0047),
        (0.5537, 0.0019),
        (0.7738, 0.0019),
        (0.8390, 0.0053),
    ),
    ("agree", "chr13"): (
        (0.9054, 0.0030),
        (0.6664, 0.0051),
        (0.5470, 0.0028),
        (0.7787, 0.0019),
        (0.8387, 0.0036),
    ),
    ("closer", "chr10"): (
        (0.6860, 0.0018),
        (0.8142, 0.0041),
        (0.8351, 0.0015),
        (0.6838, 0.0127),
        (0.6528, 0.0058),
    ),
    ("closer", "chr13"): (
        (0.7160, 0.0013),
        (0.8322, 0.0038),
        (0.8495, 0.0023),
        (0.7037, 0.0122),
        (0.6766, 0.0112),
    ),
}
REASON = "The authors' code gives its Li-Stephens baseline a far higher recombination rate than the true one."


def _scores(dataset: Dataset, size: int) -> list[dict[str, object]]:
    calls, panel = dataset.haplotypes.matrix()[:, : size + 1], np.arange(1, size + 1)
    segregating = calls.min(axis=1) != calls.max(axis=1)
    at, calls = dataset.haplotypes.positions[segregating], calls[segregating]
    found = coalhmm.decode_xsmc(
        dataset.cohort,
        focal=[0],
        panel=panel,
        at=at,
        output=("map", "neighbour"),
        execution=coalhmm.Execution(threads=1),
    )
    assert found is not None
    ours = {
        "path": coalhmm.paths_at(found)["haplotype"].values[0, 0],
        "posterior mode": found["neighbour"].values[0],
    }
    model, given = LiStephens(SIZE), (calls[:, 1:], calls[:, 0], dataset.genetic_map.at(at))
    truth = dataset.true_tmrca(np.zeros_like(panel), panel, at)
    try:
        theirs = {"path": model.viterbi(*given), "posterior mode": model.posterior(*given).argmax(axis=1)}
    except Unavailable as why:
        return [
            {"estimate": name, "status": f"skipped: {why}", **dict.fromkeys(SCORES, np.nan)} for name in ours
        ]
    return [
        {"estimate": name, "status": "ok", **neighbour_scores(truth, ours[name], theirs[name])}
        for name in ours
    ]


def measure(size: Size) -> pd.DataFrame:
    rows = []
    for number, (chromosome, rate) in enumerate(RECOMBINATION_RATES.items()):
        scenario = Scenario(
            demography=SIZE,
            mutation_rate=MUTATION_RATE,
            recombination_rate=rate,
            length=size(200_000, 2_000_000, 5_000_000),
            haplotypes=max(PANELS) + 2,
        )
        for seed in size.seeds(1, 5, 25):
            dataset = simulate(scenario, seed + 100 * number)
            labels = {"chromosome": chromosome, "replicate": seed}
            rows += [labels | {"panel": panel} | row for panel in PANELS for row in _scores(dataset, panel)]
    return pd.DataFrame(rows)


def summary(table: pd.DataFrame) -> pd.DataFrame:
    return means_table(table.sort_values("estimate", kind="stable"), ["estimate", "panel"], SCORES)


def compare(table: pd.DataFrame) -> list[Claim]:
    paths = table[table["estimate"] == "path"]
    return [
        row_claim(
            f"`{score}` on {chromosome}, with panels of {', '.join(map(str, PANELS))}",
            published,
            [paths.loc[(paths["chromosome"] == chromosome) & (paths["panel"] == n), score] for n in PANELS],
            tolerance=SHARE,
            reason=REASON,
        ).testing("neighbours" if score == "closer" else "")
        for (score, chromosome), published in PUBLISHED.items()
    ]
