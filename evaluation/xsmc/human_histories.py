"""Size histories of human populations (XSMC paper, Figure 2).

Each genome is fitted alone; lines are medians over a population's genomes and bands the interquartile
range, at 29 years a generation. By default the genomes are simulated (stdpopsim's OutOfAfrica_4J17), and
dashed lines give the truth. The 1000 Genomes are too large to download unasked. To use them, put their
VCFs of the autosomes, `.panel` file and any BED files of accessible bases in `1000G/` under `COALHMM_DATA`.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import coalhmm
from coalhmm import Cohort, estimate_each_sample
from evaluation.framework import Claim, Size, colours, panels
from evaluation.framework.claims import Measured
from evaluation.papers.looks import QUARTILE_BANDS, legend
from simulations import public_files
from simulations.size_histories import as_cohort, catalogue, genome

YEARS = 29
MUTATION_RATE = 1.25e-8  # for real genomes
GENERATIONS = np.round(np.geomspace(200, 2e5, 49))
SIMULATED = {"AFR": "YRI", "EUR": "CEU", "EAS": "CHB"}
METHODS = {"penalised": "coalhmm ne", "xsmc": "XSMC draws"}
CUT = "Simulated genomes are 100 Mb long, 8 to a population; `--full` has 20 of 250 Mb."


def inputs() -> list[tuple[str, int]]:
    """The real files, known by name and size since they are too large to digest."""
    return [(str(path), path.stat().st_size) for path in sorted(public_files.folder().glob("1000G/*"))]


def real_cohorts(count: int) -> Iterator[tuple[str, Cohort]]:
    def named(pattern: str) -> list[Path]:
        return [Path(path) for path, _ in inputs() if re.search(pattern, Path(path).name, re.IGNORECASE)]

    not_autosomal = named(r"chr(X|Y|MT?)[._]|\.sites\.")
    files = [path for path in named(r"\.(vcf|vcf\.gz|bcf)$") if path not in not_autosomal]
    if not files or len(named(r"\.panel$")) != 1:
        raise coalhmm.InputError(
            f"{public_files.folder() / '1000G'} must hold VCF or BCF files and one .panel file."
        )
    panel = pd.read_csv(named(r"\.panel$")[0], sep=r"\s+", usecols=["sample", "super_pop"], dtype=str)
    for population, members in panel.groupby("super_pop"):
        chosen = members["sample"].sample(min(count, len(members)), random_state=1).tolist()
        masks = named(r"\.bed(\.gz)?$") or None
        yield (
            str(population),
            coalhmm.load(files, samples=chosen, mutation_rate=MUTATION_RATE, keep_mask=masks),
        )


def _rows(sizes: np.ndarray, **labels: str) -> list[dict[str, object]]:
    return [labels | {"generation": t, "ne": ne} for t, ne in zip(GENERATIONS, sizes, strict=True) if ne > 0]


def measure(size: Size) -> pd.DataFrame:
    rows, cohorts = [], []
    data = "1000 Genomes" if inputs() and not size.quick else "simulated"
    if data == "simulated":
        for seed, (population, deme) in enumerate(SIMULATED.items(), 1):
            history = catalogue("HomSap", "OutOfAfrica_4J17", deme)
            trees = genome(history, size(5e6, 1e8, 2.5e8), seed, size(1, 8, 20))
            cohorts.append((population, as_cohort(trees, history, give_rate=True)))
            rows += _rows(
                history.truth.size_at(GENERATIONS), population=population, method="truth", sample=""
            )
    for population, cohort in cohorts or real_cohorts(20):
        for method in list(METHODS)[: size(1, 2)]:
            each = estimate_each_sample(cohort, method=method, execution=coalhmm.Execution(threads=1))
            for sample, found in each.items():
                sizes = np.interp(GENERATIONS, found.generation, found.ne, np.nan, np.nan)
                rows += _rows(sizes, population=population, method=METHODS[method], sample=sample)
    return pd.DataFrame(rows).assign(data=data)


def _quartiles(own: pd.DataFrame) -> pd.DataFrame:
    """By year, where at least half of the genomes have support."""
    by_time = own.groupby(own["generation"] * YEARS)["ne"]
    return by_time.quantile([0.25, 0.5, 0.75]).unstack()[by_time.size() >= by_time.size().max() / 2]


def summary(table: pd.DataFrame) -> pd.DataFrame:
    years, rows = np.array([20e3, 50e3, 100e3, 200e3, 1e6]), []
    for (data, population, method), own in table.groupby(["data", "population", "method"]):
        median = _quartiles(own)[0.5]
        sizes = np.interp(years, median.index, median, np.nan, np.nan)
        cells = {
            f"Ne, {t / 1e3:,.0f} kya": f"{ne:,.0f}" if ne > 0 else ""
            for t, ne in zip(years, sizes, strict=True)
        }
        rows.append({"data": data, "population": population, "method": method} | cells)
    return pd.DataFrame(rows)


def compare(table: pd.DataFrame) -> list[Claim]:
    data, claims, published = table["data"].iloc[0], [], "a bottleneck outside Africa"
    if data == "simulated":
        why = "The 1000 Genomes were not supplied."
        claims.append(Claim.untested("Sizes in the 1000 Genomes", published, why).testing("humans"))
    during = table[(table["method"] != "truth") & (table["generation"] * YEARS).between(30e3, 80e3)]
    for method, own in during.groupby("method", sort=False):
        logs = np.log(own.groupby(["population", "sample"])["ne"].median()).groupby("population")
        sizes = logs.agg(["mean", "sem", "size"]).reindex(list(SIMULATED))
        for population in ("EUR", "EAS"):
            both = sizes.loc[[population, "AFR"]]
            ratio = np.exp(both["mean"].iloc[0] - both["mean"].iloc[1])
            found = Measured(ratio, ratio * np.hypot(*both["sem"]), both["size"].min() - 1)
            what = f"Ne of {population} over AFR, 30-80 kya ({method}, {data})"
            claims.append(Claim.bounded(what, published, found, high=0.75).testing("humans"))
    return claims


def draw(table: pd.DataFrame) -> Figure:
    methods = [name for name in METHODS.values() if name in set(table["method"])]
    palette = colours(table["population"])
    figure, axes = panels(len(methods), size=(4.6, 3.4), sharex=True, sharey=True)
    for ax, method in zip(axes, methods, strict=True):
        for population, own in table[table["method"] == method].groupby("population"):
            bands, colour = _quartiles(own), palette[population]
            ax.fill_between(bands.index, bands[0.25], bands[0.75], color=colour, alpha=0.25, linewidth=0)
            ax.plot(bands[0.5], color=colour, label=population)
        for population, own in table[table["method"] == "truth"].groupby("population"):
            ax.plot(
                own["generation"] * YEARS, own["ne"], color=palette[population], linestyle="--", linewidth=0.8
            )
            ax.plot([], [], color="0.3", linestyle="--", linewidth=0.8, label="Truth")
        title = f"{method} (ours), {table['data'].iloc[0]} data"
        ax.set(xscale="log", yscale="log", title=title, xlabel="Years ago", ylabel="Diploid Ne")
    legend(figure, QUARTILE_BANDS, columns=6)
    return figure
