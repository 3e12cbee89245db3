"""Bringing one result up to date."""

import json
import os
import time
from dataclasses import asdict, dataclass
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd

import coalhmm
from coalhmm import fingerprint, publish, write_table
from coalhmm.bench import Unavailable, known_methods, package_digest, source_digest
from coalhmm.plot import save, theme
from evaluation.framework import gallery, index
from evaluation.framework.means import Means, files_present
from evaluation.framework.measuring import Size
from evaluation.sources import measuring_digest, result_name, with_imports

APART = "apart"
_LIBRARIES = ("msprime", "stdpopsim", "tskit", "numpy", "scipy", "numba", "scikit-allel", "lshmm")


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
    folders = ("COALHMM_CACHE", "COALHMM_DATA")
    settings = {k: v for k, v in os.environ.items() if k.startswith("COALHMM_") and k not in folders}
    return fingerprint(
        package_digest(), versions, settings, source_digest([Path(__file__).with_name("measuring.py")])
    )


@dataclass(frozen=True)
class Job:
    """A module to run into `folder`, or into its subfolder `APART` if `folder` holds a better result.

    The `stamp` file records what the outputs were made from. With `redraw`, nothing is measured.
    """

    file: Path
    size: Size
    folder: Path
    stamp: Path
    surroundings: str
    force: bool = False
    redraw: bool = False

    @property
    def name(self) -> str:
        return result_name(self.file)

    def last(self) -> dict[str, Any]:
        return json.loads(self.stamp.read_text()) if self.stamp.exists() else {}

    def _record(self, stamp: dict[str, Any]) -> None:
        publish({self.stamp: lambda path: path.write_text(json.dumps(stamp))}, force=True)

    def _csv(self, folder: Path) -> Path:
        return folder / f"{self.name}.csv"

    def _means(self, folder: Path) -> Means:
        return Means(**index.read(folder).get(self.name, {}).get("means", {}))

    def _tables(self) -> list[Path | None]:
        return [csv if csv.exists() else None for csv in map(self._csv, (self.folder, self.folder / APART))]

    def run(self) -> None:
        module = import_module(".".join(self.file.with_suffix("").parts[-3:]))
        if self.redraw:
            self._draw(module, self.folder)
            return
        inputs = module.inputs() if hasattr(module, "inputs") else None
        key = measuring_digest(self.file), self.surroundings, self.size, inputs, files_present(self.file)
        if self.force or self.last().get("measured") != fingerprint(key, self._tables()):
            stamp = self._measure(module)
            if not stamp["failed"]:  # a failure is shown, but tried again by the next run
                stamp["measured"] = fingerprint(key, self._tables())
            self._record(stamp)
        folder = self.folder / APART if self.last()["short"] else self.folder
        if self.last().get("drawn") != self._looks(folder):
            self._draw(module, folder)
            self._record(self.last() | {"drawn": self._looks(folder)})

    def _measure(self, module: ModuleType) -> dict[str, Any]:
        start = time.perf_counter()
        table = pd.DataFrame(module.measure(self.size))
        seconds = round(time.perf_counter() - start)
        means = Means.of(self.file, self.size.name, table)
        short = means.short_of(self._means(self.folder)) if self._csv(self.folder).exists() else []
        for stale in (self.folder / APART).glob(f"{self.name}.*"):
            stale.unlink()
        folder = self.folder / APART if short else self.folder
        publish({self._csv(folder): lambda path: write_table(table, path, digits=8)}, force=True)
        index.record(folder, self.name, {"means": asdict(means), "seconds": seconds})
        return {"at": time.time(), "short": short, "lacks": means.lacks, "failed": means.failed}

    def _looks(self, folder: Path) -> str:
        """A digest of what the picture and the entry are made from, and of their being there."""
        code = [
            *sorted(Path(__file__).parent.glob("*.py")),
            *sorted((Path(coalhmm.__file__).parent / "plot").glob("*.py")),
        ]
        outputs = sorted(folder.glob(f"{self.name}.*"))
        return fingerprint(outputs, index.read(folder).get(self.name), with_imports(self.file), code)

    def _draw(self, module: ModuleType, folder: Path) -> None:
        """From the CSV alone, never from the table in memory."""
        table = pd.read_csv(self._csv(folder), keep_default_na=False, na_values=[""])
        png = self._csv(folder).with_suffix(".png")
        if hasattr(module, "draw"):
            with theme():
                publish({png: lambda path: save(module.draw(table.copy()), path)}, force=True)
        else:
            png.unlink(missing_ok=True)
        index.record(folder, self.name, gallery.entry(self.name, module, table, self._means(folder)))
