"""PLINK 2's pgen, pvar and psam, through pgenlib."""

import os
import re
from collections.abc import Collection, Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.data.arrays import Ints
from coalhmm.errors import InputError
from coalhmm.io.assembly import assemble
from coalhmm.io.contigs import canonical
from coalhmm.io.reading import Reading, ReadOptions
from coalhmm.io.records import ABSENT, MISSING, Record
from coalhmm.io.samples import choose_samples, unique_names
from coalhmm.io.text import open_text, read_rows

_HUMAN_SET = "autosomePairCt=22,X,Y,XY,M,PAR1,PAR2"  # PLINK's default
_LAST_HUMAN_CODE = 28


def read(path: Path, options: ReadOptions) -> Reading:
    try:
        import pgenlib
    except ImportError:
        raise InputError(f"Reading {path} needs pgenlib: install coalhmm with its pgen extra.") from None
    pvar = path.with_suffix(".pvar")
    if not pvar.exists():
        raise InputError(f"{path} needs {pvar} beside it. Unpack a .pvar.zst with plink2 --zst-decompress.")
    listed, male = _samples(path.with_suffix(".psam"))
    chosen = choose_samples(options.samples, listed, path)
    contigs, allele_counts = set(), [0]
    for row in _variants(pvar):
        contigs.add(row["CHROM"])
        allele_counts.append(2 + row["ALT"].count(","))
    offsets = np.cumsum(allele_counts, dtype=np.uintp)
    haploids = _haploids(pvar, contigs, male, np.arange(len(listed)))
    if len(offsets) == 1:
        return Reading(contigs=[])
    try:
        with pgenlib.PgenReader(os.fsencode(path), len(listed), len(offsets) - 1, None, offsets) as reader:
            records = _records(reader, pvar, chosen, haploids, options)
            return assemble(path, records, [listed[i] for i in chosen], options, len(listed))
    except RuntimeError as error:
        raise InputError(f"{path} is damaged, or does not match its .pvar and .psam: {error}") from error


def _samples(path: Path) -> tuple[list[str], Ints]:
    """The names, and which are of males."""
    table = read_rows(path)
    if (own := table.find("iid")) is None:
        raise InputError(f"{path} needs a header line that names the column IID, such as '#IID SEX'.")
    family, sex = table.find("fid"), table.find("sex")
    sexes = [] if sex is None else table.text(sex)
    names = unique_names(table.text(own if family is None else family), table.text(own))
    return names, np.flatnonzero([cell.upper() in ("1", "M") for cell in sexes])


def _variants(path: Path) -> Iterator[dict[str, str]]:
    header: list[str] = []
    with open_text(path) as text:
        for number, line in enumerate(text, 1):
            if line.startswith("#CHROM"):
                header = line[1:].split()
            elif not line.startswith("#") and (cells := line.split()):
                row = dict(zip(header, cells, strict=False))
                if not ({"POS", "ID", "REF", "ALT"} <= row.keys() and row["POS"].isdecimal()):
                    raise InputError(
                        f"{path}, line {number}: expected the columns #CHROM POS ID REF ALT under such a "
                        f"header, found {line[:60]!r}."
                    )
                yield row


def _haploids(pvar: Path, contigs: Collection[str], male: Ints, everyone: Ints) -> dict[str, Ints]:
    """Who is haploid on each contig. PLINK may number X, Y, XY and MT on from the last autosome."""
    with open_text(pvar) as text:
        header = "".join(takewhile(lambda line: line.startswith("#") or line.isspace(), text))
    declared = re.search(r"^##chrSet=<(.*)>", header, re.MULTILINE)
    fields = dict(field.partition("=")[::2] for field in (declared[1] if declared else _HUMAN_SET).split(","))
    if "haploidAutosomeCt" in fields:
        return dict.fromkeys(contigs, everyone)
    if not (autosomes := fields.get("autosomePairCt", "")).isdecimal():
        raise InputError(
            f"{pvar}: its ##chrSet line needs autosomePairCt=NUMBER or haploidAutosomeCt=NUMBER."
        )
    names = set(map(canonical, contigs))
    not_human = not declared and any(name.isdecimal() and int(name) > _LAST_HUMAN_CODE for name in names)
    by_name = {}
    for name, offset, who in (("X", 1, male), ("Y", 2, everyone), ("M", 4, everyone)):
        by_name[canonical(name)] = who
        if name in fields and canonical(name) not in names and not not_human:
            by_name[str(int(autosomes) + offset)] = who
    return {contig: by_name.get(canonical(contig), male[:0]) for contig in contigs}


def _records(
    reader: Any, pvar: Path, chosen: Ints, haploids: dict[str, Ints], options: ReadOptions
) -> Iterator[Record]:
    count = reader.get_raw_sample_ct()
    alleles, phased = np.empty(2 * count, np.int32), np.empty(count, np.uint8)
    contig, wanted = "", True
    for index, row in enumerate(_variants(pvar)):
        if row["CHROM"] != contig:
            contig = row["CHROM"]
            wanted = not options.region or bool(options.region.spelled_in([contig]))
        if not wanted:
            continue
        if row.get("FILTER", ".") not in (".", "PASS"):
            options.counts["failed_filter"] += 1
            continue
        reader.read_alleles_and_phasepresent(index, alleles, phased)
        calls = np.empty((count, 3), np.int16)
        calls[:, :2], calls[:, 2] = np.maximum(alleles, MISSING).reshape(count, 2), phased
        if (haploid := haploids[contig]).size:  # PLINK stores a haploid call as a homozygous one
            calls[haploid[calls[haploid, 0] != calls[haploid, 1]], 0] = MISSING
            calls[haploid, 1] = ABSENT
        position = int(row["POS"])
        yield contig, position, position, row["ID"], row["REF"], row["ALT"], calls[chosen]
