"""Every path through the decoders, on an input and on one ten times as long.

Processor time of whole calls on one core, the better of two, for 128 pairs of ASMC or 8 of XSMC.
`growth` is the time at ten times the length over the time at one: 10 is linear.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import coalhmm
from coalhmm import Cohort, Mask
from coalhmm.bench import Dataset, perturb
from evaluation.framework import Size
from simulations.repeats import repeated
from simulations.species import sequences


def _scaffolds(dataset: Dataset, length: int = 10_000) -> Cohort:
    whole, matrix = dataset.cohort.contigs[0], dataset.haplotypes.matrix()
    positions, contigs = whole.haplotypes.positions, []
    for start in range(0, int(whole.haplotypes.end), length):
        own = slice(*np.searchsorted(positions, [start, start + length]))
        piece = coalhmm.Haplotypes.from_matrix(
            matrix[own], positions[own], contig=str(start), span=(start, start + length)
        )
        contigs.append(replace(whole, haplotypes=piece))
    return replace(dataset.cohort, contigs=tuple(contigs))


def _own_masks(dataset: Dataset) -> Cohort:
    """Each sample lacks a tenth of its bases, in stretches of 500."""
    data, rng = dataset.haplotypes, np.random.default_rng(1)
    starts = rng.integers(0, int(data.end), (len(data.samples.names), int(data.end) // 5000))
    uncalled = {sample: Mask.of(own, own + 500) for sample, own in enumerate(starts)}
    return replace(dataset, haplotypes=replace(data, uncalled=uncalled)).cohort


def _plain(dataset: Dataset) -> Cohort:
    return dataset.cohort


# Species, how to make the cohort, options, and the decoders that have the path.
BOTH = ("asmc", "xsmc")
PATHS: dict[str, tuple[str, Callable[[Dataset], Cohort], dict[str, Any], tuple[str, ...]]] = {
    "mean at every site": ("Human", _plain, {}, BOTH),
    "one pair": ("Human", _plain, {"pairs": 1}, BOTH),
    "every 100 bases": ("Human", _plain, {"at": 100}, BOTH),
    "sums": ("Human", _plain, {"output": "sums"}, BOTH),
    "quantiles": ("Human", _plain, {"output": "quantiles"}, BOTH),
    "posterior": ("Human", _plain, {"output": "posterior"}, BOTH),
    "map": ("Human", _plain, {"output": "map"}, BOTH),
    "log likelihood": ("Human", _plain, {"output": "loglik"}, BOTH),
    "Viterbi": ("Human", _plain, {"output": "viterbi"}, ("asmc",)),
    "sums by genotype": ("Human", _plain, {"output": "genotype_sums"}, ("asmc",)),
    "CSFS emissions": ("Human", _plain, {"emission": "csfs"}, ("asmc",)),
    "640 intervals": ("Human", _plain, {"times": 640}, ("asmc",)),
    "scaffolds of 10 kb": ("Human", _scaffolds, {}, BOTH),
    "30% of calls missing": ("Human", lambda own: perturb.missing_calls(own, 0.3).cohort, {}, BOTH),
    "a mask for each sample": ("Human", _own_masks, {}, BOTH),
    "Drosophila": ("Drosophila", _plain, {}, BOTH),
}


def _seconds(method: str, cohort: Cohort, options: dict[str, Any]) -> float:
    own = {"data": "sequence", "pairs": 128} if method == "asmc" else {"pairs": 8}
    decode, start = getattr(coalhmm, f"decode_{method}"), time.process_time()
    decode(cohort, **own | options, execution=coalhmm.Execution(threads=1))
    return time.process_time() - start


def measure(size: Size) -> pd.DataFrame:
    rows = []
    for path, (species, make, options, methods) in PATHS.items():
        base = sequences(species, 7, 32, size(0.02, 1.0))
        small, large = make(base), make(repeated(base, size(2, 10) * base.haplotypes.end))
        for method in methods:
            short, long = (min(_seconds(method, own, options) for _ in range(2)) for own in (small, large))
            row = {"method": method, "path": path, "mb": base.haplotypes.end / 1e6, "seconds": short}
            rows.append(row | {"long_seconds": long, "growth": long / short})
    table = pd.DataFrame(rows).sort_values("method", kind="stable")
    return table.assign(
        over_plain=table["long_seconds"] / table.groupby("method")["long_seconds"].transform("first")
    )


def summary(table: pd.DataFrame) -> pd.DataFrame:
    return table.round(3)
