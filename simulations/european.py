"""The ASMC paper's workload. Modules that ask for the same seed share one simulation."""

from typing import Any

from coalhmm.bench import Data, Dataset, simulate, standard

TOY = {"haplotypes": 40, "length": 2e6}


def european(data: Data, seed: int, *, quick: bool = False, **changes: Any) -> Dataset:
    """300 haplotypes over 30 Mb, or a toy of it. `data` and `density` do not change the trees."""
    return simulate(standard(data, **changes | (TOY if quick else {})), seed)
