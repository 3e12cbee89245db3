import pytest
import xarray
from click.testing import CliRunner

from coalhmm.bench import simulate, standard
from coalhmm.bench.files import write_vcf
from coalhmm.cli.main import main

RATES = "--mutation-rate 1.65e-8 --recombination-rate 1e-8 --population-size 1e4"


@pytest.fixture
def asmc(tmp_path, monkeypatch):
    write_vcf(simulate(standard(length=2e5, haplotypes=6), 1).haplotypes, tmp_path / "in.vcf")
    monkeypatch.chdir(tmp_path)
    start = f"asmc in.vcf -o out.zarr --data sequence {RATES} "
    return lambda words: CliRunner().invoke(main, (start + words).split(), catch_exceptions=False)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--output mode", "no output 'mode'"),
        ("--output below", "--thresholds"),
        ("--quantiles 50", "between 0 and 1"),
        ("--thresholds nan", "above zero"),
        ("--times 1", "from 2 to 2,000"),
        ("--times grid.txt", "or a file"),
        ("--window 1e5", "narrower --window"),
        ("--window 0.0001", "wider --window"),
        ("--window 100 --emission csfs", "applies only"),
        ("--csfs-samples 50", "applies only"),
        ("--output genotype_sums --at 1000", "only at the sites"),
        ("--shard 0/2", "from 1 to N"),
        ("--max-memory lots", "such as 500M"),
        ("--scheduler nonsense://", "No Dask scheduler"),
    ],
)
def test_a_bad_option_is_one_error_and_leaves_nothing(asmc, tmp_path, words, cause):
    outcome = asmc(words)
    assert outcome.exit_code != 0
    assert cause in outcome.output
    assert [path.name for path in tmp_path.iterdir()] == ["in.vcf"]


def test_levels_and_thresholds_add_their_outputs(asmc):
    assert asmc("--quantiles 0.9,0.1 --thresholds 5000 --at 10000 --pairs within").exit_code == 0
    result = xarray.open_zarr("out.zarr").load()
    assert set(result) == {"mean", "quantiles", "below"}
    low, high = result["quantiles"].sel(level=0.1), result["quantiles"].sel(level=0.9)
    assert ((result["below"][..., 0] > 0.1) == (low < 5000)).all()
    assert (low < high).all()
    assert 5000 in result.attrs["times"]
