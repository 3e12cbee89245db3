"""What a result was made with, so that a lesser one never replaces it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Self

import pandas as pd

from coalhmm.bench import Unavailable, find_program, known_methods
from evaluation.sources import with_imports
from simulations import public_files

_SIZES = ("quick", "default", "full")
_OWN_FOLDER = "1000G"  # never downloaded, so the gallery is not expected to have it


def _package(module: str) -> None:
    if not find_spec(module):
        raise Unavailable("not installed: run `make peers`")


@cache
def _peers() -> dict[str, tuple[str, Callable[[], object]]]:
    """By name: a pattern for the code that uses the peer, and a call that fails where it is absent."""
    peers = {
        name: (rf'"{re.escape(name)}"|\brun_{re.escape(name)}\(', method.version)
        for name, method in known_methods().items()
        if method.version
    }
    return peers | {
        "lshmm": (r"\bLiStephens\(", partial(_package, "lshmm")),
        "scikit-allel": (r"\bimport allel\b", partial(_package, "allel")),
        "ldsc": (r"\btraits\.regress\(", partial(find_program, "ldsc.py", "COALHMM_LDSC")),
    }


def _code(file: Path) -> str:
    return "".join(own.read_text() for own in with_imports(file) if own.name != "public_files.py")


def files_named(file: Path) -> list[str]:
    """The public files that a module, or what it imports, names."""
    code = _code(file)
    return [name for name in public_files.REGISTRY if f'"{name}"' in code]


def files_present(file: Path) -> list[Path]:
    return [path for name in files_named(file) for path in public_files.find(name)]


@dataclass(frozen=True)
class Means:
    """A run's size, the peers and public files that it `used`, and why it `lacks` each of the others."""

    size: str = "default"
    used: list[str] = field(default_factory=list)
    lacks: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, file: Path, size: str, table: pd.DataFrame) -> Self:
        """Of the `table` that the module in `file` has just measured."""
        code = _code(file)
        why = {name: "" if public_files.find(name) else "absent" for name in files_named(file)}
        if f'"{_OWN_FOLDER}/' in code:
            why[_OWN_FOLDER] = "" if any(public_files.folder().glob(f"{_OWN_FOLDER}/*")) else "absent"
        for name, (pattern, look_for) in _peers().items():
            if re.search(pattern, code):
                try:
                    look_for()
                    why[name] = ""
                except Unavailable as reason:
                    why[name] = str(reason)
        # The table has the last word: on a failure, and on a peer that the code does not name.
        for row in table.drop_duplicates(
            [c for c in ("method", "status") if c in table] or None
        ).itertuples():
            status = str(getattr(row, "status", "")).removeprefix("skipped: ")
            if status.startswith(("failed", "not installed")) and status not in why.values():
                why[str(getattr(row, "method", "a method"))] = status
        return cls(size, [name for name in why if not why[name]], {k: v for k, v in why.items() if v})

    @property
    def failed(self) -> bool:
        return any(why.startswith("failed") for why in self.lacks.values())

    def short_of(self, kept: "Means") -> list[str]:
        """Each way in which this is less than the result that is `kept`. A toy run is never worth keeping."""
        if kept.size == "quick":
            return []
        smaller = _SIZES.index(self.size) < _SIZES.index(kept.size)
        return [f"the size is {self.size}, not {kept.size}"] * smaller + [
            f"{name}: {why}"
            for name, why in self.lacks.items()
            if name in kept.used or name not in (*kept.lacks, _OWN_FOLDER)
        ]
