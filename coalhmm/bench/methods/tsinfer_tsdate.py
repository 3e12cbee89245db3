"""A genealogy from tsinfer, dated by tsdate, each with its defaults.

They need zarr 2, so they run in an environment of their own. Like Relate, they are always
told the ancestral alleles, and they infer every pair at once whichever pairs are asked for.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.bench.method import Estimate, Method, Task, find_python
from coalhmm.bench.programs import run_once, script_version
from coalhmm.bench.truth import Truth

_SCRIPT = Path(__file__).with_name("tsinfer_script.py")
_python = partial(find_python, "COALHMM_TSINFER_PYTHON", "tsinfer and tsdate")


def version() -> list[Any]:
    return script_version(_python(), "ts*", _SCRIPT)


def run(task: Task) -> Estimate:
    """A pair's interval and geometric mean are those of the gamma posterior of its MRCA's age."""
    import tskit
    from scipy.special import digamma, gammaincinv

    own = task.contig.haplotypes
    given = {"genotypes": own.matrix(), "positions": own.positions, "mutation_rate": task.mutation_rate}
    np.savez(task.folder / "input.npz", length=own.end, **given)  # type: ignore[arg-type]
    run_once(task, version(), [[_python(), "-I", str(_SCRIPT)]], ["nodes.npz", "dated.trees"])
    nodes, trees = np.load(task.folder / "nodes.npz"), tskit.load(task.folder / "dated.trees")
    task.seconds = float(nodes["seconds"])
    mean = Truth(trees, task.positions).tmrca(task.first, task.second)
    by_age = np.argsort(trees.nodes_time)
    mrca = by_age[np.searchsorted(trees.nodes_time[by_age].astype(np.float32), mean)]
    with np.errstate(invalid="ignore"):  # the samples' own ages are 0 for certain
        scale = nodes["variance"] / nodes["mean"]
    lower, upper = (gammaincinv(nodes["mean"] / scale, level) * scale for level in (0.025, 0.975))
    geometric = np.exp(digamma(nodes["mean"] / scale)) * scale
    return Estimate(
        mean=mean, geometric_mean=geometric[mrca], lower=lower[mrca], upper=upper[mrca], ibd=-mean
    )


METHOD = Method("tsinfer-tsdate", run, data=("sequence",), version=version)
