"""Reading each input by its format, and joining them into contigs that share their samples."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.data import bits
from coalhmm.data.arrays import Ints, Words
from coalhmm.data.haplotypes import Haplotypes, Samples
from coalhmm.errors import InputError
from coalhmm.io.request import Reading, Request
from coalhmm.io.samples import choose_samples
from coalhmm.io.text import bare_suffix, listing

# Suffix -> the module whose `read(path, request)` reads it.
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


def read_source(source: Any, request: Request) -> Reading:
    if isinstance(source, Haplotypes):
        return _in_memory(source, request)
    if hasattr(source, "map_to_vcf_model"):
        return import_module("coalhmm.io.trees").convert(source, request)
    if not isinstance(source, str | Path):
        raise InputError(
            f"Cannot read a {type(source).__name__}. Give a path, a tree sequence, or for an array "
            "Haplotypes.from_matrix(genotypes, positions)."
        )
    path = Path(source)
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    reader = _READERS.get(bare_suffix(path))
    if reader is None and (bare_suffix(path) == ".txt" or "multihetsep" in path.name.lower()):
        reader = "multihetsep"
    if reader is None:
        raise InputError(f"Cannot tell the format of {path}. Its name must end in {listing(_READERS, 99)}.")
    if not (path.is_dir() if reader == "vcf_zarr" else path.is_file()):
        raise InputError(f"{path} must be a {'folder' if reader == 'vcf_zarr' else 'regular file'}.")
    return import_module(f"coalhmm.io.{reader}").read(path, request)


def name_after_file(reading: Reading, source: Any, number: int) -> Reading:
    """Tell apart the unnamed contigs of several inputs: `chr2.trees` is chr2, and objects are numbered."""
    name = str(number)
    if isinstance(source, str | Path):
        stem = re.sub(r"\.\w+(\.b?gz)?$", "", Path(source).name)
        name = match[0] if (match := re.search(r"(?<![a-z])chr(\d+[LR]?|[XYZW])\b", stem)) else stem
    return replace(reading, contigs=[replace(data, contig=name) for data in reading.contigs], named=True)


def _in_memory(data: Haplotypes, request: Request) -> Reading:
    if request.region and not request.region.spelled_in([data.contig]):
        return Reading(contigs=[])
    if request.samples is not None:
        chosen = choose_samples(request.samples, data.samples.names, describe(data))
        names = tuple(data.samples.names[i] for i in chosen)
        data = _as_samples(data, Samples(names, data.samples.ploidy[chosen]))
    if request.inbred:
        first = np.cumsum(data.samples.ploidy) - data.samples.ploidy
        last = first + data.samples.ploidy - 1
        absent = np.zeros_like(data.alleles) if data.missing is None else data.missing
        mixed = (data.alleles[first] ^ data.alleles[last]) & ~(absent[first] | absent[last])
        missing = mixed | (absent[first] & absent[last])
        data = replace(
            data,
            samples=Samples(data.samples.names, np.ones_like(first)),
            alleles=(data.alleles[first] | data.alleles[last]) & ~missing,
            missing=missing if missing.any() else None,
            unphased={},
        )
    return Reading(contigs=[data])


def _as_samples(data: Haplotypes, samples: Samples) -> Haplotypes:
    """The rows of these samples, by name. A copy that a sample lacks here is missing throughout."""
    if samples.names == data.samples.names and np.array_equal(samples.ploidy, data.samples.ploidy):
        return replace(data, samples=samples)
    index = {name: i for i, name in enumerate(data.samples.haplotype_names.tolist())}
    rows: Ints = np.array([index.get(name, -1) for name in samples.haplotype_names.tolist()])
    alleles, missing = data.alleles[rows], None if data.missing is None else data.missing[rows]
    if (rows < 0).any():
        missing = np.zeros_like(alleles) if missing is None else missing
        alleles[rows < 0], missing[rows < 0] = 0, bits.pack(np.ones(data.num_sites, bool))
    number = {name: i for i, name in enumerate(samples.names)}
    moved = {i: number[name] for i, name in enumerate(data.samples.names) if name in number}
    return replace(
        data,
        samples=samples,
        alleles=alleles,
        missing=missing,
        uncalled={moved[i]: mask for i, mask in data.uncalled.items() if i in moved},
        unphased={moved[i]: at for i, at in data.unphased.items() if i in moved},
    )


def join(readings: Sequence[tuple[str, Sequence[Haplotypes]]], counts: Counter[str]) -> list[Haplotypes]:
    """The contigs of all inputs, with the samples in the first one's order, each at its highest ploidy."""
    readings = [(source, contigs) for source, contigs in readings if contigs]
    if len(readings) < 2:
        return [data for _, contigs in readings for data in contigs]
    ploidy, haploid = dict.fromkeys(readings[0][1][0].samples.names, 1), set()
    for source, contigs in readings:
        own = contigs[0].samples
        if differing := sorted(ploidy.keys() ^ set(own.names)):
            raise InputError(
                f"{readings[0][0]} and {source} differ in sample {listing(differing)}. Choose samples that "
                "both have with --samples; to add samples, merge the files first (bcftools merge)."
            )
        for name, copies in zip(own.names, own.ploidy.tolist(), strict=True):
            ploidy[name] = max(ploidy[name], copies)
            if copies == 1:
                haploid.add(name)
    counts["mixed_ploidy"] += sum(ploidy[name] > 1 for name in haploid)
    samples = Samples(tuple(ploidy), np.array(list(ploidy.values())))
    joined: dict[str, Haplotypes] = {}
    for source, contigs in readings:
        for data in contigs:
            data = _as_samples(data, samples)
            joined[data.contig] = (
                _spliced(joined[data.contig], data, source) if data.contig in joined else data
            )
    return list(joined.values())


def _spliced(one: Haplotypes, other: Haplotypes, source: str) -> Haplotypes:
    """Two parts of a contig, with the bases between them uncalled."""
    one, other = sorted((one, other), key=lambda data: data.start)
    if one.end > other.start:
        raise InputError(f"{source} overlaps another input on contig {one.contig}. Give each stretch once.")

    def side_by_side(left: Words | None, right: Words | None) -> Words:
        left = np.zeros_like(one.alleles) if left is None else left
        right = np.zeros_like(other.alleles) if right is None else right
        rows = zip(left, right, strict=True)
        return np.array(
            [
                bits.pack(np.append(bits.unpack(a, one.num_sites), bits.unpack(b, other.num_sites)))
                for a, b in rows
            ]
        )

    complete = one.missing is None and other.missing is None
    both = {i: one.uncalled[i] | other.uncalled[i] for i in one.uncalled.keys() & other.uncalled.keys()}
    return replace(
        one,
        positions=np.append(one.positions, other.positions),
        alleles=side_by_side(one.alleles, other.alleles),
        missing=None if complete else side_by_side(one.missing, other.missing),
        end=other.end,
        called=one.called | other.called,
        uncalled={**one.uncalled, **other.uncalled, **both},
        unphased={**other.unphased, **one.unphased},
        labels={
            name: np.append(own, other.labels[name])
            for name, own in one.labels.items()
            if name in other.labels
        },
    )
