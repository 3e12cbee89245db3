"""`coalhmm joint` beside SINGER, in three published settings, and on damaged data.

Ancestral alleles are known, and no setting here was used to fit the method's constants. "Constant" has 40
haplotypes over 1 Mb, a size of 10,000 and flat rates, and all its pairs are scored; SINGER runs with its
defaults. The published settings are those of ARGNN's benchmark (github.com/LeoPlanche/ARGNN), where SINGER
with POLEGON did best: 50 haplotypes over 2 Mb, or here 48 for the three populations. As those tools were not
told the history, ours is fitted to the data. The damaged samples are 32 European haplotypes over 1 Mb.
Bars are 95% t intervals, paired by replicate. CPU seconds are those of decoding.
"""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from coalhmm.bench import Dataset, Scenario, perturb, simulate, with_interval
from evaluation.framework import Size, colours, mean_and_error, means_table, panels, scored, shared_legend
from simulations.species import simulated

FIRST_SEED = 200  # lower seeds were used in designing the method
PUBLISHED: dict[str, tuple[float, dict[str, Any]]] = {
    "constant": (0.514, {"demography": 10_000}),
    "out of Africa": (
        0.438,
        {
            "species": "HomSap",
            "demography": "OutOfAfricaArchaicAdmixture_5R19",
            "populations": ("YRI", "CEU", "CHB"),
        },
    ),
    "zigzag": (0.453, {"species": "HomSap", "demography": "Zigzag_1S14"}),
}
DAMAGE = {
    "Phase switches 2%": (perturb.phase_switches, 0.02),
    "Genotype errors 0.2%": (perturb.genotype_errors, 0.002),
    "Missing calls 20%": (perturb.missing_calls, 0.2),
    "Uncalled pieces 20%": (perturb.uncalled_pieces, 0.2),
    "Collapsed repeats 2%": (perturb.collapsed_repeats, 0.02),
    "Depth 6": (perturb.low_depth, 6),
    "Scaffolds of 15 kb": (perturb.scaffolds, 15_000),
    "No map": (perturb.flat_map, True),
}
METRICS = {"rmse": "RMSE", "log_rmse": "RMSE of ln T", "coverage": "95% coverage", "seconds": "CPU (s)"}
CASE = ["setting", "method"]
CUT = "10 replicates, and SINGER on the first 5; `--full` has 20, and SINGER on all."


def settings(seed: int, size: Size) -> Iterator[tuple[str, Dataset]]:
    scale, rates = size(0.1, 1), {"mutation_rate": 1.25e-8, "recombination_rate": 1e-8}
    yield "Constant", simulated("Constant", size(10, 40), seed, scale)
    for name, (_, model) in PUBLISHED.items():
        haplotypes = size(12, 48 if "populations" in model else 50)
        scenario = Scenario(
            haplotypes=haplotypes, length=round(size(5e5, 2e6)), ancestral=True, **rates, **model
        )
        yield f"Published: {name}", perturb.prior(simulate(scenario, seed), "auto")
    human = simulated("Human", size(10, 32), seed, scale)
    for name, (damage, value) in list(DAMAGE.items())[: size(1, None)]:
        yield name, damage(human, value)  # type: ignore[operator]


def measure(size: Size) -> pd.DataFrame:
    rows = []
    for number in size.seeds(2, 10, 20):
        for setting, dataset in settings(FIRST_SEED + number, size):
            is_main = setting == "Constant"
            for method in ["asmc", "joint", *["singer"] * (is_main and number <= size(0, 5, 20))]:
                options = {"pairs": "all" if is_main else 300, "isolate": method == "singer"}
                rows.append({"setting": setting, **scored(dataset, method, metrics=list(METRICS), **options)})
    return pd.DataFrame(rows)


def _against(table: pd.DataFrame, rival: str, metric: str) -> pd.DataFrame:
    """The percentage by which each method's error exceeds the rival's on the same replicate."""
    keys = ["setting", "replicate"]
    theirs = table[table["method"] == rival].set_index(keys)[metric].rename("rival")
    both = table[table["method"] != rival].join(theirs, on=keys).dropna(subset=["rival", metric])
    return mean_and_error(both.assign(value=100 * (both[metric] / both["rival"] - 1)), CASE)


def summary(table: pd.DataFrame) -> pd.DataFrame:
    means = means_table(table, CASE, METRICS)
    for rival in (
        table.dropna(subset="rmse")["method"].drop_duplicates().pipe(lambda own: own[own != "joint"])
    ):
        paired = means[CASE].merge(_against(table, rival, "rmse"), how="left").itertuples()
        means[f"RMSE, % above {rival}"] = [with_interval(row.mean, row.lower, row.upper) for row in paired]
    best = {f"Published: {name}": f"{figure}" for name, (figure, _) in PUBLISHED.items()}
    return means.assign(**{"Best published ln T": means["setting"].map(best).fillna("")})


def draw(table: pd.DataFrame) -> Figure:
    names, palette = list(table["setting"].unique()), colours(["joint", "singer"])
    figure, axes = panels(2, size=(4.2, 3.8), sharey=True)
    for ax, metric in zip(axes, ("rmse", "log_rmse"), strict=True):
        for method, own in _against(table, "asmc", metric).groupby("method"):
            ours = method == "joint"
            style = {"fmt": "D" if ours else "o", "ms": 4, "color": palette[method]}
            places = own["setting"].map(names.index) + 0.3 * (not ours)
            label = "coalhmm joint (ours)" if ours else "SINGER"
            ax.errorbar(own["mean"], places, xerr=own["upper"] - own["mean"], label=label, **style)
        ax.axvline(0, color="0.6", linewidth=0.7)
        ax.set(
            xlabel=f"{METRICS[metric]}, % above coalhmm asmc\nlower is better", ylim=(len(names) - 0.5, -0.5)
        )
        ax.set_yticks(range(len(names)), names)
    shared_legend(figure)
    return figure
