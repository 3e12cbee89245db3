"""Results kept on disk under a digest of everything that decides them."""

import ast
import fcntl
import os
import pickle
import uuid
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from coalhmm.data.fingerprint import fingerprint

Value = TypeVar("Value")
PACKAGE = Path(__file__).resolve().parents[1]


def code_of(source: str, without: Collection[str] = ()) -> str:
    """Python source less its layout, comments and docstrings, and less the top-level functions `without`.

    >>> code_of("x=1  # one") == code_of('"Sets x."\\nx = 1') != code_of("x = 2")
    True
    """
    tree = ast.parse(source)
    tree.body = [node for node in tree.body if getattr(node, "name", None) not in without]
    scopes: list[Any] = [tree]
    for scope in scopes:
        scope.body = scope.body[ast.get_docstring(scope, clean=False) is not None :]
        scopes += [node for node in scope.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    return ast.dump(tree)


@cache
def _code_digest(source: bytes) -> str:
    try:
        return fingerprint(code_of(source.decode("utf-8-sig")))
    except (SyntaxError, ValueError):  # whoever imports it will say so
        return fingerprint(source)


def source_digest(paths: Iterable[Path]) -> str:
    """A digest of the code in these Python files and folders."""
    files = [file for path in paths for file in (sorted(path.rglob("*.py")) if path.is_dir() else [path])]
    return fingerprint([_code_digest(file.read_bytes()) for file in files])


@cache
def package_digest() -> str:
    """A digest of the code that can change a number: all of coalhmm but its plots and commands."""
    parts = [path for path in sorted(PACKAGE.iterdir()) if path.is_dir() or path.suffix == ".py"]
    return source_digest(path for path in parts if path.name not in ("plot", "cli", "__pycache__"))


def cache_folder() -> Path | None:
    """The folder named by `COALHMM_CACHE`. Without one, nothing is kept."""
    return Path(folder) if (folder := os.environ.get("COALHMM_CACHE")) else None


def cached(
    kind: str,
    key: Any,
    compute: Callable[[], Value],
    *,
    folder: Path | None = None,
    keep: Callable[[Value], bool] = lambda _: True,
) -> Value:
    """`compute()`, or what it gave for the same `key` before. Two processes never both compute it."""
    folder = folder or cache_folder()
    if folder is None:
        return compute()
    path = Path(folder) / kind / f"{fingerprint(key)}.pickle"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_suffix(".lock").open("w") as lock:
        with suppress(OSError):  # a cluster's file system may have no locks; work is then only repeated
            fcntl.flock(lock, fcntl.LOCK_EX)
        if path.exists():
            return pickle.loads(path.read_bytes())
        value = compute()
        if keep(value):
            draft = path.with_suffix(f".{uuid.uuid4().hex}.part")
            draft.write_bytes(pickle.dumps(value, protocol=5))
            draft.replace(path)
        return value
