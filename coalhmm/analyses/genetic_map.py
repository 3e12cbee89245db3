"""The genetic map that the analyses use, as a table."""

import logging
from typing import TYPE_CHECKING

import numpy as np

from coalhmm.data.cohort import Contig
from coalhmm.data.rates import RateMap
from coalhmm.errors import InputError, listing
from coalhmm.io.maps import map_table
from coalhmm.prepare.entry import Source, prepare

if TYPE_CHECKING:
    import pandas

logger = logging.getLogger(__name__)


def _along(contig: Contig) -> RateMap:
    """From the contig's first base to its last, at whole positions."""
    start, end = np.floor(contig.haplotypes.start), np.ceil(contig.haplotypes.end)
    inner = np.zeros(0) if contig.genetic_map.is_flat else np.rint(contig.genetic_map.positions)
    knots = np.unique(np.clip(np.append(inner, [start, end]), start, end))
    return RateMap(knots, np.maximum.accumulate(contig.genetic_map.at(knots)))


def recombination_map(
    cohort: Source, *, data: str = "sequence", genotype_error: float | None = None
) -> "pandas.DataFrame":
    """The map that every analysis of this cohort uses: learnt from the sample where none was given.

    The columns are `contig`, `position`, `rate_cm_per_mb` up to the next row, and `cm`. After `write_table`,
    `load` reads it as a `genetic_map`. `attrs["recombination_map"]` is `"learnt"` if local rates were.

    >>> import coalhmm
    >>> sample = coalhmm.Haplotypes.from_matrix([[0, 1]], [5], span=(0, 1000))
    >>> recombination_map(coalhmm.load(sample, mutation_rate=1e-8, recombination_rate=1e-8)).values.tolist()
    [['1', 0, 1.0, 0.0], ['1', 1000, 0.0, 0.001]]
    """
    ready = prepare(cohort, data=data, pairs=None, genotype_error=genotype_error).cohort
    # A map file holds crossovers, of which selfing leaves only a share in effect.
    scale = 1 / ready.parameters.get("recombination_share", 1)
    maps = {own.haplotypes.contig: _along(own).scaled(scale) for own in ready.contigs if own.morgans > 0}
    if not maps:
        raise InputError(f"{ready.source}: the recombination rate is zero everywhere, so there is no map.")
    if left_out := [data.contig for data in ready.haplotypes if data.contig not in maps]:
        note = "The map leaves out %s, where nothing recombines. Give --recombination-rate 0 beside it."
        logger.info(note, listing(left_out))
    table = map_table(maps)
    table.attrs.update(
        {name: value for name, value in ready.parameters.items() if name not in ("pairs", "seed")}
    )
    return table
