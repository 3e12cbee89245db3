"""Imputed blocks as VCF or BCF."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.analyses.imputation.dosage import Block
from coalhmm.data.arrays import Array, Bools
from coalhmm.data.haplotypes import Samples
from coalhmm.io.output import plain
from coalhmm.io.vcf_writer import write_records
from coalhmm.version import __version__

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


def _genotypes(dosage: Array, absent: Bools, samples: Samples) -> Iterator[str]:
    """Each site's columns, laid out as `\\t0|1:1.000:0.000,1.000`. Zero bytes are what is left out."""
    diploid = (samples.ploidy == 2) & ~absent[:, samples.last]
    first, second = dosage[:, samples.first], np.where(diploid, dosage[:, samples.last], 0)
    text = np.tile(np.frombuffer(b"\t0|0:00000:00000,00000", np.uint8), (*first.shape, 1))
    for at, values in ((1, first), (3, second)):
        text[..., at] = np.where(np.isnan(values), ord("."), ord("0") + (values > 0.5))
    for at, values in ((5, first + second), (11, first), (17, second)):
        text[..., at : at + 5] = _NUMBERS[np.nan_to_num(values * 1000 + 0.5, nan=-1).astype(np.int64)]
    text[~diploid, 2:4] = text[~diploid, 16:] = 0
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
            *(own.tolist() for own in columns), _genotypes(dosage, block.absent[rows], samples), strict=True
        ):
            info = f"AF={frequency:.4g};R2={quality:.3f}{'' if typed else ';IMP'}"
            yield f"{block.contig}\t{int(at)}\t{name}\t{ref}\t{alt}\t.\tPASS\t{info}\tGT:DS:HDS{calls}"


def write(
    blocks: Iterable[Block],
    samples: Samples,
    origins: Mapping[str, int],
    parameters: Mapping[str, Any],
    path: Path,
) -> None:
    notes = [f"##coalhmm_version={__version__}", f"##coalhmm_parameters={json.dumps(plain(parameters))}"]
    lines = (line for block in blocks for line in _records(block, samples, origins[block.contig]))
    write_records(path, dict.fromkeys(origins), [*notes, _DEFINITIONS], samples.names, lines)
