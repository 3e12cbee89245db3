"""One method on one dataset: run it, score it, and keep both."""

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from coalhmm.bench.cache import cache_folder, cached, package_digest, source_digest
from coalhmm.bench.dataset import Dataset
from coalhmm.bench.genealogies import as_estimate, with_tracks
from coalhmm.bench.isolation import DEFAULT_TIMEOUT, call_isolated
from coalhmm.bench.method import Estimate, Method, Task, Unavailable, cpu_seconds, peak_mb
from coalhmm.bench.methods import known_methods
from coalhmm.bench.scoring import DEFAULT_METRICS, Scores, outputs_for, score
from coalhmm.bench.worker import TRACKS, Outcome, call
from coalhmm.data.arrays import Ints
from coalhmm.data.fingerprint import fingerprint
from coalhmm.errors import InputError

MethodLike = str | Method | Callable[..., Any]
PairsLike = int | str | tuple[Ints, Ints]
MOST_VALUES = 10**9
_BYTES_WORTH_A_SECOND = 30e6  # a larger estimate is quicker to make again than it is worth storing
_ASKED = ("first", "second", "positions")  # which a method may change
_SCORING = [Path(__file__).with_name(f"{name}.py") for name in ("scoring", "metrics", "precision", "truth")]
_READING = [Path(__file__).with_name("genealogies.py")]


def as_method(method: MethodLike) -> Method:
    if isinstance(method, Method):
        return method
    if callable(method):
        return Method(getattr(method, "__name__", "method"), method)
    if method not in known_methods():
        raise InputError(f"There is no method {method!r}. Choose from {', '.join(sorted(known_methods()))}.")
    return known_methods()[method]


def check_parameters(method: Method, parameters: Mapping[str, Any]) -> None:
    try:
        inspect.signature(method.run).bind(None, **parameters)
    except TypeError as error:
        own = ", ".join(list(inspect.signature(method.run).parameters)[1:]) or "none"
        raise InputError(f"Method {method.name}: {error}. Its parameters: {own}.") from None


def _identity(method: Method) -> Any:
    """What a method's results depend on besides its input; None if that cannot be known."""
    module = sys.modules.get(method.run.__module__)
    shipped = known_methods().get(method.name)
    source = Path(str(getattr(module, "__file__", "")))
    if method.version is not None:
        return [method.name, method.version(), source_digest([source] * source.is_file() + _READING)]
    # A user's own function may depend on anything, so it is cached only if it states a version.
    return [method.name, package_digest()] if shipped and shipped.run is method.run else None


@dataclass(frozen=True)
class _GivingTracks:
    """A method's function, with any trees that it returns read after its clock has stopped."""

    run: Callable[..., Any]

    def __call__(self, task: Task, /, **parameters: Any) -> Estimate:
        asked, start = replace(task, **{name: getattr(task, name).copy() for name in _ASKED}), cpu_seconds()
        estimate = as_estimate(self.run(task, **parameters))
        if estimate.trees is not None:
            task.seconds = cpu_seconds() - start if task.seconds is None else task.seconds
            task.peak_mb = task.peak_mb or peak_mb()
        return with_tracks(estimate, asked)


@dataclass(frozen=True, eq=False)
class _Trial:
    method: Method
    task: Task
    parameters: Mapping[str, Any]
    isolate: bool
    folder: Path | None
    key: str | None
    skipped: str | None

    def outcome(self, timeout: float = DEFAULT_TIMEOUT) -> Outcome:
        if self.skipped:
            return Outcome(f"skipped: {self.skipped}")

        def compute() -> Outcome:
            job = replace(self.method, run=_GivingTracks(self.method.run)), self.task, self.parameters
            return call_isolated(*job, timeout) if self.isolate else call(*job)

        if self.key is None:
            return compute()
        return cached("estimates", self.key, compute, folder=self.folder, keep=_worth_keeping)


