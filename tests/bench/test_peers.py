"""What each peer is given, and how its answer is read."""

import sys
from dataclasses import replace

import numpy as np
import pytest

from coalhmm import Haplotypes, decode_asmc
from coalhmm.bench import evaluate, perturb, run_method, track_scores
from coalhmm.bench.methods.msmc2 import multihetsep, run_msmc2
from coalhmm.data.mask import Mask
from tests.bench.helpers import small
from tests.bench.test_methods import skip_if_absent


def test_multihetsep_counts_the_called_bases_since_the_last_site():
    rows = [[0, 1], [1, 0], [1, 1], [-1, 0], [1, 0], [0, 1]]
    data = Haplotypes.from_matrix(rows, [9.2, 9.7, 50, 60, 99, 309], span=(0, 500))
    data = replace(data, called=Mask.of([0, 300], [200, 500]))
    assert multihetsep(data, [0, 1]) == b"1\t10\t10\t01\n1\t100\t89\t10\n1\t310\t110\t01\n"


def test_a_run_of_msmc2_is_scaled_and_cached_by_its_input(tmp_path, monkeypatch):
    program, calls = tmp_path / "msmc2", tmp_path / "calls"
    output = "time_index\tleft_time_boundary\tright_time_boundary\tlambda\n0\t0\t3e-5\t1e3\n1\t3e-5\tinf\t2e3"
    program.write_text(
        f"#!{sys.executable}\nimport sys\nprint(*sys.argv[1:5], file=open({str(calls)!r}, 'a'))\n"
        f"print({output!r}, file=open('out.final.txt', 'w'))\n"
    )
    program.chmod(0o755)
    monkeypatch.setenv("COALHMM_MSMC2", str(program))
    monkeypatch.setenv("COALHMM_CACHE", str(tmp_path / "cache"))
    for pairs in ([(4, 5)], [(2, 9), (4, 5)], [(4, 5)]):
        history, _ = run_msmc2(small().cohort, pairs)
        np.testing.assert_allclose([history.times, history.sizes], [[0, 2000], [1e5 / 3, 1e5 / 6]])
    assert calls.read_text().splitlines() == ["-t 1 -I 0-1", "-t 1 -I 0-3,1-2"]


def test_our_adapter_sees_the_evidence_of_a_call_set():
    dataset = perturb.failed_filter(small(), 0.3)
    pairs = dataset.pairs(5)
    direct = decode_asmc(
        dataset.cohort, data="sequence", pairs=np.transpose(pairs).tolist(), at=dataset.positions
    )
    adapted = run_method(dataset, "asmc", {"warm": True}, pairs=pairs).estimate.mean
    np.testing.assert_allclose(adapted, direct["mean"].values, rtol=1e-5)
    blind = replace(dataset, haplotypes=replace(dataset.haplotypes, evidence=small().haplotypes.evidence))
    assert run_method(blind, "asmc", pairs=pairs).estimate.mean.mean() < 0.9 * adapted.mean()


@pytest.mark.verify
def test_the_reference_at_its_best_is_as_accurate_as_we_are_on_sequence():
    dataset, options = small(length=2_000_000), {"pairs": "all", "outputs": ["mean", "sums"]}
    ours = run_method(dataset, "asmc", **options).estimate
    theirs = skip_if_absent(run_method(dataset, "asmc-asmc-best", **options)).estimate
    np.testing.assert_allclose(theirs.extra["starts"], ours.extra["starts"], rtol=1e-6)
    truth = dataset.true_tmrca(*dataset.pairs("all"))
    our_error, their_error = (track_scores(own.mean, truth)["rmse"] for own in (ours, theirs))
    assert their_error == pytest.approx(our_error, rel=0.05)
    again = run_method(dataset, "asmc-asmc-best", {"warm": True}, pairs="all", outputs=["sums"]).estimate
    np.testing.assert_allclose(again.extra["sums"], theirs.extra["sums"], rtol=1e-3, atol=1e-3)


@pytest.mark.verify
def test_gamma_smc_takes_the_mask_and_pairs_in_any_order():
    clean, quick = small(length=2_000_000), {"cache_size": 100}
    damaged = perturb.blocks_without_reads(perturb.low_depth(clean, 40), 0.4)
    before, after = (skip_if_absent(evaluate(own, "gamma-smc", quick, pairs=40)) for own in (clean, damaged))
    assert abs(after["bias"] - before["bias"]) < 0.15  # without the mask, times fall by over a third
    first, second = clean.pairs("all")
    every = run_method(clean, "gamma-smc", quick, pairs=(second[::-1], first[::-1])).estimate.mean
    listed = run_method(clean, "gamma-smc", quick, pairs=(first[1:], second[1:])).estimate.mean
    assert np.corrcoef(every[::-1][1:].ravel(), listed.ravel())[0, 1] > 0.99


@pytest.mark.verify
def test_msmc2_finds_a_constant_size():
    dataset, brief = small(length=5_000_000, haplotypes=4), {"arguments": ["-i", "3", "-p", "4*4"]}
    scores = skip_if_absent(evaluate(dataset, "msmc2", brief, pairs="within", metrics=["history_error"]))
    assert scores["history_error"] < 0.15
