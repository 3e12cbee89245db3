"""Results as text: tables, bedGraph, and the files of the reference ASMC."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from coalhmm.analyses.paths import pair_number
from coalhmm.data.arrays import Array, Ints
from coalhmm.errors import InputError, listing, require_choice
from coalhmm.io.output import Files, publish
from coalhmm.io.results import open_result, require_whole
from coalhmm.io.tables import (
    bedgraph_places,
    format_rows,
    header_line,
    separator_of,
    text_cell,
    write_bedgraph,
    write_lines,
)
from coalhmm.io.text import PathLike, bare_suffix

if TYPE_CHECKING:
    from xarray import DataArray, Dataset

_VALUES_AT_ONCE = 1 << 23
_FORMAT_OF_SUFFIX = {".bedgraph": "bedgraph", ".bg": "bedgraph", ".bdg": "bedgraph", ".csv": "csv"}
# What a row of a table stands for, from the most to the least detailed.
_KINDS = (("pair", "position"), ("position",), ("segment",), ("pair",))


def export(
    result: "Dataset | PathLike",
    path: PathLike,
    *,
    format: str | None = None,
    variables: Sequence[str] = (),
    pair: Sequence[str] | int | None = None,
    force: bool = False,
) -> list[Path]:
    """Write a result as text, gzipped if `path` ends in `.gz`, and return the files written.

    Args:
        format: `"tsv"`, `"csv"`, `"bedgraph"`, or `"asmc"`, for which `path` is a prefix. By default it
            follows the suffix.
        variables: Which to write. By default, all of the most detailed kind, less full posteriors.
        pair: The two haplotypes, or the number, of the only pair to write.
    """
    if isinstance(result, str | Path):
        result = open_result(result)
    elif (
        "coalhmm_version" in result.attrs
        and Path(source := result.encoding.get("source", "")).is_dir()
        and source
    ):
        require_whole(Path(source))
    files = export_files(result, path, format, variables, pair)
    return publish(files, force=force, provenance=result.attrs)


def export_files(
    result: "Dataset", path: PathLike, format: str | None, variables: Sequence[str], pair: Any
) -> Files:
    format = (format or _FORMAT_OF_SUFFIX.get(bare_suffix(path), "tsv")).lower()
    if unknown := [name for name in variables if name not in result.data_vars]:
        raise InputError(f"The result has no {listing(unknown)}, only {listing(result.data_vars, 20)}.")
    require_choice("The format", format, ("tsv", "csv", "bedgraph", "asmc"))
    if format == "asmc":
        if variables or pair is not None:
            raise InputError("ASMC's files hold the sums over all pairs; --variable and --pair do not apply.")
        return {file: partial(write_lines, lines) for file, lines in _asmc_files(result, str(path)).items()}
    if format != "bedgraph" or bare_suffix(path) not in (".bed", *_FORMAT_OF_SUFFIX):
        separator_of(path)
    kind, names = _choose(result, variables)
    rows = _rows_of_pair(result, kind, pair)
    if format == "bedgraph":
        return {Path(path): _bedgraph(result, result[names[0]], rows, len(variables))}
    return {
        Path(path): partial(write_lines, _table(result, kind, names, rows, "," if format == "csv" else "\t"))
    }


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


def _rows_of_pair(result: "Dataset", kind: tuple[str, ...], pair: Any) -> slice | Ints:
    if pair is None:
        return slice(None)
    if kind == ("position",):
        raise InputError("--pair needs a variable that is not summed over pairs.")
    number = pair_number(result, pair)
    return (
        np.flatnonzero(result["segment_pair"].values == number)
        if kind == ("segment",)
        else np.array([number])
    )


def _column_names(result: "Dataset", name: str, leading: int) -> list[str]:
    """`quantiles_0.5`, or `sums_30` for the interval that starts at generation 30."""
    axes = []
    for dim in result[name].dims[leading:]:
        labels = result["interval_start" if dim == "interval" and "interval_start" in result else dim].values
        axes.append([f"{label:.9g}" if isinstance(label, float) else str(label) for label in labels.tolist()])
    return ["_".join([name.removeprefix("segment_"), *labels]) for labels in itertools.product(*axes)]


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
    yield header_line(header, separator)
    if len(kind) == 1:
        for block in _blocks([result[name] for name in (*keys, *names)], rows):
            yield from format_rows(block, separator)
        return
    places = "".join(format_rows([result["contig"].values, result["position"].values], separator)).split(
        "\n"
    )[:-1]
    places = [place + separator for place in places]
    for block in _blocks([result[name] for name in ("first", "second", *names)], rows):
        for first, second, *tracks in zip(*block, strict=True):
            pair = "".join(text_cell(separator, name) + separator for name in (first, second))
            yield from format_rows(tracks, separator, starts=map(pair.__add__, places))


def _bedgraph(
    result: "Dataset", variable: "DataArray", rows: slice | Ints, asked: int
) -> Callable[[Path], None]:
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
    places = bedgraph_places(
        result["contig"].values, result["position"].values, result.attrs.get("origin", 1)
    )
    return partial(write_bedgraph, places, values, digits=12)


def _asmc_files(result: "Dataset", prefix: str) -> dict[Path, Iterator[str]]:
    matrices = {"": result["sums"]} if "sums" in result else {}
    if "genotype_sums" in result:
        split = result["genotype_sums"]
        matrices |= {f".{name}": split.isel(genotype=i) for i, name in enumerate(("00", "01", "11"))}
    if not matrices:
        raise InputError("ASMC's files hold sums over pairs. Decode with --output sums or genotype_sums.")

    def lines(matrix: "DataArray") -> Iterator[str]:
        for (block,) in _blocks([matrix]):
            yield from format_rows([block.astype(np.float32)], "\t")

    files = {Path(f"{prefix}{part}.sumOverPairs.gz"): lines(matrix) for part, matrix in matrices.items()}
    edges = [result[f"interval_{name}"].values for name in ("start", "mean", "end")]
    files[Path(f"{prefix}.intervalsInfo")] = (
        text.replace("inf", "Infinity") for text in format_rows(edges, "\t")
    )
    return files
