"""A result on disk. Its arrays are filled in the workshop, and appear as `OUT` only when whole."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from coalhmm.data.decoder import Field
from coalhmm.errors import InputError, readable_bytes
from coalhmm.io.results import attributes_of, create_array, write_array
from coalhmm.run.execution import Execution
from coalhmm.run.pieces import Pieces, join
from coalhmm.run.plan import Plan
from coalhmm.run.result import PAIR_NAMES, Coordinates, filled_fields
from coalhmm.run.workshop import Workshop, check_store, missing_shards


def _check_disk(path: Path, needed: int) -> None:
    free = shutil.disk_usage(path.parent).free
    if needed > free:
        raise InputError(
            f"{path} would take up to {readable_bytes(needed)}, but its disk has {readable_bytes(free)} "
            "free. Choose fewer --pairs, a coarser --at, --output sums, or another disk."
        )


def lay_out(plan: Plan, coordinates: Coordinates, shards: int, folder: Path) -> None:
    _check_disk(
        folder.parent.with_suffix(""), plan.bytes_of("track", "total", "sum") + shards * plan.bytes_of("sum")
    )
    for name, field in filled_fields(plan).items():
        create_array(folder / "arrays", name, field, plan.shape(field), plan.block)
    for name, (dim, values) in coordinates.items():
        write_array(folder / "arrays", name, Field((dim,), dtype=values.dtype.str), values)


class StoredResult:
    """`record` is what the job's workshop keeps: its `plan`, `coordinates`, `shards` and `force`."""

    def __init__(self, workshop: Workshop, record: Mapping[str, Any]) -> None:
        import zarr

        self.plan, self._workshop, self._record = Plan.restored(record["plan"]), workshop, record
        self._folder = workshop.file("arrays")
        self.arrays = {
            name: zarr.open_array(self._folder / name, mode="r+", zarr_format=2).with_config(
                {"write_empty_chunks": True}
            )
            for name in filled_fields(self.plan)
        }

    def finish(self, pieces: Pieces) -> Path:
        import zarr

        plan, record, out = self.plan, self._record, self._workshop.out
        shards = (Execution(shard=(index + 1, record["shards"])) for index in range(record["shards"]))
        absent = [
            index
            for index, shard in enumerate(shards, 1)
            if any(pieces.missing(part, shard.share_of(plan.blocks)) for part in range(plan.parts))
        ]
        if absent:
            raise missing_shards(out, absent, record["shards"])
        check_store(out, self._workshop.execution.force or record["force"])
        for name, rows in join(plan, pieces, self.arrays).items():
            write_array(self._folder, name, plan.fields[name], rows.astype(plan.fields[name].dtype))
        coordinates = [*record["coordinates"], *(PAIR_NAMES if plan.name_type else ())]
        attributes: Mapping[str, Any] = {**plan.attributes, "coordinates": " ".join(coordinates)}
        zarr.open_group(self._folder, mode="a", zarr_format=2).attrs.update(attributes)
        zarr.consolidate_metadata(self._folder, zarr_format=2)
        if out.exists():
            out.rename(self._workshop.file("replaced"))
        self._folder.rename(out)
        self._workshop.clear()
        return out


def finalise(path: str | Path, *, force: bool = False) -> Path:
    """Join the shards of a job into its stored result, or name the ones that are missing."""
    with Workshop(path, Execution(force=force), is_result=True) as workshop:
        jobs = workshop.jobs()
        if begun := [job for job in jobs if (job / "arrays").exists()]:
            result = StoredResult(workshop, workshop.join(begun[0]))
            return result.finish(Pieces(result.plan, workshop))
        if jobs and not attributes_of(workshop.out):
            raise InputError(
                f"{path} becomes a table. To join its shards, repeat their call without `shard`."
            )
        state = (
            "is already finished" if workshop.out.exists() else "has no unfinished job: no shard has begun"
        )
        raise InputError(f"{workshop.out} {state}.")
