"""The decoders of coalhmm, through their public functions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from coalhmm.bench.method import LEVELS, Estimate, Method, Task, Unavailable, peak_mb


def _decode(decode: Callable[..., Any], task: Task, warm: bool, *, pools: bool = False) -> Estimate:
    """As for the peers, the time and memory are those of the mean, and of the MAP and sums if wanted.

    A decoder that `pools` has so much to do for any output that it is asked for all of them at once.
    """
    from coalhmm.data.pairs import ListedPairs
    from coalhmm.jit import REGISTER
    from coalhmm.prepare.entry import prepare
    from coalhmm.run.execution import Execution

    output: list[str] = [name for name in ("mean", "map", "sums") if name in task.outputs]
    levels = {name: level for name, level in LEVELS.items() if name in task.outputs}
    further: dict[str, Any] = {"quantiles": tuple(levels.values())} if levels else {}
    further |= {"thresholds": (task.max_time,)} if "ibd" in task.outputs else {}
    if not (output or further):
        raise Unavailable(f"gives no {', '.join(task.outputs)}")
    pairs, output = ListedPairs(task.first, task.second), output or ["mean"]
    ready = prepare(task.cohort, data=task.data, pairs=pairs, pools=pools)
    cohort = replace(ready.cohort, prior=ready.prior)  # so that the calls below need not find these again
    options = {"at": task.positions, "seed": task.seed, "execution": Execution(threads=1)}

    rehearsed = pairs if warm else ListedPairs(task.first[:1], task.second[:1])
    options |= further if pools else {}
    briefly = {"at": task.positions[:1]} if pools and not warm else {}
    decode(cohort, pairs=rehearsed, output=output, **options | briefly)  # compiles
    result = decode(cohort, pairs=pairs, output=output, **options)
    task.seconds, task.peak_mb = result.encoding["decoding_seconds"], peak_mb()  # tables are preparation
    tracks = {name: result[name].values for name in output}
    extra: dict[str, Any] = {"vector_bits": 32 * REGISTER}
    if "sums" in output:
        extra |= {"sums": tracks.pop("sums"), "starts": result["interval_start"].values}
    if further:
        output = [{"quantiles": "quantiles", "thresholds": "below"}[name] for name in further]
        result = result if pools else decode(cohort, pairs=pairs, output=output, **further, **options)
        tracks |= {name: np.array(result["quantiles"].values[..., i]) for i, name in enumerate(levels)}
        tracks |= {"ibd": result["below"].values[..., 0]} if "below" in output else {}
    return Estimate(**tracks, extra=extra)


def asmc(task: Task, *, warm: bool = False, **options: Any) -> Estimate:
    """Takes the model's options of `decode_asmc`, such as `times`, `emission` and `transitions`.

    With `warm`, the whole job runs twice and the second run is timed.
    """
    from coalhmm.analyses.decode_asmc import decode_asmc

    return _decode(partial(decode_asmc, data=task.data, **options), task, warm)


def xsmc(task: Task, *, warm: bool = False, **options: Any) -> Estimate:
    """Takes the model's options of `decode_xsmc`, such as `window`."""
    from coalhmm.analyses.decode_xsmc import decode_xsmc

    return _decode(partial(decode_xsmc, **options), task, warm)


def joint(task: Task, *, warm: bool = False, **options: Any) -> Estimate:
    """Takes the model's options of `decode_joint`, such as `times`."""
    from coalhmm.analyses.decode_joint import decode_joint

    return _decode(partial(decode_joint, data=task.data, **options), task, warm, pools=True)


def joint_trees(task: Task) -> Estimate:
    """The tree sequence that `coalhmm joint --trees` writes."""
    from coalhmm.analyses import decode_joint
    from coalhmm.run.execution import Execution

    return Estimate(
        trees=decode_joint.joint_trees(task.cohort, data=task.data, execution=Execution(threads=1))
    )


ASMC = Method("asmc", asmc)
JOINT = Method("joint", joint)
JOINT_TREES = Method("joint-trees", joint_trees)
XSMC = Method("xsmc", xsmc, data=("sequence",))
