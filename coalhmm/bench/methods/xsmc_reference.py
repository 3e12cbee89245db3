"""The xsmc of Ki and Terhorst (commit a7f5a85), in an environment of its own.

It takes no map, history or mask. It is told the mean recombination rate and the prior's mean time.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.bench.cache import source_digest
from coalhmm.bench.method import Estimate, Method, Task, Unavailable, find_python, peak_mb, run_program

_SCRIPT = Path(__file__).with_name("xsmc_script.py")
_python = partial(find_python, "COALHMM_XSMC_PYTHON", "xsmc")


def version() -> list[Any]:
    installed = _python().parents[1].glob("lib/*/site-packages/xsmc*")
    return [sorted(path.name for path in installed), source_digest([_SCRIPT])]


def run(task: Task, *, window: int | None = None, paths: int = 200, panel: bool = False) -> Estimate:
    """As in its paper, the posterior's summaries are those of sampled paths.

    With `panel`, the first haplotype of the first pair is decoded against all the second ones, and
    `extra["neighbour"]` holds the MAP path's choice among them.
    """
    own, unit = task.contig.haplotypes, task.history.mean_time
    sampled = bool({"mean", "median", "lower", "upper"} & set(task.outputs))
    if not (sampled or "map" in task.outputs):
        raise Unavailable(f"gives no {', '.join(task.outputs)}")
    if own.unobserved is not None or not task.recombination_rate:
        raise Unavailable("needs every call, and some recombination")
    given: dict[str, Any] = {
        "genotypes": own.matrix(),
        "positions": own.positions - own.start,
        "length": own.end - own.start,
        "at": task.positions - own.start,
        "groups": [[task.first[0], *task.second]] if panel else np.column_stack([task.first, task.second]),
        "theta": 2 * unit * task.mutation_rate,
        "rho_over_theta": task.recombination_rate / task.mutation_rate,
    }
    given |= {
        "window": window or 0,
        "paths": paths * sampled,
        "map": "map" in task.outputs,
        "seed": task.seed,
    }
    np.savez(task.folder / "input.npz", **given)
    run_program([_python(), "-I", _SCRIPT], task.folder)
    with np.load(task.folder / "output.npz") as output:
        found = dict(output)
    task.seconds, task.peak_mb = float(found.pop("seconds")), peak_mb(programs_only=True)
    extra = {"neighbour": found.pop("neighbour")} if "map" in found else {}
    if sampled:
        found["lower"], found["median"], found["upper"] = found.pop("quantiles").transpose(1, 0, 2)
    return Estimate(**{name: unit * track for name, track in found.items()}, extra=extra)


METHOD = Method("xsmc-authors", run, data=("sequence",), version=version)
