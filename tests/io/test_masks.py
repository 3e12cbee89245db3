import numpy as np
import pytest

from coalhmm import InputError, inspect, load
from coalhmm.data.mask import Mask
from tests.io.making import called, only, record, records_of, simulated, spans, write, write_vcf


@pytest.fixture
def vcf(tmp_path):
    return write_vcf(tmp_path / "a.vcf", [record(at, "0|1 1|0") for at in (100, 101, 200, 201, 300)])


def test_bed_is_zero_based_and_half_open_whatever_the_prefix(tmp_path, vcf):
    bed = write(tmp_path / "m.bed", "track name=x\nchr2\t150\t200\ta b\nchr2\t100\t160\tc\nchr3\t0\t9\td\n")
    kept, rest = only(load(vcf, keep_mask=bed)), only(load(vcf, exclude_mask=bed))
    assert (kept.positions.tolist(), spans(kept.called)) == ([101, 200], [(101, 201)])
    assert (rest.positions.tolist(), spans(rest.called)) == ([100, 201, 300], [(100, 101), (201, 301)])


def test_each_sample_may_have_its_own_masks(tmp_path, vcf):
    write(tmp_path / "m.bed", "2 100 200\n")
    keeps, excludes = write(tmp_path / "keep.txt", "sample mask\ns0 m.bed\n"), {"s1": tmp_path / "m.bed"}
    data = only(load(vcf, sample_keep_masks=keeps, sample_exclude_masks=excludes))
    assert [spans(data.uncalled[i]) for i in (0, 1)] == [[(100, 101), (201, 301)], [(101, 201)]]
    assert data.matrix()[:2].tolist() == [[-1, -1, 1, 0], [0, 1, -1, -1]]


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("keep_mask", "", "keep-mask .* is empty"),
        ("keep_mask", "chrom start end\n", "keep-mask .* is empty"),
        ("keep_mask", "chr3 0 500\n", "is for contig 3, but the input has 2"),
        ("exclude_mask", "NC_01.1 0 500\nNC_02.1 0 500\n", "is for contig NC_01.1"),
        ("keep_mask", "2 5000 6000\n", "None of the 5 sites"),
        ("exclude_mask", "2 0 6000\n", "None of the 5 sites"),
        ("keep_mask", "2 0 50\n2 90 60\n", "line 2: a BED interval needs"),
        ("keep_mask", "2 1O 50\n2 60 900\n", "line 1: expected a start"),
    ],
)
def test_faulty_masks_name_the_cause(tmp_path, vcf, option, text, message):
    with pytest.raises(InputError, match=message):
        load(vcf, **{option: write(tmp_path / "m.bed", text)})


def test_intersection_and_difference_agree_with_sets_of_bases():
    rng, bases = np.random.default_rng(1), np.arange(-1, 40)
    for count in rng.integers(6, size=(200, 2)):
        a, b = (Mask.of(starts := rng.integers(30, size=n), starts + rng.integers(6, size=n)) for n in count)
        for found, inside in ((a & b, b.contains(bases)), (a - b, ~b.contains(bases))):
            wanted = bases[a.contains(bases) & inside]
            assert spans(found) == spans(Mask.of(wanted, wanted + 1))


def test_the_span_reaches_a_near_edge_of_the_mask_or_region_but_not_a_far_one(tmp_path):
    positions, matrix = simulated(20, 1e5)
    vcf = write_vcf(tmp_path / "a.vcf", records_of(positions, matrix))
    assert spans(only(load(vcf, keep_mask=Mask.of(1, 100_001))).called) == [(1, 100_001)]
    assert spans(only(load(vcf, keep_mask=Mask.of(1, 5e6))).called) == [(1, positions[-1] + 1)]
    assert spans(only(load(vcf, region="chr2:20,000-50,000")).called) == [(20_000, 50_001)]
    assert spans(only(load(vcf, region="2:20000-900000")).called) == [(20_000, positions[-1] + 1)]


@pytest.mark.parametrize(("samples", "length", "size"), [(1, 2e7, 10_000), (2, 1e7, 10_000), (20, 2e7, 500)])
def test_whole_simulated_sequences_have_no_gaps(tmp_path, samples, length, size):
    vcf = write_vcf(tmp_path / "a.vcf", records_of(*simulated(samples, length, size)))
    assert inspect(vcf).gaps["count"] == 0


def test_gaps_follow_the_whole_files_records_not_the_chosen_samples(tmp_path):
    positions, matrix = simulated(20, 2e6)
    keep = (positions < 5e5) | (positions > 1e6)
    matrix = np.where((positions > 1.2e6)[:, None] & (np.arange(40) < 2), 0, matrix)
    vcf = write_vcf(tmp_path / "a.vcf", records_of(positions[keep], matrix[keep]))
    edges = positions[positions < 5e5][-1] + 1, positions[positions > 1e6][0]
    for options in ({}, {"samples": ["s0"]}):
        assert spans(called(load(vcf, **options)).called) == [
            (positions[0], edges[0]),
            (edges[1], positions[-1] + 1),
        ]
    assert len(called(load(vcf, keep_mask=Mask.of(1, 2e6))).called.starts) == 2
    assert len(called(load(vcf, find_gaps=False)).called.starts) == 1


def test_short_scaffolds_keep_their_flanks(tmp_path):
    positions, matrix = simulated(5, 1_000_000)
    records = [
        line
        for start in range(0, 1_000_000, 4000)
        for own in [(positions > start) & (positions <= start + 4000)]
        for line in records_of(positions[own] - start, matrix[own], contig=f"s{start}")
    ]
    contigs = load(write_vcf(tmp_path / "a.vcf", records)).contigs
    bases = sum(contig.haplotypes.called.length for contig in contigs)
    assert bases == pytest.approx(4000 * len(contigs), rel=0.05)  # first to last record is a third short
