"""The reader of each kind of input."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.data.haplotypes import Haplotypes, Samples
from coalhmm.data.merge import as_samples
from coalhmm.errors import InputError, listing
from coalhmm.io.contigs import is_known, name_of_unnamed
from coalhmm.io.output import check_input
from coalhmm.io.reading import Reading, ReadOptions
from coalhmm.io.samples import choose_samples
from coalhmm.io.text import bare_suffix

Reader = Callable[[ReadOptions], Reading]

# Suffix -> the module whose `read(path, options)` reads it.
_READERS = {
    ".vcf": "vcf",
    ".gvcf": "vcf",
    ".bcf": "vcf",
    ".vcz": "vcf_zarr",
    ".zarr": "vcf_zarr",
    ".pgen": "pgen",
    ".haps": "haps",
    ".hap": "haps",
    ".trees": "trees",
    ".ts": "trees",
    ".tsz": "trees",
    ".psmcfa": "psmcfa",
    ".multihetsep": "multihetsep",
    ".mhs": "multihetsep",
}


def describe(source: Any) -> str:
    if isinstance(source, str | Path):
        return str(source)
    return f"contig {source.contig}" if isinstance(source, Haplotypes) else "the tree sequence"


def is_trees(source: Any) -> bool:
    is_path = isinstance(source, str | Path)
    return _READERS.get(bare_suffix(source)) == "trees" if is_path else hasattr(source, "map_to_vcf_model")


def reader_of(source: Any) -> Reader:
    if isinstance(source, Haplotypes):
        return partial(_in_memory, source)
    if hasattr(source, "map_to_vcf_model"):
        return partial(import_module("coalhmm.io.trees").convert, source)
    if not isinstance(source, str | Path):
        raise InputError(
            f"Cannot read a {type(source).__name__}. Give a path, a tree sequence, or for an array "
            "Haplotypes.from_matrix(genotypes, positions)."
        )
    path = Path(source)
    check_input(path)
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    reader = _READERS.get(bare_suffix(path))
    if reader is None and (bare_suffix(path) == ".txt" or "multihetsep" in path.name.lower()):
        reader = "multihetsep"
    if reader is None:
        raise InputError(f"Cannot tell the format of {path}. Its name must end in {listing(_READERS, 99)}.")
    if not (path.is_dir() if reader == "vcf_zarr" else path.is_file()):
        raise InputError(f"{path} must be a {'folder' if reader == 'vcf_zarr' else 'regular file'}.")
    return partial(import_module(f"coalhmm.io.{reader}").read, path)


def name_after_file(reading: Reading, source: Any, number: int) -> Reading:
    """Tell apart the unnamed contigs of several inputs: `chr2.trees` is chr2, and objects are numbered."""
    name = str(number)
    if isinstance(source, str | Path):
        stem = re.sub(r"\.\w+(\.b?gz)?$", "", Path(source).name)
        name = match[0] if (match := re.search(r"(?<![a-z])chr(\d+[LR]?|[XYZW])\b", stem)) else stem
    return reading.changed(contig=name, named=True)


def _in_memory(data: Haplotypes, options: ReadOptions) -> Reading:
    if options.region and not is_known(data.contig, data.named):
        data = replace(data, contig=name_of_unnamed(options.region))
    if options.region and not options.region.spelled_in([data.contig]):
        return Reading(contigs=[])
    if options.samples is not None:
        chosen = choose_samples(options.samples, data.samples.names, describe(data))
        names = tuple(data.samples.names[i] for i in chosen)
        data = as_samples(data, Samples(names, data.samples.ploidy[chosen]))
    if options.inbred:
        first, last = data.samples.first, data.samples.last
        absent = np.zeros_like(data.alleles) if data.missing is None else data.missing
        mixed = (data.alleles[first] ^ data.alleles[last]) & ~(absent[first] | absent[last])
        missing = mixed | (absent[first] & absent[last])
        data = replace(
            data,
            samples=Samples(data.samples.names, np.ones_like(first)),
            alleles=(data.alleles[first] | data.alleles[last]) & ~missing,
            missing=missing if missing.any() else None,
            unphased={},
            unsure=None,
        )
    return Reading(contigs=[data])
