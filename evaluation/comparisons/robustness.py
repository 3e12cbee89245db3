"""Robustness to errors in the data, wrong rates and population structure, beside peers.

Each damaged run is paired with the same method's run on the same replicate undamaged. Points are the mean
change, and bars its paired 95% t interval. The samples are European. coalhmm runs with its defaults and
asmc-asmc at its best. Gamma-SMC takes the input's mask but no map or history; asmc-asmc takes no mask. Only
coalhmm takes missing calls, depths and failed records. docs/benchmark.md defines each kind of damage.
Where the mutation rate is wrong, the history is still the true one. The structured sample is half African
and half European, and its runs are paired with those that have each pair's true history, or for asmc-asmc
that of most pairs. AP is average precision.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from coalhmm.bench import Data, Dataset, simulate, standard
from coalhmm.bench.perturb import PERTURBATIONS, prior
from evaluation.framework import Size, colours, mean_and_error, panels, scored, shared_legend

CLEAN, STRUCTURED = "None", "Structure, true histories"
Damage = dict[str, tuple[str, tuple[Any, ...]]]
DAMAGE: Damage = {
    "phase_switches": ("Phase switches {:.1%}", (0.002, 0.02)),
    "genotype_errors": ("Genotype errors {:.2%}", (0.0002, 0.002)),
    "missing_calls": ("Missing calls {:.0%}", (0.02, 0.2)),
    "flat_map": ("No map", (True,)),
}
SEQUENCE_DAMAGE: Damage = {
    "false_variants": ("False variants {:g}", (1e-6, 1e-5)),
    "uncalled_pieces": ("Uncalled pieces {:.0%}", (0.2,)),
    "blocks_without_reads": ("Blocks without reads {:.0%}", (0.2,)),
    "collapsed_repeats": ("Collapsed repeats {:.0%}", (0.02,)),
    "low_depth": ("Depth {:g}\N{MULTIPLICATION SIGN}", (6,)),
    "failed_filter": ("Failed filter {:.0%}", (0.2,)),
    "scaffolds": ("Scaffolds of {:,} bases", (15_000,)),
    "mutation_rate_factor": ("Mutation rate \N{MULTIPLICATION SIGN} {:g}", (0.5, 2)),
}
NAMES = {
    "asmc": "coalhmm asmc (ours)",
    "xsmc": "coalhmm xsmc (ours)",
    "asmc-asmc-best": "asmc-asmc",
    "gamma-smc": "Gamma-SMC",
}
OURS = "asmc", "xsmc"
METHODS: dict[Data, tuple[str, ...]] = {"sequence": tuple(NAMES), "array": ("asmc", "asmc-asmc-best")}
PARAMETERS = {
    "gamma-smc": {"cache_size": 100}
}  # it starts much sooner than at its default, and is about as accurate
METRICS = {
    "pointwise_r2": "Pointwise r²",
    "err_b": "Absolute log₁₀ error",
    "bias": "Bias",
    "coverage": "95% coverage",
    "ibd_average_precision": "IBD AP (T < 1,000)",
}
CUT = "128 pairs of 100 haplotypes over 5 Mb, 3 replicates; `--full` has 1,024 pairs of 300, 30 Mb and 10."


def conditions(data: Data, seed: int, size: Size) -> Iterator[tuple[str, str, Dataset]]:
    """Each condition, the one that it is paired with, and its data."""
    shape = {"haplotypes": size(20, 100, 300), "length": size(5e5, 5e6, 30e6)}
    clean = simulate(standard(data, **shape), seed)
    yield CLEAN, CLEAN, clean
    for name, (label, values) in (DAMAGE | SEQUENCE_DAMAGE if data == "sequence" else DAMAGE).items():
        for value in values[-1:] if size.quick else values:
            yield label.format(value), CLEAN, PERTURBATIONS[name](clean, value)
    structure = {"demography": "OutOfAfrica_4J17", "populations": ("CEU", "YRI"), "panmictic": False}
    mixed = simulate(standard(data, **shape, **structure), seed)
    yield STRUCTURED, STRUCTURED, mixed
    yield "Structure, European history", STRUCTURED, prior(mixed, mixed.true_history)
    if data == "sequence":
        yield "Structure, estimated history", STRUCTURED, prior(mixed, "auto")


def _applies(method: str, dataset: Dataset) -> bool:
    """asmc-asmc needs a history and every call, and Gamma-SMC would count a missing call as a mismatch."""
    if dataset.haplotypes.missing is not None:
        return method in OURS
    return dataset.prior != "auto" or method != "asmc-asmc-best"


def with_changes(table: pd.DataFrame) -> pd.DataFrame:
    """Add `METRIC_change`: each run less the same method's `baseline` run on the same replicate."""
    runs = table.set_index(["data", "method", "replicate", "condition"])[list(METRICS)]
    before = runs.reindex(pd.MultiIndex.from_frame(table[["data", "method", "replicate", "baseline"]]))
    return table.join((table[list(METRICS)] - before.to_numpy()).add_suffix("_change"))


