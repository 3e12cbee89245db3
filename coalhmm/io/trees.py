"""Tree sequences: objects, `.trees` and `.tsz`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import tskit

from coalhmm.data.arrays import Array
from coalhmm.data.haplotypes import Samples
from coalhmm.data.mask import Mask
from coalhmm.errors import InputError, listing
from coalhmm.io.assembly import assemble
from coalhmm.io.contigs import name_of_unnamed
from coalhmm.io.reading import Reading, ReadOptions
from coalhmm.io.records import ABSENT, Record
from coalhmm.io.samples import choose_samples

_MODERN = 10  # generations; where they overlap, the living were born that long ago


def read(path: Path, options: ReadOptions) -> Reading:
    try:
        if path.suffix.lower() == ".tsz":
            import tszip

            trees = tszip.decompress(path)
        else:
            trees = tskit.load(path)
    except Exception as error:  # tskit, kastore, tszip and zarr each have their own
        raise InputError(f"{path} is not a whole tree sequence ({error}).") from error
    return convert(trees, options, str(path))


def convert(trees: tskit.TreeSequence, options: ReadOptions, source: str = "the tree sequence") -> Reading:
    """Samples are named as `write_vcf` names them. Stretches without edges are uncalled."""
    try:
        model = trees.map_to_vcf_model()
    except ValueError as error:
        raise InputError(f"{source}: {error}") from error
    listed = [str(name) for name in model.individuals_name]
    chosen = choose_samples(options.samples, listed, source)
    names, nodes = [listed[i] for i in chosen], model.individuals_nodes[chosen]
    if (nodes[:, 2:] >= 0).any():
        raise InputError(f"{source} has individuals of ploidy {nodes.shape[1]}; the limit is 2.")
    ages = np.where(nodes >= 0, trees.nodes_time[nodes], 0).max(axis=1)
    if ancient := [name for name, age in zip(names, ages, strict=True) if age > _MODERN]:
        raise InputError(
            f"{source}: sample {listing(ancient, 3)} lived up to {ages.max():,.0f} generations ago, but "
            "every sample is taken to be modern. Choose the modern ones with --samples."
        )
    contig = name_of_unnamed(options.region)
    reading = assemble(source, _records(trees, nodes[:, :2], contig), names, options, len(listed))
    called = (
        Mask.of(trees.edges_left, trees.edges_right) if trees.num_edges else Mask.of(0, trees.sequence_length)
    )
    start, end = float(called.starts[0]), float(called.ends[-1])
    labels = [_population_name(population) for population in trees.populations()]
    home = trees.nodes_population[nodes[:, 0]].tolist()
    return Reading(
        contigs=[
            replace(data.within(called), start=start, end=end, samples=_with_nodes(data.samples, nodes))
            for data in reading.changed(origin=0, ancestral=True, named=False, records=None).contigs
        ],
        populations={name: labels[i] for name, i in zip(names, home, strict=True) if i >= 0},
    )


def _with_nodes(samples: Samples, nodes: Array) -> Samples:
    copy = np.arange(len(samples.owner)) - samples.first[samples.owner]
    return replace(samples, nodes=nodes[samples.owner, copy])


def _population_name(population: tskit.Population) -> str:
    known = population.metadata if isinstance(population.metadata, dict) else {}
    return str(known.get("name", known.get("id", f"pop_{population.id}")))


def _records(trees: tskit.TreeSequence, nodes: Array, contig: str) -> Iterator[Record]:
    at = trees.sites_position
    positions = (at if (at % 1).any() else at.astype(np.int64)).tolist()
    slots = np.flatnonzero(np.pad(nodes >= 0, ((0, 0), (0, 3 - nodes.shape[1]))))
    blank = np.tile(np.array([ABSENT, ABSENT, 1], np.int16), len(nodes))
    for position, variant in zip(
        positions, trees.variants(samples=nodes[nodes >= 0], copy=False), strict=True
    ):
        calls = blank.copy()
        calls[slots] = variant.genotypes
        # Every mutation counts as a SNP, whatever the simulator calls its alleles.
        ref, *alts = (a if len(a) == 1 and a.isalnum() else "N" for a in variant.alleles if a is not None)
        yield contig, position, position, None, ref, ",".join(alts) or "N", calls
