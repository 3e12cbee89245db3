"""`gallery.json`: for each result of a folder, what it was made with, its claims and its text."""

import fcntl
import json
import os
from pathlib import Path
from typing import Any

from coalhmm import publish

_NAME = "gallery.json"


def read(folder: Path) -> dict[str, dict[str, Any]]:
    """The entries of the results whose tables are in the folder."""
    entries = json.loads((folder / _NAME).read_text()) if (folder / _NAME).exists() else {}
    return {name: entry for name, entry in entries.items() if (folder / f"{name}.csv").exists()}


def record(folder: Path, name: str, fields: dict[str, Any]) -> None:
    """Replace an entry, but keep what its measuring recorded. Processes may do so at once."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)
        entries = read(folder)
        measured = {key: entries[name][key] for key in ("means", "seconds") if key in entries.get(name, {})}
        entries[name] = measured | fields
        text = json.dumps(dict(sorted(entries.items())), indent=1, ensure_ascii=False) + "\n"
        publish({folder / _NAME: lambda path: path.write_text(text)}, force=True)
    finally:
        os.close(handle)
