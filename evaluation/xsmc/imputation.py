"""Imputation by XSMC and by the Li-Stephens model.

r² between dosages and true alleles at untyped sites, by the panel's minor allele frequency, for held-out
individuals. Simulated targets are typed at 225 SNPs/Mb. Both methods share the step from neighbours to
dosages. Li-Stephens runs with the usual Ne of 10,000, and with the best of five sizes chosen afterwards
on the very targets scored, which no user could do. The real data are SHAPEIT4's example: 3 Mb of
chromosome 20 in 300 Europeans of the 1000 Genomes, typed at the sites of its array.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import coalhmm
from coalhmm import Contig
from coalhmm.bench import LiStephens, Unavailable, hold_out, imputation_r2, simulate, standard
from evaluation.framework import Size, means_table
from simulations import public_files

CUT = "2 replicates of 2 Mb, with 10 individuals held out; `--full` has 5 of 3 Mb, with 20."
SIZES = (1e4, 2e4, 4e4, 8e4, 1.6e5)
BINS = ("MAF to 1%", "1% to 5%", "over 5%")
_FILES = ("human/shapeit4_reference.bcf", "maps/chr20.b37.gmap.gz", "human/shapeit4_scaffold.vcf.gz")


def inputs() -> list[Path]:
    return public_files.find(*_FILES)


def _data(size: Size, seed: int) -> Iterator[tuple[str, Contig, NDArray]]:
    for panel in size((100,), (100, 1000)):
        haplotypes = panel + 2 * size(2, 10, 20)
        dataset = simulate(standard(length=size(3e5, 2e6, 3e6), haplotypes=haplotypes), seed)
        yield f"European, panel of {panel}", dataset.cohort.contigs[0], dataset.positions
    if inputs() and not size.quick:
        genotypes, genetic_map, array = inputs()
        typed = coalhmm.load(array).contigs[0].haplotypes.positions
        yield genotypes.name, coalhmm.load(genotypes, genetic_map=genetic_map).contigs[0], typed


def _scores(contig: Contig, typed: NDArray, individuals: NDArray) -> dict[str, NDArray]:
    target, panel, truth = hold_out(contig, individuals, typed)

    def score(copying: LiStephens | None) -> NDArray:
        found = coalhmm.impute(target, panel, copying=copying, execution=coalhmm.Execution(threads=1))
        assert found is not None
        untyped = ~found["typed"].values
        dosage, frequency = found["dosage"].values[untyped], found["panel_frequency"].values[untyped]
        return imputation_r2(dosage, truth[untyped], frequency)["r2"].to_numpy()

    try:
        rivals = [score(LiStephens(size)) for size in SIZES]
    except Unavailable:
        rivals = [np.full(len(BINS), np.nan)]
    return {"XSMC": score(None), "Li-Stephens": rivals[0], "Li-Stephens, best size": max(rivals, key=np.sum)}


def measure(size: Size) -> pd.DataFrame:
    rows = []
    for seed in size.seeds(1, 2, 5):
        for name, contig, typed in _data(size, seed):
            count = len(contig.haplotypes.samples.names)
            individuals = np.random.default_rng(seed).choice(count, size(2, 10, 20), replace=False)
            for method, r2 in _scores(contig, typed, individuals).items():
                rows.append(
                    {"data": name, "replicate": seed, "method": method, **dict(zip(BINS, r2, strict=True))}
                )
    return pd.DataFrame(rows)


def summary(table: pd.DataFrame) -> pd.DataFrame:
    return means_table(table, ["data", "method"], BINS)
