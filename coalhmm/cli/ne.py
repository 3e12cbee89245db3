"""`coalhmm ne`."""

import copy
import logging
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from coalhmm.cli.inputs import cohort_options
from coalhmm.cli.options import execution_options, out_option, seed_option
from coalhmm.cli.work import check_outputs, plot_options
from coalhmm.errors import InputError

logger = logging.getLogger(__name__)

_OWN_HELP = {
    "generation_time": "Also give times in years.",
    "demography": "The first prior of --method xsmc.",
    "population_size": "The same, as a constant diploid size.",
    "time_units": "Of a --compare CSV or --demography file that does not say.",
    "threads": "Threads to fit on.  [default: every core]",
    "max_memory": "Memory for keeping windows between passes.  [default: 250M]",
}
_REFUSED = ("shard", "scheduler", "populations")


@click.command("ne")
@out_option
@click.option(
    "--pairs",
    help="within (individuals) or, if phased, all, N (at random), batches:N, between:FILE,FILE or a FILE."
    "  [default: within; haploids two by two]",
)
@click.option(
    "--method",
    type=click.Choice(["penalised", "xsmc"], case_sensitive=False),
    default="penalised",
    show_default=True,
    help="Penalised likelihood, or the XSMC paper's smoothed hazard of posterior draws.",
)
@click.option("--rounds", type=int, metavar="N", help="Iterate --method xsmc N times.  [default: 1]")
@click.option("--level", type=float, default=0.9, show_default=True, help="Probability of the band.")
@click.option("--demes", metavar="FILE", help="The history as a demes model.  [default: OUT as .yaml]")
@click.option("--each", is_flag=True, help="Also fit and plot each diploid alone, and write OUT.samples.")
@plot_options
@click.option(
    "--compare",
    type=click.Path(path_type=Path),
    multiple=True,
    metavar="FILE|MODEL[:POP]",
    help="Plot too a history from coalhmm, PSMC, MSMC2, SMC++, Relate, demes or stdpopsim; repeatable.",
)
@cohort_options
@seed_option
@execution_options
def command(
    out: Path,
    demes: str | None,
    each: bool,
    choose_plot: Callable[[Path], Path | None],
    compare: tuple[Path, ...],
    load_cohort: Callable[..., Any],
    pairs: str | None,
    **options: Any,
) -> None:
    """Estimate population size through time, Ne(t), from sequence data."""
    from coalhmm.analyses.size_history.estimate import (
        check_options,
        estimate_each_sample,
        estimate_size_history,
    )
    from coalhmm.io.output import replacing
    from coalhmm.io.tables import beside, write_table
    from coalhmm.io.text import listing

    given, force = click.get_current_context().params, options["execution"].force
    options["generation_time"] = given["generation_time"]
    check_options(*(options[name] for name in ("method", "rounds", "level", "generation_time")))
    _check(given)
    plot = choose_plot(beside(out, suffix=".png"))
    files = {
        "table": out,
        "demes": Path(demes or beside(out, suffix=".yaml")),
        "samples": beside(out, ".samples") if each else None,
        "plot": plot,
    }
    paths = {name: path for name, path in files.items() if path}
    check_outputs(list(paths.values()), force)
    cohort = load_cohort(**_for_reading(given))
    distinct = len({source.name for source in compare}) == len(compare)
    others = {one.name if distinct else str(one): _compared(one, cohort, given) for one in compare}

    estimate = estimate_size_history(cohort, pairs=pairs, **options)
    samples = estimate_each_sample(cohort, **options) if each else {}
    with ExitStack() as stack:  # none appears unless all do
        temporary = {name: stack.enter_context(replacing(path, force)) for name, path in paths.items()}
        estimate.write_table(temporary["table"])
        estimate.write_demes(temporary["demes"])
        if each:
            import pandas as pd

            table = pd.concat({name: own.to_frame() for name, own in samples.items()}, names=["sample"])
            write_table(table.reset_index("sample"), temporary["samples"])
        if plot:
            from coalhmm.plot.size_history import plot_size_history
            from coalhmm.plot.style import save

            save(plot_size_history(estimate, others, samples=samples.values()), temporary["plot"])
    _report(estimate)
    if options["execution"].progress:
        click.echo(f"Wrote {listing(paths.values())}", err=True)


def _report(estimate: Any) -> None:
    factor = estimate.parameters.get("map_factor")
    if factor is None:
        logger.info("Fitted recombination rate: %.3g per base per generation.", estimate.recombination_rate)
    elif not 2 / 3 < factor < 3 / 2:
        logger.info(
            "The data fit %.2f times the given recombination rate. Hotspots that a map lacks lower this "
            "factor, and a wrong mutation rate scales it.",
            factor,
        )
    times = (f"{time:,.0f}" for time in estimate.generation[[0, -1]])
    logger.info("The data support Ne from %s to %s generations ago.", *times)


def _check(given: dict[str, Any]) -> None:
    for name in _REFUSED:
        if given[name] is not None:
            raise InputError(f"--{name} does not apply to ne, which fits one history on one machine.")
    if given["method"] != "xsmc" and (given["demography"], given["population_size"]) != (None, None):
        raise InputError(
            "The penalised fit takes no prior: --demography and --population-size go with --method xsmc. "
            "To draw a history beside the estimate, give --compare."
        )
    if given["compare"] and given["no_plot"]:
        raise InputError("--compare adds to the plot, so it does not go with --no-plot.")
    if given["out"].suffix.lower() in (".yaml", ".yml", ".demo", ".psmc", ".png", ".pdf", ".svg", ".zarr"):
        raise InputError(
            f"{given['out']} would be a table: end it with .tsv or .csv. See --demes and --plot."
        )


def _for_reading(given: dict[str, Any]) -> dict[str, Any]:
    """Withhold from `load` the units that are meant only for the output or for --compare."""
    withheld: dict[str, Any] = {}
    if not given["demography"] and any(_has_suffix(source, ".csv") for source in given["compare"]):
        withheld["time_units"] = None
    if given["time_units"] != "years" or withheld:
        withheld["generation_time"] = None
    if any(_has_suffix(source, ".psmc") for source in given["compare"]) and not any(
        _has_suffix(source, ".psmcfa") for source in given["source"]
    ):
        withheld["bin_size"] = None
    return withheld


def _has_suffix(source: Path, suffix: str) -> bool:
    """Also before `.gz` or `:POPULATION`."""
    return suffix in source.name.lower()


def _compared(source: Path, cohort: Any, given: dict[str, Any]) -> Any:
    from coalhmm.io.histories import size_history

    units = given["time_units"] if _has_suffix(source, ".csv") else None
    return size_history(
        str(source),
        species=given["species"],
        mutation_rate=cohort.contigs[0].mutation_map.mean_rate,
        time_units=units,
        generation_time=given["generation_time"] if units == "years" else None,
        bin_size=given["bin_size"] or 100,
    )


def _reworded(option: click.Parameter) -> click.Parameter:
    """The shared options are shared objects, so this command changes copies of them."""
    if not isinstance(option, click.Option):
        return option
    own = copy.copy(option)
    own.help, own.hidden = _OWN_HELP.get(str(own.name), own.help), own.name in _REFUSED
    return own


command.params = [_reworded(option) for option in command.params]
