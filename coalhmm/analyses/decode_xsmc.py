"""Coalescence times in continuous time, under the renewal model of Ki and Terhorst."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from coalhmm.analyses.decode_asmc import choose_grid
from coalhmm.analyses.prior import by_prior, resolve_prior
from coalhmm.asmc.outputs import DEFAULT_QUANTILES
from coalhmm.data.arrays import Ints
from coalhmm.data.cohort import Cohort
from coalhmm.data.history import Prior, SizeHistory
from coalhmm.data.pairs import ListedPairs, Pairs, PairsBetween
from coalhmm.errors import InputError, require_positive
from coalhmm.io.checks import require_sequence
from coalhmm.io.selection import choose_pairs, choose_positions, require_phase
from coalhmm.io.text import listing
from coalhmm.run.execution import Execution
from coalhmm.run.job import run
from coalhmm.xsmc.model import OUTPUTS, XsmcModel
from coalhmm.xsmc.panel import choose_haplotypes
from coalhmm.xsmc.prior import GammaMixture
from coalhmm.xsmc.scale import choose_window, mean_rates

if TYPE_CHECKING:
    import xarray

DEFAULT_TIMES = "log:32"
MOST_LEVELS = 1000
MOST_SEGMENTS = 200_000_000  # of one pair on one contig


def _outputs(output: str | Sequence[str], implied: dict[str, bool], has_panel: bool) -> tuple[str, ...]:
    names = [name.lower() for name in (output.split(",") if isinstance(output, str) else output)]
    names += [name for name, wanted in implied.items() if wanted]
    if unknown := [repr(name) for name in names if name not in OUTPUTS]:
        raise InputError(f"XSMC has no output {listing(unknown)}. Choose from {', '.join(OUTPUTS)}.")
    if not has_panel and {"neighbour", "neighbours"} & set(names):
        raise InputError("A pair has no choice of neighbour. Give a panel (--panel).")
    return tuple(dict.fromkeys(names))


def _numbers(values: Any, limit: float, what: str) -> tuple[float, ...]:
    found = np.unique(values).astype(np.float64)
    if not (0 < len(found) <= MOST_LEVELS and ((found > 0) & (found < limit)).all()):
        raise InputError(f"Need {what}, got {listing(found) or 'none'}.")
    return tuple(found.tolist())


def _focal_and_panel(cohort: Cohort, focal: Any, panel: Any) -> tuple[Pairs, Ints]:
    members = choose_haplotypes(cohort, panel, "The panel")
    if focal is None:
        chosen = np.setdiff1d(np.arange(len(cohort.samples.owner)), members)
    else:
        chosen = choose_haplotypes(cohort, focal, "The focal list")
    if not len(chosen):
        raise InputError("The panel holds every haplotype. Leave out those whose neighbours you want.")
    if len(both := cohort.samples.haplotype_names[np.intersect1d(chosen, members)]):
        raise InputError(f"{listing(both)} cannot be both focal and in the panel.")
    if cohort.contigs[0].haplotypes.bin_size > 1:
        raise InputError(f"{cohort.source} holds differences within pairs only, so it has no panel.")
    require_phase(cohort, PairsBetween(chosen, members))
    return ListedPairs(chosen, chosen), members


def resolve_scale(
    cohort: Cohort, prior: GammaMixture | None, window: float | None, haplotypes: int
) -> tuple[Prior, float, float]:
    """The histories (for a mixture, a stand-in of the same mean), a pair's mean time, and the window."""
    if prior is not None and (cohort.prior is not None or not isinstance(prior, GammaMixture)):
        raise InputError("Give one prior: a size history to `load`, or a GammaMixture as `prior`.")
    events = 2 * sum(mean_rates(cohort))
    require_sequence(cohort)
    if prior is None:
        histories = resolve_prior(cohort, "sequence")
    else:
        histories = Prior((SizeHistory.constant(prior.mean_time / 2),))
    mean_time = float(np.mean([history.mean_time for history in histories.histories]))
    return histories, mean_time, choose_window(cohort, window, events * mean_time, haplotypes)


