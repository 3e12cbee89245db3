"""`python -m evaluation`."""

import fnmatch
import os
import shutil
import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:  # numpy must load after the limits on threads are set
    from evaluation.framework.job import Job

HERE = Path(__file__).resolve().parent
TIMINGS = "speed_*"


def _chosen(only: Sequence[str], names: Collection[str]) -> list[str]:
    chosen: list[str] = []
    for pattern in [pattern for text in only for pattern in text.replace(",", " ").split()] or ["*"]:
        if not (matches := fnmatch.filter(names, pattern)):
            raise click.UsageError(f"No result is called {pattern}. Choose from {', '.join(names)}.")
        chosen += [name for name in matches if name not in chosen]
    return chosen


def _public_files(modules: Sequence[Path], download: bool) -> None:
    from coalhmm import InputError
    from evaluation.framework.means import files_named
    from simulations import public_files

    try:
        names = sorted(
            {name for file in modules for name in files_named(file) if not public_files.find(name)}
        )
        for name, problem in (public_files.download(names) if download else {}).items():
            click.echo(f"Going on without {public_files.folder() / name}: {problem}")
    except InputError as error:
        raise click.ClickException(str(error)) from None


def _write_pages(folder: Path, names: Collection[str]) -> None:
    from evaluation.framework import gallery
    from evaluation.papers.headlines import PAPERS

    gallery.write(folder, names, PAPERS)


def _list(heading: str, reasons: dict[str, Sequence[str]]) -> None:
    if reasons:
        click.echo(heading)
        for name, own in sorted(reasons.items()):
            click.echo(f"  {name}" + "".join(f"\n      {reason}" for reason in own))


def _run(todo: Sequence["Job"], processes: int, folder: Path, names: Collection[str]) -> None:
    from evaluation.framework.job import APART
    from evaluation.framework.schedule import run_all

    failed, short, lacking, began = [], {}, {}, time.time()
    for count, (job, succeeded, start) in enumerate(run_all(todo, processes), 1):
        stamp = job.last() if succeeded and not job.redraw else {}
        state = "redrawn" if job.redraw else "measured" if stamp.get("at", 0) >= start else "up to date"
        state = "FAILED" if not succeeded else f"{state}, written apart" if stamp.get("short") else state
        click.echo(f"[{count}/{len(todo)}] {job.name}: {state}, {time.time() - start:.0f} s")
        if stamp.get("short"):
            short[job.name] = stamp["short"]
        elif stamp.get("lacks"):
            lacking[job.name] = [f"{name}: {why}" for name, why in stamp["lacks"].items()]
        if not succeeded or stamp.get("failed"):
            failed.append(job.name)
        if succeeded and job.name not in short:
            _write_pages(folder, names)
    if any((folder / APART).glob("*.csv")):
        _write_pages(folder / APART, names)
    else:
        shutil.rmtree(folder / APART, ignore_errors=True)
    done = len(todo) - len({*failed, *short})
    click.echo(f"{folder / 'README.md'}: {done} of {len(todo)} results, in {time.time() - began:.0f} s.")
    _list("Made without some peers or files:", lacking)
    _list(f"Not repeated. The earlier results are kept, and this run's are in {folder / APART}:", short)
    if failed:
        raise click.ClickException(f"Failed: {', '.join(failed)}. The others are kept.")


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--only", metavar="NAME", multiple=True, help="Results to run: names or patterns, such as 'asmc_*'."
)
@click.option("--quick", is_flag=True, help="Toy sizes, written to .cache/figures-quick. Downloads nothing.")
@click.option(
    "--full", is_flag=True, help="Larger sizes, often the papers'; each result states its own. Takes hours."
)
@click.option("--redraw", is_flag=True, help="Make the pictures and pages from the CSVs, without measuring.")
@click.option("--offline", is_flag=True, help="Do without the public files that are not yet downloaded.")
@click.option("--force", is_flag=True, help="Measure again even if nothing changed. Cached runs are reused.")
@click.option("--jobs", type=click.IntRange(1), default=2, show_default=True, help="Modules to run at once.")
@click.option("-o", "--out", type=click.Path(file_okay=False, path_type=Path), help="[default: figures]")
@click.option("--list", "list_only", is_flag=True, help="Name the results and stop.")
def main(
    only: tuple[str, ...],
    quick: bool,
    full: bool,
    redraw: bool,
    offline: bool,
    force: bool,
    jobs: int,
    out: Path | None,
    list_only: bool,
) -> None:
    """Bring the tables and figures up to date, with the gallery's pages. A stopped run resumes.

    A result that lacks a peer or a file, or is smaller than the one it would replace, is written apart.
    The speed tables are measured only if --only names them.
    """
    if quick and full:
        raise click.UsageError("Give --quick or --full, not both.")
    if redraw and (force or full):
        raise click.UsageError("--redraw measures nothing, so leave out --force and --full.")
    cache = Path(os.environ.get("COALHMM_CACHE") or HERE.parent / ".cache" / "bench").resolve()
    os.environ.update(
        COALHMM_CACHE=str(cache), OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MPLBACKEND="agg"
    )

    from coalhmm import fingerprint
    from evaluation.framework import Size
    from evaluation.framework.job import Job, surroundings
    from evaluation.sources import result_files

    files = result_files(HERE)
    chosen = _chosen(only, files)
    if list_only:
        click.echo("\n".join(chosen))
        return
    # Timings that were taken beside other work would be lesser results, so they must be asked for.
    untimed = [] if only or quick or redraw else fnmatch.filter(chosen, TIMINGS)
    chosen = [name for name in chosen if name not in untimed]
    size = Size("quick" if quick else "full" if full else "default")
    folder = (out or HERE.parent / (".cache/figures-quick" if quick else "figures")).resolve()
    if redraw:
        if unmeasured := [name for name in chosen if not (folder / f"{name}.csv").exists()]:
            click.echo(f"{folder} has no table of {', '.join(unmeasured)}.")
        if not (chosen := [name for name in chosen if name not in unmeasured]):
            raise click.ClickException("There is nothing to redraw. Run without --redraw, to measure.")
    else:
        _public_files([files[name] for name in chosen], download=not (quick or offline))
    folder.mkdir(parents=True, exist_ok=True)
    stamps, digest = cache / "stamps" / fingerprint(str(folder)), "" if redraw else surroundings()
    todo = [Job(files[name], size, folder, stamps / f"{name}.json", digest, force, redraw) for name in chosen]
    _run(todo, jobs, folder, files)
    if untimed:
        click.echo(f"The {len(untimed)} speed tables were kept. On an idle machine, run: make timings")


if __name__ == "__main__":
    main()
