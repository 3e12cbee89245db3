"""Pooled decoding, from a cohort to a result."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coalhmm.analyses.decode_asmc import asmc_model, default_grid
from coalhmm.analyses.genealogy import require_one_small_contig, tree_sequence
from coalhmm.asmc.settings import DEFAULT_EMISSION, Settings
from coalhmm.data.arrays import Array, Floats
from coalhmm.data.cohort import Cohort
from coalhmm.data.outputs import Request
from coalhmm.errors import InputError
from coalhmm.io.output import check_free, publish
from coalhmm.io.text import PathLike
from coalhmm.joint import layout
from coalhmm.joint.decoder import FIELDS
from coalhmm.joint.model import JointModel, choose_witnesses, fitted_networks
from coalhmm.prepare.entry import Prepared, Source, prepare
from coalhmm.prepare.prior import grid_chooser
from coalhmm.run.execution import Execution
from coalhmm.run.job import run
from coalhmm.run.plan import contig_parts
from coalhmm.run.workshop import Store

if TYPE_CHECKING:
    import tskit
    import xarray

FEWEST_HAPLOTYPES = 4
_MOST_IN_FINE_WINDOWS = 128  # haplotypes; windows of half the length gain a little for twice the time


def decode_joint(
    cohort: Source,
    *,
    data: str,
    pairs: Any = "all",
    at: Any = "sites",
    output: str | Sequence[str] = ("mean",),
    times: Any = None,
    quantiles: Sequence[float] | None = None,
    thresholds: Sequence[float] = (),
    genotype_error: float | None = None,
    seed: int = 1,
    execution: Execution | None = None,
    store: Store = None,
    trees: PathLike | None = None,
) -> "xarray.Dataset | None":
    """Posterior coalescence times of pairs, in generations, from the evidence of the whole sample.

    It needs phased haplotypes, and is more accurate than `decode_asmc`, whose arguments these are.
    `output` is any of `mean`, `map`, `median`, `quantiles`, `below`, `posterior`, `sums`, `mean_sums` and
    `below_sums`. `trees` names a file for the tree sequence that `joint_trees` gives.

    >>> from coalhmm.bench import simulate, standard
    >>> cohort = simulate(standard("sequence", haplotypes=10, length=100_000)).cohort
    >>> decode_joint(cohort, data="sequence", at=10_000)["mean"].shape
    (45, 10)
    """
    request = Request.of(FIELDS, output, quantiles, thresholds)
    if not request.names:
        raise InputError(f"Outputs are any of {', '.join(FIELDS)}; got none.")
    execution = execution or Execution()
    if trees is not None:
        _check_trees(Path(trees), execution)
    choose_grid = default_grid(data, request) if times is None else grid_chooser(times)
    ready = prepare(
        cohort, data=data, pairs=pairs, at=at, genotype_error=genotype_error, seed=seed, pools=True
    )
    model = joint_model(ready, request, choose_grid(ready.prior_at_all_times()))
    files = {} if trees is None else {Path(trees): _trees(ready, execution).dump}
    pieces, positions, parts = in_pieces(model, ready.cohort, ready.positions)
    result = run(model, pieces, ready.pairs, positions, execution=execution, store=store, parts=parts)
    if files:
        publish(files, force=execution.force)
    return result


def joint_trees(
    cohort: Source, *, data: str, genotype_error: float | None = None, execution: Execution | None = None
) -> "tskit.TreeSequence":
    """One genealogy of the sample along one contig, in generations, from the mean times of `decode_joint`.

    Its sample nodes are the haplotypes in order, and each individual has its `name` as metadata.

    >>> from coalhmm.bench import simulate, standard
    >>> cohort = simulate(standard("sequence", haplotypes=10, length=100_000)).cohort
    >>> joint_trees(cohort, data="sequence").num_individuals
    5
    """
    execution = execution or Execution()
    _check_trees(None, execution)
    return _trees(prepare(cohort, data=data, genotype_error=genotype_error, pools=True), execution)


def _check_trees(path: Path | None, execution: Execution) -> None:
    if execution.shard:
        raise InputError("Trees need all pairs at once. Leave out --shard, and split the job by --region.")
    if path:
        if path.suffix.lower() != ".trees":
            raise InputError(f"{path}: the name of a tree sequence must end in .trees.")
        check_free([path], execution.force)


def _trees(ready: Prepared, execution: Execution) -> "tskit.TreeSequence":
    require_one_small_contig(ready.cohort)
    request = Request(("mean",))
    grid = default_grid(ready.cohort.parameters["data"], request)(ready.prior_at_all_times())
    return tree_sequence(joint_model(ready, request, grid), ready.cohort, execution)


def joint_model(ready: Prepared, request: Request, grid: Floats) -> JointModel:
    cohort, data = ready.cohort, ready.cohort.parameters["data"]
    if (count := len(cohort.samples.owner)) < FEWEST_HAPLOTYPES:
        raise InputError(
            f"Pooling needs {FEWEST_HAPLOTYPES} haplotypes, but {cohort.source} has {count}. Use coalhmm "
            "asmc."
        )
    settings = Settings(data=data, emission=DEFAULT_EMISSION[data])
    fineness = 2.0 if count <= _MOST_IN_FINE_WINDOWS else 1.0
    pairwise = asmc_model(ready, settings, Request(("posterior",)), grid, fineness)
    return JointModel(
        pairwise, request, data, ready.prior, grid, fineness, choose_witnesses(cohort), fitted_networks(data)
    )


def in_pieces(
    model: JointModel, cohort: Cohort, positions: Sequence[Array]
) -> tuple[Cohort, list[Array], list[int]]:
    """A long contig is listed once for each run of its positions, so that memory does not grow with it."""
    contigs, each, windows = zip(
        *(
            (contig, *piece)
            for contig, at in zip(cohort.contigs, positions, strict=True)
            if len(at)
            for piece in layout.pieces(layout.window_edges(contig, at, model.data, model.window_time), at)
        ),
        strict=True,
    )
    return replace(cohort, contigs=contigs), list(each), contig_parts(windows, layout.WINDOWS_IN_A_PIECE)
