"""Figures for each sample, and the samples that are not what they seem."""

from collections.abc import Sequence

import numpy as np

from coalhmm.data import bits
from coalhmm.data.arrays import Floats
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.io.contigs import canonical
from coalhmm.prepare.linkage import varying

MOST_COMPARED = 5000  # samples
_SITES_COMPARED, _FEWEST_DIFFERENCES = 4000, 1000
_SAME_PERSON = 0.29  # of the distance between unrelated genotypes; parent and child have 0.5
_HOMOZYGOUS = 0.15  # of the expected heterozygosity; the pseudoautosomal part and miscalls leave some


def tallies(data: Haplotypes) -> Floats:
    """Each sample's heterozygous sites, the bases where it could have shown one, and its missing calls."""
    ploidy = data.samples.ploidy
    hidden, bases = np.zeros(len(ploidy)), np.where(ploidy > 1, data.called.length, 0.0)
    if data.uncalled_sites is not None:
        hidden += bits.row_sums(data.uncalled_sites)
        masked = 0 if data.masked is None else bits.row_sums(data.masked[data.samples.first])
        for sample, mask in data.uncalled.items():
            bases[sample] -= (mask & data.called).length
        bases *= (data.num_sites - hidden) / np.maximum(1, data.num_sites - masked)
    return np.array([bits.row_sums(data.heterozygous), bases.clip(0), hidden])


def depths(data: Haplotypes) -> dict[str, float]:
    if (track := data.evidence.call_reads) is None or not (inside := data.called.contains(track.at)).any():
        return {}
    return dict(zip(data.samples.names, track.values[inside, :, 0].mean(axis=0).tolist(), strict=True))


def duplicates(data: Haplotypes) -> list[tuple[str, str]]:
    """Among the first `MOST_COMPARED` samples. Over a short stretch, strangers can be alike too."""
    sites, names = varying(data), data.samples.names[:MOST_COMPARED]
    if data.differences.sum() < _FEWEST_DIFFERENCES or len(names) < 2:
        return []
    some = data.take_sites(sites[:: 1 + len(sites) // _SITES_COMPARED])
    first, last = (some.matrix(rows[: len(names)]) for rows in (data.samples.first, data.samples.last))
    seen = ((first >= 0) & (last >= 0)).astype(np.float32)
    dosage = (first + last) * seen
    squares, mixed = (dosage**2).T @ seen, (dosage == 1).T @ seen
    distance = squares + squares.T - 2 * dosage.T @ dosage
    # Haploids and inbred lines have no heterozygotes to measure by.
    unrelated = np.maximum(mixed + mixed.T, 0.4 * (seen.T * some.differences.astype(np.float32)) @ seen)
    alike = np.triu((distance < _SAME_PERSON * unrelated) & (seen.T @ seen >= 200), 1)
    return [(names[one], names[other]) for one, other in np.argwhere(alike)[:1000].tolist()]


def diploid_male_x(contigs: Sequence[Haplotypes]) -> list[str]:
    """Homozygous on X (or Z), where the other samples, or else their own other contigs, are not."""
    is_x = [canonical(data.contig) in ("X", "Z") for data in contigs]
    if not any(is_x):
        return []
    x, names = contigs[is_x.index(True)], contigs[0].samples.names
    found, bases, _ = tallies(x)
    expected = bases * x.differences.sum() / max(x.called.length, 1)
    if others := [tallies(data) for data, own in zip(contigs, is_x, strict=True) if not own]:
        elsewhere, other_bases, _ = np.sum(others, axis=0)
        own_rate = 0.5 * elsewhere / np.maximum(other_bases, 1)
        expected = bases * own_rate if len(names) < 4 else np.minimum(expected, 2 * bases * own_rate)
    is_written_diploid = bases > 0.5 * x.called.length
    return [
        names[own]
        for own in np.flatnonzero(is_written_diploid & (expected >= 100) & (found < _HOMOZYGOUS * expected))
    ]
