"""`coalhmm simulate`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from coalhmm import bench
from coalhmm.cli import options
from coalhmm.cli.delivery import delivering
from coalhmm.cli.options import Commas, choice
from coalhmm.errors import InputError
from coalhmm.run.execution import Execution

SUFFIXES = (".trees", ".vcf.gz", ".map", ".demo")
_SMALL = {"sequence": {"haplotypes": 20, "length": 2e6}, "array": {"haplotypes": 100, "length": 5e6}}


@click.command()
@options.out
@click.option(
    "--data",
    type=choice(*_SMALL),
    default="sequence",
    show_default=True,
    help="Write every variant to the VCF, or an array's.",
)
@click.option("--haplotypes", type=int, help="Twice the individuals.  [default: 20; 100 for an array]")
@click.option("--length", type=float, metavar="BP", help="[default: 2e6; 5e6 for an array]")
@click.option("--species", metavar="ID", help="A stdpopsim species, which gives a size and both rates.")
@click.option(
    "--demography", metavar="FILE|MODEL[:POP]", help="A history, a demes file or a stdpopsim model."
)
@click.option("--population-size", type=float, help="A constant diploid size.")
@click.option("--populations", type=Commas(str), help="Where to sample, in equal shares.")
@click.option("--mutation-rate", type=float, help="Per base and generation.")
@click.option("--recombination-rate", type=float, help="The flat rate, or the mean of a hotspot map.")
@click.option("--map", "genetic_map", metavar="FILE|ID|hotspots|flat", help="The genetic map.")
@click.option("--contig", help="The chromosome of the species or the map.")
@click.option("--start", type=float, metavar="BP", help="Where on the map to begin.")
@click.option("--density", type=float, help="Array sites per Mb.  [default: 225]")
@options.seed
@options.force
def command(
    out: Path, data: str, population_size: float | None, seed: int, execution: Execution, **chosen: Any
) -> None:
    """Simulate OUT.trees, OUT.vcf.gz, OUT.map and OUT.demo.

    Without --species, --demography or --population-size, the sample is European, with hotspots.
    """
    from coalhmm.io.history_files import write_demo

    given = {name: value for name, value in chosen.items() if value is not None}
    if "density" in given and data != "array":
        raise InputError("--density needs --data array.")
    if population_size is not None and given.setdefault("demography", population_size) != population_size:
        raise InputError("Give --demography or --population-size, not both.")
    paths = [Path(f"{out}{suffix}") for suffix in SUFFIXES]
    with delivering(paths, execution, kind="files") as job:
        build: Any = bench.Scenario if given.keys() & {"species", "demography"} else bench.standard
        dataset = bench.simulate(build(data=data, **_SMALL[data] | given), seed)
        haplotypes, contig = dataset.haplotypes, dataset.cohort.contigs[0]
        writers: Any = partial(bench.write_vcf, haplotypes), partial(bench.write_plink_map, contig)
        writers = dataset.trees.dump, *writers, partial(write_demo, dataset.true_history)
        job.publish(dict(zip(paths, writers, strict=True)))
    click.echo(
        f"{haplotypes.num_haplotypes} haplotypes, {haplotypes.num_sites:,} sites in {haplotypes.end:,} bp.\n"
        f"Decode with: --mutation-rate {dataset.mutation_rate:.6g} --map {paths[2]} --demography {paths[3]}"
    )
