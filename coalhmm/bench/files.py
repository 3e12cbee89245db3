"""Simulated data as the files that other programs read. Positions in them count from 1."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from coalhmm.data import bits
from coalhmm.data.arrays import Array
from coalhmm.data.cohort import Contig
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.io.vcf_writer import write_records

_SITES_AT_ONCE = 32 * bits.WORD


def one_based(haplotypes: Haplotypes, positions: Array) -> Array:
    return np.asarray(positions).astype(np.int64) + 1 - haplotypes.origin


def _allele_text(haplotypes: Haplotypes, separators: bytes) -> Iterator[bytes]:
    """A line for each site: every allele (0, 1 or a dot) after the next of `separators`, in turn."""
    for start in range(0, haplotypes.num_sites, _SITES_AT_ONCE):
        words = slice(start // bits.WORD, (start + _SITES_AT_ONCE) // bits.WORD)
        count = min(_SITES_AT_ONCE, haplotypes.num_sites - start)
        text = np.empty((count, haplotypes.num_haplotypes, 2), np.uint8)
        text[..., 0] = np.resize(np.frombuffer(separators, np.uint8), haplotypes.num_haplotypes)
        text[..., 1] = bits.unpack(haplotypes.alleles[:, words], count).T + np.uint8(ord("0"))
        if haplotypes.missing is not None:
            text[bits.unpack(haplotypes.missing[:, words], count).T, 1] = ord(".")
        yield from (row.tobytes() for row in text)


def write_vcf(haplotypes: Haplotypes, path: Path) -> None:
    """Phased diploids as plain VCF, or bgzipped if `path` ends in .gz. Allele 0 is A and allele 1 is T."""
    contig, length = haplotypes.contig, int(haplotypes.end) - haplotypes.origin
    sites = zip(one_based(haplotypes, haplotypes.positions), _allele_text(haplotypes, b"\t|"), strict=True)
    lines = (f"{contig}\t{at}\tsnp{at}\tA\tT\t.\tPASS\t.\tGT{calls.decode()}" for at, calls in sites)
    notes = ['##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">']
    write_records(Path(path), {contig: length}, notes, haplotypes.samples.names, lines)


def write_plink_map(contig: Contig, path: Path, positions: Array | None = None) -> None:
    """Chromosome, name, cM and position: at `positions`, or wherever the rate changes."""
    haplotypes, rates = contig.haplotypes, contig.genetic_map
    if positions is None:
        ends = haplotypes.start, haplotypes.end - 1
        positions = np.unique(np.clip(np.append(rates.positions, ends), *ends).astype(np.int64))
    at = one_based(haplotypes, positions)
    rows = zip(at.tolist(), (100 * rates.at(positions)).tolist(), strict=True)
    path.write_text("".join(f"{haplotypes.contig}\tsnp{x}\t{cm:.10f}\t{x}\n" for x, cm in rows))


def write_haps(contig: Contig, prefix: Path) -> None:
    """Oxford PREFIX.hap.gz and PREFIX.samples, with PREFIX.map at the sites, as ASMC reads them."""
    haplotypes = contig.haplotypes
    sites = zip(one_based(haplotypes, haplotypes.positions), _allele_text(haplotypes, b" "), strict=True)
    with gzip.open(f"{prefix}.hap.gz", "wb", compresslevel=1) as file:
        for at, calls in sites:
            file.write(f"{haplotypes.contig} snp{at} {at} A T".encode() + calls + b"\n")
    people = "".join(f"{name} {name} 0\n" for name in haplotypes.samples.names)
    Path(f"{prefix}.samples").write_text(f"ID_1 ID_2 missing\n0 0 0\n{people}")
    write_plink_map(contig, Path(f"{prefix}.map"), haplotypes.positions)
