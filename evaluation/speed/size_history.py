"""Time and memory of `coalhmm ne`.

The whole command on one thread, with start-up and reading but no plot, on one simulated European genome
(OutOfAfrica_3G09) in VCFs. The point estimate and its band come from the same passes.
"""

import tempfile
from pathlib import Path

import pandas as pd

from evaluation.framework import Size
from evaluation.framework.processes import timed_command
from simulations.size_histories import HISTORIES, genome


def measure(size: Size) -> pd.DataFrame:
    history, rows = HISTORIES["human"](), []
    options = "--mutation-rate", history.mutation_rate, "--threads", 1, "--no-plot", "--force", "-o", "ne.tsv"
    for contigs, length in size([(1, 5e6)], [(1, 5e7), (22, 3e9 // 22)]):
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder) / f"chr{number}.vcf" for number in range(1, contigs + 1)]
            for seed, path in enumerate(files, 1):
                with path.open("w") as file:
                    genome(history, length, seed).write_vcf(
                        file, contig_id=path.stem, position_transform="legacy"
                    )
            for _ in range(2 if contigs == 1 else 1):  # the first run may compile
                cost = timed_command("ne", *files, *options, folder=Path(folder))
        rows.append({"Mb": round(contigs * length / 1e6)} | cost)
    return pd.DataFrame(rows)


def summary(table: pd.DataFrame) -> pd.DataFrame:
    return table.round(1).rename(columns={"cpu_seconds": "CPU seconds", "peak_mb": "peak MB"})
