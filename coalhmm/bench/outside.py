"""A user's own method, named in a study: a Python function or a command."""

import importlib
import importlib.util
import os
import re
import shutil
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.bench.cache import package_digest, source_digest
from coalhmm.bench.files import one_based, write_plink_map, write_vcf
from coalhmm.bench.genealogies import as_estimate
from coalhmm.bench.method import Task, Unavailable, cpu_seconds, peak_mb, run_program
from coalhmm.bench.outputs import OUTPUT_FILES, read_outputs
from coalhmm.errors import InputError
from coalhmm.io.history_files import write_demo

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_FILES = {
    "vcf": "data.vcf",
    "map": "data.map",
    "demo": "data.demo",
    "pairs": "pairs.tsv",
    "positions": "positions.txt",
    **OUTPUT_FILES,
}
_VALUES = ("mutation_rate", "recombination_rate", "data", "seed")
_YIELDING = ("max_time", "outputs")  # a parameter of the same name takes their place


@dataclass(frozen=True)
class Function:
    """Named as "FILE.py:NAME", with FILE relative to `folder`, or "MODULE:NAME"."""

    target: str
    folder: Path

    def _source(self) -> tuple[Path | None, str, str]:
        where, _, name = self.target.rpartition(":")
        if not (where and name.isidentifier()):
            raise InputError(f'A function is "FILE.py:NAME" or "MODULE:NAME", got {self.target!r}.')
        return (self.folder / where if where.endswith(".py") else None), where, name

    def check(self) -> None:
        if (file := self._source()[0]) is not None and not file.is_file():
            raise InputError(f"{file} does not exist.")

    def version(self) -> list[str]:
        """Covers the Python files beside it (or its whole package), and coalhmm, which it may call."""
        file, module, _ = self._source()
        if file is not None:
            sources = sorted(file.parent.glob("*.py"))
        elif spec := importlib.util.find_spec(module.partition(".")[0]):
            sources = [Path(path) for path in spec.submodule_search_locations or [str(spec.origin)]]
        else:
            raise Unavailable(f"the module {module} is not installed")
        return [self.target, source_digest(sources), package_digest()]

    def __call__(self, task: Task, **parameters: Any) -> Any:
        file, module, name = self._source()
        if file is None:
            function = getattr(importlib.import_module(module), name)
        else:
            sys.path.insert(0, str(file.parent))
            spec: Any = importlib.util.spec_from_file_location(f"_method_{file.stem}", file)
            loaded = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(loaded)
            function = getattr(loaded, name)
        start = cpu_seconds()
        estimate = as_estimate(function(task, **parameters))
        if task.seconds is None:  # importing is preparation
            task.seconds = cpu_seconds() - start
        return estimate


@dataclass(frozen=True)
class Command:
    """A program and its arguments, run in `folder` with no shell. It writes to `{out}` or `{out_FIELD}`."""

    words: tuple[str, ...]
    folder: Path

    @property
    def placeholders(self) -> set[str]:
        return {name for word in self.words for name in _PLACEHOLDER.findall(word)}

    def check(self, parameters: Collection[str]) -> None:
        ours = {*_FILES, *_VALUES, "python"}
        if unknown := self.placeholders - ours - {*parameters, *_YIELDING}:
            known = ", ".join(sorted([*ours, *_YIELDING]))
            raise InputError(
                f"The command has {{{min(unknown)}}}, which is not a parameter or one of {known}."
            )
        if unused := set(parameters) - (self.placeholders - ours):
            raise InputError(f"The parameter {min(unused)} needs a placeholder of its own in the command.")
        if not self.placeholders & OUTPUT_FILES.keys():
            raise InputError("The command needs {out} or an {out_FIELD}, to which it writes its estimate.")

    def version(self) -> list[Any]:
        """Covers the program and each file that the command names."""
        first = self.words[0].replace("{python}", sys.executable)
        program = shutil.which(str(self.folder / first) if "/" in first else first)
        if program is None:
            raise Unavailable(f"not installed: {first} is not a program")
        named = [self.folder / word for word in self.words[1:] if os.path.isfile(self.folder / word)]
        return [self.words, Path(program), named]

    def __call__(self, task: Task, **parameters: Any) -> Any:
        files, haplotypes = (
            {name: task.folder / file for name, file in _FILES.items()},
            task.contig.haplotypes,
        )
        write_vcf(haplotypes, files["vcf"])
        write_plink_map(task.contig, files["map"])
        if "demo" in self.placeholders:
            write_demo(task.history, files["demo"])
        names = haplotypes.samples.haplotype_names
        np.savetxt(files["pairs"], np.column_stack([names[task.first], names[task.second]]), "%s", "\t")
        np.savetxt(files["positions"], one_based(haplotypes, task.positions), "%d")
        values = {**parameters, **files, **{name: getattr(task, name) for name in _VALUES}}
        values = {"max_time": task.max_time, "outputs": ",".join(task.outputs), **values}
        values["python"] = sys.executable
        files["out_trees"].mkdir()
        with task.timed():
            run_program(
                [_PLACEHOLDER.sub(lambda m: str(values[m[1]]), word) for word in self.words], self.folder
            )
        task.peak_mb = peak_mb(programs_only=True)
        return read_outputs(task, self.placeholders)
