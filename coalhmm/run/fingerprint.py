"""A digest of everything that decides a result."""

import dataclasses
import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np


def fingerprint(*values: Any) -> str:
    """Hash the content of nested dataclasses, mappings, sequences, arrays and scalars."""
    digest = hashlib.sha256()
    seen: dict[int, int] = {}

    def add(value: Any) -> None:
        if dataclasses.is_dataclass(value):
            # Contigs share their samples, which would otherwise be hashed once for each.
            known = id(value) in seen
            digest.update(f"{type(value).__name__}{seen.setdefault(id(value), len(seen))};".encode())
            for field in () if known else dataclasses.fields(value):
                add(getattr(value, field.name))
        elif isinstance(value, np.ndarray) and value.dtype.kind not in "OT":
            digest.update(f"{value.dtype.str}{value.shape}".encode())
            digest.update(np.ascontiguousarray(value).data)
        elif isinstance(value, np.ndarray):
            digest.update(repr(value.tolist()).encode())
        elif isinstance(value, Mapping | list | tuple):
            digest.update(f"[{len(value)}]".encode())
            for item in value.items() if isinstance(value, Mapping) else value:
                add(item)
        else:
            digest.update(f"{value!r};".encode())

    add(values)
    return digest.hexdigest()[:24]
