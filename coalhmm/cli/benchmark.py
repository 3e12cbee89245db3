"""`coalhmm benchmark`."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from coalhmm import plot
from coalhmm.cli import options
from coalhmm.cli.delivery import delivering
from coalhmm.cli.options import PATH
from coalhmm.errors import InputError
from coalhmm.run.execution import Execution

TABLES = ("results.csv", "summary.csv", "differences.csv")
PLOTS = ("metrics.png", "differences.png", "accuracy_time.png")


@click.command()
@click.argument("study_file", metavar="[STUDY.toml]", required=False, type=PATH)
@options.out
@click.option(
    "--jobs", type=click.IntRange(1), help="Replicates to run at once.  [default: 2, given two cores]"
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler.")
@options.force
def command(
    study_file: Path | None, out: Path, jobs: int | None, scheduler: str | None, execution: Execution
) -> None:
    """Simulate, run methods and score them, into the folder OUT.

    Without a study, compares our decoders and any installed peers on a small European sample.
    """
    from coalhmm.bench.cache import cache_folder
    from coalhmm.bench.report import paired_differences, summarise, text_report
    from coalhmm.bench.runner import run_study
    from coalhmm.bench.study import DEFAULT_STUDY, read_study
    from coalhmm.io.tables import write_table

    if jobs and scheduler:
        raise InputError("Give --jobs or --scheduler, not both.")
    study = read_study(study_file or DEFAULT_STUDY)
    paths = [out / name for name in TABLES + PLOTS]
    with delivering(paths, replace(execution, progress=False)) as job:
        cache = (cache_folder() or out / "cache").resolve()
        results = run_study(study, jobs=jobs or min(2, os.cpu_count() or 1), scheduler=scheduler, cache=cache)
        summary = summarise(results)
        differences = paired_differences(results, study.baseline or study.methods[0].name)
        click.echo(text_report(summary, differences))

        from coalhmm.plot import benchmark as plots

        figures = (
            plots.metrics(results),
            plots.differences(differences, results["method"]),
            plots.accuracy_against_time(summary),
        )
        writers: list[Any] = [
            partial(write_table, table, digits=17) for table in (results, summary, differences)
        ]
        writers += [partial(plot.save, figure) for figure in figures]
        provenance = {"study": (study_file or DEFAULT_STUDY).read_text("utf-8-sig"), "seed": study.seed}
        job.publish(dict(zip(paths, writers, strict=True)), provenance)
    click.echo(f"\nWrote {out / TABLES[0]}, with summaries and plots beside it.")
    if not (results["status"] == "ok").any():
        raise InputError("No method gave a result; the reasons are above.")
