"""`impute`."""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from coalhmm.analyses.imputation import vcf
from coalhmm.analyses.imputation.copying import Neighbours, fit_size
from coalhmm.analyses.imputation.dosage import TYPED_IN_BLOCK, Block, Copying, blocks
from coalhmm.analyses.imputation.matching import Matched, match
from coalhmm.data.cohort import Cohort
from coalhmm.data.history import Prior, SizeHistory
from coalhmm.errors import InputError
from coalhmm.io.output import check_free, replacing
from coalhmm.run.execution import Execution
from coalhmm.run.progress import pair_progress
from coalhmm.version import __version__

if TYPE_CHECKING:
    import xarray

logger = logging.getLogger(__name__)
MOST_DOSAGES_IN_MEMORY = 1_000_000_000


def _neighbours(prior: Any, contigs: Sequence[Matched], error: float) -> Neighbours:
    if prior in (None, "auto"):
        richest = max(contigs, key=lambda matched: len(matched.in_panel))
        size = fit_size(richest.typed(slice(TYPED_IN_BLOCK)), error)
        logger.info("Population size fitted to the typed sites: %s.", f"{size:,.0f}")
        return Neighbours(SizeHistory.constant(size), error)
    if not isinstance(prior, Prior) or len(prior.histories) > 1:
        raise InputError("Imputation takes one size history, or none, in which case it fits a size.")
    return Neighbours(prior.histories[0], error)


def _all_blocks(contigs: Sequence[Matched], copying: Copying, execution: Execution) -> Iterator[Block]:
    sites = sum(own.panel.num_sites + own.target.num_sites - len(own.in_panel) for own in contigs)
    with (
        ThreadPoolExecutor(execution.threads) as pool,
        pair_progress(sites, 0, execution.progress, "sites") as count,
    ):
        for matched in contigs:
            for block in blocks(matched, copying, pool):
                yield block
                count(len(block.position))


def impute(
    target: Cohort,
    panel: Cohort,
    *,
    genotype_error: float = 1e-3,
    copying: Copying | None = None,
    out: str | Path | None = None,
    execution: Execution | None = None,
) -> "xarray.Dataset | None":
    """The probability of ALT on each target haplotype, at every SNP of the panel and of the target.

    Args:
        target, panel: Phased, from `coalhmm.load`. Either may carry the genetic map, and a size history;
            without one, a constant size is fitted. No mutation rate is needed.
        genotype_error: The odds of a mismatch with a neighbour of no age.
        copying: Another model of whom a haplotype copies, such as `coalhmm.bench.methods.li_stephens`'s.
        out: A `.vcf`, `.vcf.gz` or `.bcf` file to write, in place of returning a result.

    Returns:
        `dosage(position, haplotype)`, with `typed`, `panel_frequency`, `contig`, `id`, `ref` and `alt`.
    """
    execution = execution or Execution()
    if execution.shard or execution.scheduler:
        raise InputError("Imputation runs on threads only. To split it, give each job a --region.")
    if not 0 <= genotype_error < 0.5:
        raise InputError(f"The genotype error must be from 0 to below 0.5, got {genotype_error}.")
    if out is not None:
        vcf.mode_of(Path(out))
        check_free(out, execution.force)
    contigs, samples = match(target, panel), target.samples
    if (
        out is None
        and sum(own.panel.num_sites for own in contigs) * len(samples.owner) > MOST_DOSAGES_IN_MEMORY
    ):
        raise InputError(
            f"The result would have over {MOST_DOSAGES_IN_MEMORY:,} dosages. Give `out` to write a file."
        )
    notes: dict[str, Any] = {"coalhmm_version": __version__, "panel_size": len(panel.samples.owner)}
    if copying is None:
        copying = _neighbours(panel.prior or target.prior, contigs, genotype_error)
        notes |= {"genotype_error": genotype_error, "prior_mean_time": copying.history.mean_time}
    found = _all_blocks(contigs, copying, execution)
    if out is not None:
        with replacing(out, execution.force) as path:
            vcf.write(path, found, samples, {own.target.contig: own.target.origin for own in contigs}, notes)
        return None
    import xarray

    every = [block._replace(contig=np.full(len(block.position), block.contig)) for block in found]  # type: ignore[arg-type]
    columns = dict(zip(Block._fields, map(np.concatenate, zip(*every, strict=True)), strict=True))
    dosage = {"dosage": (("position", "haplotype"), columns.pop("dosage"))}
    coordinates = {name: ("position", values) for name, values in columns.items()}
    return xarray.Dataset(dosage, coordinates | {"haplotype": ("haplotype", samples.haplotype_names)}, notes)
