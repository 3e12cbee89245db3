"""Damaged call sets: Ne(t) and the mean TMRCA with default settings.

A constant population of 10,000, with mutation and recombination rates of 1.25e-8. Each method gets the
damaged calls and decodes the pair within each diploid; coalhmm also gets the recombination rate. The Ne error
is the largest at any time past 2,000 generations that the method reports; for PSMC, which reports every time,
up to 100,000. PSMC gets the input's own mask, where it has one. `--trust-calls` is coalhmm without its model
of the call set. Each point is a replicate, and dotted lines mark an error of 35% and the true mean.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

import coalhmm
from coalhmm import Haplotypes
from coalhmm.bench import Dataset, Scenario, Unavailable, perturb, psmcfa, run_psmc, simulate
from evaluation.framework import Size, colours, panels, shared_legend

SIZE, RATE, YOUNGEST, SCAFFOLD = 10_000, 1.25e-8, 2000, 15_000
RATES: dict[str, Any] = {"mutation_rate": RATE, "recombination_rate": RATE}
DAMAGE = {
    "Blocks without reads, 15%": (perturb.blocks_without_reads, 0.15),
    "Collapsed repeats, 1%": (perturb.collapsed_repeats, 0.01),
    "Collapsed repeats, 3%": (perturb.collapsed_repeats, 0.03),
    "Depth 6": (perturb.low_depth, 6),
    "30% of SNPs fail FILTER": (perturb.failed_filter, 0.3),
    "20% uncalled in 5 kb pieces": (perturb.uncalled_pieces, 0.2),
}
METHODS = {"coalhmm": False, "coalhmm --trust-calls": True}
CUT = "3 replicates of 30 Mb, and PSMC on the first replicate of one diploid; `--full` has 10, all with PSMC."


def _scaffolds(data: Haplotypes) -> list[Haplotypes]:
    starts, matrix = np.arange(0, data.end, SCAFFOLD), data.matrix()
    cuts = np.searchsorted(data.positions, starts[1:])
    parts = zip(starts, np.split(matrix, cuts), np.split(data.positions, cuts), strict=True)
    return [
        Haplotypes.from_matrix(rows, at - start, contig=f"at{start:.0f}", span=(0, SCAFFOLD))
        for start, rows, at in parts
    ]


def conditions(clean: Dataset) -> Iterator[tuple[str, Any]]:
    yield "None", clean.haplotypes
    yield "Scaffolds of 15 kb", _scaffolds(clean.haplotypes)
    for label, (damage, value) in DAMAGE.items():
        yield label, damage(clean, value).haplotypes


def _ours(cohort: coalhmm.Cohort, true_mean: float) -> dict[str, Any]:
    alone = coalhmm.Execution(threads=1)
    try:
        found = coalhmm.estimate_size_history(cohort, execution=alone)
        times = coalhmm.decode_asmc(cohort, data="sequence", pairs="within", at=5000, execution=alone)["mean"]
    except coalhmm.InputError:
        return {"status": "refused"}
    return {
        "status": "ok",
        "ne_error": abs(found.ne[found.generation > YOUNGEST] / SIZE - 1).max(initial=0),
        "oldest": found.generation[-1],
        "tmrca_ratio": float(times.mean()) / true_mean,
    }


def _psmc(cohort: coalhmm.Cohort, true_mean: float) -> dict[str, Any]:
    try:
        history = run_psmc(psmcfa(cohort), RATE)[0]
    except Unavailable as reason:
        return {"status": f"skipped: {reason}"}
    sizes = history.sizes[np.searchsorted(history.times, np.geomspace(YOUNGEST, 1e5, 100), "right") - 1]
    error = abs(sizes / SIZE - 1).max()
    return {"status": "ok", "ne_error": error, "oldest": 1e5, "tmrca_ratio": history.mean_time / true_mean}


def measure(size: Size) -> pd.DataFrame:
    rows = []
    for seed in size.seeds(1, 3, 10):
        for diploids in size((3,), (1, 3, 12)):
            shape = {"haplotypes": 2 * diploids, "length": size(1.5e6, 30e6)}
            clean = simulate(Scenario(name="constant", demography=SIZE, **shape, **RATES), 100 + seed)
            true_mean = float(
                clean.true_tmrca(*clean.pairs("within"), np.arange(0, shape["length"], 5000)).mean()
            )
            for condition, calls in conditions(clean):
                row = {"diploids": diploids, "condition": condition, "replicate": seed}
                for method, trusts in METHODS.items():
                    cohort = coalhmm.load(calls, trust_calls=trusts, **RATES)
                    rows.append(row | {"method": method} | _ours(cohort, true_mean))
                if diploids == 1 and seed <= size(0, 1, 10):
                    rows.append(row | {"method": "PSMC"} | _psmc(cohort, true_mean))
    return pd.DataFrame(rows)


def summary(table: pd.DataFrame) -> pd.DataFrame:
    def worst(own: pd.DataFrame) -> str:
        done, refused = own[own["status"] == "ok"], (own["status"] == "refused").sum()
        lowest, highest = done["tmrca_ratio"].agg(["min", "max"])
        figures = f"{done['ne_error'].max():.0%}; {lowest:.2f} to {highest:.2f}"
        return ", ".join([figures] * bool(len(done)) + [f"{refused} refused"] * bool(refused))

    cells = table.groupby(["condition", "diploids", "method"], sort=False).apply(worst).unstack(fill_value="")
    named = cells.rename(columns=lambda method: f"{method}: worst Ne error; mean TMRCA over the truth")
    return named.loc[table["condition"].unique()].reset_index()


def draw(table: pd.DataFrame) -> Figure:
    counts, palette = table["diploids"].unique(), colours(table["method"])
    figure, axes = panels(2 * len(counts), columns=len(counts), size=(3.6, 3), sharey=True, sharex="row")
    table["ne_error"] = 100 * table["ne_error"].clip(0.01)
    scales = [("ne_error", "Largest error of Ne (%)", 35), ("tmrca_ratio", "Mean TMRCA over the truth", 1)]
    cells = [(scale, count) for scale in scales for count in counts]
    for ax, ((column, label, mark), count) in zip(axes, cells, strict=True):
        own, style = table[table["diploids"] == count], {"dodge": True, "jitter": False, "size": 4}
        sns.stripplot(
            own,
            x=column,
            y="condition",
            hue="method",
            hue_order=list(palette),
            palette=palette,
            ax=ax,
            **style,
        )
        ax.axvline(mark, color="0.6", linewidth=0.7, linestyle=":")
        ax.set(
            xlabel=label,
            ylabel="",
            xscale="log" if mark > 1 else "linear",
            title=f"{count} diploid{'s' * int(count > 1)}",
        )
    shared_legend(figure)
    return figure
