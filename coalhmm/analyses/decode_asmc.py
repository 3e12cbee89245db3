"""ASMC, from a cohort to a result."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from coalhmm.asmc.model import AsmcModel
from coalhmm.asmc.settings import DEFAULT_EMISSION, Settings
from coalhmm.data import grids
from coalhmm.data.arrays import Floats
from coalhmm.data.decoder import Model
from coalhmm.data.history import Prior, SizeHistory
from coalhmm.data.outputs import ASMC_FIELDS, Request
from coalhmm.errors import InputError
from coalhmm.prepare.entry import Prepared, Source, prepare
from coalhmm.prepare.prior import grid_chooser
from coalhmm.run.execution import Execution
from coalhmm.run.job import run
from coalhmm.run.workshop import Store

if TYPE_CHECKING:
    import xarray


def decode_asmc(
    cohort: Source,
    *,
    data: str,
    pairs: Any = "all",
    at: Any = "sites",
    output: str | Sequence[str] = ("mean",),
    times: Any = None,
    emission: str | None = None,
    transitions: str = "csc",
    quantiles: Sequence[float] | None = None,
    thresholds: Sequence[float] = (),
    window: float | None = None,
    csfs_samples: int | None = None,
    genotype_error: float | None = None,
    exact: bool = False,
    seed: int = 1,
    execution: Execution | None = None,
    store: Store = None,
) -> "xarray.Dataset | None":
    """Posterior coalescence times of pairs of haplotypes, in generations, on a discrete time grid.

    Args:
        cohort: From `coalhmm.load`.
        data: `"array"` for ascertained SNPs, `"sequence"` if every variant of the called bases is there.
        pairs: `"all"`, `"within"` (individuals), a number to draw with `seed`, `"batches:N"`,
            `"between:FILE,FILE"`, or a file or list of pairs of haplotype names or numbers.
        at: `"sites"`, a step in bases, or a file or array of positions.
        output: For each pair: `mean`, `map` (the posterior density's mode), `median`, `quantiles`,
            `below` (P(T < t) for each of `thresholds`), `posterior`, `viterbi`, `loglik`. Summed over pairs:
            `sums`, `mean_sums`, `below_sums`; and split by the pair's genotype, `genotype_sums`,
            `genotype_mean_sums`, `genotype_pairs`.
        times: The grid: N quantiles of the prior, `"log:N"`, `"recent"` (the paper's 160 intervals), or a
            file or array of boundaries. By default `log:16` for arrays and `log:20` for sequence, cut
            at `thresholds` too.
        emission: `"csfs"` uses allele frequencies (the default for arrays); `"pair"` uses only the pair's
            mismatches (the default for sequence).
        transitions: `"csc"`, `"smc_prime"`, `"smc"`, `"renewal"` or `"renewal_unbiased"`.
        quantiles: The levels of that output; by default 0.025, 0.5 and 0.975.
        window: Bases in a window of sequence. By default their lengths follow the rates and the map.
        csfs_samples: Haplotypes in the CSFS; by default up to 300.
        genotype_error: The probability that an allele is miscalled. For sequence it is estimated by default.
        exact: Do not round genetic distances (by up to 0.4%) and exposures to share tables.
        store: A Zarr folder to write. The job can then be resumed and sharded; a shard returns None.

    >>> import coalhmm
    >>> sample = coalhmm.Haplotypes.from_matrix([[0, 1], [1, 0]], [20_000, 20_400], span=(0, 50_000))
    >>> cohort = coalhmm.load(sample, mutation_rate=1e-8, recombination_rate=1e-8, population_size=10_000)
    >>> away, between = decode_asmc(cohort, data="sequence", at=[1000, 20_200])["mean"].values[0]
    >>> bool(away < between)
    True
    """
    request = Request.of(ASMC_FIELDS, output, quantiles, thresholds)
    if not request.names:
        raise InputError(f"Outputs are any of {', '.join(ASMC_FIELDS)}; got none.")
    settings = Settings(
        data=data,
        emission=emission or DEFAULT_EMISSION.get(data, ""),
        transitions=transitions,
        window=window,
        csfs_samples=csfs_samples,
        exact=exact,
    )
    choose_grid = default_grid(data, request) if times is None else grid_chooser(times)
    ready = prepare(cohort, data=data, pairs=pairs, at=at, genotype_error=genotype_error, seed=seed)
    sites = (own.positions for own in ready.cohort.haplotypes)
    if request.uses("genotype") and not all(map(np.array_equal, ready.positions, sites)):
        raise InputError("Sums by genotype exist only at the sites. Leave out --at.")
    model = asmc_model(ready, settings, request, choose_grid(ready.prior_at_all_times()))
    return run(model, ready.cohort, ready.pairs, ready.positions, execution=execution, store=store)


def default_grid(data: str, request: Request) -> Callable[[Prior], Floats]:
    count = grids.DEFAULT_INTERVALS[data]
    return lambda prior: grids.with_boundaries(grids.log_grid(prior.histories, count), request.thresholds)


def asmc_model(
    ready: Prepared, settings: Settings, request: Request, starts: Floats, fineness: float = 1.0
) -> Model:
    def build(history: SizeHistory, genotype_error: float) -> Model:
        own = replace(settings, genotype_error=genotype_error)
        return replace(AsmcModel.build(ready.cohort, history, starts, own, request), fineness=fineness)

    return ready.model(ready.prior, build)
