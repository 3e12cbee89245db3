"""Fit the constants of `coalhmm joint`: `python -m coalhmm.bench.fit_joint`, under ten minutes on one core.

Histories, rates, maps, sample sizes and damage are drawn at random. No stdpopsim model and no constant
history is among them, nor any sample size at which the method is scored.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import msprime
import numpy as np

from coalhmm.analyses.decode_asmc import default_grid
from coalhmm.analyses.decode_joint import joint_model
from coalhmm.bench import Data, Dataset, Scenario, perturb, simulate
from coalhmm.data.arrays import Array
from coalhmm.data.history import SizeHistory
from coalhmm.data.outputs import Request
from coalhmm.errors import InputError
from coalhmm.joint import tilt
from coalhmm.joint.model import CONSTANTS, JointModel
from coalhmm.joint.pooling import Workspace
from coalhmm.prepare.entry import prepare

DATASETS = {"sequence": 240, "array": 150}
HAPLOTYPES = {"sequence": (4, 8, 14, 24, 28, 36, 44, 60, 80, 140, 240), "array": (16, 56, 140, 240, 400)}
ROUNDS, UNITS = 2, 12
PAIRS, WINDOWS = 80, 80  # taken from each dataset, and from each pair
EPOCHS, BATCH, STEP = 20, 1024, 1e-2
MEAN_WEIGHT = 2.0  # of the squared error of the mean, in the prior's means, beside the log likelihood


class Examples(NamedTuple):
    clues: Array
    log_prior: Array  # (examples, intervals), very low where the pair cannot coalesce
    bases: Array  # (examples, TERMS, intervals): what each term multiplies
    times: Array
    true_interval: Array
    true_time: Array


def _demography(rng: np.random.Generator, demes: int) -> msprime.Demography:
    """Log sizes take a random walk. Demes split from one ancestor, and may exchange migrants."""
    times, roughness = np.sort(np.exp(rng.uniform(np.log(50), np.log(1e5), 5))), rng.uniform(0.1, 1.3)
    sizes = 1e4 * np.exp(np.cumsum(rng.normal(0, roughness, 6))[::-1].clip(-2.5, 3.5))
    sizes[times.searchsorted(500) > np.arange(6)] *= rng.choice([1, 10])  # many species have grown lately
    scale = 2e4 / SizeHistory(np.append(0, times), sizes).mean_time  # so that datasets are alike in length
    times, sizes = times * scale, sizes * scale
    demography = msprime.Demography()
    demography.add_population(name="p0", initial_size=sizes[0], initially_active=True)
    for time, size in zip(times, sizes[1:], strict=True):
        demography.add_population_parameters_change(time, initial_size=size, population="p0")
    for name in (f"p{deme}" for deme in range(1, demes)):
        demography.add_population(name=name, initial_size=1e4 * np.exp(rng.normal(-0.5, 0.8)))
        demography.set_symmetric_migration_rate(["p0", name], rng.choice([0, 3e-5]))
        demography.add_population_split(np.exp(rng.uniform(6, 9.5)), derived=[name], ancestral="p0")
    demography.sort_events()
    return demography


def _with_some_ancestors_known(dataset: Dataset, rng: np.random.Generator) -> Dataset:
    data = dataset.haplotypes
    chances = rng.uniform([0.01, 0.03], [0.03, 0.3])
    bases = {"ref": np.full(data.num_sites, "A"), "alt": np.full(data.num_sites, "C")}
    ancestors = rng.choice(["C", "", "A"], data.num_sites, p=[*chances, 1 - chances.sum()])
    return replace(dataset, haplotypes=replace(data, labels=bases | {"ancestral": ancestors}))


def random_dataset(data: Data, seed: int) -> Dataset:
    rng = np.random.default_rng([seed, data == "array"])
    haplotypes, demes = int(rng.choice(HAPLOTYPES[data])), int(rng.choice([1, 1, 1, 2]))
    ratio, ancestors = np.exp(rng.normal(0, 0.8)), rng.choice(["all", "all", "some", "none", "none"])
    scenario = Scenario(
        data=data,
        demography=_demography(rng, demes if haplotypes % 4 == 0 else 1),
        populations=("p0", "p1")[: demes if haplotypes % 4 == 0 else 1],
        haplotypes=haplotypes,
        length=600_000 if data == "sequence" else 3_000_000,
        mutation_rate=1.2e-8 * (ratio**0.5 if data == "sequence" else 2),
        recombination_rate=1.2e-8 / ratio ** (0.5 if data == "sequence" else 0.25),
        genetic_map=rng.choice(["flat", "hotspots"]).item(),
        density=np.exp(rng.uniform(np.log(80), np.log(700))) if data == "array" else 20,
        ancestral=bool(ancestors == "all"),
        ancestry_model=msprime.SMCK(1),
    )
    dataset = simulate(scenario, 10_000 + seed)
    for damage, most in (
        (perturb.phase_switches, 0.03),
        (perturb.genotype_errors, 0.003),
        (perturb.missing_calls, 0.25),
        (perturb.blocks_without_reads, 0.3),
    ):
        dataset = damage(dataset, most * rng.random() ** 2) if rng.random() < 0.15 else dataset
    return _with_some_ancestors_known(dataset, rng) if ancestors == "some" else dataset


def _bases(posterior: Array, clues: Array, grid: tilt.Grid) -> tuple[Array, Array]:
    """As `tilt.tilt` has them, for (examples, intervals) posteriors."""
    own, most = clues[:, : tilt.CLUES, None].transpose(1, 0, 2), tilt.MOST_SCORE
    score = ((grid.logs - own[tilt.LOG_MEAN] + own[tilt.SKEW]) / np.exp(own[tilt.LOG_SPREAD])).clip(
        -most, most
    )
    rank = ((grid.places - np.exp(own[tilt.LOG_PLACE])) / np.exp(own[tilt.PLACE_SPREAD])).clip(-most, most)
    likelihood = np.log(np.maximum(posterior, tilt.IMPOSSIBLE)) - grid.log_masses
    log_prior = np.where(posterior > tilt.IMPOSSIBLE, grid.log_masses, np.float32(-200))
    return log_prior, np.stack([likelihood, score, score**2, rank], axis=1)


def examples(dataset: Dataset, model: JointModel) -> Examples:
    """For the round after those that `model` has."""
    (contig,), rng = dataset.cohort.contigs, np.random.default_rng([dataset.seed, len(model.networks)])
    pooling = model.pooling([contig], [np.array([0, contig.haplotypes.end - 1])])
    (at,), work = pooling.layout.anchors, Workspace(pooling.surroundings)
    window = (
        np.arange(len(at)) if model.data == "sequence" else np.flatnonzero(np.isin(at, dataset.positions))
    )
    at = at[window]
    (first, second), rows = dataset.pairs(PAIRS), []
    found = pooling.posteriors(first, second, len(model.networks), work)
    for one, other, truth, posterior in zip(
        first, second, dataset.true_tmrca(first, second, at), found, strict=True
    ):
        pooling.gather_clues(one, other, len(model.networks), work, afresh=True)
        some = rng.choice(len(at), WINDOWS)
        rows.append((work.clues.T[window[some]], posterior.T[window[some]], truth[some]))
    clues, posterior, truth = map(np.concatenate, zip(*rows, strict=True))
    interval, times = (
        np.searchsorted(model.grid, truth, "right") - 1,
        np.tile(pooling.grid.times, (len(truth), 1)),
    )
    return Examples(
        clues, *_bases(posterior, clues, pooling.grid), times, interval, truth / np.float32(model.mean_time)
    )


def _gradients(hidden: Array, terms: Array, own: Examples) -> tuple[Array, Array]:
    units = np.pad(np.maximum(own.clues @ hidden.T, 0), [(0, 0), (0, 1)], constant_values=1)
    raw = units @ terms.T
    used = np.column_stack([raw[:, 0].clip(*tilt.POWERS), raw[:, 1:]])
    logs = own.log_prior + np.einsum("et,eti->ei", used, own.bases)
    masses = np.exp(logs - logs.max(axis=1, keepdims=True))
    masses /= masses.sum(axis=1, keepdims=True)
    mean = np.einsum("ei,ei->e", masses, own.times)[:, None]
    pull = masses * (1 + 2 * MEAN_WEIGHT * (mean - own.true_time[:, None]).clip(-3, 3) * (own.times - mean))
    pull[np.arange(len(pull)), own.true_interval] -= 1
    by_term = np.einsum("ei,eti->et", pull, own.bases).clip(-20, 20)
    by_term[:, 0] *= (raw[:, 0] - used[:, 0]) * by_term[:, 0] >= 0  # a clipped power may only come back
    return ((by_term @ terms[:, :-1]) * (units[:, :-1] > 0)).T @ own.clues, by_term.T @ units


def fit(found: Examples) -> tilt.Network:
    """By Adam, on standardised clues."""
    rng, centre, spread = np.random.default_rng(1), found.clues.mean(axis=0), found.clues.std(axis=0) + 1e-3
    clues = np.pad((found.clues - centre) / spread, [(0, 0), (0, 1)], constant_values=1)
    order = rng.permutation(len(clues))
    found = Examples(*(own[order] for own in found._replace(clues=clues)))
    hidden = rng.normal(0, len(centre) ** -0.5, (UNITS, len(centre) + 1)).astype(np.float32)
    terms = rng.normal(0, 0.02, (tilt.TERMS, UNITS + 1)).astype(np.float32)
    terms[0, -1] = 0.9
    moments = [np.zeros((2, *own.shape), np.float32) for own in (hidden, terms)]
    starts = np.concatenate([rng.permutation(len(clues) // BATCH) * BATCH for _ in range(EPOCHS)])
    for step, start in enumerate(starts, 1):
        gradients = _gradients(hidden, terms, Examples(*(own[start : start + BATCH] for own in found)))
        rate = STEP * min(step / 100, 1 - step / len(starts))
        for values, gradient, (first, second) in zip((hidden, terms), gradients, moments, strict=True):
            first += 0.1 * (gradient - first)
            second += 0.01 * (gradient**2 - second)
            values -= rate * first / (np.sqrt(second / (1 - 0.99**step)) + 1e-8)
    weights = hidden[:, :-1] / spread
    return tilt.Network(np.column_stack([weights, hidden[:, -1] - weights @ centre]), terms)


def _cases(data: Data) -> Iterator[tuple[Dataset, JointModel]]:
    request = Request(("mean",))
    for seed in range(DATASETS[data]):
        try:
            dataset = random_dataset(data, seed)
            ready = prepare(dataset.cohort, data=data, pools=True)
            grid = default_grid(data, request)(ready.prior)
        except InputError:  # too few SNPs for an array, or too odd a history for sequence
            continue
        yield replace(dataset, haplotypes=ready.cohort.haplotypes[0]), joint_model(ready, request, grid)


def fit_rounds(data: Data) -> list[dict[str, Any]]:
    cases = list(_cases(data))
    networks: list[tilt.Network] = []
    for _ in range(ROUNDS):
        each = [examples(dataset, replace(model, networks=networks)) for dataset, model in cases]
        networks = [*networks, fit(Examples(*map(np.concatenate, zip(*each, strict=True))))]
    return [
        {name: own.astype(float).round(4).tolist() for name, own in one._asdict().items()} for one in networks
    ]


if __name__ == "__main__":
    kinds: tuple[Data, ...] = "sequence", "array"
    CONSTANTS.write_text(json.dumps({data: fit_rounds(data) for data in kinds}).replace("], ", "],\n") + "\n")
