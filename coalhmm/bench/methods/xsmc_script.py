"""Run by `xsmc_reference` in xsmc's own environment (Python 3.8): `input.npz` to `output.npz`."""

from __future__ import annotations

import time
from typing import Any

import numpy as np


def star_tree(genotypes: Any, positions: Any, length: float) -> Any:
    """xsmc reads only tree sequences, and only their genotypes."""
    import tskit

    tables, leaves = tskit.TableCollection(length), range(genotypes.shape[1])
    for _ in leaves:
        tables.nodes.add_row(flags=tskit.NODE_IS_SAMPLE, time=0)
    root = tables.nodes.add_row(time=1)
    for leaf in leaves:
        tables.edges.add_row(0, length, root, leaf)
    differ = genotypes != genotypes[:, :1]
    kept = differ.any(axis=1)
    kept[0] = True  # it needs a site
    for site, row in enumerate(np.flatnonzero(kept)):
        tables.sites.add_row(positions[row], "0")
        for leaf in np.flatnonzero(differ[row]).tolist():
            tables.mutations.add_row(site, leaf, derived_state="1")
    return tables.tree_sequence()


def main() -> None:
    import xsmc

    given = dict(np.load("input.npz"))
    at, paths, seconds = given["at"], int(given["paths"]), 0.0
    found: dict[str, list[Any]] = {"map": [], "neighbour": [], "mean": [], "quantiles": []}
    for group in given["groups"]:
        trees = star_tree(given["genotypes"][:, group], given["positions"], float(given["length"]))
        rates = float(given["theta"]), float(given["rho_over_theta"])
        model = xsmc.XSMC(trees, 0, list(range(1, len(group))), *rates, w=int(given["window"]) or None)
        start = time.process_time()
        best = model.viterbi().segments if given["map"] else None
        drawn = model.sample(paths, int(given["seed"])) if paths else None
        seconds += time.process_time() - start
        if best:
            index = np.searchsorted([segment.interval[0] for segment in best[1:]], at, "right")
            found["map"].append(np.array([segment.height for segment in best])[index])
            found["neighbour"].append(np.array([segment.hap - 1 for segment in best])[index])
        if drawn:
            heights = np.array([path(at) for path in drawn])
            found["mean"].append(heights.mean(axis=0))
            found["quantiles"].append(np.quantile(heights, [0.025, 0.5, 0.975], axis=0))
    arrays: dict[str, Any] = {name: np.array(rows) for name, rows in found.items() if rows}
    np.savez("output.npz", seconds=seconds, **arrays)


if __name__ == "__main__":
    main()
