"""From a cohort to DRC in windows, with p-values and loci."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from coalhmm.analyses.decode_asmc import asmc_model
from coalhmm.analyses.selection.loci import in_doubt, merge_loci
from coalhmm.analyses.selection.null import FAMILIES
from coalhmm.analyses.selection.significance import FEWEST_PAIRS, FEWEST_WINDOWS, Tested, assess, excursions
from coalhmm.analyses.selection.windows import Tiling
from coalhmm.asmc.settings import DEFAULT_EMISSION, Settings
from coalhmm.data.arrays import Bools, Floats
from coalhmm.data.cohort import Cohort
from coalhmm.data.grids import geometric, oldest_start, with_boundaries
from coalhmm.data.history import Prior
from coalhmm.data.outputs import Request
from coalhmm.errors import InputError, require_positive
from coalhmm.io.masks import Bed, MaskSource
from coalhmm.io.output import Files, publish
from coalhmm.io.tables import beside, write_table
from coalhmm.io.text import PathLike
from coalhmm.prepare.callset import perhaps_thinned
from coalhmm.prepare.entry import Source, prepare
from coalhmm.prepare.prior import grid_chooser
from coalhmm.run.execution import Execution
from coalhmm.run.job import run
from coalhmm.run.workshop import Store

if TYPE_CHECKING:
    import xarray

logger = logging.getLogger(__name__)

MOST_TIMES = 50
_MOST_SITES = {"array": 64, "sequence": 16}  # decoded in each window; DRC hardly changes within one
_INTERVALS, _FIRST_END = 22, 10.0
_MOST_PRIOR_MASS = 0.99


@dataclass(frozen=True, eq=False)
class Scan:
    """What `scan_selection` returns. Each table has rows for every `max_time`.

    Attributes:
        windows: `contig`, half-open `start` and `end`, `drc`, `p`, `max_time`, the number of `sites`,
            the start's place on the map in `cm`, and whether the null was fitted to it (`in_null`).
        loci: Significant windows, merged, with the site of highest DRC as `top_position` and `top_id`.
        nulls: The `family`, the Bonferroni `threshold`, the `windows` fitted, how many `independent` ones
            they are worth, and the fitted parameters. There is no row where `p` is empty.
        enrichment: (window, interval): the density of coalescence over its mean in the null's windows.
    """

    windows: pd.DataFrame
    loci: pd.DataFrame
    nulls: pd.DataFrame
    enrichment: "xarray.DataArray"
    pairs: int
    parameters: Mapping[str, Any]

    def files(self, path: PathLike) -> Files:
        return {
            Path(path): partial(write_table, self.windows),
            beside(path, ".loci"): partial(write_table, self.loci),
        }

    def write(self, path: PathLike, *, force: bool = False) -> None:
        """The windows to `path`, and the loci to `NAME.loci.tsv`; with commas if `path` ends in .csv."""
        publish(self.files(path), force=force, provenance=self.parameters)


def _check_options(
    max_time: float | Sequence[float], window_cm: float, null: str, alpha: float
) -> list[float]:
    """Return the distinct times, in order."""
    max_times = sorted({require_positive("--max-time", time) for time in np.ravel(max_time).tolist()})
    if not 0 < len(max_times) <= MOST_TIMES or max_times[0] < 1:
        raise InputError(f"--max-time takes 1 to {MOST_TIMES} times, each at least 1, got {max_time}.")
    if not 1e-9 <= window_cm < np.inf:
        raise InputError(f"--window-cm must be a finite width of at least 1e-9, got {window_cm}.")
    if null not in FAMILIES:
        raise InputError(f"The null is one of {', '.join(FAMILIES)}; got {null!r}.")
    if not 0 < alpha <= 0.5:
        raise InputError(f"--alpha must be above 0 and at most 0.5, got {alpha}.")
    return max_times


def _grid(prior: Prior, given: Floats | None, max_times: list[float]) -> Floats:
    """Intervals that widen geometrically from the present, which is finer there than the decoder's own."""
    for history in prior.histories:
        if (mass := 1 - history.survival(max_times[-1])) > _MOST_PRIOR_MASS:
            raise InputError(
                f"Under the prior, {mass:.1%} of pairs coalesce within {max_times[-1]:g} generations, so "
                "no window could stand out. Give --max-time in generations, not years."
            )
    if given is not None:
        return np.union1d(given, max_times)
    ends = geometric(min(_FIRST_END, max_times[0] / 2), oldest_start(prior.histories), count=_INTERVALS - 1)
    return with_boundaries(np.append(0, ends), max_times)


def _neutral_windows(cohort: Cohort, tiling: Tiling, bed: Bed) -> Bools:
    chosen = tiling.mostly_in([bed.on(data) for data in cohort.haplotypes])
    if chosen.sum() < FEWEST_WINDOWS:
        raise InputError(
            f"The neutral regions in {bed.name} cover {chosen.sum():,} of {len(chosen):,} windows; a null "
            f"needs {FEWEST_WINDOWS}. Check their contig names, or leave out --neutral."
        )
    return chosen


