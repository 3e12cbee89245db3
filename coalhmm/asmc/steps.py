"""Where the hidden Markov model takes its steps: at sites, or in windows."""

from dataclasses import dataclass

import numpy as np

from coalhmm.data.arrays import Floats, Ints
from coalhmm.data.joined import Joined
from coalhmm.data.windows import distances, event_clock, window_of, window_starts

MOST_STEPS = 50_000_000


@dataclass(frozen=True)
class Steps:
    """Step `s` covers the bases `edges[s : s + 2]` and the sites `first_site[s : s + 2]`, half open."""

    edges: Floats
    first_site: Ints
    morgans: Floats  # from each step to the next; infinite between contigs
    position_step: Ints  # the step that reports each position


def scaled_starts(joined: Joined, per_exposure: float, per_morgan: float) -> Floats:
    clock = event_clock(joined.contig, per_exposure, per_morgan)
    return np.unique(window_starts(clock, joined.starts, joined.ends, most=MOST_STEPS))


def window_steps(joined: Joined, starts: Floats) -> Steps:
    edges = np.append(starts, joined.ends[-1])
    morgans = np.where(np.diff(joined.owner(starts)) > 0, np.inf, distances(joined.contig, edges))
    first_site = np.searchsorted(joined.contig.haplotypes.positions, edges)
    return Steps(edges, first_site, morgans, window_of(edges, joined.positions))


def site_steps(joined: Joined, fillers: Floats) -> Steps:
    """A step at each site, and an empty one at each of `fillers` and each position that is not a site."""
    sites = joined.contig.haplotypes.positions
    empty = np.setdiff1d(np.concatenate([joined.positions, fillers]), sites)
    empty = np.append(empty, np.delete(joined.starts, joined.owner(np.append(sites, empty))))
    at = np.concatenate([sites, empty])
    order = np.argsort(at, kind="stable")
    at, is_site = at[order], order < len(sites)
    morgans = np.where(np.diff(joined.owner(at)) > 0, np.inf, np.diff(joined.contig.genetic_map.at(at)))
    edges = np.concatenate([joined.starts[:1], (at[1:] + at[:-1] + 1) / 2, joined.ends[-1:]])
    at_sites = np.array_equal(joined.positions, sites)  # sites that share a position keep their own steps
    position_step = np.flatnonzero(is_site) if at_sites else np.searchsorted(at, joined.positions)
    return Steps(np.minimum(edges, edges[-1]), np.append(0, np.cumsum(is_site)), morgans, position_step)


def empty_starts(joined: Joined, starts: Floats) -> Floats:
    """Those of the windows' `starts` that have no site in the window on either side."""
    first_site = np.searchsorted(joined.contig.haplotypes.positions, np.append(starts, np.inf))
    return np.setdiff1d(starts[1:][first_site[2:] == first_site[:-2]], joined.starts)
