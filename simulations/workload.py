"""The workload of the ASMC paper and of the speed tables: 300 European haplotypes over 30 Mb.

It has the paper's own history and map: SMC++'s CEU and HapMap's chromosome 2. Where those public files are
absent, the standard scenario stands in.
"""

from pathlib import Path
from typing import Any

from coalhmm.bench import Data, Dataset
from simulations import public_files
from simulations.european import european

_FILES = {"demography": "smc/CEU.demo", "genetic_map": "maps/chr2.b37.gmap.gz"}


def files() -> dict[str, Path]:
    return dict(zip(_FILES, public_files.find(*_FILES.values()), strict=False))


def description() -> str:
    return " + ".join(path.name for path in files().values()) or "standard scenario"


def workload(data: Data, seed: int, *, quick: bool = False, **changes: Any) -> Dataset:
    given = {name: str(path) for name, path in files().items()}
    return european(
        data, seed, quick=quick, contig="2" if "genetic_map" in given else None, **given, **changes
    )
