"""Reading a VCF, against a bare cyvcf2 pass that fetches the genotypes, at one size and ten times it.

Run as `python -m evaluation.speed_reading`.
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

_PATTERNS = 5000


def write_vcf(path: Path, sites: int, haplotypes: int, seed: int = 1) -> None:
    """Phased SNPs about 200 bases apart, with a neutral spectrum, in the format that the name asks for."""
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
    writer = cyvcf2.Writer.from_string(str(path), header, mode="wb1" if path.suffix == ".bcf" else "wz1")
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


def measure(
    sizes: tuple[int, ...] = (145_000, 1_450_000), haplotypes: int = 300, suffix: str = ".vcf.gz"
) -> pd.DataFrame:
    """CPU seconds (the best of three at the first size), and the peak of Python's and numpy's memory."""
    rows = []
    with TemporaryDirectory() as folder:
        for sites in sizes:
            path = Path(folder) / f"{sites}{suffix}"
            write_vcf(path, sites, haplotypes)
            repeats = range(3 if sites == sizes[0] else 1)
            bare, ours = np.min(
                [[_seconds(bare_pass, path), _seconds(coalhmm.load, path)] for _ in repeats], 0
            )
            tracemalloc.start()
            coalhmm.load(path)
            peak = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            rows.append((sites, haplotypes, bare, ours, ours / bare, peak))
    return pd.DataFrame(
        rows, columns=["sites", "haplotypes", "cyvcf2_seconds", "load_seconds", "ratio", "peak_mb"]
    )


def main() -> None:
    print(measure().round(2).to_string(index=False))


if __name__ == "__main__":
    main()
