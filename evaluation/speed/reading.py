"""Reading a VCF, beside a bare cyvcf2 pass that fetches the genotypes.

CPU seconds for a bgzipped file of 300 phased haplotypes, at one size (the best of three) and at ten times
that size. Memory is the peak of what `coalhmm.load` allocates.
"""

import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import cyvcf2
import numpy as np
import pandas as pd

import coalhmm
from evaluation.framework import Size

CUT = "The sizes are 30,000 and 300,000 sites, not 145,000 and 1,450,000."
HAPLOTYPES = 300
_PATTERNS = 2000


def write_vcf(path: Path, sites: int, haplotypes: int, seed: int = 1) -> None:
    """Phased SNPs about 200 bases apart, with a neutral spectrum."""
    rng = np.random.default_rng(seed)
    frequencies = haplotypes ** (rng.random((_PATTERNS, 1)) - 1)
    alleles = np.where(rng.random((_PATTERNS, haplotypes)) < frequencies, "1", "0")
    calls = ["\t".join(map("|".join, row.reshape(-1, 2).tolist())) for row in alleles]
    header = (
        '##fileformat=VCFv4.2\n##contig=<ID=1>\n##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n'
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"
        + "\t".join(f"s{i}" for i in range(haplotypes // 2))
        + "\n"
    )
    writer = cyvcf2.Writer.from_string(str(path), header, mode="wz1")
    writer.write_header()
    for site, position in enumerate(np.cumsum(rng.geometric(1 / 200, sites)).tolist()):
        line = f"1\t{position}\trs{site}\tA\tG\t.\tPASS\t.\tGT\t{calls[site % _PATTERNS]}"
        writer.write_record(writer.variant_from_string(line))
    writer.close()


def bare_pass(path: Path) -> None:
    for variant in cyvcf2.VCF(str(path)):
        variant.genotype.array()


def _seconds(read: Callable[[Path], object], path: Path) -> float:
    start = time.process_time()
    read(path)
    return time.process_time() - start


def _peak_megabytes(path: Path) -> float:
    tracemalloc.start()
    try:
        coalhmm.load(path)
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def measure(size: Size) -> pd.DataFrame:
    rows, smaller = [], size(1000, 30_000, 145_000)
    with TemporaryDirectory() as folder:
        for sites, repeats in ((smaller, 3), (10 * smaller, 1)):
            write_vcf(path := Path(folder) / f"{sites}.vcf.gz", sites, HAPLOTYPES)
            times = [[_seconds(read, path) for read in (bare_pass, coalhmm.load)] for _ in range(repeats)]
            bare, ours = np.min(times, axis=0)
            rows.append((sites, bare, ours, ours / bare, _peak_megabytes(path)))
    return pd.DataFrame(rows, columns=["sites", "cyvcf2_seconds", "load_seconds", "ratio", "peak_mb"])


def summary(table: pd.DataFrame) -> pd.DataFrame:
    return table.round(2)
