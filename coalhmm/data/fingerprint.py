"""A digest of everything that decides a result."""

import dataclasses
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np


def fingerprint(*values: Any) -> str:
    """A digest of nested values that is the same in every process. A `Path` stands for its bytes."""
    digest = hashlib.sha256()
    spelled: dict[int, tuple[Any, bytes]] = {}

    def feed(value: Any) -> None:
        if isinstance(value, np.ndarray) and value.dtype.kind not in "OT":
            digest.update(f"array {value.dtype} {value.shape}".encode())
            digest.update(np.ascontiguousarray(value).data)
        elif isinstance(value, Path):
            digest.update(hashlib.sha256(value.read_bytes()).digest())
        elif isinstance(value, np.generic):
            feed(value.item())
        elif value is None or isinstance(value, str | bytes | int | float):
            digest.update(f"{value!r};".encode())
        elif hasattr(value, "asdict"):  # msprime and demes
            feed([type(value).__name__, value.asdict()])
        elif dataclasses.is_dataclass(value):
            feed([type(value).__name__, *(getattr(value, f.name) for f in dataclasses.fields(value))])
        elif isinstance(value, Mapping):
            feed(sorted(value.items(), key=lambda item: str(item[0])))
        elif isinstance(value, list | tuple | range | np.ndarray):
            digest.update(f"list {len(value)}".encode())
            # Names come by the million, and thousands of contigs share one tuple of them.
            if id(value) not in spelled and all(type(item) is str for item in value):
                spelled[id(value)] = value, "".join(f"{item!r};" for item in value).encode()
            if id(value) in spelled:
                digest.update(spelled[id(value)][1])
            else:
                for item in value:
                    feed(item)
        else:
            raise TypeError(f"Cannot tell whether a {type(value).__name__} has changed, so cannot cache it.")

    feed(values)
    return digest.hexdigest()[:24]
