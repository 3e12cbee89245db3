"""Every other genotype format gives what the same data give as VCF."""

import msprime
import numpy as np
import pytest
import zarr

from coalhmm import Haplotypes, InputError, load
from tests.io.making import only, spans, write

POSITIONS = [100, 250, 900]
MATRIX = [[0, 1, 1, 1], [1, 0, -1, -1], [0, 0, 0, 1]]


def check(data):
    assert (data.contig, data.samples.names, data.positions.tolist()) == ("2", ("a", "b"), POSITIONS)
    assert data.matrix().tolist() == MATRIX
    assert data.unphased == {1: 900}
    assert spans(data.called) == [(100, 901)]


def test_haps(tmp_path):
    write(tmp_path / "x.sample", "ID_1 ID_2 missing\r\n0 0 0\r\n1 a 0\r\n1 b 0\r\n")
    path = write(
        tmp_path / "x.haps", "2 r1 100 A C 0 1 1 1\n2\tr2\t250\tA\tC\t1\t0\t?\t?\n\n2 r3 900 A C 0 0 0* 1* \n"
    )
    check(only(load(path)))
    for line in ("2 r1 100 A C 0 1 1", "2 r1 100 A C 0 1 1 2", "2 r1 x A C 0 1 1 1"):
        with pytest.raises(InputError, match="line 1: expected"):
            load(write(path, line))


def test_pgen(tmp_path):
    pgenlib = pytest.importorskip("pgenlib")
    with pgenlib.PgenWriter(bytes(tmp_path / "x.pgen"), 2, 4, False, hardcall_phase_present=True) as writer:
        for row, phase in zip([*MATRIX, [1, 1, 0, 1]], [1, 1, 0, 1], strict=True):
            alleles = np.where(np.array(row) < 0, -9, row).astype(np.int32)
            writer.append_partially_phased(alleles, np.full(2, phase, np.uint8))
    write(tmp_path / "x.psam", "#IID\tSEX\na\t1\nb\t2\n")
    sites = [f"2\t{at}\t.\tA\tC\n" for at in POSITIONS] + ["X\t5\t.\tA\tC\n"]
    write(tmp_path / "x.pvar", "##source\n#CHROM\tPOS\tID\tREF\tALT\n" + "".join(sites))
    check(only(load(tmp_path / "x.pgen", region="chr2")))
    on_x = only(load(tmp_path / "x.pgen", region="X"))
    assert (on_x.samples.ploidy.tolist(), on_x.matrix().tolist()) == ([1, 2], [[1, 0, 1]])
    write(tmp_path / "x.psam", "#IID\na\n")
    with pytest.raises(InputError, match="does not match"):
        load(tmp_path / "x.pgen")


def test_vcf_zarr(tmp_path):
    group = zarr.open_group(tmp_path / "x.vcz", mode="w", zarr_format=2)
    arrays = {
        "sample_id": ["a", "b"],
        "contig_id": ["1", "2"],
        "filter_id": ["PASS", "q10"],
        "variant_contig": [1] * 4,
        "variant_position": [*POSITIONS, 950],
        "variant_allele": [["A", "C", ""]] * 4,
        "variant_filter": [[True, False]] * 3 + [[False, True]],
        "call_genotype": np.reshape([*MATRIX, MATRIX[0]], (4, 2, 2)).astype(np.int8),
        "call_genotype_phased": [[True, True], [True, False], [False, False], [True, True]],
    }
    for name, values in arrays.items():
        group.create_array(name, data=np.array(values), chunks=(2, *np.shape(values)[1:]))
    check(only(load(tmp_path / "x.vcz")))
    assert only(load(tmp_path / "x.vcz", samples=["b"], region="2:200-999")).matrix().tolist() == [
        [-1, -1],
        [0, 1],
    ]
    (tmp_path / "empty.zarr").mkdir()
    with pytest.raises(InputError, match="VCF Zarr"):
        load(tmp_path / "empty.zarr")


def test_multihetsep(tmp_path):
    path = write(tmp_path / "x.txt", "2\t100\t60\tACAA\n2\t250\t150\tGT??\n2\t900\t10\tAAAC,AACA\n")
    data = only(load(path))
    assert data.matrix().tolist() == [[0, 1, 0, 0], [0, 1, -1, -1], [0, 0, 0, 1]]
    assert spans(data.called) == [(41, 251), (891, 901)]
    assert data.unphased == {1: 900}
    with pytest.raises(InputError, match="no reference allele"):
        load(path, ancestral=True)


