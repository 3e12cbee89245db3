"""The one way that files are put in place: whole, all or none, and never over something by accident."""

import json
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from coalhmm.errors import InputError
from coalhmm.version import __version__

Files = Mapping[Path, Callable[[Path], object]]  # each file, and what writes it to a path of the same name
_claimed: ContextVar[Sequence[Path]] = ContextVar("claimed", default=())


def plain(value: Any) -> Any:
    """A JSON value; an object is known by its type alone."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    return str(value) if isinstance(value, Path) else type(value).__name__


def read_record(path: Path) -> dict[str, Any]:
    """A JSON file that coalhmm wrote; empty for anything else."""
    with suppress(OSError, ValueError):
        found = json.loads(path.read_text())
        if isinstance(found, dict) and "coalhmm_version" in found:
            return found
    return {}


def provenance_path(table: Path) -> Path:
    return table.with_name(f"{table.name}.json")


def check_free(paths: Sequence[Path], force: bool, *, provenance: bool = False) -> None:
    """Refuse paths that cannot or may not be written as files. Call it before any long work."""
    record = provenance_path(paths[0])
    paths = [*paths, record] if provenance else paths
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("Each output needs a name of its own, but two of them are the same file.")
    for path in paths:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a folder or a device, not a file. Choose another name.")
        if path.exists() and not (force or (path is record and read_record(path))):
            raise InputError(f"{path} exists. Choose another name, or give --force to replace it.")
        check_folder(path)


def check_folder(path: Path) -> None:
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"Cannot write {path}: {folder} is not a writable folder.")


@contextmanager
def claiming(outputs: Sequence[Path]) -> Iterator[None]:
    """Within this, `check_input` refuses what these outputs would destroy."""
    token = _claimed.set(outputs)
    try:
        yield
    finally:
        _claimed.reset(token)


def _holds(outer: Path, inner: Path) -> bool:
    inner = inner.resolve()
    return outer.exists() and any(path.exists() and path.samefile(outer) for path in (inner, *inner.parents))


def check_input(path: str | Path) -> None:
    """Every reader calls this, so that it covers files that are named inside options or other files."""
    for output in _claimed.get():
        if _holds(output, Path(path)) or _holds(Path(path), output):
            raise InputError(
                f"The output {output} would overwrite the input {path}. Give the output a name of its own."
            )


def _record_writer(parameters: Mapping[str, Any], paths: Collection[Path]) -> Callable[[Path], object]:
    record = {**parameters, "coalhmm_version": __version__, "files": [path.name for path in paths]}
    return lambda path: path.write_text(json.dumps(plain(record), indent=1) + "\n")


def publish(files: Files, *, force: bool = False, provenance: Mapping[str, Any] | None = None) -> list[Path]:
    """Write each file aside, then move them all into place. `provenance` goes beside the first, as JSON."""
    paths = list(files)
    check_free(paths, force, provenance=provenance is not None)
    if provenance is not None:
        files = {**files, provenance_path(paths[0]): _record_writer(provenance, paths)}
    with ExitStack() as stack:
        drafts = {}
        for path, write in files.items():
            (folder := path.resolve().parent).mkdir(parents=True, exist_ok=True)
            draft = Path(stack.enter_context(TemporaryDirectory(dir=folder, prefix=".coalhmm-"))) / path.name
            write(draft)
            with draft.open("rb") as written:  # some disks report only now that they are full
                os.fsync(written.fileno())
            drafts[path.resolve()] = draft
        check_free(paths, force, provenance=provenance is not None)
        for target, draft in reversed(drafts.items()):
            draft.replace(target)
    return paths
