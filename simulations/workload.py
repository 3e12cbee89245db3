"""The workload of the ASMC paper and of the speed tables: 300 European haplotypes over 30 Mb.

By default it is the standard scenario, which needs no file. `COALHMM_PAPER_HISTORY` and
`COALHMM_PAPER_MAP` name a size history and a map of chromosome 2 to use instead, such as the ASMC
paper's own: SMC++'s CEU history and the HapMap map.
"""

import os
from pathlib import Path
from typing import Any

from coalhmm.bench import Data, Dataset
from simulations.european import european

_VARIABLES = {"demography": "COALHMM_PAPER_HISTORY", "genetic_map": "COALHMM_PAPER_MAP"}


def files() -> dict[str, Path]:
    return {name: Path(os.environ[key]) for name, key in _VARIABLES.items() if os.environ.get(key)}


def description() -> str:
    return " + ".join(path.name for path in files().values()) or "standard scenario"


def workload(data: Data, seed: int, *, quick: bool = False, **changes: Any) -> Dataset:
    given = {name: str(path) for name, path in files().items()}
    return european(
        data, seed, quick=quick, contig="2" if "genetic_map" in given else None, **given, **changes
    )
