import gzip

import numpy as np
import pytest

from coalhmm import InputError, load
from coalhmm.prepare.pairs import choose_pairs
from tests.io.making import HEADER, only, record, records_of, spans, write, write_vcf


@pytest.mark.parametrize("name", ["a.vcf", "a.vcf.gz", "a.bcf", "plain gzip"])
def test_every_container_gives_the_matrix_over_several_batches(tmp_path, name):
    matrix = np.random.default_rng(1).choice([0, 1, -1], (4500, 22), p=[0.7, 0.29, 0.01])
    positions = 7 + 50 * np.arange(len(matrix))
    path = write_vcf(tmp_path / name.replace("plain gzip", "a.vcf"), records_of(positions, matrix))
    if name == "plain gzip":
        (path := tmp_path / "b.vcf.gz").write_bytes(gzip.compress((tmp_path / "a.vcf").read_bytes(), 1))
    heard = []
    data = only(load(path, progress=heard.append))
    np.testing.assert_array_equal(data.matrix(), matrix)
    np.testing.assert_array_equal(data.positions, positions)
    assert spans(data.called) == [(7, positions[-1] + 1)]
    assert [data.labels[key][1] for key in ("id", "ref", "alt")] == ["v57", "A", "C"]
    assert sum(heard) == 4500


def test_each_kind_of_record_meets_its_rule(tmp_path, caplog):
    caplog.set_level("INFO")
    records = [
        record(100, "0|1 0|0"),
        record(200, "0|1 2|0", alt="C,G"),
        record(300, "0|2 2|0", alt="C,G"),
        record(400, "0|1 0|0", ref="AT", alt="A"),
        record(500, "0|1 2|0", alt="C,*"),
        record(600, "0|1 0|0", alt="<DEL>", info="END=5000"),
        record(700, "0|1 0|0"),
        record(700, "0|0 1|0", alt="G"),
        record(800, "0|0 0|0"),
        record(800, "1|1 0|0", alt="T"),
        record(900, "0|1 0|1"),
        record(900, "0|1 0|1"),
        record(1000, "0|1 0|0", filter="LowQual"),
        record(1100, "5 6", fields="DP"),
        record(1200, "0|0 0|0", alt="."),
        record(1300, ".|1 ./1", alt="T,<NON_REF>", filter="PASS"),
    ]
    cohort = load(write_vcf(tmp_path / "a.vcf", records))
    data = only(cohort)
    assert dict(zip(data.positions.tolist(), data.matrix().tolist(), strict=True)) == {
        100: [0, 1, 0, 0],
        300: [0, 1, 1, 0],
        500: [0, 1, -1, 0],
        800: [1, 1, 0, 0],
        900: [0, 1, 0, 1],
        1300: [-1, 1, -1, -1],
    }
    assert "".join(data.labels["alt"]) == "CGCTCT"
    assert spans(data.called) == [(100, 1301)]
    assert cohort.parameters["records"] == {
        "failed_filter": 1,
        "no_genotypes": 1,
        "not_snp": 2,
        "multiallelic": 1,
        "repeated": 4,
        "reference": 1,
        "other_allele_calls": 1,
    }
    assert "2 indels" in caplog.text


@pytest.mark.parametrize("header", [HEADER, "##fileformat=VCFv4.2\n"])
def test_gvcf_blocks_say_who_was_called_where(tmp_path, header):
    def block(first, last, calls):
        return record(first, calls, alt="<NON_REF>", info=f"END={last}")

    records = [
        block(1, 99, "0/0 0/0"),
        record(100, "0|1 ./.", alt="C,<NON_REF>"),
        block(101, 200, "0/0 ./."),
        block(201, 300, "./. ./."),
        block(401, 90_000, "0/0 0/0"),
    ]
    data = only(load(write_vcf(tmp_path / "a.vcf", records, header=header)))
    assert spans(data.called) == [(1, 201), (401, 90_001)]
    assert {sample: spans(mask) for sample, mask in data.uncalled.items()} == {1: [(100, 201)]}


def test_an_all_sites_file_with_most_bases_filtered_out_is_still_one(tmp_path):
    records = [record(at, "0|0", alt=".") for at in range(1, 300, 3)] + [record(400, "0|1")]
    assert only(load(write_vcf(tmp_path / "a.vcf", records))).called.length == 101


