"""VCF Zarr, as vcf2zarr and sgkit write it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from coalhmm.data.arrays import Array, Ints
from coalhmm.errors import InputError
from coalhmm.io.ancestors import Ancestors
from coalhmm.io.assembly import assemble
from coalhmm.io.reading import Reading, ReadOptions
from coalhmm.io.records import Detailed, as_diploid
from coalhmm.io.samples import choose_samples
from coalhmm.io.scrutiny import Scrutiny

_NEEDED = ("sample_id", "contig_id", "variant_contig", "variant_position", "variant_allele", "call_genotype")


def read(path: Path, options: ReadOptions) -> Reading:
    try:
        arrays = dict(zarr.open_group(path, mode="r").arrays())
        if absent := [name for name in _NEEDED if name not in arrays]:
            raise InputError(f"{path} is not VCF Zarr with genotypes: it has no array {absent[0]}.")
        listed = _text(arrays["sample_id"][:])
        chosen = choose_samples(options.samples, listed, path)
        scrutiny, ancestors = Scrutiny(len(chosen), options.counts), Ancestors()
        records = _records(path, arrays, chosen, options, scrutiny, ancestors)
        reading = assemble(path, records, [listed[i] for i in chosen], options, len(listed), scrutiny)
        lengths = np.asarray(arrays["contig_length"]).tolist() if "contig_length" in arrays else []
        declared = zip(_text(arrays["contig_id"][:]), lengths, strict=False)
        return replace(
            ancestors.added_to(reading), lengths={name: max(length, 0) for name, length in declared}
        )
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"{path} is not a whole VCF Zarr store ({error}).") from error


def _text(values: Any) -> list[Any]:
    return np.asarray(values).astype(np.dtypes.StringDType()).tolist()


def _records(
    path: Path,
    arrays: dict[str, Any],
    chosen: Ints,
    options: ReadOptions,
    scrutiny: Scrutiny,
    ancestors: Ancestors,
) -> Iterator[Detailed]:
    names = _text(arrays["contig_id"][:])
    contigs, positions = arrays["variant_contig"][:], arrays["variant_position"][:].astype(np.int64)
    lasts = positions + (np.maximum(arrays["variant_length"][:], 1) - 1 if "variant_length" in arrays else 0)
    wanted = np.ones(len(positions), bool)
    if region := options.region:
        contig = names.index(name) if (name := region.spelled_in(names)) else -1
        wanted = (contigs == contig) & (lasts >= region.start) & (positions < region.end)
    failed = np.zeros_like(wanted)
    if "variant_filter" in arrays:
        failed = arrays["variant_filter"][:][:, np.not_equal(_text(arrays["filter_id"][:]), "PASS")].any(1)
    step, scrutiny.declares_phase_sets = (
        arrays["call_genotype"].chunks[0],
        bool({"call_PS", "call_PID"} & set(arrays)),
    )
    for start in range(0, len(positions), step):
        block = slice(start, start + step)
        if not wanted[block].any():
            continue
        genotypes, phased = (
            _of_calls(arrays, name, block, chosen) for name in ("genotype", "genotype_phased")
        )
        assert genotypes is not None
        alleles, details = _text(arrays["variant_allele"][block]), _details(arrays, block, chosen)
        ids = _text(arrays["variant_id"][block]) if "variant_id" in arrays else [None] * step
        bases = _text(arrays["variant_AA"][block]) if "variant_AA" in arrays else None
        for row in np.flatnonzero(wanted[block]).tolist():
            name, position, last = (
                names[contigs[start + row]],
                int(positions[start + row]),
                int(lasts[start + row]),
            )
            calls = np.empty((len(chosen), genotypes.shape[2] + 1), np.int16)
            calls[:, :-1], calls[:, -1] = genotypes[row], 0 if phased is None else phased[row]
            calls = as_diploid(calls, path, name, position)
            ref, *alts = (allele for allele in alleles[row] if allele)
            if failed[start + row]:
                scrutiny.note_failed(name, position, last, ref, ",".join(alts), calls)
            else:
                if bases:
                    ancestors.note(name, position, ref, bases[row])
                own = [None if column is None else column[row] for column in details]
                yield name, position, last, ids[row], ref, ",".join(alts), calls, own


def _of_calls(arrays: dict[str, Any], name: str, block: slice, chosen: Ints) -> Array | None:
    if f"call_{name}" not in arrays:
        return None
    values = arrays[f"call_{name}"].oindex[block, chosen]
    return np.array(_text(values)) if values.dtype.kind in "OT" else np.ascontiguousarray(values)


def _details(arrays: dict[str, Any], block: slice, chosen: Ints) -> list[Array | None]:
    """The columns of `Details`."""
    depths, least, qualities, filters, sets = (
        _of_calls(arrays, name, block, chosen) for name in ("DP", "MIN_DP", "GQ", "FT", "PS")
    )
    reads = _of_calls(arrays, "AD", block, chosen)
    if least is not None:
        depths = least if depths is None else np.where(least < 0, depths, least)
    sets = _of_calls(arrays, "PID", block, chosen) if sets is None else sets
    return [
        depths,
        qualities,
        reads,
        filters,
        sets,
        arrays["variant_DP"][block] if "variant_DP" in arrays else None,
    ]
