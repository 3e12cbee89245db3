"""`coalhmm impute`."""

from pathlib import Path
from typing import Any

import click

import coalhmm
from coalhmm.cli import options
from coalhmm.cli.delivery import delivering
from coalhmm.cli.inputs import cohort_options
from coalhmm.cli.options import FILE

_INPUT = click.Path(exists=True, path_type=Path)


@click.command("impute")
@click.option(
    "--panel", required=True, multiple=True, type=_INPUT, help="Phased genotypes; repeat for more contigs."
)
@click.option("--panel-samples", type=FILE, help="Use these samples of the panel.")
@options.out
@cohort_options
@options.genotype_error
@options.execution
def command(panel: tuple[Path, ...], panel_samples: Path | None, open_cohort: Any, **given: Any) -> None:
    """Fill a phased INPUT's missing and untyped SNPs from a panel; write a VCF with dosages.

    Masks say which of INPUT's calls to believe. The SNPs outside them are imputed like any other.
    """
    no_masks = dict.fromkeys(("keep_mask", "exclude_mask", "sample_keep_masks", "sample_exclude_masks"))
    no_map = dict.fromkeys(("genetic_map", "map_units", "recombination_rate"))
    with delivering([given["out"]], given["execution"], kind="files") as job:
        reference = open_cohort(source=panel, samples=panel_samples, **no_masks)
        coalhmm.impute(open_cohort(**no_map), reference, **given, store=job.store)
