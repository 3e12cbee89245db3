import numpy as np
import pytest

from coalhmm.bench import Scenario, r2, run_method, simulate


@pytest.mark.verify
def test_the_authors_program_sees_the_same_times():
    scenario = Scenario(
        demography=1e4, mutation_rate=1.4e-8, recombination_rate=1e-8, length=1_000_000, haplotypes=4
    )
    ours, theirs = (
        run_method(simulate(scenario, 2), name, {"window": 100}, pairs=2, outputs=("mean", "map"))
        for name in ("xsmc", "xsmc-authors")
    )
    if theirs.status.startswith("skipped"):
        pytest.skip(theirs.status)
    assert r2(ours.estimate.mean, theirs.estimate.mean) > 0.9
    assert np.median(ours.estimate.map / theirs.estimate.map) == pytest.approx(1, abs=0.05)
