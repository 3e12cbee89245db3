"""Every output against dense float64 matrices."""

from dataclasses import replace

import numpy as np
import pytest
import xarray
from scipy.stats import poisson

from coalhmm.analyses.decode_asmc import decode_asmc
from coalhmm.asmc.chain import SHORTEST_DISTANCE
from coalhmm.asmc.emissions import site_rows
from coalhmm.asmc.model import AsmcModel
from coalhmm.asmc.settings import Settings
from coalhmm.asmc.transitions import MODELS
from coalhmm.data import mismatches, windows
from coalhmm.data.cohort import Cohort, Contig
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.mask import Mask
from coalhmm.data.outputs import ASMC_FIELDS, Request
from coalhmm.data.rates import RateMap
from coalhmm.run import plan
from tests.asmc import plain
from tests.asmc.plain import BOTTLENECK

GRID = np.append(0, np.geomspace(10, 2e5, 16))
FIRST, SECOND = np.array([0, 2, 4, 1]), np.array([1, 3, 5, 7])
EVERYTHING = Request(
    ("mean", "map", "median", "below", "posterior", "viterbi", "loglik", "sums", "genotype_sums"),
    thresholds=(GRID[7],),
)
WINDOW = 1000


def random_contig(seed, length, sites, *, missing=0.0, name="1"):
    """Haplotypes 0 and 1 are identical for two thirds of the way; 2 and 3 have a burst of mismatches."""
    rng = np.random.default_rng(seed)
    positions = np.unique(np.append(rng.integers(0, length, sites), length // 2 + np.arange(40)))
    matrix = (rng.random((len(positions), 8)) < rng.beta(0.5, 1.5, (len(positions), 1))).astype(int)
    matrix[positions < length * 2 // 3, 1] = matrix[positions < length * 2 // 3, 0]
    matrix[(positions >= length // 2) & (positions < length // 2 + 40), 2:4] = [0, 1]
    matrix[rng.random(matrix.shape) < missing] = -1
    data = Haplotypes.from_matrix(matrix, positions, span=(0, length), contig=name)
    if missing:
        data = replace(data, uncalled={2: Mask.of([length * 0.1], [length * 0.17])})
    morgans = np.cumsum([0, 1, 0, 30, 0.01, 2]) * length * 1e-9  # a cold stretch and a hot one
    return Contig(data, RateMap(np.linspace(0, length, 6), morgans), RateMap.flat(1.5e-8))


def build(contigs, request=EVERYTHING, grid=GRID, **settings):
    return AsmcModel.build(Cohort(tuple(contigs)), BOTTLENECK, grid, Settings(**settings), request)


def decode(model, contigs, first=FIRST, second=SECOND):
    return model.prepare(contigs, [c.haplotypes.positions for c in contigs]).decode(first, second)


def dense_model(contig, model, a, b):
    """Distances, log emissions and each site's step, from the definitions."""
    data, matrix = contig.haplotypes, contig.haplotypes.matrix()
    seen = (matrix[:, a] >= 0) & (matrix[:, b] >= 0)
    if model.emissions.counts:
        edges = np.arange(0, data.end + 1, WINDOW, dtype=float)
        step, morgans = data.positions // WINDOW, windows.distances(contig, edges)
    else:
        edges = np.concatenate([[0], (data.positions[1:] + data.positions[:-1] + 1) / 2, [data.end]])
        step, morgans = np.arange(data.num_sites), np.diff(contig.genetic_map.at(data.positions))
    exposure = np.zeros(len(edges) - 1)
    if model.settings.data == "sequence":
        mismatches.pair_exposure(mismatches.cut(contig, edges), a, b, exposure)
    if model.emissions.counts:
        counts = np.bincount(step, seen & (matrix[:, a] != matrix[:, b]), len(exposure))
        return (
            morgans,
            poisson.logpmf(counts[:, None], np.outer(exposure, 2 * BOTTLENECK.interval_means(GRID))),
            step,
        )
    symbols = np.where(seen, matrix[:, a] + matrix[:, b], 3)
    logs = model.emissions.log_tables[site_rows(data), :, symbols]
    return morgans, logs - np.outer(exposure, model.emissions.rates), step


CASES = [
    *({"data": "array", "emission": "csfs", "transitions": model} for model in MODELS),
    {"data": "array", "emission": "pair"},
    {"data": "sequence", "emission": "csfs"},
    {"data": "sequence", "emission": "pair", "window": WINDOW},
    {"data": "sequence", "emission": "pair", "window": WINDOW, "transitions": "renewal"},
]


@pytest.mark.parametrize("missing", [0, 0.05])
@pytest.mark.parametrize("settings", CASES, ids=lambda case: "-".join(map(str, case.values())))
def test_every_output_matches_dense_matrices(settings, missing):
    length = {"array": 1_000_000, "sequence": 150_000 if "window" in settings else 8000}[settings["data"]]
    contig = random_contig(3, length, 300 if "window" in settings else 120, missing=missing)
    if length == 8000:  # no gap is then long enough to get an empty step
        contig = replace(contig, recombination=RateMap.flat(2e-8))
    model = build([contig], exact=True, **settings)
    found = decode(model, [contig])
    prior, means = BOTTLENECK.interval_masses(GRID), BOTTLENECK.interval_means(GRID)
    matrices, posteriors = None, []
    for pair, (a, b) in enumerate(zip(FIRST, SECOND, strict=True)):
        morgans, logs, step = dense_model(contig, model, a, b)
        distinct, which = np.unique(np.maximum(morgans, SHORTEST_DISTANCE), return_inverse=True)
        if matrices is None:
            each = [
                plain.dense_transitions(BOTTLENECK, GRID, g, model.settings.transitions) for g in distinct
            ]
            matrices = np.array(each)[which]
        posterior, loglik = plain.forward_backward(prior, matrices, logs)
        posteriors.append(posterior := posterior[step])
        np.testing.assert_allclose(found["posterior"][pair], posterior, rtol=1e-4, atol=1e-9)
        np.testing.assert_allclose(found["mean"][pair], posterior @ means, rtol=1e-4)
        np.testing.assert_allclose(found["below"][pair, :, 0], posterior[:, :7].sum(1), rtol=1e-4, atol=1e-9)
        np.testing.assert_allclose(found["loglik"][pair], loglik, rtol=1e-5)
        modes = np.searchsorted(GRID, found["map"][pair]) - 1
        density = plain.densities(posterior, BOTTLENECK, GRID)
        np.testing.assert_allclose(density[np.arange(len(step)), modes], density.max(1), rtol=1e-4)
        median = found["median"][pair][:, None]
        inside = BOTTLENECK.survival(GRID) - BOTTLENECK.survival(
            np.clip(median, GRID, np.append(GRID[1:], np.inf))
        )
        np.testing.assert_allclose((posterior * inside / prior).sum(1), 0.5, atol=2e-3)

    alone = decode(replace(model, request=Request(("mean", "mean_sums"))), [contig])  # a path of its own
    np.testing.assert_allclose(alone["mean"], posteriors @ means, rtol=1e-4)
    np.testing.assert_allclose(alone["mean_sums"], np.sum(posteriors @ means, axis=0), rtol=1e-4)

    genotypes = contig.haplotypes.matrix()
    copies = np.where(
        (genotypes[:, FIRST] < 0) | (genotypes[:, SECOND] < 0), 3, genotypes[:, FIRST] + genotypes[:, SECOND]
    )
    split = np.einsum("psk,spg->sgk", posteriors, copies[..., None] == np.arange(3))
    np.testing.assert_allclose(found["sums"], np.sum(posteriors, axis=0), rtol=1e-4, atol=1e-8)
    np.testing.assert_allclose(found["genotype_sums"], split, rtol=1e-4, atol=1e-8)

    at = np.arange(0, length, WINDOW) + 0.5 if "window" in settings else contig.haplotypes.positions
    paths = (
        replace(model, request=Request(("viterbi",))).prepare([contig], [at]).decode(FIRST, SECOND)["viterbi"]
    )
    for path, a, b in zip(np.searchsorted(GRID, paths) - 1, FIRST, SECOND, strict=True):
        terms = prior, matrices, dense_model(contig, model, a, b)[1]
        assert plain.path_score(path, *terms) == pytest.approx(plain.best_path_score(*terms), abs=1e-3)


@pytest.mark.parametrize("settings", [CASES[0], *CASES[-3:-1], {"data": "sequence", "emission": "pair"}])
def test_joined_contigs_decode_as_they_do_alone(settings):
    contigs = [
        random_contig(seed, 30_000 * seed, 70 * seed, missing=0.03 * (seed == 2)) for seed in (1, 2, 3)
    ]
    model = build(contigs, Request(("mean", "loglik")), exact=True, **settings)
    together, apart = decode(model, contigs), [decode(model, [contig]) for contig in contigs]
    np.testing.assert_allclose(together["mean"], np.hstack([own["mean"] for own in apart]), rtol=1e-4)
    np.testing.assert_allclose(together["loglik"], sum(own["loglik"] for own in apart), rtol=1e-5)


def test_a_pair_decodes_alike_in_any_batch():
    contig = random_contig(5, 200_000, 900, missing=0.01)
    model = build([contig], Request(("mean", "quantiles"), (0.1, 0.9)), data="sequence", emission="pair")
    first, second = np.tile(FIRST, 37), np.tile(SECOND, 37)
    many, one = decode(model, [contig], first, second), decode(model, [contig], FIRST[1:2], SECOND[1:2])
    for name in many:
        np.testing.assert_allclose(many[name][1::4], np.repeat(one[name], 37, axis=0), rtol=1e-4)


def test_rounded_tables_stay_close_to_exact_ones():
    contig = random_contig(6, 3_000_000, 700)
    rounded, exact = (
        decode(build([contig], Request(("mean",)), data="array", emission="csfs", exact=exact), [contig])[
            "mean"
        ]
        for exact in (False, True)
    )
    assert 0 < np.abs(rounded / exact - 1).max() < 0.01


def test_intervals_beyond_the_prior_get_no_mass():
    contig, grid = random_contig(7, 100_000, 200), np.append(0, np.geomspace(10, 1e8, 30))
    found = decode(
        build([contig], Request(("posterior", "sums")), grid, data="sequence", emission="pair"), [contig]
    )
    np.testing.assert_allclose(found["posterior"].sum(axis=2), 1, rtol=1e-5)
    assert not found["sums"][:, grid > 2e6].any()


@pytest.mark.parametrize("emission", ["pair", "csfs"])
def test_no_recombination_gives_one_time_for_the_whole_contig(emission):
    contig = replace(random_contig(8, 50_000, 200), recombination=RateMap.flat(0))
    found = decode(
        build([contig], Request(("mean",)), data="sequence", emission=emission),
        [contig],
        FIRST[2:],
        SECOND[2:],
    )
    np.testing.assert_allclose(found["mean"], found["mean"][:, :1] * np.ones_like(found["mean"]), rtol=1e-3)


def test_identical_chromosomes_are_recent_throughout():
    data = Haplotypes.from_matrix(np.zeros((0, 2)), [], span=(0, 250e6))
    contig = Contig(data, RateMap.flat(1e-8), RateMap.flat(1e-8))
    model = build([contig], Request(("mean", "loglik")), data="sequence", emission="pair")
    found = model.prepare([contig], [np.array([1e6, 130e6, 249e6])]).decode(FIRST[:1], SECOND[:1])
    assert found["mean"].max() < GRID[1]
    assert np.isfinite(found["loglik"]).all()


@pytest.mark.parametrize("emission", ["pair", "csfs"])
def test_the_posterior_returns_to_the_prior_in_a_gap(emission):
    contig, gap = random_contig(9, 5_000_000, 9000), Mask.of([1e6], [4e6])
    data = contig.haplotypes.take_sites(~gap.contains(contig.haplotypes.positions))
    contig = replace(
        contig, haplotypes=replace(data, called=data.called - gap), recombination=RateMap.flat(1e-8)
    )
    model = build([contig], Request(("mean",)), data="sequence", emission=emission)
    found = model.prepare([contig], [np.array([2.5e6])]).decode(FIRST[2:], SECOND[2:])
    np.testing.assert_allclose(found["mean"], BOTTLENECK.mean_time, rtol=0.03)


def test_a_job_in_several_parts_fills_the_same_tracks(monkeypatch, tmp_path):
    contigs = tuple(
        random_contig(seed, 400_000, 90 + seed, missing=0.02, name=f"c{seed}") for seed in range(5)
    )
    cohort = Cohort(contigs).with_history(BOTTLENECK)
    options = {"data": "array", "output": tuple(ASMC_FIELDS), "thresholds": [300, 900]}
    whole = decode_asmc(cohort, **options)
    monkeypatch.setattr(plan, "_SITES_PER_PART", 300)
    for store in (None, tmp_path / "out.zarr"):
        parts = decode_asmc(cohort, **options, store=store).load()
        xarray.testing.assert_allclose(parts, whole, rtol=2e-4, atol=1e-6)
