"""Kinship, F_ROH, and tables that come in blocks."""

import pickle
import tracemalloc
from functools import cache

import numpy as np
import pandas as pd
import pytest

import coalhmm
from coalhmm.analyses.ibd import findings, write_segments
from coalhmm.analyses.ibd.find import decode_ibd
from coalhmm.data.pairs import PairsBetween
from coalhmm.run import plan
from coalhmm.run.workshop import Workshop
from simulations import pedigrees
from tests.analyses.ibd import planted
from tests.analyses.ibd.planted import ONE_THREAD, SPACING, alleles, copy, find, haplotypes
from tests.analyses.ibd.test_find import related


def family():
    """Of 15 cM, the first two individuals share 15 and 5, and the third is homozygous for 5."""
    return copy(copy(copy(alleles(), 0, 2, 0, 3000), 1, 3, 1000, 2000), 4, 5, 2000, 3000)


def named(pairs):
    return list(zip(pairs["first"].cat.codes, pairs["second"].cat.codes, strict=True))


def test_totals_are_shares_of_the_genome_and_their_classes_add_up():
    found = find(family())
    assert list(found.pairs)[:5] == ["first", "second", "cm", "kinship", "cm_0_10"]
    assert list(found.roh) == ["sample", "froh", "froh_0_10", "froh_10_30", "froh_30_100"]
    assert named(found.pairs) == [(0, 1)]
    np.testing.assert_allclose(found.pairs[["cm", "kinship"]], [[20, 1 / 3]], rtol=0.02)
    np.testing.assert_allclose(found.roh["froh"], [0, 0, 1 / 3, 0, 0, 0], rtol=0.05)
    for table, name in ((found.pairs, "cm"), (found.pairs, "kinship"), (found.roh, "froh")):
        np.testing.assert_allclose(table.filter(like=f"{name}_").sum(axis=1), table[name])
    assert found.pairs["cm_0_10"][0] > 8 > found.pairs["cm_30_100"][0]
    # 5 cM with one end: the age has a gamma distribution of shape 2 and rate 0.1. The intervals are coarse.
    np.testing.assert_allclose(3 * found.roh.iloc[2, 2:].astype(float), [0.26, 0.54, 0.2], atol=0.1)


def test_ages_do_not_depend_on_the_limit():
    matrix = copy(alleles(), 0, 2, 1000, 1300)
    ages = [find(matrix, max_time=limit)[["age_lower", "age", "age_upper"]] for limit in (70, 150, 400)]
    for own in ages:  # a tract of l Morgans has a gamma distribution of shape 3 and rate 2 l
        np.testing.assert_allclose(own, [[21, 89, 241]], rtol=0.25)


def test_froh_is_a_share_of_bases_and_kinship_of_the_map():
    genetic_map = coalhmm.RateMap([0, 5e6, 15e6], [0, 0.15, 0.25])
    data = haplotypes(copy(copy(alleles(), 0, 2, 0, 1000), 4, 5, 0, 1000))
    cohort = coalhmm.load(data, genetic_map=genetic_map, population_size=10_000)
    found = coalhmm.find_ibd(cohort, data="array", max_time=100)
    assert found.pairs["kinship"][0] == pytest.approx(15 / 25 / 4, rel=0.02)
    assert found.roh["froh"][2] == pytest.approx(1 / 3, rel=0.02)


def test_gaps_scraps_sex_chromosomes_and_absent_contigs_do_not_count():
    gapped = SPACING * (np.arange(3000) + 2000 * (np.arange(3000) >= 500))
    absent = alleles(seed=2)
    absent[:, [0, 1, 4, 5]] = -1
    sources = [
        haplotypes(family(), gapped, contig="1"),
        haplotypes(absent, contig="2"),
        haplotypes(copy(alleles(seed=3), 6, 7, 0, 3000), contig="chrX"),
        *(haplotypes(alleles(60, seed=seed), contig=f"scrap{seed}") for seed in range(20)),
    ]
    found = find(sources)
    assert "chrX" in set(found["contig"])
    assert found.pairs["kinship"][0] == pytest.approx(1 / 3, rel=0.03)
    np.testing.assert_allclose(found.roh["froh"], [0, 0, 1 / 3, 0, 0, 0], atol=0.02)
    assert find(sources[2]).roh["froh"][3] > 0.98


def test_totals_are_over_the_pairs_that_were_decoded():
    listed, within = find(family(), pairs=[(2, 0), (1, 2), (4, 5)]), find(family(), pairs="within")
    assert listed.pairs["kinship"].tolist() == pytest.approx([1 / 2], rel=0.02)
    assert listed.roh["froh"].notna().tolist() == [False, False, True, False, False, False]
    assert within.pairs.empty
    pd.testing.assert_frame_equal(within.roh, find(family()).roh, atol=0.01)
    haploid = find(haplotypes(family(), ploidy=1))
    assert haploid.pairs["kinship"].tolist() == pytest.approx([1, 1 / 3, 1 / 3], rel=0.05)
    assert haploid.roh["froh"].isna().all()


