"""VCF and BCF, through cyvcf2."""

import logging
import re
import warnings
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import cyvcf2

from coalhmm.data.arrays import Ints
from coalhmm.errors import InputError
from coalhmm.io.assembly import assemble
from coalhmm.io.reading import Reading, ReadOptions
from coalhmm.io.records import PhaseSets, Record, as_diploid
from coalhmm.io.samples import choose_samples, require_distinct
from coalhmm.io.text import bare_suffix, open_text
from coalhmm.io.vcf_writer import BGZF_END, ending_of

log = logging.getLogger(__name__)
_CALL = re.compile(r"[|/]?(\d{1,4}|\.)([|/](\d{1,4}|\.))*(:.*)?")
_LAST_POSITION = 2**40


def read(path: Path, options: ReadOptions) -> Reading:
    file = _open(path)
    try:
        listed = file.samples
        names = [listed[i] for i in choose_samples(options.samples, listed, path)]
        if 0 < len(names) < len(listed) and not re.search(r"[,^]|^-$", "".join(names)):
            file.set_samples(names)  # htslib then skips the other columns; it cannot quote names
        columns = None if names == file.samples else choose_samples(names, file.samples, path)
        return assemble(path, _records(path, file, columns, options), names, options, len(listed))
    finally:
        file.close()


def _open(path: Path) -> Any:
    with path.open("rb") as raw:
        start = raw.read(16)
    ending = ending_of(path)
    if start[:4] + start[12:14] == BGZF_END[:4] + b"BC" and ending != BGZF_END:
        raise InputError(f"{path} is truncated: bgzip's end-of-file mark is missing. Copy it again.")
    if start.startswith(b"##") and not ending.endswith(b"\n"):
        log.warning("%s ends in the middle of a line. Check that it is not cut short.", path)
    cyvcf2.cyvcf2.set_htslib_log_level(0)
    try:
        return cyvcf2.VCF(str(path.resolve()), lazy=True)
    except Exception:  # cyvcf2 raises nothing more specific, and gives no reason
        if bare_suffix(path) != ".bcf":
            with open_text(path) as text:
                header = next((line for line in text if not line.startswith("##")), "")
            require_distinct(header.rstrip("\n").split("\t")[9:], path)
        raise InputError(
            f"{path} has no valid VCF header. It must begin with ##fileformat=VCF (no byte-order mark), "
            "and end with a tab-separated #CHROM line."
        ) from None


def _variants(path: Path, file: Any, options: ReadOptions) -> Iterator[Any]:
    """The records; with an index that is not stale, only those of the region."""
    region, indexes = options.region, [Path(f"{path.resolve()}.{kind}") for kind in ("tbi", "csi")]
    fresh = [i for i in indexes if i.exists() and i.stat().st_mtime >= path.stat().st_mtime - 60]
    if not (region and fresh):
        return file
    spellings = [name for name in file.seqnames if region.spelled_in([name])]  # the header's, the index's
    if not spellings or ":" in spellings[0]:
        return file
    span = f"{max(1, region.start)}-{min(region.end, _LAST_POSITION)}"
    return chain.from_iterable(_indexed(file, f"{name}:{span}") for name in spellings)


def _indexed(file: Any, query: str) -> Iterator[Any]:
    found = file(query)
    with warnings.catch_warnings(action="ignore"):  # an empty region is reported by the caller
        first = list(islice(found, 1))
    return chain(first, found)


def _checked_openings(path: Path) -> Iterator[str]:
    """Each contig of a text VCF, once its first record is seen to be sound.

    If that record is faulty and the header lacks its contig, cyvcf2 hands it over half-parsed, and
    touching it crashes the interpreter.
    """
    with open_text(path) as text:
        prefix, width = "#", 0
        for number, line in enumerate(text, 1):
            if line.startswith("#CHROM"):
                width = len(line.split("\t"))
            if line.startswith(prefix) or line == "\n":
                continue
            cells = line.rstrip("\n").split("\t")
            if not (
                len(cells) == width
                and re.fullmatch(r"\d{1,12}", cells[1])
                and (cells[8].split(":")[0] != "GT" or all(map(_CALL.fullmatch, cells[9:])))
                and all(cell.count(":") <= cells[8].count(":") for cell in cells[9:])
            ):
                raise InputError(
                    f"{path}, line {number}: not a VCF record of {width} columns: {line[:60]!r}."
                )
            prefix = cells[0] + "\t"
            yield cells[0]


def _records(path: Path, file: Any, columns: Ints | None, options: ReadOptions) -> Iterator[Record]:
    declared = set(re.findall(r"^##contig=<(?:.*,)?ID=([^,>]+)", file.raw_header, re.MULTILINE))
    openings = _checked_openings(path)
    contig, position, phase_sets = "", 0, PhaseSets()
    try:
        for variant in _variants(path, file, options):
            if not (name := variant.CHROM):  # a blank line
                continue
            if name != contig:
                contig = name
                if contig not in declared and contig in openings:
                    declared.add(contig)
            position, last = variant.start + 1, variant.end  # POS would overflow at 2**31
            if variant.FILTER:
                options.counts["failed_filter"] += 1
                continue
            try:
                calls = variant.genotype.array()
            except Exception:
                options.counts["no_genotypes"] += 1
                continue
            if calls.shape[1] != 3:
                calls = as_diploid(calls, path, contig, position)
            fields, alts = variant.FORMAT, ",".join(variant.ALT)
            if len(fields) > 1 and ("PS" in fields or "PID" in fields):
                phase_sets.apply(contig, calls, variant.format("PS" if "PS" in fields else "PID"))
            if last == position and (not alts or alts[0] == "<"):
                last = int(variant.INFO.get("END", last))  # htslib ignores an END that the header lacks
            calls = calls if columns is None else calls[columns]
            yield contig, position, last, variant.ID, variant.REF, alts, calls
    except InputError:
        raise
    except Exception as error:
        where = f"the record after {contig}:{position}" if contig else "its first record"
        raise InputError(
            f"{path} is truncated or malformed at {where}. Remove any blank lines, check it with bcftools "
            "view, or copy it again."
        ) from error
