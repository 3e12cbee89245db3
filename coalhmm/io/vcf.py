"""VCF and BCF, through cyvcf2."""

import logging
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import cyvcf2

from coalhmm.data.arrays import Ints
from coalhmm.errors import InputError
from coalhmm.io.ancestors import Ancestors
from coalhmm.io.assembly import assemble
from coalhmm.io.blocks import OpenBlocks
from coalhmm.io.reading import Reading, ReadOptions
from coalhmm.io.records import Detailed, as_diploid
from coalhmm.io.samples import choose_samples, require_distinct
from coalhmm.io.scrutiny import Scrutiny
from coalhmm.io.text import bare_suffix, open_text
from coalhmm.io.vcf_writer import BGZF_END, ending_of

log = logging.getLogger(__name__)
_LEADING_MARK = re.compile(r"\t[|/][\d.]")
_CALL = re.compile(r"(\d{1,4}|\.)([|/](\d{1,4}|\.))*(:.*)?")
_LAST_POSITION = 2**40


def read(path: Path, options: ReadOptions) -> Reading:
    file = _open(path)
    try:
        listed = file.samples
        names = [listed[i] for i in choose_samples(options.samples, listed, path)]
        if 0 < len(names) < len(listed) and not re.search(r"[,^]|^-$", "".join(names)):
            file.set_samples(names)  # htslib then skips the other columns; it cannot quote names
        columns = None if names == file.samples else choose_samples(names, file.samples, path)
        scrutiny, ancestors = Scrutiny(len(names), options.counts), Ancestors()
        records = _records(path, file, columns, options, scrutiny, ancestors)
        lengths = re.findall(
            r"^##contig=<ID=([^,>]+)(?:,(?:.*,)?length=(\d+))?", file.raw_header, re.MULTILINE
        )
        reading = ancestors.added_to(assemble(path, records, names, options, len(listed), scrutiny))
        return replace(reading, lengths={name: int(length or 0) for name, length in lengths})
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
            _refuse_leading_mark(path, number, line)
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


def _refuse_leading_mark(path: Path, number: int, line: str) -> None:
    if not line.startswith("#") and _LEADING_MARK.search(line):
        raise InputError(
            f"{path}, line {number}: a genotype begins with a phase mark, as in |0|1. VCF 4.4 allows that, "
            "but cyvcf2 cannot read it. Remove the leading marks: sed -E 's#\\t[|/]#\\t#g'."
        )


@lru_cache(maxsize=256)
def _wanted(fields: tuple[str, ...], is_block: bool, with_reads: bool) -> tuple[str | None, ...]:
    """The FORMAT key of each column of `Details` that has a value for each sample, if it is worth reading."""
    depth = "MIN_DP" if is_block and "MIN_DP" in fields else "DP"
    quality = "GQ" if is_block or depth not in fields else None
    reads = "AD" if not is_block and (with_reads or depth not in fields) else None
    keys = depth, quality, reads, "FT", "PS" if "PS" in fields else "PID"
    return tuple(key if key in fields else None for key in keys)


def _records(
    path: Path,
    file: Any,
    columns: Ints | None,
    options: ReadOptions,
    scrutiny: Scrutiny,
    ancestors: Ancestors,
) -> Iterator[Detailed]:
    declared = set(re.findall(r"^##contig=<(?:.*,)?ID=([^,>]+)", file.raw_header, re.MULTILINE))
    has_depth, has_lengths = "##INFO=<ID=DP," in file.raw_header, False
    has_ancestors = "##INFO=<ID=AA," in file.raw_header
    scrutiny.declares_phase_sets = bool(re.search("##FORMAT=<ID=(PS|PID),", file.raw_header))
    openings, blocks = _checked_openings(path), OpenBlocks(scrutiny.samples)
    contig, position, known, with_reads = "", 0, None, True

    def blocks_until(end: float) -> Iterator[Detailed]:
        for first, last, calls, (depths, qualities) in blocks.until(end):
            yield contig, first, last, None, "N", "", calls, (depths, qualities, None, None, None, None)

    try:
        for variant in _variants(path, file, options):
            if not (name := variant.CHROM):  # a blank line
                continue
            if name != contig:
                if has_lengths:
                    yield from blocks_until(_LAST_POSITION)
                    blocks = OpenBlocks(scrutiny.samples)
                contig = name
                if contig not in declared and contig in openings:
                    declared.add(contig)
            position, last = variant.start + 1, variant.end  # POS would overflow at 2**31
            try:
                calls = variant.genotype.array()
            except Exception:
                calls = None
            failed = variant.FILTER  # this unpacks the record, without which FORMAT would crash
            fields, alts = variant.FORMAT, ",".join(variant.ALT)
            if (is_block := not alts or alts[0] == "<") and last == position:
                last = int(variant.INFO.get("END", last))  # htslib ignores an END that the header lacks
            if failed:
                usable = calls is not None and calls.shape[1] <= 3
                calls = (
                    as_diploid(calls if columns is None else calls[columns], path, contig, 0)
                    if usable
                    else None
                )
                scrutiny.note_failed(contig, position, last, variant.REF, alts, calls)
                continue
            if calls is None:
                options.counts["no_genotypes"] += 1
                continue
            if calls.shape[1] != 3:
                calls = as_diploid(calls, path, contig, position)
            calls = calls if columns is None else calls[columns]
            if has_ancestors and not is_block:
                ancestors.note(contig, position, variant.REF, variant.INFO.get("AA"))
            details: Any = None
            if len(fields) > 1:
                if fields != known or is_block or with_reads != scrutiny.wants_reads:
                    known, with_reads = None if is_block else fields, scrutiny.wants_reads
                    depth, quality, reads, failure, phase_set = _wanted(tuple(fields), is_block, with_reads)
                details = (
                    depth and variant.format(depth),
                    quality and variant.format(quality),
                    reads and variant.format(reads),
                    failure and variant.format(failure),
                    phase_set and variant.format(phase_set),
                    variant.INFO.get("DP") if has_depth and not depth else None,
                )
                if columns is not None:
                    details = *(None if own is None else own[columns] for own in details[:-1]), details[-1]
                has_lengths = has_lengths or (is_block and "LEN" in fields)
            elif has_depth:
                details = None, None, None, None, None, variant.INFO.get("DP")
            if has_lengths:
                lengths = (
                    variant.format("LEN")[... if columns is None else columns] if "LEN" in fields else None
                )
                last = last if lengths is None else position
                yield from blocks_until(position)
                blocks.add(position, last, calls, lengths, *(details or (None, None))[:2])
            yield contig, position, last, variant.ID, variant.REF, alts, calls, details
        yield from blocks_until(_LAST_POSITION)
    except InputError:
        raise
    except Exception as error:
        if re.match(r"##fileformat=VCFv4\.[4-9]", file.raw_header) and bare_suffix(path) != ".bcf":
            with open_text(path) as text:
                for number, line in enumerate(text, 1):
                    _refuse_leading_mark(path, number, line)
        where = f"the record after {contig}:{position}" if contig else "its first record"
        raise InputError(
            f"{path} is truncated or malformed at {where}. Remove any blank lines, check it with bcftools "
            "view, or copy it again."
        ) from error
