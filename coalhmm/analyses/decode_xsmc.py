"""Coalescence times in continuous time, under the renewal model of Ki and Terhorst."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from coalhmm.data.history import Prior, SizeHistory
from coalhmm.data.outputs import XSMC_FIELDS, Request
from coalhmm.data.pairs import ListedPairs, PairsBetween
from coalhmm.errors import InputError, require_positive
from coalhmm.prepare.entry import Prepared, Source, opened, prepare
from coalhmm.prepare.pairs import Panel
from coalhmm.prepare.prior import grid_chooser
from coalhmm.run.execution import Execution
from coalhmm.run.job import run
from coalhmm.run.workshop import Store
from coalhmm.xsmc.model import XsmcModel
from coalhmm.xsmc.prior import GammaMixture
from coalhmm.xsmc.scale import choose_window, mean_rates

if TYPE_CHECKING:
    import xarray

DEFAULT_TIMES = "log:32"
MOST_SEGMENTS = 200_000_000  # of one pair on one contig


def check_model(cohort: Source, prior: GammaMixture | None, window: float | None) -> None:
    if window is not None:
        require_positive("The window", window)
    if prior is not None and (opened(cohort).prior is not None or not isinstance(prior, GammaMixture)):
        raise InputError("Give one prior: a size history to `load`, or a GammaMixture as `prior`.")


def resolve_scale(
    ready: Prepared, prior: GammaMixture | None, window: float | None, haplotypes: int
) -> tuple[Prior, float, float]:
    """The histories (for a mixture, a stand-in of the same mean), a pair's mean time, and the window."""
    histories = ready.prior if prior is None else Prior((SizeHistory.constant(prior.mean_time / 2),))
    mean_time = float(np.mean([history.mean_time for history in histories.histories]))
    events = 2 * sum(mean_rates(ready.cohort)) * mean_time
    return histories, mean_time, choose_window(ready.cohort, window, events, haplotypes)


def _whom(request: Request, pairs: Any, panel: Any, focal: Any, prior: GammaMixture | None) -> Any:
    if prior is not None and (panel is not None or request.wants("map", "viterbi")):
        raise InputError("A gamma mixture does not go with a panel or the MAP path. Give a size history.")
    if panel is not None and pairs is not None:
        raise InputError("With a panel, choose haplotypes with --focal, not --pairs.")
    if panel is not None:
        return Panel(panel, focal)
    if request.wants("neighbour", "neighbours"):
        raise InputError("A pair has no choice of neighbour. Give a panel (--panel).")
    if focal is not None:
        raise InputError("Focal haplotypes go with a panel. Give --panel too, or --pairs instead.")
    return "all" if pairs is None else pairs