def _report(time: float, tested: Tested | None, windows: int, loci: int) -> None:
    if tested is None:
        few = f"{windows:,} windows are too few to give their own null (it takes {FEWEST_WINDOWS})"
        logger.warning(
            "T = %g: %s, so DRC is reported and p is empty.",
            time,
            few if windows < FEWEST_WINDOWS else "DRC is the same in most windows, which gives no null",
        )
        return
    counts = (f"{count:,.0f}" for count in (loci, tested.used.sum(), windows, tested.independent))
    logger.info(
        "T = %g: significant loci: %s. The null rests on %s of %s windows, worth about %s independent ones.",
        time,
        *counts,
    )
    if tested.sparse:
        logger.warning(
            "T = %g: under %g pairs coalesce in a typical window, so p is conservative. Decode more pairs, "
            "or raise --max-time.",
            time,
            FEWEST_PAIRS,
        )


def _enrichment(
    tiling: Tiling, density: Floats, usual: Bools, result: "xarray.Dataset"
) -> "xarray.DataArray":
    import xarray

    own = tiling.means(density)
    places = {name: ("window", tiling.windows[name].to_numpy()) for name in ("contig", "start", "end")}
    times = {name: ("interval", result[name].values) for name in ("interval_start", "interval_end")}
    mean = (own[usual] if usual.any() else own).mean(axis=0)
    ratio = own / np.where(mean > 0, mean, np.nan)
    return xarray.DataArray(ratio, places | times, ("window", "interval"), "enrichment")


def scan_selection(
    cohort: Source,
    *,
    data: str,
    max_time: float | Sequence[float],
    pairs: Any = "all",
    window_cm: float = 0.05,
    null: str = "lognormal",
    neutral: MaskSource | None = None,
    alpha: float = 0.05,
    times: Any = None,
    emission: str | None = None,
    genotype_error: float | None = None,
    seed: int = 1,
    execution: Execution | None = None,
    store: Store = None,
) -> Scan | None:
    """DRC_T, the posterior share of pairs that coalesce within T generations, in windows along the genome.

    Args:
        max_time: One T or several, in generations. All come from one pass.
        null: `"lognormal"` (shifted), or the ASMC paper's `"gamma"` or `"normal"`.
        neutral: A BED file of the regions to fit the null on. By default it is fitted, robustly, on all.
        alpha: For each T, a window is significant if p is below `alpha` over the number of windows.
        emission: On an array, `"pair"` reacts more to hard sweeps than the default `"csfs"`, but also to
            low diversity.

    The other arguments are those of `decode_asmc`, and a shard returns None.

    >>> from coalhmm.bench import simulate, standard
    >>> cohort = simulate(standard("array", haplotypes=20, length=200_000)).cohort
    >>> list(scan_selection(cohort, data="array", max_time=150).windows)[:5]
    ['contig', 'start', 'end', 'drc', 'p']
    """
    max_times = _check_options(max_time, window_cm, null, alpha)
    settings = Settings(data=data, emission=emission or DEFAULT_EMISSION.get(data, ""))
    choose_grid, bed = (
        None if times is None else grid_chooser(times),
        None if neutral is None else Bed.read(neutral),
    )
    ready = prepare(cohort, data=data, pairs=pairs, genotype_error=genotype_error, seed=seed)
    tiling = Tiling.of(ready.cohort, window_cm, _MOST_SITES[data])
    chosen = _neutral_windows(ready.cohort, tiling, bed) if bed else None
    grid = _grid(ready.prior, choose_grid(ready.prior) if choose_grid else None, max_times)
    model = asmc_model(ready, settings, Request(("sums",)), grid)
    result = run(model, ready.cohort, ready.pairs, tiling.positions, execution=execution, store=store)
    if result is None:
        return None
    density, count = result["sums"].values, result.attrs["number_of_pairs"]
    density /= density.sum(axis=1, keepdims=True)
    threshold, tables, loci, nulls = alpha / len(tiling.windows), [], [], []
    thin = perhaps_thinned(ready.cohort) if data == "sequence" else {}
    suspect = tiling.mostly_in([thin.get(number) for number in range(len(tiling.positions))])
    for time in max_times:
        at_sites = density[:, grid < time].sum(axis=1)
        drc = tiling.means(at_sites[:, None])[:, 0]
        tested = assess(
            drc, tiling.stretch, pairs=count, family=null, emission=result.attrs["emission"], neutral=chosen
        )
        p, used = (tested.p, tested.used) if tested else (np.nan, False)
        peak = excursions(drc, np.median(drc[used] if tested else drc), tiling.stretch)
        p = np.where(in_doubt(drc, peak, suspect) & (p < threshold), np.nan, p)
        tables.append(tiling.windows.assign(drc=drc, p=p, max_time=time, in_null=used))
        loci.append(merge_loci(tables[-1], peak, threshold, tiling.sites, at_sites).assign(max_time=time))
        _report(time, tested, len(drc), len(loci[-1]))
        if tested:
            fitted = {"windows": tested.used.sum(), "independent": tested.independent, **vars(tested.null)}
            nulls.append({"max_time": time, "family": null, "threshold": threshold, **fitted})
    options = {"max_time": max_times, "window_cm": window_cm, "null": null, "alpha": alpha}
    columns = ["contig", "start", "end", "drc", "p", "max_time", "sites", "cm", "in_null"]
    return Scan(
        pd.concat(tables, ignore_index=True)[columns],
        pd.concat([own for own in loci if len(own)] or loci[:1], ignore_index=True),
        pd.DataFrame(nulls or {"max_time": [], "threshold": []}),
        _enrichment(tiling, density, np.all([own["in_null"] for own in tables], axis=0), result),
        count,
        {**result.attrs, **options, "method": "scan", "neutral": bed and bed.name, "nulls": nulls},
    )
