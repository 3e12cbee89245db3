"""MSMC's input: contig, position, bases called since the last site, and each possible phasing."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from coalhmm.data.arrays import Ints
from coalhmm.data.evidence import Evidence
from coalhmm.data.mask import Mask
from coalhmm.errors import InputError
from coalhmm.io.assembly import assemble
from coalhmm.io.reading import Reading, ReadOptions
from coalhmm.io.records import ABSENT, MISSING, Record
from coalhmm.io.samples import choose_samples
from coalhmm.io.text import open_text

_LINE = re.compile(r"(\S+)\s+([0-9]{1,15})\s+([0-9]{1,15})\s+([A-Z0-9?]+(?:,[A-Z0-9?]+)*)", re.IGNORECASE)
Line = tuple[str, int, int, list[str]]


def _lines(path: Path) -> Iterator[Line]:
    width = 0
    with open_text(path) as text:
        for number, line in enumerate(map(str.strip, text), 1):
            if not line or line.startswith("#"):
                continue
            match = _LINE.fullmatch(line)
            phasings = match[4].upper().split(",") if match else [""]
            width = width or len(phasings[0])
            if not match or set(map(len, phasings)) != {width} or not 0 < int(match[3]) <= int(match[2]):
                raise InputError(
                    f"{path}, line {number}: expected MSMC's contig, position, called bases (from 1 to the "
                    f"position) and one allele for each haplotype, found {line[:60]!r}."
                )
            yield match[1], int(match[2]), int(match[3]), phasings


def read(path: Path, options: ReadOptions) -> Reading:
    """Consecutive haplotypes form the diploids `sample0`, `sample1`, ...; an odd number are haploids.

    The file says how many bases before a site were called, not which: they are taken to be the nearest.
    """
    if options.ancestral:
        raise InputError(f"--ancestral does not apply to {path}, which has no reference allele.")
    lines = _lines(path)
    if (first := next(lines, None)) is None:
        return Reading(contigs=[])
    width = len(first[3][0])
    ploidy = 1 if width % 2 else 2
    listed = [f"sample{i}" for i in range(width // ploidy)]
    chosen = choose_samples(options.samples, listed, path)
    called: dict[str, list[tuple[int, int]]] = {}
    records = _records(chain([first], lines), ploidy, chosen, called)
    reading = assemble(path, records, [listed[i] for i in chosen], options, len(listed))
    masks = [Mask.of(*np.transpose(called[data.contig])) for data in reading.contigs]
    return Reading(
        contigs=[
            replace(
                data,
                called=mask,
                start=mask.starts[0],
                end=mask.ends[-1],
                labels={},
                records=None,
                evidence=Evidence(states_called=True),
            )
            for data, mask in zip(reading.contigs, masks, strict=True)
        ]
    )


def _records(
    lines: Iterator[Line], ploidy: int, chosen: Ints, called: dict[str, list[tuple[int, int]]]
) -> Iterator[Record]:
    for contig, position, bases, phasings in lines:
        called.setdefault(contig, []).append((position + 1 - bases, position + 1))
        letters = phasings[0]
        alleles = sorted(set(letters) - {"?", "N"}, key=lambda letter: (-letters.count(letter), letter)) or [
            "N"
        ]
        number = {letter: i for i, letter in enumerate(alleles) if letter != "N"}
        calls = np.full((len(letters) // ploidy, 3), ABSENT, np.int16)
        calls[:, :ploidy] = np.reshape([number.get(letter, MISSING) for letter in letters], (-1, ploidy))
        every = np.frombuffer("".join(phasings).encode(), np.uint8).reshape(len(phasings), -1, ploidy)
        calls[:, 2] = (every == every[0]).all(axis=(0, 2))
        yield contig, position, position, None, alleles[0], ",".join(alleles[1:]) or "N", calls[chosen]
