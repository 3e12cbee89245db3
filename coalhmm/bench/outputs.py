"""The files in which a user's program gives the fields of an `Estimate`."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.bench.genealogies import with_tracks
from coalhmm.bench.method import Estimate, Task
from coalhmm.data.arrays import Array
from coalhmm.errors import InputError
from coalhmm.io.histories import size_history

_TRACKS = ("mean", "map", "median", "geometric_mean", "lower", "upper", "ibd")
_SEGMENT_COLUMNS = ["first", "second", "start", "end", "score"]
_TREE_SEQUENCE = b"\x89KAS"  # how tskit's files begin
# By placeholder. `out` is the mean or a tree sequence, and `out_trees` a folder of them.
OUTPUT_FILES = {
    "out": "estimate.txt",
    **{f"out_{name}": f"{name}.txt" for name in (*_TRACKS, "segments")},
    "out_history": "history.demo",
    "out_extra": "extra.json",
    "out_trees": "trees",
}


def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8-sig").replace(",", " ").splitlines()


def _track(path: Path) -> Array:
    return np.loadtxt(_lines(path), np.float32, ndmin=2)


def _is_trees(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_TREE_SEQUENCE)) == _TREE_SEQUENCE


def _trees(paths: list[Path]) -> Any:
    import tskit

    return map(tskit.load, paths)


def _segments(path: Path, task: Task) -> Any:
    import pandas as pd

    haplotypes, rows = task.contig.haplotypes, []
    numbers = {name: number for number, name in enumerate(haplotypes.samples.haplotype_names.tolist())}
    for number, words in enumerate(map(str.split, _lines(path)), 1):
        if not words or words == _SEGMENT_COLUMNS:
            continue
        try:
            first, second, start, end, score = words
            bases = float(start) - 1 + haplotypes.origin, float(end) + haplotypes.origin
            rows.append((numbers[first], numbers[second], *bases, float(score)))
        except (KeyError, ValueError):
            raise InputError(
                f"Line {number} of {{out_segments}} is {' '.join(words)!r}. It needs two haplotypes named as "
                "in {pairs}, the first and last VCF position, and a score."
            ) from None
    return pd.DataFrame(rows, columns=_SEGMENT_COLUMNS)


def read_outputs(task: Task, placeholders: Collection[str]) -> Estimate:
    """Like a function, a program may leave out any field, but not all."""
    named = {name: task.folder / file for name, file in OUTPUT_FILES.items() if name in placeholders}
    fields: dict[str, Any] = {}
    for name, path in named.items():
        field = "mean" if name == "out" else name.removeprefix("out_")
        if field == "trees":
            if files := [file for file in sorted(path.iterdir()) if file.is_file() and _is_trees(file)]:
                fields["trees"] = _trees(files)
        elif not path.exists():
            continue
        elif name == "out" and _is_trees(path):
            fields["trees"] = _trees([path])
        elif field == "segments":
            fields[field] = _segments(path, task)
        elif field == "extra":
            fields[field] = json.loads(path.read_bytes())
        else:
            fields[field] = size_history(path) if field == "history" else _track(path)
    if not fields:
        raise InputError(f"The program wrote no estimate to {' or '.join(f'{{{name}}}' for name in named)}.")
    return with_tracks(Estimate(**fields), task, 1 - task.contig.haplotypes.origin)
