"""The paths in an XSMC result, as a table or on a grid."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from coalhmm.errors import InputError

if TYPE_CHECKING:
    import xarray

MAP_PATH = -1


def pair_number(result: "xarray.Dataset", pair: Any) -> int:
    if "pair" not in result.dims and "segment" not in result.dims:
        raise InputError("This result holds no values of single pairs. Decode with, say, --output mean.")
    count = result.attrs["number_of_pairs"]
    if isinstance(pair, int | np.integer):
        if not 0 <= pair < count:
            raise InputError(f"The result's pairs are numbered from 0 to {count - 1}, got {pair}.")
        return int(pair)
    prefix, names = (
        "segment_" * ("first" not in result.coords),
        [pair] if isinstance(pair, str) else list(pair),
    )
    first, second = (result[prefix + side].values for side in ("first", "second"))
    one, other = names[0], names[-1]
    found = np.flatnonzero(((first == one) & (second == other)) | ((first == other) & (second == one)))
    if len(names) > 2 or not len(found):
        raise InputError(f"The result has no pair {','.join(names)}. Its first is {first[0]},{second[0]}.")
    return int(result["segment_pair"][found[0]] if prefix else found[0])


def path_table(result: "xarray.Dataset", *, pair: int | None = None) -> pd.DataFrame:
    """One row a segment, for all pairs or for the one of this number.

    Columns: pair, first, contig, path (-1 for the MAP path, sampled paths from 0), the half-open start and
    end, generations, and haplotype: the pair's second, or the neighbour in the panel.
    """
    if "segment_path" not in result:
        raise InputError("This result has no paths. Decode with XSMC, and ask for --paths K or --output map.")
    rows: Any = slice(None) if pair is None else np.flatnonzero(result["segment_pair"].values == pair)

    def column(name: str) -> Any:
        return result[f"segment_{name}"][rows].values

    table = pd.DataFrame({"pair": column("pair")})
    table["first"], table["contig"] = column("first"), column("contig")
    for name in ("path", "start", "end", "generations"):
        table[name] = column(name)
    in_panel = "haplotype" in result.coords
    table["haplotype"] = result["haplotype"].values[column("haplotype")] if in_panel else column("second")
    return table.sort_values("pair", kind="stable", ignore_index=True)


def paths_at(
    result: "xarray.Dataset", positions: Any = None, *, contig: str | None = None
) -> "xarray.Dataset":
    """`generations` and `haplotype` (an index into the panel) by pair, path and position, on one contig.

    `positions` are by default the result's own. Beyond the data's ends, the outermost segment holds.
    """
    import xarray

    if "segment_path" not in result:
        path_table(result)
    contigs = result["segment_contig"].values
    if contig is None and (contigs == contigs[0]).all():
        contig = str(contigs[0])
    rows = np.flatnonzero(contigs == contig)
    if not len(rows):
        raise InputError(f"Choose one of the result's contigs, such as {str(contigs[0])!r}; got {contig!r}.")
    at = (
        result["position"].values[result["contig"].values == contig]
        if positions is None
        else np.ravel(positions)
    )
    pair, path, start = (result[f"segment_{name}"].values[rows] for name in ("pair", "path", "start"))
    firsts = np.flatnonzero(np.append(True, (np.diff(pair) != 0) | (np.diff(path) != 0)))
    pairs, paths = np.unique(pair[firsts]), np.unique(path[firsts])
    columns = {name: result[f"segment_{name}"].values[rows] for name in ("generations", "haplotype")}
    grids = {
        name: np.empty((len(pairs), len(paths), len(at)), values.dtype) for name, values in columns.items()
    }
    for first, stop in zip(firsts, [*firsts[1:], len(rows)], strict=True):
        found = first + np.searchsorted(start[first + 1 : stop], at, "right")
        for name, grid in grids.items():
            grid[np.searchsorted(pairs, pair[first]), np.searchsorted(paths, path[first])] = columns[name][
                found
            ]
    variables = {name: (("pair", "path", "position"), grid) for name, grid in grids.items()}
    return xarray.Dataset(variables, {"pair": pairs, "path": paths, "position": at})
