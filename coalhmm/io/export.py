"""Results as text: tables, bedGraph, and the files of the reference ASMC."""

import gzip
import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from coalhmm.data.arrays import Array, Ints
from coalhmm.errors import InputError
from coalhmm.io.output import replacing
from coalhmm.io.text import PathLike, bare_suffix, listing

if TYPE_CHECKING:
    from xarray import DataArray, Dataset

_VALUES_AT_ONCE = 1 << 23
_ROWS_AT_ONCE = 1 << 15
_FORMAT_OF_SUFFIX = {".bedgraph": "bedgraph", ".bg": "bedgraph", ".bdg": "bedgraph", ".csv": "csv"}
# What a row of a table stands for, from the most to the least detailed.
_KINDS = (("pair", "position"), ("position",), ("segment",), ("pair",))


def export(
    result: "Dataset",
    path: PathLike,
    *,
    format: str | None = None,
    variables: Sequence[str] = (),
    pair: Sequence[str] | None = None,
    force: bool = False,
) -> list[Path]:
    """Write a result as text, gzipped if `path` ends in `.gz`, and return the files written.

    Args:
        format: `"tsv"`, `"csv"`, `"bedgraph"`, or `"asmc"`, for which `path` is a prefix. By default it
            follows the suffix.
        variables: Which to write. By default, all of the most detailed kind, less full posteriors.
        pair: The two haplotypes of the only pair to write.
    """
    format = (format or _FORMAT_OF_SUFFIX.get(bare_suffix(path), "tsv")).lower()
    if unknown := [name for name in variables if name not in result.data_vars]:
        raise InputError(f"The result has no {listing(unknown)}, only {listing(result.data_vars, 20)}.")
    if format == "asmc":
        if variables or pair:
            raise InputError("ASMC's files hold the sums over all pairs; --variable and --pair do not apply.")
        files = _asmc_files(result, str(path))
    elif format in ("tsv", "csv", "bedgraph"):
        kind, names = _choose(result, variables)
        rows = _rows_of_pair(result, kind, pair)
        if format == "bedgraph":
            files = {Path(path): _bedgraph(result, result[names[0]], rows, len(variables))}
        else:
            files = {Path(path): _table(result, kind, names, rows, "," if format == "csv" else "\t")}
    else:
        raise InputError(f"The format is tsv, csv, bedgraph or asmc, got {format!r}.")
    with ExitStack() as stack:  # all files appear, or none
        drafts = [stack.enter_context(replacing(file, force)) for file in files]
        for draft, lines in zip(drafts, files.values(), strict=True):
            zipped = draft.suffix.lower() == ".gz"
            with gzip.open(draft, "wt", 1, "utf-8") if zipped else draft.open("w", encoding="utf-8") as text:
                text.writelines(lines)
    return list(files)


def _kind(variable: "DataArray") -> tuple[str, ...] | None:
    return next((kind for kind in _KINDS if variable.dims[: len(kind)] == kind), None)


def _choose(result: "Dataset", variables: Sequence[str]) -> tuple[tuple[str, ...], list[str]]:
    for kind in _KINDS:
        if names := [str(name) for name in variables or result.data_vars if _kind(result[name]) == kind]:
            if len(names) < len(variables):
                raise InputError(
                    f"{listing(variables)} do not have the same rows. Export them one at a time."
                )
            if not variables:
                brief = [name for name in names if not {"interval", "haplotype"} & set(result[name].dims)]
                leading = ["mean", *(f"segment_{n}" for n in ("first", "second", "contig", "start", "end"))]
                names = sorted(brief or names, key=lambda name: (*leading, name).index(name))
            return kind, list(dict.fromkeys(names))
    raise InputError("The result has nothing by pair, position or segment.")


def _rows_of_pair(result: "Dataset", kind: tuple[str, ...], pair: Sequence[str] | None) -> slice | Ints:
    if pair is None:
        return slice(None)
    if kind == ("position",) or len(pair) != 2:
        raise InputError("--pair names two haplotypes, and needs a variable that is not summed over pairs.")
    prefix = "segment_" * (kind == ("segment",))
    first, second = result[f"{prefix}first"].values, result[f"{prefix}second"].values
    rows = np.flatnonzero(
        ((first == pair[0]) & (second == pair[1])) | ((first == pair[1]) & (second == pair[0]))
    )
    if not rows.size:
        some = listing((f"{a},{b}" for a, b in zip(first[:3], second[:3], strict=True)), 3)
        raise InputError(f"The result has no pair {pair[0]},{pair[1]}. Its first pairs are {some}.")
    return rows


def _quoted(texts: Iterable[Any], separator: str) -> list[str]:
    plain = map(str, texts)
    return [
        '"' + text.replace('"', '""') + '"' if separator in text or '"' in text else text for text in plain
    ]


