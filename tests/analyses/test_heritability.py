import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import coalhmm
from coalhmm import InputError
from coalhmm.analyses.annotation.names import NAMES
from coalhmm.bench import Unavailable
from coalhmm.cli.main import main
from simulations import traits
from simulations.cohort import simulate_cohort

SNPS, BLOCKS = 1000, 20
TAU = {"height": np.array([2e-4, 1e-4, -1e-4]), "weight": np.array([1e-4, 0, -2e-5])}


@pytest.fixture
def study(tmp_path):
    """Two chromosomes and two traits in ldsc's formats. Gives the common SNPs and the jackknife's taus."""
    rng = np.random.default_rng(1)
    snps = pd.DataFrame({"CHR": np.repeat([1, 2], SNPS // 2), "BP": np.arange(SNPS), "SNP": "rs", "CM": 0})
    snps = snps.assign(base=1, coding=rng.integers(2, size=SNPS), ASMC_avg_qn=rng.normal(size=SNPS))
    snps["MAF"] = rng.uniform(0, 0.3, SNPS)
    for number, own in snps.groupby("CHR"):
        own.iloc[:, :6].to_csv(tmp_path / f"baseline.{number}.annot.gz", sep="\t", index=False)
        own[["SNP", "ASMC_avg_qn"]].to_csv(tmp_path / f"ours.{number}.annot", sep="\t", index=False)
        own[["SNP", "MAF"]].to_csv(tmp_path / f"panel.{number}.frq", sep=" ", index=False)
    common, deleted = snps[snps.MAF > 0.05].iloc[:, 4:7], {}
    for trait, tau in TAU.items():
        deleted[trait] = tau + rng.normal(size=(BLOCKS, 3)) * 2e-6
        np.savetxt(tmp_path / f"{trait}.part_delete", deleted[trait])
        results = {"Category": ["baseL2_0", "codingL2_0", "L2_1"], "Prop._SNPs": common.mean().values}
        results |= {"Enrichment_p": "NA", "Coefficient": tau, "Coefficient_std_error": error(deleted[trait])}
        pd.DataFrame(results).to_csv(tmp_path / f"{trait}.results", sep="\t", index=False)
    return common, deleted


def error(deleted):
    return np.sqrt((BLOCKS - 1) / BLOCKS * ((deleted - deleted.mean(axis=0)) ** 2).sum(axis=0))


def partition(folder, **options):
    options = {"annot": [folder / "baseline.", folder / "ours."], "frq": folder / "panel."} | options
    return coalhmm.partition_heritability([folder / f"{trait}.results" for trait in TAU], **options)


def test_effects_and_quintiles_follow_their_definitions(study, tmp_path):
    (common, deleted), found = study, partition(tmp_path)
    effects = found.effects[found.effects.annotation == "ASMC_avg_qn"].set_index("trait")
    quintile, rows, shares = pd.qcut(common.ASMC_avg_qn, 5, labels=False), [], []
    for trait, tau in TAU.items():
        h2 = (common @ tau).sum()
        scale = len(common) * common.ASMC_avg_qn.std(ddof=0) / h2
        rows.append((h2, tau[2] * scale, error(deleted[trait])[2] * scale))
        np.testing.assert_allclose(effects.loc[trait, ["h2", "tau_star", "se"]].astype(float), rows[-1])
        each = np.array(
            [(common @ t).groupby(quintile).sum() / (common @ t).sum() for t in (tau, *deleted[trait])]
        )
        own = found.quintiles[found.quintiles.trait == trait]
        np.testing.assert_allclose(own[["h2_share", "se"]].T, [each[0], error(each[1:])])
        shares.append(each[0])
    h2, tau_star, se = np.transpose(rows)
    weights, pooled = 1 / (h2 * se**2), effects.loc["meta-analysis"]
    assert pooled.tau_star == pytest.approx(np.average(tau_star, weights=weights))
    assert pooled.se == pytest.approx(np.linalg.norm(weights * se) / weights.sum())
    assert pooled.paper_se == pytest.approx(weights.sum() ** -0.5)
    np.testing.assert_allclose(found.quintiles.h2_share[-5:], np.average(shares, 0, weights))


def test_quintiles_have_no_errors_without_the_jackknife(study, tmp_path, caplog):
    (tmp_path / "weight.part_delete").unlink()
    errors = partition(tmp_path).quintiles.groupby("trait").se.count()
    assert errors.to_dict() == {"height": 5, "weight": 0, "meta-analysis": 0}
    assert "No .part_delete" in caplog.text


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("height.results", "Coefficient\t", "Other\t", "--print-coefficients"),
        ("height.results", "codingL2", "intronL2", "line 3: no --annot file has this category"),
        ("height.results", "baseL2_0\t1.0", "baseL2_0\t0.5", "that ldsc.py read"),
        ("height.results", "0.0002\t", "-0.0002\t", "Leave it out"),
        ("height.part_delete", "e-04", "e-03", "different runs"),
        ("panel.2.frq", "MAF\n", "MAF\nrs 0.1\n", "each of the 501 SNPs"),
        ("ours.1.annot", "rs\t0.", "rs\tx", "not the table"),
    ],
)
def test_files_that_do_not_belong_together_are_refused(study, tmp_path, file, old, new, message):
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        partition(tmp_path)


def test_the_command_writes_both_tables_and_a_plot(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = (
        "heritability height.results weight --annot baseline.,ours. --frq panel. -o out.tsv --before height"
    )
    assert CliRunner().invoke(main, command).exit_code == 0
    expected = partition(tmp_path)
    for file, table in (("out.tsv", expected.effects), ("out.quintiles.tsv", expected.quintiles)):
        pd.testing.assert_frame_equal(pd.read_csv(file, sep="\t"), table, check_dtype=False, rtol=1e-5)
    assert (tmp_path / "out.png").stat().st_size > 10_000
    assert "--force" in CliRunner().invoke(main, command).output


@pytest.mark.verify
def test_the_real_ldsc_takes_our_files_and_we_read_its_heritability(tmp_path):
    try:
        traits.find_ldsc()
    except Unavailable as absent:
        pytest.skip(str(absent))
    cohort = simulate_cohort(1, chromosomes=1, length=4_000_000, haplotypes=200, planted=False)
    annotation = coalhmm.annotate(cohort.load("sequence"), data="sequence", pairs=200)
    rows = np.flatnonzero(annotation.table.maf > 0.02)
    snps, alleles = cohort.sites().iloc[rows], cohort.chromosomes[0].haplotypes.matrix()[rows]
    dosages = alleles[:, ::2] + alleles[:, 1::2]
    traits.write_plink(tmp_path / "panel", snps, dosages)
    bim = pd.read_csv(tmp_path / "panel.bim", sep="\t", header=None)
    bim.loc[10, 3], bim.loc[20, 3] = bim.loc[9, 3], bim.loc[20, 3] + 1  # a repeated and an unseen position
    bim.to_csv(tmp_path / "panel.bim", sep="\t", header=False, index=False)
    annotation.write(tmp_path / "ours", bim=tmp_path / "panel.bim", columns=("base", *NAMES))
    for annot in (None, "ours"):
        traits.ld_scores(tmp_path, "panel", annot, annot or "weights")
    scores = pd.read_csv(tmp_path / "ours.l2.ldscore.gz", sep="\t")
    z = np.sqrt(1 + 0.05 * (scores.baseL2 - 0.2 * scores.ASMC_avg_qnL2))  # the model, with tau* near -0.2
    z *= np.random.default_rng(1).normal(1, 0.02, len(z))
    results = traits.regress(tmp_path, "panel", z.to_numpy(), ["ours"], "weights", "trait")
    effects = coalhmm.partition_heritability(results, annot=tmp_path / "ours", frq=tmp_path / "panel").effects
    logged = re.search(r"scale h2: (\S+)", (tmp_path / "trait.log").read_text())[1]
    assert effects.h2[0] == pytest.approx(float(logged), abs=1e-4)
    np.testing.assert_allclose(effects.tau_star[:5], [-0.2, 0, 0, 0, 0], atol=0.03)
