"""FastSMC (Nait Saada et al. 2020), from the package asmc-asmc, with segments ranked by its IBD score."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.bench.files import one_based
from coalhmm.bench.method import Estimate, Method, Task
from coalhmm.bench.methods.asmc_reference import grid_of, version, write_inputs
from coalhmm.bench.methods.ibd import require_segments
from coalhmm.data.haplotypes import Haplotypes


def _read(path: Path, haplotypes: Haplotypes) -> Any:
    import pandas as pd

    found = pd.read_table(
        path, names=range(11), dtype={1: str, 2: int, 4: str, 5: int, 7: int, 8: int, 10: float}
    )
    samples, shift = pd.Index(haplotypes.samples.names), haplotypes.origin - 1
    columns = {
        "first": 2 * samples.get_indexer(found[1]) + found[2] - 1,
        "second": 2 * samples.get_indexer(found[4]) + found[5] - 1,
        "start": found[7] + shift,
        "end": found[8] + shift + 1,
        "score": found[10],
    }
    return pd.DataFrame(columns)


def run(
    task: Task,
    *,
    min_cm: float | None = None,
    word: int = 32,
    hashing: bool = True,
    times: int | Sequence[float] | None = None,
    limits: Sequence[int] = (),
) -> Estimate:
    """Its time includes reading the haplotypes, which it does while it hashes them.

    Args:
        min_cm, word: Its shortest match, and the markers that it hashes together. Its own defaults, 1.5 and
            64, miss most segments older than 50 generations.
        times: As for ASMC.
        limits: Further values of `max_time` to run with the same tables. Their segments go to `extra`.
    """
    from asmc.asmc import DecodingParams, FastSMC

    require_segments(task)
    haplotypes, limits = task.contig.haplotypes, sorted({round(task.max_time), *limits})
    prefix, quantities = write_inputs(task, np.union1d(grid_of(times, task.history), limits))
    at, morgans = (
        one_based(haplotypes, haplotypes.positions),
        task.contig.genetic_map.at(haplotypes.positions),
    )
    np.savetxt(f"{prefix}.map", np.column_stack([at, 0 * at, 100 * morgans]), ["%d", "%d", "%.10f"], "\t")
    found = {}
    for limit in limits:
        options = DecodingParams(prefix, quantities, str(task.folder / f"out{limit}"), FastSMC=True)
        options.time, options.min_m = limit, min_cm or min(0.5, 60 / limit)
        options.hashing, options.hashingWordSize = hashing, word
        options.doPerPairMAP = options.doPerPairPosteriorMean = False
        options.useKnownSeed, options.useAncestral = True, haplotypes.ancestral
        options.validateParamsFastSMC()
        with task.timed():
            FastSMC(options).run()
        (output,) = task.folder.glob(f"out{limit}.*.ibd.gz")
        found[str(limit)] = _read(output, haplotypes)
    return Estimate(segments=found[str(round(task.max_time))], extra=found)


METHOD = Method("fastsmc", run, data=("array",), version=version)