def _column_names(result: "Dataset", name: str, leading: int) -> list[str]:
    """`quantiles_0.5`, or `sums_30` for the interval that starts at generation 30."""
    axes = []
    for dim in result[name].dims[leading:]:
        labels = result["interval_start" if dim == "interval" and "interval_start" in result else dim].values
        axes.append([f"{label:.9g}" if isinstance(label, float) else str(label) for label in labels.tolist()])
    return ["_".join([name.removeprefix("segment_"), *labels]) for labels in itertools.product(*axes)]


def _lines(arrays: Sequence[Array], separator: str, starts: Iterable[str] | None = None) -> Iterator[str]:
    """Arrays side by side, a line for each of their rows, after that row's text in `starts`."""
    flat = [array.reshape(len(array), -1) for array in arrays if array.size]
    forms = [
        "%s" if a.dtype.kind != "f" else "%.7g" if a.itemsize == 4 else "%.12g" for a in flat for _ in a.T
    ]
    form, texts = "%s" + separator.join(forms) + "\n", iter(starts or itertools.repeat(""))
    step = max(1, _ROWS_AT_ONCE // max(1, len(forms)))
    for start in range(0, len(arrays[0]), step):
        columns = [
            column.tolist() if column.dtype.kind in "fiub" else _quoted(column.tolist(), separator)
            for array in flat
            for column in array[start : start + step].T
        ]
        yield "".join(map(form.__mod__, zip(itertools.islice(texts, len(columns[0])), *columns, strict=True)))


def _blocks(variables: Sequence["DataArray"], rows: slice | Ints = slice(None)) -> Iterator[list[Array]]:
    """The variables' values, for a few indices of their first dimension at a time."""
    chosen = [variable.variable[rows] for variable in variables]
    count = len(chosen[0])
    step = max(1, _VALUES_AT_ONCE * count // max(1, sum(variable.size for variable in chosen)))
    for start in range(0, count, step):
        yield [variable[start : start + step].values for variable in chosen]


def _table(
    result: "Dataset", kind: tuple[str, ...], names: list[str], rows: slice | Ints, separator: str
) -> Iterator[str]:
    keys = [
        key
        for dim in kind
        for key in {"pair": ("first", "second"), "position": ("contig", "position")}.get(dim, ())
    ]
    header = [*keys, *(column for name in names for column in _column_names(result, name, len(kind)))]
    yield separator.join(_quoted(header, separator)) + "\n"
    if len(kind) == 1:
        for block in _blocks([result[name] for name in (*keys, *names)], rows):
            yield from _lines(block, separator)
        return
    places = "".join(_lines([result["contig"].values, result["position"].values], separator)).split("\n")[:-1]
    places = [place + separator for place in places]
    for block in _blocks([result[name] for name in ("first", "second", *names)], rows):
        for first, second, *tracks in zip(*block, strict=True):
            pair = separator.join([*_quoted((first, second), separator), ""])
            yield from _lines(tracks, separator, map(pair.__add__, places))


def _bedgraph(result: "Dataset", variable: "DataArray", rows: slice | Ints, asked: int) -> Iterator[str]:
    """One base for each position, with the mean over the pairs."""
    kind = _kind(variable) or ()
    if "position" not in kind or asked > 1 or np.prod(variable.shape[len(kind) :]) != 1:
        raise InputError(
            f"bedGraph holds one value at each position, but {variable.name} has the dimensions "
            f"{listing(variable.dims)}. Choose one --variable such as mean, or export a table."
        )
    if kind == ("position",):
        values = variable.values.ravel()
    else:
        total = sum(block.sum(axis=0, dtype=np.float64) for (block,) in _blocks([variable], rows))
        values = np.ravel(total / len(variable.variable[rows])).astype(np.float32)
    contigs = result["contig"].values
    starts = np.floor(result["position"].values).astype(np.int64) - result.attrs.get("origin", 1)
    fresh = np.append(True, (starts[1:] != starts[:-1]) | (contigs[1:] != contigs[:-1]))
    keep = fresh & (starts >= 0) & np.isfinite(values)
    yield from _lines([contigs[keep], starts[keep], starts[keep] + 1, values[keep]], "\t")


def _asmc_files(result: "Dataset", prefix: str) -> dict[Path, Iterator[str]]:
    matrices = {"": result["sums"]} if "sums" in result else {}
    if "genotype_sums" in result:
        split = result["genotype_sums"]
        matrices |= {f".{name}": split.isel(genotype=i) for i, name in enumerate(("00", "01", "11"))}
    if not matrices:
        raise InputError("ASMC's files hold sums over pairs. Decode with --output sums or genotype_sums.")

    def lines(matrix: "DataArray") -> Iterator[str]:
        for (block,) in _blocks([matrix]):
            yield from _lines([block.astype(np.float32)], "\t")

    files = {Path(f"{prefix}{part}.sumOverPairs.gz"): lines(matrix) for part, matrix in matrices.items()}
    edges = [result[f"interval_{name}"].values for name in ("start", "mean", "end")]
    files[Path(f"{prefix}.intervalsInfo")] = (text.replace("inf", "Infinity") for text in _lines(edges, "\t"))
    return files
