"""Gaussian quadrature over time, with the prior as its weight function.

Under the renewal model, every forward or backward function is the prior times a sum of terms
`x**A exp(-B x)`. That sum is smooth even where the prior jumps, so its values at a hundred or so nodes
give every integral. A term with A mismatches is `1 / sqrt(A)` wide in log time, which sets their spacing.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from coalhmm.data.arrays import Floats, Ints
from coalhmm.simd.doubles import LANES, aligned
from coalhmm.xsmc.prior import Density

_WIDEST_CELL = 8.0  # the ratio of its ends
_LARGEST_ORDER = 24
_LONG_SEGMENT = 5.0  # expected recombinations in the longest segments that nodes are spaced for
_MOST_MISMATCHES = 40_000.0
_STEPS_PER_NODE = 10
_LEAST_WEIGHT = 1e-80
_POINTS, _POINT_WEIGHTS = np.polynomial.legendre.leggauss(4)


class Nodes(NamedTuple):
    """Padded with weightless nodes to whole vectors. Weights are for one haplotype of the panel."""

    time: Floats
    log_time: Floats  # read only for mismatches, so an error rate can be added to the time here
    first: Floats  # the prior
    fresh: Floats  # the length-biased prior, from which each later segment takes its time


class Cells(NamedTuple):
    """Cell `c` has the nodes from `first_node[c]` on, and is cut into the steps from `first_step[c]` on.

    `partial[s] @ mass[nodes of the cell]` is the cell's mass up to the time `step_time[s]`.
    """

    first_node: Ints
    first_step: Ints
    step_time: Floats
    partial: Floats


@dataclass(frozen=True, eq=False)
class Quadrature:
    nodes: Nodes
    cells: Cells
    edges: Floats


def youngest_cell(theta: Floats, rho: Floats, density: Density) -> float:
    """Below this time, even a segment as long as the contig has a gently varying likelihood."""
    return float(2.0 ** np.floor(np.log2(3 / (theta.sum() + rho.sum() + 6 / density.mean))))


def _edges(density: Density, youngest: float) -> Floats:
    edges = [0.0]
    while (low := edges[-1]) < density.oldest:
        high = min(low * _WIDEST_CELL or youngest, density.time_of_hazard(7 * float(density.hazard(low)) + 3))
        edges.append(min([high, *density.jumps[density.jumps > low][:1]]))
    return np.array(edges)


def _most_mismatches(theta: Floats, rho: Floats, times: Floats) -> Floats:
    """Expected in a long segment of each time, where the contig recombines least."""
    exposure, distance = np.cumsum(theta), np.cumsum(rho)
    starts = np.searchsorted(exposure, np.linspace(0, exposure[-1], 512, endpoint=False))
    ends = np.searchsorted(distance, distance[starts] + _LONG_SEGMENT / times[:, None])
    longest = exposure[np.minimum(ends, len(theta) - 1)] - exposure[starts] + theta[starts]
    return np.minimum(times * longest.max(axis=1), _MOST_MISMATCHES)


def _widths(density: Density, edges: Floats) -> Floats:
    """In log time, or in log hazard where the prior falls faster. The first cell is linear in time."""
    by_time = np.append(1.5, np.diff(np.log(edges[1:])))
    return np.maximum(by_time, np.diff(np.log1p(density.hazard(edges))))


@lru_cache(maxsize=1024)
def _gauss(density: Density, low: float, high: float, order: int) -> tuple[Floats, Floats, Floats, Floats]:
    """One cell's nodes, weights, step times and partial integrals, by Lanczos on a fine discretisation."""
    forth, back = (np.log, np.exp) if low else (np.positive, np.positive)
    spread = (1 - np.cos(np.linspace(0, np.pi, _STEPS_PER_NODE * order + 1))) / 2
    knots = density.knots[(density.knots > low) & (density.knots < high)]
    steps = np.union1d(forth(low) + (forth(high) - forth(low)) * spread, forth(knots))
    half = np.diff(steps)[:, None] / 2
    points = (steps[:-1, None] + half * (1 + _POINTS)).ravel()
    # The prior's mean slope is smooth, so it goes to the integrand, and the nodes spread over the cell.
    slope = np.diff(density.hazard([low, high]))[0] / (high - low)
    log_weight = density.log_density(back(points)) + slope * (back(points) - low)
    weight = np.maximum(np.exp(log_weight - log_weight.max()), 1e-14) * (half * _POINT_WEIGHTS).ravel()

    centred = points - points.mean()
    basis = np.zeros((order, len(points)))
    vector = np.sqrt(weight)
    for degree in range(order):
        for _ in range(2):
            vector = vector - (basis @ vector) @ basis
        basis[degree] = vector / np.linalg.norm(vector)
        vector = centred * basis[degree]
    roots, vectors = np.linalg.eigh((basis * centred) @ basis.T)

    times = back(roots + points.mean())
    weights = weight.sum() * vectors[0] ** 2 * np.exp(log_weight.max() - slope * (times - low))
    moments = (basis * basis[0]).reshape(order, -1, len(_POINTS)).sum(axis=2).cumsum(axis=1)
    partial = np.zeros((len(steps), _LARGEST_ORDER))
    partial[1:, :order] = moments.T @ (vectors / vectors[0])
    return times, weights * (times if low else 1), back(steps), partial


def quadrature(
    density: Density,
    haplotypes: int,
    theta: Floats,
    rho: Floats,
    cuts: Floats,
    refine: float = 1.0,
    false_time: float = 0.0,
) -> Quadrature:
    """Nodes for a contig with these scaled rates. No cell reaches across any of the times `cuts`."""
    coarse = _edges(density, youngest_cell(theta, rho, density))
    mismatches = _most_mismatches(theta, rho, np.minimum(coarse[1:], density.time_of_hazard(5)))
    edges = np.union1d(coarse, cuts[(cuts > 0) & (cuts < density.oldest)])
    edges = edges[np.append(True, edges[1:] > edges[:-1] * (1 + 1e-9))]
    spacing = 1 / (refine * 1.1 * np.sqrt(mismatches + 25))
    needed = _widths(density, edges) / spacing[np.searchsorted(coarse, edges[:-1], "right") - 1]
    spare = int(np.ceil(2 * refine**0.5))

    ends, rules = [0.0], []
    for (low, high), count in zip(pairwise(edges), needed, strict=True):
        parts = int(np.ceil(count / (_LARGEST_ORDER - spare)))
        inner = (
            low * (high / low) ** (np.arange(1, parts) / parts) if low else high * np.arange(1, parts) / parts
        )
        for end in [*inner, high]:
            rules.append(_gauss(density, ends[-1], float(end), int(np.ceil(count / parts)) + spare))
            ends.append(float(end))

    times, weights, steps, partials = zip(*rules, strict=True)
    time, weight = np.concatenate(times), np.maximum(np.concatenate(weights), _LEAST_WEIGHT)
    nodes = Nodes(*aligned(4 * -(-len(time) // LANES) * LANES).reshape(4, -1))
    nodes.time[:] = time[-1]
    nodes.time[: len(time)] = time
    nodes.log_time[:] = np.log(nodes.time + false_time)
    nodes.first[: len(time)] = weight / (weight.sum() * haplotypes)
    nodes.fresh[: len(time)] = weight * time / (weight @ time * haplotypes)
    first_node, first_step = (np.cumsum([0, *map(len, parts)]) for parts in (times, steps))
    cells = Cells(first_node, first_step, np.concatenate(steps), np.concatenate(partials))
    return Quadrature(nodes, cells, np.array(ends))
