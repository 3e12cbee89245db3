"""Start-up: whole commands on a small input, by the clock.

A first run compiles every kernel that it needs into an empty cache. Warm runs are the best of three.
The input is 20 haplotypes over 1 Mb; with no prior given, the command also fits one.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from coalhmm.bench import simulate, standard, write_vcf
from evaluation.framework import Size
from evaluation.framework.processes import timed_command

_RATES = "-o out.zarr --force --mutation-rate 1.65e-8 --recombination-rate 1.66e-8"
COMMANDS = {
    "The help text": "--help",
    "asmc, sequence, fitted prior": f"asmc sequence.vcf.gz --data sequence {_RATES}",
    "asmc, array": f"asmc array.vcf.gz --data array --population-size 10000 {_RATES}",
    "xsmc, fitted prior": f"xsmc sequence.vcf.gz --pairs within {_RATES}",
}


def measure(size: Size) -> pd.DataFrame:
    rows = []
    with TemporaryDirectory() as name:
        folder = Path(name)
        for data in ("sequence", "array"):
            write_vcf(
                simulate(standard(data, length=1e6, haplotypes=20), 1).haplotypes, folder / f"{data}.vcf.gz"
            )
        for index, (job, words) in enumerate(list(COMMANDS.items())[: size(2, len(COMMANDS))]):
            cache = {} if size.quick else {"NUMBA_CACHE_DIR": str(folder / f"cache{index}")}
            runs = [
                timed_command(*words.split(), folder=folder, environment=cache) for _ in range(size(2, 4))
            ]
            warm = min(runs[1:], key=lambda run: run["seconds"])
            first = float("nan") if size.quick else runs[0]["seconds"]
            rows.append(
                {
                    "job": job,
                    "first_run_seconds": first,
                    "seconds": warm["seconds"],
                    "peak_mb": warm["peak_mb"],
                }
            )
    return pd.DataFrame(rows)


def summary(table: pd.DataFrame) -> pd.DataFrame:
    return table.round(2)
