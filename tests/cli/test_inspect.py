import json
import shlex

import numpy as np
import pytest

from tests.cli.test_inputs import OPTIONS, run
from tests.io.making import record, records_of, simulated, write, write_vcf


def test_every_figure_of_a_small_file(tmp_path):
    records = [
        record(1, "0|1 0/1 1"),
        record(51, "0|1 ./. 0"),
        record(76, "0|0 0/0 0"),
        record(100, "1|1 0/0 0"),
    ]
    vcf, plink = write_vcf(tmp_path / "a.vcf", records), write(tmp_path / "a.map", "2 . 0 1\n2 . 0.08 81\n")
    bed = write(tmp_path / "a.bed", "2 10 30\n")
    found = json.loads(run("inspect", vcf, "--map", plink, "--exclude-mask", bed, "--json").stdout)
    expected = {
        "ploidy": {"s0": 2, "s1": 2, "s2": 1},
        "unphased": {"s1": "2:1"},
        "sites": 4,
        "segregating_sites": 3,
        "span": 100,
        "called_bases": 80,
        "spectrum": [0, 0, 0, 0, 0, 0, 1, 0],
        "diversity": pytest.approx((0.6 + 2 / 3 + 0.6) / 80),
        "heterozygosity": {"s0": 2 / 80, "s1": 1 / 60},
        "missingness": {"s0": 0, "s1": 0.25, "s2": 0},
        "mapped_share": 0.75,
        "centimorgans": pytest.approx(0.1),
        "data": None,
    }
    assert {name: found[name] for name in expected} == expected
    assert "--pairs within --mutation-rate RATE" in found["command"]


@pytest.mark.parametrize(("step", "data"), [(1, "sequence"), (12, "array")])
def test_the_suggested_command_runs(tmp_path, monkeypatch, step, data):
    monkeypatch.chdir(tmp_path)
    positions, matrix = simulated(20, 2e6)
    vcf = write_vcf(tmp_path / "my $file.vcf", records_of(positions[::step], matrix[::step]))
    report = run("inspect", vcf, *OPTIONS, "--no-find-gaps").stdout
    assert "20 diploid, 0 haploid: 40 haplotypes" in report
    words = shlex.split(report.split("Suggested command:\n")[1].splitlines()[0])
    assert words[-2:] == ["--data", data]
    assert "--no-find-gaps" in words
    assert run(*words[1:]).exit_code == 0


def test_duplicates_and_a_diploid_male_x_are_flagged_and_the_genome_is_drawn(tmp_path):
    positions, matrix = simulated(6, 4e6)
    matrix = matrix.copy()
    matrix[:, 10:] = matrix[:, [3, 2]] ^ (np.random.default_rng(1).random((len(matrix), 2)) < 0.005)
    matrix[:, 8] = matrix[:, 0]  # a child, who is no duplicate
    x = matrix.copy()
    x[positions > 1e5, 7] = x[positions > 1e5, 6]
    vcf = write_vcf(
        tmp_path / "a.vcf", records_of(positions, matrix) + records_of(positions, x, contig="chrX")
    )
    report = run("inspect", vcf, "--plot", tmp_path / "a.png").stdout
    assert "Duplicates      s1 = s5\n" in report
    assert "Diploid male X  s3:" in report
    assert "--plot" not in report
    assert (tmp_path / "a.png").stat().st_size > 10_000
    assert "exists" in run("inspect", vcf, "--plot", tmp_path / "a.png").output


def test_relatives_are_inspected_without_a_mutation_rate():
    from coalhmm import Haplotypes, inspect, load
    from tests.prepare.damaged import RATE, clean, sites_of

    positions, matrix = sites_of(clean(12, 2e7))
    matrix[:, 2] = matrix[:, 0]  # a parent and a child
    found = inspect(load(Haplotypes.from_matrix(matrix, positions), recombination_rate=RATE))
    assert found.sites == len(positions)
