"""Pairwise times from the tree sequences that a method infers."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from coalhmm.bench.method import LEVELS, Estimate, Task
from coalhmm.bench.metrics import log_times
from coalhmm.bench.truth import Truth
from coalhmm.data.arrays import Array
from coalhmm.errors import InputError

_VALUES_IN_BLOCK = 1 << 22


def is_tree_sequence(value: Any) -> bool:
    return hasattr(value, "dump_tables")  # asking tskit would import it for every method


def require_generations(trees: Any, source: str) -> None:
    if trees.time_units not in ("generations", "unknown"):
        raise InputError(
            f'The times of {source} are "{trees.time_units}". Date or rescale it to generations, and set '
            'its time_units to "generations".'
        )


def marginal_trees(trees: Any, haplotypes: int, positions: Array) -> Truth:
    """Most programs infer nothing beyond the outermost variants, so the nearest tree stands in there."""
    if not is_tree_sequence(trees):
        raise InputError(f"Each genealogy must be a tskit.TreeSequence, got a {type(trees).__name__}.")
    require_generations(trees, "the tree sequence")
    if trees.num_samples != haplotypes or not trees.num_edges:
        raise InputError(
            f"The tree sequence has {trees.num_samples} samples and {trees.num_edges} edges. It must join "
            f"the {haplotypes} haplotypes, as samples in their order."
        )
    trees = trees.simplify(record_provenance=False)
    return Truth(trees, np.clip(positions, trees.edges_left.min(), np.nextafter(trees.edges_right.max(), 0)))


def _require_cover(trees: Any, sites: Array) -> None:
    """Trees of only a part, or in other coordinates, would otherwise be stretched over the rest."""
    left, right = trees.edges_left.min(), trees.edges_right.max()
    if 2 * np.count_nonzero((left - 1 <= sites) & (sites <= right)) < len(sites):
        raise InputError(
            f"The trees cover {left:,.0f} to {right:,.0f}, but the variants run from {sites[0]:,.0f} to "
            f"{sites[-1]:,.0f}. Return trees of the whole stretch, in its coordinates."
        )


def from_trees(genealogies: Any, task: Task, shift: int = 0) -> Estimate:
    """The tracks of one tree sequence, or of several as samples from a posterior.

    Args:
        shift: What the trees' coordinates add to the cohort's.
    """
    haplotypes, samples = task.contig.haplotypes, []
    for trees in [genealogies] if is_tree_sequence(genealogies) else genealogies:
        samples.append(marginal_trees(trees, haplotypes.num_haplotypes, task.positions + shift))
        _require_cover(trees, haplotypes.positions + shift)
    if not samples:
        raise InputError("The method gave no tree sequence.")
    if len(samples) == 1:
        times = samples[0].tmrca(task.first, task.second)
        return Estimate(mean=times, ibd=-times if "ibd" in task.outputs else None)
    summaries = {
        "mean": lambda times: times.mean(axis=0),
        "geometric_mean": lambda times: np.exp(log_times(times).mean(axis=0)),
        "ibd": lambda times: (times < task.max_time).mean(axis=0),
        # A further sample falls below the kth of n with probability k / (n + 1), which is this rule.
        **{
            name: lambda times, level=level: np.quantile(times, level, axis=0, method="weibull")
            for name, level in LEVELS.items()
        },
    }
    shape = len(task.first), len(task.positions)
    tracks = {name: np.empty(shape, np.float32) for name in summaries if name in ("mean", *task.outputs)}
    step = max(1, _VALUES_IN_BLOCK // (len(samples) * shape[1]))
    for start in range(0, shape[0], step):
        block = slice(start, start + step)
        times = np.array([sample.tmrca(task.first[block], task.second[block]) for sample in samples])
        for name, track in tracks.items():
            track[block] = summaries[name](times)
    return Estimate(**tracks)  # type: ignore[arg-type]


def with_tracks(estimate: Estimate, task: Task, shift: int = 0) -> Estimate:
    """`estimate` with its trees turned into the tracks that it lacks."""
    if estimate.trees is None:
        return estimate
    implied = vars(from_trees(estimate.trees, task, shift))
    lacking = {name: value for name, value in implied.items() if getattr(estimate, name) is None}
    return replace(estimate, trees=None, **lacking)


def as_estimate(given: Any) -> Estimate:
    """Whatever a method may return: an `Estimate`, a track, a tree sequence or several."""
    if isinstance(given, Estimate):
        return replace(given, trees=list(given.trees)) if isinstance(given.trees, Iterator) else given
    if isinstance(given, Iterable) and not hasattr(given, "shape"):
        given = list(given)
        if any(map(is_tree_sequence, given)):
            return Estimate(trees=given)
    if given is None:
        raise InputError("The method returned nothing. Return an Estimate, a track or tree sequences.")
    return Estimate(trees=given) if is_tree_sequence(given) else Estimate(mean=np.asarray(given))
