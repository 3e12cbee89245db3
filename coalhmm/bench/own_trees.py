"""A user's tree sequence as a scenario's truth."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.bench.genealogies import is_tree_sequence, require_generations
from coalhmm.errors import InputError
from coalhmm.io.output import check_input

_MODERN = 10  # generations; where they overlap, the living were born that long ago


def _load(given: Any) -> Any:
    import tszip

    if not isinstance(given, str | Path):
        raise InputError(f"A scenario's trees are a file or a tskit.TreeSequence, got {given!r}.")
    check_input(Path(given))
    try:
        return tszip.load(given)
    except Exception as error:  # tskit, kastore, tszip and zarr each have their own
        raise InputError(f"{given} is not a whole tree sequence ({error}).") from error


def _paired_samples(trees: Any) -> Any:
    """Each individual's nodes side by side, and the individuals in the order of their first nodes."""
    samples = trees.samples()
    owners = trees.nodes_individual[samples]
    _, first, owner = np.unique(owners, return_index=True, return_inverse=True)
    return samples if (owners < 0).any() else samples[np.argsort(first[owner], kind="stable")]


def own_trees(given: Any) -> tuple[Any, int]:
    """The trees as a simulation would give them, and the base at which they began.

    Flanks without trees are cut off, and of several sites within one base only the first is kept.
    """
    trees, source = (given, "the scenario's trees") if is_tree_sequence(given) else (_load(given), given)
    require_generations(trees, source)
    if trees.num_samples % 2 or not trees.num_edges:
        raise InputError(
            f"There are {trees.num_samples} samples and {trees.num_edges} edges in {source}. The truth needs "
            "the genealogy of an even number of samples, since methods are given diploids."
        )
    if (oldest := trees.nodes_time[trees.samples()].max()) > _MODERN:
        raise InputError(
            f"A sample in {source} lived {oldest:,.0f} generations ago, but methods take every sample to be "
            "modern. Keep the modern ones with tskit's `simplify`."
        )
    start, end = math.ceil(trees.edges_left.min()), math.floor(trees.edges_right.max())
    trees = trees.keep_intervals([[start, end]], simplify=False).trim().simplify(_paired_samples(trees))
    if unfinished := next((tree.interval for tree in trees.trees() if tree.has_multiple_roots), None):
        raise InputError(
            f"The tree at {start + unfinished.left:,.0f} in {source} has not coalesced, so has no TMRCA. "
            "Complete it, as pyslim's `recapitate` does, or keep a stretch without gaps."
        )
    bases = np.floor(trees.sites_position)
    tables = trees.dump_tables()
    tables.delete_sites(np.flatnonzero(np.diff(bases, prepend=-1) == 0))
    return tables.tree_sequence(), start