@pytest.mark.parametrize("search", ["all", "matches"])
def test_between_two_groups_gives_their_part_of_all_pairs(search, tmp_path):
    one, other = np.r_[5:20, 40:50], np.r_[0:5, 22:40]
    for name, group in (("a", one), ("b", other)):
        (tmp_path / name).write_text("".join(f"sample{number}\n" for number in group))
    options = {"search": search, "genotype_error": 0.001, "switch_rate": 0.1}
    found = find(related(), pairs=f"between:{tmp_path / 'a'},{tmp_path / 'b'}", **options)
    assert found.attrs["search"] == search
    assert np.isin(found["first"].cat.codes // 2, one).all()
    every = find(related(), **options).pairs
    expected = {
        (a, b): kinship
        for pair, kinship in zip(named(every), every["kinship"], strict=True)
        for a, b in (pair, pair[::-1])
        if a in one and b in other
    }
    assert named(found.pairs) == sorted(expected)
    assert found.pairs["kinship"].tolist() == pytest.approx(
        [expected[key] for key in sorted(expected)], rel=0.02
    )
    assert len(expected) > 15
    assert found.roh["froh"].isna().all()


def test_two_large_groups_are_not_decoded_pair_by_pair():
    matrix = copy(alleles(400, 40_000), 7, 39_000, 0, 400)
    found = find(matrix, pairs=PairsBetween(np.arange(20_000, 40_000), np.arange(20_000)), min_cm=1.5)
    planted.assert_rows(found, [(39_000, 7, 0, 400)])


@pytest.mark.parametrize("pairs", ["all", "batches:20", 3000])
def test_small_blocks_and_parts_give_the_same_tables(pairs, monkeypatch):
    sources = [haplotypes(np.roll(related(), 2 * shift, axis=1), contig=f"c{shift}") for shift in range(3)]
    options = {"pairs": pairs, "genotype_error": 0.001, "switch_rate": 0.1}
    whole = find(sources, **options)
    places = whole.groupby("tract")[["contig", "first", "second", "start"]].first()
    pd.testing.assert_frame_equal(places, places.sort_values(list(places)))
    monkeypatch.setattr(findings, "_ROWS_AT_ONCE", 7)
    pd.testing.assert_frame_equal(find(sources, **options), whole)
    monkeypatch.setattr(plan, "_SITES_PER_PART", 4000)
    pd.testing.assert_frame_equal(find(sources, **options).pairs, whole.pairs, atol=0.02)


def test_a_kept_job_is_read_back_a_block_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(findings, "_ROWS_AT_ONCE", 500)
    rng, stock = np.random.default_rng(1), alleles(1200, 12)
    matrix = np.vstack([part[:, rng.integers(0, 12, 600)] for part in np.split(stock, 3)])
    options = {
        "min_score": 0.1,
        "min_cm": 0,
        "pairs": "all",
        "search": "matches",
        "profile": False,
        "seed": 1,
    }
    options |= {"data": "array", "max_time": 100, "genotype_error": 0, "switch_rate": 0, "max_gap": None}
    with Workshop(tmp_path / "out.tsv", ONE_THREAD) as workshop:
        found = decode_ibd(planted.load(haplotypes(matrix)), workshop, ONE_THREAD, **options)
        peaks = []
        for read in (lambda: sum(map(len, found.segments())), found.in_memory):
            tracemalloc.start()
            read()
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        whole, longest = found.in_memory(), found.longest(100)
    assert peaks[0] < peaks[1] / 2
    assert (len(longest), longest.attrs["segments"]) == (100, len(whole))
    assert longest["tract_cm"].min() == whole["tract_cm"].nlargest(100).min()


def test_the_totals_stay_with_the_whole_table_alone(tmp_path):
    found = pickle.loads(pickle.dumps(find(family())))
    write_segments(found, tmp_path / "all.tsv")
    write_segments(found[found["cm"] > 10], tmp_path / "long.tsv")
    assert sorted(path.name for path in tmp_path.glob("*.*.tsv")) == ["all.pairs.tsv", "all.roh.tsv"]
    np.testing.assert_allclose(pd.read_table(tmp_path / "all.roh.tsv")["froh"], found.roh["froh"], atol=1e-6)


@cache
def bred(data):
    chromosomes = [pedigrees.founders(data, 40e6, seed) for seed in (1, 2)]
    return pedigrees.breed(chromosomes, np.concatenate([*map(pedigrees.founder_times, chromosomes)]), 1)


@pytest.mark.verify
@pytest.mark.parametrize("data", ["array", "sequence"])
@pytest.mark.parametrize("noise", [(0, 0), (0.002, 0.5), (0.005, 4)])
def test_kinship_and_froh_are_those_of_a_pedigree(data, noise):
    truth, found = bred(data).truth(50), pedigrees.estimates(bred(data).cohort(*noise), data, 50)
    close = np.triu(truth, 1) > 0.1
    np.testing.assert_allclose(found[close], truth[close], rtol=0.1)
    # On 80 Mb, one run whose age is near the limit decides the second decimal, and no data could date it.
    least, most = (bred(data).truth(limit).diagonal() for limit in (25, 100))
    np.testing.assert_allclose(found.diagonal(), found.diagonal().clip(least, most), atol=0.01)
