"""DRC at the lactase gene in 1000 Genomes populations.

The data are phased phase 3 calls around LCT, with the HapMap map of chromosome 2. Every population
has the same prior, Tennessen et al.'s Europeans. The region is too short for p-values.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import coalhmm
from evaluation.framework import Claim, Size, panels
from evaluation.framework.claims import Measured
from evaluation.papers.looks import BLUES
from simulations import public_files
from simulations.sweeps import MUTATION_RATE, europeans

POPULATIONS = ("CEU", "GBR", "FIN", "TSI", "CHB", "YRI")
NORTHERN = ["CEU", "GBR", "FIN"]
REGION, RS4988235 = "2:136400000-136700000", 136_608_646
_FILES = ("lct/DERIVED_1kg_2504_LCT.vcf.gz", "lct/1kg_phase3.panel", "maps/chr2.b37.gmap.gz")


def inputs() -> list[Path]:
    return public_files.find(*_FILES)


def measure(size: Size) -> pd.DataFrame:
    if not inputs():
        return pd.DataFrame({"status": ["skipped: the 1000 Genomes files are absent"]})
    vcf, panel, genetic_map = inputs()
    people = pd.read_csv(panel, sep=r"\s+", usecols=[0, 1], names=["sample", "population"])
    rates = {"genetic_map": genetic_map, "mutation_rate": MUTATION_RATE, "demography": europeans()}
    tables = []
    for population in size(("CEU", "YRI"), POPULATIONS):
        cohort = coalhmm.load(
            vcf, samples=list(people["sample"][people.population == population]), region=REGION, **rates
        )
        scan = coalhmm.scan_selection(
            cohort, data="sequence", max_time=150, execution=coalhmm.Execution(threads=1)
        )
        tables.append(scan.windows[["start", "end", "drc"]].assign(population=population, status="ok"))
    return pd.concat(tables)


def at_the_variant(table: pd.DataFrame) -> pd.Series:
    return table[(table.start <= RS4988235) & (table.end > RS4988235)].set_index("population").drc


def summary(table: pd.DataFrame) -> pd.DataFrame:
    return (
        at_the_variant(table).map("{:.2g}".format).rename("DRC 150 at rs4988235").reset_index()
        if "drc" in table
        else table
    )


def compare(table: pd.DataFrame) -> list[Claim]:
    if "drc" not in table:
        return []
    logs = np.log10(at_the_variant(table))
    north, rest = logs[logs.index.isin(NORTHERN)], logs[~logs.index.isin(NORTHERN)]
    lead = Measured(north.mean() - rest.mean(), np.hypot(north.sem(), rest.sem()), len(north) - 1)
    what = "log₁₀ DRC 150 in northern Europeans less that in the others"
    return [Claim.bounded(what, "the top locus in Britain", lead, low=np.log10(5))]


def draw(table: pd.DataFrame) -> Figure:
    figure, (ax,) = panels(1, size=(4.2, 3.2))
    if "drc" not in table:
        ax.set_axis_off()
        ax.text(0.5, 0.5, "No 1000 Genomes files were given.", ha="center")
        return figure
    drc = at_the_variant(table)
    ax.plot(drc.index, drc, "o", color=BLUES[0])
    ax.grid(axis="x", color="0.9")
    ax.set(yscale="log", xlabel="1000 Genomes population", ylabel="DRC 150 at rs4988235")
    ax.set_ylim(10 ** np.floor(np.log10(drc.min())), None)
    ax.set_title("coalhmm (ours); one value for each population")
    return figure
