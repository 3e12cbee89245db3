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
from coalhmm.errors import InputError

logger = logging.getLogger(__name__)

_NEW_FILE = click.Path(path_type=Path)
_PICTURES = (".png", ".pdf", ".svg")
_OWN_HELP = {
    "generation_time": "Also give times in years.",
    "demography": "The first prior of --method xsmc.",
    "population_size": "The same, as a constant diploid size.",
    "time_units": "Of a --compare CSV or --demography file that does not say.",
    "threads": "Threads to fit on.  [default: every core]",
    "max_memory": "Memory for keeping windows between passes.  [default: 400M]",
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
@click.option("--demes", type=_NEW_FILE, metavar="FILE.yaml", help="Also write the history as a demes model.")
@click.option(
    "--each", type=_NEW_FILE, metavar="FILE.tsv", help="Also fit, write and plot each sample alone."
)
@click.option("--plot", type=_NEW_FILE, metavar="FILE.png", help="Also draw it, as PNG, PDF or SVG.")
@click.option(
    "--compare",
    multiple=True,
    metavar="FILE|MODEL[:POP]",
    help="Plot too a history from coalhmm, PSMC, MSMC2, SMC++, Relate, demes or stdpopsim; repeatable.",
)
@cohort_options
@seed_option
@execution_options
def command(
    out: Path,
    demes: Path | None,
    each: Path | None,
    plot: Path | None,
    compare: tuple[str, ...],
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
    from coalhmm.analyses.size_history.result import separator_for
    from coalhmm.io.output import replacing

    given, force = click.get_current_context().params, options["execution"].force
    options["generation_time"] = given["generation_time"]
    check_options(*(options[name] for name in ("method", "rounds", "level", "generation_time")))
    _check(given, [path for path in (out, demes, each, plot) if path], force)
    separators = {path: separator_for(path) for path in (out, each) if path}
    cohort = load_cohort(**_for_reading(given))
    others = {source: _compared(source, cohort, given) for source in compare}

    estimate = estimate_size_history(cohort, pairs=pairs, **options)
    samples = estimate_each_sample(cohort, **options) if each else {}
    with ExitStack() as files:  # none appears unless all do
        estimate.write_table(files.enter_context(replacing(out, force)))
        if demes:
            estimate.write_demes(files.enter_context(replacing(demes, force)))
        if each:
            import pandas as pd

            table = pd.concat({name: own.to_frame() for name, own in samples.items()}, names=["sample"])
            temporary = files.enter_context(replacing(each, force))
            table.droplevel(1).to_csv(temporary, sep=separators[each], float_format="%.6g")
        if plot:
            from coalhmm.plot.size_history import plot_size_history
            from coalhmm.plot.style import save

            names = [Path(source).name for source in others]
            others = (
                dict(zip(names, others.values(), strict=True)) if len(set(names)) == len(names) else others
            )
            figure = plot_size_history(estimate, others, samples=samples.values())
            save(figure, files.enter_context(replacing(plot, force)))
    _report(estimate)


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


def _check(given: dict[str, Any], outputs: list[Path], force: bool) -> None:
    from coalhmm.io.output import check_free

    for name in _REFUSED:
        if given[name] is not None:
            raise InputError(f"--{name} does not apply to ne, which fits one history on one machine.")
    if given["method"] != "xsmc" and (given["demography"], given["population_size"]) != (None, None):
        raise InputError(
            "The penalised fit takes no prior: --demography and --population-size go with --method xsmc. "
            "To draw a history beside the estimate, give --compare."
        )
    if given["compare"] and not given["plot"]:
        raise InputError("--compare adds to the plot, so give --plot FILE.png too.")
    if given["plot"] and given["plot"].suffix.lower() not in _PICTURES:
        raise InputError(f"End the name of the plot with {', '.join(_PICTURES)}; got {given['plot']}.")
    inputs = {Path(path).resolve() for path in (*given["source"], *given["compare"])}
    if len({path.resolve() for path in outputs} - inputs) < len(outputs):
        raise InputError("Each output needs a name of its own, apart from the other outputs and the inputs.")
    for path in outputs:
        check_free(path, force)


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


def _has_suffix(source: str | Path, suffix: str) -> bool:
    return suffix in Path(source).name.lower()


def _compared(source: str, cohort: Any, given: dict[str, Any]) -> Any:
    from coalhmm.io.histories import size_history

    units = given["time_units"] if _has_suffix(source, ".csv") else None
    return size_history(
        source,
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
