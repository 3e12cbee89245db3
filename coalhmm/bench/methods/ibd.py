"""coalhmm's IBD caller, through `find_ibd`."""

from dataclasses import replace
from typing import Any

from coalhmm.bench.method import Estimate, Method, Task, Unavailable

_WARM_UP_CM = 2.0


def require_segments(task: Task) -> None:
    if "segments" not in task.outputs:
        raise Unavailable("gives only IBD segments")


def run(
    task: Task,
    *,
    min_score: float = 0.1,
    min_cm: float = 0.0,
    search: str = "auto",
    profile: bool = False,
    genotype_error: float | None = None,
    switch_rate: float | None = None,
) -> Estimate:
    """Like the other callers, it searches all pairs, whichever of them are scored."""
    from coalhmm.analyses.ibd import find_ibd
    from coalhmm.prepare.entry import prepare
    from coalhmm.run.execution import Execution

    require_segments(task)
    cohort = replace(task.cohort, prior=prepare(task.cohort, data=task.data).prior)
    options: dict[str, Any] = {
        "data": task.data,
        "max_time": task.max_time,
        "execution": Execution(threads=1),
    }
    options |= {"min_score": min_score, "min_cm": min_cm, "profile": profile}
    warm_up: dict[str, Any] = options | {"search": "matches", "min_cm": _WARM_UP_CM}
    find_ibd(cohort, **warm_up)  # compiles
    with task.timed():
        found = find_ibd(
            cohort, search=search, genotype_error=genotype_error, switch_rate=switch_rate, **options
        )
    assert found is not None
    numbers = {side: found[side].cat.codes for side in ("first", "second")}
    return Estimate(segments=found.assign(**numbers, end=found["end"] + 1), extra=found.attrs)


METHOD = Method("ibd", run)
