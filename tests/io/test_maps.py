import msprime
import numpy as np
import pytest

from coalhmm import InputError, load
from tests.io.making import record, write, write_vcf

LAYOUTS = {
    "plink": "2 . 0 1000\n2 rs1 0.1 101000\n2 . 0.4 201000\n",
    "bim": "2 a 0 1000 A C\n2 b 0.1 101000 A C\n2 c 0.4 201000 A C\n",
    "hapmap": "Chromosome\tPosition(bp)\tRate(cM/Mb)\tMap(cM)\nchr2\t1000\t1\t0\nchr2\t101000\t3\t0.1\n"
    "chr2\t201000\t0\t0.4\n",
    "eagle": "chr position COMBINED_rate(cM/Mb) Genetic_Map(cM)\n1 5 1 0\n1 9 1 0\n2 1000 1 0\n"
    "2 101000 3 0.1\n2 201000 0 0.4\n",
    "bare eagle": "2 1000 1 0\n2 101000 3 0.1\n2 201000 0 0.4\n",
    "impute": "position COMBINED_rate.cM.Mb. Genetic_Map.cM.\n1000 1 0\n101000 3 0.1\n201000 0 0.4\n",
    "bare impute": "1000 1 0\n101000 3 0.1\n201000 3 0.4\n",
    "gmap": "pos\tchr\tcM\n1000\t2\t0\n101000\t2\t0.1\n201000\t2\t0.4\n",
    "bare gmap": "1000 2 0\n101000 2 0.1\n201000 2 0.4\n",
    "morgans": "chr,bp,Morgans\n2,1000,0\n2,101000,0.001\n2,201000,0.004\n",
    "spreadsheet": "\ufeffMy map;;\r\n;;\r\nCM;CHR;POS\r\n"
    "0,4;Chr2;2.01e+05\r\n0;Chr2;1000\r\n0,1;Chr2;101000\r\n",
}


@pytest.fixture
def vcf(tmp_path):
    return write_vcf(tmp_path / "a.vcf", [record(at, "0|1") for at in (1000, 51_000, 151_000, 301_000)])


@pytest.mark.parametrize("layout", [*LAYOUTS, "msprime"])
def test_every_layout_gives_the_same_morgans_and_goes_on_at_the_mean_rate(tmp_path, vcf, caplog, layout):
    source = msprime.RateMap(position=[0, 1000, 101_000, 201_000], rate=[np.nan, 1e-8, 3e-8])
    if layout != "msprime":
        source = write(tmp_path / "map.txt", LAYOUTS[layout])
    (contig,) = load(vcf, genetic_map=source).contigs
    np.testing.assert_allclose(contig.genetic_map.at(contig.haplotypes.positions), [0, 5e-4, 25e-4, 6e-3])
    assert "1 of 4 sites lie beyond its ends, where it is extended at its mean rate, 2e-08" in caplog.text


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.map", "3 . 0 1000\n3 . 1 400000\n", "map of chromosome 3, but the input has contig 2"),
        ("a.map", "1000 3 0\n400000 3 1\n", "map of chromosome 3"),
        ("a_chr3.txt", "1000 1.5 0\n400000 1.5 1\n", "map of chromosome 3"),
        ("a.map", "2 . 0 1000\n2 . 0 400000\n", "every genetic position is 0 cM"),
        ("a.map", "2 . 0 1000\n2 . 2 2000\n2 . 1 400000\n", "line 3: the genetic position .* decreases"),
        ("a.map", "2 . 0 1000\n2 . NaN 2000\n2 . 1 400000\n", "line 2: expected a genetic position"),
        ("a.map", "2 . 0 1O00\n2 . 0.5 2000\n2 . 1 400000\n", "line 1"),
        ("a.map", "2 . 0 1000\n2 . 0.01 2000\n", "3 of 4 sites lie outside"),
        ("a.map", "2 . 0 1000\n2 . 0.004 400000\n", "--map-units"),
        ("a.map", "2 . 0 1000\n2 . 1\n", "line 2: expected 4 columns"),
        ("a.map", "", "empty"),
    ],
)
def test_faulty_maps_name_the_cause(tmp_path, vcf, name, text, message):
    with pytest.raises(InputError, match=message):
        load(vcf, genetic_map=write(tmp_path / name, text))


def test_a_rate_beside_a_map_serves_the_contigs_that_it_lacks(tmp_path, vcf):
    plink = write(tmp_path / "a.map", "2 . 0 1000\n2 . 0.004 401000\n23 . 0 1\n23 . 0.03 1000001\n")
    more = write_vcf(tmp_path / "b.vcf", [record(5, "0|1", contig=name) for name in ("chrX", "scaffold")])
    cohort = load([vcf, more], genetic_map=plink, map_units="M", recombination_rate=5e-8)
    np.testing.assert_allclose(
        [contig.genetic_map.mean_rate for contig in cohort.contigs], [1e-8, 3e-8, 5e-8]
    )
    with pytest.raises(InputError, match="the input has contig scaffold"):
        load([vcf, more], genetic_map=plink, map_units="M")
    with pytest.raises(InputError, match="not both"):
        load(vcf, genetic_map=plink, map_units="M", recombination_rate=5e-8)


def test_mutation_map(tmp_path, vcf):
    rates = write(tmp_path / "mu.bedgraph", "track type=bedGraph\nchr2 0 100 1e-8\nchr2 200 400000 3e-8\n")
    (contig,) = load(vcf, mutation_map=rates, mutation_rate=2e-8).contigs
    np.testing.assert_allclose(np.diff(contig.mutation_map.at([1, 101, 201, 301])), [1e-6, 2e-6, 3e-6])


def test_rates_come_from_the_species_or_its_model_and_never_by_default(vcf):
    import stdpopsim

    own = stdpopsim.get_species("HomSap").genome.get_chromosome("2")
    (contig,) = load(vcf, species="homsap").contigs
    assert (contig.genetic_map.mean_rate, contig.mutation_map.mean_rate) == (own.recombination_rate, 1.29e-8)
    assert load(vcf, species="HomSap", demography="Africa_1T12").parameters["mean_mutation_rate"] == 2.36e-8
    assert load(vcf, species="HomSap", mutation_rate=1e-8).parameters["mean_mutation_rate"] == 1e-8
    (contig,) = load(vcf, demography="Africa_1T12").contigs
    assert contig.mutation is contig.recombination is None
