"""VCF Zarr, as vcf2zarr and sgkit write it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from coalhmm.data.arrays import Array, Ints
from coalhmm.errors import InputError
from coalhmm.io.assembly import assemble
from coalhmm.io.reading import Reading, ReadOptions
from coalhmm.io.records import PhaseSets, Record, as_diploid
from coalhmm.io.samples import choose_samples

_NEEDED = ("sample_id", "contig_id", "variant_contig", "variant_position", "variant_allele", "call_genotype")


def read(path: Path, options: ReadOptions) -> Reading:
    try:
        arrays = dict(zarr.open_group(path, mode="r").arrays())
        if absent := [name for name in _NEEDED if name not in arrays]:
            raise InputError(f"{path} is not VCF Zarr with genotypes: it has no array {absent[0]}.")
        listed = _text(arrays["sample_id"][:])
        chosen = choose_samples(options.samples, listed, path)
        records = _records(path, arrays, chosen, options)
        return assemble(path, records, [listed[i] for i in chosen], options, len(listed))
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"{path} is not a whole VCF Zarr store ({error}).") from error


def _text(values: Any) -> list[Any]:
    return np.asarray(values).astype(np.dtypes.StringDType()).tolist()


def _records(path: Path, arrays: dict[str, Any], chosen: Ints, options: ReadOptions) -> Iterator[Record]:
    names = _text(arrays["contig_id"][:])
    contigs, positions = arrays["variant_contig"][:], arrays["variant_position"][:].astype(np.int64)
    lasts = positions + (np.maximum(arrays["variant_length"][:], 1) - 1 if "variant_length" in arrays else 0)
    wanted = np.ones(len(positions), bool)
    if region := options.region:
        contig = names.index(name) if (name := region.spelled_in(names)) else -1
        wanted = (contigs == contig) & (lasts >= region.start) & (positions < region.end)
    if "variant_filter" in arrays:
        failed = arrays["variant_filter"][:][
            :, [name != "PASS" for name in _text(arrays["filter_id"][:])]
        ].any(1)
        options.counts["failed_filter"] += int((failed & wanted).sum())
        wanted &= ~failed
    step, sets = arrays["call_genotype"].chunks[0], PhaseSets()
    for start in range(0, len(positions), step):
        block = slice(start, start + step)
        if not wanted[block].any():
            continue

        def calls_of(name: str, block: slice = block) -> Array | None:
            return arrays[name].oindex[block, chosen] if name in arrays else None

        genotypes, phased, phase_sets = map(calls_of, ("call_genotype", "call_genotype_phased", "call_PS"))
        assert genotypes is not None
        alleles = _text(arrays["variant_allele"][block])
        ids = _text(arrays["variant_id"][block]) if "variant_id" in arrays else [None] * step
        for row in np.flatnonzero(wanted[block]).tolist():
            name, position = names[contigs[start + row]], int(positions[start + row])
            calls = np.empty((len(chosen), genotypes.shape[2] + 1), np.int16)
            calls[:, :-1], calls[:, -1] = genotypes[row], 0 if phased is None else phased[row]
            calls = as_diploid(calls, path, name, position)
            if phase_sets is not None:
                sets.apply(name, calls, phase_sets[row])
            ref, *alts = (allele for allele in alleles[row] if allele)
            yield name, position, int(lasts[start + row]), ids[row], ref, ",".join(alts), calls
