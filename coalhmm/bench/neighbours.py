"""Scores of nearest neighbours and of imputation."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from coalhmm.bench.metrics import r2
from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.data.cohort import Cohort, Contig
from coalhmm.data.haplotypes import Haplotypes, Samples

MINOR_FREQUENCIES = (0.0, 0.01, 0.05, 0.5)


def neighbour_scores(true_times: Array, chosen: Ints, rival: Ints) -> dict[str, float]:
    """Two choices of neighbour at each site, judged by the (panel, sites) true times to the focal haplotype.

    `agree` is the share of sites where both are equally related to it, and `closer` the share of the rest
    where `chosen` is the closer: Tables 5 and 6 of the XSMC paper. `nearest` is the share where `chosen`
    is a true nearest neighbour.

    >>> neighbour_scores(np.array([[1, 5, 2], [1, 3, 4]]), np.array([0, 0, 0]), np.array([1, 1, 1]))["closer"]
    0.5
    """
    sites, least = np.arange(true_times.shape[1]), true_times.min(axis=0)
    ours, theirs = true_times[chosen, sites], true_times[rival, sites]
    differ = ours != theirs
    return {
        "agree": float(1 - differ.mean()),
        "closer": float((ours < theirs)[differ].mean()) if differ.any() else np.nan,
        "nearest": float((ours == least).mean()),
        "rival_nearest": float((theirs == least).mean()),
    }


def imputation_r2(
    dosage: Array, truth: Array, frequency: Floats, edges: Sequence[float] = MINOR_FREQUENCIES
) -> pd.DataFrame:
    """Squared correlation of (sites, haplotypes) dosages with true alleles, pooled by the panel's frequency.

    Both count the minor allele, since mixing the two codings would flatter rare sites.
    """
    flip, minor = (frequency > 0.5)[:, None], np.minimum(frequency, 1 - frequency).round(12)
    dosage, alleles = np.where(flip, 1 - dosage, dosage), np.where(flip, 1 - truth, truth)
    rows = []
    for low, high in pairwise(edges):
        sites = (minor > low) & (minor <= high)
        scored = sites[:, None] & (truth >= 0)
        rows.append(
            (low, high, int(sites.sum()), r2(dosage[scored], alleles[scored]) if scored.any() else np.nan)
        )
    return pd.DataFrame(rows, columns=["maf_above", "maf_to", "sites", "r2"])


def _individuals(data: Haplotypes, chosen: Ints) -> Haplotypes:
    rows = np.isin(data.samples.owner, chosen)
    samples = Samples(tuple(data.samples.names[i] for i in chosen), data.samples.ploidy[chosen])
    missing = None if data.unobserved is None else data.unobserved[rows]
    unphased = {new: data.unphased[old] for new, old in enumerate(chosen.tolist()) if old in data.unphased}
    return replace(
        data, samples=samples, alleles=data.alleles[rows], missing=missing, uncalled={}, unphased=unphased
    )


def hold_out(contig: Contig, individuals: Ints, typed_positions: Array) -> tuple[Cohort, Cohort, Array]:
    """These individuals at the typed sites, a panel of the rest, and the former's true alleles."""
    data, individuals = contig.haplotypes, np.unique(individuals)
    whole, rest = (
        _individuals(data, individuals),
        np.setdiff1d(np.arange(len(data.samples.names)), individuals),
    )
    target = Contig(whole.take_sites(np.isin(data.positions, typed_positions)))
    panel = replace(contig, haplotypes=_individuals(data, rest))
    return Cohort((target,), source="the target"), Cohort((panel,), source="the panel"), whole.matrix()
