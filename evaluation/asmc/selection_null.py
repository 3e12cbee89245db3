"""Calibration of the selection scan's p-values (Supplementary Figures 11 and 12).

Neutral genomes of 1,000 cM on an array, each scanned with its own null, fitted robustly on all windows. The
shifted log-normal is our default; the Gamma and the Normal are the paper's. These genomes had no part in
choosing the default for arrays. Neighbouring windows are correlated, so the table gives how many
independent windows they are worth, and the number of separate runs of windows behind each share. "50 cM"
cuts the same genomes into pieces that each fit their own null.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import coalhmm
from coalhmm.analyses.selection import assess, effective_count
from evaluation.framework import Claim, Size, panels, shared
from evaluation.framework.claims import Measured
from evaluation.papers.looks import BARS, legend, method_colours
from simulations.neutral_genomes import POPULATIONS, neutral_genome

CUT = (
    "200 European haplotypes over 1,000 cM, where the paper has 6,000 in 2,000 independent simulations; "
    "`--full` has 6,000 over 10,000 cM. The other two populations are our addition."
)
TIMES = (20, 150)
LEVELS = (0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 0.0005, 0.0002, 0.0001)
DEFAULT, SHORT = "lognormal", "lognormal, 50 cM"


@shared
def scanned(population: str, seed: int, contigs: int, haplotypes: int | None) -> tuple[pd.DataFrame, int]:
    cohort = neutral_genome(population, seed, contigs, haplotypes)
    scan = coalhmm.scan_selection(
        cohort, data="array", max_time=TIMES, execution=coalhmm.Execution(threads=1)
    )
    return scan.windows, scan.pairs


def p_values(windows: pd.DataFrame, pairs: int) -> Iterator[tuple[str, list[Any]]]:
    def refitted(own: pd.DataFrame, family: str) -> Any:
        return assess(own.drc.to_numpy(), pd.factorize(own.contig)[0], pairs=pairs, family=family).p

    yield DEFAULT, [windows.p.to_numpy()]
    yield SHORT, [refitted(own, DEFAULT) for _, own in windows.groupby(pd.factorize(windows.contig)[0] // 3)]
    yield from ((family, [refitted(windows, family)]) for family in ("gamma", "normal"))


def measure(size: Size) -> pd.DataFrame:
    genomes = {
        "European": size.seeds(1, 1, 10),
        "growing": size.seeds(1, 4, 20),
        "bottlenecked": size.seeds(1, 5, 20),
    }
    rows = []
    for population in POPULATIONS:
        haplotypes = size(30, 0, 6000 * (population == "European")) or None
        for seed in genomes[population]:
            every, pairs = scanned(population, seed, size(1, 60), haplotypes)
            for time, windows in every.groupby("max_time"):
                for null, pieces in p_values(windows, pairs):
                    p = np.concatenate(pieces)
                    about = {"population": population, "max_time": time, "null": null, "replicate": seed}
                    about |= {"windows": len(p), "independent": effective_count(windows.drc.to_numpy())}
                    about |= {
                        "scans": len(pieces),
                        "false_scans": sum(own.min() < 0.05 / len(own) for own in pieces),
                    }
                    for level in LEVELS:
                        runs = np.count_nonzero(np.diff(np.flatnonzero(p < level), prepend=-99) > 10)
                        rows.append(
                            about | {"level": level, "below": np.count_nonzero(p < level), "runs": runs}
                        )
    return pd.DataFrame(rows)


def pooled(table: pd.DataFrame) -> pd.DataFrame:
    sums = table.groupby(["population", "max_time", "null", "level"], sort=False).sum().reset_index()
    ratio = sums.below / sums.windows / sums.level
    se = ratio * np.sqrt(2 / sums.runs.where(sums.runs > 0))  # runs of geometric length
    return sums.assign(ratio=ratio, se=se)


def summary(table: pd.DataFrame) -> pd.DataFrame:
    def row(own: pd.DataFrame) -> pd.Series:
        at, first = own.set_index("level"), own.iloc[0]
        shares = {f"p < {x}, over nominal": f"{at.ratio[x]:.2f} ({at.runs[x]} runs)" for x in (0.01, 0.001)}
        windows = f"{first.windows:,.0f} ({first.independent:,.0f})"
        false = f"{first.false_scans:.0f} of {first.scans:.0f}"
        return pd.Series({"windows (independent)": windows, **shares, "scans with a false locus": false})

    return pooled(table).groupby(["population", "max_time", "null"], sort=False).apply(row).reset_index()


def compare(table: pd.DataFrame) -> list[Claim]:
    at = pooled(table).set_index(["population", "max_time", "null", "level"])

    def claim(key: tuple[Any, ...], published: str, low: float, high: float, reason: str) -> Claim:
        own, what = at.loc[key], "{}, T = {}, {}: share with p < {} over nominal".format(*key)
        ratio = Measured(own.ratio, own.se, own.runs)
        return Claim.bounded(what, published, ratio, low=low, high=high, reason=reason)

    few = "In our smaller sample, few pairs coalesce this recently."
    chance = "Few separate peaks reach this level."
    return [
        claim(("European", 150, "gamma", 0.001), "moderate inflation", 1, 5, chance),
        *(claim(("European", 20, null, 0.01), "a close fit", 0.5, 2, few) for null in ("gamma", "normal")),
        *(
            claim((population, 150, DEFAULT, level), "", 0.5, 2, chance)
            for population in ("growing", "bottlenecked")
            for level in (0.01, 0.001)
        ),
    ]


def draw(table: pd.DataFrame) -> Figure:
    shares = pooled(table).query("below > 0")
    figure, axes = panels(len(TIMES) * len(POPULATIONS), columns=len(POPULATIONS), sharex=True, sharey=True)
    palette, diagonal = method_colours([DEFAULT, SHORT], ["gamma", "normal"]), np.array([0, 4.3])
    cells = [(time, population) for time in TIMES[::-1] for population in POPULATIONS]
    for ax, (time, population) in zip(axes, cells, strict=True):
        ax.fill_between(
            diagonal,
            diagonal - np.log10(2),
            diagonal + np.log10(2),
            color="0.9",
            label="Within a factor of 2",
        )
        for null, own in shares[(shares.max_time == time) & (shares.population == population)].groupby(
            "null", sort=False
        ):
            expected = -np.log10(own.below / own.windows)
            error = own.se / own.ratio / np.log(10)
            style = {"fmt": "o-", "ms": 3, "elinewidth": 0.6, "color": palette[null], "label": null}
            ax.errorbar(expected, -np.log10(own.level), xerr=error, **style)
        ax.tick_params(labelbottom=True, labelleft=True)
        minus_log = "\N{MINUS SIGN}log₁₀ p"
        ax.set(
            title=f"{population.capitalize()}, DRC {time}",
            xlabel=f"Expected {minus_log}",
            ylabel=f"Observed {minus_log}",
        )
    legend(figure, BARS, [DEFAULT, SHORT], columns=5)
    return figure
