"""`coalhmm benchmark`."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from coalhmm.cli import options
from coalhmm.cli.delivery import delivering, end_shard
from coalhmm.cli.options import PATH
from coalhmm.errors import InputError
from coalhmm.io.output import check_free
from coalhmm.run.execution import Execution

TABLES = ("results.csv", "summary.csv", "differences.csv")
FIGURES = [
    f"{name}.{form}" for name in ("metrics", "differences", "accuracy_time") for form in ("png", "pdf", "svg")
]
FOR_READERS = ("report.html", "tables.tex", *FIGURES)


@click.command()
@click.argument("study_file", metavar="[STUDY.toml]", required=False, type=PATH)
@options.out
@click.option(
    "--jobs", type=click.IntRange(1), help="Replicates to run at once.  [default: 2, given two cores]"
)
@click.option("--shard", type=options.shard, metavar="I/N", help="Run only part I (from 1) of N.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler.")
@options.force
def command(
    study_file: Path | None,
    out: Path,
    jobs: int | None,
    shard: tuple[int, int] | None,
    scheduler: str | None,
    execution: Execution,
) -> None:
    """Simulate, run methods and score them, into the folder OUT.

    Without a study, compares our decoders and any installed peers on a small European sample.
    """
    from coalhmm.bench.cache import cache_folder
    from coalhmm.bench.runner import run_shard, study_tables
    from coalhmm.bench.study import DEFAULT_STUDY, read_study
    from coalhmm.io.results import unfinished
    from coalhmm.io.tables import write_table
    from coalhmm.run.workshop import Workshop

    if jobs and scheduler:
        raise InputError("Give --jobs or --scheduler, not both.")
    study = read_study(study_file or DEFAULT_STUDY)
    source = (study_file or DEFAULT_STUDY).read_text("utf-8-sig")
    threads = jobs or min(2, Execution().threads)
    execution = replace(execution, threads=threads, shard=shard, scheduler=scheduler, progress=False)
    paths, cache = [out / name for name in TABLES + FOR_READERS], (cache_folder() or out / "cache").resolve()
    # Shards work beside the folder, not beside a file in it, so that `coalhmm finalise OUT` finds them.
    if shard:
        check_free(paths, execution.force, provenance=True)
        with Workshop(out, execution) as workshop:
            run_shard(study, execution, cache, workshop)
            end_shard(workshop, out, *shard)
        return
    with (
        delivering(paths, execution) as job,
        Workshop(out, execution) if unfinished(out.resolve()).exists() else nullcontext() as store,
    ):
        tables = study_tables(study, execution, cache, store)

        from coalhmm.bench.report import text_report
        from coalhmm.plot.study_report import Report

        report = Report(study, tables.results, tables.sizes, source)
        click.echo(text_report(report.summary, report.differences))
        numbers = report.results, report.summary, report.differences
        writers: list[Any] = [partial(write_table, table, digits=17) for table in numbers]
        writers += [report.write] * len(FOR_READERS)
        job.publish(dict(zip(paths, writers, strict=True)), {"study": source, "seed": study.seed})
        if store:
            store.clear()
    click.echo(f"\nWrote {out / FOR_READERS[0]}, with {TABLES[0]}, LaTeX tables and figures beside it.")
    if not (tables.results["status"] == "ok").any():
        raise InputError("No method gave a result; the reasons are above.")
