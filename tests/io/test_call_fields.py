"""What a VCF says about each call, beside its genotype."""

import numpy as np
import pytest

import coalhmm
from coalhmm import InputError, load
from tests.io.making import HEADER, RATES, only, record, records_of, simulated, spans, write, write_vcf
from tests.prepare.damaged import FIELDS, read


def block(first, last, calls, fields):
    return record(first, calls, alt="<*>", info=f"END={last}", fields=fields)


@pytest.mark.parametrize("header", [FIELDS, HEADER], ids=["declared", "undeclared"])
@pytest.mark.parametrize(
    ("fields", "good", "bad"),
    [
        ("GT:DP", "30", "0"),
        ("GT:DP", "3", "2"),
        ("GT:DP:MIN_DP", "30:9", "30:0"),
        ("GT:DP:GQ", "9:20", "9:0"),
    ],
)
def test_a_block_without_reads_is_not_called(tmp_path, header, fields, good, bad):
    records = [
        block(1, 99, f"0/0:{good} 0/0:{good}", fields),
        record(100, f"0/1:{good} 0/0:{good}", fields=fields),
        block(101, 199, f"0/0:{bad} 0/0:{bad}", fields),
        block(200, 299, f"0/0:{good} 0/0:{bad}", fields),
        block(300, 399, "0/0 0/0", "GT"),
    ]
    data = only(read(tmp_path, records, header))
    assert spans(data.called) == [(1, 101), (200, 400)]
    assert spans(data.uncalled[1]) == [(200, 300)]


def test_a_call_without_reads_or_with_a_failed_filter_is_missing(tmp_path):
    records = [
        record(10, "0|1:9:PASS 0|0:0:.", fields="GT:DP:FT"),
        record(20, "0|1:9:LowQ 0|1:.:PASS", fields="GT:DP:FT"),
        record(30, "0|1:4,5 0|0:0,0", fields="GT:AD"),
    ]
    cohort = read(tmp_path, records)
    assert only(cohort).matrix().tolist() == [[0, 1, -1, -1], [-1, -1, 0, 1], [0, 1, -1, -1]]
    assert cohort.parameters["records"] == {"failed_calls": 1, "unsupported_calls": 2}
    assert only(read(tmp_path, records, samples=["s1", "s0"])).matrix()[1].tolist() == [0, 1, -1, -1]


def test_imputed_calls_need_no_reads(tmp_path):
    records = [record(at, "0|1:0 0|0:0 1|1:1", fields="GT:DP") for at in (10, 20, 30)]
    assert only(read(tmp_path, records)).missing is None


def test_each_sample_may_have_its_own_block_lengths(tmp_path):
    records = [
        record(1, "0/0:50:9 0/0:200:9", alt="<*>", fields="GT:LEN:DP"),
        record(51, "0/1 .", alt="C,<*>"),
        record(52, "0/0:48:9 .", alt="<*>", fields="GT:LEN:DP"),
        record(301, "0/0:100:9 0/0:100:0", alt="<*>", fields="GT:LEN:DP"),
    ]
    data = only(read(tmp_path, records))
    assert data.matrix().tolist() == [[0, 1, 0, 0]]
    assert spans(data.called_for(0)) == [(1, 100), (301, 401)]
    assert spans(data.called_for(2)) == [(1, 201)]


@pytest.mark.parametrize("declared", ["##contig=<ID=2>\n", ""])
@pytest.mark.parametrize("first", ["0|1", "|0|1"])
def test_a_leading_phase_mark_is_named(tmp_path, declared, first):
    with pytest.raises(InputError, match=r"line \d: a genotype begins with a phase mark.*sed"):
        read(tmp_path, [record(5, first), record(9, "|1|0")], f"##fileformat=VCFv4.4\n{declared}")


def test_padded_snps_are_kept_at_their_own_base(tmp_path):
    records = [
        record(10, "0|1 0|2", ref="AC", alt="GC,A"),
        record(30, "0|1 0|0", ref="ACTT", alt="ACGT"),
        record(31, "1|1 0|1"),
        record(40, "0|1 0|0", ref="AC", alt="GT"),
    ]
    data = only(read(tmp_path, records))
    assert data.positions.tolist() == [10, 31, 32]
    assert (data.labels["ref"].tolist(), data.labels["alt"].tolist()) == (list("AAT"), list("GCG"))
    assert data.matrix().tolist() == [[0, 1, 0, -1], [1, 1, 0, 1], [0, 1, 0, 0]]


@pytest.mark.parametrize("order", [1, -1])
def test_phased_calls_without_a_set_form_one_of_their_own(tmp_path, order):
    calls = [("0|1:10 0|0:10", "GT:PS"), ("1|0 0|1", "GT")][::order]
    records = [record(at, own, fields=fields) for at, (own, fields) in zip((10, 20), calls, strict=True)]
    assert only(read(tmp_path, records)).unphased == {0: 20}


def test_a_few_unphased_heterozygotes_are_missing_across_individuals_only(tmp_path):
    positions, matrix = simulated(2, 3e6)
    unsure = np.flatnonzero(matrix[:, 0] != matrix[:, 1])[::40]
    records, blurred = records_of(positions, matrix), matrix.copy()
    for site in unsure:
        records[site] = records[site].replace("|", "/", 1)
    blurred[unsure, :2] = -1

    def decoded(lines, pairs):
        cohort = load(write_vcf(tmp_path / "a.vcf", lines), **RATES)
        return coalhmm.decode_asmc(cohort, data="sequence", pairs=pairs, at=10_000)["mean"].values

    within, across = decoded(records, [(0, 1), (0, 2)])
    np.testing.assert_allclose(within, decoded(records_of(positions, matrix), "within")[0], rtol=1e-4)
    np.testing.assert_allclose(across, decoded(records_of(positions, blurred), [(0, 2)])[0], rtol=1e-4)
    with pytest.raises(InputError, match="'s0' is unphased"):
        decoded([line.replace("|", "/", at % 5 == 0) for at, line in enumerate(records)], "all")


def test_a_few_ambiguous_rows_leave_a_multihetsep_file_phased(tmp_path):
    rows = [f"1\t{100 * (row + 1)}\t100\t{'ACAA,CAAA' if row == 7 else 'ACAC'}\n" for row in range(70)]
    data = only(load(write(tmp_path / "a.mhs", "".join(rows))))
    assert (data.unphased, np.bitwise_count(data.unsure).sum(axis=1).tolist()) == ({}, [1, 0])
