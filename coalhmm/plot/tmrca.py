"""One pair's coalescence times along a contig, from either decoder."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from coalhmm.analyses.paths import MAP_PATH, pair_number, path_table
from coalhmm.data.arrays import Array, Floats
from coalhmm.errors import InputError, listing
from coalhmm.io.contigs import Region
from coalhmm.io.output import check_input
from coalhmm.plot.style import colours, panels, plain, shared_legend, theme

if TYPE_CHECKING:
    import xarray

_COLUMNS = 2000  # of the heat map
_MOST_POINTS = 50_000
_COLOURS = colours(["band", "median", "mean", "map", "viterbi"])
Steps = tuple[Floats, Floats]  # edges in bases, and the generations between them


def true_times(trees: Any, focal: int, others: Array, start: float, end: float) -> Steps:
    """From a sample node to the nearest of some others, in a tree sequence."""
    if not start < trees.sequence_length:
        raise InputError(f"The true trees end at {trees.sequence_length:,.0f}, before this region.")
    tree, edges, times = trees.at(max(start, 0), tracked_samples=others), [start], []
    while edges[-1] < min(end, trees.sequence_length):
        node = focal
        while node >= 0 and not tree.num_tracked_samples(node):
            node = tree.parent(node)
        times.append(tree.time(node) if node >= 0 else np.nan)
        edges.append(tree.interval.right)
        tree.next()
    return np.array(edges), np.array(times)


def _truth(result: "xarray.Dataset", source: Any, names: list[str], start: float, end: float) -> Steps:
    """Samples are matched by the names that the trees give them in a VCF."""
    import tskit
    import tszip

    if isinstance(source, str | Path):
        check_input(source)
    try:
        trees = source if isinstance(source, tskit.TreeSequence) else tszip.load(str(source))
        model = trees.map_to_vcf_model()
    except Exception as error:  # tskit, kastore and tszip each have their own
        raise InputError(
            f"The truth must be a whole tree sequence, and {source} is not ({error})."
        ) from error
    owners = zip(model.individuals_name, model.individuals_nodes, strict=True)
    nodes = {f"{name}_{copy + 1}": node for name, own in owners for copy, node in enumerate(own[own >= 0])}
    names = [names[0], *result["haplotype"].values] if "haplotype" in result.coords else names
    if unknown := [name for name in names if name not in nodes]:
        raise InputError(f"The true trees have no haplotype {listing(unknown)}; theirs are {listing(nodes)}.")
    return true_times(trees, nodes[names[0]], np.array([nodes[name] for name in names[1:]]), start, end)


def _heat_map(ax: Any, own: "xarray.Dataset", start: float, end: float) -> tuple[float, float]:
    """Density in log time, so that uneven intervals do not show. Returns the times covered."""
    starts, at = own["interval_start"].values[1:], own["position"].values
    edges = np.concatenate([starts[:1] / 2, starts, starts[-1:] * 2])
    columns = np.linspace(start, end, _COLUMNS + 1)
    nearest, column = np.unique(np.searchsorted((at[1:] + at[:-1]) / 2, columns[1:]), return_inverse=True)
    density = own["posterior"][nearest].values[column] / np.diff(np.log10(edges))
    norm = PowerNorm(0.7, 0, np.quantile(density.max(axis=1), 0.9))
    mesh = ax.pcolormesh(columns / 1e6, edges, density.T, cmap="Blues", norm=norm, rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, label="Posterior density in log₁₀ time", pad=0.01, extend="max")
    return edges[0], edges[-1]


def _window(result: "xarray.Dataset", table: Any, region: str | None) -> tuple[str, float, float]:
    contigs = list(dict.fromkeys(result["contig"].values.tolist() if table is None else table["contig"]))
    if not contigs:
        raise InputError("This result has no positions. Decode with --at BP.")
    wanted = Region.parse(region) if region else None
    contig = wanted.spelled_in(contigs) if wanted else contigs[0]
    if not contig:
        raise InputError(f"The result has no contig of region {region!r}, only {listing(contigs)}.")
    if table is None:
        at = result["position"].values[result["contig"].values == contig]
        start, end = at[0], at[-1] + 1
    else:
        start, end = (
            table["start"][table["contig"] == contig].min(),
            table["end"][table["contig"] == contig].max(),
        )
    if wanted and not max(start, wanted.start) < min(end, wanted.end):
        raise InputError(f"Region {region!r} lies outside the result, {contig}:{start:.0f}-{end - 1:.0f}.")
    return (contig, max(start, wanted.start), min(end, wanted.end)) if wanted else (contig, start, end)


@theme()
def plot_tmrca(
    result: "xarray.Dataset", pair: Any = 0, *, region: str | None = None, truth: Any = None, paths: int = 10
) -> Figure:
    """Whatever the result holds of the posterior, its mean, median and quantiles, and the paths.

    Args:
        pair: Its number, its two haplotypes' names, or the name of a panel's focal haplotype.
        region: `CONTIG` or `CONTIG:FIRST-LAST`; by default the first contig.
        truth: The simulated tree sequence, or its file.
        paths: The most sampled paths to show.
    """
    number = pair_number(result, pair)
    table = path_table(result, pair=number) if "segment_path" in result else None
    contig, start, end = _window(result, table, region)
    at = result["position"].values
    inside = np.flatnonzero((result["contig"].values == contig) & (at >= start) & (at < end))
    own = result.isel(pair=number, position=inside[:: 1 + len(inside) // _MOST_POINTS], missing_dims="ignore")
    if table is None:
        names = [str(own[side].values) for side in ("first", "second")]
    else:
        names = [table["first"][0], table["haplotype"][0]]
        table = table[(table["contig"] == contig) & (table["end"] > start) & (table["start"] < end)]
    figure, (ax,) = panels(1, size=(9, 3.4))
    mb, shown = own["position"].values / 1e6, []

    def steps(edges: Floats, times: Floats, **style: Any) -> None:
        shown.append(times)
        ax.stairs(np.maximum(times, 1e-3), edges / 1e6, baseline=None, **style)

    if len(mb) and "posterior" in own and own.sizes["interval"] > 1:
        shown.append(np.array(_heat_map(ax, own, start, end)))
    elif len(mb) and "quantiles" in own and own.sizes["level"] > 1:
        low, high = own["quantiles"].values[:, [0, -1]].T
        label = "Quantiles {:g} to {:g}".format(*own["level"].values[[0, -1]])
        ax.fill_between(mb, low, high, color=_COLOURS["band"], alpha=0.2, linewidth=0, label=label)
        shown += [low, high]
    for path, rows in [] if table is None else table[table["path"] < paths].groupby("path"):
        style = {"color": "0.45", "alpha": 0.4, "linewidth": 0.5, "label": "Sampled paths"}
        if path == MAP_PATH:
            style = {"color": _COLOURS["map"], "linewidth": 1.4, "label": "MAP path", "zorder": 4}
        steps(np.append(rows["start"], rows["end"].iloc[-1]), rows["generations"].to_numpy(), **style)
    lines = {"mean": "Posterior mean", "median": "Posterior median"}
    lines |= {"map": "Posterior mode", "viterbi": "Viterbi path"} if table is None else {}
    for name, label in lines.items():
        if len(mb) and name in own:
            shown.append(own[name].values)
            ax.plot(mb, shown[-1], color=_COLOURS[name], linewidth=1, label=label, zorder=3)
    if len(mb) and "quantiles" in own and own.sizes["level"] == 1:
        shown.append(own["quantiles"].values[:, 0])
        ax.plot(mb, shown[-1], color="0.3", linewidth=1, label=f"Quantile {own['level'].item():g}")
    if not shown:
        raise InputError(
            "There is no time to plot here. Decode with --output mean,posterior, or widen the region."
        )
    if truth is not None:
        steps(
            *_truth(result, truth, names, start, end), color="black", linewidth=1, label="Truth", zorder=3.5
        )

    times = np.concatenate(shown)
    low, high = np.quantile(times[times > 0], [0, 1]) if (times > 0).any() else (1, 1)
    second = f"a panel of {result.sizes['haplotype']:,}" if "haplotype" in result.coords else names[1]
    ax.set(
        yscale="log",
        ylim=(low / 1.2, high * 1.2),
        ylabel="TMRCA (generations)",
        xlim=(start / 1e6, end / 1e6),
    )
    ax.set(xlabel=plain(f"Position on contig {contig} (Mb)"), title=plain(f"{names[0]} and {second}"))
    shared_legend(figure)
    return figure
