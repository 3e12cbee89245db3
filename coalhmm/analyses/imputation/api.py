"""`impute`."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from coalhmm.analyses.imputation import vcf
from coalhmm.analyses.imputation.copying import Neighbours, fit_size
from coalhmm.analyses.imputation.dosage import (
    GROUP,
    TYPED_IN_BLOCK,
    Block,
    Copying,
    block_edges,
    block_task,
    whole_block,
)
from coalhmm.analyses.imputation.matching import Matched, match
from coalhmm.data.cohort import missing_rate
from coalhmm.data.history import Prior, SizeHistory
from coalhmm.errors import InputError
from coalhmm.io.output import check_free, publish
from coalhmm.io.vcf_writer import mode_of
from coalhmm.prepare.entry import USUAL_ERROR, Source, check_error, opened, read_cohort
from coalhmm.run.execution import Execution
from coalhmm.run.tasks import Part, run_tasks
from coalhmm.run.workshop import Store, Workshop, working_in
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


def _blocks(
    contigs: Sequence[Matched], copying: Copying, digits: int, execution: Execution, workshop: Workshop | None
) -> Iterator[Block]:
    spans = [(matched, start, stop) for matched in contigs for start, stop in block_edges(matched)]
    groups = -(-contigs[0].target.num_haplotypes // GROUP)
    parts = [Part(partial(block_task, *span, copying, digits), groups) for span in spans]
    found = run_tasks(parts, (contigs, copying, digits), execution, workshop, compress=True)
    for part, tasks in groupby(found, lambda task: task[0]):
        matched, start, stop = spans[part]
        yield whole_block(matched, start, stop, np.concatenate([result["dosage"] for _, result in tasks]))


def impute(
    target: Source,
    panel: Source,
    *,
    genotype_error: float | None = None,
    copying: Copying | None = None,
    out: str | Path | None = None,
    execution: Execution | None = None,
    store: Store = None,
) -> "xarray.Dataset | None":
    """The probability of ALT on each target haplotype, at every SNP of the panel and of the target.

    Args:
        target, panel: Phased, from `coalhmm.load`. Either may carry the genetic map, and a size history;
            without one, a constant size is fitted. No mutation rate is needed.
        genotype_error: The chance that an allele is miscalled.
        copying: Another model of whom a haplotype copies, such as `coalhmm.bench.methods.li_stephens`'s.
        out: A `.vcf`, `.vcf.gz` or `.bcf` file to write, in place of returning a result.
        store: As for `find_ibd`.

    Returns:
        `dosage(position, haplotype)`, with `typed`, `panel_frequency`, `contig`, `id`, `ref` and `alt`.
        Where a sample is haploid, its second haplotype is marked in `absent`, and its dosage is NaN.
    """
    execution = execution or Execution()
    check_error(genotype_error)
    if out is not None:
        mode_of(Path(out))
        check_free([Path(out)], execution.force)
    unread = opened(target), opened(panel)
    if not any(own.has_rate["recombination"] for own in unread):
        raise missing_rate("recombination")
    target, panel = map(read_cohort, unread)
    contigs, samples = match(target, panel), target.samples
    if (
        out is None
        and sum(own.panel.num_sites for own in contigs) * len(samples.owner) > MOST_DOSAGES_IN_MEMORY
    ):
        raise InputError(
            f"The result would have over {MOST_DOSAGES_IN_MEMORY:,} dosages. Give `out` to write a file."
        )
    notes = {
        **target.parameters,
        **{f"panel_{name}": value for name, value in panel.parameters.items()},
        "panel_size": len(panel.samples.owner),
    }
    if copying is None:
        error = USUAL_ERROR if genotype_error is None else genotype_error
        copying = _neighbours(panel.prior or target.prior, contigs, error)
        notes |= {"genotype_error": error, "prior_mean_time": copying.history.mean_time}
    with working_in(store, execution) as workshop:
        blocks = _blocks(contigs, copying, 9 if out is None else 3, execution, workshop)
        if out is not None and not execution.shard:
            origins = {own.target.contig: own.target.origin for own in contigs}
            publish({Path(out): partial(vcf.write, blocks, samples, origins, notes)}, force=execution.force)
        found = list(blocks)
    if not found:
        return None

    import xarray

    every = [block._replace(contig=np.full(len(block.position), block.contig)) for block in found]  # type: ignore[arg-type]
    columns = dict(zip(Block._fields, map(np.concatenate, zip(*every, strict=True)), strict=True))
    tracks = {name: (("position", "haplotype"), columns.pop(name)) for name in ("dosage", "absent")}
    coordinates = {name: ("position", values) for name, values in columns.items()}
    return xarray.Dataset(
        tracks,
        coordinates | {"haplotype": ("haplotype", samples.haplotype_names)},
        notes | {"coalhmm_version": __version__},
    )
