"""`coalhmm ne`."""

import logging
from collections.abc import Sequence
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
from coalhmm.cli.options import PATH, choice
from coalhmm.errors import InputError

logger = logging.getLogger(__name__)


@click.command("ne")
@options.out
@click.option(
    "--data",
    type=choice("array", "sequence"),
    default="sequence",
    show_default=True,
    help="Chosen SNPs, which show the last few hundred generations, or every variant of the called bases.",
)
@options.pairs(None, "within; haploids two by two")
@click.option(
    "--method",
    type=choice("penalised", "xsmc"),
    default="penalised",
    show_default=True,
    help="Penalised likelihood, or the XSMC paper's smoothed hazard of posterior draws.",
)
@click.option("--rounds", type=int, metavar="N", help="Iterate --method xsmc N times.  [default: 1]")
@click.option("--level", type=float, default=0.9, show_default=True, help="Probability of the band.")
@click.option(
    "--demes", type=PATH, metavar="FILE", help="The history as a demes model.  [default: OUT as .yaml]"
)
@click.option(
    "--each",
    is_flag=True,
    help="Also fit and plot each diploid alone, and write OUT.samples. Needed for mixed species.",
)
@options.plot
@click.option(
    "--compare",
    type=PATH,
    multiple=True,
    metavar="FILE|MODEL[:POP]",
    help="Plot too a history from coalhmm, PSMC, MSMC2, SMC++, Relate, demes or stdpopsim; repeatable.",
)
@cohort_options
@options.genotype_error
@options.seed
@options.execution
def command(
    out: Path,
    data: str,
    demes: Path | None,
    each: bool,
    picture_of: Any,
    compare: Sequence[Path],
    open_cohort: Any,
    **fit: Any,
) -> None:
    """Estimate population size through time, Ne(t), from sequence data or an array.

    Sequence needs the mutation rate; an array needs a map, and a cohort of ten diploids or more.
    With --generation-time, the table also has years. A prior (--demography) serves --method xsmc alone.
    """
    from coalhmm.analyses.size_history.estimate import estimating
    from coalhmm.io.tables import beside, write_table

    given = click.get_current_context().params
    _check(given)
    demes = demes or beside(out, suffix=".yaml")
    tables = table_names(out, *[".samples"] * each)
    with delivering([*tables, demes], fit["execution"], picture_of(out)) as job:
        unread = open_cohort(**for_reading(given))
        others = {
            f"{label}:{one}" if len(histories) > 1 else label: history
            for label, histories in compared(given, unread).items()
            for (one, other), history in histories.items()
            if one == other
        }
        fit |= {"generation_time": given["generation_time"], "store": job.store}
        if each:
            with estimating(unread, **fit) as estimator:
                estimate, samples = estimator.pooled(or_largest_group=True), estimator.of_each_sample()
        else:
            estimate, samples = coalhmm.estimate_size_history(unread, data=data, **fit), {}
        record = dict(estimate.parameters)
        files: Any = {out: partial(write_table, estimate.to_frame()), demes: estimate.dump_demes}
        if each:
            import pandas as pd

            table = pd.concat({name: own.to_frame() for name, own in samples.items()}, names=["sample"])
            record["times_left_out_by_sample"] = {
                name: own.parameters["times_left_out"] for name, own in samples.items()
            }
            files[tables[1]] = partial(write_table, table.reset_index("sample"))
        label = "Largest group" if "pooled_group" in record else "coalhmm"
        job.publish(
            files,
            record,
            lambda: plot.plot_size_history(estimate, others, samples=samples.values(), label=label),
        )
        _report(estimate)


def _report(estimate: Any) -> None:
    factor = estimate.parameters.get("map_factor")
    if factor is None and estimate.parameters["data"] == "sequence":
        logger.info("Fitted recombination rate: %.3g per base per generation.", estimate.recombination_rate)
    elif factor is not None and not 2 / 3 < factor < 3 / 2:
        logger.info(
            "The data fit %.2f times the given recombination rate. Hotspots that a map lacks lower this "
            "factor, and a wrong mutation rate scales it.",
            factor,
        )
    times = (f"{time:,.0f}" for time in estimate.generation[[0, -1]])
    logger.info("The data support Ne from %s to %s generations ago.", *times)


def _check(given: dict[str, Any]) -> None:
    if given["populations"] is not None:
        raise InputError("--populations does not apply to ne, which fits one history. Choose --samples.")
    if given["method"] != "xsmc" and (given["demography"], given["population_size"]) != (None, None):
        raise InputError(
            "The penalised fit takes no prior: --demography and --population-size go with --method xsmc. "
            "To draw a history beside the estimate, give --compare."
        )
    if given["each"] and given["data"] == "array":
        raise InputError("--each needs sequence data: an array shows only the history of a whole cohort.")
    if given["out"].suffix.lower() in (".yaml", ".yml"):
        raise InputError(f"{given['out']} would be a table: end it with .tsv or .csv, and see --demes.")
