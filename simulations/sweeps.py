"""Sweeps in a growing population, and local variation in effective size.

msprime's own sweeps need a constant size, start from one copy, and do not say who carries the allele. So
the recent past is a Wright-Fisher genealogy here, structured by the allele, and msprime adds the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import msprime
import numpy as np
import tskit
from numpy.typing import NDArray
from scipy.special import expit, logit

import coalhmm
from coalhmm import RateMap
from coalhmm.bench import ascertain

MUTATION_RATE, RECOMBINATION_RATE = 1.65e-8, 1.66e-8
FREQUENCY = 0.7  # of the favoured allele when selection stops
RECENT = 400  # generations that are always simulated one by one


@cache
def europeans() -> coalhmm.SizeHistory:
    """Tennessen et al.'s model, as in the ASMC paper."""
    return coalhmm.size_history("OutOfAfrica_2T12:EUR", species="HomSap")


def trajectory(history: coalhmm.SizeHistory, s: float, began: float = np.inf, stopped: int = 0) -> NDArray:
    """The allele's frequency in each generation back, for fitnesses 1, 1 + s/2 and 1 + s.

    It is constant outside the time of selection, and ends at its origin if selection reaches that far.
    """
    ago = np.arange(RECENT + 1 if began < np.inf or not s else stopped + int(40 / s))
    frequency = expit(logit(FREQUENCY) - s / 2 * (ago.clip(stopped, began) - stopped))
    # A new allele that is going to sweep gains its first 1 / s copies faster than selection alone gives.
    exists = 2 * history.size_at(ago) * frequency * (s or 1) >= 1
    last = len(ago) if exists.all() else exists.argmin()
    founding = np.linspace(frequency[last - 1], 0, int(1 / s) if last < len(ago) else 0)
    path = np.append(frequency[:last], founding)
    return np.pad(path, (0, max(0, RECENT + 1 - len(path))))


def recent_genealogy(
    history: coalhmm.SizeHistory,
    genetic_map: RateMap,
    length: int,
    haplotypes: int,
    site: int,
    frequency: NDArray,
    rng: np.random.Generator,
) -> tuple[tskit.TreeSequence, NDArray]:
    """The trees back to the end of `frequency`, and which haplotypes carry the allele at `site`.

    A lineage is a node, the stretch of it that is followed, and the allele of the genome that it is in.
    """
    tables = tskit.TableCollection(length)
    tables.time_units = "generations"
    tables.populations.metadata_schema = tskit.MetadataSchema.permissive_json()
    tables.populations.add_row({"name": "pop_0"})
    carriers = rng.permutation(haplotypes) < round(haplotypes * frequency[0])
    node, allele = np.arange(haplotypes), carriers.copy()
    left, right = np.zeros(haplotypes), np.full(haplotypes, float(length))
    knots = np.union1d(genetic_map.positions.clip(0, length), [0, length])
    times, edges, count = [np.zeros(haplotypes)], [], haplotypes
    morgans = genetic_map.at(knots)
    for ago in range(1, len(frequency)):
        genomes = round(2 * float(history.size_at(ago)))
        carrying = max(round(genomes * frequency[ago]), int(frequency[ago] > 0))
        hit = rng.choice(len(node), rng.binomial(len(node), morgans[-1] - morgans[0]), replace=False)
        cut = np.interp(rng.uniform(morgans[0], morgans[-1], len(hit)), morgans, knots).round()
        other = rng.random(len(hit)) < frequency[ago]  # the allele of the parent's second genome
        splits = (left[hit] < cut) & (cut < right[hit])
        left_allele, right_allele = np.where(cut > site, [allele[hit], other], [other, allele[hit]])
        allele[hit] = np.where(cut > left[hit], left_allele, right_allele)
        hit, cut = hit[splits], cut[splits]
        node, allele = np.append(node, node[hit]), np.append(allele, right_allele[splits]) & (carrying > 0)
        left, right = np.append(left, cut), np.append(right, right[hit])
        right[hit] = cut

        draw = rng.random(len(node))
        parent = np.where(allele, draw * carrying, carrying + draw * (genomes - carrying)).astype(np.int64)
        ranked = np.sort(parent)
        shared = np.unique(ranked[1:][ranked[1:] == ranked[:-1]])
        if ago == len(frequency) - 1:
            shared = np.unique(ranked)
        joins = np.isin(parent, shared)
        group = np.searchsorted(shared, parent[joins])
        edges.append((left[joins], right[joins], count + group, node[joins]))
        low, high = np.full(len(shared), np.inf), np.zeros(len(shared))
        np.minimum.at(low, group, left[joins])
        np.maximum.at(high, group, right[joins])
        node, allele = (
            np.append(node[~joins], count + np.arange(len(shared))),
            np.append(allele[~joins], shared < carrying),
        )
        left, right = np.append(left[~joins], low), np.append(right[~joins], high)
        times.append(np.full(len(shared), ago))
        count += len(shared)
    is_sample = (np.arange(count) < haplotypes).astype(np.uint32)
    tables.nodes.set_columns(is_sample, np.concatenate(times), np.zeros(count, np.int32))
    lefts, rights, parents, children = map(np.concatenate, zip(*edges, strict=True))
    tables.edges.set_columns(lefts, rights, parents.astype(np.int32), children.astype(np.int32))
    tables.sort()
    tables.simplify(keep_input_roots=True)
    return tables.tree_sequence(), carriers