def decode_xsmc(
    cohort: Cohort,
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
    seed: int = 1,
    execution: Execution | None = None,
    store: str | Path | None = None,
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

    Returns:
        The result, with times in generations; None at the end of a shard.
    """
    implied = {
        "quantiles": quantiles is not None,
        "below": np.size(thresholds) > 0,
        "map": penalty is not None,
    }
    output = _outputs(output, implied, panel is not None)
    if not (isinstance(paths, int | np.integer) and paths >= 0 and (paths or output)):
        raise InputError(f"Need an output, or a whole number of paths above zero; got paths={paths}.")
    if not 0.25 <= refine <= 16:
        raise InputError(f"refine must be from 0.25 to 16, got {refine}.")
    if not (isinstance(seed, int | np.integer) and seed >= 0):
        raise InputError(f"The seed must be a whole number from 0, got {seed}.")
    if penalty is not None and not abs(penalty) <= 1e6:
        raise InputError(f"The penalty must be a number from -1e6 to 1e6, got {penalty}.")
    by_interval = "posterior" in output or "sums" in output
    if times is not None and not by_interval:
        raise InputError("XSMC needs no time grid, so --times goes only with the outputs posterior and sums.")
    levels: tuple[float, ...] = ()
    cuts: tuple[float, ...] = ()
    coordinates: dict[str, Any] = {}
    if "quantiles" in output:
        levels = _numbers(
            DEFAULT_QUANTILES if quantiles is None else quantiles, 1, "quantiles between 0 and 1"
        )
        coordinates["level"] = "level", np.array(levels)
    if "below" in output:
        cuts = _numbers(thresholds, np.inf, "--thresholds above zero, in generations, for P(T < t)")
        coordinates["threshold"] = "threshold", np.array(cuts)

    members: Ints | None = None
    parameters: dict[str, Any] = {}
    if panel is None:
        if focal is not None:
            raise InputError("Focal haplotypes go with a panel. Give --panel too, or --pairs instead.")
        pairs = "all" if pairs is None else pairs
        chosen = choose_pairs(cohort, pairs, seed)
        parameters["pairs"] = str(pairs) if isinstance(pairs, str | int | Path) else "listed"
    elif pairs is not None:
        raise InputError("With a panel, choose haplotypes with --focal, not --pairs.")
    else:
        chosen, members = _focal_and_panel(cohort, focal, panel)
        coordinates["haplotype"] = "haplotype", cohort.samples.haplotype_names[members]
        parameters["panel_size"] = len(members)
    if prior is not None and (panel is not None or {"map", "viterbi"} & set(output)):
        raise InputError("A gamma mixture does not go with a panel or the MAP path. Give a size history.")
    positions, recombination = choose_positions(cohort, at), mean_rates(cohort)[1]
    if penalty is not None:
        require_positive("With a penalty, the recombination rate", recombination)
    size = 1 if members is None else len(members)
    histories, mean_time, bases = resolve_scale(cohort, prior, window, size)
    longest = max(contig.morgans for contig in cohort.contigs)
    if (rows := paths * (1 + 2 * longest * mean_time / size)) > MOST_SEGMENTS:
        raise InputError(
            f"{paths:,} paths would have about {rows:.2g} segments for each pair on the longest contig; the "
            f"limit is {MOST_SEGMENTS:,}. Draw fewer, or choose a --region."
        )
    starts = np.zeros(0)
    if by_interval:  # a neighbour's time has a far longer tail than its prior
        scaled = (
            SizeHistory(own.times, own.sizes / n) for own in histories.histories for n in (size, size**0.5)
        )
        starts = choose_grid(Prior(tuple(scaled)), DEFAULT_TIMES if times is None else times)
        coordinates["interval_start"] = "interval", starts
        coordinates["interval_end"] = "interval", np.append(starts[1:], np.inf)
    parameters |= {"method": "xsmc", "data": "sequence", "window": bases, "paths": paths, "penalty": penalty}
    parameters |= {"refine": refine, "seed": seed}

    def build(history: SizeHistory) -> XsmcModel:
        own, described = dict(coordinates), {"prior_times": history.times, "prior_sizes": history.sizes}
        if prior is not None:
            described = {f"prior_{name}": values for name, values in vars(prior).items()}
        elif by_interval:
            own["interval_mean"] = (
                "interval",
                SizeHistory(history.times, history.sizes / size).interval_means(starts),
            )
        rho = 2 * history.mean_time * recombination * bases
        return XsmcModel(
            prior=history if prior is None else prior,
            window=bases,
            output=output,
            levels=levels,
            thresholds=cuts,
            starts=starts,
            panel=members,
            paths=paths,
            bonus=0.0 if penalty is None else -penalty - np.log(rho),
            refine=refine,
            seed=seed,
            coordinates=own,
            parameters=parameters | {name: values.tolist() for name, values in described.items()},
        )

    return run(by_prior(histories, build), cohort, chosen, positions, execution=execution, store=store)