def test_an_all_sites_file_may_name_an_alt_at_every_base(tmp_path):
    records = [record(at, "0|1" if at == 70 else "0|0") for at in range(1, 300) if at != 200]
    data = only(load(write_vcf(tmp_path / "a.vcf", records)))
    assert (data.positions.tolist(), spans(data.called)) == ([70], [(1, 200), (201, 300)])


def test_header_contigs_format_lines_and_blank_lines_do_not_matter(tmp_path):
    records = [record(5, "0|1", contig="x"), "", record(3_000_000_000, "1|0", contig="y")]
    cohort = load(
        write_vcf(tmp_path / "a.vcf", records, header="##fileformat=VCFv4.2\n##contig=<ID=z,length=1>\n")
    )
    found = [(c.haplotypes.contig, c.haplotypes.positions.tolist()) for c in cohort.contigs]
    assert found == [("x", [5]), ("y", [3_000_000_000])]


def test_mixed_ploidy_keeps_every_name_with_its_haplotype(tmp_path):
    x = write_vcf(tmp_path / "x.vcf", [record(9, "1 0|1 0", contig="X"), record(90, "./. 1|0 1", contig="X")])
    data = only(load(x))
    assert data.samples.haplotype_names.tolist() == ["s0_1", "s1_1", "s1_2", "s2_1"]
    assert data.matrix().tolist() == [[1, 0, 1, 0], [-1, 1, 0, 1]]

    autosome = write_vcf(tmp_path / "2.vcf", [record(9, "1|1 0|0 0|1")], names=["s2", "s1", "s0"])
    cohort = load([x, autosome])
    assert len(cohort.samples.haplotype_names) == 6
    assert [contig.haplotypes.matrix()[0].tolist() for contig in cohort.contigs] == [
        [1, -1, 0, 1, 0, -1],
        [0, 1, 0, 0, 1, 1],
    ]
    assert cohort.parameters["records"] == {"mixed_ploidy": 2}


def test_a_male_is_diploid_only_in_the_pseudoautosomal_region(tmp_path):
    data = only(load(write_vcf(tmp_path / "a.vcf", [record(9, "0|1 0|1"), record(90, "1 0|1")])))
    assert data.matrix().tolist() == [[0, 1, 0, 1], [1, -1, 0, 1]]


def test_haploids_and_inbred_lines_are_one_haplotype_each(tmp_path):
    haploid = only(load(write_vcf(tmp_path / "a.vcf", [record(9, "1 0 1"), record(90, "0 . 1")])))
    path = write_vcf(tmp_path / "b.vcf", [record(9, "1/1 0/0 1/1"), record(90, "0/0 0/1 1/1")])
    for data in (haploid, only(load(path, inbred=True)), only(load(only(load(path)), inbred=True))):
        assert data.samples.haplotype_names.tolist() == ["s0_1", "s1_1", "s2_1"]
        assert data.matrix().tolist() == [[1, 0, 1], [0, -1, 1]]
        assert not data.unphased


def test_only_heterozygotes_and_new_phase_sets_break_phase(tmp_path):
    records = [
        record(10, "0|1:10 0|1:10 1/1:. 0|1:10", fields="GT:PS"),
        record(20, "1|0:10 0/1:. 0/0:. 0|0:20", fields="GT:PS"),
        record(30, "0|1:30 0/1:. 0|1:. 0|1:10", fields="GT:PS"),
    ]
    cohort = load(write_vcf(tmp_path / "a.vcf", records))
    assert only(cohort).unphased == {0: 30, 1: 20}
    assert len(choose_pairs(cohort, "within")) == 4
    assert len(choose_pairs(cohort, [("s2_1", "s3_2"), ("s1_1", "s1_2")])) == 2
    for pairs in ("all", "batches:2", 20, [("s0_1", "s3_1")]):
        with pytest.raises(InputError, match=r"'s[01]' is unphased.* at 2:[23]0"):
            choose_pairs(cohort, pairs)


