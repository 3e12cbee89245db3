"""Windows of equal genetic length, and the sites that stand for each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from coalhmm.data.arrays import Array, Bools, Floats, Ints
from coalhmm.data.cohort import Cohort, Contig
from coalhmm.data.mask import NOTHING, Mask
from coalhmm.data.windows import ranks
from coalhmm.errors import InputError

_SLACK = 1e-9  # of a width: a round position on a flat map must not slip into the window before
_WIDEST_BRIDGED_CM = 0.5  # a peak does not go on across more than this without sites


def _cut(contig: Contig, width_cm: float, most_sites: int) -> dict[str, Array]:
    """One contig's windows, with the positions and names of the sites chosen in them."""
    data, width = contig.haplotypes, width_cm / 100
    genotyped = np.flatnonzero(2 * data.allele_counts[1] >= data.allele_counts[1].max(initial=1))
    at, site = np.unique(data.positions[genotyped], return_index=True)
    every = np.floor(contig.genetic_map.at(np.floor(at)) / width + _SLACK)
    number, first, sites = np.unique(every, return_index=True, return_counts=True)
    lowest, highest = np.floor(at[first]), np.floor(at[first + sites - 1]) + 1
    before, after = np.append(np.floor(data.start), highest)[:-1], np.append(lowest, np.ceil(data.end))[1:]
    edges = (np.append(number, number + 1) - _SLACK) * width
    reached = np.ceil(contig.genetic_map.reaching(edges))
    bases = np.clip(reached, np.append(before, highest), np.append(lowest, after)).astype(np.int64)
    counts = np.minimum(sites, most_sites)
    chosen = np.repeat(first, counts) + ((ranks(counts) + 0.5) * np.repeat(sites / counts, counts)).astype(
        np.int64
    )
    names = data.labels["id"][genotyped[site[chosen]]] if "id" in data.labels else np.full(len(chosen), ".")
    return {
        "contig": np.full(len(number), data.contig, object),
        "start": bases[: len(number)],
        "end": bases[len(number) :],
        "sites": sites,
        "cm": number * width_cm,
        "fresh": (np.diff(number, prepend=-np.inf) - 1) * width_cm > _WIDEST_BRIDGED_CM,
        "counts": counts,
        "position": at[chosen],
        "id": names.astype(object),
    }


@dataclass(frozen=True, eq=False)
class Tiling:
    """The windows that hold a site. They count from the map's zero, so samples on one map share them.

    Attributes:
        windows: `contig`, half-open `start` and `end`, `sites` and `cm`.
        stretch: A number for each window, which goes up at a new contig and after a wide gap.
        sites: The `window` (its row), `position` and `id` of the sites to decode at.
        positions: The same positions, by contig.
    """

    windows: pd.DataFrame
    stretch: Ints
    sites: pd.DataFrame
    positions: list[Array]

    @classmethod
    def of(cls, cohort: Cohort, width_cm: float, most_sites: int) -> Self:
        """A window with more than `most_sites` is decoded at that many, evenly spaced in rank."""
        parts = [_cut(contig, width_cm, most_sites) for contig in cohort.contigs]
        every = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        if not every["start"].size:
            raise InputError(f"{cohort.source} has no sites to scan.")
        windows = pd.DataFrame({name: every[name] for name in ("contig", "start", "end", "sites", "cm")})
        window = np.arange(len(windows)).repeat(every["counts"])
        sites = pd.DataFrame({"window": window, "position": every["position"], "id": every["id"]})
        return cls(windows, np.cumsum(every["fresh"]), sites, [part["position"] for part in parts])

    def mostly_in(self, masks: Sequence[Mask | None]) -> Bools:
        """The windows with more than half of their sites in their contig's mask."""
        inside = [(mask or NOTHING).contains(at) for mask, at in zip(masks, self.positions, strict=True)]
        return self.means(np.concatenate(inside)[:, None])[:, 0] > 0.5

    def means(self, values: Array) -> Floats:
        """(sites, columns) to (windows, columns)."""
        counts = np.bincount(self.sites["window"])
        return np.add.reduceat(values, np.cumsum(counts) - counts, dtype=np.float64) / counts[:, None]
