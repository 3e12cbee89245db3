"""Haplotypes from several inputs, brought to the same samples and joined into contigs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from coalhmm.data import bits
from coalhmm.data.arrays import Ints
from coalhmm.data.evidence import joined_evidence
from coalhmm.data.haplotypes import Haplotypes, Samples
from coalhmm.data.joined import planes_side_by_side
from coalhmm.errors import InputError, listing


def as_samples(data: Haplotypes, samples: Samples) -> Haplotypes:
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
    individuals = np.array(sorted(moved, key=moved.__getitem__))
    return replace(
        data,
        samples=samples,
        unsure=None if data.unsure is None else data.unsure[individuals],
        evidence=data.evidence.of_samples(individuals),
        alleles=alleles,
        missing=missing,
        uncalled={moved[i]: mask for i, mask in data.uncalled.items() if i in moved},
        unphased={moved[i]: at for i, at in data.unphased.items() if i in moved},
    )


def merge(readings: Sequence[tuple[str, Sequence[Haplotypes]]], counts: Counter[str]) -> list[Haplotypes]:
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
    if np.array_equal(samples.ploidy, (leading := readings[0][1][0].samples).ploidy):
        samples = leading
    joined: dict[str, Haplotypes] = {}
    for source, contigs in readings:
        for data in contigs:
            data = as_samples(data, samples)
            joined[data.contig] = (
                _spliced(joined[data.contig], data, source) if data.contig in joined else data
            )
    return list(joined.values())


def _spliced(one: Haplotypes, other: Haplotypes, source: str) -> Haplotypes:
    """Two parts of a contig, with the bases between them uncalled."""
    one, other = sorted((one, other), key=lambda data: data.start)
    if one.end > other.start:
        raise InputError(f"{source} overlaps another input on contig {one.contig}. Give each stretch once.")

    both = {i: one.uncalled[i] | other.uncalled[i] for i in one.uncalled.keys() & other.uncalled.keys()}
    return replace(
        one,
        **planes_side_by_side([one, other]),
        positions=np.append(one.positions, other.positions),
        evidence=joined_evidence([one.evidence, other.evidence], [0, 0]),
        end=other.end,
        records=None
        if one.records is None or other.records is None
        else np.vstack([one.records, other.records]),
        called=one.called | other.called,
        uncalled={**one.uncalled, **other.uncalled, **both},
        unphased={**other.unphased, **one.unphased},
        labels={
            name: np.append(own, other.labels[name])
            for name, own in one.labels.items()
            if name in other.labels
        },
    )
