from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import coalhmm
from coalhmm import InputError
from coalhmm.analyses.annotation.names import NAMES
from simulations.cohort import diversity, simulate_cohort

ONE_THREAD = coalhmm.Execution(threads=1)


@pytest.fixture(scope="module")
def simulated():
    return simulate_cohort(1, chromosomes=2, length=1_000_000, haplotypes=40, planted=False)


@pytest.fixture(scope="module")
def annotation(simulated):
    return coalhmm.annotate(simulated.load("sequence"), data="sequence", execution=ONE_THREAD)


@pytest.fixture(scope="module")
def labelled():
    """Four A/G sites, as from a VCF; the third has one copy of G, so no pair shares its minor allele."""
    matrix = [[0, 0, 1, 1, 0, 0], [1, 1, 1, 1, 0, 0], [0, 0, 0, 0, 0, 1], [1, 0, 1, 0, 1, 0]]
    data = coalhmm.Haplotypes.from_matrix(matrix, [1000, 2000, 3000, 9000], contig="chr7")
    data = replace(data, origin=1, labels={"ref": np.full(4, "A"), "alt": np.full(4, "G")})
    return coalhmm.annotate(coalhmm.load(data, recombination_rate=1e-7, population_size=1e4), data="array")


def test_annotations_are_means_over_the_right_pairs(simulated):
    data = simulated.chromosomes[0].haplotypes
    matrix = data.matrix()[:300, :10]
    matrix[np.random.default_rng(1).random(matrix.shape) < 0.05] = -1
    source = coalhmm.Haplotypes.from_matrix(matrix, data.positions[:300])
    cohort = coalhmm.load(source, recombination_rate=1e-8, population_size=1e4)
    table = coalhmm.annotate(cohort, data="array").table
    times, (first, second) = coalhmm.decode_asmc(cohort, data="array")["mean"].values, np.triu_indices(10, 1)
    for site, alleles in enumerate(matrix):
        minor, own = int((alleles == 1).sum() <= (alleles == 0).sum()), pd.Series(times[:, site])
        a, b = alleles[first], alleles[second]
        chosen = (a * b == 0) & (a + b == 1), (a == minor) & (b == minor), (a == 1 - minor) & (b == 1 - minor)
        means = [own.mean(), *(own[pairs].mean() for pairs in chosen)]
        expected = [*means, np.log(means[2] / means[3])]
        np.testing.assert_allclose(table.loc[site, list(NAMES)].astype(float), expected, rtol=1e-4, atol=1e-4)


def test_each_maf_bin_is_standard_normal_in_the_same_order(annotation):
    table = annotation.table
    assert table.maf_bin[table.maf > 0.05].nunique() == 10
    assert (table.groupby("maf").maf_bin.nunique() == 1).all()
    for _, own in table.groupby("maf_bin"):
        for name in NAMES:
            known = own.dropna(subset=name)
            expected = stats.norm.ppf((stats.rankdata(known[name]) - 0.5) / max(1, len(known)))
            np.testing.assert_allclose(known[f"{name}_qn"], expected)


def test_asmc_avg_follows_the_true_mean_more_closely_than_diversity(simulated, annotation):
    truth, ours = simulated.sites().true_tmrca, annotation.table.ASMC_avg
    contigs = [own.haplotypes for own in simulated.chromosomes]
    tracks = [
        np.concatenate([diversity(c, c.positions, w) for c in contigs]) for w in (2e3, 5e3, 1e4, 2e4, 1e5)
    ]
    assert ours.corr(truth) > max(0.88, max(np.corrcoef(own, truth)[0, 1] for own in tracks))
    assert ours.mean() / truth.mean() == pytest.approx(1, abs=0.15)


