"""The ASMC paper's measures of accuracy, on its standard workload."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import coalhmm
from coalhmm.bench import Dataset, track_scores
from evaluation.framework import Size, shared
from simulations.workload import files as inputs
from simulations.workload import workload as paper_workload

ONE_CORE = coalhmm.Execution(threads=1)
ESTIMATES = {"mean": "Posterior mean", "map": "MAP"}
WORKLOAD = "1,024 of the 44,850 pairs and 3 replicates; `--full` has 8,192 pairs and 10."


def seeds(size: Size) -> range:
    return size.seeds(1, 3, 10)


def workload(data: Any, seed: int, size: Size, **changes: Any) -> Dataset:
    return paper_workload(data, seed, quick=size.quick, **changes)


def some_pairs(dataset: Dataset, size: Size) -> Any:
    return dataset.pairs(size(32, 1024, 8192))


@lru_cache(maxsize=1)
def _truth(seed: int, size: Size) -> tuple[Any, Any, Any]:
    array = workload("array", seed, size)
    first, second = some_pairs(array, size)
    return np.column_stack([first, second]).tolist(), array.positions, array.true_tmrca(first, second)


def decode(dataset: Dataset, size: Size, at: Any, **options: Any) -> Any:
    options |= {"pairs": _truth(dataset.seed, size)[0], "output": tuple(ESTIMATES), "execution": ONE_CORE}
    return coalhmm.decode_asmc(dataset.cohort, data=dataset.data, at=at, **options)


def standard_sites(seed: int, size: Size) -> Any:
    return _truth(seed, size)[1]


def scores_of(result: Any, seed: int, size: Size) -> pd.DataFrame:
    """A row for each point estimate. Every view of one seed is scored at the standard array's sites."""
    _, positions, truth = _truth(seed, size)
    columns = np.searchsorted(result["position"].values, positions)
    return pd.DataFrame(
        {"replicate": seed, "estimate": label, **track_scores(result[name].values.take(columns, 1), truth)}
        for name, label in ESTIMATES.items()
    )


def accuracy(dataset: Dataset, size: Size, **options: Any) -> pd.DataFrame:
    return scores_of(decode(dataset, size, standard_sites(dataset.seed, size), **options), dataset.seed, size)


@shared
def _asmc_seq(seed: int, size: Size, times: int | str, files: dict[str, Path]) -> pd.DataFrame:
    return accuracy(workload("sequence", seed, size), size, times=times, emission="csfs")


def asmc_seq(seed: int, size: Size, times: int | str) -> pd.DataFrame:
    """The paper's model for sequence data, which steps from site to site with CSFS emissions."""
    return _asmc_seq(seed, size, times, inputs())


def against(scores: pd.DataFrame, baseline: pd.DataFrame) -> pd.DataFrame:
    """Add the percentages by which each estimate's RMSE and kinship r2 exceed the baseline's."""
    return scores.assign(
        **{f"{name}_percent": 100 * (scores[name] / baseline[name] - 1) for name in ("rmse", "kinship_r2")}
    )


def by_level(table: pd.DataFrame, column: str, estimate: str, metric: str) -> list[pd.Series]:
    """The replicates of `metric` at each value of `column`."""
    own = table[table["estimate"] == ESTIMATES[estimate]]
    return [values for _, values in own.groupby(column)[metric]]
