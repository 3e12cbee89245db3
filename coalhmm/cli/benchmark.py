"""`coalhmm benchmark`."""

import os
from contextlib import ExitStack
from pathlib import Path

import click

from coalhmm.cli.options import out_option
from coalhmm.errors import InputError

TABLES = ("results.csv", "summary.csv", "differences.csv")
PLOTS = ("metrics.png", "differences.png", "accuracy_time.png")


@click.command()
@click.argument("study_file", metavar="[STUDY.toml]", required=False, type=click.Path(path_type=Path))
@out_option
@click.option(
    "--jobs", type=click.IntRange(1), help="Replicates to run at once.  [default: 2, given two cores]"
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler.")
@click.option("--force", is_flag=True, help="Replace existing tables and plots.")
def command(study_file: Path | None, out: Path, jobs: int | None, scheduler: str | None, force: bool) -> None:
    """Simulate, run methods and score them, into the folder OUT.

    Without a study, compares our decoders and any installed peers on a small European sample.
    """
    from coalhmm.bench.cache import cache_folder
    from coalhmm.bench.report import paired_differences, summarise, text_report
    from coalhmm.bench.runner import run_study
    from coalhmm.bench.study import DEFAULT_STUDY, read_study
    from coalhmm.io.output import check_free, replacing

    if jobs and scheduler:
        raise InputError("Give --jobs or --scheduler, not both.")
    study = read_study(study_file or DEFAULT_STUDY)
    for name in TABLES + PLOTS:
        check_free(out / name, force)
    results = run_study(
        study,
        jobs=jobs or min(2, os.cpu_count() or 1),
        scheduler=scheduler,
        cache=(cache_folder() or out / "cache").resolve(),
    )
    summary, differences = (
        summarise(results),
        paired_differences(results, study.baseline or study.methods[0].name),
    )

    from coalhmm.plot import benchmark as plots
    from coalhmm.plot.style import save

    with ExitStack() as stack:
        for name, table in zip(TABLES, (results, summary, differences), strict=True):
            table.to_csv(stack.enter_context(replacing(out / name, force)), index=False)
    click.echo(text_report(summary, differences))
    figures = (
        plots.metrics(results),
        plots.differences(differences, results["method"]),
        plots.accuracy_against_time(summary),
    )
    for name, figure in zip(PLOTS, figures, strict=True):
        with replacing(out / name, force) as temporary:
            save(figure, temporary)
    click.echo(f"\nWrote {out / TABLES[0]}, with summaries and plots beside it.")
    if not (results["status"] == "ok").any():
        raise InputError("No method gave a result; the reasons are above.")
