"""Which size history each pair is decoded with, and on which grid of times."""

import logging
from collections.abc import Callable, Mapping
from itertools import combinations_with_replacement
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.data import grids
from coalhmm.data.arrays import Floats
from coalhmm.data.cohort import Cohort
from coalhmm.data.diversity import watterson
from coalhmm.data.haplotypes import Samples
from coalhmm.data.history import Prior, SizeHistory
from coalhmm.errors import InputError, listing
from coalhmm.io.histories import spelled
from coalhmm.io.history_files import Populations
from coalhmm.io.samples import read_sample_table
from coalhmm.io.text import PathLike
from coalhmm.io.times import read_times

logger = logging.getLogger(__name__)

MOST_POPULATIONS = 50


def _of_array(cohort: Cohort, genotype_error: float | None) -> SizeHistory:
    from coalhmm.prepare.recent import WORK_FOR_PRIOR, NoRecentHistory, learn_recent

    try:
        history = learn_recent(cohort, genotype_error, WORK_FOR_PRIOR).history
    except NoRecentHistory as cause:
        raise InputError(
            f"{cohort.source} cannot show its own size history: {cause}. Or give --demography FILE or "
            "MODEL:POPULATION, or --population-size N."
        ) from None
    sizes = (f"{float(f'{history.size_at(time):.2g}'):,.0f}" for time in (20, 200))
    logger.info("Prior learnt from shared haplotypes: Ne %s at 20 generations, and %s at 200.", *sizes)
    return history


def resolve_prior(cohort: Cohort, genotype_error: float | None = None) -> Prior:
    """The prior that the cohort was given, or else one estimated from its data."""
    if isinstance(cohort.prior, Prior):
        return cohort.prior
    if cohort.parameters.get("data") == "array":
        return Prior((_of_array(cohort, genotype_error),))
    if cohort.prior == "watterson":
        return Prior((watterson(cohort),))
    from coalhmm.sizes.penalised import fit_prior

    history = fit_prior(cohort)
    logger.info("Prior fitted to the data: mean TMRCA %s generations.", f"{history.mean_time:,.0f}")
    return Prior((history,))


def grid_chooser(times: Any) -> Callable[[Prior], Floats]:
    """Check a choice of grid; return what gives each interval's start. Quantiles are the first history's."""
    form, _, count = times.lower().partition(":") if isinstance(times, str) else ("", "", "")
    if isinstance(times, int | np.integer) or (form.isdecimal() and not count):
        grids.check_count(int(times))
        return lambda prior: grids.quantile_grid(prior.histories[0], int(times))
    if form == "log" and count.isdecimal():
        grids.check_count(int(count))
        return lambda prior: grids.log_grid(prior.histories, int(count))
    if form == "recent":
        return lambda prior: grids.recent_grid(prior.histories[0])
    if isinstance(times, str | Path) and not Path(times).exists():
        raise InputError(f"--times is a number of intervals, log:N, recent or a file, got {str(times)!r}.")
    starts = grids.checked_grid(read_times(times) if isinstance(times, str | Path) else times)
    return lambda prior: starts


def _read_populations(path: PathLike, samples: Samples, model: Populations) -> dict[str, str]:
    """From the column that names the model's populations best, as a panel file has several."""
    table, column = read_sample_table(path, samples.names)
    chosen, known = set(samples.names), {name.lower() for name in model.names}
    table = table.take(row for row, name in enumerate(table.text(column)) if name in chosen)
    columns = [own for own in range(max(2, table.widths().min(initial=99))) if own != column]
    best = max(columns, key=lambda own: sum(cell.lower() in known for cell in table.text(own)))
    homes: dict[str, str] = {}
    for row, (name, home) in enumerate(zip(table.text(column), table.text(best), strict=True)):
        if homes.setdefault(name, home) != home:
            raise table.error(row, f"sample {name!r} is in both {homes[name]} and {home}.")
    return homes


def pair_priors(
    model: Populations, samples: Samples, given: PathLike | Mapping[str, str] | None, own: Mapping[str, str]
) -> Prior:
    """Each pair's history, by the populations that were `given` or else by the input's `own`."""
    if len(model.names) == 1:
        if given is not None:
            raise InputError("--populations needs a demography of several populations, without :POPULATION.")
        return Prior((model.between(*model.names * 2),))
    homes = own if given is None else given
    if not isinstance(homes, Mapping):
        homes = _read_populations(homes, samples, model)
    if given is None and not homes:
        raise InputError(
            f"The demography has the populations {listing(model.names, 20)}. Add :POPULATION to it for one "
            "common prior, or give each sample's with --populations FILE."
        )
    if homeless := [name for name in samples.names if name not in homes]:
        raise InputError(f"No population is given for sample {listing(homeless)}.")
    spelling = {home: spelled(home, model) for home in sorted({homes[name] for name in samples.names})}
    names, home = np.unique([spelling[homes[name]] for name in samples.names], return_inverse=True)
    if len(names) > MOST_POPULATIONS:
        raise InputError(f"The samples are from {len(names)} populations; the limit is {MOST_POPULATIONS}.")
    table = np.zeros((len(names), len(names)), np.int64)
    histories: list[SizeHistory] = []
    for one, other in combinations_with_replacement(range(len(names)), 2):
        table[one, other] = table[other, one] = len(histories)
        histories.append(model.between(str(names[one]), str(names[other])))
    return Prior(tuple(histories), home[samples.owner], table) if len(names) > 1 else Prior(tuple(histories))
