"""The layout of a result, and a result that is built in memory."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from coalhmm.data.arrays import Array
from coalhmm.data.cohort import Cohort
from coalhmm.data.decoder import Field, Model
from coalhmm.errors import InputError, readable_bytes
from coalhmm.run.pieces import Pieces, join
from coalhmm.run.plan import Plan

if TYPE_CHECKING:
    import xarray

PAIR_NAMES = ("first", "second")
Coordinates = Mapping[str, tuple[str, Array]]


def with_name_fields(plan: Plan, cohort: Cohort) -> Plan:
    """Add the variables that name each pair's and each segment's haplotypes, where they are needed."""
    text, fields = cohort.samples.haplotype_names.dtype.str, dict(plan.fields)
    if plan.names("rows"):
        longest = max(len(contig.haplotypes.contig) for contig in cohort.contigs)
        fields |= {f"segment_{name}": Field(("segment",), dtype=text) for name in PAIR_NAMES}
        fields["segment_contig"] = Field(("segment",), dtype=f"<U{longest}")
        fields["segment_pair"] = Field(("segment",), dtype="int64")
    return replace(plan, fields=fields, name_type=text if plan.names("track", "total") else "")


def fixed_coordinates(model: Model, cohort: Cohort, positions: Sequence[Array]) -> Coordinates:
    contigs = np.array([contig.haplotypes.contig for contig in cohort.contigs])
    counts = [len(at) for at in positions]
    return {
        "position": ("position", np.concatenate(positions) if len(counts) > 1 else positions[0]),
        "contig": (
            "position",
            np.repeat(contigs, counts) if len(counts) > 1 else np.broadcast_to(contigs, counts),
        ),
        **model.coordinates,
    }


def filled_fields(plan: Plan) -> dict[str, Field]:
    """The variables whose shape is known before decoding, and which decoding fills."""
    names = {name: Field(("pair",), dtype=plan.name_type) for name in PAIR_NAMES if plan.name_type}
    return {name: plan.fields[name] for name in plan.names("track", "total", "sum")} | names


class MemoryResult:
    """The in-memory twin of `StoredResult`."""

    def __init__(self, plan: Plan, coordinates: Coordinates) -> None:
        needed = plan.bytes_of("track", "total", "sum")
        if needed > os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"):
            raise InputError(
                f"The result would take {readable_bytes(needed)}, more than this computer's memory. Give "
                "`store`, fewer pairs or fewer positions (`at`), or ask for sums over pairs."
            )
        self.plan, self.coordinates = plan, coordinates
        self.arrays = {name: np.empty(plan.shape(f), f.dtype) for name, f in filled_fields(plan).items()}

    def finish(self, pieces: Pieces) -> "xarray.Dataset":
        import xarray

        values = self.arrays | join(self.plan, pieces, self.arrays)
        names = {name: ("pair", values[name]) for name in PAIR_NAMES if name in values}
        variables = {
            name: (field.dims, values[name], field.attributes) for name, field in self.plan.fields.items()
        }
        return xarray.Dataset(variables, {**self.coordinates, **names}, dict(self.plan.attributes))