def decode_xsmc(
    cohort: Source,
    *,
    pairs: Any = None,
    at: Any = "sites",
    output: str | Sequence[str] = ("mean",),
    quantiles: Sequence[float] | None = None,
    thresholds: Sequence[float] = (),
    times: Any = None,
    window: float | None = None,
    panel: Any = None,
    focal: Any = None,
    paths: int = 0,
    penalty: float | None = None,
    prior: GammaMixture | None = None,
    refine: float = 1.0,
    genotype_error: float | None = None,
    seed: int = 1,
    execution: Execution | None = None,
    store: Store = None,
) -> "xarray.Dataset | None":
    """Decode pairs of haplotypes, or focal haplotypes against a panel, from sequence data.

    Args:
        pairs: As for `decode_asmc`; all of them by default. It does not go with `panel`.
        at: `"sites"`, a step in bases, a file or an array of positions.
        output: Of mean, median, quantiles, below, posterior, sums, loglik and map (or viterbi: the MAP path,
            which also comes as segments); with a panel, also neighbour and neighbours.
        quantiles: Levels, by default 0.025, 0.5 and 0.975. Giving them adds the output quantiles.
        thresholds: Generations t for P(T < t). Giving them adds the output below.
        times: The intervals of posterior and sums, as for `decode_asmc`; by default 32 that widen.
        window: Bases between possible recombinations. By default it follows the scaled rates.
        panel, focal: Names of samples or haplotypes, haplotype indices, or a file of names. Each focal
            haplotype (by default, all outside the panel) takes the place of a pair in the result.
        paths: How many paths to draw from the posterior. `coalhmm.path_table` reads them.
        penalty: The cost beta of a breakpoint in the MAP path, which it adds to the outputs. The true
            MAP path has minus the log of a window's scaled recombination rate; less gives more segments.
        prior: A gamma mixture in place of the cohort's size history, for the posterior of pairs.
        refine: Multiplies the number of quadrature nodes.
        genotype_error: As for `decode_asmc`.

    Returns:
        The result, with times in generations; None at the end of a shard.
    """
    names = output.split(",") if isinstance(output, str) else output
    request = Request.of(XSMC_FIELDS, [*names, *["map"] * (penalty is not None)], quantiles, thresholds)
    if not (isinstance(paths, int | np.integer) and paths >= 0 and (paths or request.names)):
        raise InputError(f"Need an output, or a whole number of paths above zero; got paths={paths}.")
    if not 0.25 <= refine <= 16:
        raise InputError(f"refine must be from 0.25 to 16, got {refine}.")
    if penalty is not None and not abs(penalty) <= 1e6:
        raise InputError(f"The penalty must be a number from -1e6 to 1e6, got {penalty}.")
    if times is not None and not request.uses("interval"):
        raise InputError("XSMC needs no time grid, so --times goes only with the outputs posterior and sums.")
    choose_grid, whom = (
        grid_chooser(DEFAULT_TIMES if times is None else times),
        _whom(request, pairs, panel, focal, prior),
    )
    check_model(cohort, prior, window)
    ready = prepare(cohort, data="sequence", pairs=whom, at=at, genotype_error=genotype_error, seed=seed)

    cohort, chosen, members, size = ready.cohort, ready.pairs, None, 1
    coordinates: dict[str, Any] = {}
    parameters: dict[str, Any] = {
        "method": "xsmc",
        "paths": paths,
        "penalty": penalty,
        "refine": refine,
        "seed": seed,
    }
    if panel is not None and isinstance(chosen, PairsBetween):
        if cohort.contigs[0].haplotypes.bin_size > 1:
            raise InputError(f"{cohort.source} holds differences within pairs only, so it has no panel.")
        members, size = chosen.other, len(chosen.other)
        chosen = ListedPairs(chosen.one, chosen.one)
        coordinates["haplotype"], parameters["panel_size"] = (
            ("haplotype", cohort.samples.haplotype_names[members]),
            size,
        )
    recombination = mean_rates(cohort)[1]
    if penalty is not None:
        require_positive("With a penalty, the recombination rate", recombination)
    histories, mean_time, bases = resolve_scale(ready, prior, window, size)
    longest = max(contig.morgans for contig in cohort.contigs)
    if (rows := paths * (1 + 2 * longest * mean_time / size)) > MOST_SEGMENTS:
        raise InputError(
            f"{paths:,} paths would have about {rows:.2g} segments for each pair on the longest contig; the "
            f"limit is {MOST_SEGMENTS:,}. Draw fewer, or choose a --region."
        )
    starts = np.zeros(0)
    if request.uses("interval"):  # a neighbour's time has a far longer tail than its prior
        scaled = (
            SizeHistory(own.times, own.sizes / n) for own in histories.histories for n in (size, size**0.5)
        )
        starts = choose_grid(Prior(tuple(scaled)))

    def build(history: SizeHistory, genotype_error: float) -> XsmcModel:
        described = {"times": history.times, "sizes": history.sizes} if prior is None else vars(prior)
        means = {}
        if prior is None and len(starts):
            means["mean"] = SizeHistory(history.times, history.sizes / size).interval_means(starts)
        rho = 2 * history.mean_time * recombination * bases
        return XsmcModel(
            prior=history if prior is None else prior,
            window=bases,
            request=request,
            false_time=ready.false_time(genotype_error),
            starts=starts,
            panel=members,
            paths=paths,
            bonus=0.0 if penalty is None else -penalty - np.log(rho),
            refine=refine,
            seed=seed,
            coordinates=coordinates | request.coordinates(starts, **means),
            parameters=parameters
            | {"window": bases, "false_time": ready.false_time(genotype_error)}
            | {f"prior_{name}": values.tolist() for name, values in described.items()},
        )

    return run(
        ready.model(histories, build, members),
        cohort,
        chosen,
        ready.positions,
        execution=execution,
        store=store,
    )
