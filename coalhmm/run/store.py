"""A result on disk.

An unfinished `OUT` lives in `OUT.unfinished/FINGERPRINT/`: the plan, the Zarr arrays with no group
around them, and one file for each finished `Piece`. Every file appears by an atomic rename, and a piece
only after its tracks, so a job can die at any moment. `OUT` itself appears only when it is whole.
"""

import json
import math
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from coalhmm.data.arrays import Array
from coalhmm.data.decoder import Field
from coalhmm.errors import InputError
from coalhmm.run.pieces import Piece, join
from coalhmm.run.plan import Plan
from coalhmm.run.progress import readable_bytes
from coalhmm.run.result import FORMAT_VERSION, PAIR_NAMES, Coordinates, describe, filled_fields

if TYPE_CHECKING:
    import xarray

_CHUNK_BYTES = 4e6
_COMPRESSOR: Any = {"id": "blosc", "cname": "lz4", "clevel": 1, "shuffle": 1}


def _attributes(path: Path) -> dict[str, Any]:
    """The attributes of a finished result; empty for anything else."""
    try:
        found = json.loads((path / ".zattrs").read_text())
    except (OSError, ValueError):
        return {}
    return found if isinstance(found, dict) and "coalhmm_version" in found else {}


def _workshop(path: Path) -> Path:
    return path.with_name(path.name + ".unfinished")


def check_store(path: str | Path, force: bool) -> None:
    """Refuse a path that holds something, unless that is a result of ours and `force` is set."""
    path = Path(path).resolve()
    if path.exists() and not _attributes(path):
        raise InputError(
            f"{path} exists and is not a coalhmm result, so it is never replaced, even with --force. "
            "Choose another output."
        )
    if path.exists() and not force:
        raise InputError(f"{path} exists. Choose another output, or replace it with --force.")


def open_result(path: str | Path) -> "xarray.Dataset":
    """Open a finished result. Values are read when they are used."""
    path = Path(path).resolve()
    attributes = _attributes(path)
    if not attributes and _workshop(path).is_dir():
        raise InputError(
            f"{path} is unfinished. Run its command again, or `coalhmm finalise` after its shards."
        )
    if not attributes:
        raise InputError(f"{path} is not a coalhmm result (a Zarr folder written by one of its commands).")
    if attributes["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} was written by coalhmm {attributes['coalhmm_version']}. Upgrade to read it."
        )
    import xarray

    return xarray.open_zarr(path, chunks=None, consolidated=True)


