"""Time and memory of `coalhmm ne`.

The whole command on one thread, start-up and reading included, on one simulated European genome
(OutOfAfrica_3G09) in a VCF. The point estimate and its band come from the same passes.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from evaluation.framework import Size
from simulations.size_histories import HISTORIES, genome

COMMAND = """
import sys
from coalhmm.bench.method import peak_mb
from coalhmm.cli.main import main
main(sys.argv[1:], standalone_mode=False)
print(peak_mb())
"""


def measure(size: Size) -> pd.DataFrame:
    history, rows = HISTORIES["human"](), []
    for contigs, length in size([(1, 5e6)], [(1, 5e7), (22, 3e9 // 22)]):
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder) / f"chr{number}.vcf" for number in range(1, contigs + 1)]
            for seed, path in enumerate(files, 1):
                with path.open("w") as file:
                    trees = genome(history, length, seed)
                    trees.write_vcf(file, contig_id=path.stem, position_transform="legacy")
            words = ["ne", *files, "--mutation-rate", history.mutation_rate, "--threads", 1, "--force"]
            command = [sys.executable, "-c", COMMAND, *map(str, words), "-o", f"{folder}/ne.tsv"]
            for _ in range(2 if contigs == 1 else 1):  # the first run may compile
                start = time.perf_counter()
                peak = float(subprocess.run(command, capture_output=True, check=True).stdout)
                seconds = time.perf_counter() - start
        rows.append({"Mb": round(contigs * length / 1e6), "seconds": seconds, "peak_mb": peak})
    return pd.DataFrame(rows)


def summary(table: pd.DataFrame) -> pd.DataFrame:
    return table.round({"seconds": 1, "peak_mb": 0}).rename(columns={"peak_mb": "peak MB"})
