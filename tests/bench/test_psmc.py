import sys
from dataclasses import replace

import numpy as np

from coalhmm import Haplotypes
from coalhmm.bench import Scenario, evaluate, simulate
from coalhmm.bench.methods.psmc import psmcfa, run_psmc
from coalhmm.data.cohort import Cohort, Contig
from coalhmm.data.mask import Mask
from coalhmm.data.rates import RateMap


def test_psmcfa_marks_differences_and_uncalled_bins():
    data = Haplotypes.from_matrix([[0, 1], [1, 0], [1, 1], [0, 1]], [0, 99, 150, 400], span=(0, 500))
    data = replace(data, called=Mask.of([0, 300], [205, 500]))
    assert psmcfa(Cohort((Contig(data, None, RateMap.flat(1e-8)),))) == b">1\nKTNTK\n"


def test_a_run_is_scaled_and_cached_by_its_input(tmp_path, monkeypatch):
    program, calls = tmp_path / "psmc", tmp_path / "calls"
    output = "TR\t0.04\t0.01\nRS\t0\t0.0\t2.0\nRS\t1\t0.5\t0.5\n//"
    program.write_text(
        f"#!{sys.executable}\nimport sys\nsys.stdin.read()\n"
        f"print(*sys.argv[1:], file=open({str(calls)!r}, 'a'))\nprint({output!r})\n"
    )
    program.chmod(0o755)
    monkeypatch.setenv("COALHMM_PSMC", str(program))
    monkeypatch.setenv("COALHMM_CACHE", str(tmp_path / "cache"))
    for text in (b">1\nTK\n", b">1\nKT\n", b">1\nTK\n"):
        history, _ = run_psmc(text, 1e-8)
        np.testing.assert_allclose([history.times, history.sizes], [[0, 10_000], [20_000, 5_000]])
    assert calls.read_text().splitlines() == ["-N25 -t15 -r5 -p 4+25*2+4+6 -"] * 2


def test_our_estimator_is_scored_by_the_benchmark():
    rates = {"mutation_rate": 1e-8, "recombination_rate": 1e-8}
    dataset = simulate(Scenario(data="sequence", demography=10_000, haplotypes=4, length=2e7, **rates), 2)
    assert evaluate(dataset, "ne", pairs="within", metrics=["history_error"])["history_error"] < 0.1