def test_a_doubled_mutation_rate_fails_that_floor(simulated):
    cohort = simulated.load("sequence")
    contigs = tuple(
        replace(own, mutation=replace(own.mutation, cumulative=2 * own.mutation.cumulative))
        for own in cohort.contigs
    )
    found = coalhmm.annotate(replace(cohort, contigs=contigs), data="sequence", execution=ONE_THREAD)
    assert found.table.ASMC_avg.mean() / simulated.sites().true_tmrca.mean() < 0.85


def test_annot_has_the_rows_of_the_bim(labelled, tmp_path):
    rows = [
        ("7 same 0.5 2000 G A", 1, 1),
        ("7 other_strand 0 1000 T C", 0, 0),
        ("7 same 0.5 2000 A G", 1, 1),
        ("7 other_allele 0 2000 T A", 1, None),
        ("7 indel 0 2000 AG A", 1, None),
        ("7 singleton 0 3000 0 A", 2, 2),
        ("7 unseen 0 8000 A G", 3, None),
        ("7 far 0 59001 A G", None, None),
        ("8 elsewhere 0 2000 A G", None, None),
    ]
    (bim := tmp_path / "a.bim").write_text("".join(f"{row[0]}\n" for row in rows))
    labelled.write(tmp_path / "out", bim=bim, columns=("base", "avg", "minor"))
    for file, suffix in (("out.annot.gz", "_qn"), ("out.raw.annot.gz", "")):
        written = pd.read_csv(tmp_path / file, sep="\t")
        assert list(written) == ["CHR", "BP", "SNP", "CM", "base", f"ASMC_avg{suffix}", f"ASMC_minor{suffix}"]
        assert [f"{r.CHR} {r.SNP} {r.CM:g} {r.BP}" for r in written.itertuples()] == [
            row[0].rsplit(" ", 2)[0] for row in rows
        ]
        for place, name in enumerate(written.columns[5:], 1):
            own = labelled.table[name]
            expected = own.reindex([row[place] for row in rows]).fillna(0 if suffix else own.mean())
            np.testing.assert_allclose(written[name], expected, rtol=1e-5)


def test_bedgraph_is_zero_based_and_skips_unknown_values(labelled, tmp_path):
    labelled.write(tmp_path / "out")
    track = pd.read_csv(tmp_path / "out.ASMC_minor.bedGraph", sep="\t", header=None)
    assert track.iloc[:, :3].values.tolist() == [["chr7", at - 1, at] for at in (1000, 2000, 9000)]
    np.testing.assert_allclose(track[3], labelled.table.ASMC_minor.dropna(), rtol=1e-5)
    written = pd.read_csv(tmp_path / "out.tsv", sep="\t")
    pd.testing.assert_frame_equal(written, labelled.table, check_dtype=False, rtol=1e-5)


def test_a_bim_for_each_chromosome_gives_ldscs_file_names(annotation, tmp_path):
    for contig, own in annotation.table.groupby("contig"):
        (tmp_path / f"{contig}.bim").write_text(
            "".join(f"{contig} rs{at} 0 {at} A G\n" for at in own.position)
        )
    annotation.write(tmp_path / "out", bim=sorted(tmp_path.glob("*.bim")), columns=["het"])
    written = pd.concat(pd.read_csv(tmp_path / f"out.{contig}.annot.gz", sep="\t") for contig in "12")
    np.testing.assert_allclose(written.ASMC_het_qn, annotation.table.ASMC_het_qn, atol=1e-5)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1 rs 0 {}1 A G", "same genome build"),
        ("5 rs 0 {} A G", "same region"),
        ("1 rs 0 {}", "line 1: a .bim row"),
    ],
)
def test_a_wrong_bim_is_refused_and_nothing_is_written(annotation, tmp_path, row, message):
    (bim := tmp_path / "a.bim").write_text("".join(row.format(at) + "\n" for at in range(100, 90_000, 100)))
    with pytest.raises(InputError, match=message):
        annotation.write(tmp_path / "out", bim=bim)
    assert list(tmp_path.iterdir()) == [bim]
