"""Quirks of input, followed through both decoders."""

import numpy as np
import pytest
import xarray
from click.testing import CliRunner

from coalhmm import decode_asmc, decode_xsmc, load
from coalhmm.cli.main import main
from tests.io.making import RATES, called, phased, record, records_of, simulated, write, write_vcf

DECODERS = {
    "asmc": lambda cohort, **options: decode_asmc(cohort, data="sequence", **options),
    "xsmc": decode_xsmc,
}
COMMANDS = [["asmc", "--data", "sequence"], ["xsmc"]]
OPTIONS = [f"--{name.replace('_', '-')}={value}" for name, value in RATES.items()]


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("decoder", DECODERS)
def test_a_gap_returns_to_the_prior_and_a_run_of_homozygosity_stays_recent(tmp_path, decoder):
    positions, matrix = simulated(20, 2e6)
    matrix = matrix.copy()
    matrix[positions > 1.2e6, 1] = matrix[positions > 1.2e6, 0]
    keep = (positions < 5e5) | (positions > 1e6)
    cohort = load(write_vcf(tmp_path / "a.vcf", records_of(positions[keep], matrix[keep])), **RATES)
    mean = DECODERS[decoder](cohort, pairs="within", at=[750_000, 1_600_000])["mean"].values
    np.testing.assert_allclose(mean[:, 0], 20_000, rtol=0.05)
    assert mean[0, 1] < 300 < np.median(mean[1:, 1]) / 10


@pytest.mark.parametrize("decoder", DECODERS)
def test_all_sites_gvcf_and_a_masked_variant_only_file_give_one_answer(tmp_path, decoder):
    positions, matrix = simulated(3, 2e4, 40_000)
    calls = dict(zip(positions.tolist(), map(phased, matrix), strict=True))
    stretches = {(1, 5001): "0|0", (7001, 12_001): "0|0", (12_001, 15_001): "./.", (15_001, 20_001): "0|0"}
    every, blocks, variants = [], [], []
    for (start, end), last_sample in stretches.items():
        blank, sites = ["0|0", "0|0", last_sample], [at for at in calls if start <= at < end]
        lines = {
            at: record(at, calls[at] if last_sample == "0|0" else [*calls[at][:2], "./."]) for at in sites
        }
        variants += lines.values()
        every += [lines.get(at) or record(at, blank, alt=".") for at in range(start, end)]
        for first, stop in zip([start, *(at + 1 for at in sites)], [*sites, end], strict=True):
            blocks += [record(first, blank, alt="<NON_REF>", info=f"END={stop - 1}")] * (stop > first)
            blocks += [lines[stop]] if stop in lines else []
    masks = {
        "keep_mask": write(tmp_path / "all.bed", "chr2 0 5000\nchr2 7000 20000\n"),
        "sample_exclude_masks": {"s2": write(tmp_path / "s2.bed", "chr2 12000 15000\n")},
    }
    expected = DECODERS[decoder](load(write_vcf(tmp_path / "v.vcf", variants), **masks, **RATES))
    for records in (every, blocks):
        found = DECODERS[decoder](load(write_vcf(tmp_path / "a.vcf", records), **RATES))
        xarray.testing.assert_equal(found["mean"], expected["mean"])


@pytest.mark.parametrize("decoder", DECODERS)
def test_monomorphic_records_change_no_time(tmp_path, decoder):
    positions, matrix = simulated(3, 2e4, 40_000)
    variants = dict(zip(positions.tolist(), records_of(positions, matrix), strict=True))
    extra = {at: record(at, ["0|0"] * 3, alt=".G"[at % 2]) for at in range(positions[0], positions[-1], 333)}
    files = [[own[at] for at in sorted(own)] for own in (variants, extra | variants)]
    plain, padded = (
        DECODERS[decoder](load(write_vcf(tmp_path / "a.vcf", own), **RATES), at=500) for own in files
    )
    xarray.testing.assert_equal(plain["mean"], padded["mean"])


@pytest.mark.parametrize("decoder", DECODERS)
def test_the_gap_of_one_real_genome_holds_no_recent_ancestor(shared_data, decoder):
    cohort = load(shared_data / "human/NA20787.chr21.vcf.gz", region="21:10000000-16000000", **RATES)
    assert not called(cohort).called.contains(12_500_000)
    assert DECODERS[decoder](cohort, at=[12_500_000])["mean"].item() == pytest.approx(20_000, rel=0.1)


@pytest.mark.parametrize("command", COMMANDS)
def test_commands_pass_on_reading_options(tmp_path, command):
    positions, matrix = simulated(3, 2e4, 40_000)
    files = [write_vcf(tmp_path / f"{c}.vcf", records_of(positions, matrix, contig=c)) for c in "23"]
    maps = [write(tmp_path / f"{c}.map", f"chr{c} . 0 1\nchr{c} . 0.02 20001\n") for c in "23"]
    samples, bed = write(tmp_path / "samples", "s2\ns0\n"), write(tmp_path / "m.bed", "3 0 10000\n")
    reading = [
        "--map",
        maps[0],
        "--map",
        maps[1],
        "--map-units",
        "cm",
        "--samples",
        samples,
        "--exclude-mask",
        bed,
    ]
    outcome = run(
        *command, *files, "-o", tmp_path / "o.zarr", *reading, OPTIONS[0], OPTIONS[2], "--pairs=within"
    )
    assert outcome.exit_code == 0, outcome.output
    result = xarray.open_zarr(tmp_path / "o.zarr", chunks=None)
    assert result["first"].values.tolist() == ["s2_1", "s0_1"]
    assert result["position"].values.tolist() == [*positions, *positions[positions > 10_000]]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("records", "options", "message"),
    [
        ([record(9, "0|1 0|0"), record(5, "0|1 0|0")], OPTIONS, "not sorted"),
        ([record(9, "0|1 0|0"), record(99, "0/1 0|0")], OPTIONS, "unphased"),
        ([record(9, "0|1 0|0")], [*OPTIONS, "--mutation-rate=nan"], "finite"),
        ([record(9, "0|1 0|0")], OPTIONS[1:], "No mutation rate"),
    ],
)
def test_bad_input_ends_in_one_error_and_no_output(tmp_path, command, records, options, message):
    outcome = run(*command, write_vcf(tmp_path / "a.vcf", records), "-o", tmp_path / "o.zarr", *options)
    assert (outcome.exit_code, outcome.output.count("Error")) == (1, 1)
    assert message in outcome.output
    assert [path.name for path in tmp_path.iterdir()] == ["a.vcf"]
