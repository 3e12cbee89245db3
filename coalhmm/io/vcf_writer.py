"""The one writer of VCF and BCF."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from coalhmm.errors import InputError
from coalhmm.io.tables import write_lines

BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_MODES = {".vcf": "w", ".vcf.gz": "wz1", ".bcf": "wb1"}


def mode_of(path: Path) -> str:
    for suffix, mode in _MODES.items():
        if path.name.lower().endswith(suffix):
            return mode
    raise InputError(f"{path}: the output's name must end in {', '.join(_MODES)}.")


def ending_of(path: Path) -> bytes:
    with path.open("rb") as raw:
        raw.seek(max(0, path.stat().st_size - len(BGZF_END)))
        return raw.read()


def write_records(
    path: Path,
    contigs: Mapping[str, int | None],
    notes: Sequence[str],
    samples: Sequence[str],
    lines: Iterable[str],
) -> None:
    """`contigs` has their lengths, if known; `notes` are further header lines; `lines` have no line ends."""
    header = [
        "##fileformat=VCFv4.2",
        '##FILTER=<ID=PASS,Description="All filters passed">',
        *(f"##contig=<ID={name}{f',length={size}' if size else ''}>" for name, size in contigs.items()),
        *notes,
        "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *samples]),
    ]
    if mode_of(path) == "w":
        return write_lines((f"{line}\n" for line in itertools.chain(header, lines)), path)
    import cyvcf2

    cyvcf2.cyvcf2.set_htslib_log_level(0)
    writer = cyvcf2.Writer.from_string(str(path), "\n".join(header) + "\n", mode=mode_of(path))
    try:
        writer.write_header()
        whole = all(writer.write_record(writer.variant_from_string(line)) >= 0 for line in lines)
    finally:
        writer.close()
    # cyvcf2 ignores a failure to write the last blocks, but htslib then leaves out the closing mark.
    if not (whole and ending_of(path) == BGZF_END):
        raise OSError(f"Cannot write all of {path.name}. Is the disk full?")
