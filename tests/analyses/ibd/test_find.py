from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import coalhmm
from coalhmm.data.history import Prior, SizeHistory
from coalhmm.data.mask import Mask
from coalhmm.data.pairs import PairsWithin
from tests.analyses.ibd import planted
from tests.analyses.ibd.planted import SPACING, alleles, assert_rows, copy, find, haplotypes, switch

both_searches = pytest.mark.parametrize("search", ["all", "matches"])


@both_searches
def test_planted_tracts_are_found_with_their_ends_lengths_and_ages(search):
    tracts = [(0, 5, 0, 600), (2, 3, 1000, 3000), (4, 11, 1500, 1900)]
    matrix = alleles()
    for tract in tracts:
        copy(matrix, *tract)
    found = find(matrix, search=search)
    assert_rows(found, tracts)
    assert list(found)[:8] == ["first", "second", "contig", "start", "end", "cm", "score", "age"]
    np.testing.assert_allclose(found["cm"], (found["end"] - found["start"]) / 1e6, rtol=1e-5)
    assert found["score"].min() > 0.6
    assert 5 < found["age"][1] < 20 < found["age"][0] < found["age"][2] < 100
    assert_rows(find(matrix, search=search, min_cm=2.5), tracts[:2])


@both_searches
def test_a_tract_goes_on_through_errors_missing_calls_and_switches(search):
    matrix = switch(switch(copy(alleles(), 0, 4, 500, 2080), 0, 1200), 2, 2000)
    matrix[[700, 900, 1500], [0, 4, 4]] ^= 1
    matrix[1000:1010, :2] = -1
    found = find(matrix, search=search, max_time=50, min_cm=5)
    assert_rows(found, [(0, 4, 500, 1200), (1, 4, 1200, 2000), (1, 5, 2000, 2080)])
    assert found["tract"].tolist() == [1, 1, 1]
    assert (found["start"][1:].to_numpy() - found["end"][:2] == SPACING).all()
    np.testing.assert_allclose(found["tract_cm"], 7.9, atol=0.1)
    unaware = find(matrix, search=search, max_time=50, switch_rate=0)
    assert_rows(unaware, [(0, 4, 500, 1200), (1, 4, 1200, 2000)])


@both_searches
def test_no_segment_crosses_a_marker_gap(search):
    matrix = copy(copy(alleles(), 0, 2, 1485, 1515), 4, 6, 1000, 2000)
    gapped = haplotypes(matrix, SPACING * (np.arange(3000) + 600 * (np.arange(3000) >= 1500)))
    found = find(gapped, search=search)
    assert_rows(found, [(4, 6, 1000, 1499), (4, 6, 2100, 2600)])
    assert found["tract"].tolist() == [1, 2]
    assert_rows(find(gapped, search=search, max_gap=4e6), [(4, 6, 1000, 2600)])


@both_searches
def test_no_segment_crosses_uncalled_sequence(search):
    matrix = copy(alleles(30_000), 4, 6, 5000, 25_000)
    data = haplotypes(matrix, 500 * np.arange(30_000)).within(Mask.of([0, 9e6], [6e6, 15e6]))
    cohort = planted.load(data, mutation_rate=2e-8, assume_sequence=True)
    found = coalhmm.find_ibd(cohort, data="sequence", max_time=100, search=search)
    assert_rows(found, [(4, 6, 500, 1200), (4, 6, 1800, 2500)], slack=3)


@both_searches
def test_contigs_keep_their_own_positions_and_no_segment_joins_them(search):
    sources = [
        haplotypes(copy(alleles(1000), 0, 2, 400, 1000), contig="b"),
        haplotypes(alleles(0), contig="empty", span=(0, 100)),
        haplotypes(copy(alleles(1000, seed=2), 0, 2, 0, 500), SPACING * np.arange(70, 1070), contig="a"),
    ]
    found = find(sources, search=search)
    assert_rows(found, [(0, 2, 400, 999), (0, 2, 70, 570)])
    assert found["contig"].tolist() == ["b", "a"]


@both_searches
def test_haploids_and_diploids_mix(search):
    data = haplotypes(copy(copy(alleles(haplotypes=70), 0, 32, 0, 900), 31, 69, 1000, 2000))
    samples = replace(data.samples, names=tuple(map(str, range(36))), ploidy=np.array([1, *[2] * 34, 1]))
    assert_rows(find(replace(data, samples=samples), search=search), [(0, 32, 0, 900), (31, 69, 1000, 2000)])


