"""Stored results: Zarr folders that open in plain xarray."""

import itertools
import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from coalhmm.data.arrays import Array
from coalhmm.data.decoder import Field
from coalhmm.errors import InputError
from coalhmm.io.output import check_input, read_record

if TYPE_CHECKING:
    import xarray

FORMAT_VERSION = 1
_CHUNK_BYTES = 4e6
_COMPRESSOR: Any = {"id": "blosc", "cname": "lz4", "clevel": 1, "shuffle": 1}


def attributes_of(path: Path) -> dict[str, Any]:
    """The attributes of a finished result; empty for anything else."""
    return read_record(path / ".zattrs")


def unfinished(path: Path) -> Path:
    """Where the work on an output is kept until it is whole."""
    return path.with_name(path.name + ".unfinished")


def _is_whole(chunk: Path) -> bool:
    """Blosc notes a chunk's length in its header."""
    if not chunk.is_file():
        return False
    with chunk.open("rb") as file:
        return int.from_bytes(file.read(16)[12:], "little") == chunk.stat().st_size > 0


def require_whole(path: Path) -> None:
    """Zarr takes a lost chunk for one that was never filled, but a result has every one of its chunks."""
    try:
        layout = json.loads((path / ".zmetadata").read_text())["metadata"]
    except (OSError, ValueError, KeyError):
        raise InputError(
            f"{path} is damaged: its .zmetadata is lost. Copy it again, hidden files too."
        ) from None
    for name, array in layout.items():
        if name.endswith("/.zarray") and (array["compressor"] or {}).get("id") == "blosc":
            counts = (-(-size // chunk) for size, chunk in zip(array["shape"], array["chunks"], strict=True))
            for index in itertools.product(*map(range, counts)):
                chunk = (path / name).with_name(".".join(map(str, index)) or "0")
                if not _is_whole(chunk):
                    raise InputError(
                        f"{path} is damaged: {chunk.relative_to(path)} is lost or cut short. Copy the result "
                        "again, or repeat its command with --force."
                    )


def open_result(path: str | Path) -> "xarray.Dataset":
    """Open a finished result. Values are read when they are used; a damaged result is refused."""
    check_input(path)
    path = Path(path).resolve()
    attributes = attributes_of(path)
    if not attributes and unfinished(path).is_dir():
        raise InputError(
            f"{path} is unfinished. Run its command again, or `coalhmm finalise` after its shards."
        )
    if not attributes:
        raise InputError(f"{path} is not a coalhmm result (a Zarr folder written by one of its commands).")
    if attributes["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} was written by coalhmm {attributes['coalhmm_version']}. Upgrade to read it."
        )
    require_whole(path)
    import xarray

    return xarray.open_zarr(path, chunks=None, consolidated=True)


def create_array(folder: Path, name: str, field: Field, shape: tuple[int, ...], block: int) -> Any:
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
        fill_value=np.nan if np.dtype(field.dtype).kind == "f" else None,  # a lost chunk must not read as 0
        zarr_format=2,
        compressors=_COMPRESSOR,
        attributes={"_ARRAY_DIMENSIONS": list(field.dims), **field.attributes},
        overwrite=True,
    )


def write_array(folder: Path, name: str, field: Field, values: Array) -> None:
    array = create_array(folder, name, field, values.shape, 1)
    array.with_config({"write_empty_chunks": True})[...] = values