def measure(size: Size) -> pd.DataFrame:
    options: dict[str, Any] = {"pairs": size(16, 128, 1024), "metrics": list(METRICS), "max_time": 1000}
    table = pd.DataFrame(
        {"data": data, "condition": condition, "baseline": baseline}
        | scored(dataset, method, PARAMETERS.get(method), **options)
        for data, methods in METHODS.items()
        for seed in size.seeds(1, 3, 10)
        for number, (condition, baseline, dataset) in enumerate(conditions(data, seed, size))
        for method in methods
        if _applies(method, dataset) and (method in OURS or not size.quick or number < 2)
    )
    return with_changes(table)


def _changes(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    damaged = table[table["condition"] != table["baseline"]]
    return mean_and_error(damaged, ["data", "condition", "method"], f"{metric}_change").dropna(subset="mean")


def summary(table: pd.DataFrame) -> pd.DataFrame:
    """Pointwise r² where nothing is damaged, and elsewhere its change with the paired 95% interval."""
    keys = ["data", "condition", "method"]
    undamaged = table[table["condition"] == table["baseline"]].groupby(keys)["pointwise_r2"].mean().dropna()
    cells = {key: f"r² = {value:.3f}" for key, value in undamaged.items()}
    for row in _changes(table, "pointwise_r2").itertuples():
        interval = f" [{row.lower:+.3f}, {row.upper:+.3f}]" if row.replicates > 1 else ""
        cells[row.data, row.condition, row.method] = f"{row.mean:+.3f}{interval}"
    return pd.DataFrame(
        {"Data": data, "Damage": condition}
        | {name: cells.get((data, condition, method), "") for method, name in NAMES.items()}
        for data, condition in table[keys[:2]].drop_duplicates().itertuples(index=False)
    )


def draw(table: pd.DataFrame) -> Figure:
    figure, axes = panels(len(METRICS), columns=len(METRICS), size=(2.6, 9), sharey=True)
    damaged = table.loc[table["condition"] != table["baseline"], ["data", "condition"]].drop_duplicates()
    places, palette = pd.MultiIndex.from_frame(damaged), colours(NAMES)
    for ax, (metric, label) in zip(axes, METRICS.items(), strict=True):
        changes = _changes(table, metric)
        for offset, (method, name) in zip(np.linspace(-0.3, 0.3, len(NAMES)), NAMES.items(), strict=True):
            if len(own := changes[changes["method"] == method]):
                at = places.get_indexer(pd.MultiIndex.from_frame(own[["data", "condition"]])) + offset
                look = {"fmt": "o" if method in OURS else "s", "color": palette[method], "label": name}
                ax.errorbar(own["mean"], at, xerr=own["upper"] - own["mean"], ms=3, linewidth=1, **look)
        for place in range(0, len(places), 2):
            ax.axhspan(place - 0.5, place + 0.5, color="0.94", linewidth=0, zorder=0)
        ax.axvline(0, color="0.3", linewidth=0.7)
        ax.grid(visible=False, axis="y")
        ax.set(title=label, xlabel="Change, with 95% interval", ylim=(len(places) - 0.5, -0.5))
    axes[0].set_yticks(range(len(places)), [f"{data.capitalize()}: {damage}" for data, damage in places])
    shared_legend(figure)
    return figure