def _complete(
    recent: tskit.TreeSequence,
    history: coalhmm.SizeHistory,
    genetic_map: RateMap,
    edges: NDArray,
    factor: float,
    seed: int,
) -> tskit.TreeSequence:
    """The stretch between two `edges`, counted from 0, with its older sizes multiplied by `factor`."""
    part = recent.keep_intervals([edges], simplify=False).simplify(keep_input_roots=True).trim()
    start = recent.nodes_time.max()
    demography = msprime.Demography.isolated_model([factor * float(history.size_at(start))])
    for time in history.times[history.times > start]:
        demography.add_population_parameters_change(time, initial_size=factor * float(history.size_at(time)))
    knots = np.union1d(genetic_map.positions.clip(*edges), edges)
    rates = msprime.RateMap(position=knots - edges[0], rate=np.diff(genetic_map.at(knots)) / np.diff(knots))
    whole = msprime.sim_ancestry(
        initial_state=part,
        demography=demography,
        recombination_rate=rates,
        model=msprime.SMCK(1),
        random_seed=seed,
    )
    two_alleles = msprime.MatrixMutationModel(["A", "T"], [1, 0], [[0, 1], [1, 0]])
    return msprime.sim_mutations(whole.simplify(), rate=MUTATION_RATE, model=two_alleles, random_seed=seed)


@dataclass(frozen=True, eq=False)
class Chromosome:
    """Every variant, with allele 1 derived. `parts` are the trees from each of `edges` to the next."""

    haplotypes: coalhmm.Haplotypes
    genetic_map: RateMap
    carriers: NDArray
    edges: NDArray
    factors: NDArray
    parts: list[tskit.TreeSequence]
    allele_age: NDArray

    def mean_tmrca(self, positions: NDArray) -> NDArray:
        """The true mean over all pairs."""
        found = []
        for start, part in zip(self.edges, self.parts, strict=False):
            own = positions[(start <= positions) & (positions < start + part.sequence_length)] - start
            tree = np.searchsorted(part.breakpoints(as_array=True), own, "right") - 1
            found.append(part.diversity(mode="branch", windows="trees")[tree] / 2)
        return np.concatenate(found)


def chromosome(
    seed: Sequence[int],
    *,
    haplotypes: int,
    length: int,
    frequency: NDArray,
    genetic_map: RateMap | None = None,
    local_sizes: bool = False,
    name: str = "1",
) -> Chromosome:
    """With an allele of that `frequency` at the middle, which is not among the variants.

    `local_sizes` mimics background selection: in stretches of 50 to 500 kb, sizes older than the allele's
    trajectory are multiplied by a factor from 0.3 to 1.
    """
    rng, history = np.random.default_rng(seed), europeans()
    genetic_map = genetic_map or RateMap.flat(RECOMBINATION_RATE)
    recent, carriers = recent_genealogy(history, genetic_map, length, haplotypes, length // 2, frequency, rng)
    cuts = np.cumsum(rng.integers(50_000, 500_000, length // 50_000 * local_sizes))
    edges = np.concatenate([[0], cuts[cuts < length], [length]]).astype(np.float64)
    factors = rng.uniform(0.3, 1, len(edges) - 1) if local_sizes else np.ones(1)
    parts = [
        _complete(recent, history, genetic_map, edges[i : i + 2], factor, int(rng.integers(1, 2**32)))
        for i, factor in enumerate(factors)
    ]
    genotypes = np.concatenate([part.genotype_matrix().astype(np.int8) for part in parts])
    positions = np.concatenate(
        [start + part.sites_position for start, part in zip(edges, parts, strict=False)]
    )
    ages = np.concatenate(
        [p.mutations_time[np.unique(p.mutations_site, return_index=True)[1]] for p in parts]
    )
    varies = genotypes.any(axis=1) & ~genotypes.all(axis=1)
    variants = coalhmm.Haplotypes.from_matrix(
        genotypes[varies], positions[varies], contig=name, span=(0, length)
    )
    return Chromosome(variants, genetic_map, carriers, edges, factors, parts, ages[varies])


def on_array(variants: coalhmm.Haplotypes, seed: Sequence[int]) -> coalhmm.Haplotypes:
    """225 sites a Mb, with the frequencies of the UK Biobank's array."""
    return variants.take_sites(
        ascertain(variants, round(225 * variants.end / 1e6), np.random.default_rng(seed))
    )
