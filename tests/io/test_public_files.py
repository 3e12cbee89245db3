"""The public sample files, against the facts in their manifest."""

import numpy as np
import pytest

from coalhmm import InputError, inspect, load, size_history
from coalhmm.io.maps import read_genetic_map
from coalhmm.io.times import read_times
from tests.io.making import only


@pytest.mark.parametrize(
    ("name", "samples", "records", "is_sequence"),
    [
        ("human/NA20787.chr21.vcf.gz", 1, 61_651, True),
        ("human/shapeit4_reference.bcf", 300, 24_990, True),
        ("lct/DERIVED_1kg_2504_LCT.vcf.gz", 2504, 8041, True),
        ("nonhuman/pinf_sc50.vcf.gz", 18, 22_031, True),
        ("smc/NA12878_chr22.psmcfa", 1, 35_143, True),
        ("human/eagle_phased.vcf.gz", 379, 1813, False),
        ("human/shapeit4_scaffold.vcf.gz", 203, 3008, False),
        ("asmc/exampleFile.n300.array.hap.gz", 150, 6760, False),
    ],
)
def test_every_record_is_accounted_for_and_arrays_are_known(shared_data, name, samples, records, is_sequence):
    cohort = load(shared_data / name)
    data, counts = only(cohort), cohort.parameters["records"]
    assert len(data.samples.names) == samples
    assert (
        data.num_sites + sum(counts.get(rule, 0) for rule in ("not_snp", "multiallelic", "repeated"))
        == records
    )
    assert inspect(cohort).data == ("sequence" if is_sequence else "array")
    if is_sequence:
        for count in (1, 10):
            assert inspect(load(data, samples=data.samples.names[:count])).evidence is None
    else:
        assert inspect(cohort).gaps["count"] == 0


def test_haps_and_vcf_hold_the_same_genotypes(shared_data):
    haps, vcf = (only(load(shared_data / f"human/eagle_phased.{end}.gz")) for end in ("haps", "vcf"))
    np.testing.assert_array_equal(haps.positions, vcf.positions)
    flipped = haps.matrix() ^ (haps.labels["ref"] != vcf.labels["ref"])[:, None]
    np.testing.assert_array_equal(*(own[:, ::2] + own[:, 1::2] for own in (flipped, vcf.matrix())))


def test_indexed_regions_and_the_panel_give_the_known_lactase_frequency(shared_data):
    rows = [line.split() for line in (shared_data / "lct/1kg_phase3.panel").read_text().splitlines()]
    chosen = [row[0] for row in rows if row[1] == "CEU"]
    path = shared_data / "lct/DERIVED_1kg_2504_LCT.vcf.gz"
    data = only(load(path, samples=chosen, region="chr2:136,608,000-136,609,000"))
    assert data.matrix()[data.labels["id"] == "rs4988235"].mean() == pytest.approx(0.737, abs=1e-3)


def test_maps_masks_and_grids(shared_data):
    def read_map(name):
        [rows] = read_genetic_map(shared_data / "maps" / name).values()
        return rows.parse(None)

    plink, gmap = map(read_map, ("plink.chr20.GRCh37.map", "chr20.b37.gmap.gz"))
    np.testing.assert_allclose(
        [plink.positions, plink.cumulative], [gmap.positions, gmap.cumulative], atol=1e-8
    )
    assert len(read_map("CEU-chr21-final.b38.txt.gz").positions) == 21_731
    eagle = shared_data / "human/eagle_phased.vcf.gz"
    with pytest.raises(InputError, match="chromosome 22, but the input has contig 21"):
        load(eagle, genetic_map=shared_data / "maps/eagle_genetic_map_hg19_example.txt.gz")
    masks = {"keep_mask": "pilot.b37.chr21.bed.gz", "exclude_mask": "HapmapII_GRCh37.exclude.bed"}
    data = only(load(eagle, **{option: shared_data / "masks" / name for option, name in masks.items()}))
    assert 0.9 < data.called.length / (data.end - data.start) < 0.99
    assert len(read_times(shared_data / "asmc/30-100-2000_CEU.disc")) == 69


def test_human_histories_agree_on_the_scale_of_time(shared_data):
    names = ["CEU.demo", "FIN.demo", "NA12878_chr22.psmc", "Yoruba_upper.psmc", "gutenkunst_ooa.yaml:YRI"]
    for name in [*names, "ACB_pop_sizes.smcpp.csv"]:
        history = size_history(f"{shared_data}/smc/{name}", mutation_rate=1.25e-8, time_units="generations")
        assert 15_000 < history.mean_time < 50_000, name
    across = size_history(shared_data / "smc/relater_example.coal.gz", ["group1", "group2"])
    assert across.survival(250) == pytest.approx(1)
    assert across.size_at(400_000) == pytest.approx(0.5 / 8.23224e-06)
