"""Writing files so that none is overwritten by accident or left half-written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from coalhmm.errors import InputError


def check_free(path: str | Path, force: bool) -> None:
    """Refuse a path that cannot or may not be written as a file. Call it before any long work."""
    path = Path(path)
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a device, not a file. Choose another name.")
    if path.exists() and not force:
        raise InputError(f"{path} exists. Choose another name, or give --force to replace it.")
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"Cannot write {path}: {folder} is not a writable folder.")


@contextmanager
def replacing(path: str | Path, force: bool) -> Iterator[Path]:
    """Yield a temporary path of the same name, which becomes `path` if the block succeeds."""
    check_free(path, force)
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=".coalhmm-") as folder:
        temporary = Path(folder) / Path(path).name
        yield temporary
        check_free(path, force)
        temporary.replace(target)
