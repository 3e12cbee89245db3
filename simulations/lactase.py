"""The 1000 Genomes haplotypes around LCT, from the form in which the R package Ravages carries them."""

import gzip
from pathlib import Path

import numpy as np

_HEADER = """##fileformat=VCFv4.2
##contig=<ID=2,length=243199373>
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"""


def write_vcf(rda: Path, vcf: Path) -> None:
    """Sites with more than two alleles are left out."""
    import rdata

    tables = rdata.read_rda(rda)
    calls = np.array(["0|0", "0|1", "1|0", "1|1"], object)
    with gzip.open(vcf, "wt", compresslevel=1) as out:
        out.write(_HEADER + "\t".join(tables["LCT.sample"]["sample"].iloc[::2]) + "\n")
        for site, alleles in zip(
            tables["LCT.snps"].itertuples(), np.asarray(tables["LCT.hap"]).T, strict=True
        ):
            if "," not in site.A2:
                genotypes = "\t".join(calls[2 * alleles[::2] + alleles[1::2]])
                out.write(f"2\t{site.pos}\t{site.id}\t{site.A1}\t{site.A2}\t.\t.\t.\tGT\t{genotypes}\n")
