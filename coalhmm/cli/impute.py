"""`coalhmm impute`."""

from pathlib import Path
from typing import Any

import click

from coalhmm.cli.options import out_option, say_written
from coalhmm.cli.work import check_outputs

_INPUT = click.Path(exists=True, path_type=Path)


@click.command("impute")
@click.argument("target", nargs=-1, required=True, type=_INPUT)
@click.option(
    "--panel", required=True, multiple=True, type=_INPUT, help="Phased genotypes; repeat for more contigs."
)
@out_option
@click.option(
    "--map", "genetic_map", multiple=True, type=_INPUT, help="Genetic map; repeat for more contigs."
)
@click.option(
    "--map-units", type=click.Choice(["cM", "M"], case_sensitive=False), help="If the map leaves doubt."
)
@click.option("--recombination-rate", type=float, metavar="X", help="Per base per generation.")
@click.option("--species", metavar="ID", help="Take the recombination rate from stdpopsim, as for HomSap.")
@click.option("--demography", metavar="FILE|MODEL[:POP]", help="The size history.  [default: a fitted size]")
@click.option("--population-size", type=float, metavar="N", help="A constant diploid size.")
@click.option("--samples", type=_INPUT, help="Use these samples of the target, one a line.")
@click.option("--panel-samples", type=_INPUT, help="Use these samples of the panel.")
@click.option("--region", metavar="CONTIG[:FIRST-LAST]", help="Use this stretch.")
@click.option(
    "--genotype-error", type=float, default=1e-3, show_default=True, help="Chance of a miscalled allele."
)
@click.option("--threads", type=int, help="[default: every core]")
@click.option("--force", is_flag=True, help="Replace an existing file.")
@click.option("--quiet", is_flag=True, help="Show no progress.")
def command(
    target: tuple[Path, ...],
    panel: tuple[Path, ...],
    out: Path,
    genetic_map: tuple[Path, ...],
    samples: Path | None,
    panel_samples: Path | None,
    region: str | None,
    genotype_error: float,
    threads: int | None,
    force: bool,
    quiet: bool,
    **rates: Any,
) -> None:
    """Fill a phased target's missing and untyped SNPs from a panel; write a VCF with dosages."""
    from coalhmm.analyses.imputation import impute, vcf
    from coalhmm.io.load import load
    from coalhmm.run.execution import Execution

    vcf.mode_of(out)
    check_outputs([out], force)
    execution = Execution(
        threads=Execution().threads if threads is None else threads, force=force, progress=not quiet
    )
    typed = load(target, samples=samples, region=region, find_gaps=False)
    reference = load(
        panel,
        samples=panel_samples,
        region=region,
        find_gaps=False,
        genetic_map=list(genetic_map) or None,
        **rates,
    )
    impute(typed, reference, genotype_error=genotype_error, out=out, execution=execution)
    say_written(out, execution)
