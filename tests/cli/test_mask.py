import json

import pytest

from coalhmm import Mask
from coalhmm.bench import perturb, write_vcf
from tests.cli.test_inputs import run
from tests.io import making
from tests.prepare.damaged import FIELDS, clean, gvcf_records, sites_of


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_mask_of_a_gvcf_is_bed(tmp_path):
    records = gvcf_records(*sites_of(clean(1, 1e6)), 1e6, Mask.of([1001], [5001]))
    making.write_vcf(tmp_path / "a.g.vcf", records, header=FIELDS)
    assert run("mask", "a.g.vcf", "-o", "a.bed").exit_code == 0
    assert (tmp_path / "a.bed").read_text() == "2\t0\t1000\n2\t5000\t1000000\n"
    assert "exists" in run("mask", "a.g.vcf", "-o", "a.bed").output
    assert ".bed" in run("mask", "a.g.vcf", "-o", "a.tsv").output


def test_the_inferred_mask_can_be_given_back(tmp_path):
    damaged = perturb.collapsed_repeats(perturb.uncalled_pieces(clean(12), 0.25), 0.02)
    write_vcf(damaged.haplotypes, tmp_path / "a.vcf")
    run("mask", "a.vcf", "-o", "a.bed")
    assert set(json.loads((tmp_path / "a.bed.json").read_text())["left_out"]) == {"repeats", "gaps"}
    inferred, told = (
        json.loads(run("inspect", "a.vcf", "--json", *words).stdout)
        for words in ([], ["--keep-mask", "a.bed", "--trust-calls"])
    )
    assert (told["called_bases"], told["sites"]) == (inferred["called_bases"], inferred["sites"])
