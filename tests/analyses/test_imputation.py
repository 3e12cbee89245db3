from dataclasses import replace

import cyvcf2
import msprime
import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import coalhmm
from coalhmm import InputError, SizeHistory, impute
from coalhmm.analyses.imputation import dosage
from coalhmm.analyses.imputation.copying import Neighbours
from coalhmm.analyses.imputation.matching import match
from coalhmm.bench import Scenario, simulate
from coalhmm.bench.methods.li_stephens import LiStephens
from coalhmm.bench.metrics import r2
from coalhmm.bench.neighbours import hold_out, imputation_r2
from coalhmm.cli.main import main

PANEL = [
    "100 A C 0|0 1|1 0|0",
    "200 A G 0|0 1|1 0|0",
    "300 T C 1|1 0|0 0|0",
    "400 T G 0|0 1|1 .|0",
    "500 C A 1|1 0|0 0|0",
    "600 C T 1|1 0|0 0|0",
]


def vcf(path, samples, records, contig="1"):
    lines = [
        "##fileformat=VCFv4.2",
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="">',
        "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *samples]),
    ]
    for position, ref, alt, *calls in map(str.split, records):
        lines.append("\t".join([contig, position, f"rs{position}", ref, alt, ".", ".", ".", "GT", *calls]))
    path.write_text("\n".join(lines) + "\n")
    return path


def command(tmp_path, records, *words, out="out.vcf.gz", contig="1"):
    target, panel = (
        vcf(tmp_path / "t.vcf", ["x", "y"], records, contig),
        vcf(tmp_path / "p.vcf", "abc", PANEL),
    )
    words = target, "--panel", panel, "-o", tmp_path / out, "--recombination-rate", 1e-8, *words
    return CliRunner().invoke(main, ["impute", *map(str, words)], catch_exceptions=False)


@pytest.fixture(scope="module")
def held():
    scenario = Scenario(
        demography=1e4, mutation_rate=1e-8, recombination_rate=1e-8, length=600_000, haplotypes=110
    )
    dataset = simulate(scenario, 2)
    return hold_out(dataset.cohort.contigs[0], np.arange(5), dataset.positions)


@pytest.mark.parametrize("out", ["out.vcf", "out.vcf.gz", "out.bcf"])
def test_file_keeps_what_was_typed_and_fills_the_rest(tmp_path, out):
    target = ["100 A C 1|0 0", "250 G A .|1 1", "300 C T 1|0 0", "600 c t .|1 .", "700 A T 0|1 0"]
    assert command(tmp_path, target, out=out, contig="chr1").exit_code == 0
    records = {record.POS: record for record in cyvcf2.VCF(str(tmp_path / out))}
    assert list(records) == [100, 200, 250, 300, 400, 500, 600, 700]
    assert {record.CHROM for record in records.values()} == {"chr1"}
    assert [at for at, record in records.items() if record.INFO.get("IMP")] == [200, 400, 500]
    assert (records[300].REF, records[300].ALT) == ("T", ["C"])
    cohorts = (coalhmm.load(tmp_path / name, recombination_rate=1e-8) for name in ("t.vcf", "p.vcf"))
    expected = impute(*cohorts).dosage
    for at, first, second in [(100, 1, 0), (200, 1, 0), (300, 0, 1), (400, 1, 0), (500, 0, 1), (600, 0, 1)]:
        assert records[at].genotypes[0] == [first, second, True]
        assert records[at].genotypes[1][:-1] == [second]
        x_1, x_2, y = expected.sel(position=at).values
        assert_allclose(records[at].format("DS")[:, 0], [x_1 + x_2, y], atol=6e-4)
        assert_allclose(records[at].format("HDS")[0], [x_1, x_2], atol=6e-4)
    assert records[250].genotypes[0][:2] == [-1, 1]
    assert "exists" in command(tmp_path, target, out=out).output


@pytest.mark.parametrize(
    ("records", "options", "message"),
    [
        (["100 A C 0/1 0|0", "200 A G 0/1 0|0"], {}, "unphased"),
        (["101 A C 0|1 0|0"], {}, "genome build"),
        (["100 T G 0|1 0|0", "200 A G 0|1 0|0"], {}, "strand"),
        (["100 A C 0|1 0|0"], {"contig": "2"}, "has only 1"),
        (["100 A C 0|1 0|0"], {"out": "out.txt"}, ".vcf.gz"),
    ],
)
def test_bad_input_is_refused(tmp_path, records, options, message):
    result = command(tmp_path, records, **options)
    assert result.exit_code == 1
    assert message in result.output
    assert not list(tmp_path.glob("out*"))


