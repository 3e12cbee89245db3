"""`coalhmm split`."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

import coalhmm
from coalhmm import plot
from coalhmm.cli import options
from coalhmm.cli.compare import compared, for_reading
from coalhmm.cli.delivery import delivering, table_names
from coalhmm.cli.inputs import cohort_options
from coalhmm.errors import InputError

logger = logging.getLogger(__name__)


@click.command("split")
@options.out
@click.option(
    "--level", type=float, default=0.9, show_default=True, help="Probability of bands and intervals."
)
@options.plot
@click.option(
    "--compare",
    type=options.PATH,
    multiple=True,
    metavar="FILE|MODEL[:POP,POP]",
    help="Plot too MSMC2's combined file, or the histories of Relate, SMC++, demes or stdpopsim; repeatable.",
)
@cohort_options
@options.genotype_error
@options.seed
@options.execution
def command(out: Path, picture_of: Any, compare: Any, open_cohort: Any, **fit: Any) -> None:
    """Date the splits between populations, and test for later gene flow, from phased sequence.

    --populations FILE gives a sample and its population on each line. With --generation-time, the tables
    also have years.
    """
    from coalhmm.analyses.split.design import members

    given = click.get_current_context().params
    _check(given)
    tables = table_names(out, ".times", ".sizes", ".rates")
    with delivering(tables, fit["execution"], picture_of(out)) as job:
        unread = open_cohort(**for_reading(given), populations=None)
        others: dict[str, Any] = {}

        def read(check: Any) -> Any:
            def with_comparisons(samples: Any) -> None:
                check(samples)
                if not others:  # as soon as the populations are known, and before any genotype is read
                    others.update(compared(given, unread, list(members(given["populations"], samples.names))))

            return unread.read(with_comparisons)

        found = coalhmm.estimate_splits(
            replace(unread, read=read),
            given["populations"],
            **fit,
            generation_time=given["generation_time"],
            store=job.store,
        )
        frames = found.to_frame(), found.times_frame(), found.sizes_frame(), found.rates_frame()
        files = {path: partial(coalhmm.write_table, own) for path, own in zip(tables, frames, strict=True)}
        job.publish(files, found.parameters, lambda: plot.plot_splits(found, others))
        for names, split in found.splits.items():
            logger.info("%s and %s: %s.", *names, split.summary(found.generation_time))


def _check(given: dict[str, Any]) -> None:
    if given["populations"] is None:
        raise InputError("Give --populations FILE, with a sample and its population on each line.")
    if (given["demography"], given["population_size"]) != (None, None):
        raise InputError(
            "A split takes no prior, so --demography and --population-size do not apply. To draw a model "
            "beside the estimate, give --compare."
        )
