"""Robustness to errors in the data, wrong rates and population structure.

European samples, decoded with our defaults. A phase switch rate is per heterozygous site, and after a
switch a haplotype is scored against the genome that it then copies. Genotype errors flip alleles at
variable sites; false variants are new singletons, per base and haplotype. Where the mutation rate is
wrong, the history is still the true one. The structured sample is half African and half European,
decoded with each pair's true history, with the European one, or with one estimated from the data.
AP is average precision. Dotted lines mark the undamaged data.
"""

from collections.abc import Iterator
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from coalhmm.bench import Data, Dataset, simulate, standard
from coalhmm.bench.perturb import PERTURBATIONS, prior
from evaluation.framework import Size, colours, means_table, panels, scored, shared_legend

DAMAGE: dict[str, tuple[str, tuple[Any, ...]]] = {
    "phase_switches": ("Phase switches {:.1%}", (0.002, 0.02)),
    "genotype_errors": ("Genotype errors {:.2%}", (0.0002, 0.002)),
    "false_variants": ("False variants {:g}", (1e-6, 1e-5)),
    "missing_calls": ("Missing calls {:.0%}", (0.02, 0.2)),
    "mutation_rate_factor": ("Mutation rate \N{MULTIPLICATION SIGN} {:g}", (0.5, 2)),
    "flat_map": ("No map", (True,)),
}
METHODS: dict[Data, tuple[str, ...]] = {"sequence": ("asmc", "xsmc"), "array": ("asmc",)}
METRICS = {
    "pointwise_r2": "Pointwise r²",
    "err_b": "Absolute log₁₀ error",
    "bias": "Bias",
    "coverage": "95% coverage",
    "ibd_average_precision": "IBD AP (T < 1,000)",
}
CUT = "128 pairs of 100 haplotypes over 5 Mb, 3 replicates; `--full` has 1,024 pairs of 300, 30 Mb and 10."


def conditions(data: Data, seed: int, size: Size) -> Iterator[tuple[str, Dataset]]:
    shape = {"haplotypes": size(20, 100, 300), "length": size(5e5, 5e6, 30e6)}
    clean = simulate(standard(data, **shape), seed)
    yield "None", clean
    for name, (label, values) in DAMAGE.items():
        if data == "sequence" or name not in (
            "false_variants",
            "mutation_rate_factor",
        ):  # an array has neither
            for value in values[size.quick and len(values) > 1 :]:
                yield label.format(value), PERTURBATIONS[name](clean, value)
    structure = {"demography": "OutOfAfrica_4J17", "populations": ("CEU", "YRI"), "panmictic": False}
    mixed = simulate(standard(data, **shape, **structure), seed)
    yield "Structure, true histories", mixed
    yield "Structure, European history", prior(mixed, mixed.true_history)
    if data == "sequence":
        yield "Structure, estimated history", prior(mixed, "auto")


def measure(size: Size) -> pd.DataFrame:
    options: dict[str, Any] = {"pairs": size(16, 128, 1024), "metrics": list(METRICS), "max_time": 1000}
    return pd.DataFrame(
        {"data": data, "condition": condition, **scored(dataset, method, **options)}
        for data, methods in METHODS.items()
        for seed in size.seeds(1, 3, 10)
        for condition, dataset in conditions(data, seed, size)
        for method in methods
    )


def summary(table: pd.DataFrame) -> pd.DataFrame:
    return means_table(
        table.sort_values(["data", "method"], kind="stable"), ["data", "method", "condition"], METRICS
    )


def draw(table: pd.DataFrame) -> Figure:
    table["decoder"] = table["method"] + ", " + table["data"]
    figure, axes = panels(len(METRICS), columns=len(METRICS), size=(2.5, 5), sharey=True)
    style: dict[str, Any] = {
        "errorbar": "se",
        "linestyle": "none",
        "markersize": 3,
        "dodge": 0.45,
        "linewidth": 1,
    }
    for ax, (metric, label) in zip(axes, METRICS.items(), strict=True):
        palette = colours(table["decoder"])
        sns.pointplot(table, x=metric, y="condition", hue="decoder", palette=palette, ax=ax, **style)
        for decoder, own in table[table["condition"] == "None"].groupby("decoder"):
            ax.axvline(own[metric].mean(), color=palette[decoder], linewidth=0.7, linestyle=":")
        ax.set(xlabel=label, ylabel="")
    shared_legend(figure)
    return figure
