from dataclasses import replace

import cyvcf2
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
