"""A tree sequence of the whole sample, from the pooled times."""

import json
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from coalhmm.data.cohort import Cohort
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.pairs import all_pairs
from coalhmm.data.windows import BASES
from coalhmm.errors import InputError
from coalhmm.io.output import plain
from coalhmm.joint.genealogy import Genealogy, add_mutations
from coalhmm.joint.layout import WINDOWS_IN_A_PIECE, window_edges
from coalhmm.joint.model import JointModel
from coalhmm.run.execution import Execution
from coalhmm.run.job import run
from coalhmm.run.progress import progress_bar
from coalhmm.version import __version__

if TYPE_CHECKING:
    import tskit

MOST_HAPLOTYPES = 1000
_TIMES_AT_ONCE = 1.5e8  # of pairs in windows


def require_one_small_contig(cohort: Cohort) -> None:
    if len(cohort.contigs) > 1:
        raise InputError(
            f"A tree sequence holds one contig, but {cohort.source} has {len(cohort.contigs):,}. Choose one "
            "with --region."
        )
    if (count := len(cohort.samples.owner)) > MOST_HAPLOTYPES:
        raise InputError(
            f"Trees take every pair of at most {MOST_HAPLOTYPES:,} haplotypes, but {cohort.source} has "
            f"{count:,}. Choose fewer with --samples."
        )


def _with_samples(data: Haplotypes, parameters: Any) -> "tskit.TableCollection":
    import tskit

    tables, schema = tskit.TableCollection(np.ceil(data.end)), tskit.MetadataSchema.permissive_json()
    tables.time_units = "generations"
    tables.metadata_schema = tables.individuals.metadata_schema = schema
    tables.metadata = {"contig": data.contig}
    for name in data.samples.names:
        tables.individuals.add_row(metadata={"name": name})
    for owner in data.samples.owner:
        tables.nodes.add_row(tskit.NODE_IS_SAMPLE, individual=owner)
    record = {
        "schema_version": "1.0.0",
        "software": {"name": "coalhmm", "version": __version__},
        "parameters": plain(parameters),
        "environment": {},
    }
    tables.provenances.add_row(json.dumps(record))
    return tables


def tree_sequence(model: JointModel, cohort: Cohort, execution: Execution) -> "tskit.TreeSequence":
    """`model` gives the mean. Windows without a called base get no tree."""
    (contig,), pairs = cohort.contigs, all_pairs(cohort.samples)
    data = contig.haplotypes
    edges = window_edges(contig, np.array([data.start]), model.data, model.window_time)
    # Whole bases, where the input has them, so that the trees can be written as VCF or simulated on.
    edges = np.unique(np.ceil(edges)) if data.positions.dtype.kind == "i" else edges
    called = np.flatnonzero(np.diff(BASES.within(data.called, edges)) > 0)
    step = min(WINDOWS_IN_A_PIECE, int(_TIMES_AT_ONCE // len(pairs)))
    runs = np.split(called, np.arange(step, len(called), step))
    runs = [own for each in runs for own in np.split(each, np.flatnonzero(np.diff(each) > step) + 1)]
    genealogy = Genealogy(_with_samples(data, {**cohort.parameters, **model.parameters}))
    quiet = replace(execution, progress=False)
    with progress_bar(len(called), 0, execution.progress, "trees") as count:
        for windows in runs:
            starts, ends = edges[windows], edges[windows + 1]
            found = run(model, cohort, pairs, [(starts + ends) / 2], execution=quiet)
            assert found is not None
            genealogy.add(starts, ends, found["mean"].values, data)
            del found
            count(len(windows))
    genealogy.finish()
    add_mutations(genealogy.tables, data, ((edges[own[0]], edges[own[-1] + 1]) for own in runs))
    return genealogy.tables.tree_sequence()