def test_psmcfa(tmp_path):
    path = write(tmp_path / "me.psmcfa", ">chr1 note\nNNTK\nTNkT\n>chr2\nTTTT\n>chr3\nNN\n")
    data, homozygous = load(path, bin_size=10).haplotypes
    assert (homozygous.num_sites, spans(homozygous.called)) == (0, [(1, 41)])
    assert (data.contig, data.samples.names, data.bin_size) == ("chr1", ("me",), 10)
    assert (data.positions.tolist(), spans(data.called)) == ([31, 61], [(21, 51), (61, 81)])
    assert data.matrix().sum(axis=1).tolist() == [1, 1]


@pytest.mark.parametrize("name", ["object", "x.trees", "x.tsz"])
def test_tree_sequences_keep_their_coordinates_and_lose_empty_flanks(tmp_path, name):
    samples = [msprime.SampleSet(2), msprime.SampleSet(1, ploidy=1)]
    trees = msprime.sim_ancestry(samples, sequence_length=1e5, population_size=1e4, random_seed=2)
    trees = msprime.sim_mutations(trees, rate=2e-8, discrete_genome=False, random_seed=2)
    source = trees = trees.keep_intervals([[1e4, 9e4]], simplify=False)
    if name != "object":
        dump = (
            trees.dump if name == "x.trees" else lambda to: pytest.importorskip("tszip").compress(trees, to)
        )
        dump(source := tmp_path / name)
    data = only(load(source))
    np.testing.assert_array_equal(data.matrix(), trees.genotype_matrix())
    np.testing.assert_array_equal(data.positions, trees.sites_position)
    assert data.samples.haplotype_names.tolist() == ["tsk_0_1", "tsk_0_2", "tsk_1_1", "tsk_1_2", "tsk_2_1"]
    assert (data.origin, data.ancestral, spans(data.called)) == (0, True, [(1e4, 9e4)])
    assert [contig.haplotypes.contig for contig in load([trees, trees]).contigs] == ["1", "2"]


def test_arrays_take_samples_regions_and_masks(tmp_path):
    given = Haplotypes.from_matrix(MATRIX, POSITIONS, samples=["a", "b"], span=(0, 1000))
    bed = write(tmp_path / "m.bed", "chr1 900 901\n")
    data = only(load(given, samples=["b", "a"], region="1:50-949", exclude_mask=bed, ancestral=True))
    assert data.matrix().tolist() == [[1, 1, 0, 1], [-1, -1, 1, 0]]
    assert (spans(data.called), data.ancestral) == ([(50, 900), (901, 950)], True)


def test_unknown_formats_are_named(tmp_path):
    with pytest.raises(InputError, match=r"must end in \.vcf"):
        load(write(tmp_path / "x.bam", ""))
    with pytest.raises(InputError, match="from_matrix"):
        load(np.zeros((2, 2)))
    with pytest.raises(InputError, match="not a whole tree sequence"):
        load(write(tmp_path / "x.trees", "no"))


def test_vcf_zarr_has_the_same_fields_for_each_call(tmp_path):
    arrays = {
        "sample_id": np.array(["a", "b"], "T"),
        "contig_id": np.array(["2"], "T"),
        "variant_contig": np.zeros(3, np.int8),
        "variant_position": np.array([10, 20, 30]),
        "variant_allele": np.array([["A", "C"]] * 3, "T"),
        "call_genotype": np.array([[[0, 1], [0, 0]], [[1, 0], [0, 1]], [[0, 0], [0, 1]]], np.int8),
        "call_genotype_phased": np.ones((3, 2), bool),
        "call_PS": np.array([[10, 10], [-1, -1], [-1, -1]], np.int8),
        "call_DP": np.array([[9, 0], [9, 9], [9, 9]], np.int8),
        "call_AD": np.array([[[4, 5], [0, 0]], [[4, 5], [4, 5]], [[9, 0], [4, 5]]], np.int8),
        "call_FT": np.array([["PASS", "."], [".", "."], ["LowQ", "PASS"]], "T"),
    }
    group = zarr.open_group(tmp_path / "a.vcz", mode="w", zarr_format=2)
    for name, values in arrays.items():
        group.create_array(name, shape=values.shape, dtype=str if values.dtype.kind == "T" else values.dtype)[
            :
        ] = values
    data = only(load(tmp_path / "a.vcz"))
    assert data.matrix().tolist() == [[0, 1, -1, -1], [1, 0, 0, 1], [-1, -1, 0, 1]]
    assert data.unphased == {0: 20}
    assert data.evidence.call_reads.values[1].tolist() == [[9, 5], [9, 5]]