def _create_array(folder: Path, name: str, field: Field, shape: tuple[int, ...], block: int) -> Any:
    import zarr

    chunks = [max(1, size) for size in shape]
    if field.dims[0] == "pair":
        chunks[0] = block
    if long_axis := [axis for axis, dim in enumerate(field.dims) if dim in ("position", "segment")]:
        across = np.dtype(field.dtype).itemsize * math.prod(chunks) // chunks[long_axis[0]]
        count = math.ceil(chunks[long_axis[0]] / max(1, _CHUNK_BYTES // max(1, across)))
        chunks[long_axis[0]] = math.ceil(chunks[long_axis[0]] / count)
    return zarr.create_array(
        folder / name,
        shape=shape,
        chunks=tuple(chunks),
        dtype=field.dtype,
        fill_value=None,
        zarr_format=2,
        compressors=_COMPRESSOR,
        attributes={"_ARRAY_DIMENSIONS": list(field.dims), **describe(field)},
        overwrite=True,
    )


def _write_array(folder: Path, name: str, field: Field, values: Array) -> None:
    array = _create_array(folder, name, field, values.shape, 1)
    array.with_config({"write_empty_chunks": True})[...] = values


class Store:
    """An unfinished result."""

    def __init__(self, path: Path, folder: Path) -> None:
        import zarr

        self.path, self._folder = path, folder
        self._record = json.loads((folder / "plan.json").read_text())
        saved = self._record["plan"]
        fields = {
            name: Field(**{**field, "dims": tuple(field["dims"])}) for name, field in saved["fields"].items()
        }
        self.plan = Plan(**{**saved, "fields": fields})
        self.arrays = {
            name: zarr.open_array(folder / "arrays" / name, mode="r+", zarr_format=2).with_config(
                {"write_empty_chunks": True}
            )
            for name in filled_fields(self.plan)
        }
        self._saved: dict[int, dict[int, int]] = {part: {} for part in range(self.plan.parts)}
        for file in (folder / "pieces").glob("*.npz"):
            part, start, stop = map(int, file.stem.split("-"))
            self._saved[part][start] = max(stop, self._saved[part].get(start, 0))

    @classmethod
    def start(
        cls, path: Path, key: str, plan: Plan, coordinates: Coordinates, force: bool, shards: int
    ) -> Self:
        """Begin the job with the fingerprint `key`, or join it if it has begun."""
        path = path.resolve()
        check_store(path, force)
        path.parent.mkdir(parents=True, exist_ok=True)
        folder = _workshop(path) / key
        others = [found.parent for found in _workshop(path).glob("[!.]*/plan.json") if found.parent != folder]
        if others and not force:
            raise InputError(
                f"{_workshop(path)} holds an unfinished job whose input or options differ from these. "
                "Run that job's command to resume it, choose another output, or discard it with --force."
            )
        if (folder / "plan.json").exists() and not (folder / "arrays").exists():
            others.append(folder)  # a finished job's leftovers
        for other in others:
            shutil.rmtree(other, ignore_errors=True)
        if not folder.exists():
            _check_disk(path, plan.bytes_of("track", "total", "sum") + shards * plan.bytes_of("sum"))
            _lay_out(folder, plan, coordinates, {"force": force, "shards": shards})
        return cls(path, folder)

    @classmethod
    def find(cls, path: Path) -> Self:
        path = path.resolve()
        found = [arrays.parent for arrays in _workshop(path).glob("[!.]*/arrays")]
        if not found:
            state = (
                "is already finished" if _attributes(path) else "has no unfinished job: no shard has begun"
            )
            raise InputError(f"{path} {state}.")
        return cls(path, found[0])

    def _runs(self, part: int) -> Iterator[range]:
        """Saved pieces that do not overlap. Sharding a job in two ways can leave some that do."""
        reached = 0
        for start, stop in sorted(self._saved[part].items()):
            if start >= reached:
                yield range(start, reached := stop)

    def missing(self, part: int, blocks: range) -> list[range]:
        edges = [0, *(edge for run in self._runs(part) for edge in (run.start, run.stop)), self.plan.blocks]
        gaps = zip(edges[::2], edges[1::2], strict=True)
        return [
            gap for start, stop in gaps if (gap := range(max(start, blocks.start), min(stop, blocks.stop)))
        ]

    def _file(self, part: int, blocks: range) -> Path:
        return self._folder / "pieces" / f"{part}-{blocks.start}-{blocks.stop}.npz"

    def _load(self, part: int, blocks: range) -> Piece:
        with np.load(self._file(part, blocks)) as saved:
            lists = {name: [saved[name]] for name in self.plan.names("total", "rows")}
            size = sum(values[0].nbytes for values in lists.values())
            return Piece(part, blocks, {name: saved[name] for name in self.plan.names("sum")}, lists, size)

    def begin(self, part: int, block: int, earliest: int) -> Piece:
        """The piece that `block` adds to: a stopped run's, if it began at `earliest` or later."""
        for run in self._runs(part):
            if run.stop == block and run.start >= earliest and not (piece := self._load(part, run)).is_full:
                return piece
        return Piece(part, range(block, block))

    def save(self, piece: Piece) -> None:
        draft = self._folder / "pieces" / f".{uuid.uuid4().hex}"
        try:
            with draft.open("wb") as file:
                np.savez(file, allow_pickle=False, **piece.arrays())
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._file(piece.part, piece.blocks))
        finally:
            draft.unlink(missing_ok=True)
        start, stop = piece.blocks.start, piece.blocks.stop
        if (earlier := self._saved[piece.part].get(start, stop)) != stop:
            self._file(piece.part, range(start, earlier)).unlink(missing_ok=True)
        self._saved[piece.part][start] = stop

    def _require_complete(self) -> None:
        count, parts = self._record["shards"], range(self.plan.parts)
        absent = [
            f"{index}/{count}"
            for index in range(1, count + 1)
            if any(self.missing(part, self.plan.blocks_of((index, count))) for part in parts)
        ]
        if absent:
            raise InputError(
                f"{self.path}: these shards are missing or unfinished: {', '.join(absent)}. "
                "Run the same command with --shard for each, then finalise again."
            )

    def finish(self, force: bool = False) -> Path:
        import zarr

        self._require_complete()
        check_store(self.path, force or self._record["force"])
        plan, arrays = self.plan, self._folder / "arrays"
        pieces = (self._load(part, run) for part in range(plan.parts) for run in self._runs(part))
        for name, rows in join(plan, pieces, self.arrays).items():
            _write_array(arrays, name, plan.fields[name], rows.astype(plan.fields[name].dtype))
        coordinates = [*self._record["coordinates"], *(PAIR_NAMES if plan.name_type else ())]
        attributes: Mapping[str, Any] = {**plan.attributes, "coordinates": " ".join(coordinates)}
        zarr.open_group(arrays, mode="a", zarr_format=2).attrs.update(attributes)
        zarr.consolidate_metadata(arrays, zarr_format=2)
        if self.path.exists():
            self.path.rename(self._folder / "replaced")
        arrays.rename(self.path)
        self._clear()
        return self.path

    def discard_if_empty(self) -> None:
        """After refused input, leave nothing that would stand in the corrected command's way."""
        if not any((self._folder / "pieces").iterdir()):
            self._clear()

    def _clear(self) -> None:
        for leftover in (self._folder, *self._folder.parent.glob(".draft-*")):
            shutil.rmtree(leftover, ignore_errors=True)
        with suppress(OSError):  # another job may have begun here
            self._folder.parent.rmdir()


def _check_disk(path: Path, needed: int) -> None:
    free = shutil.disk_usage(path.parent).free
    if needed > free:
        raise InputError(
            f"{path} would take up to {readable_bytes(needed)}, but its disk has {readable_bytes(free)} "
            "free. Choose fewer --pairs, a coarser --at, --output sums, or another disk."
        )


def _lay_out(folder: Path, plan: Plan, coordinates: Coordinates, record: Mapping[str, Any]) -> None:
    """Build the empty store aside and rename it. If several shards race, one wins and all use its plan."""
    draft = folder.with_name(f".draft-{uuid.uuid4().hex}")
    try:
        (draft / "pieces").mkdir(parents=True)
        for name, field in filled_fields(plan).items():
            _create_array(draft / "arrays", name, field, plan.shape(field), plan.block)
        for name, (dim, values) in coordinates.items():
            _write_array(draft / "arrays", name, Field((dim,), dtype=values.dtype.str), values)
        (draft / "plan.json").write_text(
            json.dumps({**record, "plan": asdict(plan), "coordinates": [*coordinates]})
        )
        draft.rename(folder)
    except OSError:
        if not folder.exists():
            raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def finalise(path: str | Path, *, force: bool = False) -> Path:
    """Join the shards of a job into its result, or name the ones that are missing."""
    return Store.find(Path(path)).finish(force)