def test_only_the_chosen_pairs_are_reported_and_each_once():
    matrix = copy(copy(copy(alleles(), 0, 2, 0, 900), 1, 3, 1500, 2500), 4, 5, 100, 900)
    assert_rows(find(matrix, pairs=[(2, 0), (6, 8), (0, 2)]), [(2, 0, 0, 900)])
    assert_rows(find(replace(haplotypes(matrix), unphased={0: 5}), pairs="within"), [(4, 5, 100, 900)])
    assert len(find(matrix, pairs=PairsWithin(np.array([4, 8])))) == 3
    with pytest.raises(coalhmm.InputError, match="unphased"):
        find(replace(haplotypes(matrix), unphased={0: 5}))


def test_each_pair_has_the_prior_of_its_populations():
    cohort = planted.load(haplotypes(copy(copy(alleles(), 0, 2, 100, 260), 8, 10, 100, 260)))
    histories = SizeHistory.constant(10_000), SizeHistory([0, 100], [1e9, 10_000])
    prior = Prior(histories, np.repeat([0, 1], 6), np.array([[0, 1], [1, 1]]))
    assert_rows(
        coalhmm.find_ibd(replace(cohort, prior=prior), data="array", max_time=100), [(0, 2, 100, 260)]
    )


def related(haplotypes_=100):
    rng, matrix = np.random.default_rng(5), alleles(2000, haplotypes_)
    for start in rng.integers(0, 1500, 60):
        copy(matrix, *rng.choice(haplotypes_, 2, replace=False), start, start + 500)
    return matrix


def test_threads_and_shards_give_one_table(tmp_path):
    matrix, store = related(), tmp_path / "work.zarr"
    alone = find(matrix, search="matches")
    assert len(alone) >= 55
    pd.testing.assert_frame_equal(
        find(matrix, search="matches", execution=coalhmm.Execution(threads=3)), alone
    )
    for shard in (3, 1):
        assert (
            find(matrix, search="matches", execution=coalhmm.Execution(shard=(shard, 3)), store=store) is None
        )
    with pytest.raises(coalhmm.InputError, match="options differ"):
        find(matrix, search="matches", min_cm=1, store=store)
    pd.testing.assert_frame_equal(find(matrix, search="matches", store=store), alone)


@pytest.mark.verify
def test_dask_gives_the_same_table():
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster) as client:
        remote = find(related(), search="matches", execution=coalhmm.Execution(scheduler=client))
    pd.testing.assert_frame_equal(remote, find(related(), search="matches"))


def test_a_large_sample_is_not_searched_pair_by_pair():
    matrix = copy(alleles(400, 40_000), 7, 39_000, 0, 400)  # listing its 8e8 pairs would take hours
    assert_rows(find(matrix, min_cm=1.5), [(7, 39_000, 0, 400)])


@pytest.mark.parametrize(
    ("source", "options", "reason"),
    [
        (alleles(), {}, "the prior expects 4.9 cM of IBD in all, over 66 pairs"),
        (haplotypes(alleles(), np.arange(3000)), {}, "the longest contig has only 0.003 cM"),
        (haplotypes(alleles(50), 300_000 * np.arange(50)), {"min_score": 0.5}, "markers"),
        (alleles(1), {"search": "matches"}, "the longest contig"),
        (0 * alleles(5), {"search": "matches"}, "the longest contig"),
    ],
)
def test_an_empty_result_is_explained(source, options, reason, caplog):
    found = find(source, **options)
    assert found.empty
    assert "age" in found
    assert reason in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_time": float("nan")}, "--max-time"),
        ({"max_time": 1e6}, "in generations"),
        ({"min_score": 50}, "--min-score"),
        ({"min_cm": -1}, "--min-cm"),
        ({"genotype_error": 0.5}, "--genotype-error"),
        ({"switch_rate": 100}, "--switch-rate"),
        ({"search": "hash"}, "search"),
        ({"data": "chip"}, "one of array, sequence"),
        ({"search": "matches", "pairs": "within"}, "all pairs"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(coalhmm.InputError, match=message):
        find(alleles(100), **options)


def test_one_sample_of_an_array_is_refused():
    with pytest.raises(coalhmm.InputError, match="allele frequencies"):
        find(alleles(haplotypes=2))


def test_the_memory_limit_caps_the_threads(caplog):
    with caplog.at_level("INFO"):
        find(alleles(), execution=coalhmm.Execution(threads=4, max_memory=1e6))
    assert "--max-memory allows 1" in caplog.text


def test_a_long_tract_is_found_though_no_long_stretch_of_it_matches():
    matrix = copy(alleles(), 0, 4, 200, 2800)
    matrix[250:2750:150, 4] ^= 1
    assert_rows(find(matrix, search="matches", min_cm=10), [(0, 4, 200, 2800)])