def test_neighbours_equal_a_dense_hmm():
    rng = np.random.default_rng(0)
    calls, positions = rng.choice([0, 1, -1], (30, 5), p=[0.5, 0.4, 0.1]), np.arange(30) * 3000
    target, panel = (
        coalhmm.load(coalhmm.Haplotypes.from_matrix(own, positions, ploidy=1), recombination_rate=1e-8)
        for own in (calls[:, :1], calls[:, 1:])
    )
    typed, model = match(target, panel)[0].typed(slice(None)), Neighbours(SizeHistory.constant(1e4), 0.01)
    nodes = model._nodes(4, typed.heterozygosity)
    time, first, fresh = (np.tile(own, 4) for own in (nodes.time, nodes.first, nodes.fresh))
    stay = np.exp(-2 * 2e4 * 3e-5 * time)
    move = np.diag(stay) + np.outer(1 - stay, fresh)
    seen = ((calls[:, 1:] >= 0) & (calls[:, :1] >= 0)).repeat(16, axis=1)
    differ, rate = (calls[:, 1:] != calls[:, :1]).repeat(16, axis=1), typed.heterozygosity * time
    emit = np.where(seen, np.exp(-rate) * np.where(differ, rate + 0.01, 1), 1)
    forward, backward = emit * first, np.ones_like(emit)
    for site in range(1, 30):
        forward[site] = forward[site - 1] @ move * emit[site]
        backward[-site - 1] = move @ (emit[-site] * backward[-site])
    joint = (forward * backward).reshape(30, 4, 16).sum(axis=2)
    assert_allclose(model(typed, 0), joint / joint.sum(axis=1, keepdims=True), atol=1e-6)


def test_dosages_interpolate_the_neighbours(held):
    target, panel, _ = held
    data, anchors = panel.contigs[0].haplotypes, target.contigs[0].haplotypes.positions
    weights = np.random.default_rng(1).dirichlet(np.ones(100), len(anchors)).astype(np.float32)
    found = impute(target, panel, copying=lambda typed, row: weights)
    between = np.array([np.interp(data.positions, anchors, column) for column in weights.T]).T
    untyped = ~found.typed.values
    assert_allclose(found.dosage[untyped, 3], (between * data.matrix()).sum(axis=1)[untyped], atol=1e-6)


def test_simulated_targets_are_recovered(held, monkeypatch):
    target, panel, truth = held
    found = impute(target, panel)
    typed = found.typed.values
    assert np.array_equal(found.dosage[typed], truth[typed])
    assert 1e4 <= found.prior_mean_time <= 4e4
    assert (
        imputation_r2(found.dosage.values[~typed], truth[~typed], found.panel_frequency.values[~typed]).r2[2]
        > 0.89
    )
    monkeypatch.setattr(dosage, "TYPED_IN_BLOCK", 20)
    assert_allclose(impute(target, panel).dosage, found.dosage, atol=1e-6)


def test_the_fitted_time_scale_absorbs_a_doubled_recombination_rate(held):
    target, panel, _ = held
    (own,) = panel.contigs
    faster = replace(own.recombination, cumulative=2 * own.recombination.cumulative)
    doubled = replace(panel, contigs=(replace(own, recombination=faster),))
    right, wrong = impute(target, panel), impute(target, doubled)
    assert wrong.prior_mean_time == pytest.approx(right.prior_mean_time / 2)
    assert_allclose(wrong.dosage, right.dosage, atol=1e-4)


def test_a_given_history_is_used(held):
    target, panel, _ = held
    assert impute(target, panel.with_history(SizeHistory.constant(123))).prior_mean_time == pytest.approx(246)
    with pytest.raises(InputError, match="one size history"):
        impute(target, replace(panel, prior="watterson"))


def test_r2_counts_the_minor_allele():
    truth, frequency = np.array([[0, 1, 0, 0], [1, 0, 1, 1]]), np.array([0.01, 0.99])
    assert imputation_r2(truth.astype(float), truth, frequency).r2[0] == pytest.approx(1)
    guess = np.array([[0.01, 0.01, 0.02, 0], [0.99, 0.99, 1, 0.98]])
    assert imputation_r2(guess, truth, frequency).r2[0] == pytest.approx(0, abs=1e-9)


@pytest.mark.verify
def test_li_stephens_switches_at_its_published_rate():
    pytest.importorskip("lshmm")
    panel, query = np.array([[0, 1, 1, 1], [0, 0, 1, 1]], np.int8), np.array([0, -1], np.int8)
    found = LiStephens(1e4).posterior(panel, query, np.array([0, 1e-4]))
    miscopy = 6 / 11 / (2 * (4 + 6 / 11))
    start = np.array([1 - miscopy, *[miscopy] * 3]) / (1 + 2 * miscopy)
    assert_allclose(found, [start, start * np.exp(-1) + (1 - np.exp(-1)) / 4], rtol=1e-5)


def mutated_trees(**options):
    trees = msprime.sim_ancestry(
        12, sequence_length=1e5, population_size=1e4, recombination_rate=1e-8, random_seed=3
    )
    return msprime.sim_mutations(trees, rate=2e-8, random_seed=3, **options)