def _worth_keeping(outcome: Outcome) -> bool:
    size = sum(getattr(getattr(outcome.estimate, name), "nbytes", 0) for name in TRACKS)
    return outcome.ok and size < _BYTES_WORTH_A_SECOND * (outcome.seconds + outcome.preparation_seconds)


def _trial(
    dataset: Dataset,
    given: MethodLike,
    parameters: Mapping[str, Any],
    pairs: PairsLike,
    outputs: Sequence[str],
    max_time: float,
    isolate: bool | None,
    folder: Path | None,
) -> _Trial:
    method, folder = as_method(given), folder or cache_folder()
    check_parameters(method, parameters)
    first, second = pairs if isinstance(pairs, tuple) else dataset.pairs(pairs)
    if set(outputs) & set(TRACKS) and len(first) * len(dataset.positions) > MOST_VALUES:
        raise InputError(
            f"{len(first):,} pairs at {len(dataset.positions):,} positions are too many to hold; the limit "
            f"on their product is {MOST_VALUES:,}. Score fewer pairs."
        )
    task = Task(
        cohort=replace(dataset.cohort, source="the simulation"),
        data=dataset.data,
        first=first,
        second=second,
        positions=dataset.positions,
        outputs=tuple(sorted(set(outputs))),
        max_time=float(max_time),
        seed=dataset.seed,
    )
    isolate = method.version is not None if isolate is None else isolate
    key = skipped = None
    try:
        if dataset.data not in method.data:
            raise Unavailable(f"needs {method.data[0]} data")
        if not len(dataset.positions):
            raise Unavailable("the simulation has no variable site")
        if (identity := _identity(method)) is not None and folder is not None:
            key = fingerprint(identity, parameters, replace(task, folder=None), isolate)  # type: ignore[arg-type]
    except Unavailable as reason:
        skipped = str(reason)
    return _Trial(method, task, parameters, isolate, folder, key, skipped)


def run_method(
    dataset: Dataset,
    method: MethodLike,
    parameters: Mapping[str, Any] | None = None,
    *,
    pairs: PairsLike = 256,
    outputs: Sequence[str] = ("mean",),
    max_time: float = 200.0,
    isolate: bool | None = None,
    cache: Path | None = None,
) -> Outcome:
    """A method's estimate at `dataset.positions`. An absent or failing method gives a status, not an error.

    Args:
        method: A name from `known_methods()`, a `Method`, or a function of a `Task`.
        pairs: What `Dataset.pairs` takes, or the first and second haplotypes.
        outputs: Fields of `Estimate` to ask for.
        isolate: Run in a new process, which also measures memory. By default, only outside programs are.
        cache: A folder that keeps results; by default the one named by `COALHMM_CACHE`, if any.
    """
    return _trial(dataset, method, parameters or {}, pairs, outputs, max_time, isolate, cache).outcome()


def evaluate(
    dataset: Dataset,
    method: MethodLike,
    parameters: Mapping[str, Any] | None = None,
    *,
    pairs: PairsLike = 256,
    metrics: Sequence[str] = DEFAULT_METRICS,
    max_time: float = 200.0,
    isolate: bool | None = None,
    cache: Path | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Scores:
    """`run_method`, scored against the truth. An isolated run fails after `timeout` seconds."""
    trial = _trial(dataset, method, parameters or {}, pairs, outputs_for(metrics), max_time, isolate, cache)

    def compute() -> Scores:
        return score(trial.outcome(timeout), dataset, trial.task.first, trial.task.second, metrics, max_time)

    if trial.key is None:
        return compute()
    trees = dataset.trees
    edges = trees.edges_left, trees.edges_right, trees.edges_parent, trees.edges_child
    truth = trees.nodes_time, edges, dataset.switches, dataset.true_history
    key = trial.key, truth, metrics, source_digest(_SCORING)
    return cached("scores", key, compute, folder=trial.folder, keep=lambda scores: scores.status == "ok")
