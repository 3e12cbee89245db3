"""Every command on 100 haplotypes over 3 Mb, and over ten times that.

Whole processes by the clock, on one thread, with compiled kernels at hand. Plots are drawn.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from coalhmm.bench import simulate, standard, write_plink_map, write_vcf
from evaluation.framework import Size
from evaluation.framework.processes import timed_command
from simulations.repeats import repeated

_MODEL = "--map in.map --population-size 12000 --threads 1 --force"
_ARRAY, _SEQUENCE = f"array.vcf.gz --data array {_MODEL}", f"sequence.vcf.gz --mutation-rate 1.65e-8 {_MODEL}"
COMMANDS = {
    "inspect": "inspect sequence.vcf.gz --map in.map",
    "asmc, array, 4,950 pairs": f"asmc {_ARRAY} -o array.zarr",
    "asmc, sequence, 50 pairs": f"asmc {_SEQUENCE} --data sequence --pairs within -o sequence.zarr",
    "joint, sequence, 50 pairs": f"joint {_SEQUENCE} --data sequence --pairs within -o joint.zarr",
    "map": "map sequence.vcf.gz --mutation-rate 1.65e-8 --force -o learnt.map",
    "xsmc, 50 pairs": f"xsmc {_SEQUENCE} --pairs within -o xsmc.zarr",
    "export, 50 pairs": "export sequence.zarr -o out.tsv --force",
    "plot": "plot sequence.zarr -o out.png --force",
    "ibd": f"ibd {_ARRAY} --max-time 200 -o ibd.tsv",
    "scan": f"scan {_ARRAY} --max-time 150 -o scan.tsv",
    "annotate": f"annotate {_SEQUENCE} --data sequence -o annotation",
    "ne, 50 diploids": "ne sequence.vcf.gz --mutation-rate 1.65e-8 --threads 1 --force -o ne.tsv",
}


def measure(size: Size) -> pd.DataFrame:
    length, haplotypes = size((3e5, 20), (3e6, 100))
    runs: dict[str, list[dict[str, float]]] = {job: [] for job in list(COMMANDS)[: size(2, len(COMMANDS))]}
    with TemporaryDirectory() as name:
        folder = Path(name)
        for scale in size((1, 2), (1, 1, 10)):  # the first round compiles
            for data in ("array", "sequence"):
                own = repeated(
                    simulate(standard(data, length=length, haplotypes=haplotypes), 7), scale * length
                )
                write_vcf(own.haplotypes, folder / f"{data}.vcf.gz")
            write_plink_map(own.cohort.contigs[0], folder / "in.map")
            for job, found in runs.items():
                found.append(timed_command(*COMMANDS[job].split(), folder=folder))
    return pd.DataFrame(
        {
            "job": job,
            "seconds": short["seconds"],
            "long_seconds": long["seconds"],
            "long_peak_mb": long["peak_mb"],
        }
        for job, (*_, short, long) in runs.items()
    )


def summary(table: pd.DataFrame) -> pd.DataFrame:
    return table.round(1)
