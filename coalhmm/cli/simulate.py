"""`coalhmm simulate`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from coalhmm.cli.options import Commas, out_option, seed_option
from coalhmm.errors import InputError

SUFFIXES = (".trees", ".vcf.gz", ".map", ".demo")
_SMALL = {"sequence": {"haplotypes": 20, "length": 2e6}, "array": {"haplotypes": 100, "length": 5e6}}


@click.command()
@out_option
@click.option(
    "--data",
    type=click.Choice(list(_SMALL), case_sensitive=False),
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
@seed_option
@click.option("--force", is_flag=True, help="Replace existing files.")
def command(
    out: Path, data: str, population_size: float | None, seed: int, force: bool, **options: Any
) -> None:
    """Simulate OUT.trees, OUT.vcf.gz, OUT.map and OUT.demo.

    Without --species, --demography or --population-size, the sample is European, with hotspots.
    """
    from coalhmm.bench import Scenario, simulate, standard
    from coalhmm.bench.files import write_plink_map, write_vcf
    from coalhmm.io.histories import write_demo
    from coalhmm.io.output import check_free, replacing

    given = {name: value for name, value in options.items() if value is not None}
    if "density" in given and data != "array":
        raise InputError("--density needs --data array.")
    if population_size is not None and given.setdefault("demography", population_size) != population_size:
        raise InputError("Give --demography or --population-size, not both.")
    paths = [Path(f"{out}{suffix}") for suffix in SUFFIXES]
    for path in paths:
        check_free(path, force)
    build: Any = Scenario if given.keys() & {"species", "demography"} else standard
    dataset = simulate(build(data=data, **_SMALL[data] | given), seed)
    with ExitStack() as stack:
        trees, vcf, genetic_map, demo = (stack.enter_context(replacing(path, force)) for path in paths)
        dataset.trees.dump(trees)
        write_vcf(dataset.haplotypes, vcf)
        write_plink_map(dataset.cohort.contigs[0], genetic_map)
        write_demo(dataset.true_history, demo)
    haplotypes = dataset.haplotypes
    click.echo(
        f"Wrote {', '.join(map(str, paths))}: {haplotypes.num_haplotypes} haplotypes, "
        f"{haplotypes.num_sites:,} sites in {haplotypes.end:,} bp.\n"
        f"Decode with: --mutation-rate {dataset.mutation_rate:.6g} --map {paths[2]} --demography {paths[3]}"
    )
