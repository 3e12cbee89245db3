"""PSMC's input: one diploid, with a letter for each bin of bases."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from coalhmm.data import bits
from coalhmm.data.haplotypes import Haplotypes, Samples
from coalhmm.data.mask import Mask
from coalhmm.errors import InputError
from coalhmm.io.reading import Reading, ReadOptions
from coalhmm.io.samples import choose_samples
from coalhmm.io.text import open_text

_HETEROZYGOUS, _HOMOZYGOUS, _UNCALLED = b"KMRSWY1", b"TACG0", b"N."


def _sequences(path: Path) -> Iterator[tuple[str, bytes]]:
    name = None
    parts: list[bytes] = []
    with open_text(path) as text:
        for number, line in enumerate(map(str.strip, text), 1):
            if line.startswith(">"):
                if name is not None:
                    yield name, b"".join(parts)
                name, parts = (line[1:].split() or [""])[0], []
            elif line:
                parts.append(line.upper().encode())
                if not name or parts[-1].translate(None, _HETEROZYGOUS + _HOMOZYGOUS + _UNCALLED):
                    raise InputError(
                        f"{path}, line {number}: expected >NAME, then T, K and N, found {line[:40]!r}."
                    )
    if name is not None:
        yield name, b"".join(parts)


def read(path: Path, options: ReadOptions) -> Reading:
    """Each heterozygous bin becomes a site at its first base. The sample is named after the file."""
    if options.inbred or options.ancestral:
        raise InputError(f"--inbred and --ancestral do not apply to {path}, which holds no alleles.")
    samples = Samples((path.name.rpartition(".psmcfa")[0] or path.stem,), np.array([2]))
    choose_samples(options.samples, samples.names, path)
    size, contigs = options.bin_size, {}
    for name, letters in _sequences(path):
        if name in contigs:
            raise InputError(f"{path} has two sequences named {name}.")
        if options.region and not options.region.spelled_in([name]):
            continue
        codes = np.frombuffer(letters, np.uint8)
        positions = 1 + size * np.flatnonzero(np.isin(codes, list(_HETEROZYGOUS)))
        seen = ~np.isin(codes, list(_UNCALLED))
        if not seen.any():
            options.counts["empty_contigs"] += 1
            continue
        edges = 1 + size * np.flatnonzero(np.diff(seen, prepend=False, append=False))
        contigs[name] = Haplotypes(
            contig=name,
            samples=samples,
            positions=positions,
            alleles=bits.pack(np.tile([[False], [True]], len(positions))),
            start=float(edges[0]),
            end=float(edges[-1]),
            called=Mask.of(edges[::2], edges[1::2]),
            unphased={0: int(positions[0])} if positions.size else {},
            bin_size=size,
        )
    if contigs and not options.region and not any(data.num_sites for data in contigs.values()):
        raise InputError(
            f"{path} has no heterozygous bin (K). Make it from a diploid consensus, which writes "
            "heterozygotes as ambiguity codes, or give the sample's VCF."
        )
    return Reading(contigs=list(contigs.values()))
