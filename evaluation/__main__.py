"""`python -m evaluation`."""

import fnmatch
import os
import time
from pathlib import Path

import click

HERE = Path(__file__).resolve().parent


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--only", metavar="NAME", multiple=True, help="Results to run: names or patterns, such as 'asmc_*'."
)
@click.option("--quick", is_flag=True, help="Toy sizes, written to .cache/figures-quick.")
@click.option("--full", is_flag=True, help="The papers' own sizes. This takes many hours.")
@click.option("--force", is_flag=True, help="Measure again even if nothing changed. Cached runs are reused.")
@click.option("--jobs", type=click.IntRange(1), default=2, show_default=True, help="Modules to run at once.")
@click.option("-o", "--out", type=click.Path(file_okay=False, path_type=Path), help="[default: figures]")
@click.option("--list", "list_only", is_flag=True, help="Name the results and stop.")
def main(
    only: tuple[str, ...], quick: bool, full: bool, force: bool, jobs: int, out: Path | None, list_only: bool
) -> None:
    """Bring every table and figure up to date, with the gallery README.md. A stopped run resumes."""
    if quick and full:
        raise click.UsageError("Give --quick or --full, not both.")
    cache = Path(os.environ.get("COALHMM_CACHE") or HERE.parent / ".cache" / "bench").resolve()
    os.environ.update(
        COALHMM_CACHE=str(cache), OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MPLBACKEND="agg"
    )

    from coalhmm import fingerprint
    from evaluation.framework import Size, gallery
    from evaluation.framework.job import Job, surroundings
    from evaluation.framework.schedule import run_all
    from evaluation.sources import result_files

    files = result_files(HERE)
    chosen: list[str] = []
    for pattern in [pattern for text in only for pattern in text.replace(",", " ").split()] or ["*"]:
        if not (matches := fnmatch.filter(files, pattern)):
            raise click.UsageError(f"No result is called {pattern}. Choose from {', '.join(files)}.")
        chosen += [name for name in matches if name not in chosen]
    if list_only:
        click.echo("\n".join(chosen))
        return
    size = Size("quick" if quick else "full" if full else "default")
    folder = (out or HERE.parent / (".cache/figures-quick" if quick else "figures")).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    stamps = cache / "stamps" / fingerprint(str(folder))
    todo = [Job(files[name], size, folder, stamps / f"{name}.json", surroundings(), force) for name in chosen]
    failed, began = [], time.time()
    for count, (job, succeeded, start) in enumerate(run_all(todo, jobs), 1):
        stamp = job.last()
        state = "FAILED" if not succeeded else "measured" if stamp["at"] >= start else "up to date"
        click.echo(f"[{count}/{len(todo)}] {job.name}: {state}, {time.time() - start:.0f} s")
        if succeeded:
            gallery.update(folder, {job.name: stamp["entry"]}, files)
            for status in stamp.get("failed", ()):
                click.echo(f"    a method {status}")
        if not succeeded or stamp.get("failed"):
            failed.append(job.name)
    click.echo(f"{folder / 'README.md'}: {len(todo) - len(failed)} results in {time.time() - began:.0f} s.")
    if failed:
        raise click.ClickException(f"Failed: {', '.join(failed)}. The others are kept.")


if __name__ == "__main__":
    main()
