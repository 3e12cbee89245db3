"""A genealogy from tsinfer, dated by tsdate, each with its defaults.

They need zarr 2, so they run in an environment of their own. Unlike the other methods, they are always
told the ancestral alleles, and they infer every pair at once whichever pairs are asked for.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.bench.cache import source_digest
from coalhmm.bench.method import Estimate, Method, Task, find_python, peak_mb, run_program
from coalhmm.bench.truth import Truth

_SCRIPT = Path(__file__).with_name("tsinfer_script.py")
_python = partial(find_python, "COALHMM_TSINFER_PYTHON", "tsinfer and tsdate")


def version() -> list[Any]:
    installed = _python().parents[1].glob("lib/*/site-packages/ts*.dist-info")
    return [sorted(path.name for path in installed), source_digest([_SCRIPT])]


def run(task: Task) -> Estimate:
    """A pair's interval is that of the gamma posterior of its MRCA's age."""
    import tskit
    from scipy.special import gammaincinv

    own = task.contig.haplotypes
    given = {"genotypes": own.matrix(), "positions": own.positions, "mutation_rate": task.mutation_rate}
    np.savez(task.folder / "input.npz", length=own.end, **given)  # type: ignore[arg-type]
    run_program([_python(), "-I", _SCRIPT], task.folder)
    nodes, trees = np.load(task.folder / "nodes.npz"), tskit.load(task.folder / "dated.trees")
    task.seconds, task.peak_mb = float(nodes["seconds"]), peak_mb(programs_only=True)
    mean = Truth(trees, task.positions).tmrca(task.first, task.second)
    by_age = np.argsort(trees.nodes_time)
    mrca = by_age[np.searchsorted(trees.nodes_time[by_age].astype(np.float32), mean)]
    with np.errstate(invalid="ignore"):  # the samples' own ages are 0 for certain
        scale = nodes["variance"] / nodes["mean"]
    lower, upper = (gammaincinv(nodes["mean"] / scale, level) * scale for level in (0.025, 0.975))
    return Estimate(mean=mean, lower=lower[mrca], upper=upper[mrca], ibd=-mean)


METHOD = Method("tsinfer-tsdate", run, data=("sequence",), version=version)
