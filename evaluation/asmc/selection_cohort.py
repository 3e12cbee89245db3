"""A selection scan of a simulated cohort (Figure 3, Supplementary Figure 11C and D).

SIMULATED: the paper's UK Biobank data are restricted. Europeans on an array, with hotspots, a local Ne that
varies threefold, and a sweep to frequency 0.7 in the middle of every second chromosome (triangles). Below
the Manhattan plot of DRC 150: the enrichment of recent coalescence at the peaks of the two highest
chromosomes, significant or not, and the paper's Gamma null, fitted on the chromosomes without a sweep.
"""

from typing import Any

import numpy as np
import pandas as pd
import xarray
from matplotlib.figure import Figure

import coalhmm
from coalhmm.analyses.selection import assess
from coalhmm.plot import GenomeAxis, draw_enrichment, draw_manhattan, draw_qq
from evaluation.framework import Claim, Size
from simulations.cohort import PLANTED, simulate_cohort

CUT = (
    "400 haplotypes over 8 chromosomes of 10 Mb; `--full` has 2,000 over 22 of 30 Mb. The paper has 227,464."
)
OLDEST = 700  # generations: the paper's 20,000 years
_AT = "enrichment_"


def measure(size: Size) -> pd.DataFrame:
    shape = {
        "chromosomes": size(4, 8, 22),
        "length": size(2, 10, 30) * 10**6,
        "haplotypes": size(40, 400, 2000),
    }
    cohort = simulate_cohort(1, **shape, planted=True).load("array")
    scan = coalhmm.scan_selection(cohort, data="array", max_time=150, execution=coalhmm.Execution(threads=1))
    table = scan.windows.assign(pairs=scan.pairs, planted="", locus=np.nan, top_position=np.nan)

    def overlapping(contig: str, start: float, end: float) -> pd.Series:
        return (table.contig == contig) & (table.end > start) & (table.start < end)

    for number in range(shape["chromosomes"]):
        if (sweep := PLANTED[number % len(PLANTED)])["s"]:
            nearest = abs(table.start + table.end - shape["length"])[table.contig == str(number + 1)].idxmin()
            table.loc[nearest, "planted"] = ", ".join(f"{name} {value:g}" for name, value in sweep.items())
    for number, locus in enumerate(scan.loci.itertuples()):
        table.loc[overlapping(locus.contig, locus.start, locus.end), ["locus", "top_position"]] = (
            number,
            locus.top_position,
        )
    recent = scan.enrichment[:, scan.enrichment.interval_start.values < OLDEST]
    return table.join(
        pd.DataFrame(
            recent.values.round(3), columns=[f"{_AT}{end:.1f}" for end in recent.interval_end.values]
        )
    )


def loci(table: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "contig": "first",
        "start": "min",
        "end": "max",
        "top_position": "first",
        "p": "min",
        "planted": "first",
    }
    return table.groupby("locus").agg(columns).assign(top_id=".").sort_values("p")


def summary(table: pd.DataFrame) -> pd.DataFrame:
    found = loci(table).drop(columns="top_id")
    missed = table[table.planted.notna() & table.locus.isna()]
    rows = pd.concat([found, missed[found.columns]]).fillna({"planted": "none"})
    top = rows.top_position.map("{:,.0f}".format, "ignore").fillna("not significant")
    return rows.assign(top_position=top, p=rows.p.map("{:.1e}".format))


def papers_null(table: pd.DataFrame) -> tuple[np.ndarray, Any]:
    """Which windows are on chromosomes without a sweep, and the Gamma null fitted on them."""
    neutral = ~table.contig.isin(table.contig[table.planted.notna()]).to_numpy()
    drc, stretch = table.drc.to_numpy(), pd.factorize(table.contig)[0]
    return neutral, assess(drc, stretch, pairs=table.pairs.iloc[0], family="gamma", neutral=neutral)


def compare(table: pd.DataFrame) -> list[Claim]:
    neutral, tested = papers_null(table)
    restricted = "The UK Biobank's genotypes are restricted."
    claims = [Claim.untested("Significant loci in the UK Biobank", "12", restricted).testing("loci")]
    weak = "The sample is small, and sweeps on half of the chromosomes widen a null that is fitted on all."
    for name, p, reason in (
        ("Default null", table.p, weak),
        ("Gamma null of neutral regions", tested.p if tested else 1, ""),
    ):
        significant = pd.Series(p, table.index) < 0.05 / len(table)
        hits, false = significant[table.planted.notna()], significant[neutral].groupby(table.contig).any()
        claims += [
            Claim.share(f"{name}: planted sweeps found", "", hits, low=0.8, reason=reason),
            Claim.share(f"{name}: neutral chromosomes with a locus", "", false, high=0.05),
        ]
    return claims


def draw_gamma_null(axes: np.ndarray, table: pd.DataFrame) -> None:
    neutral, tested = papers_null(table)
    if tested:
        _, edges, _ = axes[0].hist(table.drc[neutral], 40, color="#8fb8d6", label="neutral windows")
        expected = -np.diff(tested.null.tail(edges)) * neutral.sum()
        axes[0].plot((edges[1:] + edges[:-1]) / 2, expected, color="#d55e00", label="Gamma fit")
        axes[0].set(xlabel="DRC 150", ylabel="Windows")
        axes[0].locator_params("x", nbins=5)
        axes[0].legend()
        draw_qq(axes[1], pd.DataFrame({"p": tested.p, "in_null": tested.used})[neutral])
        axes[0].set_title("Chromosomes without a sweep")
        axes[1].set(title="Their p-values under the Gamma fit", ylabel="Observed \N{MINUS SIGN}log₁₀ p")


def draw(table: pd.DataFrame) -> Figure:
    table["contig"] = table.contig.astype(str)
    figure, found = Figure(figsize=(9, 7.8), layout="constrained"), loci(table)
    above, below, last = figure.subfigures(3)
    ax = above.subplots()
    draw_manhattan(ax, table, found, 0.05 / len(table))
    planted = GenomeAxis(table.contig, (table.start + table.end) / 2).x[table.planted.notna()]
    ax.plot(planted, np.zeros(len(planted)), "k^", clip_on=False, markersize=4, label="Planted sweep")
    ax.plot([], [], "--", color="#d55e00", linewidth=0.8, label="Genome-wide significance")
    ax.set(title="Simulated cohort: DRC 150 (ours)", xlabel="Chromosome")
    ax.legend(loc="upper right")
    ratios = table.filter(like=_AT)
    ends = np.array([float(name.removeprefix(_AT)) for name in ratios])
    places = {name: ("window", table[name].to_numpy()) for name in ("contig", "start", "end")}
    times = {"interval_start": ("interval", np.append(0, ends[:-1])), "interval_end": ("interval", ends)}
    enrichment = xarray.DataArray(ratios.to_numpy(), places | times, ("window", "interval"))
    peaks = table.sort_values("p").drop_duplicates("contig").head(2)
    for ax, peak in zip(below.subplots(1, 2), peaks.itertuples(), strict=True):
        significant = pd.notna(peak.locus)
        where = found.loc[peak.locus] if significant else peak
        draw_enrichment(ax, enrichment, peak.contig, where.start, where.end, OLDEST)
        sweep = ", ".join(table.planted[table.contig == peak.contig].dropna()) or "none"
        title = f"{'Significant' if significant else 'Not significant'}. Planted: {sweep}"
        ax.set(title=title, xlabel=f"Position on chromosome {peak.contig} (Mb)")
    draw_gamma_null(last.subplots(1, 2), table)
    return figure
