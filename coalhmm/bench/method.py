"""What a method is given and what it gives back. A method is a function from `Task` to `Estimate`."""

import os
import resource
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.bench.dataset import Data
from coalhmm.data.arrays import Array, Ints
from coalhmm.data.cohort import Cohort, Contig
from coalhmm.data.history import Prior, SizeHistory

LEVELS = {"lower": 0.025, "median": 0.5, "upper": 0.975}  # of the outputs that are quantiles
_reused_seconds = 0.0


class Unavailable(Exception):
    """The method is not installed, or does not apply to this task. The message says which."""


def cpu_seconds() -> float:
    """Used so far by this process and by the programs that it has run."""
    usages = resource.getrusage(resource.RUSAGE_SELF), resource.getrusage(resource.RUSAGE_CHILDREN)
    return _reused_seconds + sum(usage.ru_utime + usage.ru_stime for usage in usages)


def count_reused(seconds: float) -> None:
    """Add the time of a program whose output was kept, so that a method costs the same with a cache."""
    global _reused_seconds
    _reused_seconds += seconds


def peak_mb(*, programs_only: bool = False) -> float:
    """The most memory held so far by this process or by a program that it has run."""
    own, programs = (
        resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    if sys.platform == "linux":  # where a process inherits its parent's ru_maxrss, but not its VmHWM
        own = 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
        programs *= 1024
    return (programs if programs_only else max(own, programs)) / 1e6


def nearest(sites: Array, positions: Array) -> Ints:
    """For methods that report only at their own sorted `sites`: the one nearest each position."""
    return np.searchsorted((sites[1:] + sites[:-1]) / 2, positions)


@dataclass(eq=False, kw_only=True)
class Task:
    """One job for a method, to be run on one core. It holds no truth.

    Attributes:
        cohort: One contig of diploids, with the rates and the prior that the method is told.
        first, second: The haplotypes of each pair.
        positions: Where to report, in the cohort's coordinates.
        outputs: The fields of `Estimate` that will be scored. Give those that the method can.
        max_time: The age in generations under which a pair counts as IBD.
        folder: An empty scratch folder, removed afterwards.
        seconds: CPU time of decoding, if the method measures it apart from its preparation (see `timed`).
        peak_mb: The method's memory, if an adapter has to keep its own work out of the measure.
    """

    cohort: Cohort
    data: Data
    first: Ints
    second: Ints
    positions: Array
    outputs: tuple[str, ...] = ("mean",)
    max_time: float = 200.0
    seed: int = 1
    folder: Path = Path()
    seconds: float | None = None
    peak_mb: float | None = None

    @property
    def contig(self) -> Contig:
        return self.cohort.contigs[0]

    @property
    def mutation_rate(self) -> float:
        return self.contig.mutation_map.mean_rate

    @property
    def recombination_rate(self) -> float:
        """The mean over the contig, for methods that take no map."""
        start, end = self.contig.haplotypes.start, self.contig.haplotypes.end
        return float((self.contig.genetic_map.at(end) - self.contig.genetic_map.at(start)) / (end - start))

    @property
    def history(self) -> SizeHistory:
        """For methods that take one history: that of the most pairs."""
        prior = self.cohort.prior
        if not isinstance(prior, Prior):
            raise Unavailable("needs a size history")
        which = prior.history_of(self.first, self.second).tolist()
        return prior.histories[max(set(which), key=which.count)]

    @contextmanager
    def timed(self) -> Iterator[None]:
        """Marks decoding. The rest of the call (files, tables, compilation) counts as preparation."""
        start = cpu_seconds()
        yield
        self.seconds = (self.seconds or 0.0) + cpu_seconds() - start


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimate:
    """Any of these. Tracks are (pairs, positions) arrays, and times are generations.

    Attributes:
        mean: The track of the method's own point estimate; the posterior mean, if it has one.
        map, median: Tracks of other point estimates.
        geometric_mean: The track of exp(posterior mean of ln T).
        lower, upper: Tracks of the central 95% credible interval.
        ibd: A track that is higher where the TMRCA is more likely under `max_time`.
        segments: IBD calls, a `pandas.DataFrame` with the haplotype numbers `first` and `second`
            (in either order, and of any pairs), half-open `start` and `end`, and a `score` above 0.
        history: An estimate of the size history.
        trees: A `tskit.TreeSequence`, or several as posterior samples, with the haplotypes as its samples.
            They give whichever tracks are not set.
        extra: Anything else, unscored, such as posterior sums.
    """

    mean: Array | None = None
    map: Array | None = None
    median: Array | None = None
    geometric_mean: Array | None = None
    lower: Array | None = None
    upper: Array | None = None
    ibd: Array | None = None
    segments: Any = None
    history: SizeHistory | None = None
    trees: Any = None
    extra: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Method:
    """A named adapter. Every `Method` in a file of `coalhmm/bench/methods/` is found by its name.

    Attributes:
        run: `run(task, **parameters) -> Estimate`. A bare track stands for `Estimate(mean=track)`,
            and one or more tree sequences for `Estimate(trees=...)`.
        data: The kinds of data that it applies to.
        version: Marks an outside program: it returns what identifies the installed one (text or
            `Path`s), or raises `Unavailable`. Such a method's estimates stay cached until that or its
            adapter's file changes. Without it, a change anywhere in coalhmm reruns the method.
    """

    name: str
    run: Callable[..., Any]
    data: tuple[Data, ...] = ("array", "sequence")
    version: Callable[[], Any] | None = None


def find_python(variable: str, packages: str) -> Path:
    """The Python, named by an environment variable, of a peer that needs an environment of its own."""
    python = Path(os.environ.get(variable, ""))
    if not python.is_file():
        raise Unavailable(f"not installed: set {variable} to a Python that has {packages}")
    return python.absolute()


def find_program(name: str, variable: str) -> Path:
    """The file that the environment variable names, or else the program on PATH."""
    found = os.environ.get(variable) or shutil.which(name)
    if not found or not Path(found).is_file():
        raise Unavailable(f"not installed: put {name} on PATH or set {variable}")
    return Path(found)


def run_program(command: Sequence[Any], folder: Path) -> str:
    """Run a program in `folder`, with no shell, and return what it printed."""
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode:
        last = (done.stderr or done.stdout).decode(errors="replace").strip().splitlines()[-1:]
        raise RuntimeError(f"{Path(words[0]).name} ended with status {done.returncode}. {''.join(last)}")
    return done.stdout.decode(errors="replace")
