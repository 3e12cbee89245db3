"""Simulated association statistics, and the real S-LDSC run on them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from coalhmm.bench import find_program, run_program

STUDY_SIZE, CHI_SQUARE_PER_LD_SCORE = 50_000, 0.05
BLOCK_SNPS = 600


def find_ldsc() -> Path:
    """Raises `Unavailable` if it is not installed."""
    return find_program("ldsc.py", "COALHMM_LDSC")


def write_plink(prefix: Path, snps: pd.DataFrame, dosages: NDArray) -> None:
    """.bed, .bim, .fam and .frq, from the SNPs' `contig`, `position` and `cm`, and their rows of dosages."""
    names = snps.contig + "_" + snps.position.astype(str)
    bim = pd.DataFrame({"CHR": snps.contig, "SNP": names, "CM": snps.cm.round(6), "BP": snps.position})
    bim.assign(A1="T", A2="A").to_csv(f"{prefix}.bim", sep="\t", header=False, index=False)
    frequency = dosages.mean(axis=1) / 2
    bim[["CHR", "SNP"]].assign(MAF=np.minimum(frequency, 1 - frequency)).to_csv(
        f"{prefix}.frq", sep="\t", index=False
    )
    Path(f"{prefix}.fam").write_text("".join(f"{i} {i} 0 0 0 -9\n" for i in range(dosages.shape[1])))
    bits = np.stack([dosages == 0, dosages < 2], axis=-1).reshape(len(dosages), -1)
    Path(f"{prefix}.bed").write_bytes(
        b"\x6c\x1b\x01" + np.packbits(bits, axis=1, bitorder="little").tobytes()
    )


def z_scores(dosages: NDArray, variance: NDArray, traits: int, rng: np.random.Generator) -> NDArray:
    """(SNPs, traits). Every SNP is causal, in proportion to `variance`, and LD is the sample's within blocks.

    Blocks have equally many SNPs, so that chance LD in the sample only raises S-LDSC's intercept.
    """
    scaled = (dosages - dosages.mean(axis=1, keepdims=True)) / dosages.std(axis=1, keepdims=True)
    scaled /= np.sqrt(dosages.shape[1])
    spread = np.sqrt(CHI_SQUARE_PER_LD_SCORE * variance / variance.mean())
    effects = rng.normal(size=(len(variance), traits)) * spread[:, None]
    z = np.zeros_like(effects)
    for rows in np.array_split(np.arange(len(z)), 1 + len(z) // BLOCK_SNPS):
        z[rows] = scaled[rows] @ (
            scaled[rows].T @ effects[rows] + rng.normal(size=(dosages.shape[1], traits))
        )
    return z


def ld_scores(folder: Path, plink: str, annot: str | None, out: str) -> None:
    chosen = ["--annot", f"{annot}.annot.gz"] if annot else []
    run_program(
        [
            find_ldsc(),
            "--l2",
            "--bfile",
            plink,
            "--ld-wind-snps",
            BLOCK_SNPS,
            "--yes-really",
            *chosen,
            "--out",
            out,
        ],
        folder,
    )


def regress(folder: Path, plink: str, z: NDArray, annots: Sequence[str], weights: str, out: str) -> Path:
    """One trait's S-LDSC; returns its .results file."""
    snps = pd.read_csv(folder / f"{plink}.frq", sep="\t")[["SNP"]]
    snps.assign(A1="T", A2="A", N=STUDY_SIZE, Z=z.round(3)).to_csv(
        folder / f"{out}.sumstats", sep="\t", index=False
    )
    files = ["--h2", f"{out}.sumstats", "--ref-ld", ",".join(annots), "--w-ld", weights, "--frqfile", plink]
    printing = ["--overlap-annot", "--print-coefficients", "--print-delete-vals", "--chisq-max", 1000]
    run_program([find_ldsc(), *files, *printing, "--out", out], folder)
    return folder / f"{out}.results"
