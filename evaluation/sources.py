"""Finding the results' modules, and the code that each depends on, without importing them."""

import ast
from functools import cache
from pathlib import Path

from coalhmm import fingerprint
from coalhmm.bench import code_of

ROOT = Path(__file__).resolve().parents[1]
_PRESENTATION = ("draw", "summary", "compare")


def result_name(file: Path) -> str:
    """`asmc/ibd.py` makes `asmc_ibd`; a comparison is named after its file alone."""
    return file.stem if file.parent.name == "comparisons" else f"{file.parent.name}_{file.stem}"


def result_files(folder: Path) -> dict[str, Path]:
    files = sorted(folder.glob("*/[!_]*.py"))
    return {result_name(file): file for file in files if "\ndef measure(" in file.read_text()}


def runs_alone(file: Path) -> bool:
    return file.parent.name == "speed" or "\nALONE = True" in file.read_text()


def _imported(file: Path, root: Path) -> list[Path]:
    """The files under `root`, other than coalhmm's and the framework's, that a file imports."""
    names = []
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = file.relative_to(root).parts[: -node.level] if node.level else ()
            module = ".".join(filter(None, [*package, node.module]))
            names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
    paths = [
        root.joinpath(*name.split("."))
        for name in names
        if not name.startswith(("coalhmm", "evaluation.framework"))
    ]
    return [own for path in paths for own in (path.with_suffix(".py"), path / "__init__.py") if own.is_file()]


def with_imports(file: Path) -> list[Path]:
    found = [file]
    for own in found:
        found += [new for new in dict.fromkeys(_imported(own, file.parents[2])) if new not in found]
    return found


@cache
def measuring_digest(file: Path) -> str:
    """Of the code that can change a module's table."""
    parts = []
    for own in with_imports(file):
        tree = ast.parse(own.read_text())
        tree.body = [node for node in tree.body if not ast.unparse(node).startswith("CUT = ")]
        parts.append(code_of(ast.unparse(tree), without=_PRESENTATION))
    return fingerprint(parts)