@pytest.mark.parametrize("discrete", [True, False])
@pytest.mark.parametrize("numbering", [np.round, lambda at: np.floor(at) + 1])
def test_a_tree_sequence_matches_its_vcf_in_either_numbering(tmp_path, discrete, numbering):
    trees = mutated_trees(discrete_genome=discrete)
    trees = trees.delete_sites(np.flatnonzero(np.diff(trees.sites_position) < 1))
    at = numbering(trees.sites_position)
    sparse = trees.delete_sites(np.flatnonzero(np.arange(trees.num_sites) % 3))
    for name, own in (("sparse.vcf", sparse), ("dense.vcf", trees)):
        (tmp_path / name).write_text(own.as_vcf(contig_id="chr20", position_transform=numbering))
    for number, sources in enumerate([(tmp_path / "sparse.vcf", trees), (sparse, tmp_path / "dense.vcf")]):
        out = tmp_path / f"out{number}.vcf"
        impute(*(coalhmm.load(own, recombination_rate=1e-8) for own in sources), out=out)
        records = [(own.CHROM, own.POS, not own.INFO.get("IMP")) for own in cyvcf2.VCF(str(out))]
        assert records == [("chr20", position, i % 3 == 0) for i, position in enumerate(at)]


def test_an_unnamed_contig_is_not_matched_to_one_of_several(tmp_path):
    files = [vcf(tmp_path / f"{contig}.vcf", "abc", PANEL, contig) for contig in ("1", "20")]
    both = [coalhmm.load(own, recombination_rate=1e-8) for own in (files, mutated_trees())]
    for pair in (both, both[::-1]):
        with pytest.raises(InputError, match=r"does not name its contig.*--region CONTIG"):
            impute(*pair)


def x_chromosome(path, positions, calls, haploid):
    """Every other sample is male, and has one allele at the `haploid` sites."""
    records = [
        f"{at} A G "
        + " ".join(
            f"{a}" if single and i % 2 == 0 else f"{a}|{b}" for i, (a, b) in enumerate(row.reshape(-1, 2))
        )
        for at, row, single in zip(positions, calls, haploid, strict=True)
    ]
    names = [f"s{i}" for i in range(calls.shape[1] // 2)]
    return coalhmm.load(vcf(path, names, records, "X"), recombination_rate=1e-8, population_size=1e4)


def test_males_stay_haploid_between_the_pseudoautosomal_parts(held, tmp_path):
    target, panel, truth = held
    data = panel.contigs[0].haplotypes
    at, calls = data.positions + 1, data.matrix()
    typed, haploid = (
        np.isin(data.positions, target.contigs[0].haplotypes.positions),
        (at > 1e5) & (at < 5.5e5),
    )

    def inputs(sites):
        some = sites & typed
        return (
            x_chromosome(tmp_path / "t.vcf", at[some], truth[some], haploid[some]),
            x_chromosome(tmp_path / "p.vcf", at[sites], calls[sites], haploid[sites]),
        )

    whole = inputs(np.ones(len(at), bool))
    found = impute(*whole)
    np.testing.assert_array_equal(found.absent, np.outer(haploid, np.arange(10) % 4 == 1))
    np.testing.assert_array_equal(np.isnan(found.dosage), found.absent)
    impute(*whole, out=tmp_path / "out.vcf")
    lines = [line.split() for line in (tmp_path / "out.vcf").read_text().splitlines() if line[0] != "#"]
    for line, single, row in zip(lines, haploid, found.dosage.values, strict=True):
        (call, copies, each), female = line[9].split(":"), line[10]
        assert (len(call), each.count(","), "|" in female) == (1 + 2 * (not single), not single, True)
        assert float(copies) == pytest.approx(np.nansum(row[:2]), abs=2e-3)

    # The panel's absent haplotypes are not copied, so the stretch is imputed as well as it is alone.
    alone = impute(*inputs(haploid))
    hidden, present = haploid & ~typed, np.arange(10) % 4 != 1
    scored = {"position": at[hidden], "haplotype": alone.haplotype}
    together, apart = (
        r2(own.dosage.sel(scored).values.ravel(), truth[hidden][:, present].ravel()) for own in (found, alone)
    )
    assert together > apart - 0.01 > 0.9


def test_half_missing_calls_are_filled_and_a_haploid_contig_stays_so(tmp_path):
    halves = ["100 A C 0|. 0|0", "200 A G 0|. 0|0", "300 T C 1|0 1|1", "500 C A 1|. 1|1", "600 C T 1|0 1|1"]
    panel = [vcf(tmp_path / f"p{contig}.vcf", "abc", PANEL, contig) for contig in "1X"]
    panel = coalhmm.load(panel, recombination_rate=1e-8)
    found = impute(vcf(tmp_path / "1.vcf", "xy", halves), panel)
    assert not found.absent.any()
    assert not np.isnan(found.dosage).any()
    files = [vcf(tmp_path / "1.vcf", "xy", halves[2:]), vcf(tmp_path / "X.vcf", "xy", ["100 A C 0|1 1"], "X")]
    found = impute(coalhmm.load(files), panel)
    np.testing.assert_array_equal(found.absent, np.outer(found.contig == "X", [0, 0, 0, 1]))