@pytest.mark.parametrize("names", [["a", "b", "c"], ["a", "b,x", "^c"]])
def test_samples_come_in_the_order_asked_for_and_keep_the_files_sites(tmp_path, names):
    path = write_vcf(tmp_path / "a.vcf", [record(10, "0|1 0|0 1|1"), record(99, "1|0 0|0 0|0")], names)
    data = only(load(path, samples=names[:0:-1]))
    assert data.samples.names == tuple(names[:0:-1])
    assert data.matrix().tolist() == [[1, 1, 0, 0], [0, 0, 0, 0]]


def test_parts_of_a_contig_are_joined_but_never_repeated(tmp_path):
    one = write_vcf(tmp_path / "a.vcf", [record(10, "0|1"), record(20, ".|1")])
    other = write_vcf(tmp_path / "b.vcf", [record(500, "1|0"), record(600, "1|1")])
    data = only(load([other, one]))
    assert data.matrix().tolist() == [[0, 1], [-1, 1], [1, 0], [1, 1]]
    assert spans(data.called) == [(10, 21), (500, 601)]
    with pytest.raises(InputError, match="overlaps"):
        load([one, one])


GOOD = record(10, "0|1 0|0")


@pytest.mark.parametrize(
    ("records", "options", "message"),
    [
        ([GOOD, record(5, "0|1 0|0")], {}, "not sorted: 2:5"),
        ([GOOD, record(5, "0|1 0|0", contig="3"), record(20, "0|1 0|0")], {}, "not sorted: 2:20"),
        ([], {}, "no variants"),
        ([record(10, "0|1 0|0", filter="q10")], {}, "no variants.*1 records that failed FILTER"),
        ([GOOD], {"region": "7"}, "no variants to use in 7.*contigs are 2"),
        ([GOOD], {"region": "2:9-1"}, "A region is"),
        ([GOOD], {"samples": ["s0", "t"]}, "unknown sample 't'"),
        ([GOOD], {"samples": ["s0", "s0"]}, "duplicate sample s0"),
        ([GOOD], {"mutation_rate": float("nan")}, "mutation rate must be a finite"),
        ([GOOD], {"recombination_rate": -1e-8}, "recombination rate must be a finite"),
        ([GOOD], {"recombination_rate": 1.2}, "per base per generation"),
        ([GOOD, record(20, "0|1")], {}, "malformed at the record after 2:10"),
        ([GOOD, record(20, "0|1 0|x")], {}, "malformed at the record after 2:10"),
        ([GOOD, record(20, "0|1 0|x", contig="new")], {}, "line 8: not a VCF record"),
        ([record("x", "0|1 0|0", contig="new")], {}, "line 7: not a VCF record"),
        ([record(10, "0|1 0|2")], {}, "no such allele"),
        ([record(10, "0|1 0|1|1")], {}, "ploidy 3"),
    ],
)
def test_bad_input_gets_one_clear_error(tmp_path, capfd, records, options, message):
    with pytest.raises(InputError, match=message):
        load(write_vcf(tmp_path / "a.vcf", records, ["s0", "s1"]), **options)
    assert capfd.readouterr().err == ""


def test_bad_headers_are_explained(tmp_path):
    with pytest.raises(InputError, match="duplicate sample s"):
        load(write_vcf(tmp_path / "a.vcf", [GOOD], ["s", "s"]))
    with pytest.raises(InputError, match="no valid VCF header"):
        load(write(tmp_path / "a.vcf", ""))
    with pytest.raises(InputError, match="no samples"):
        load(write(tmp_path / "a.vcf", HEADER + "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"))


@pytest.mark.parametrize("name", ["a.vcf.gz", "a.bcf", "a.vcf"])
def test_a_truncated_file_is_never_read_as_a_shorter_one(tmp_path, name):
    matrix = np.random.default_rng(1).integers(2, size=(3000, 20))
    whole = write_vcf(tmp_path / name, records_of(range(10, 30_010, 10), matrix)).read_bytes()
    whole = gzip.compress(whole, 1) if name == "a.vcf" else whole
    cut = tmp_path / ("cut.bcf" if name == "a.bcf" else "cut.vcf.gz")
    for length in (30, len(whole) // 2, len(whole) - 28, len(whole) - 3):
        cut.write_bytes(whole[:length])
        with pytest.raises(InputError, match="truncated"):
            load(cut)
