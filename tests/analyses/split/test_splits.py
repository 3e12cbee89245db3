from dataclasses import replace
from functools import cache

import msprime
import numpy as np
import pytest

import coalhmm
from coalhmm import Haplotypes, InputError
from coalhmm.analyses.split.design import choose_design
from simulations.splits import MUTATION_RATE, genomes, split_model, true_rccr

ALONE = coalhmm.Execution(threads=1)


@cache
def clean():
    return genomes(split_model(6000, sizes=(2e4, 4e3, 1e4)), 20, 1)


def estimate(contigs, homes, **options):
    return coalhmm.estimate_splits(
        coalhmm.load(contigs, mutation_rate=MUTATION_RATE, **options), homes, execution=ALONE
    )


def with_columns(contigs, columns, names, ploidy):
    shape = {"samples": names, "ploidy": ploidy, "span": (0, 5e6)}
    return [
        Haplotypes.from_matrix(own.matrix()[:, columns], own.positions, contig=own.contig, **shape)
        for own in contigs
    ]


def test_a_clean_split_is_dated_and_called_clean():
    found = estimate(*clean())
    split = found.splits["A", "B"]
    assert split.model == "clean split"
    assert split.migrated == 0
    assert split.time.estimate == pytest.approx(6000, rel=0.15)
    assert split.half_time.estimate == pytest.approx(split.time.estimate, rel=0.05)
    assert split.rccr.upper[split.generation < 2000].max() < 0.1
    assert split.rccr.lower[split.generation > 10_000].min() == 1
    assert (split.rccr.lower <= split.rccr.estimate).all()
    assert (split.rccr.estimate <= split.rccr.upper).all()
    np.testing.assert_allclose(
        2 * split.cross_rate.estimate / (split.first_rate + split.second_rate), split.rccr.estimate, atol=1e-5
    )
    assert found.sizes["A"].history.size_at(3000) > 2 * found.sizes["B"].history.size_at(3000)


def test_gene_flow_is_told_from_a_clean_split():
    model = split_model(10_000, 0.2)
    split = estimate(*genomes(model, 20, 2)).splits["A", "B"]
    assert split.model == "gene flow"
    assert split.time.estimate == pytest.approx(10_000, rel=0.35)  # three standard errors on so little data
    assert split.clean_time.upper < 10_000
    before = split.generation < 7000
    assert abs(split.rccr.estimate[before] - true_rccr(model, split.generation[before])).max() < 0.15


def test_no_map_is_learnt_from_the_mixed_sample(monkeypatch):
    monkeypatch.setattr("coalhmm.prepare.learnt_map.local_maps", lambda *_: pytest.fail("a map was learnt"))
    assert "recombination_map" not in estimate(clean()[0][:1], clean()[1]).parameters


def test_one_population_shows_no_split():
    contigs, homes = genomes(split_model(1000), 10, 3, {"A": 4})
    split = estimate(contigs, dict(zip(homes, "XXYY", strict=True))).splits["X", "Y"]
    assert split.model == "no split"
    assert split.time.lower == 0
    assert split.rccr.upper.min() > 0.99


def test_haploids_and_lines_written_as_diploids_agree():
    contigs, names = clean()[0], ["a", "b", "c", "d"]
    homes = dict(zip(names, "AABB", strict=True))
    haploid = estimate(with_columns(contigs, [0, 2, 4, 6], names, 1), homes).splits["A", "B"]
    doubled = estimate(with_columns(contigs, np.repeat([0, 2, 4, 6], 2), names, 2), homes).splits["A", "B"]
    assert haploid.time.estimate == pytest.approx(6000, rel=0.2)
    assert doubled.time.estimate == pytest.approx(haploid.time.estimate, rel=0.05)
    assert doubled.model == haploid.model == "clean split"


def test_three_populations_give_three_splits_in_the_given_order():
    model = msprime.Demography()
    for name in "A", "B", "C", "AB", "root":
        model.add_population(name=name, initial_size=1e4)
    model.add_population_split(4000, derived=["A", "B"], ancestral="AB")
    model.add_population_split(16_000, derived=["AB", "C"], ancestral="root")
    found = estimate(*genomes(model, 20, 4, {"C": 1, "A": 1, "B": 1}))
    table = found.times_frame()
    assert list(table["first"] + table["second"]) == ["CA", "CB", "AB"]
    np.testing.assert_allclose(table["split"], [16_000, 16_000, 4000], rtol=0.3)
    assert found.sizes_frame()["population"].unique().tolist() == ["C", "A", "B"]


def test_unphased_samples_are_paired_only_with_themselves():
    contigs, homes = clean()
    design = choose_design(coalhmm.load([replace(own, unphased={1: 77}) for own in contigs]), homes, 1)
    assert {0, 1} == set(design.across["A", "B"].first)
    assert sorted(map(sorted, zip(design.within["A"].first, design.within["A"].second, strict=True))) == [
        [0, 1],
        [2, 3],
    ]
    with pytest.raises(InputError, match=r"no sample of B is phased; 'B0' .* at 1:77\. .* Phase the file"):
        estimate([replace(own, unphased={2: 77, 3: 99}) for own in contigs], homes)


def test_large_samples_give_a_bounded_number_of_distinct_pairs():
    data = Haplotypes.from_matrix(np.eye(400, dtype=int), np.arange(400), span=(0, 1e8))
    design = choose_design(
        coalhmm.load(data), {name: "AB"[i % 2] for i, name in enumerate(data.samples.names)}, 1
    )
    across, within = design.across["A", "B"], design.within["A"]
    assert len(set(zip(across.first, across.second, strict=True))) == len(across) == 2 * len(within) == 32
    assert (within.first // 2 != within.second // 2).all()
    assert not (within.first // 2 % 2).any()


@pytest.mark.parametrize(
    ("homes", "message"),
    [
        ({"a": "A", "b": "A", "c": "A", "d": "A"}, r"in 1 population \(A\)"),
        ({"a": "A", "b": "A", "c": "B", "D": "B"}, "no population for sample d, and names D"),
        ({"a": "A", "b": "A", "c": "B"}, "B has one haplotype, from 'c'"),
    ],
)
def test_populations_that_cannot_be_compared_are_refused(homes, message):
    with pytest.raises(InputError, match=message):
        estimate(with_columns(clean()[0][:1], [0, 2, 4, 6], list("abcd"), 1), homes)


def test_a_sample_of_another_species_is_refused():
    contigs, homes = genomes(split_model(200_000), 5, 5, {"A": 2, "B": 3})
    with pytest.raises(InputError, match=r"samples of A are not one population: .*'B0'"):
        estimate(contigs, homes | {"B0": "A"})


@pytest.mark.verify
@pytest.mark.parametrize("time", [1000, 10_000, 100_000])
def test_clean_splits_on_long_genomes(time):
    split = estimate(*genomes(split_model(time), 100, time)).splits["A", "B"]
    assert split.model == "clean split"
    assert abs(split.time.estimate - time) < split.time.upper - split.time.lower < time / 2
