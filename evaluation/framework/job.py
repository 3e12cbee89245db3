"""Bringing one result up to date."""

import json
import os
import time
from dataclasses import dataclass
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

import pandas as pd

import coalhmm
from coalhmm import fingerprint, publish, write_table
from coalhmm.bench import Unavailable, known_methods, package_digest, source_digest
from coalhmm.plot import save, theme
from evaluation.framework import gallery
from evaluation.framework.measuring import Size
from evaluation.sources import measuring_digest, result_name, with_imports

_LIBRARIES = ("msprime", "stdpopsim", "tskit", "numpy", "scipy", "numba", "scikit-allel")


@cache
def surroundings() -> str:
    """A digest of what every result depends on: coalhmm, its libraries, the peers and their settings."""
    versions: dict[str, Any] = {
        name: [own.version for own in metadata.distributions(name=name)] for name in _LIBRARIES
    }
    for name, method in known_methods().items():
        try:
            versions[name] = method.version and method.version()
        except Unavailable:
            versions[name] = None
    settings = {k: v for k, v in os.environ.items() if k.startswith("COALHMM_") and k != "COALHMM_CACHE"}
    return fingerprint(
        package_digest(), versions, settings, source_digest([Path(__file__).with_name("measuring.py")])
    )


@dataclass(frozen=True)
class Job:
    """A module to run into `folder`. Its `stamp` file records what its outputs were made from."""

    file: Path
    size: Size
    folder: Path
    stamp: Path
    surroundings: str
    force: bool = False

    @property
    def name(self) -> str:
        return result_name(self.file)

    def last(self) -> dict[str, Any]:
        return json.loads(self.stamp.read_text()) if self.stamp.exists() else {}

    def _record(self, stamp: dict[str, Any]) -> None:
        publish({self.stamp: lambda path: path.write_text(json.dumps(stamp))}, force=True)

    def run(self) -> None:
        module, stamp = import_module(".".join(self.file.with_suffix("").parts[-3:])), self.last()
        csv, png = (self.folder / f"{self.name}.{suffix}" for suffix in ("csv", "png"))
        inputs = module.inputs() if hasattr(module, "inputs") else None
        key = fingerprint(measuring_digest(self.file), self.surroundings, self.size, inputs)
        if self.force or not csv.exists() or stamp.get("measured") != fingerprint(key, csv):
            start = time.perf_counter()
            table = pd.DataFrame(module.measure(self.size))
            publish({csv: lambda path: write_table(table, path, digits=8)}, force=True)
            stamp = {
                "measured": fingerprint(key, csv),
                "seconds": time.perf_counter() - start,
                "at": time.time(),
            }
            if failed := _failures(table):  # shown, but tried again by the next run
                stamp |= {"measured": None, "failed": failed}
            self._record(stamp)
        looks = [
            *sorted(Path(__file__).parent.glob("*.py")),
            *sorted((Path(coalhmm.__file__).parent / "plot").glob("*.py")),
        ]
        key = fingerprint(csv, with_imports(self.file), looks)
        if stamp.get("drawn") != key or (hasattr(module, "draw") and not png.exists()):
            # Read back, so that what is shown comes from the CSV alone.
            table = pd.read_csv(csv, keep_default_na=False, na_values=[""])
            if hasattr(module, "draw"):
                with theme():
                    publish({png: lambda path: save(module.draw(table.copy()), path)}, force=True)
            self._record(
                stamp | {"drawn": key, "entry": gallery.entry(self.name, module, table, self.size.name)}
            )


def _failures(table: pd.DataFrame) -> list[str]:
    statuses = table["status"].astype(str).unique() if "status" in table else []
    return [status for status in statuses if status.startswith("failed")]
