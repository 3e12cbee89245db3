"""What a contig's name, or its lack, says about its map, its mask and its ploidy."""

import msprime
import numpy as np
import pytest

from coalhmm import Haplotypes, InputError, load
from tests.io.making import only, spans, write


@pytest.fixture(params=["trees", "haps", "matrix"])
def unnamed(request, tmp_path):
    if request.param == "trees":
        trees = msprime.sim_ancestry(2, sequence_length=1000, population_size=1e4, random_seed=1)
        return msprime.sim_mutations(trees, rate=1e-6, random_seed=1)
    positions = range(10, 1000, 30)
    if request.param == "matrix":
        return Haplotypes.from_matrix([[0, 1]] * len(positions), positions)
    write(tmp_path / "a.sample", "ID_1 ID_2 missing\n0 0 0\ns s 0\n")
    return write(tmp_path / "a.haps", "".join(f"SNP{at} rs{at} {at} A T 0 1\n" for at in positions))


@pytest.fixture
def genome(tmp_path):
    rates = "1 0 1000 1e-8\n20 0 1000 2e-8\n"
    return {
        "genetic_map": write(tmp_path / "g.map", "1 . 0 0\n1 . 0.001 1000\n20 . 0 0\n20 . 0.002 1000\n"),
        "mutation_map": write(tmp_path / "g.bedgraph", rates),
        "keep_mask": write(tmp_path / "keep.bed", "1 0 400\n20 0 800\n"),
        "exclude_mask": write(tmp_path / "out.bed", "1 100 200\n20 100 300\n"),
    }


def test_an_unnamed_contig_beside_a_file_of_several_is_asked_for(unnamed, genome):
    for option, path in genome.items():
        with pytest.raises(InputError, match=rf"{path.name} has the contigs 1, 20.*--region CONTIG"):
            load(unnamed, **{option: path})


@pytest.mark.parametrize(("region", "scale"), [("1", 1), ("chr20", 2)])
def test_a_region_names_it(unnamed, genome, region, scale):
    (contig,) = load(unnamed, **genome, region=region).contigs
    data = contig.haplotypes
    np.testing.assert_allclose([contig.genetic_map.mean_rate, contig.mutation.mean_rate], scale * 1e-8)
    assert spans(data.called.shifted(-data.origin))[1] == (100 + 100 * scale, 400 * scale)


def test_it_takes_the_only_map_unless_it_was_named_otherwise(unnamed, tmp_path):
    path = write(tmp_path / "one.map", "7 . 0 0\n7 . 0.003 1000\n")
    for region in (None, "1:0-900", "chr7"):
        (contig,) = load(unnamed, genetic_map=path, region=region).contigs
        assert contig.genetic_map.mean_rate / 3e-8 == pytest.approx(1)
    with pytest.raises(InputError, match="chromosome 7, but the input has contig chr20"):
        load(unnamed, genetic_map=path, region="chr20")


@pytest.mark.parametrize(
    ("chromosomes", "contigs", "ploidy"),
    [
        ("", ["23"], [2, 1]),
        ("", ["chrX"], [2, 1]),
        ("", ["24"], [1, 1]),
        ("", ["25"], [2, 2]),
        ("", ["26"], [1, 1]),
        ("", ["23", "X"], [2, 2]),
        ("", ["23", "29"], [2, 2]),
        ("ID=1,autosomePairCt=29,X,Y,M", ["23"], [2, 2]),
        ("ID=1,autosomePairCt=29,X,Y,M", ["30"], [2, 1]),
        ("autosomePairCt=29,X,Y,M", ["33"], [1, 1]),
        ("autosomePairCt=22", ["23"], [2, 2]),
        ("ID=1,haploidAutosomeCt=14", ["1"], [1, 1]),
    ],
)
def test_pgen_ploidy_follows_its_chromosome_set(tmp_path, chromosomes, contigs, ploidy):
    pgenlib = pytest.importorskip("pgenlib")
    with pgenlib.PgenWriter(bytes(tmp_path / "x.pgen"), 2, len(contigs), False) as writer:
        for _ in contigs:
            writer.append_alleles(np.array([0, 0, 1, 1], np.int32))
    write(tmp_path / "x.psam", "#IID\tSEX\nshe\t2\nhe\t1\n")
    header = f"##chrSet=<{chromosomes}>\n" * bool(chromosomes) + "#CHROM\tPOS\tID\tREF\tALT\n"
    write(tmp_path / "x.pvar", header + "".join(f"{name}\t5\t.\tA\tC\n" for name in contigs))
    data = only(load(tmp_path / "x.pgen", region=contigs[0]))
    assert data.samples.ploidy.tolist() == ploidy
    assert data.matrix().tolist() == [np.repeat([0, 1], ploidy).tolist()]
