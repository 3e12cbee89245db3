"""Sizes, scored rows and shared work."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, ParamSpec, TypeVar

from coalhmm.bench import DEFAULT_METRICS, Dataset, cached, evaluate, package_digest
from evaluation.framework.means import files_present
from evaluation.sources import measuring_digest

Value = TypeVar("Value")
Arguments = ParamSpec("Arguments")


@dataclass(frozen=True)
class Size:
    """How much work a run does.

    >>> Size("quick")(2, 5, 25), Size("default")(2, 5, 25), Size("full")(2, 5, 25), Size("full")(2, 5)
    (2, 5, 25, 5)
    """

    name: Literal["quick", "default", "full"] = "default"

    @property
    def quick(self) -> bool:
        return self.name == "quick"

    def __call__(self, quick: Value, default: Value, full: Value | None = None) -> Value:
        """The toy value, the default, or that of `--full`."""
        return quick if self.quick else full if self.name == "full" and full is not None else default

    def seeds(self, quick: int, default: int, full: int | None = None) -> range:
        return range(1, 1 + self(quick, default, full))


def scored(
    dataset: Dataset,
    method: Any,
    parameters: Mapping[str, Any] | None = None,
    *,
    metrics: Sequence[str] = DEFAULT_METRICS,
    **options: Any,
) -> dict[str, Any]:
    """A table's row: `replicate`, `method`, `status` and each metric, NaN for an absent peer.

    `options` are those of `coalhmm.bench.evaluate`. Add columns with `{"density": 225, **scored(...)}`.
    """
    scores = evaluate(dataset, method, parameters, metrics=metrics, **options)
    name = method if isinstance(method, str) else getattr(method, "name", None) or method.__name__
    return {"replicate": dataset.seed, "method": name, "status": scores.status} | {
        m: scores[m] for m in metrics
    }


def shared(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Keep a function's results on disk, for other modules and for a resumed run.

    They last until the arguments, the function's file, what that imports from this repository, the public
    files that those name, or coalhmm change. For a peer's work, which should outlive our edits, call
    `coalhmm.bench.cached`.
    """

    @functools.wraps(function)
    def keeping(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        file = Path(inspect.getfile(function))
        code = measuring_digest(file), package_digest(), files_present(file)
        bound = inspect.signature(function).bind(*args, **kwargs)
        bound.apply_defaults()
        key = function.__qualname__, code, bound.arguments
        return cached("shared", key, lambda: function(*args, **kwargs))

    return keeping
