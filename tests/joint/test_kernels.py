"""Each kernel of the pooled decoder against its plain twin."""

from dataclasses import replace

import numpy as np
import pytest

from coalhmm.analyses.decode_asmc import default_grid
from coalhmm.analyses.decode_joint import joint_model
from coalhmm.bench import Scenario, perturb, simulate
from coalhmm.data.outputs import Request
from coalhmm.joint import alleles, tilt
from coalhmm.joint.pooling import Workspace
from coalhmm.prepare.entry import prepare
from tests.joint import plain

RATES = {
    "demography": 10_000,
    "mutation_rate": 1.25e-8,
    "recombination_rate": 1e-8,
    "genetic_map": "hotspots",
}
PAIR = 2, 7


@pytest.fixture(
    scope="module", params=[("sequence", True, 0), ("sequence", False, 0.1), ("array", False, 0.05)]
)
def case(request):
    data, ancestral, missing = request.param
    dataset = simulate(
        Scenario(data=data, haplotypes=20, length=100_000 if data == "sequence" else 400_000, **RATES), 5
    )
    dataset = perturb.missing_calls(
        replace(dataset, haplotypes=replace(dataset.haplotypes, ancestral=ancestral)), missing
    )
    ready, wanted = prepare(dataset.cohort, data=data, pools=True), Request(("mean",))
    model = joint_model(ready, wanted, default_grid(data, wanted)(ready.prior))
    pooling = model.pooling(ready.cohort.contigs, [dataset.haplotypes.positions])
    work = Workspace(pooling.surroundings)
    (posterior,) = pooling.posteriors(*np.array(PAIR)[:, None], 0, work)
    pooling.gather_clues(*PAIR, 0, work, afresh=True)
    return pooling, work, posterior


def derived_alleles(pooling):
    data = pooling.layout.joined.contig.haplotypes
    matrix, (known, flipped) = data.matrix(), alleles.polarity(data)
    return np.where((matrix >= 0) & flipped[:, None], 1 - matrix, matrix), known


def coded_times(pooling):
    return np.array([pooling._to_witnesses(own, 0) for own in pooling.witnesses.tolist()])


def test_describing_and_coding_a_posterior(case):
    pooling, work, posterior = case
    np.testing.assert_allclose(work.own, plain.described(posterior, pooling.grid), atol=2e-3)
    coded = tilt.CODE_OF_THE_MEAN * (pooling.grid.times @ posterior) ** 0.25
    np.testing.assert_allclose(coded_times(pooling)[PAIR], coded.clip(1, 255), atol=0.501)


def test_hearing_the_witnesses(case):
    pooling, work, _ = case
    one, other = np.delete(coded_times(pooling)[list(PAIR)], PAIR, axis=1)
    np.testing.assert_allclose(
        work.heard, plain.heard(one, other, work.own[0], pooling.layout.taps), atol=1e-3
    )


def test_counting_alleles(case):
    pooling, work, _ = case
    expected = plain.counted(
        derived_alleles(pooling)[0], PAIR, pooling.layout.site_window, pooling.layout.taps
    )
    np.testing.assert_allclose(work.read, expected, atol=1e-4)


def test_placing_sites_on_branches(case):
    pooling, work, _ = case
    layout = pooling.layout
    expected = plain.placed(
        *derived_alleles(pooling), PAIR, layout.site_window, layout.links, coded_times(pooling)
    )
    np.testing.assert_allclose(work.placed, expected, atol=1e-4)


def test_tilting(case):
    pooling, work, posterior = case
    found, inside = posterior.copy(), slice(pooling.layout.windows)
    tilt.tilt(found, pooling.grid, pooling.networks[0], work.clues)
    expected = plain.tilted(posterior, pooling.grid, pooling.networks[0], work.clues)
    np.testing.assert_allclose(found[:, inside], expected[:, inside], atol=2e-4)
    assert abs(found - posterior).max() > 0.05
