"""Imputed blocks as VCF or BCF."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.analyses.imputation.dosage import Block
from coalhmm.data.arrays import Array
from coalhmm.data.haplotypes import Samples
from coalhmm.errors import InputError

_MODES = {".vcf": "w", ".vcf.gz": "wz1", ".bcf": "wb1"}
_CALLS_AT_ONCE = 1 << 18
_NUMBERS = (
    np.array([f"{value / 1000:.3f}" for value in range(2001)] + ["."], "S5").view(np.uint8).reshape(-1, 5)
)
_DEFINITIONS = """\
##INFO=<ID=AF,Number=A,Type=Float,Description="Mean dosage of ALT in the target haplotypes">
##INFO=<ID=R2,Number=1,Type=Float,Description="Estimated r2: the variance of HDS over AF (1 - AF)">
##INFO=<ID=IMP,Number=0,Type=Flag,Description="The site was not typed">
##FORMAT=<ID=GT,Number=1,Type=String,Description="The likelier allele of each haplotype">
##FORMAT=<ID=DS,Number=A,Type=Float,Description="Expected copies of ALT">
##FORMAT=<ID=HDS,Number=.,Type=Float,Description="Probability of ALT on each haplotype">"""


def mode_of(path: Path) -> str:
    for suffix, mode in _MODES.items():
        if path.name.lower().endswith(suffix):
            return mode
    raise InputError(f"{path}: the output's name must end in {', '.join(_MODES)}.")


def _genotypes(dosage: Array, samples: Samples) -> Iterator[str]:
    """Each site's columns, laid out as `\\t0|1:1.000:0.000,1.000`. Zero bytes are what is left out."""
    diploid, last = samples.ploidy == 2, np.cumsum(samples.ploidy) - 1
    first, second = dosage[:, last - diploid], dosage[:, last] * diploid
    text = np.tile(np.frombuffer(b"\t0|0:00000:00000,00000", np.uint8), (*first.shape, 1))
    for at, values in ((1, first), (3, second)):
        text[..., at] = np.where(np.isnan(values), ord("."), ord("0") + (values > 0.5))
    for at, values in ((5, first + second), (11, first), (17, second)):
        text[..., at : at + 5] = _NUMBERS[np.nan_to_num(values * 1000 + 0.5, nan=-1).astype(np.int64)]
    text[:, ~diploid, 2:4] = text[:, ~diploid, 16:] = 0
    return (row.tobytes().replace(b"\0", b"").decode() for row in text)


def _records(block: Block, samples: Samples, origin: int) -> Iterator[str]:
    step = 1 + _CALLS_AT_ONCE // block.dosage.shape[1]
    for start in range(0, len(block.dosage), step):
        rows = slice(start, start + step)
        dosage = block.dosage[rows].astype(np.float64)
        seen = np.maximum((~np.isnan(dosage)).sum(axis=1), 1)
        mean = np.nansum(dosage, axis=1) / seen
        r2 = (np.nansum(dosage**2, axis=1) / seen - mean**2).clip(0) / np.maximum(mean * (1 - mean), 1e-12)
        columns = (
            block.position[rows] + (1 - origin),
            block.id[rows],
            block.ref[rows],
            block.alt[rows],
            mean,
            r2,
            block.typed[rows],
        )
        for at, name, ref, alt, frequency, quality, typed, calls in zip(
            *(own.tolist() for own in columns), _genotypes(dosage, samples), strict=True
        ):
            info = f"AF={frequency:.4g};R2={quality:.3f}{'' if typed else ';IMP'}"
            yield f"{block.contig}\t{int(at)}\t{name}\t{ref}\t{alt}\t.\tPASS\t{info}\tGT:DS:HDS{calls}"


def write(
    path: Path,
    blocks: Iterable[Block],
    samples: Samples,
    origins: Mapping[str, int],
    notes: Mapping[str, Any],
) -> None:
    import cyvcf2

    header = [
        "##fileformat=VCFv4.2",
        *(f"##{name}={value}" for name, value in notes.items()),
        *(f"##contig=<ID={contig}>" for contig in origins),
        _DEFINITIONS,
        "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *samples.names]) + "\n",
    ]
    writer = cyvcf2.Writer.from_string(str(path), "\n".join(header), mode=mode_of(path))
    try:
        writer.write_header()
        for block in blocks:
            for line in _records(block, samples, origins[block.contig]):
                if writer.write_record(writer.variant_from_string(line)) < 0:
                    raise OSError(f"Cannot write {path.name}. Is the disk full?")
    finally:
        writer.close()
