"""ASMC, from a cohort to a result."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from coalhmm.analyses.prior import by_prior, resolve_prior
from coalhmm.asmc import grid
from coalhmm.asmc.model import AsmcModel
from coalhmm.asmc.outputs import Request
from coalhmm.asmc.settings import Settings
from coalhmm.data.arrays import Floats
from coalhmm.data.cohort import Cohort
from coalhmm.data.decoder import Model
from coalhmm.data.history import Prior
from coalhmm.errors import InputError
from coalhmm.io.checks import require_suitable
from coalhmm.io.selection import choose_pairs, choose_positions
from coalhmm.io.times import read_times
from coalhmm.run.execution import Execution
from coalhmm.run.job import run

if TYPE_CHECKING:
    import xarray


def decode_asmc(
    cohort: Cohort,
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
    genotype_error: float = 0.0,
    exact: bool = False,
    seed: int = 1,
    execution: Execution | None = None,
    store: str | Path | None = None,
) -> "xarray.Dataset | None":
    """Posterior coalescence times of pairs of haplotypes, in generations, on a discrete time grid.

    Args:
        cohort: From `coalhmm.load`.
        data: `"array"` for ascertained SNPs, `"sequence"` if every variant of the called bases is there.
        pairs: `"all"`, `"within"` (individuals), a number to draw with `seed`, `"batches:N"`,
            `"between:FILE,FILE"`, or a file or list of pairs of haplotype names.
        at: `"sites"`, a step in bases, or a file or array of positions.
        output: For each pair: `mean`, `map` (the modal interval's mean time), `median`, `quantiles`,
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
        genotype_error: The probability that an allele is miscalled.
        exact: Do not round genetic distances (by up to 0.4%) and exposures to share tables.
        store: A Zarr folder to write. The job can then be resumed and sharded; a shard returns None.

    >>> import coalhmm
    >>> sample = coalhmm.Haplotypes.from_matrix([[0, 1], [1, 0]], [20_000, 20_400], span=(0, 50_000))
    >>> cohort = coalhmm.load(sample, mutation_rate=1e-8, recombination_rate=1e-8, population_size=10_000)
    >>> away, between = decode_asmc(cohort, data="sequence", at=[1000, 20_200])["mean"].values[0]
    >>> bool(away < between)
    True
    """
    request = Request.of(output, quantiles, thresholds)
    settings = Settings(
        data=data,
        emission=emission or ("csfs" if data == "array" else "pair"),
        transitions=transitions,
        window=window,
        csfs_samples=csfs_samples,
        genotype_error=genotype_error,
        exact=exact,
    )
    chosen, positions = choose_pairs(cohort, pairs, seed), choose_positions(cohort, at)
    if request.uses("genotype") and not all(
        np.array_equal(own, contig.haplotypes.positions)
        for own, contig in zip(positions, cohort.contigs, strict=True)
    ):
        raise InputError("Sums by genotype exist only at the sites. Leave out --at.")
    model = asmc_model(cohort, settings, request, times)
    choices = {"pairs": str(pairs) if isinstance(pairs, str | int | Path) else "listed", "seed": seed}
    return run(model, cohort, chosen, positions, execution=execution, store=store, parameters=choices)


def asmc_model(cohort: Cohort, settings: Settings, request: Request, times: Any = None) -> Model:
    """Check that the cohort suits these settings, and resolve the prior, the grid and the emissions."""
    require_suitable(cohort, settings.data)
    prior = resolve_prior(cohort, settings.data)
    starts = choose_grid(prior, times, request.thresholds, settings.data)
    return by_prior(prior, lambda history: AsmcModel.build(cohort, history, starts, settings, request))


def choose_grid(prior: Prior, times: Any, thresholds: Sequence[float] = (), data: str = "sequence") -> Floats:
    """The start of each interval. With several histories, quantiles are those of the first."""
    form, _, count = times.lower().partition(":") if isinstance(times, str) else ("", "", "")
    if times is None:
        return grid.with_boundaries(grid.log_grid(prior.histories, grid.DEFAULT_INTERVALS[data]), thresholds)
    if isinstance(times, int | np.integer) or (form.isdecimal() and not count):
        return grid.quantile_grid(prior.histories[0], int(times))
    if form == "log" and count.isdecimal():
        return grid.log_grid(prior.histories, int(count))
    if form == "recent":
        return grid.recent_grid(prior.histories[0])
    if isinstance(times, str | Path) and not Path(times).exists():
        raise InputError(f"--times is a number of intervals, log:N, recent or a file, got {str(times)!r}.")
    return grid.checked_grid(read_times(times) if isinstance(times, str | Path) else times)
